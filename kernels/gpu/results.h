#pragma once

#include <vector>

#include "kernels/gpu/gpu.h"

namespace dptab::gpu {

// What the kernels of a step add up. It lies in one array, so that one copy brings it back.
class ResultBuffers {
 public:
  explicit ResultBuffers(Gpu& gpu)
      : gpu_(gpu), values_(gpu, "the forces"), deferred_(gpu, "the list of centres") {}

  // Makes room for all that `outputs` asks for, and clears it.
  void start(const Atoms& atoms, const Outputs& outputs, int64_t rows);
  Results on_device() const { return laid_out(values_.device()); }

  // Waits for the kernels, and throws any fault that they recorded. The rest may be called after this.
  const Report& fetch(const Atoms& atoms);

  // Empties the device's list of centres that need a later recipe.
  std::vector<int> take_deferred();

  Totals add_to(const Outputs& outputs, const Atoms& atoms, Units units) const;

 private:
  Results laid_out(double* values) const;

  Gpu& gpu_;
  Mirror<double> values_;  // the report, forces, energies, virials
  Buffer<int> deferred_;
  int64_t forces_ = 0;  // how many values each has
  int64_t energies_ = 0;
  int64_t virials_ = 0;
};

}  // namespace dptab::gpu
