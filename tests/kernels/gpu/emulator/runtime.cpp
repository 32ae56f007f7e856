#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "tests/kernels/gpu/emulator/vendor.h"

namespace dptab::emulator {

struct Queue {
  int device = 0;
  std::vector<std::function<Error_t()>> work;
};

namespace {

constexpr int kDevices = 2;
constexpr size_t kDeviceBytes = size_t{1} << 30;
constexpr size_t kAlignment = 32;
const size_t kPage = sysconf(_SC_PAGESIZE);

// It ends just before a page that is never open. AddressSanitizer also guards the bytes around it.
struct Allocation {
  char* pages;
  size_t page_bytes;
  size_t bytes;
  bool open = false;

  void set_open(bool wanted) {
    if (std::exchange(open, wanted) != wanted)
      mprotect(pages, page_bytes, wanted ? PROT_READ | PROT_WRITE : PROT_NONE);
  }
};

// Never destroyed: a test's static objects may hold device memory.
struct State {
  std::map<const char*, Allocation> allocations;
  std::vector<Queue*> queues;
  size_t allocated = 0;
  int device = -1;
}& state = *new State;

void set_all_open(bool open) {
  for (auto& [address, allocation] : state.allocations) allocation.set_open(open);
}

// The allocation that holds this whole range, or null.
Allocation* holder(const void* address, size_t bytes) {
  const char* first = static_cast<const char*>(address);
  auto after = state.allocations.upper_bound(first);
  if (after == state.allocations.begin()) return nullptr;
  auto& [start, allocation] = *--after;
  return first + bytes <= start + allocation.bytes ? &allocation : nullptr;
}

Error_t enqueue(Stream_t stream, std::function<Error_t()> work) {
  if (stream->device != state.device) return "the stream belongs to another device";
  stream->work.push_back(std::move(work));
  return Success;
}

// As in CUDA, freeing memory waits for all work.
void finish_all() {
  for (Queue* queue : state.queues) StreamSynchronize(queue);
}

}  // namespace

Error_t GetDeviceCount(int* count) {
  const char* lanes = std::getenv("DPTAB_EMULATOR_LANES");
  const int wanted = lanes != nullptr ? std::stoi(lanes) : 32;
  if (wanted > 0) warpSize = wanted;
  *count = wanted > 0 ? kDevices : 0;
  return *count > 0 ? Success : ErrorNoDevice;
}

Error_t SetDevice(int index) {
  if (index < 0 || index >= kDevices) return "no such device";
  state.device = index;
  return Success;
}

Error_t GetDeviceProperties(DeviceProperties* properties, int /*index*/) {
  *properties = {.warpSize = warpSize};
  return Success;
}

Error_t StreamCreate(Stream_t* stream) {
  *stream = state.queues.emplace_back(new Queue{state.device});
  return Success;
}

Error_t StreamDestroy(Stream_t stream) {
  const Error_t error = StreamSynchronize(stream);
  std::erase(state.queues, stream);
  delete stream;
  return error;
}

Error_t StreamSynchronize(Stream_t stream) {
  if (stream->work.empty()) return Success;
  Error_t error = Success;
  for (const auto& work : std::exchange(stream->work, {})) error = error != Success ? error : work();
  set_all_open(false);
  return error;
}

Error_t Malloc(void** address, size_t bytes) {
  if (bytes > kDeviceBytes - state.allocated) return "out of memory";
  const size_t page_bytes = (bytes + kPage - 1) / kPage * kPage;
  void* pages = mmap(nullptr, page_bytes + kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return "out of memory";
  Allocation allocation{static_cast<char*>(pages), page_bytes, bytes};
  char* start = allocation.pages + (page_bytes - bytes) / kAlignment * kAlignment;
  allocation.set_open(true);
  std::memset(start, 0xff, bytes);  // NaN
  allocation.set_open(false);
  ASAN_POISON_MEMORY_REGION(pages, page_bytes);
  ASAN_UNPOISON_MEMORY_REGION(start, bytes);
  state.allocations.emplace(start, allocation);
  state.allocated += bytes;
  *address = start;
  return Success;
}

Error_t Free(void* address) {
  finish_all();
  const auto node = state.allocations.extract(static_cast<char*>(address));
  if (node.empty()) std::abort();
  ASAN_UNPOISON_MEMORY_REGION(node.mapped().pages, node.mapped().page_bytes);
  munmap(node.mapped().pages, node.mapped().page_bytes + kPage);
  state.allocated -= node.mapped().bytes;
  return Success;
}

Error_t MemGetInfo(size_t* free_bytes, size_t* total_bytes) {
  *free_bytes = kDeviceBytes - state.allocated;
  *total_bytes = kDeviceBytes;
  return Success;
}

Error_t MemcpyAsync(void* to, const void* from, size_t bytes, int /*kind*/, Stream_t stream) {
  Allocation *target = holder(to, bytes), *source = holder(from, bytes);
  if ((target == nullptr) == (source == nullptr)) return "a copy is not between the host and one allocation";
  return enqueue(stream, [=] {
    (target != nullptr ? target : source)->set_open(true);
    std::memcpy(to, from, bytes);
    return Success;
  });
}

Error_t MemsetAsync(void* address, int value, size_t bytes, Stream_t stream) {
  Allocation* target = holder(address, bytes);
  if (target == nullptr) return "memory to be set is not within one allocation";
  return enqueue(stream, [=] {
    target->set_open(true);
    std::memset(address, value, bytes);
    return Success;
  });
}

Error_t allocate_pinned(void** address, size_t bytes) {
  *address = std::malloc(bytes);
  return *address != nullptr ? Success : "out of memory";
}

Error_t release_pinned(void* address) {
  finish_all();
  std::free(address);
  return Success;
}

Error_t launch(std::function<void()> kernel, unsigned blocks, unsigned threads, size_t shared_bytes,
               Stream_t stream) {
  return enqueue(stream, [=, kernel = std::move(kernel)] {
    set_all_open(true);
    return run_grid(kernel, blocks, threads, shared_bytes);
  });
}

}  // namespace dptab::emulator
