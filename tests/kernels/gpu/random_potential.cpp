#include "tests/kernels/gpu/random_potential.h"

#include <cmath>
#include <random>

#include "kernels/limits.h"

namespace dptab::test {
namespace {

constexpr double kCutoff = 3;

class Maker {
 public:
  explicit Maker(const PotentialShape& shape) : shape_(shape) {}

  Recipe recipe(int element, double closest) {
    Part part{.terms = {term()}};
    for (const Run& run : part.terms[0].runs) part.features += run.count;
    std::vector<int> widths = shape_.widths;
    widths.resize(widths.size() + element % 3, widths.back());
    int inputs = part.features;
    for (const int width : widths) {
      const bool skip = !part.hidden.empty() && (width == inputs || width == 2 * inputs);
      part.hidden.push_back({matrix(inputs, width, 1 / std::sqrt(inputs)),
                             matrix(1, width, 1).values,
                             matrix(1, width, 1).values,
                             {ActivationKind::tanh},
                             skip});
      inputs = width;
    }
    part.output = matrix(1, inputs, 1 / std::sqrt(inputs)).values;
    return {std::vector(shape_.elements, closest), {part}, 0.5};
  }

 private:
  Matrix matrix(int64_t rows, int64_t columns, double size) {
    Matrix made = Matrix::zeros(rows, columns);
    for (double& value : made.values) value = std::uniform_real_distribution(-size, size)(random_);
    return made;
  }

  // An angular table's argument is at most 1 / protection^2.
  Table table() {
    const bool angular = shape_.kind == TermKind::angular;
    const double first = angular ? -1 : 0, last = angular ? 1 : kCutoff;
    Table made{{}, matrix(int64_t{shape_.rows} * shape_.powers, shape_.channels, 0.1 / shape_.rows)};
    for (int knot = 0; knot <= shape_.rows; ++knot)
      made.knots.push_back(first + (last - first) * knot / shape_.rows);
    return made;
  }

  Term term() {
    const int elements = shape_.elements, channels = shape_.channels;
    Term made{.kind = shape_.kind,
              .selection = {kCutoff, shape_.slots, std::vector(elements, shape_.slots * 2 / 3)},
              .environment = {{1, kCutoff - 1}, 1, 0.1, 1.5, 1},
              .switched = shape_.kind == TermKind::angular,
              .channels = channels,
              .powers = shape_.powers,
              .ignored = std::vector(elements, 0),
              .runs = {{0, 0, channels, 0}}};
    made.base = matrix(made.sums(), channels, 0.5);
    made.offsets = matrix(int64_t{elements} * made.sums(), channels, 0.01);
    made.tables.resize(shape_.kind == TermKind::angular ? table_of_pair(0, elements) : elements);
    for (Table& each : made.tables) each = table();
    if (shape_.kind == TermKind::moments) made.runs.push_back({channels - 1, channels / 2, 1, channels});
    return made;
  }

  const PotentialShape& shape_;
  std::mt19937 random_{7};
};

}  // namespace

std::shared_ptr<const Potential> random_potential(const PotentialShape& shape, Precision precision) {
  Maker maker(shape);
  Potential::Contents contents{.precision = precision, .training_distance = 1};
  for (int e = 0; e < shape.elements; ++e) {
    Element& element = contents.elements.emplace_back();
    if (shape.closest > 0) element.recipes.push_back(maker.recipe(e, shape.closest));
    element.recipes.push_back(maker.recipe(e, limits::kContact));
    element.bias = e;
  }
  return std::make_shared<const Potential>(std::move(contents));
}

}  // namespace dptab::test
