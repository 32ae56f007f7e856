#include "model/compile/terms.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "model/compile/kinks.h"
#include "model/compile/tabulate.h"
#include "model/evaluate.h"

namespace dptab::model {
namespace {

// Tables hold their tolerance down to this distance. Below it, where only a Monte Carlo trial lands,
// a few coarse rows lead on to contact.
constexpr double kAccurateDistance = 0.1;
constexpr double kCoarseTolerance = 1e-3;
// With more rows than this, kinks or seams may set their width, and then fewer powers do as well.
constexpr int kCrowdedRows = 48;

// The largest y that an angular term meets if no neighbour is closer than `r`.
double largest_y(const Environment& environment, double r) {
  // The length of Q[1..3] is w r / (r + p)^2, whose second factor peaks at r = p.
  const double peak = std::max(r, environment.protection);
  const double length = switched(environment.smoothing, r).value * environment.angular_scale * peak /
                        std::pow(peak + environment.protection, 2);
  return std::max(length * length * (1 + 1e-9), 1e-12);
}

// A function that tables are mixed from: g, or g (1 + sigma); in an angular descriptor y g.
struct Shape {
  int embedding = 0;
  std::vector<double> context;
  bool gated = false;

  bool operator==(const Shape&) const = default;
  bool operator<(const Shape& other) const {
    return std::tie(embedding, context, gated) < std::tie(other.embedding, other.context, other.gated);
  }
};

// A table is the sum of its shapes, each times a factor per channel.
using Mixture = std::map<Shape, std::vector<double>>;

// Tabulates each set of shapes once, so that a gated net costs one table and not one per element.
class Tabulator {
 public:
  Tabulator(const Descriptor& descriptor, const Target& target, double cutoff)
      : descriptor_(descriptor),
        target_(target),
        environment_(environment_of(descriptor, target.center)),
        cutoff_(cutoff),
        nearest_(std::min(target.nearest(), 0.9 * cutoff)) {}

  int powers() const { return powers_; }
  double error() const { return error_; }

  Table table(const Mixture& mixture) {
    const int channels = descriptor_.channels;
    if (mixture.empty()) return {{}, Matrix::zeros(0, channels)};
    std::vector<Shape> shapes;
    for (const auto& [shape, factors] : mixture) shapes.push_back(shape);
    if (shapes != shapes_) tabulate_shapes(shapes);
    Table mixed{joint_.knots, Matrix::zeros(joint_.coefficients.rows, channels)};
    int64_t first = 0;
    for (const auto& [shape, factors] : mixture) {
      for (int64_t row = 0; row < mixed.coefficients.rows; ++row) {
        for (int m = 0; m < channels; ++m)
          mixed.coefficients(row, m) += factors[m] * joint_.coefficients(row, first + m);
      }
      first += channels;
    }
    return mixed;
  }

 private:
  bool angular() const { return descriptor_.family == Family::angular; }
  double x_at(double r) const { return environment_row(environment_, r).radial.value; }

  // Whether a point of a table is met only by neighbours closer than r.
  bool beyond(double point, double r) const {
    return angular() ? std::abs(point) > largest_y(environment_, r) : point < r;
  }

  void tabulate_shapes(const std::vector<Shape>& shapes) {
    const Curve curve = curve_of(shapes);
    Tabulated result = tabulate(curve, powers_);
    if (shapes_.empty() && result.table.rows() > kCrowdedRows &&
        !(curve.seams.empty() && curve.breaks.size() < kCrowdedRows / 2)) {
      Tabulated shorter = tabulate(curve, 8);
      if (shorter.table.coefficients.rows < result.table.coefficients.rows) {
        result = std::move(shorter);
        powers_ = 8;
      }
    }
    for (int row = 0; row < result.table.rows(); ++row) {
      const double middle = (result.table.knots[row] + result.table.knots[row + 1]) / 2;
      if (!beyond(middle, kAccurateDistance)) error_ = std::max(error_, result.errors[row]);
    }
    shapes_ = shapes;
    joint_ = std::move(result.table);
  }

  Samples sample(const Shape& shape, std::span<const double> points) const {
    if (!angular()) {
      const std::vector<double> gate(shape.gated ? descriptor_.channels : 0, 1);
      return evaluate_neighbor(descriptor_, target_.center, {shape.embedding, 1, shape.context, gate, {}},
                               points);
    }
    Samples g = evaluate(descriptor_.embeddings[shape.embedding], shape.context, points);
    for (int64_t point = 0; point < g.values.rows; ++point) {
      for (int m = 0; m < descriptor_.channels; ++m) {
        g.slopes(point, m) = g.values(point, m) + points[point] * g.slopes(point, m);
        g.values(point, m) *= points[point];
      }
    }
    return g;
  }

  // The shapes side by side.
  Samples sample(const std::vector<Shape>& shapes, std::span<const double> points) const {
    if (shapes.size() == 1) return sample(shapes.front(), points);
    const Matrix zeros = Matrix::zeros(points.size(), Size(shapes.size()) * descriptor_.channels);
    Samples all{zeros, zeros};
    for (int64_t index = 0; index < std::ssize(shapes); ++index) {
      const Samples one = sample(shapes[index], points);
      for (int64_t point = 0; point < zeros.rows; ++point) {
        std::copy_n(one.values[point].begin(), descriptor_.channels,
                    &all.values(point, index * descriptor_.channels));
        std::copy_n(one.slopes[point].begin(), descriptor_.channels,
                    &all.slopes(point, index * descriptor_.channels));
      }
    }
    return all;
  }

  // The ends, the switch's corners, and a ladder that keeps a row from stepping over a small feature.
  std::vector<double> fixed_breaks() const {
    if (!angular()) {
      const Switch& smoothing = descriptor_.smoothing;
      std::vector<double> breaks{nearest_, cutoff_};
      for (const double r : {0.01, kAccurateDistance, smoothing.start, smoothing.start + smoothing.width}) {
        // A float32 cutoff puts the switch's flat end a hair from the table's.
        if (r > nearest_ && r < cutoff_ - 1e-5) breaks.push_back(r);
      }
      return breaks;
    }
    const double end = largest_y(environment_, nearest_);
    const double accurate = std::min(end, largest_y(environment_, kAccurateDistance));
    std::vector<double> breaks{-end, -accurate, accurate, end};
    for (int rung = 1; std::pow(8, rung) < accurate; ++rung)
      breaks.insert(breaks.end(), {-std::pow(8, rung), std::pow(8, rung)});
    return breaks;
  }

  // Rising inputs of the embedding that cover the table.
  std::vector<double> input_grid() const {
    constexpr int kSteps = 200;
    std::vector<double> grid;
    for (int step = 0; step <= kSteps; ++step) {
      const double r = cutoff_ * std::pow(nearest_ / cutoff_, static_cast<double>(step) / kSteps);
      const double y = largest_y(environment_, r);
      angular() ? void(grid.insert(grid.end(), {-y, y})) : grid.push_back(x_at(r));
    }
    std::sort(grid.begin(), grid.end());
    return grid;
  }

  // Appends the points of the table at which the embedding has these inputs.
  void append_points(const std::vector<double>& inputs, const std::vector<double>& grid,
                     std::vector<double>& points) const {
    for (const double input : inputs) {
      if (input <= grid.front() + 1e-12 || input >= grid.back()) continue;
      double near = nearest_;
      double far = cutoff_;
      for (int halving = 0; !angular() && halving < 60; ++halving) {
        const double middle = (near + far) / 2;
        (x_at(middle) > input ? near : far) = middle;
      }
      points.push_back(angular() ? input : near);
    }
  }

  Curve curve_of(const std::vector<Shape>& shapes) const {
    Curve curve{[this, shapes](std::span<const double> points) { return sample(shapes, points); },
                [this](double point) {
                  return beyond(point, kAccurateDistance) ? kCoarseTolerance : target_.tolerance;
                },
                fixed_breaks(),
                {}};
    const std::vector<double> grid = input_grid();
    for (const Shape& shape : shapes) {
      const Embedding& embedding = descriptor_.embeddings[shape.embedding];
      if (embedding.net.empty()) {
        const std::vector<double> stored = knots(*embedding.table);
        append_points(stored, grid, curve.seams);
        append_points({stored.front(), stored.back()}, grid, curve.breaks);
      } else {
        append_points(find_kinks(embedding.net, shape.context, grid), grid, curve.breaks);
      }
    }
    return curve;
  }

  const Descriptor& descriptor_;
  const Target& target_;
  Environment environment_;
  double cutoff_;
  double nearest_;
  int powers_ = 16;
  double error_ = 0;
  std::vector<Shape> shapes_;  // the last that were tabulated, side by side in joint_
  Table joint_;
};

// Adds weight * (plain + per_gate * h) of a shape.
void add(Mixture& mixture, const Contribution& contribution, int channels, bool gated, double plain,
         double per_gate) {
  std::vector<double>& factors = mixture[{contribution.embedding, contribution.context, gated}];
  factors.resize(channels);
  for (int m = 0; m < channels; ++m) {
    factors[m] +=
        contribution.weight * (plain + (contribution.gate.empty() ? 0 : per_gate * contribution.gate[m]));
  }
}

Term empty_term(const Descriptor& descriptor, const Target& target, TermKind kind) {
  Term term{.kind = kind,
            .selection = selection_of(descriptor.slots, target.types),
            .environment = environment_of(descriptor, target.center),
            .channels = descriptor.channels,
            .ignored = std::vector<int>(target.types.size())};
  term.selection.cutoff = std::min(descriptor.cutoff, descriptor.slots.reach);
  term.base = Matrix::zeros(term.sums(), term.channels);
  term.offsets = Matrix::zeros(Size(target.types.size()) * term.sums(), term.channels);
  return term;
}

// Every slot starts as padding, and a neighbour's offset takes one slot's padding away.
void fold_padding(const Descriptor& descriptor, const Target& target, Term& term) {
  const size_t types = descriptor.statistics.size();
  const size_t blocks = descriptor.sel.size();
  const size_t size = term.base.values.size();
  std::vector<Matrix> padding;
  for (size_t block = 0; block < blocks; ++block) {
    padding.push_back(evaluate_fixed(descriptor, descriptor.padded[target.center * blocks + block]));
    for (size_t at = 0; at < size; ++at)
      term.base.values[at] += descriptor.sel[block] * padding[block].values[at];
  }
  for (size_t element = 0; element < target.types.size(); ++element) {
    const int type = target.types[element];
    Contribution far = descriptor.filled[target.center * types + type];
    const bool fixed = far.fixed_row.has_value();
    if (!fixed) far.fixed_row = {-term.environment.mean * term.environment.radial_scale, 0, 0, 0};
    const Matrix at_cutoff = evaluate_fixed(descriptor, far);
    for (size_t at = 0; at < size; ++at) {
      const double pad = padding[descriptor.block_of(type)].values[at];
      term.offsets.values[element * size + at] = (fixed ? at_cutoff.values[at] : 0) - pad;
      // A neighbour past the cutoff matters only if it differs from the padding that it replaces.
      if (std::abs(at_cutoff.values[at] - pad) > 1e-14) term.selection.cutoff = descriptor.slots.reach;
    }
  }
}

Term neighbor_term(const Descriptor& descriptor, const Target& target, double& table_error) {
  Term term = empty_term(descriptor, target,
                         descriptor.family == Family::moments ? TermKind::moments : TermKind::radial);
  fold_padding(descriptor, target, term);
  Tabulator tabulator(descriptor, target, term.selection.cutoff);
  for (const int type : target.types) {
    const Contribution& contribution = descriptor.filled[target.center * descriptor.statistics.size() + type];
    Mixture mixture;
    if (contribution.embedding >= 0 && !contribution.fixed_row) {
      // g (1 + h sigma) = (1 - h) g + h g (1 + sigma)
      const bool varies = descriptor.sigma != Sigma::one && !contribution.gate.empty();
      add(mixture, contribution, term.channels, false, 1, varies ? -1 : 1);
      if (varies) add(mixture, contribution, term.channels, true, 0, 1);
    }
    term.tables.push_back(tabulator.table(mixture));
  }
  term.powers = tabulator.powers();
  table_error = std::max(table_error, tabulator.error());
  return term;
}

// A switched gate needs a second term, for the part that is weighted by w_j w_k.
std::vector<Term> angular_terms(const Descriptor& descriptor, const Target& target, double& table_error) {
  const size_t types = descriptor.statistics.size();
  const bool split = descriptor.sigma == Sigma::switched &&
                     std::any_of(descriptor.filled.begin(), descriptor.filled.end(),
                                 [](const Contribution& contribution) { return !contribution.gate.empty(); });
  std::vector<Term> terms(split ? 2 : 1, empty_term(descriptor, target, TermKind::angular));
  terms.back().switched = split;
  Tabulator tabulator(descriptor, target, terms.front().selection.cutoff);
  for (Term& term : terms) {
    for (size_t second = 0; second < target.types.size(); ++second) {
      term.ignored[second] = descriptor.excluded[target.center * types + target.types[second]];
      for (size_t first = 0; first <= second; ++first) {
        const size_t b = target.types[first];
        const size_t other = target.types[second];
        Mixture mixture;
        for (const size_t order : {b * types + other, other * types + b}) {
          const Contribution& contribution = descriptor.filled[order];
          if (contribution.embedding < 0 || term.ignored[first] || term.ignored[second]) continue;
          add(mixture, contribution, term.channels, false, !term.switched, term.switched || !split);
        }
        term.tables.push_back(tabulator.table(mixture));
      }
    }
    term.powers = tabulator.powers();
  }
  table_error = std::max(table_error, tabulator.error());
  return terms;
}

}  // namespace

Selection selection_of(const Slots& slots, const std::vector<int>& types) {
  Selection selection{slots.reach, slots.total, {}};
  for (const int type : types) selection.most.push_back(slots.most[type]);
  return selection;
}

std::vector<Term> compile_terms(const Descriptor& descriptor, const Target& target, double& table_error) {
  return within("descriptor " + descriptor.name, [&] {
    return descriptor.family == Family::angular ? angular_terms(descriptor, target, table_error)
                                                : std::vector{neighbor_term(descriptor, target, table_error)};
  });
}

}  // namespace dptab::model
