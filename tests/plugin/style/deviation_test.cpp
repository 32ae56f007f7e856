#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/plugin/style/simulation.h"

namespace dptab::test {
namespace {

using Deviation = Scratch;

const std::string kEnsemble = concat(kFirst, " ", kSecond, " ", kShort, " ");
const std::string kMoving = "velocity all create 600 1\nfix move all nve\n";
const std::string kDump =
    "dump frames all custom 1 frames.txt id type x y z\ndump_modify frames format float %.15g\n";

Rows rows() { return read_rows("model_devi.out"); }
Row steps() { return column(rows(), 0); }

// Over the members: the root mean square distance from their mean, divided by |mean| + level if that is
// given.
double spread(const Rows& members, double level) {
  double squares = 0;
  double mean_squared = 0;
  const auto count = static_cast<double>(members.size());
  for (size_t index = 0; index < members[0].size(); ++index) {
    const Row values = column(members, index);
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
    for (const double value : values) squares += (value - mean) * (value - mean) / count;
    mean_squared += mean * mean;
  }
  return std::sqrt(squares) / (level > 0 ? std::sqrt(mean_squared) + level : 1);
}

// The row of step 0 with `atomic`, from a run of each member alone.
Row expected_row(double force_level = 0, double virial_level = 0) {
  std::vector<Rows> members;
  for (const std::string& model : {kFirst, kSecond, kShort})
    members.push_back(Simulation(kOxide + style(model)).atoms());
  Row forces;
  for (size_t atom = 0; atom < 80; ++atom) {
    Rows values;
    for (const Rows& atoms : members) values.push_back({atoms[atom][1], atoms[atom][2], atoms[atom][3]});
    forces.push_back(spread(values, force_level));
  }
  Row virials;
  for (size_t component = 5; component < 14; ++component) {
    Rows values;
    for (const Rows& atoms : members) {
      const Row shares = column(atoms, component);
      values.push_back({std::accumulate(shares.begin(), shares.end(), 0.0) / 80});
    }
    virials.push_back(spread(values, virial_level));
  }
  Row row = {0,
             *std::max_element(virials.begin(), virials.end()),
             *std::min_element(virials.begin(), virials.end()),
             std::sqrt(std::inner_product(virials.begin(), virials.end(), virials.begin(), 0.0) / 9),
             *std::max_element(forces.begin(), forces.end()),
             *std::min_element(forces.begin(), forces.end()),
             std::accumulate(forces.begin(), forces.end(), 0.0) / 80};
  row.insert(row.end(), forces.begin(), forces.end());
  return row;
}

// The rows that a fresh evaluation of the dumped frames gives.
Rows rows_of_frames(const std::string& keywords) {
  simulate(kOxide + style(kEnsemble + keywords + " out_file again.out") +
           "rerun frames.txt dump x y z type box yes purge yes add keep replace no");
  return read_rows("again.out");
}

TEST_F(Deviation, MatchesSeparateRunsOfMembersOfAnyFormatAndCutoff) {
  Simulation cell(kOxide + style(kEnsemble + "atomic"));
  EXPECT_TRUE(near(cell.atoms(), read_rows("recorded/tf-a-one-sided.pb.txt"), 1e-6));
  EXPECT_TRUE(near(rows(), {expected_row()}, 5e-6));
}

TEST_F(Deviation, CanBeRelative) {
  simulate(kOxide + style(kEnsemble + "relative 0.5 atomic relative_v 0.2") + "run 0");
  EXPECT_TRUE(near(rows(), {expected_row(0.5, 0.2)}, 5e-6));
}

TEST_F(Deviation, HasNoUnitWhenRelative) {
  simulate("units real\nread_data small/oxide.lmp\n" +
           style(kEnsemble + "relative 11.530275 atomic relative_v 4.61211") + "run 0");
  EXPECT_TRUE(near(rows(), {expected_row(0.5, 0.2)}, 5e-6));
}

TEST_F(Deviation, IgnoresTheScale) {
  simulate(kOxide + style(kEnsemble + "atomic") +
           "variable half equal 0.5\nfix 1 all adapt 1 pair deepmd scale * * v_half\nrun 0");
  EXPECT_TRUE(near(rows(), {expected_row()}, 5e-6));
}

TEST_F(Deviation, HasDeepmdKitsColumns) {
  simulate(kOxide + style(kFirst + " " + kFirst) + "reset_timestep 1200\nrun 0");
  EXPECT_EQ(read_text("model_devi.out"),
            "#       step         max_devi_v         min_devi_v         avg_devi_v         max_devi_f"
            "         min_devi_f         avg_devi_f\n"
            "        1200       0.000000e+00       0.000000e+00       0.000000e+00       0.000000e+00"
            "       0.000000e+00       0.000000e+00\n");
}

TEST_F(Deviation, LooksUpNamesInEachMember) {
  Simulation cell(kWater);
  const std::string members = "damaged/intact.pb damaged/other-type-map.pb atomic";
  EXPECT_TRUE(holds(cell.error(style(members)), "other-type-map.pb has the elements H O"));
  cell.run(style(members, "O H") + "run 0");
  const Row a = Simulation(kWater + style("damaged/intact.pb", "O H")).atoms()[0];
  const Row b = Simulation(kWater + style("damaged/intact.pb", "H O")).atoms()[0];
  EXPECT_NEAR(rows().at(0).at(7), std::hypot(a[1] - b[1], a[2] - b[2], a[3] - b[3]) / 2, 1e-6);
}

TEST_F(Deviation, LeavesOutNullTypes) {
  simulate(kOxide + style(kEnsemble, "O NULL Al") + "run 0");
  const Rows with_null = rows();
  simulate(kOxide + "group gone type 2\ndelete_atoms group gone\n" + style(kEnsemble) + "run 0");
  EXPECT_TRUE(near(with_null, rows(), 5e-6));
}

TEST_F(Deviation, HasOneRowPerStepAcrossRuns) {
  simulate(kOxide + style(kEnsemble + "out_freq 2") + kMoving +
           "run 0\nrun 4\nrun 0\nrun 2 pre no post no\nrun 3 every 1 NULL\n" +
           style(kEnsemble + "out_freq 2") + "run 1\nreset_timestep 0\nrun 1");
  EXPECT_EQ(steps(), (Row{0, 2, 4, 6, 8, 10, 0}));
  EXPECT_EQ(count_of(read_text("model_devi.out"), "#"), 1);
}

TEST_F(Deviation, HasARowForEachSinglePointOfOtherAtoms) {
  simulate(kOxide + style(kEnsemble) + "run 0\nrun 0\ndisplace_atoms all random 0.1 0.1 0.1 1\nrun 0");
  EXPECT_EQ(steps(), (Row{0, 0}));
}

TEST_F(Deviation, DescribesTheDumpedFramesUnderMonteCarlo) {
  Simulation cell(kOxide + style(kEnsemble + "out_freq 1") + kDump +
                  "fix swap all atom/swap 1 4 7 2000 types 2 3\nrun 4\n");
  EXPECT_GT(cell.value("f_swap[2]"), 0);
  EXPECT_LT(cell.value("f_swap[2]"), cell.value("f_swap[1]"));
  EXPECT_TRUE(near(rows(), rows_of_frames("out_freq 1"), 5e-6));
}

TEST_F(Deviation, DescribesTheDumpedFramesOfAMinimisation) {
  simulate(kOxide + style(kEnsemble + "out_freq 2") + kDump + "minimize 0 0 4 100");
  EXPECT_EQ(steps(), (Row{0, 2, 4}));
  EXPECT_TRUE(near(rows(), rows_of_frames("out_freq 2"), 5e-6));
}

TEST_F(Deviation, DescribesTheDumpedFramesUnderRespa) {
  simulate(kOxide + style(kEnsemble + "out_freq 2") + kDump + kMoving + "run_style respa 2 2\nrun 4");
  EXPECT_TRUE(near(rows(), rows_of_frames("out_freq 2"), 5e-6));
}

TEST_F(Deviation, IsNotMisledByAFixThatEvaluatesAfterTheStep) {
  Simulation cell(kOxide + style(kEnsemble + "atomic out_freq 1") + "atom_modify sort 0 0\n");
  if (!cell.error("fix probe all numdiff/virial 1 0.01").empty()) GTEST_SKIP() << "no EXTRA-FIX package";
  cell.run("run 1");
  Row expected = expected_row();
  expected[0] = 1;
  EXPECT_TRUE(near(rows().at(1), expected, 5e-6));
}

TEST_F(Deviation, FollowsAtomsThatComeAndGoWithGapsInTheirIds) {
  Simulation cell(kOxide + "group gone id 3 40\ndelete_atoms group gone compress no\n" +
                  style(kEnsemble + "atomic out_freq 2") + kDump +
                  R"(region all block EDGE EDGE EDGE EDGE EDGE EDGE
      fix add all deposit 1 1 1 5 region all near 1.6 attempt 1000
      run 2
      fix take all evaporate 1 1 all 3
      run 2)");
  const Rows found = rows();
  ASSERT_EQ(found.size(), 3U);
  EXPECT_EQ((std::vector{found[0].size() - 7, found[1].size() - 7, found[2].size() - 7}),
            (std::vector<size_t>{78, 79, 77}));
  EXPECT_TRUE(near(found, rows_of_frames("atomic out_freq 2"), 5e-6));
}

TEST_F(Deviation, GoesOnAfterARestartAsInAnUnbrokenRun) {
  const std::string pair = style(kEnsemble + "out_freq 2");
  simulate(kOxide + pair + kMoving + "run 8");
  const Rows unbroken = rows();
  simulate(kOxide + pair + kMoving + "run 4\nwrite_restart half");
  write_text("model_devi.out", read_text("model_devi.out") + "           6       1.2");  // killed here
  simulate("read_restart half\n" + pair + "fix move all nve\nrun 4");
  EXPECT_TRUE(near(rows(), unbroken, 5e-6));
  EXPECT_EQ(count_of(read_text("model_devi.out"), "\n"), 6);

  simulate("read_restart half\n" + style(kEnsemble + "out_file new.out") + "run 0");
  EXPECT_TRUE(holds(read_text("new.out"), "max_devi_f"));
}

TEST_F(Deviation, LeavesAnExistingFileAloneUntilTheRunStarts) {
  write_text("model_devi.out", "precious\n");
  Simulation cell(kOxide + style(kEnsemble) + "write_data copy.lmp\n");
  EXPECT_NE(cell.error("fix 1 all nve\nfix 2 all temp/rescale 1 v_lost 1 1 1\nrun 1"), "");
  EXPECT_EQ(read_text("model_devi.out"), "precious\n");
  cell.run("unfix 2\nrun 0");
  EXPECT_EQ(count_of(read_text("model_devi.out"), "precious"), 0);
}

TEST_F(Deviation, IsNotWrittenWithOneModelOrAPeriodOfZero) {
  simulate(kOxide + style(kFirst + " out_freq 1") + "run 1\n" + style(kEnsemble + "out_freq 0") + "run 1");
  EXPECT_FALSE(std::filesystem::exists("model_devi.out"));
}

TEST_F(Deviation, NeedsAFileThatCanBeWritten) {
  Simulation cell(kOxide);
  EXPECT_TRUE(holds(cell.error(style(kEnsemble + "out_file absent/{}.out") + "run 0"),
                    "cannot open out_file absent/{}.out: No such file"));
  EXPECT_TRUE(holds(cell.error(style(kEnsemble + "out_file /dev/full") + "run 0"), "No space left"));
  EXPECT_TRUE(holds(cell.error(concat("pair_style hybrid/overlay deepmd ", kEnsemble, " deepmd ", kEnsemble,
                                      "\npair_coeff * * deepmd 1\npair_coeff * * deepmd 2\nrun 0")),
                    "give each its own out_file"));
}

}  // namespace
}  // namespace dptab::test
