#pragma once

#include <cstddef>
#include <functional>

// The threads of a GPU, as fibers on the calling thread.
namespace dptab::emulator {

struct Index {
  unsigned x = 0;
};

inline Index threadIdx, blockIdx, gridDim;
inline int warpSize = 32;
inline char* block_memory = nullptr;

inline char* shared_memory() { return block_memory; }
// Returns whether `condition` holds in any thread of the block.
bool barrier(bool condition);
double shuffle_xor(double value, int mask);

// Runs the blocks one after another. Returns an error if threads wait for one that never comes.
const char* run_grid(const std::function<void()>& kernel, unsigned blocks, unsigned threads,
                     size_t shared_bytes);

}  // namespace dptab::emulator
