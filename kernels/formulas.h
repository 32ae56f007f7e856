#pragma once

#include <cstdint>

#include "kernels/activation.h"
#include "kernels/host_device.h"

// The physics of one pair, shared by every engine. Lengths are in angstrom and energies in eV.
namespace dptab {

// Falls from 1 at `start` to 0 at `start + width`.
struct Switch {
  double start = 0;
  double width = 1;
};

DPTAB_SHARED Sloped<double> switched(const Switch& range, double r) {
  const double inverse_width = 1 / range.width;
  double u = (r - range.start) * inverse_width;
  u = u < 0 ? 0 : u;
  u = u > 1 ? 1 : u;
  return {1 + u * u * u * (-10 + u * (15 - 6 * u)), -30 * inverse_width * u * u * (1 - u) * (1 - u)};
}

// How a centre sees a neighbour: with s = w(r) / (r + protection), and d from the centre to the neighbour,
// the neighbour's row is Q = [(s - mean) * radial_scale, d * s / (r + protection) * angular_scale].
struct Environment {
  Switch smoothing;
  double protection = 0;
  double mean = 0;
  double radial_scale = 1;
  double angular_scale = 1;
};

// Slopes are by r.
struct EnvironmentRow {
  Sloped<double> weight;   // w
  Sloped<double> radial;   // Q[0]
  Sloped<double> angular;  // Q[1..3] = d * angular
};

DPTAB_SHARED EnvironmentRow environment_row(const Environment& environment, double r) {
  const Sloped<double> w = switched(environment.smoothing, r);
  const double inverse = 1 / (r + environment.protection);
  const double s = w.value * inverse;
  const double s_slope = (w.slope - s) * inverse;
  const double angular_scale = inverse * environment.angular_scale;
  return {w,
          {(s - environment.mean) * environment.radial_scale, s_slope * environment.radial_scale},
          {s * angular_scale, (s_slope - s * inverse) * angular_scale}};
}

// The row that holds x, given rows + 1 rising knots. Whatever x is, the result is in 0 .. rows - 1.
DPTAB_SHARED int find_row(const double* knots, int rows, double x) {
  int row = 0;
  while (rows > 1) {
    const int half = rows / 2;
    row += x >= knots[row + half] ? half : 0;
    rows -= half;
  }
  return row;
}

// Equal steps from `start`, for a short-range pair table.
struct SplineGrid {
  double start = 0;
  double step = 1;
  int rows = 0;
};

// `cubics` is [row][4], highest power first, in the fraction of a step. Zero outside the grid.
DPTAB_SHARED Sloped<double> pair_energy(const SplineGrid& grid, const double* cubics, double r) {
  const double steps = (r - grid.start) / grid.step;
  if (!(steps >= 0 && steps < grid.rows)) return {0, 0};
  const auto row = static_cast<int64_t>(steps);
  const double t = steps - static_cast<double>(row);
  const double* c = cubics + 4 * row;
  return {((c[0] * t + c[1]) * t + c[2]) * t + c[3], ((3 * c[0] * t + 2 * c[1]) * t + c[2]) / grid.step};
}

// The soft minimum of an atom's neighbour distances is sum(r * weight) / sum(weight). Counting from the
// nearest distance keeps the weights from underflowing.
DPTAB_SHARED double soft_minimum_weight(double r, double nearest, double softness) {
  return decay((nearest - r) / softness);
}

// The soft minimum's slope by one distance, whose weight is `share` of the sum.
DPTAB_SHARED double soft_minimum_slope(double r, double minimum, double share, double softness) {
  return share * (1 - (r - minimum) / softness);
}

}  // namespace dptab
