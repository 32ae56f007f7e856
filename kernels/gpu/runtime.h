#pragma once

#include <cstddef>
#include <cstdint>

// All that a GPU module offers. Modules come from other compilers, so only plain data crosses this boundary:
// a call returns null, or else a message that lives as long as the module.
namespace dptab::gpu {

struct Properties {
  char name[256];
  bool is_hip;
  int index;
  int lanes;
  int multiprocessors;
  int64_t most_threads;  // in a block
  int64_t most_blocks;
  int64_t most_shared_bytes;
};

struct Shape {
  int64_t blocks = 0;
  int64_t threads = 0;
  int64_t shared_bytes = 0;
};

enum class Memory { device, pinned };

// One device and one queue of work. `copy`, `zero` and `launch` may return before their work is done.
class Runtime {
 public:
  virtual ~Runtime() = default;
  virtual Properties properties() const = 0;
  // Makes this the calling thread's device, which other code in the process may have changed.
  virtual const char* select() = 0;
  virtual const char* allocate(Memory memory, size_t bytes, void** address) = 0;
  virtual void release(Memory memory, void* address) = 0;
  virtual const char* measure_memory(size_t* free_bytes, size_t* total_bytes) = 0;
  virtual const char* copy(void* to, const void* from, size_t bytes) = 0;
  virtual const char* zero(void* address, size_t bytes) = 0;
  // `kernel` is a position in Kernels, and `arguments` points at an object of the type there.
  virtual const char* launch(int kernel, Shape shape, const void* arguments) = 0;
  virtual const char* wait() = 0;
};

// A module exports one function of this type and name. It opens device `rank` modulo their number.
using OpenRuntime = const char* (*)(uint64_t fingerprint, int rank, Runtime** runtime);
inline constexpr char kOpenRuntime[] = "dptab_open_runtime";

}  // namespace dptab::gpu
