#include "kernels/operators/grid.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "kernels/error.h"

namespace dptab::operators {

template <class Real>
void check_table_info(std::span<const Real> info, bool angular) {
  constexpr std::array names = {"lower bound", "upper bound", "maximum", "fine stride", "coarse stride"};
  require(info.size() >= names.size(), "table_info has ", info.size(), " values, but at least ", names.size(),
          " are expected");
  for (size_t i = 0; i < names.size(); ++i) {
    require(std::isfinite(info[i]), "the ", names[i], " in table_info is ", info[i], ", but must be finite");
  }
  const Real lower = info[0], upper = info[1], max = info[2];
  const Real start = angular ? -max : lower;
  require(start <= lower && lower <= upper && upper <= max && start < max,
          "table_info has the bounds lower = ", lower, ", upper = ", upper, " and max = ", max,
          ", but needs a range with ", angular ? "-max <= " : "", "lower <= upper <= max");
  for (size_t i : {3, 4}) {
    require(info[i] > 0, "the ", names[i], " in table_info is ", info[i], ", but must be positive");
  }
}

template <class Real>
Grid<Real> checked_grid(std::span<const Real> info, bool angular, int64_t rows) {
  check_table_info(info, angular);
  const std::array<Real, 4> ends = {angular ? -info[2] : info[0], info[0], info[1], info[2]};
  const std::array<Real, 3> strides = {info[4], info[3], info[4]};

  // Counted in floating point, where nothing wraps, and converted only once they are known to fit.
  std::array<double, 3> first{}, count{};
  double needed = 0, next = 0;
  for (int i = 0; i < 3; ++i) {
    if (ends[i] == ends[i + 1]) continue;
    const Real steps = (ends[i + 1] - ends[i]) / strides[i];
    // Rounding alone does not begin another row.
    const Real slack = 4 * std::numeric_limits<Real>::epsilon() *
                       std::max(std::abs(ends[i]), std::abs(ends[i + 1])) / strides[i];
    count[i] = std::max(1.0, std::ceil(double(steps) - std::min<double>(slack, 0.5)));
    first[i] = next;
    needed = std::max(needed, first[i] + count[i]);
    next += std::trunc(steps);  // as DeePMD-kit numbers them: a part of a row at the end does not count
  }
  require(needed < 0x1p53 && int64_t(needed) <= rows, "table has ", rows,
          " rows, but the range and strides in table_info can address ", needed);

  std::array<Segment<Real>, 3> segments;
  for (int i = 0; i < 3; ++i) segments[i] = {ends[i], strides[i], int64_t(first[i]), int64_t(count[i]) - 1};
  if (count[1] == 0) segments[1] = segments[count[2] == 0 ? 0 : 2];
  for (int i : {0, 2}) {
    if (count[i] == 0) segments[i] = segments[1];
  }
  return {segments[0], segments[1], segments[2], ends[3]};
}

template void check_table_info(std::span<const float>, bool);
template void check_table_info(std::span<const double>, bool);
template Grid<float> checked_grid(std::span<const float>, bool, int64_t);
template Grid<double> checked_grid(std::span<const double>, bool, int64_t);

}  // namespace dptab::operators
