#pragma once

// All that differs between CUDA and HIP. The emulator has a header that stands in for this one.

#ifdef __HIPCC__
#include <hip/hip_runtime.h>
#define DPTAB_API(name) hip##name
#define DPTAB_VENDOR "HIP"
#define DPTAB_KERNEL_ARGUMENT const
#else
#include <cuda_runtime.h>
#define DPTAB_API(name) cuda##name
#define DPTAB_VENDOR "CUDA"
#define DPTAB_KERNEL_ARGUMENT const __grid_constant__
#endif

#define DPTAB_KERNEL(threads, blocks) __global__ __launch_bounds__(threads, blocks)
#define DPTAB_DEVICE __device__ __forceinline__
#define DPTAB_UNROLL _Pragma("unroll")

namespace dptab::gpu {

DPTAB_DEVICE char* shared_memory() {
  extern __shared__ __attribute__((aligned(32))) char memory[];
  return memory;
}

template <class Arguments>
auto start_kernel(void (*kernel)(Arguments), unsigned blocks, unsigned threads, size_t shared_bytes,
                  DPTAB_API(Stream_t) stream, const Arguments& arguments) {
  void* pointers[] = {const_cast<Arguments*>(&arguments)};
  return DPTAB_API(LaunchKernel)(reinterpret_cast<const void*>(kernel), dim3(blocks), dim3(threads), pointers,
                                 shared_bytes, stream);
}

#ifdef __HIPCC__
inline constexpr bool kIsHip = true;
using DeviceProperties = hipDeviceProp_t;
inline auto allocate_pinned(void** address, size_t bytes) { return hipHostMalloc(address, bytes); }
inline auto release_pinned(void* address) { return hipHostFree(address); }
DPTAB_DEVICE double shuffle_xor(double value, int mask) { return __shfl_xor(value, mask); }
#else
inline constexpr bool kIsHip = false;
using DeviceProperties = cudaDeviceProp;
inline auto allocate_pinned(void** address, size_t bytes) { return cudaMallocHost(address, bytes); }
inline auto release_pinned(void* address) { return cudaFreeHost(address); }
DPTAB_DEVICE double shuffle_xor(double value, int mask) { return __shfl_xor_sync(~0U, value, mask); }
#endif

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define DPTAB_MATRIX_UNIT
// Adds the product of 16 x 8 and 8 x 8 doubles, in full precision. Lane 4 g + q has columns 2 q and 2 q + 1
// of rows g (`upper`) and g + 8 (`lower`), and brings two terms of those rows of a and of column g of b.
DPTAB_DEVICE void multiply_on_matrix_unit(double* upper, double* lower, const double* a_upper,
                                          const double* a_lower, const double* b) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+d"(upper[0]), "+d"(upper[1]), "+d"(lower[0]), "+d"(lower[1])
      : "d"(a_upper[0]), "d"(a_lower[0]), "d"(a_upper[1]), "d"(a_lower[1]), "d"(b[0]), "d"(b[1]));
#else
  const auto add = [](double* sums, double from_a, double from_b) {
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
        : "+d"(sums[0]), "+d"(sums[1])
        : "d"(from_a), "d"(from_b));
  };
  add(upper, a_upper[0], b[0]);
  add(lower, a_lower[0], b[0]);
  add(upper, a_upper[1], b[1]);
  add(lower, a_lower[1], b[1]);
#endif
}
#endif

}  // namespace dptab::gpu
