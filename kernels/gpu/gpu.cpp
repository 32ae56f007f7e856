#include "kernels/gpu/gpu.h"

namespace dptab::gpu {

Gpu::Gpu(std::unique_ptr<Runtime> runtime)
    : runtime_(std::move(runtime)), properties_(runtime_->properties()) {
  require(properties_.lanes == 32 || properties_.lanes == 64, properties_.name, " has warps of ",
          properties_.lanes, " lanes, expected 32 or 64");
}

void Gpu::select() { check(runtime_->select(), "selecting the device"); }

void Gpu::wait() { check(runtime_->wait(), "a kernel or a copy"); }

void Gpu::launch_checked(int kernel, const void* arguments, Size blocks, Size threads, Size shared_bytes) {
  const Shape shape{blocks.get(), threads.get(), shared_bytes.get()};
  const auto limit = [&](int64_t found, int64_t least, int64_t most, const char* what) {
    require(found >= least && found <= most, "a kernel needs ", found, " ", what, ", but ", properties_.name,
            " takes ", least, " to ", most);
  };
  limit(shape.blocks, 1, properties_.most_blocks, "blocks");
  limit(shape.threads, 1, properties_.most_threads, "threads in a block");
  limit(shape.shared_bytes, 0, properties_.most_shared_bytes, "bytes of shared memory");
  check(runtime_->launch(kernel, shape, arguments), "a launch");
}

void* Gpu::allocate(Memory memory, int64_t bytes, const char* what) {
  void* address = nullptr;
  const char* error = runtime_->allocate(memory, bytes, &address);
  if (error == nullptr) {
    if (memory == Memory::device) device_bytes_ += bytes;
    return address;
  }
  require(memory == Memory::device, "cannot get ", bytes, " bytes of pinned host memory for ", what, ": ",
          error);
  size_t free_bytes = 0, total_bytes = 0;
  check(runtime_->measure_memory(&free_bytes, &total_bytes), "an allocation");
  fail(properties_.name, " cannot give ", bytes, " bytes for ", what, " (", error, "): ", free_bytes,
       " of its ", total_bytes, " bytes are free, and this model holds ", device_bytes_,
       ". Use more GPUs, fewer ranks on each, or 'device cpu'.");
}

void Gpu::release(Memory memory, void* address, int64_t bytes) {
  runtime_->release(memory, address);
  if (memory == Memory::device) device_bytes_ -= bytes;
}

void Gpu::check(const char* error, const char* action) const {
  if (error != nullptr) fail(action, " failed on ", properties_.name, ": ", error);
}

int narrow(Size size, const char* what) {
  require(size.get() <= INT32_MAX, "there are ", size.get(), " ", what, "; the limit on a GPU is ",
          INT32_MAX);
  return static_cast<int>(size.get());
}

}  // namespace dptab::gpu
