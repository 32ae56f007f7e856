// A GPU module: the kernels, and the vendor's runtime behind gpu::Runtime. nvcc, hipcc and the emulator each
// compile this file.

#include <cstdio>
#include <memory>

#include "kernels/gpu/device/energy.h"
#include "kernels/gpu/device/layers.h"
#include "kernels/gpu/device/neighbors.h"
#include "kernels/gpu/device/operators.h"
#include "kernels/gpu/device/terms.h"
#include "kernels/gpu/runtime.h"

namespace dptab::gpu {

// How many blocks should fit on a multiprocessor. This limits the registers: more would spill some.
template <class Arguments>
inline constexpr int kResidentBlocks = 2;
template <>
inline constexpr int kResidentBlocks<FindNeighbors> = 8;
template <class T>
inline constexpr int kResidentBlocks<Describe<T>> = sizeof(T) == 8 ? 4 : 5;
template <class T>
inline constexpr int kResidentBlocks<ApplyForces<T>> = 4;

template <class Arguments>
DPTAB_KERNEL(kThreads, kResidentBlocks<Arguments>)
void kernel(DPTAB_KERNEL_ARGUMENT Arguments arguments) {
  run(arguments);
}

namespace {

using Status = DPTAB_API(Error_t);
using Stream = DPTAB_API(Stream_t);

const char* message(Status status) {
  return status == DPTAB_API(Success) ? nullptr : DPTAB_API(GetErrorString)(status);
}

template <class Arguments>
Status start(Shape shape, Stream stream, const void* arguments) {
  return start_kernel(kernel<Arguments>, static_cast<unsigned>(shape.blocks),
                      static_cast<unsigned>(shape.threads), static_cast<size_t>(shape.shared_bytes), stream,
                      *static_cast<const Arguments*>(arguments));
}

template <class... Arguments>
auto starter(KernelList<Arguments...> /*kernels*/, int index) {
  constexpr Status (*kStarters[])(Shape, Stream, const void*) = {start<Arguments>...};
  return kStarters[index];
}

class VendorRuntime final : public Runtime {
 public:
  explicit VendorRuntime(int index) : index_(index) {}
  ~VendorRuntime() override {
    if (stream_ != nullptr) (void)DPTAB_API(StreamDestroy)(stream_);
  }

  const char* open() {
    if (const char* error = select()) return error;
    if (const char* error = message(DPTAB_API(GetDeviceProperties)(&device_, index_))) return error;
    // This fails if the module has no code for the device.
    DPTAB_API(FuncAttributes) attributes;
    const void* any_kernel = reinterpret_cast<const void*>(kernel<Bin>);
    if (const char* error = message(DPTAB_API(FuncGetAttributes)(&attributes, any_kernel))) return error;
    return message(DPTAB_API(StreamCreate)(&stream_));
  }

  Properties properties() const override {
    // HIP counts a grid's threads in 32 bits.
    const int64_t blocks = kIsHip ? int64_t{UINT32_MAX} / device_.maxThreadsPerBlock : device_.maxGridSize[0];
    Properties properties{{},
                          kIsHip,
                          index_,
                          device_.warpSize,
                          device_.multiProcessorCount,
                          kThreads,
                          blocks,
                          static_cast<int64_t>(device_.sharedMemPerBlock)};
    std::snprintf(properties.name, sizeof properties.name, "%.200s, " DPTAB_VENDOR " device %d", device_.name,
                  index_);
    return properties;
  }

  const char* select() override { return message(DPTAB_API(SetDevice)(index_)); }
  const char* allocate(Memory memory, size_t bytes, void** address) override {
    return message(memory == Memory::pinned ? allocate_pinned(address, bytes)
                                            : DPTAB_API(Malloc)(address, bytes));
  }
  void release(Memory memory, void* address) override {
    (void)(memory == Memory::pinned ? release_pinned(address) : DPTAB_API(Free)(address));
  }
  const char* measure_memory(size_t* free_bytes, size_t* total_bytes) override {
    return message(DPTAB_API(MemGetInfo)(free_bytes, total_bytes));
  }
  const char* copy(void* to, const void* from, size_t bytes) override {
    return message(DPTAB_API(MemcpyAsync)(to, from, bytes, DPTAB_API(MemcpyDefault), stream_));
  }
  const char* zero(void* address, size_t bytes) override {
    return message(DPTAB_API(MemsetAsync)(address, 0, bytes, stream_));
  }
  const char* launch(int kernel, Shape shape, const void* arguments) override {
    return message(starter(Kernels{}, kernel)(shape, stream_, arguments));
  }
  const char* wait() override { return message(DPTAB_API(StreamSynchronize)(stream_)); }

 private:
  int index_;
  DeviceProperties device_{};
  Stream stream_ = nullptr;
};

}  // namespace

extern "C" __attribute__((visibility("default"))) const char* dptab_open_runtime(uint64_t fingerprint,
                                                                                 int rank,
                                                                                 Runtime** runtime) {
  if (fingerprint != Kernels::fingerprint())
    return "the " DPTAB_VENDOR " module is from another version of dptab";
  int devices = 0;
  const Status status = DPTAB_API(GetDeviceCount)(&devices);
  if (status == DPTAB_API(ErrorInsufficientDriver))
    return "no " DPTAB_VENDOR " driver, or one that is too old";
  if (status != DPTAB_API(Success) && status != DPTAB_API(ErrorNoDevice)) return message(status);
  if (devices < 1) return "no " DPTAB_VENDOR " device";
  auto opened = std::make_unique<VendorRuntime>(rank % devices);
  if (const char* error = opened->open()) return error;
  *runtime = opened.release();
  return nullptr;
}

}  // namespace dptab::gpu
