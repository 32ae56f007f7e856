#include <numeric>

#include "kernels/gpu/gpu_engine.h"
#include "kernels/gpu/open.h"
#include "tests/kernels/gpu/device.h"
#include "tests/kernels/gpu/random_potential.h"
#include "tests/support/engine_suite.h"
#include "tests/support/errors.h"
#include "tests/support/samples.h"

namespace dptab::test {
namespace {

using model::Configuration;

const std::vector<EngineKind> kEngines = {
    {"gpu", [](auto potential) { return open_engine(std::move(potential), Device::gpu).engine; }}};
DPTAB_TEST_ENGINES(Gpu, kEngines);

// In an open box, so that the emulator has no ghosts to bin.
Configuration cluster(int elements, int atoms, double density, double closest = 0.6) {
  std::vector<int> types(elements);
  std::iota(types.begin(), types.end(), 0);
  Configuration configuration = model::random_configuration({}, types, atoms, density, closest, 5);
  configuration.box = {};
  return configuration;
}

void expect_same_as_cpu(Engine& engine, const std::shared_ptr<const Potential>& potential,
                        const Configuration& configuration) {
  const model::Evaluation found = model::evaluate(engine, configuration);
  const model::Evaluation expected = model::evaluate(*make_cpu_engine(potential), configuration);
  const double tolerance = potential->precision() == Precision::full ? 1e-10 : 5e-4;
  EXPECT_TRUE(agree(found, expected, tolerance));
  EXPECT_NEAR(found.totals.energy, expected.totals.energy, 10 * tolerance);
  for (int k = 0; k < 9; ++k) EXPECT_NEAR(found.totals.virial[k], expected.totals.virial[k], 10 * tolerance);
  EXPECT_EQ(found.totals.crowded_atoms, expected.totals.crowded_atoms);
  EXPECT_EQ(found.totals.dropped_neighbors, expected.totals.dropped_neighbors);
  EXPECT_EQ(found.totals.close_neighbors, expected.totals.close_neighbors);
  EXPECT_NEAR(found.totals.closest, expected.totals.closest, 1e-12);
}

void expect_same_as_cpu(const PotentialShape& shape, const Configuration& configuration,
                        int multiprocessors = 0) {
  for (const Precision precision : {Precision::full, Precision::mixed}) {
    const auto potential = random_potential(shape, precision);
    expect_same_as_cpu(*gpu::make_engine(potential, WatchedGpu(multiprocessors).gpu), potential,
                       configuration);
  }
}

// One local atom amid many ghosts, with all its outputs.
std::vector<double> lone_center(Engine& engine, const model::Neighborhood& neighborhood, bool complete) {
  Atoms atoms = neighborhood.atoms();
  NeighborList list = neighborhood.neighbors();
  atoms.local = 1;
  list.centers = list.centers.first(1);
  list.complete = complete;
  Matrix forces = Matrix::zeros(atoms.types.size(), 3);
  const double energy = engine.compute(atoms, list, {{forces.values, forces.rows, 3}}).energy;
  forces.values.push_back(energy);
  return forces.values;
}

constexpr TermKind kKinds[] = {TermKind::moments, TermKind::radial, TermKind::angular};

TEST(GpuEngine, ServesTablesWithMoreRowsThanABlockHolds) {
  for (const TermKind kind : kKinds) {
    expect_same_as_cpu({.kind = kind, .elements = 3, .powers = 16, .rows = 700}, cluster(3, 40, 1));
  }
}

TEST(GpuEngine, ServesOneChannelAndTheMost) {
  for (const TermKind kind : kKinds) {
    for (const int channels : {1, limits::kChannels}) {
      expect_same_as_cpu({.kind = kind, .channels = channels}, cluster(2, 4, 0.3));
    }
  }
}

TEST(GpuEngine, ServesNetsOfAnyWidthOnBothTiles) {
  for (const int multiprocessors : {1, 1000}) {
    expect_same_as_cpu({.channels = 70, .widths = {33, 66, 66, 1}}, cluster(2, 70, 0.1), multiprocessors);
  }
}

TEST(GpuEngine, ServesManyElements) { expect_same_as_cpu({.elements = 19}, cluster(19, 30, 0.5)); }

TEST(GpuEngine, TakesSeveralChunksAndRecipes) {
  expect_same_as_cpu({.elements = 3, .slots = 9, .closest = 1.2}, cluster(3, 500, 0.08), 1);
}

TEST(GpuEngine, LengthensItsListsForMoreNeighboursThanThreads) {
  Configuration crowd = cluster(2, 300, 10, 0.2);
  crowd.positions[0] = {1.5, 1.5, 1.5};
  const model::Neighborhood neighborhood(crowd, 3);
  ASSERT_GT(neighborhood.neighbors().counts[0], 2 * gpu::kThreads);
  for (const TermKind kind : kKinds) {
    for (const int slots : {150, 1000}) {
      const auto potential = random_potential({.kind = kind, .slots = slots}, Precision::full);
      const std::vector<double> expected = lone_center(*make_cpu_engine(potential), neighborhood, false);
      const std::vector<double> found =
          lone_center(*gpu::make_engine(potential, WatchedGpu().gpu), neighborhood, slots == 150);
      for (size_t i = 0; i < found.size(); ++i) ASSERT_NEAR(found[i], expected[i], 1e-10);
    }
  }
}

TEST(GpuEngine, BinsStrayAndDistantAtoms) {
  Configuration configuration = cluster(2, 40, 0.1);
  for (int atom = 0; atom < 20; ++atom) configuration.positions[atom][1] -= 3e5;
  configuration.positions[0] = {1e15, -1e15, 1e15};
  expect_same_as_cpu({}, configuration);
}

TEST(GpuEngine, FollowsChangesOfTypeAndSize) {
  const auto potential = random_potential({}, Precision::full);
  const auto engine = gpu::make_engine(potential, WatchedGpu().gpu);
  for (const int atoms : {20, 90, 6}) {
    Configuration configuration = cluster(2, atoms, 0.1);
    expect_same_as_cpu(*engine, potential, configuration);
    std::swap(configuration.types[0], configuration.types[1]);
    expect_same_as_cpu(*engine, potential, configuration);
  }
}

TEST(GpuEngine, MovesOnlyPositionsAndForcesAndWaitsOnce) {
  const WatchedGpu device;
  const auto engine = gpu::make_engine(random_potential({}, Precision::full), device.gpu);
  const model::Neighborhood neighborhood(cluster(2, 30, 0.1), 3);
  Matrix forces = Matrix::zeros(30, 3);
  for (int step = 0; step < 2; ++step) {
    device.runtime->waits = 0;
    device.runtime->copied_bytes = 0;
    engine->compute(neighborhood.atoms(), neighborhood.neighbors(), {{forces.values, 30, 3}});
  }
  EXPECT_EQ(device.runtime->waits, 1);
  EXPECT_EQ(device.runtime->copied_bytes, sizeof(double) * 2 * forces.values.size() + sizeof(gpu::Report));
}

TEST(GpuEngine, StaysUsableAfterRunningOutOfMemory) {
  const auto potential = random_potential({.closest = 1.2}, Precision::full);
  const Configuration configuration = cluster(2, 20, 0.2);
  for (const size_t largest : {100, 1000, 10000}) {
    const WatchedGpu device;
    const auto engine = gpu::make_engine(potential, device.gpu);
    device.runtime->largest_allocation = largest;
    EXPECT_TRUE(refuses([&] { model::evaluate(*engine, configuration); }, "bytes are free"));
    device.runtime->largest_allocation = SIZE_MAX;
    expect_same_as_cpu(*engine, potential, configuration);
  }
}

// Sets an environment variable for as long as it lives.
class Setting {
 public:
  Setting(const char* name, const char* value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    setenv(name, value, 1);
  }
  ~Setting() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

TEST(OpenEngine, TakesTheGpuUnlessToldNotTo) {
  const auto potential = random_potential({}, Precision::full);
  for (const Device device : {Device::automatic, Device::gpu, Device::cpu}) {
    const OpenedEngine opened = open_engine(potential, device);
    EXPECT_EQ(opened.on_gpu, device != Device::cpu);
    EXPECT_TRUE(opened.engine->description().starts_with(opened.on_gpu ? "GPU" : "CPU"));
  }
}

TEST(OpenEngine, GivesRanksTheDevicesInTurn) {
  const Setting module("DPTAB_GPU_MODULE", "dptab_emulator.so");
  const auto potential = random_potential({}, Precision::full);
  std::vector<std::unique_ptr<Engine>> engines;
  for (int rank = 0; rank < 3; ++rank) {
    engines.push_back(open_engine(potential, Device::gpu, rank).engine);
    EXPECT_TRUE(engines.back()->description().ends_with(concat("device ", rank % 2)));
  }
  for (const auto& engine : engines) expect_same_as_cpu(*engine, potential, cluster(2, 3, 0.3));
}

TEST(OpenEngine, SaysWhyThereIsNoGpu) {
  const auto potential = random_potential({}, Precision::full);
  const auto expect_cpu = [&](const char* module, const char* words) {
    const Setting named("DPTAB_GPU_MODULE", module);
    const OpenedEngine opened = open_engine(potential, Device::automatic);
    EXPECT_FALSE(opened.on_gpu);
    EXPECT_NE(opened.reason.find(words), std::string::npos) << opened.reason;
    EXPECT_TRUE(refuses([&] { open_engine(potential, Device::gpu); }, words));
  };
  expect_cpu("absent.so", "absent.so is not in");
  expect_cpu("gpu_test", "cannot open");
  const Setting no_devices("DPTAB_EMULATOR_LANES", "0");
  expect_cpu("dptab_emulator.so", "no emulated device");
}

}  // namespace
}  // namespace dptab::test
