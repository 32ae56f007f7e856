// The plain engine, which other tests compare with DeePMD-kit and the reference, is the judge here.
#include <cmath>
#include <numeric>

#include "kernels/cpu/cpu_engine.h"
#include "kernels/cpu/differences.h"
#include "kernels/cpu/idle_units.h"
#include "kernels/cpu/kernels.h"
#include "kernels/cpu/shake.h"
#include "kernels/cpu/tuning_schedule.h"
#include "model/compile.h"
#include "model/random.h"
#include "model/usual_distances.h"
#include "tests/support/engine_suite.h"

namespace dptab::test {
namespace {

using model::Configuration;
using model::Evaluation;

constexpr const char* kStandard = "water-standard/se_a_f64.pb";

Configuration water() { return read_structure("damaged/water.lmp"); }

std::shared_ptr<const Potential> compile_for_water(const model::Model& model, Precision precision) {
  return compile(model, {0, 1}, precision,
                 model::usual_distances(model::Neighborhood(water(), 6).atoms(), 2));
}

std::shared_ptr<const Potential> standard(Precision precision) {
  const model::Model& model = load(kStandard).model;
  static const auto full = compile_for_water(model, Precision::full);
  static const auto mixed = compile_for_water(model, Precision::mixed);
  return precision == Precision::full ? full : mixed;
}

Configuration shaken(Configuration atoms, double by) {
  double phase = 0;
  for (model::Vector& position : atoms.positions) {
    for (double& x : position) x += by * std::sin(phase += 2.4);
  }
  return atoms;
}

// Leaves the fitting nets' arithmetic in `operations`.
Evaluation counted(Engine& engine, const Configuration& atoms, double& operations) {
  engine.take_stage_times();
  Evaluation result = evaluate(engine, atoms);
  operations = 0;
  for (const StageTime& stage : engine.take_stage_times()) operations += stage.operations;
  return result;
}

// Checks a step of a trajectory, and returns its arithmetic as a share of a single point's.
double checked_cost(Engine& engine, const Configuration& atoms, int64_t steps = 1) {
  double plain_operations = 0, operations = 0;
  const Evaluation plain = counted(engine, atoms, plain_operations);
  Configuration moving = atoms;
  moving.steps = steps;
  const Evaluation found = counted(engine, moving, operations);
  const double tolerance = engine.potential().precision() == Precision::full ? 1e-7 : 2e-5;
  EXPECT_TRUE(agree(found, plain, tolerance));
  EXPECT_NEAR(found.totals.energy, plain.totals.energy, 10 * tolerance);
  for (int pq = 0; pq < 9; ++pq)
    EXPECT_NEAR(found.totals.virial[pq], plain.totals.virial[pq], 20 * tolerance);
  EXPECT_EQ(found.totals.close_neighbors, plain.totals.close_neighbors);
  EXPECT_EQ(found.totals.dropped_neighbors, plain.totals.dropped_neighbors);
  return operations / plain_operations;
}

TEST(Tuning, SavesArithmeticOnSimilarAtomsWithEveryInstructionSet) {
  for (const Precision precision : {Precision::full, Precision::mixed}) {
    for (const std::string& set : instruction_sets()) {
      SCOPED_TRACE(set);
      const auto engine = make_cpu_engine(standard(precision), {1, set});
      evaluate(*engine, in_trajectory(water()));
      EXPECT_LT(checked_cost(*engine, shaken(water(), 0.03)), 0.55);
    }
  }
}

TEST(Tuning, RunsUnusualAtomsAgainUntilItHasAdapted) {
  Configuration layers = water();
  for (model::Vector& position : layers.positions) position[0] *= 1.5;
  layers.box[0] *= 3;
  const auto engine = make_cpu_engine(standard(Precision::full));
  evaluate(*engine, in_trajectory(water()));
  EXPECT_GT(checked_cost(*engine, layers), 1.2);
  layers.steps = 1;
  for (int step = 0; step < 70; ++step) evaluate(*engine, layers);
  layers.steps = 0;
  EXPECT_LT(checked_cost(*engine, layers), 0.7);
}

TEST(Tuning, LeavesSinglePointsAndShortRunsPlain) {
  const auto engine = make_cpu_engine(standard(Precision::full));
  const Evaluation before = evaluate(*engine, water());
  for (int step = 0; step < 2; ++step) EXPECT_EQ(checked_cost(*engine, water(), 10), 1);
  evaluate(*engine, in_trajectory(water()));
  EXPECT_TRUE(agree(evaluate(*engine, water()), before, 0));
}

TEST(Tuning, WaitsUntilItMayPause) {
  const auto engine = make_cpu_engine(standard(Precision::full));
  const model::Neighborhood neighborhood(in_trajectory(water()), 6);
  Atoms atoms = neighborhood.atoms();
  Matrix forces = Matrix::zeros(atoms.types.size(), 3);
  for (const bool may_pause : {false, true}) {
    atoms.may_pause = may_pause;
    engine->compute(atoms, neighborhood.neighbors(), {{forces.values, forces.rows, 3}});
    EXPECT_EQ(checked_cost(*engine, water()) < 1, may_pause);
  }
}

TEST(Tuning, SkipsSaturatedUnits) {
  model::Model model = load(kStandard).model;
  for (Network& net : model.members[0].nets) {
    for (size_t unit = 0; unit < net[1].bias.size(); ++unit) {
      if (unit % 8 != 0) net[1].bias[unit] = net[2].bias[unit] = unit % 2 ? 30 : -30;
    }
  }
  const auto engine = make_cpu_engine(compile_for_water(model, Precision::full), {.threads = 2});
  evaluate(*engine, in_trajectory(water()));
  EXPECT_LT(checked_cost(*engine, shaken(water(), 0.03)), 0.3);
}

class TuningOnModel : public testing::TestWithParam<Recording> {};

// The random atoms are unlike the recorded ones, so many of them stray.
TEST_P(TuningOnModel, KeepsTheResults) {
  const Loaded& loaded = load(GetParam().model);
  const Configuration usual = GetParam().configuration();
  const Configuration unusual =
      random_configuration(loaded.model, all_types(loaded.model), 24, 0.03, 1.65, 1);
  for (const auto& [precision, potential] : loaded.potentials) {
    const auto engine = make_cpu_engine(potential);
    evaluate(*engine, in_trajectory(usual));
    for (const Configuration& atoms : {usual, unusual}) {
      const Evaluation plain = evaluate(*engine, atoms);
      const double tolerance = (precision == Precision::full ? 1e-7 : 1e-4) * largest_force(plain);
      EXPECT_TRUE(agree(evaluate(*engine, in_trajectory(atoms)), plain, tolerance));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Cpu, TuningOnModel, testing::ValuesIn(recordings()),
                         [](const auto& info) { return test_name(info.param.name); });

TEST(IdleUnits, AreThoseThatNoInputWithinTheRadiusWakes) {
  Layer layer{{3, 3, {1, 0, 0, 0, 1, 0, 0, 0, 1}}, {0.5, -15, 30}, {1, 1, 1}, {ActivationKind::tanh}, true};
  const auto idle = [&](double radius) {
    return cpu::idle_units(layer, std::vector<double>(3), radius, std::vector<double>(3, 1), 1e-8);
  };
  EXPECT_EQ(idle(1), (std::vector{1, 2}));
  EXPECT_EQ(idle(10), std::vector{2});
  EXPECT_TRUE(idle(1000).empty());
  layer.skip = false;
  EXPECT_TRUE(idle(1).empty());
}

TEST(LayerPlan, StraysPastEachOfItsGuards) {
  const Part& part = standard(Precision::full)->elements()[0].recipes[0].parts[0];
  const cpu::Kernels<double> kernels = cpu::usable_instruction_sets().front().full;
  cpu::NetScratch<double> scratch;
  // The first of two atoms is the usual one.
  const auto strays = [&](const cpu::LayerPlan& second) {
    cpu::PackedNet<double> net;
    for (size_t layer = 0; layer < 3; ++layer)
      net.push_back(
          cpu::pack_layer<double>(part, layer, layer == 1 ? second : cpu::LayerPlan{}, kernels.tile));
    cpu::Inputs<double> inputs;
    inputs.fine.reshape(3, part.features);
    inputs.coarse.reshape(3, 0);
    inputs.fine[1][0] = 0.01;
    std::vector<double> energies(2);
    scratch.strays.assign(2, false);
    kernels.fit(part, net, std::vector<double>(2, 1), scratch, inputs, energies);
    return scratch.strays;
  };
  std::vector<cpu::LayerSample> samples;
  scratch.samples = &samples;
  strays({});
  scratch.samples = nullptr;
  const std::span<const double> inputs = samples[1].inputs[0], by_sums = samples[1].by_sums[0];
  cpu::LayerPlan plan{.usual_inputs = {inputs.begin(), inputs.end()},
                      .usual_by_sums = {by_sums.begin(), by_sums.end()},
                      .coarse = std::vector<int>(inputs.size()),
                      .basis = Matrix::zeros(cpu::kRankStep, inputs.size())};
  std::iota(plan.coarse.begin(), plan.coarse.end(), 0);
  EXPECT_EQ(strays(plan), (std::vector<char>{false, false}));
  for (const auto guard :
       {&cpu::LayerPlan::radius, &cpu::LayerPlan::residual, &cpu::LayerPlan::quiet_radius}) {
    cpu::LayerPlan tight = plan;
    tight.*guard = 1e-11;
    EXPECT_EQ(strays(tight), (std::vector<char>{false, true}));
  }
}

TEST(Basis, LeavesNoLessThanTheKernelsCanGuard) {
  // The spread of each column is a fifth of the one before.
  model::Uniform random(1);
  Matrix sample = Matrix::zeros(90, 32);
  for (int64_t row = 0; row < sample.rows; ++row) {
    for (int64_t column = 0; column < sample.columns; ++column)
      sample(row, column) = random() * std::pow(0.2, column);
  }
  const cpu::Basis basis = cpu::Differences(sample).basis(16, false);
  EXPECT_NEAR(std::abs(basis.rows(0, 0)), 1, 1e-2);
  EXPECT_NEAR(basis.residuals[2] / basis.residuals[0], 0.04, 0.02);
  EXPECT_GE(basis.residuals[16], cpu::kFinestResidual * basis.residuals[0]);
  EXPECT_EQ(basis.residuals[16], basis.residuals[6]);
  EXPECT_EQ(dot(basis.rows[6], basis.rows[6]), 0);
}

TEST(Shake, MovesACentreAgainstItsNeighboursAndKeepsThemInRange) {
  cpu::Pairs pairs{.elements = 1, .starts = {0, 200}};
  for (int atom = 0; atom < 200; ++atom) {
    pairs.atoms.push_back(atom);
    pairs.r.push_back(2.5 + atom / 400.0);
    for (int p = 0; p < 3; ++p)
      pairs.d[p].push_back(p == atom % 3 ? (atom % 2 ? 1 : -1) * pairs.r.back() : 0);
  }
  const cpu::Pairs before = pairs;
  cpu::shake(std::vector{2.4}, 3.1, pairs);
  model::Vector mean{};
  for (int pair = 0; pair < 200; ++pair) {
    EXPECT_NEAR(pairs.r[pair], 2.75, 0.35);
    for (int p = 0; p < 3; ++p) mean[p] += (pairs.d[p][pair] - before.d[p][pair]) / 200;
  }
  EXPECT_GT(std::hypot(mean[0], mean[1], mean[2]), 0.03);
}

TEST(TuningSchedule, WaitsLongerWhenMoreThreadsWouldStandIdle) {
  cpu::TuningSchedule schedule;
  EXPECT_FALSE(schedule.is_due(1000, 1));
  EXPECT_TRUE(schedule.is_due(1e5, 1));
  EXPECT_FALSE(schedule.is_due(1e5, 64));
  schedule.note_tuning();
  schedule.count(100'000, 0);
  EXPECT_FALSE(schedule.is_due(1e9, 1));
  schedule.count(100'000, 5000);
  EXPECT_TRUE(schedule.is_due(0, 1));
}

}  // namespace
}  // namespace dptab::test
