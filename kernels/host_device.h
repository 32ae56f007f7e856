#pragma once

// Marks a formula that the host, its vector loops and the GPU all compile.
#if defined(__CUDACC__) || defined(__HIPCC__)
#define DPTAB_SHARED __host__ __device__ inline __attribute__((always_inline))
#else
#define DPTAB_SHARED inline __attribute__((always_inline))
#endif
