#pragma once

#include <array>
#include <limits>

#include "kernels/engine.h"
#include "lammps.h"

namespace dptab::style {

// What `compute pair` gives: atoms over sel, neighbours left out, and pairs closer than any in training.
using Counts = std::array<double, 3>;
Counts counts_of(const Totals& totals);

// Adds up, on each rank, where the model is used outside its training, and warns of it when asked.
class Extrapolation {
 public:
  void record(const Totals& totals, int64_t step);

  // On all ranks together. A warning comes again once its count is `growth` times all that was reported.
  void report(LAMMPS_NS::LAMMPS* lmp, double training_distance, double growth);

 private:
  // One kind of event since its last warning.
  struct Tally {
    int64_t evaluations = 0;
    double reported = 0;
  };

  std::string period(const Tally& tally) const;

  Counts counts_{};
  double closest_ = std::numeric_limits<double>::infinity();
  int64_t step_ = 0;
  Tally crowding_;
  Tally contact_;
};

}  // namespace dptab::style
