#pragma once

#include <functional>
#include <span>
#include <vector>

#include "kernels/potential.h"
#include "model/stored_table.h"

namespace dptab::model {

// A vector function to tabulate.
struct Curve {
  std::function<Samples(std::span<const double>)> sample;
  std::function<double(double)> tolerance;  // at a point; relative to the largest channel nearby
  std::vector<double> breaks;               // where rows must meet; the extremes are the table's ends
  std::vector<double> seams;                // where they may have to: the knots of a stored table
  // For a curve that is cheap to sample and already scaled by importance: the tolerance is absolute, and rows
  // are widened until it is nearly spent.
  bool is_weighted = false;
};

struct Tabulated {
  Table table;
  std::vector<double> errors;  // by row: the measured relative error, in value or slope
};

// Makes each row as wide as the tolerance allows.
Tabulated tabulate(Curve curve, int powers);

Samples evaluate(const Table& table, int powers, std::span<const double> x);

}  // namespace dptab::model
