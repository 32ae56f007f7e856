#include "model/compile.h"

#include <algorithm>
#include <barrier>
#include <cmath>
#include <random>
#include <thread>

#include "kernels/cpu/cpu_engine.h"
#include "model/formats/read.h"
#include "model/reference.h"
#include "model/usual_distances.h"
#include "tests/support/errors.h"
#include "tests/support/samples.h"

namespace dptab::test {
namespace {

using model::Configuration;
using model::Evaluation;
using model::Model;

// `tolerance` is relative to the largest force, or to 1 eV/A.
testing::AssertionResult matches_reference(const Model& model, Engine& engine, const Configuration& atoms,
                                           double tolerance) {
  const Evaluation expected = evaluate_reference(model, atoms);
  return agree(evaluate(engine, atoms), expected, tolerance * largest_force(expected));
}

std::unique_ptr<Engine> engine_for(const Model& model) {
  return make_cpu_engine(compile(model, all_types(model), Precision::full));
}

TEST(Compile, IsAccurateFromTheCutoffToATenthOfAnAngstromAndFiniteBelow) {
  for (const char* path : {"small/tf-a-two-sided.pb", "small/tf-a-two-sided-compressed.pb", "small/tf-e3.pb",
                           "small/pt-atten-v2.pth"}) {
    const Model model = model::read_model(path);
    const auto engine = engine_for(model);
    for (int step = 0; step < 88; ++step) {
      const double r = 1.01 * model.cutoff() * std::pow(0.91, step);
      const Configuration trimer{.positions = {{0, 0, 0}, {r, 0, 0}, {0, 2, 0}}, .types = {0, 1, 2}};
      ASSERT_TRUE(matches_reference(model, *engine, trimer, r >= 0.1 ? 1e-6 : 1)) << path << " at " << r;
    }
  }
}

TEST(Compile, ContinuesAnAddedTableAlongItsTangentBelowItsStartAndEndsItWithZero) {
  Model model = model::read_model("graphs/pairtab.pb");
  model.members[0].scale = model.members[0].bias = model.bias = {0, 0, 0};
  model::PairSum& table = model.added_tables.at(0);
  table.grid = {.start = 1, .step = 2, .rows = 1};
  table.cubics = Matrix::zeros(9, 4);
  for (int pair = 0; pair < 9; ++pair) std::ranges::copy(std::array{8, 4, -6, 5}, table.cubics[pair].begin());
  validate(model);
  const auto engine = engine_for(model);
  for (const auto& [r, energy] :
       {std::pair{0.01, 7.97}, {0.5, 6.5}, {1.0, 5.0}, {2.0, 4.0}, {3.0, 0.0}, {5.9, 0.0}}) {
    const Configuration dimer{.positions = {{0, 0, 0}, {r, 0, 0}}, .types = {0, 2}};
    EXPECT_NEAR(evaluate(*engine, dimer).totals.energy, energy, 1e-12) << r;
    EXPECT_TRUE(matches_reference(model, *engine, dimer, 1e-12)) << r;
  }
}

TEST(Compile, KeepsAnAddedTableInEveryReducedRecipe) {
  Model model = model::read_model("water-standard/se_a_f64.pb");
  model.added_tables.push_back({.slots = {8, 300, {300, 300}},
                                .excluded = std::vector<bool>(4),
                                .grid = {0, 8, 1},
                                .cubics = {4, 4, {-1, 3, -3, 1, 2, -6, 6, -2, 2, -6, 6, -2, -3, 9, -9, 3}},
                                .bias = {0.5, -1}});
  validate(model);
  const auto engine = engine_for(model);
  EXPECT_GT(engine->potential().elements()[0].recipes.size(), 1);
  const Configuration crystal{
      .positions = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}}, .types = {0, 1, 1}, .box = {3.1, 3.1, 3.1}};
  EXPECT_TRUE(matches_reference(model, *engine, crystal, 5e-7));
}

TEST(Compile, BuildsOnlyTheElementsInUseInTheirOrder) {
  const Model model = model::read_model("small/pt-hybrid-a-e3.pth");
  const auto potential = compile(model, {2, 0}, Precision::full);
  EXPECT_EQ(potential->element_count(), 2);
  Configuration atoms = random_configuration(model, {2, 0}, 20, 0.05, 1.6, 1);
  const Evaluation expected = evaluate_reference(model, atoms);
  for (int& type : atoms.types) type = type == 0;
  EXPECT_TRUE(agree(evaluate(*make_cpu_engine(potential), atoms), expected, 1e-7));
  EXPECT_TRUE(refuses([&] { compile(model, {3}, Precision::full); }, "no type 3"));
}

// Replaces the nets by ones of random widths, activations and skips.
void redraw(Model& model, std::mt19937& random) {
  const auto number = [&] { return static_cast<double>(random() % 2001) / 1000 - 1; };
  const auto draw_net = [&](int64_t width, int64_t outputs) {
    Network net;
    const Activation activation{static_cast<ActivationKind>(random() % 9), 0.5};
    for (unsigned depth = 1 + random() % 3; depth > 0; --depth) {
      const int64_t choices[] = {width, 2 * width, static_cast<int64_t>(1 + random() % 19)};
      const int64_t next = depth == 1 ? outputs : choices[width > 40 ? 2 : random() % 3];
      Layer& layer =
          net.emplace_back(Layer{Matrix::zeros(width, next), std::vector<double>(next),
                                 std::vector<double>(next), activation, next == width || next == 2 * width});
      for (double& weight : layer.weights.values) weight = number() / std::sqrt(width);
      std::generate(layer.bias.begin(), layer.bias.end(), number);
      std::generate(layer.gain.begin(), layer.gain.end(), number);
      width = next;
    }
    return net;
  };
  model::Member& member = model.members[0];
  for (model::Descriptor& descriptor : member.descriptors) {
    descriptor.channels = static_cast<int>(1 + random() % 35);
    descriptor.axis = static_cast<int>(1 + random() % std::min(descriptor.channels, 5));
    for (model::Embedding& embedding : descriptor.embeddings)
      embedding.net = draw_net(1, descriptor.channels);
  }
  for (Network& net : member.nets) net = draw_net(member.inputs(), 1);
  validate(model);
}

TEST(Compile, MatchesTheReferenceForRandomShapesAndActivations) {
  const Model starts[] = {model::read_model("small/pt-hybrid-a-r.pth"),
                          model::read_model("small/pt-hybrid-a-e3.pth")};
  for (unsigned seed = 0; seed < 24; ++seed) {
    std::mt19937 random(seed);
    Model model = starts[seed % 4 == 0];
    redraw(model, random);
    const std::vector<int> types{0, 1};
    const auto engine = make_cpu_engine(compile(model, types, Precision::full));
    EXPECT_TRUE(
        matches_reference(model, *engine, random_configuration(model, types, 14, 0.04, 1.3, seed), 5e-7))
        << "seed " << seed;
  }
}

TEST(Compile, ReducesAWideModelAndKeepsItsForcesAndASmoothEnergy) {
  const Model model = model::read_model("water-standard/se_a_f64.pb");
  const auto engine = engine_for(model);
  for (const Element& element : engine->potential().elements()) {
    EXPECT_LT(element.recipes.front().parts[0].features, 0.7 * element.recipes.back().parts[0].features);
  }
  // A lattice, in which the errors of a shell add up.
  const Configuration crystal{
      .positions = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}}, .types = {0, 1, 1}, .box = {3.1, 3.1, 3.1}};
  EXPECT_TRUE(agree(evaluate(*engine, crystal), evaluate_reference(model, crystal), 5e-7));

  Configuration water = read_structure("damaged/water.lmp");
  double second_difference = 0;
  for (const double weight : {1, -2, 1}) {
    second_difference += weight * evaluate(*engine, water).totals.energy;
    for (size_t atom = 0; atom < water.types.size(); ++atom) water.positions[atom][atom % 3] += 1e-7;
  }
  EXPECT_NEAR(second_difference, 0, 1e-9);
}

TEST(UsualDistances, AreThoseOfTheNearestNeighboursOfEachElement) {
  const Configuration crystal{.positions = {{0, 0, 0}, {1, 0, 0}}, .types = {0, 1}, .box = {3, 4, 5}};
  const model::Neighborhood neighborhood(crystal, 6);
  EXPECT_EQ(model::usual_distances(neighborhood.atoms(), 2).values, (std::vector<double>{3, 1, 1, 3}));
  EXPECT_EQ(model::usual_distances(neighborhood.atoms(), 2, 0.5).values, (std::vector<double>{6, 2, 2, 6}));
  EXPECT_EQ(model::usual_distances(neighborhood.atoms(), 3)(0, 2), INFINITY);
}

TEST(Compile, AddsASmallerRecipeForTheUsualDistancesAndStaysRightBelowThem) {
  const Model model = model::read_model("water-standard/se_a_f64.pb");
  const Matrix usual =
      model::usual_distances(model::Neighborhood(read_structure("damaged/water.lmp"), 6).atoms(), 2);
  const auto engine = make_cpu_engine(compile(model, {0, 1}, Precision::full, usual));
  const std::vector<Recipe>& recipes = engine->potential().elements()[0].recipes;
  ASSERT_EQ(recipes.size(), 3);
  EXPECT_LT(recipes[0].parts[0].features, 0.8 * recipes[1].parts[0].features);
  for (const double side : {3.1, recipes[0].closest[0] + 1e-9, recipes[0].closest[0] - 1e-9}) {
    const Configuration crystal{
        .positions = {{0, 0, 0}, {0, 0, 1}, {0, 1, 0}}, .types = {0, 1, 1}, .box = {side, 3.1, 3.1}};
    EXPECT_TRUE(matches_reference(model, *engine, crystal, 5e-7)) << side;
  }
  EXPECT_TRUE(refuses([&] { compile(model, {0}, Precision::full, usual); }, "usual distances"));
}

// Runs `work(team)` on each of `size` threads.
template <class Work>
void as_team(int size, Work work) {
  std::barrier meeting(size);
  std::string shared;
  std::vector<std::jthread> threads;
  threads.reserve(size);
  for (int rank = 0; rank < size; ++rank) {
    threads.emplace_back(work, model::Team{rank, size, [&, rank](std::string& bytes, int root) {
                                             if (rank == root) shared = bytes;
                                             meeting.arrive_and_wait();
                                             bytes = shared;
                                             meeting.arrive_and_wait();
                                           }});
  }
}

TEST(Compile, GivesEveryProcessOfATeamTheSamePotentialOrTheSameError) {
  Model model = model::read_model("small/tf-srtab.pb");
  const Configuration atoms = read_structure("recorded/srtab-tf.lmp");
  const Evaluation alone = evaluate(*engine_for(model), atoms);
  for (const int size : {2, 4}) {
    as_team(size, [&](const model::Team& team) {
      EXPECT_TRUE(agree(
          evaluate(*make_cpu_engine(compile(model, {0, 1, 2}, Precision::full, {}, team)), atoms), alone, 0));
    });
  }
  model::Descriptor& descriptor = model.members[0].descriptors[0];
  descriptor.filled[4].embedding = static_cast<int>(descriptor.embeddings.size());
  Layer overflowing{Matrix::zeros(1, descriptor.channels),
                    std::vector<double>(descriptor.channels, 1e300),
                    std::vector<double>(descriptor.channels, 1e300),
                    {},
                    false};
  descriptor.embeddings.push_back({{overflowing}, {}});
  as_team(2, [&](const model::Team& team) {
    EXPECT_TRUE(refuses([&] { compile(model, {0, 1, 2}, Precision::full, {}, team); }, "tables of Mg"));
  });
}

}  // namespace
}  // namespace dptab::test
