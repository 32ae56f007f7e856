#include "kernels/gpu/operator_backend.h"

#include <algorithm>

namespace dptab::gpu {
namespace {

template <class T>
void run_on(Gpu& gpu, const operators::Call<T>& call) {
  require(call.channels >= 1 && call.channels <= limits::kChannels, "the table has ", call.channels,
          " channels; on a GPU it must have 1 to ", limits::kChannels);
  gpu.select();
  gpu.launch(RunOperator<T>{call}, std::min(call.atoms, gpu.properties().most_blocks));
  gpu.wait();
}

}  // namespace

operators::Device OperatorBackend::device() const {
  return {gpu_->properties().is_hip ? operators::Device::hip : operators::Device::cuda,
          gpu_->properties().index};
}

void OperatorBackend::run(const operators::Call<float>& call) { run_on(*gpu_, call); }
void OperatorBackend::run(const operators::Call<double>& call) { run_on(*gpu_, call); }

}  // namespace dptab::gpu
