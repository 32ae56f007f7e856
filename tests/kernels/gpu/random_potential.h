#pragma once

#include <memory>

#include "kernels/potential.h"

namespace dptab::test {

// Shapes that no small model has. The numbers are random, so the tables jump from row to row.
struct PotentialShape {
  TermKind kind = TermKind::moments;
  int elements = 2;
  int channels = 5;
  int powers = 8;
  int rows = 3;  // of each table
  int slots = 1000;
  std::vector<int> widths = {6, 6};  // of the first element's net; each later element has a layer more
  double closest = 0;                // if positive, a first recipe serves atoms with no closer neighbour
};

// Its cutoff is 3 A.
std::shared_ptr<const Potential> random_potential(const PotentialShape& shape, Precision precision);

}  // namespace dptab::test
