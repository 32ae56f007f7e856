// The GPU engine inside LAMMPS, on the emulator.
#include <cstdlib>

#include "tests/plugin/style/simulation.h"

namespace dptab::test {
namespace {

class EmulatedGpu : public Scratch, public testing::WithParamInterface<const char*> {
 protected:
  EmulatedGpu() {
    setenv("DPTAB_GPU_MODULE", "dptab_emulator.so", 1);
    setenv("DPTAB_EMULATOR_LANES", GetParam(), 1);
  }
  ~EmulatedGpu() override {
    unsetenv("DPTAB_GPU_MODULE");
    unsetenv("DPTAB_EMULATOR_LANES");
  }

  // The script has the pair style's arguments between `before` and `after`.
  static void expect_same_as_cpu(const std::string& before, const std::string& after) {
    Simulation on_gpu(kOxide + before + " device gpu\n" + after);
    const Rows found = on_gpu.atoms();
    EXPECT_TRUE(holds(on_gpu.log(), "device: GPU, emulator"));
    EXPECT_TRUE(near(found, Simulation(kOxide + before + " device cpu\n" + after).atoms(), 1e-7));
  }
};
INSTANTIATE_TEST_SUITE_P(Lanes, EmulatedGpu, testing::Values("32", "64"));

const std::string kStyle = "pair_style deepmd/tab " + kFirst;

TEST_P(EmulatedGpu, IsTakenByDefaultAndMatchesDeepmdKit) {
  Simulation cell(kOxide + style(kFirst));
  EXPECT_TRUE(near(cell.atoms(), read_rows("recorded/tf-a-one-sided.pb.txt"), 1e-6));
  EXPECT_TRUE(holds(cell.log(), "(a GPU was found)"));
}

TEST_P(EmulatedGpu, FollowsTheCpusTrajectoryInATriclinicCell) {
  expect_same_as_cpu("change_box all triclinic xy final 1.5 yz final 2 remap\n" + kStyle, R"(pair_coeff * *
      neigh_modify every 2 delay 0 check no
      velocity all create 3000 1
      fix move all npt temp 3000 3000 0.1 tri 0 0 1
      run 5 post no
      unfix move
      )");
}

TEST_P(EmulatedGpu, HonoursExclusionsThatComeLater) {
  expect_same_as_cpu(kStyle, "pair_coeff * *\nrun 0 post no\nneigh_modify exclude type 1 2\n");
}

TEST_P(EmulatedGpu, ServesSomeTypesOfAHybridStyle) {
  expect_same_as_cpu("pair_style hybrid zbl 1 2 deepmd/tab " + kFirst,
                     "pair_coeff * * deepmd/tab O Mg NULL\npair_coeff * 3 zbl 13 13\n");
}

TEST_P(EmulatedGpu, GivesTheCpusModelDeviation) {
  const auto deviation = [](const char* device) {
    const Simulation done(
        kOxide + style(concat(kFirst, " ", kSecond, " ", kShort, " out_freq 1 device ", device)) + "run 0");
    return read_rows("model_devi.out");
  };
  const Rows expected = deviation("cpu");
  ASSERT_EQ(expected.size(), 1);
  EXPECT_TRUE(near(deviation("gpu"), expected, 1e-5));
}

TEST_P(EmulatedGpu, IsAnErrorWhenAskedForWithoutADevice) {
  setenv("DPTAB_EMULATOR_LANES", "0", 1);
  EXPECT_TRUE(holds(Simulation(kOxide).error(style(kFirst + " device gpu") + "run 0"), "no emulated device"));
  EXPECT_TRUE(holds(Simulation(kOxide + style(kFirst) + "run 0").log(), "(no emulated device)"));
}

}  // namespace
}  // namespace dptab::test
