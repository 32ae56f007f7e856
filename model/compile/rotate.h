#pragma once

#include <vector>

#include "kernels/potential.h"

namespace dptab::model {

// A term's channels are smooth functions of one variable, and so nearly dependent. This is the same term
// in channels that are independent and fall in importance.
struct Rotation {
  Term term;     // without runs
  Matrix back;   // [new channel][old channel]: the old sums are the new ones times this
  int axes = 0;  // the old axis channels need only this many of the new
  // By new channel: the typical size of what one neighbour adds to its slope, and of its sums.
  std::vector<double> slopes;
  std::vector<double> sums;
};

// `closest` is its recipe's. `sums` are examples of a moments term's, as rows.
// What is left of a channel below `floor`, relative to the largest, is dropped.
Rotation rotate(const Term& term, const std::vector<double>& closest, const Matrix& sums, double floor);

}  // namespace dptab::model
