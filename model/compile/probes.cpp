#include "model/compile/probes.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "kernels/cpu/cpu_engine.h"
#include "kernels/limits.h"
#include "model/compile/tabulate.h"
#include "model/random.h"

namespace dptab::model {
namespace {

constexpr int kProbes = 96;
constexpr int kSummedProbes = 48;
constexpr int kNeighborsRegardless = 40;
// A diagonal component is a third of the trace, and may be off by four times as much as a force.
constexpr double kShareOfTrace = 1.0 / 12;
constexpr int kMostNeighbors = 400;

template <class Measure>
const Term& largest_term(const Recipe& recipe, Measure size) {
  const Term* largest = nullptr;
  for (const Part& part : recipe.parts) {
    for (const Term& term : part.terms) {
      if (!largest || size(term.selection) > size(largest->selection)) largest = &term;
    }
  }
  require(largest != nullptr, "a recipe without tables cannot be probed");
  return *largest;
}

}  // namespace

Probes::Probes(const Model& model, const Target& target, const Recipe& exact)
    : model_(model),
      element_(static_cast<int>(std::find(target.types.begin(), target.types.end(), target.center) -
                                target.types.begin())),
      elements_(target.types.size()),
      positions_(size_t{3} * kProbes),
      types_(kProbes, element_),
      rows_(kProbes),
      parameters_(random_configuration(model, {0}, kProbes, 1e-3, 1, 1)) {
  std::iota(elements_.begin(), elements_.end(), 0);
  const Term& term = largest_term(exact, [](const Selection& selection) { return selection.cutoff; });
  const int capacity = largest_term(exact, [](const Selection& selection) {
                         return selection.capacity();
                       }).selection.capacity();
  const Environment& environment = term.environment;
  // What the statistics say that the squares of s add up to.
  const double usual =
      term.selection.capacity() * (std::pow(environment.radial_scale, -2) + std::pow(environment.mean, 2));
  Uniform random(1);
  for (std::vector<int>& row : rows_) {
    // The first neighbour is the nearest, and the rest fill a sphere evenly. Most probes are about as full as
    // usual; some are nearly empty, and some crowd their neighbours into a smaller sphere.
    const double gap =
        std::pow(std::max(1.0, 0.7 * term.selection.cutoff / target.nearest()), std::pow(random(), 2));
    const double reach = std::min(1.0, 0.5 + 1.5 * random());
    double missing = 1.4 * usual * std::sqrt(random());
    const double most = std::min(capacity, kMostNeighbors) * std::min(1.0, 4 * random());
    // Statistics can mislead, as in a model that was trained on molecules.
    const double fewest = kNeighborsRegardless * random();
    // In a crystal a whole shell has one distance, so its errors add up.
    const size_t shell = random() < 0.25 ? 12 : 1;
    int element = 0;
    double r = 0;
    while (static_cast<double>(row.size()) < (missing > 0 ? most : std::min(most, fewest))) {
      if (row.empty() || (row.size() - 1) % shell == 0) {
        element = static_cast<int>(random.below(elements_.size()));
        const double inner = 1.001 * gap * target.closest[element];
        const double outer = std::max(inner, std::lerp(inner, term.selection.cutoff, reach));
        r = row.empty() ? inner : std::cbrt(std::lerp(std::pow(inner, 3), std::pow(outer, 3), random()));
      }
      const double z = 2 * random() - 1;
      const double turn = 2 * std::numbers::pi * random();
      const double across = r * std::sqrt(1 - z * z);
      positions_.insert(positions_.end(), {across * std::cos(turn), across * std::sin(turn), r * z});
      row.push_back(static_cast<int>(types_.size()));
      types_.push_back(element);
      missing -= std::pow(switched(environment.smoothing, r).value / (r + environment.protection), 2);
    }
  }
  exact_ = evaluate(exact);
}

// The forces, the energies, then a share of the trace of each probe's virial.
std::vector<double> Probes::evaluate(Recipe recipe) const {
  const Recipe nothing{.closest = std::vector<double>(elements_.size(), limits::kContact)};
  std::vector<Element> elements(elements_.size(), {.recipes = {nothing}});
  elements[element_].recipes.insert(elements[element_].recipes.begin(), std::move(recipe));
  const auto engine = make_cpu_engine(std::make_shared<Potential>(Potential::Contents{
      Precision::full, std::move(elements), model_.frame_parameters, model_.atom_parameters}));

  std::vector<int> centers(kProbes);
  std::iota(centers.begin(), centers.end(), 0);
  std::vector<int> counts;
  std::vector<const int*> rows;
  for (const std::vector<int>& row : rows_) {
    counts.push_back(static_cast<int>(row.size()));
    rows.push_back(row.data());
  }
  std::vector<double> results(positions_.size() + types_.size());
  engine->compute({.positions = {positions_, types_.size(), 3},
                   .types = types_,
                   .local = kProbes,
                   .element_of_type = elements_,
                   .frame_parameters = parameters_.frame_parameters,
                   .atom_parameters = {parameters_.atom_parameters, kProbes, model_.atom_parameters}},
                  {.centers = centers, .counts = counts, .rows = rows, .capacity = kMostNeighbors},
                  {.forces = {std::span(results).first(positions_.size()), types_.size(), 3},
                   .energies = std::span(results).last(types_.size())});
  for (const std::vector<int>& row : rows_) {
    double trace = 0;
    for (const size_t atom : row)
      trace = std::inner_product(&positions_[3 * atom], &positions_[3 * atom] + 3, &results[3 * atom], trace);
    results.push_back(kShareOfTrace * trace);
  }
  return results;
}

Matrix Probes::sums(const Term& term) const {
  Matrix all = Matrix::zeros(term.kind == TermKind::moments ? kSummedProbes * term.sums() : 0, term.channels);
  for (int64_t first = 0; first < all.rows; first += term.sums()) {
    std::copy(term.base.values.begin(), term.base.values.end(), &all(first, 0));
    for (const size_t atom : rows_[first / term.sums()]) {
      const double* d = &positions_[3 * atom];
      const double r = std::hypot(d[0], d[1], d[2]);
      if (r > term.selection.cutoff) continue;
      const EnvironmentRow row = environment_row(term.environment, r);
      const Matrix table = model::evaluate(term.tables[types_[atom]], term.powers, {&r, 1}).values;
      for (int c = 0; c < term.sums(); ++c) {
        add_scaled(all[first + c], c == 0 ? row.radial.value : row.angular.value * d[c - 1], table[0]);
        add_scaled(all[first + c], 1, term.offsets[int64_t{types_[atom]} * term.sums() + c]);
      }
    }
  }
  return all;
}

double Probes::error(Recipe recipe) const {
  const std::vector<double> found = evaluate(std::move(recipe));
  double largest = 0;
  for (size_t index = 0; index < found.size(); ++index)
    largest = std::max(largest, std::abs(found[index] - exact_[index]));
  return largest;
}

}  // namespace dptab::model
