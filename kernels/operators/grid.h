#pragma once

#include <cstdint>
#include <span>

#include "kernels/operators/lookup.h"

namespace dptab::operators {

// Throws unless there are five finite values, with ordered bounds and positive strides. An angular table
// spans -max .. max, and a radial one lower .. max.
template <class Real>
void check_table_info(std::span<const Real> info, bool angular);

// Checks `info`, and throws unless a table of `rows` rows holds every row that it can address.
template <class Real>
Grid<Real> checked_grid(std::span<const Real> info, bool angular, int64_t rows);

}  // namespace dptab::operators
