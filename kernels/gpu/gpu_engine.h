#pragma once

#include <memory>

#include "kernels/engine.h"
#include "kernels/gpu/gpu.h"

namespace dptab::gpu {

std::unique_ptr<Engine> make_engine(std::shared_ptr<const Potential> potential, std::shared_ptr<Gpu> gpu);

}  // namespace dptab::gpu
