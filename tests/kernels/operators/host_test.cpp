#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "tests/kernels/operators/rig.h"

namespace dptab::test {
namespace {

using namespace operators;

class HostRig final : public Rig {
 public:
  Backend& backend() override { return host_backend(); }
  std::shared_ptr<void> allocate(size_t bytes) override { return {std::malloc(bytes), std::free}; }
  void upload(void* device, const void* host, size_t bytes) override { std::memcpy(device, host, bytes); }
  void download(void* host, const void* device, size_t bytes) override { std::memcpy(host, device, bytes); }
};

constexpr int64_t kTwoTo31 = int64_t{1} << 31;

// Zeros that take address space but hardly any memory.
class Mapping {
 public:
  explicit Mapping(int64_t count) : count_(count) {
    void* memory = mmap(nullptr, count * sizeof(float), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(memory != MAP_FAILED, "cannot map ", count, " floats");
    values_ = static_cast<float*>(memory);
  }
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() { munmap(values_, count_ * sizeof(float)); }

  // Lays one small block of memory over the first `count` values again and again, so that they can be
  // written.
  void fold(int64_t count) {
    constexpr int64_t block = 1 << 20;
    const int file = memfd_create("fold", 0);
    require(file >= 0 && ftruncate(file, block * sizeof(float)) == 0, "cannot make a memory file");
    for (int64_t first = 0; first < count; first += block) {
      require(mmap(values_ + first, block * sizeof(float), PROT_READ | PROT_WRITE,
                   MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, 0) != MAP_FAILED,
              "cannot map a memory file");
    }
    close(file);
  }

  std::span<float> values() const { return {values_, size_t(count_)}; }

 private:
  int64_t count_;
  float* values_;
};

TEST(HostOperators, ReadATableRowPastTwoTo31Elements) {
  const int64_t channels = 1024, rows = 400000, row = rows - 1;
  const Mapping table(rows * channels * 6);
  const int64_t offset = (row * channels + 7) * 6;
  ASSERT_GT(offset, kTwoTo31);
  table.values()[offset] = 3;
  table.values()[offset + 1] = 2;
  std::vector<float> info = {0, float(rows), float(rows), 1, 1}, x = {float(row) + 0.5F}, out(channels);
  forward(Operator::se_r,
          {.table = {table.values(), {rows, 6 * channels}},
           .table_info = {std::span(info), {5}},
           .channels = channels,
           .em = {std::span(x), {1, 1}}},
          {std::span(out), {1, 1, channels}});
  EXPECT_EQ(out[7], 4);
}

// The gate and its gradient have 2^31 + 2^20 elements. All atoms but the last are padding only.
TEST(HostOperators, ReadAndWriteSlotsPastTwoTo31Elements) {
  const int64_t atoms = 2049, slots = 1024, channels = 1024, all = atoms * slots;
  const Mapping x(all), em(all * 4), gate(all * channels), dy(atoms * 4 * channels);
  Mapping dx(all), dem(all * 4), dgate(all * channels);
  dgate.fold(kTwoTo31);
  std::vector<float> info = {0, 1, 1, 1, 1}, table(6 * channels);
  const int64_t slot = all - slots, channel = 5, offset = slot * channels + channel;
  ASSERT_GT(offset, kTwoTo31);
  table[channel * 6] = 2;
  em.values()[slot * 4 + 1] = 3;
  gate.values()[offset] = 4;
  dy.values()[((atoms - 1) * 4 + 1) * channels + channel] = 7;

  grad(Operator::se_atten,
       {{std::span(table), {1, 6 * channels}},
        {std::span(info), {5}},
        channels,
        {x.values(), {all, 1}},
        {em.values(), {atoms, slots, 4}},
        {gate.values(), {all, channels}},
        true},
       {dy.values(), {atoms, 4, channels}},
       {{dx.values(), {all, 1}}, {dem.values(), {atoms, slots, 4}}, {dgate.values(), {all, channels}}});
  EXPECT_EQ(dem.values()[slot * 4 + 1], 2 * (1 + 4) * 7);
  EXPECT_EQ(dgate.values()[offset], 2 * 3 * 7);
}

}  // namespace

Rig* rig() {
  static HostRig host;
  return &host;
}

}  // namespace dptab::test
