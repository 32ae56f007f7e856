#pragma once

#include <memory>
#include <span>
#include <string>

#include "kernels/gpu/arguments.h"
#include "kernels/gpu/runtime.h"
#include "kernels/size.h"

namespace dptab::gpu {

// A module's runtime, with checks, and with exceptions for its errors. Work is queued until `wait`.
class Gpu {
 public:
  explicit Gpu(std::unique_ptr<Runtime> runtime);

  const Properties& properties() const { return properties_; }
  void select();
  void wait();

  // The only way to a kernel. It first checks the sizes against the device's limits.
  template <class Arguments>
  void launch(const Arguments& arguments, Size blocks, Size threads = kThreads, Size shared_bytes = 0) {
    launch_checked(Kernels::index_of<Arguments>(), &arguments, blocks, threads, shared_bytes);
  }

  // `what` names the memory in an error.
  void* allocate(Memory memory, int64_t bytes, const char* what);
  void release(Memory memory, void* address, int64_t bytes);
  int64_t device_bytes() const { return device_bytes_; }

  template <class T>
  void copy(T* to, const T* from, Size count) {
    const int64_t bytes = (count * sizeof(T)).get();
    if (bytes > 0) check(runtime_->copy(to, from, bytes), "a copy");
  }

  template <class T>
  void zero(T* address, Size count) {
    const int64_t bytes = (count * sizeof(T)).get();
    if (bytes > 0) check(runtime_->zero(address, bytes), "clearing memory");
  }

 private:
  void launch_checked(int kernel, const void* arguments, Size blocks, Size threads, Size shared_bytes);
  void check(const char* error, const char* action) const;

  std::unique_ptr<Runtime> runtime_;
  Properties properties_;
  int64_t device_bytes_ = 0;
};

// An array on the device or in pinned memory. It must not outlive its Gpu.
template <class T>
class Buffer {
 public:
  Buffer(Gpu& gpu, const char* what, Memory memory = Memory::device)
      : gpu_(gpu), what_(what), memory_(memory) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { release(); }

  // Makes room for `count` values. If it has to grow, the old values are lost.
  T* reserve(Size count) {
    if ((count * sizeof(T)).get() <= bytes_) return data_;
    // What has grown once, as the ghosts do, will grow again.
    const int64_t bytes = ((bytes_ > 0 ? count + count.groups_of(16) : count) * sizeof(T)).get();
    release();
    data_ = static_cast<T*>(gpu_.allocate(memory_, bytes, what_));
    bytes_ = bytes;
    return data_;
  }

  T* data() const { return data_; }

 private:
  void release() {
    if (data_ != nullptr) gpu_.release(memory_, data_, bytes_);
    data_ = nullptr;
    bytes_ = 0;
  }

  Gpu& gpu_;
  const char* what_;
  Memory memory_;
  T* data_ = nullptr;
  int64_t bytes_ = 0;
};

// An array in pinned memory and its twin on the device.
template <class T>
class Mirror {
 public:
  Mirror(Gpu& gpu, const char* what) : gpu_(gpu), host_(gpu, what, Memory::pinned), device_(gpu, what) {}

  // The values are lost if it grows.
  std::span<T> resize(Size count) {
    count_ = 0;
    device_.reserve(count);
    host_.reserve(count);
    count_ = count.get();
    return host();
  }

  std::span<T> host() const { return {host_.data(), static_cast<size_t>(count_)}; }
  T* device() const { return device_.data(); }
  int64_t size() const { return count_; }
  void upload() { gpu_.copy(device_.data(), host_.data(), count_); }
  void download() { gpu_.copy(host_.data(), device_.data(), count_); }

 private:
  Gpu& gpu_;
  Buffer<T> host_;
  Buffer<T> device_;
  int64_t count_ = 0;
};

// Kernels count in `int` wherever this has vouched for it.
int narrow(Size size, const char* what);

}  // namespace dptab::gpu
