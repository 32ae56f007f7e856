#pragma once

#include <memory>

#include "kernels/gpu/gpu.h"
#include "kernels/operators/operators.h"

namespace dptab::gpu {

// Runs the tabulation operators on tensors in the device's memory. Their results are ready on return.
class OperatorBackend final : public operators::Backend {
 public:
  explicit OperatorBackend(std::shared_ptr<Gpu> gpu) : gpu_(std::move(gpu)) {}

  operators::Device device() const override;
  void run(const operators::Call<float>& call) override;
  void run(const operators::Call<double>& call) override;

 private:
  std::shared_ptr<Gpu> gpu_;
};

}  // namespace dptab::gpu
