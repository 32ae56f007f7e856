#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <utility>

#include "tests/kernels/gpu/emulator/threads.h"

// Stands in for kernels/gpu/device/vendor.h, so that the kernels and the module compile for the host.

#define DPTAB_API(name) emulator::name
#define DPTAB_VENDOR "emulated"
#define DPTAB_KERNEL_ARGUMENT const
#define DPTAB_KERNEL(threads, blocks)
#define DPTAB_DEVICE inline
#define DPTAB_UNROLL

// The vendors' runtime, under their names. Work waits in a queue until the host synchronises, and the host
// cannot touch device memory.
namespace dptab::emulator {

using Error_t = const char*;
inline constexpr Error_t Success = nullptr;
// Arrays, because these are compared by address, and a literal may have several.
inline constexpr char ErrorNoDevice[] = "no device";
inline constexpr char ErrorInsufficientDriver[] = "no driver";
inline constexpr int MemcpyDefault = 0;
using Stream_t = struct Queue*;
struct FuncAttributes {};

struct DeviceProperties {
  const char* name = "emulator";
  int warpSize = 0;
  int multiProcessorCount = 16;
  int maxThreadsPerBlock = 1024;
  int maxGridSize[1] = {1 << 20};
  size_t sharedMemPerBlock = 48 << 10;
};

inline const char* GetErrorString(Error_t error) { return error; }
inline Error_t FuncGetAttributes(FuncAttributes* /*attributes*/, const void* /*kernel*/) { return Success; }
Error_t GetDeviceCount(int* count);
Error_t SetDevice(int index);
Error_t GetDeviceProperties(DeviceProperties* properties, int index);
Error_t StreamCreate(Stream_t* stream);
Error_t StreamDestroy(Stream_t stream);
Error_t StreamSynchronize(Stream_t stream);
Error_t Malloc(void** address, size_t bytes);
Error_t Free(void* address);
Error_t MemGetInfo(size_t* free_bytes, size_t* total_bytes);
Error_t MemcpyAsync(void* to, const void* from, size_t bytes, int kind, Stream_t stream);
Error_t MemsetAsync(void* address, int value, size_t bytes, Stream_t stream);
Error_t allocate_pinned(void** address, size_t bytes);
Error_t release_pinned(void* address);
Error_t launch(std::function<void()> kernel, unsigned blocks, unsigned threads, size_t shared_bytes,
               Stream_t stream);

}  // namespace dptab::emulator

namespace dptab::gpu {

inline constexpr bool kIsHip = false;
using emulator::allocate_pinned;
using emulator::blockIdx;
using emulator::DeviceProperties;
using emulator::gridDim;
using emulator::release_pinned;
using emulator::shared_memory;
using emulator::shuffle_xor;
using emulator::threadIdx;
using emulator::warpSize;

template <class Arguments>
auto start_kernel(void (*kernel)(Arguments), unsigned blocks, unsigned threads, size_t shared_bytes,
                  emulator::Stream_t stream, const Arguments& arguments) {
  return emulator::launch([=] { kernel(arguments); }, blocks, threads, shared_bytes, stream);
}

inline void __syncthreads() { emulator::barrier(false); }
inline int __syncthreads_or(bool condition) { return emulator::barrier(condition); }

// A thread runs undisturbed from one barrier or shuffle to the next.
template <class T>
T atomicAdd(T* address, T value) {
  return std::exchange(*address, *address + value);
}
template <class T>
T atomicMax(T* address, T value) {
  return std::exchange(*address, T{std::max(*address, value)});
}
inline int atomicCAS(int* address, int expected, int value) {
  return *address == expected ? std::exchange(*address, value) : *address;
}

}  // namespace dptab::gpu
