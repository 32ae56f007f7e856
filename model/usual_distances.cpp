#include "model/usual_distances.h"

#include <algorithm>
#include <cmath>

namespace dptab::model {
namespace {

constexpr size_t kSampledCenters = 64;  // of each element

}  // namespace

Matrix usual_distances(const Atoms& atoms, int elements, double angstrom) {
  require(atoms.positions.rows() == std::ssize(atoms.types) &&
              (atoms.types.empty() || atoms.positions.columns() == 3),
          "the positions do not match the types");
  // Bad types and positions are left for the engine to report.
  std::vector<std::vector<int64_t>> by_element(elements);
  for (int64_t atom = 0; atom < std::ssize(atoms.types); ++atom) {
    const uint64_t type = int64_t{atoms.types[atom]} - atoms.first_type;
    const int element = type < atoms.element_of_type.size() ? atoms.element_of_type[type] : -1;
    if (element >= 0 && element < elements) by_element[element].push_back(atom);
  }
  const double* positions = atoms.positions.values().data();
  const auto nearest = [&](int64_t center, const std::vector<int64_t>& others) {
    double least = INFINITY;
    for (const int64_t other : others) {
      double square = 0;
      for (int p = 0; p < 3; ++p) square += std::pow(positions[3 * other + p] - positions[3 * center + p], 2);
      if (square < least && other != center) least = square;
    }
    return std::sqrt(least) / angstrom;
  };

  Matrix usual = Matrix::zeros(elements, elements);
  for (int element = 0; element < elements; ++element) {
    const std::vector<int64_t>& own = by_element[element];
    const size_t local = std::lower_bound(own.begin(), own.end(), atoms.local) - own.begin();
    std::vector<double> distances(std::min(local, kSampledCenters));
    for (int other = 0; other < elements; ++other) {
      for (size_t index = 0; index < distances.size(); ++index)
        distances[index] = nearest(own[index * local / distances.size()], by_element[other]);
      std::sort(distances.begin(), distances.end());
      usual(element, other) = distances.empty() ? INFINITY : distances[distances.size() / 10];
    }
  }
  return usual;
}

}  // namespace dptab::model
