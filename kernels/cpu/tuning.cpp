#include "kernels/cpu/tuning.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

#include "kernels/cpu/differences.h"
#include "kernels/cpu/idle_units.h"

namespace dptab::cpu {
namespace {

// The most that the change to the tables, or to one layer, may move a result of the sample, in eV/A or eV.
constexpr double kFullError = 1.5e-8;
constexpr double kMixedError = 2e-6;
// Later atoms stray farther than those of the sample.
constexpr double kMargin = 1.5;
// What a basis leaves out, and the slight features, grow fastest where atoms are unusual.
constexpr double kBasisMargin = 2;
// A nearly saturated unit wakes exponentially.
constexpr double kQuietMargin = 3;
// The error of a basis grows with them, so on the sample it may take only this share.
constexpr double kFullBasisShare = 0.5;
constexpr double kMixedBasisShare = 0.75;
// Shorter sums in float32 have half the rounding error, and take a tenth longer.
constexpr int64_t kShortSlice = 64;
constexpr int64_t kHighestRank = 48;
// A basis must save a tenth of a layer's multiplications, and these for its own passes.
constexpr int64_t kBasisOverhead = 3000;
constexpr int kMostBasisTries = 4;

// Inputs or units, those first that matter most.
struct Ranking {
  Ranking(const std::vector<double>& weights, int64_t count) : order(weights.size()), tails(count + 1) {
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](int index) { return weights[index]; });
    order.resize(count);
    for (size_t place = order.size(); place-- > 0;)
      tails[place] = std::hypot(tails[place + 1], weights[order[place]]);
  }

  int64_t size() const { return std::ssize(order); }
  std::vector<int> rising(int64_t first, int64_t end) const {
    std::vector<int> some(order.begin() + first, order.begin() + end);
    std::ranges::sort(some);
    return some;
  }

  std::vector<int> order;
  std::vector<double> tails;  // by place: the root of the summed squares of the weights from there on
};

// A run's features keep their order, so that any share of them is few runs.
Ranking ranked_features(const Part& part, const Differences& inputs) {
  std::vector<double> weights = inputs.largest();
  weights.resize(part.features);
  for (const Term& term : part.terms) {
    for (const Run& run : term.runs) {
      double later = 0;
      for (int input = run.input + run.count - 1; input >= run.input; --input) {
        const std::span<const double> row = part.hidden.front().weights[input];
        const double size = weights[input] + std::abs(inputs.mean()[input]) / 4;
        weights[input] = later = std::max(later, size * std::sqrt(dot(row, row)));
      }
    }
  }
  return {weights, part.features};
}

// By column, the most that the sample reaches in magnitude, or a little more.
std::vector<double> sizes_of(const Differences& sample) {
  std::vector<double> sizes = sample.largest();
  for (size_t column = 0; column < sizes.size(); ++column) sizes[column] += std::abs(sample.mean()[column]);
  return sizes;
}

int64_t highest_rank(const Differences& sample) {
  return std::min(kHighestRank, std::ssize(sample.mean()) / 2) / kRankStep * kRankStep;
}

struct BasisSearch {
  size_t layer;
  Basis basis;
  double allowed;    // error
  int64_t cheapest;  // multiplications, which a plan must beat
};

// Tries each change to one part alone.
class Tuner {
 public:
  Tuner(const Recipe& recipe, size_t index, Precision precision, const Tile& tile, const Attempt& attempt,
        const Trial& plain)
      : part_(recipe.parts[index]),
        samples_(plain.layers[index]),
        is_full_(precision == Precision::full),
        allowed_(is_full_ ? kFullError : kMixedError),
        tile_(tile),
        attempt_(attempt),
        expected_(plain.results),
        recipe_(recipe.parts.size()),
        tried_(recipe_[index]) {}

  // The tables may also use what the layers' plans left of their errors.
  int64_t fine_channels(const std::vector<LayerPlan>& layers) {
    for (size_t layer = 0; layer < layers.size(); ++layer)
      tried_.net[layer] = pack_layer<double>(part_, layer, layers[layer], tile_);
    const double allowed = std::max(2 * allowed_, std::hypot(allowed_, error()));
    int64_t channels = 0;
    for (const Term& term : part_.terms) channels = std::max<int64_t>(channels, term.channels);
    for (int64_t fine = tile_.float_lanes; fine + tile_.double_lanes < channels;
         fine = Size(fine + fine / 4 + 1).rounded_up_to(tile_.double_lanes).get()) {
      tried_.terms = pack_terms<double>(part_, fine, tile_);
      if (error() <= allowed) return fine;
    }
    return INT32_MAX;
  }

  std::vector<LayerPlan> layers() {
    for (size_t layer = 0; layer < samples_.size(); ++layer)
      tried_.net.push_back(pack_layer<double>(part_, layer, {}, tile_));
    std::vector<LayerPlan> plans;
    for (size_t layer = 0; layer < samples_.size(); ++layer) {
      const Differences inputs(samples_[layer].inputs);
      const Differences by_sums(samples_[layer].by_sums);
      plans.push_back({.usual_inputs = inputs.mean(), .usual_by_sums = by_sums.mean()});
      layer == 0 ? plan_first(inputs, by_sums, plans.back())
                 : plan_later(layer, inputs, by_sums, plans.back());
    }
    const bool gains = std::ranges::any_of(plans, [&](const LayerPlan& plan) {
      return (is_full_ && !plan.coarse.empty()) || !plan.idle.empty() || plan.basis.rows > 0;
    });
    return gains ? plans : std::vector<LayerPlan>{};
  }

 private:
  double error() const {
    const std::vector<double> found = attempt_(recipe_).results;
    double largest = 0;
    for (size_t index = 0; index < found.size(); ++index) {
      const double gap = std::abs(found[index] - expected_.at(index));
      largest = std::isnan(gap) ? INFINITY : std::max(largest, gap);
    }
    return largest;
  }

  double error(size_t layer, const LayerPlan& plan) {
    PackedLayer<double> plain =
        std::exchange(tried_.net[layer], pack_layer<double>(part_, layer, plan, tile_));
    const double result = error();
    tried_.net[layer] = std::move(plain);
    return result;
  }

  void plan_first(const Differences& inputs, const Differences& by_sums, LayerPlan& plan) {
    const Ranking features = ranked_features(part_, inputs);
    // Bisects for the fewest fine features, in whole tiles.
    const int64_t step = tile_.vectors * tile_.double_lanes;
    int64_t fine = is_full_ ? features.size() : 0;
    double rounding = 0;
    for (int64_t too_few = 0; fine - too_few > std::max(step, features.size() / 20);) {
      const int64_t tried = Size(too_few + (fine - too_few) / 4).rounded_up_to(step).get();
      plan.coarse = features.rising(tried, features.size());
      const double found = error(0, plan);
      (found <= allowed_ ? fine : too_few) = tried;
      if (found <= allowed_) rounding = found;
    }
    plan.coarse = features.rising(fine, features.size());
    const int64_t units = std::ssize(plan.usual_by_sums);
    BasisSearch search = start_search(0, by_sums, rounding, (features.size() - fine) * units);
    add_basis(
        search, features.tails, fine, plan,
        [&](int64_t rank, int64_t whole) {
          return (whole - fine + rank) * units + (features.size() - whole) * rank;
        },
        [&](int64_t whole, LayerPlan& thin) {
          thin.coarse = features.rising(fine, whole);
          thin.slight = features.rising(whole, features.size());
        });
    plan.slight_radius =
        kBasisMargin * inputs.radius(plan.slight, slight_weights(part_.hidden.front(), plan));
  }

  void plan_later(size_t layer, const Differences& inputs, const Differences& by_sums, LayerPlan& plan) {
    const Layer& source = part_.hidden[layer];
    plan.radius = kMargin * inputs.radius();
    plan.idle = idle_units(source, inputs.mean(), plan.radius,
                           sizes_of(Differences(samples_[layer].by_outputs)), allowed_ / 2);
    plan.coarse.resize(source.weights.rows);
    std::iota(plan.coarse.begin(), plan.coarse.end(), 0);
    double rounding = is_full_ || !plan.idle.empty() ? error(layer, plan) : 0;
    if (rounding > allowed_) {
      plan.slice = kShortSlice;
      rounding = error(layer, plan);
    }
    if (rounding > allowed_) {
      plan.coarse.clear();
      if (!plan.idle.empty() && error(layer, plan) > allowed_) plan.idle.clear();
      return;
    }
    std::vector<double> weights = sizes_of(by_sums);
    std::ranges::transform(weights, column_lengths(source.weights), weights.begin(), std::multiplies());
    for (const int unit : plan.idle) weights[unit] = -1;
    const Ranking units(weights, source.weights.columns - std::ssize(plan.idle));
    const int64_t width = source.weights.rows;
    BasisSearch search = start_search(layer, inputs, rounding, width * units.size());
    add_basis(
        search, units.tails, 0, plan,
        [&](int64_t rank, int64_t loud) { return (rank + loud) * width + rank * units.size(); },
        [&](int64_t loud, LayerPlan& thin) {
          thin.loud = units.rising(0, loud);
          thin.quiet_radius = kQuietMargin * by_sums.radius(units.rising(loud, units.size()));
        });
    const auto cost = [&](int64_t rank, int64_t loud) { return (rank + loud) * (width + units.size()); };
    if (cost(kRankStep, kRankStep) >= search.cheapest) return;
    const Basis directions = by_sums.basis(highest_rank(by_sums), true);
    std::vector<double> tails = directions.residuals;
    tails.push_back(0);
    add_basis(search, tails, kRankStep, plan, cost, [&](int64_t loud, LayerPlan& thin) {
      thin.loud.clear();
      thin.loud_directions = directions.first(loud);
      thin.quiet_radius = kBasisMargin * directions.residuals[loud];
    });
  }

  // `rounding` is the error that the layer's plan has already, and `cost` its multiplications.
  BasisSearch start_search(size_t layer, const Differences& sample, double rounding, int64_t cost) const {
    return {layer, sample.basis(highest_rank(sample), layer == 0),
            std::hypot(rounding, (is_full_ ? kFullBasisShare : kMixedBasisShare) * allowed_),
            cost * 9 / 10 - kBasisOverhead};
  }

  // The first `whole` inputs, units or directions keep their weights, and `least` always do. `tails` is the
  // size of the rest, as in a Ranking. cost(rank, whole) counts multiplications, and split(whole, plan)
  // enters the choice.
  template <class Cost, class Split>
  void add_basis(BasisSearch& search, std::span<const double> tails, int64_t least, LayerPlan& plan,
                 Cost cost, Split split) {
    const std::vector<double>& residuals = search.basis.residuals;
    const int64_t all = std::ssize(tails) - 1;
    // The error is about the residual times the tail times a factor, which each trial corrects.
    double limit = 2 * allowed_;
    for (int tries = 0; tries < kMostBasisTries; ++tries) {
      int64_t rank = 0, whole = 0, lowest = search.cheapest;
      for (int64_t tried = kRankStep; tried < std::ssize(residuals); tried += kRankStep) {
        int64_t kept = least;
        while (kept < all && residuals[tried] * tails[kept] > limit) kept += tile_.float_lanes;
        if (kept < all && cost(tried, kept) < lowest)
          std::tie(rank, whole, lowest) = std::tuple(tried, kept, cost(tried, kept));
      }
      if (rank == 0 && tries > 0) return;
      if (rank == 0) {
        limit *= 8;
        continue;
      }
      LayerPlan thin = plan;
      split(whole, thin);
      thin.basis = search.basis.first(rank);
      const double residual = residuals[rank];
      thin.residual = kBasisMargin * residual;
      const double found = error(search.layer, thin);
      if (found <= search.allowed) {
        plan = std::move(thin);
        search.cheapest = lowest;
      }
      limit = residual * tails[whole] * std::min(0.85 * search.allowed / found, 4.0);
    }
  }

  const Part& part_;
  const std::vector<LayerSample>& samples_;
  bool is_full_;
  double allowed_;
  const Tile& tile_;
  const Attempt& attempt_;
  const std::vector<double>& expected_;
  PackedRecipe<double> recipe_;
  PackedPart<double>& tried_;
};

}  // namespace

RecipePlan tune(const Recipe& recipe, bool is_reduced, Precision precision, const Tile& tile,
                const Attempt& attempt) {
  const Trial plain = attempt({});
  RecipePlan plan(recipe.parts.size());
  for (size_t index = 0; index < plain.layers.size(); ++index) {
    // It takes a second layer to see whether an atom is usual.
    if (recipe.parts[index].terms.empty() || recipe.parts[index].hidden.size() < 2) continue;
    Tuner tuner(recipe, index, precision, tile, attempt, plain);
    plan[index].layers = tuner.layers();
    if (is_reduced && precision == Precision::full)
      plan[index].fine_channels = tuner.fine_channels(plan[index].layers);
  }
  return plan;
}

}  // namespace dptab::cpu
