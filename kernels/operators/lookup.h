#pragma once

#include <cstdint>

#include "kernels/host_device.h"

namespace dptab::operators {

inline constexpr int kCoefficients = 6;  // of a quintic

// A run of rows of equal width.
template <class Real>
struct Segment {
  Real start;
  Real stride;
  int64_t first_row;
  int64_t last_step;  // no lookup goes past row first_row + last_step
};

// Where a table's rows lie. A segment that the table lacks repeats its neighbour.
template <class Real>
struct Grid {
  Segment<Real> below;  // -max .. lower, in an angular table
  Segment<Real> fine;   // lower .. upper
  Segment<Real> above;  // upper .. max
  Real end;
};

template <class Real>
struct Place {
  int64_t row;
  Real offset;  // from the row's left end
  Real beyond;  // how far x lies outside the table; negative below it
};

// The row is in range whatever x is. A NaN fails every comparison, so it takes the last row of a segment
// without being converted, and makes the offset NaN.
template <class Real>
DPTAB_SHARED Place<Real> locate(const Grid<Real>& grid, Real x) {
  const Real inside = x < grid.below.start ? grid.below.start : x > grid.end ? grid.end : x;
  const Segment<Real>& segment = inside < grid.fine.start    ? grid.below
                                 : inside < grid.above.start ? grid.fine
                                                             : grid.above;
  const Real steps = (inside - segment.start) / segment.stride;
  const int64_t step = steps < Real(segment.last_step) ? int64_t(steps) : segment.last_step;
  return {segment.first_row + step, inside - (Real(step) * segment.stride + segment.start), x - inside};
}

template <class Real>
struct Sample {
  Real value;
  Real slope;
};

// One channel, from its six coefficients. Outside the table it goes on linearly.
template <class Real>
DPTAB_SHARED Sample<Real> sample(const Real* a, Real offset, Real beyond) {
  // Horner's rule; the partial sums of the value are the coefficients of the slope.
  const Real t = offset;
  const Real p4 = a[5] * t + a[4];
  const Real p3 = p4 * t + a[3];
  const Real p2 = p3 * t + a[2];
  const Real p1 = p2 * t + a[1];
  const Real slope = (((a[5] * t + p4) * t + p3) * t + p2) * t + p1;
  const Real value = p1 * t + a[0];
  return {beyond == 0 ? value : value + slope * beyond, slope};
}

}  // namespace dptab::operators
