#pragma once

#include <gtest/gtest.h>

#include <memory>

#include "kernels/gpu/gpu.h"
#include "kernels/gpu/modules.h"

// These tests run on whatever the modules find: a real GPU, or the emulator if DPTAB_GPU_MODULE names it.
namespace dptab::test {

// Counts what is asked of a runtime, and can make its device seem smaller.
class WatchedRuntime final : public gpu::Runtime {
 public:
  int launches = 0;
  int waits = 0;
  size_t copied_bytes = 0;
  size_t largest_allocation = SIZE_MAX;  // that succeeds on the device
  int multiprocessors = 0;               // 0 for the device's own

  gpu::Properties properties() const override {
    gpu::Properties properties = real_->properties();
    if (multiprocessors > 0) properties.multiprocessors = multiprocessors;
    return properties;
  }
  const char* select() override { return real_->select(); }
  const char* allocate(gpu::Memory memory, size_t bytes, void** address) override {
    const bool refused = memory == gpu::Memory::device && bytes > largest_allocation;
    return refused ? "out of memory" : real_->allocate(memory, bytes, address);
  }
  void release(gpu::Memory memory, void* address) override { real_->release(memory, address); }
  const char* measure_memory(size_t* free_bytes, size_t* total_bytes) override {
    return real_->measure_memory(free_bytes, total_bytes);
  }
  const char* copy(void* to, const void* from, size_t bytes) override {
    copied_bytes += bytes;
    return real_->copy(to, from, bytes);
  }
  const char* zero(void* address, size_t bytes) override { return real_->zero(address, bytes); }
  const char* launch(int kernel, gpu::Shape shape, const void* arguments) override {
    ++launches;
    return real_->launch(kernel, shape, arguments);
  }
  const char* wait() override {
    ++waits;
    return real_->wait();
  }

 private:
  std::unique_ptr<gpu::Runtime> real_ = gpu::find_runtime(0).runtime;
};

struct WatchedGpu {
  explicit WatchedGpu(int multiprocessors = 0) {
    auto owned = std::make_unique<WatchedRuntime>();
    owned->multiprocessors = multiprocessors;
    runtime = owned.get();
    gpu = std::make_shared<gpu::Gpu>(std::move(owned));
  }

  WatchedRuntime* runtime;
  std::shared_ptr<gpu::Gpu> gpu;
};

}  // namespace dptab::test
