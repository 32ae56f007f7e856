#pragma once

#include <span>
#include <vector>

#include "kernels/matrix.h"

namespace dptab {

// A vector function at several points.
struct Samples {
  Matrix values;  // [point][channel]
  Matrix slopes;
};

// A table written by `dp compress`, as the file has it.
struct StoredTable {
  bool angular = false;      // it spans -max .. max rather than lower .. max
  std::vector<double> info;  // lower, upper, max, fine stride, coarse stride, and perhaps more
  Matrix coefficients;       // [row][channel * 6 + power]
};

// Throws unless the table is sound and has `channels` channels. Then undoes two faults of the writer:
// strides that were rounded to float32, and the two misfitted rows of an angular table.
void validate_and_repair(StoredTable& table, int channels);

// Evaluates a validated table through the tabulation operators. Outside its range it goes on linearly.
Samples evaluate(const StoredTable& table, std::span<const double> x);

// Where its rows meet, rising, with both ends.
std::vector<double> knots(const StoredTable& table);

}  // namespace dptab
