// Whole LAMMPS processes: several ranks, partitions, faults that end the job, other plugins, the examples.
#include <sys/wait.h>

#include <cstdlib>

#include "tests/plugin/style/scratch.h"

namespace dptab::test {
namespace {

namespace fs = std::filesystem;

using Ranks = Scratch;
using Names = Scratch;
using Example = Scratch;

const std::string kEnsemble = concat(kFirst, " ", kShort, " ");
const std::string kLoadOurs = "plugin load '" DPTAB_PLUGIN "'\n";
const std::string kLoadOther = "plugin load '" DPTAB_OTHER_PLUGIN "'\n";

struct Job {
  int status = 0;  // 124 after a hang
  std::string output;
};

Job launch(int ranks, const std::string& arguments, const std::string& environment = "") {
  const std::string launcher = ranks > 1 ? concat("'" DPTAB_MPIEXEC "' -n ", ranks) : "";
  const int status =
      std::system(concat(environment, " timeout 120 ", launcher, " '" DPTAB_LAMMPS "' -log none ", arguments,
                         " >output.txt 2>&1 </dev/null")
                      .c_str());
  return {WEXITSTATUS(status), read_text("output.txt")};
}

Job attempt(int ranks, const std::string& script, const std::string& arguments = "") {
  write_text("in.lammps", script);
  return launch(ranks, "-sf tab -in in.lammps " + arguments);
}

std::string output_of(const Job& job) {
  require(job.status == 0, "LAMMPS ended with status ", job.status, ":\n", job.output);
  return job.output;
}

std::string run(int ranks, const std::string& script, const std::string& arguments = "") {
  return output_of(attempt(ranks, script, arguments));
}

// The last frame and the deviation file must be those of one rank.
void expect_as_on_one_rank(int ranks, const std::string& script) {
  run(1, script + snapshot());
  const Rows atoms = read_rows("atoms.txt");
  const Rows deviations = read_rows("model_devi.out");
  run(ranks, script + snapshot());
  EXPECT_TRUE(near(read_rows("atoms.txt"), atoms, 1e-8));
  EXPECT_TRUE(near(read_rows("model_devi.out"), deviations, 5e-6));
}

const std::string kMoving =
    style(kEnsemble + "atomic out_freq 2") + "velocity all create 900 1 loop geom\nfix move all nve\n";

TEST_F(Ranks, AgreeInATriclinicCell) {
  expect_as_on_one_rank(3, kOxide +
                               "change_box all triclinic\nchange_box all xy final 2 yz final -1 remap\n" +
                               kMoving + "run 6\n");
}

TEST_F(Ranks, MayBeEmpty) {
  expect_as_on_one_rank(
      4, "processors * 1 1\n" + kOxide + "change_box all x final -1 80\n" + kMoving + "run 4\n");
}

TEST_F(Ranks, MayBeTiledAndRebalanced) {
  expect_as_on_one_rank(3, kOxide + "change_box all z final 0 30\ncomm_style tiled\n" + kMoving +
                               "fix even all balance 2 0.9 rcb\nrun 6\n");
}

TEST_F(Ranks, TuneThemselvesAndStayOnOneTrajectory) {
  const std::string script = kWater + style(kStandard) + kWarm + "run 160\n" + snapshot();
  run(1, script);
  const Rows atoms = read_rows("atoms.txt");
  run(2, script);
  EXPECT_TRUE(near(read_rows("atoms.txt"), atoms, 1e-5));
}

TEST_F(Ranks, ShareTheElectronGrid) {
  write_text("grid.txt", "1 1 1 0.1\n1 1 2 0.9\n");
  const std::string model = "small/pt-aparam.pth ";
  const std::string script =
      kOxide + "fix e all ttm 1 1 1 1 1e-9 0 1 1 1 2 infile grid.txt\n" + style(model + "ttm e") + snapshot();
  run(1, script);
  const Rows atoms = read_rows("atoms.txt");
  run(2, script);
  EXPECT_TRUE(near(column(read_rows("atoms.txt"), 4), column(atoms, 4), 1e-8));
}

TEST_F(Ranks, SumTheirCountsInOneWarning) {
  const std::string output = run(
      2, kCrowded + style("damaged/intact.pb") + kCounts + "run 0\nprint 'counted $(c_n[1]) $(c_n[2])'\n");
  EXPECT_EQ(count_of(output, "32 atom(s) had more neighbours"), 1);
  EXPECT_TRUE(holds(output, "counted 32 64"));
}

TEST_F(Ranks, AllStopForAFaultThatOnlyTheFirstMeets) {
  for (const std::string& arguments : {std::string("absent.pb"), kEnsemble + "out_file absent/file"}) {
    const Job job = attempt(2, kOxide + style(arguments) + "run 0\n");
    EXPECT_EQ(job.status, 1);
    EXPECT_TRUE(holds(job.output, "ERROR: deepmd/tab: "));
    EXPECT_TRUE(holds(job.output, "No such file"));
  }
}

TEST_F(Ranks, InPartitionsRunTheirOwnModelsAndFiles) {
  run(4,
      concat("variable model world ", kEnsemble, "\nvariable n world 1 2\n", kOxide,
             style("${model} " + kFirst + " out_freq 1 out_file devi${n}.out"), snapshot("atoms${n}.txt"),
             "run ${n}\n"),
      "-partition 2x2");
  EXPECT_TRUE(near(read_rows("atoms1.txt"), read_rows("recorded/tf-a-one-sided.pb.txt"), 1e-6));
  EXPECT_TRUE(near(read_rows("atoms2.txt"), read_rows("recorded/tf-e3.pb.txt"), 1e-6));
  EXPECT_EQ(column(read_rows("devi2.out"), 0), (Row{0, 1, 2}));
}

TEST_F(Ranks, InPartitionsExchangeReplicas) {
  run(2,
      concat("variable t world 300 320\n", kOxide, style(kEnsemble + "out_freq 2 out_file devi${t}.out"),
             "velocity all create $t 1\nfix bath all nvt temp $t $t 0.1\ntemper 6 2 $t bath 1 2\n"),
      "-partition 2x1");
  EXPECT_EQ(column(read_rows("devi320.out"), 0), (Row{0, 2, 4, 6}));
}

TEST_F(Ranks, InPartitionsRelaxAnElasticBand) {
  write_text("end.txt", "1\n1 2.5 9.8 1.9\n");
  run(3,
      concat("variable n world 0 1 2\natom_modify map array sort 0 0\n", kOxide,
             style(kEnsemble + "out_freq 2 out_file devi${n}.out"),
             "fix band all neb 1\nmin_style fire\nneb 0 0 4 2 2 final end.txt\n"),
      "-partition 3x1");
  EXPECT_EQ(column(read_rows("devi1.out"), 0), (Row{0, 2, 4, 6}));
}

TEST_F(Ranks, AllStopIfAGpuIsAskedForAndThereIsNone) {
  write_text("in.lammps", kOxide + style(kFirst) + "run 0\n" + style(kFirst + " device gpu") + "run 0\n");
  const Job job = launch(2, "-in in.lammps", "CUDA_VISIBLE_DEVICES= HIP_VISIBLE_DEVICES=");
  EXPECT_EQ(job.status, 1);
  EXPECT_TRUE(holds(job.output, "device: CPU"));
  EXPECT_TRUE(holds(job.output, "ERROR: deepmd/tab: a GPU was asked for"));
}

struct Damage {
  const char* kind;
  const char* words;
};

class DamageBetweenSteps : public Scratch, public testing::WithParamInterface<Damage> {};

TEST_P(DamageBetweenSteps, StopsThatStepOnOneRankAndOnOneOfTwo) {
  for (const int ranks : {1, 2}) {
    const Job job =
        attempt(ranks, concat(kLoadOther, kOxide, style(kFirst + " device cpu"), "fix 1 all damage ",
                              GetParam().kind, "\nfix 2 all print 1 'reached $(step)'\nrun 4\n"));
    EXPECT_EQ(job.status, 1);
    EXPECT_TRUE(holds(job.output, concat("ERROR on proc ", ranks - 1, ": deepmd/tab: ")));
    EXPECT_TRUE(holds(job.output, GetParam().words));
    EXPECT_EQ(count_of(job.output, "reached 2"), 0);
  }
}

INSTANTIATE_TEST_SUITE_P(, DamageBetweenSteps,
                         testing::Values(Damage{"count", "neighbour count"},
                                         Damage{"index", "neighbour index"}, Damage{"type", "has type 4"},
                                         Damage{"position", "not finite"}, Damage{"table", "table"}),
                         [](const auto& info) { return info.param.kind; });

// What LAMMPS says when asked for the plain name, first without the suffix and then with it.
std::string ask_for_plain_name(const std::string& loads) {
  write_text("in.lammps", concat(loads, "pair_style hybrid/overlay zero 2 deepmd first.pb\n",
                                 "suffix tab\npair_style deepmd second.pb\n"));
  return launch(1, "-in in.lammps", "LAMMPS_PLUGIN_PATH=").output;
}

TEST_F(Names, AreBothOursWhenAlone) {
  EXPECT_TRUE(holds(ask_for_plain_name(kLoadOurs), "deepmd/tab: first.pb"));
}

TEST_F(Names, FollowTheSuffixBesideDeepmdKitInEitherOrder) {
  for (const std::string& loads : {kLoadOurs + kLoadOther, kLoadOther + kLoadOurs}) {
    const std::string output = ask_for_plain_name(loads);
    EXPECT_EQ(count_of(output, "the other deepmd"), 1);
    EXPECT_TRUE(holds(output, "deepmd/tab: second.pb"));
  }
}

// Runs a copy of an example for a few steps.
std::string run_example(const std::string& name, int ranks, int steps) {
  fs::create_directory("examples");
  fs::copy(DPTAB_SOURCE_DIR "/examples/" + name, "examples/" + name);
  fs::current_path("examples/" + name);
  std::string output = output_of(launch(ranks, concat("-in in.lammps -var steps ", steps)));
  EXPECT_TRUE(holds(output, concat("for ", steps, " steps")));
  EXPECT_EQ(count_of(output, kWarning), 0) << output;
  return output;
}

TEST_F(Example, WaterRunsOnTwoRanks) { EXPECT_TRUE(holds(run_example("water", 2, 10), "on 2 procs")); }

TEST_F(Example, AlloyRuns) { EXPECT_TRUE(holds(run_example("alloy", 1, 10), "1 = Cu, 2 = Au")); }

TEST_F(Example, ActiveLearningWritesDeviations) {
  run_example("active-learning", 1, 20);
  EXPECT_EQ(column(read_rows("model_devi.out"), 0), (Row{0, 10, 20}));
  EXPECT_GT(read_rows("model_devi.out").back().at(4), 1e-3);
}

TEST_F(Example, HeatFluxWritesItsCorrelation) {
  run_example("heat-flux", 1, 20);
  EXPECT_GT(read_rows("flux.txt").back().back(), 0);
}

}  // namespace
}  // namespace dptab::test
