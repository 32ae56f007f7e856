#pragma once

#include DPTAB_VENDOR_HEADER

#include <cmath>

#include "kernels/gpu/arguments.h"

// What the threads of a block, or the lanes of a warp, do together. A warp has 32 or 64 lanes.
namespace dptab::gpu {

DPTAB_DEVICE int thread() {
  return static_cast<int>(threadIdx.x % kThreads);
}  // the range helps the compiler
DPTAB_DEVICE int block() { return static_cast<int>(blockIdx.x); }
DPTAB_DEVICE int64_t thread_in_grid() { return int64_t{block()} * kThreads + thread(); }
DPTAB_DEVICE int lanes() { return warpSize; }
DPTAB_DEVICE int lane() { return thread() % lanes(); }
DPTAB_DEVICE int warp() { return thread() / lanes(); }
DPTAB_DEVICE int warps() { return kThreads / lanes(); }

DPTAB_DEVICE void barrier() { __syncthreads(); }
// A barrier that also tells whether `condition` holds in any thread.
DPTAB_DEVICE bool any_thread(bool condition) { return __syncthreads_or(condition) != 0; }

template <class Layout>
DPTAB_DEVICE Layout& shared() {
  return *reinterpret_cast<Layout*>(shared_memory());
}

// Values that are loaded and stored together.
template <class T, int kCount>
struct alignas(sizeof(T) * kCount < 16 ? sizeof(T) * kCount : 16) Pack {
  T values[kCount];
  DPTAB_DEVICE T& operator[](int index) { return values[index]; }
  DPTAB_DEVICE const T& operator[](int index) const { return values[index]; }
};

template <int kCount, class T>
DPTAB_DEVICE Pack<T, kCount>& pack_at(T* address) {
  return *reinterpret_cast<Pack<T, kCount>*>(address);
}
template <int kCount, class T>
DPTAB_DEVICE const Pack<T, kCount>& pack_at(const T* address) {
  return *reinterpret_cast<const Pack<T, kCount>*>(address);
}

template <class T>
DPTAB_DEVICE T least(T a, T b) {
  return b < a ? b : a;
}

DPTAB_DEVICE bool is_finite(double x) { return fabs(x) < INFINITY; }

DPTAB_DEVICE double warp_sum(double value) {
  for (int mask = lanes() / 2; mask > 0; mask /= 2) value += shuffle_xor(value, mask);
  return value;
}

DPTAB_DEVICE double warp_minimum(double value) {
  for (int mask = lanes() / 2; mask > 0; mask /= 2) value = least(value, shuffle_xor(value, mask));
  return value;
}

// Gives lane l the warp's sum of values[l % kCount], with about one shuffle for each value: lanes swap
// the halves that they do not want. Overwrites `values`.
template <int kCount>
DPTAB_DEVICE double warp_sums(double (&values)[kCount]) {
  DPTAB_UNROLL
  for (int half = kCount / 2; half > 0; half /= 2) {
    const bool upper = (lane() & half) != 0;
    DPTAB_UNROLL
    for (int i = 0; i < kCount / 2; ++i) {
      if (i >= half) continue;
      const double low = values[i], high = values[i + half];
      values[i] = (upper ? high : low) + shuffle_xor(upper ? low : high, half);
    }
  }
  double sum = values[0];
  for (int mask = kCount; mask < lanes(); mask *= 2) sum += shuffle_xor(sum, mask);
  return sum;
}

}  // namespace dptab::gpu
