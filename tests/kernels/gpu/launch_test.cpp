#include "kernels/gpu/operator_backend.h"
#include "tests/kernels/gpu/device.h"
#include "tests/kernels/operators/problem.h"
#include "tests/kernels/operators/rig.h"
#include "tests/support/errors.h"

namespace dptab::test {
namespace {

using operators::Operator;
using operators::Pass;

class GpuRig final : public Rig, public WatchedGpu {
 public:
  operators::Backend& backend() override { return backend_; }
  std::shared_ptr<void> allocate(size_t bytes) override {
    const auto buffer = std::make_shared<gpu::Buffer<char>>(*gpu, "a tensor");
    return {buffer, buffer->reserve(bytes)};
  }
  void upload(void* device, const void* host, size_t bytes) override { copy(device, host, bytes); }
  void download(void* host, const void* device, size_t bytes) override { copy(host, device, bytes); }

 private:
  void copy(void* to, const void* from, size_t bytes) {
    gpu->copy(static_cast<char*>(to), static_cast<const char*>(from), bytes);
    gpu->wait();
  }

  gpu::OperatorBackend backend_{gpu};
};

// Never destroyed: the vendor's runtime may shut down first.
GpuRig& gpu_rig() {
  static GpuRig& rig = *new GpuRig;
  return rig;
}

TEST(GpuOperators, RefuseWidthsOutsideOneTo1024WithoutALaunch) {
  std::mt19937 random(1);
  const int& launches = gpu_rig().runtime->launches;
  for (const Operator op :
       {Operator::se_a, Operator::se_atten, Operator::se_t, Operator::se_t_tebd, Operator::se_r}) {
    for (const auto element : {operators::Element::float32, operators::Element::float64}) {
      for (const int64_t width : {0, 1024, 1025}) {
        const Problem problem =
            random_problem(op, element, {.atoms = 1, .slots = 1, .channels = width}, random);
        for (const Pass pass : {Pass::forward, Pass::grad, Pass::grad_grad}) {
          SCOPED_TRACE(concat(problem.label(), ", width ", width));
          const int before = launches;
          if (width == 1024) {
            run(problem, pass);
          } else {
            EXPECT_TRUE(refuses([&] { run(problem, pass); }, "channels"));
          }
          EXPECT_EQ(launches - before, width == 1024 ? 1 : 0);
        }
      }
    }
  }
}

TEST(Launch, ChecksEverySizeBeforeItStarts) {
  const WatchedGpu device;
  const gpu::Properties& limits = device.gpu->properties();
  const auto stops = [&](Size blocks, Size threads, Size bytes, const char* text) {
    return refuses([&] { device.gpu->launch(gpu::Bin{}, blocks, threads, bytes); }, text);
  };
  EXPECT_TRUE(stops(0, 1, 0, "0 blocks"));
  EXPECT_TRUE(stops(limits.most_blocks + 1, 1, 0, "blocks"));
  EXPECT_TRUE(stops((int64_t{1} << 32) + 1, 1, 0, "4294967297 blocks"));
  EXPECT_TRUE(stops(1, 0, 0, "0 threads"));
  EXPECT_TRUE(stops(1, limits.most_threads + 1, 0, "threads"));
  EXPECT_TRUE(stops(1, 1, limits.most_shared_bytes + 1, "shared memory"));
  EXPECT_TRUE(stops(Size(INT64_MAX) * 2, 1, 0, "64 bits"));
  EXPECT_EQ(device.runtime->launches, 0);

  device.gpu->launch(gpu::Bin{}, 1, limits.most_threads, limits.most_shared_bytes);
  device.gpu->wait();
  EXPECT_EQ(device.runtime->launches, 1);
}

TEST(DeviceMemory, RunsOutWithAnErrorThatGivesTheSizes) {
  const WatchedGpu device;
  gpu::Buffer<double> held(*device.gpu, "something"), buffer(*device.gpu, "the test");
  held.reserve(100);
  for (const char* text : {"8796093022208 bytes for the test", "bytes are free", "holds 800"}) {
    EXPECT_TRUE(refuses([&] { buffer.reserve(int64_t{1} << 40); }, text));
  }
  EXPECT_NE(buffer.reserve(1), nullptr);
}

}  // namespace

Rig* rig() { return &gpu_rig(); }

}  // namespace dptab::test
