#include "tests/support/engine_suite.h"

#include <algorithm>
#include <cmath>

#include "model/compile.h"
#include "model/formats/read.h"
#include "model/reference.h"
#include "tests/support/errors.h"

namespace dptab::test {

const Loaded& load(std::string_view name) {
  const std::string path(name);
  static std::map<std::string, Loaded> cache;
  if (cache.contains(path)) return cache[path];
  Loaded loaded{model::read_model(path), {}};
  for (const Precision precision : {Precision::full, Precision::mixed})
    loaded.potentials[precision] = compile(loaded.model, all_types(loaded.model), precision);
  return cache[path] = std::move(loaded);
}

namespace {

using model::Configuration;
using model::Evaluation;
using model::Vector;

using model::evaluate;

// For values of about 1 eV.
double tolerance(Precision precision) { return precision == Precision::full ? 3e-7 : 1e-4; }

// A few atoms with open boundaries, so that it can be turned and strained.
Configuration cluster(const model::Model& model, uint64_t seed) {
  Configuration result = random_configuration(model, all_types(model), 12, 0.06, 1.65, seed);
  result.box = {};
  return result;
}

template <class Move>
Configuration moved(Configuration configuration, Move move) {
  for (size_t atom = 0; atom < configuration.positions.size(); ++atom)
    move(atom, configuration.positions[atom]);
  return configuration;
}

// Calls check(model, engine, tolerance) in each precision.
template <class Check>
void in_both_precisions(const std::tuple<Recording, EngineKind>& parameter, Check check) {
  const Loaded& loaded = load(std::get<Recording>(parameter).model);
  for (const auto& [precision, potential] : loaded.potentials) {
    SCOPED_TRACE(precision == Precision::full ? "double" : "mixed");
    check(loaded.model, *std::get<EngineKind>(parameter).make(potential), tolerance(precision));
  }
}

TEST_P(EngineOnModel, MatchesDeePMDKit) {
  const Recording& recording = std::get<Recording>(GetParam());
  const Evaluation expected = recording.expected();
  in_both_precisions(GetParam(), [&](const model::Model& model, Engine& engine, double limit) {
    // The models with random weights have steep nets, which magnify the float32 rounding of their inputs.
    const double rounded = recording.model.starts_with("small/") ? 2e-4 : 2e-3;
    limit = limit < 1e-6 && !model.single_precision ? 1e-6 : rounded;
    EXPECT_TRUE(agree(evaluate(engine, recording.configuration()), expected, limit));
  });
}

TEST_P(EngineOnModel, MatchesTheReferenceWithAClosePair) {
  in_both_precisions(GetParam(), [&](const model::Model& model, Engine& engine, double limit) {
    Configuration atoms = cluster(model, 1);
    atoms.positions[1] = atoms.positions[0];
    atoms.positions[1][0] += model.pair_table ? std::max(0.6, model.pair_table->grid.start + 0.1) : 0.6;
    const Evaluation expected = evaluate_reference(model, atoms);
    const Evaluation found = evaluate(engine, atoms);
    limit *= 10 * largest_force(expected);
    EXPECT_TRUE(agree(found, expected, limit));
    EXPECT_NEAR(found.totals.energy, expected.totals.energy, limit);
    for (int pq = 0; pq < 9; ++pq) EXPECT_NEAR(found.totals.virial[pq], expected.totals.virial[pq], limit);
  });
}

// Along one direction in which every coordinate changes, and one strain in which every component does.
TEST_P(EngineOnModel, ForcesAndVirialAreTheEnergysGradient) {
  in_both_precisions(GetParam(), [&](const model::Model& model, Engine& engine, double limit) {
    const Configuration atoms = cluster(model, 2);
    const Evaluation result = evaluate(engine, atoms);
    const bool exact = limit < 1e-6 && !model.single_precision;
    const double step = exact ? 2e-6 : 2e-3;
    const auto slope_along = [&](auto direction) {
      const auto energy = [&](double distance) {
        return evaluate(engine, moved(atoms,
                                      [&](size_t atom, Vector& x) {
                                        for (int p = 0; p < 3; ++p) x[p] += distance * direction(atom, p);
                                      }))
            .totals.energy;
      };
      return (energy(step) - energy(-step)) / (2 * step);
    };
    limit = (exact ? 2e-6 : 2e-2) * largest_force(result);

    const auto shake = [](size_t atom, int p) {
      return 0.5 * std::sin(7.0 * static_cast<double>(atom) + 2 * p);
    };
    double work = 0;
    for (size_t atom = 0; atom < atoms.types.size(); ++atom) {
      for (int p = 0; p < 3; ++p) work += result.forces[atom][p] * shake(atom, p);
    }
    EXPECT_NEAR(slope_along(shake), -work, limit);

    constexpr double kStrain[3][3] = {{0.2, -0.1, 0.15}, {0.05, -0.25, 0.12}, {-0.08, 0.18, 0.1}};
    constexpr int kPlace[3][3] = {{0, 3, 4}, {6, 1, 5}, {7, 8, 2}};
    work = 0;
    for (int pq = 0; pq < 9; ++pq)
      work += kStrain[pq / 3][pq % 3] * result.totals.virial[kPlace[pq / 3][pq % 3]];
    const auto strain = [&](size_t atom, int q) {
      const Vector& x = atoms.positions[atom];
      return x[0] * kStrain[0][q] + x[1] * kStrain[1][q] + x[2] * kStrain[2][q];
    };
    EXPECT_NEAR(slope_along(strain), -work, limit);
  });
}

// TensorFlow's smooth se_atten gives an excluded neighbour a row that points along (1, 1, 1), so the turn
// is about that axis for such a model.
Vector turned(const model::Model& model, const Vector& x) {
  for (const model::Contribution& slot : model.members.front().descriptors.front().filled) {
    if (slot.fixed_row && (*slot.fixed_row)[1] != 0) return {x[1], x[2], x[0]};
  }
  return {0.36 * x[0] + 0.48 * x[1] - 0.8 * x[2], -0.8 * x[0] + 0.6 * x[1],
          0.48 * x[0] + 0.64 * x[1] + 0.6 * x[2]};
}

TEST_P(EngineOnModel, IsInvariantUnderRotationTranslationAndAtomOrder) {
  in_both_precisions(GetParam(), [&](const model::Model& model, Engine& engine, double limit) {
    Configuration atoms = cluster(model, 3);
    for (size_t at = model.atom_parameters; at < atoms.atom_parameters.size(); ++at) {
      atoms.atom_parameters[at] = atoms.atom_parameters[at - model.atom_parameters];
    }
    const Evaluation before = evaluate(engine, atoms);
    atoms = moved(atoms, [&](size_t, Vector& x) { x = turned(model, {x[0] + 300, x[1] - 17, x[2]}); });
    std::reverse(atoms.positions.begin(), atoms.positions.end());
    std::reverse(atoms.types.begin(), atoms.types.end());
    const Evaluation after = evaluate(engine, atoms);
    limit *= 0.3 * largest_force(before);
    for (size_t atom = 0, other = atoms.types.size() - 1; atom < atoms.types.size(); ++atom, --other) {
      EXPECT_NEAR(after.energies[other], before.energies[atom], limit);
      for (int p = 0; p < 3; ++p)
        EXPECT_NEAR(after.forces[other][p], turned(model, before.forces[atom])[p], limit);
    }
  });
}

constexpr const char* kPlainModel = "small/tf-a-two-sided.pb";

// One call's arguments, in copies that a test can damage.
struct Call {
  explicit Call(const EngineKind& kind)
      : potential(std::make_shared<Potential>(*load(kPlainModel).potentials.at(Precision::full))),
        engine(kind.make(potential)),
        neighborhood(read_structure("small/oxide.lmp"), potential->cutoff() + 1),
        atoms(neighborhood.atoms()),
        list(neighborhood.neighbors()),
        positions(atoms.positions.values().begin(), atoms.positions.values().end()),
        types(atoms.types.begin(), atoms.types.end()),
        centers(list.centers.begin(), list.centers.end()),
        counts(list.counts.begin(), list.counts.end()),
        rows(list.rows.begin(), list.rows.end()),
        first_row(rows[0], rows[0] + counts[0]),
        forces(positions.size()) {
    atoms.positions = {positions, types.size(), 3};
    atoms.types = types;
    rows[0] = first_row.data();
    list = {.centers = centers, .counts = counts, .rows = rows, .capacity = list.capacity};
    outputs.forces = {forces, types.size(), 3};
  }

  Totals run(Units units = {}) {
    std::fill(forces.begin(), forces.end(), 0);
    return engine->compute(atoms, list, outputs, units);
  }

  // The damage gives an error from that step, and the next step is right again once it is undone.
  template <class T>
  void expect_refusal(T& target, std::type_identity_t<T> damage, const std::string& words) {
    const double energy = run().energy;
    std::swap(target, damage);
    EXPECT_TRUE(refuses([&] { run(); }, words));
    std::swap(target, damage);
    EXPECT_NEAR(run().energy, energy, 1e-9);
  }

  std::shared_ptr<Potential> potential;
  std::unique_ptr<Engine> engine;
  model::Neighborhood neighborhood;
  Atoms atoms;
  NeighborList list;
  std::vector<double> positions;
  std::vector<int> types, centers, counts;
  std::vector<const int*> rows;
  std::vector<int> first_row;
  std::vector<double> forces;
  Outputs outputs;
};

TEST_P(EngineContract, RefusesDamagedAtomsAndLists) {
  Call call(GetParam());
  const int all = static_cast<int>(call.types.size());
  for (const int index : {-1, all, INT32_MAX})
    call.expect_refusal(call.first_row[3], index, "neighbour index");
  for (const int count : {-1, call.list.capacity + 1})
    call.expect_refusal(call.counts[5], count, "neighbour count");
  for (const int center : {-1, 80}) call.expect_refusal(call.centers[2], center, "centre index");
  for (const int atom : {7, all - 1}) {
    for (const int type : {-1, 3, INT32_MIN}) call.expect_refusal(call.types[atom], type, "has type");
    for (const double x : {NAN, INFINITY}) call.expect_refusal(call.positions[3 * atom + 1], x, "not finite");
  }
  call.expect_refusal(call.first_row[0], 0, "overlap");
}

TEST_P(EngineContract, RefusesArraysOfTheWrongShape) {
  Call call(GetParam());
  std::vector<double> few(18);
  call.expect_refusal(call.outputs.forces, {few, 6, 3}, "forces");
  call.expect_refusal(call.outputs.energies, few, "per-atom energy");
  call.expect_refusal(call.outputs.virials, {few, 2, 9}, "virials");
  call.expect_refusal(call.atoms.positions, {few, 6, 3}, "positions");
  call.expect_refusal(call.atoms.frame_parameters, few, "fparam");
  call.expect_refusal(call.atoms.local, 1 << 20, "local atoms");
  call.expect_refusal(call.list.counts, std::span(call.counts).first(79), "counts");
}

TEST_P(EngineContract, RefusesATableWhoseShapeChanged) {
  Call call(GetParam());
  auto& term = const_cast<Term&>(call.potential->elements()[1].recipes[0].parts[0].terms[0]);
  call.expect_refusal(term.tables[0].coefficients.rows, 3, "table");
  call.expect_refusal(term.channels, term.channels + 1, "table");
  call.expect_refusal(term.tables[2].knots, {1, 2}, "table");
}

TEST_P(EngineContract, ConvertsUnitsAndSymmetrisesVirials) {
  Call call(GetParam());
  const Totals plain = call.run();
  const std::vector<double> forces = call.forces;
  Matrix nine = Matrix::zeros(call.types.size(), 9);
  Matrix six = Matrix::zeros(call.types.size(), 6);
  call.outputs.virials = {nine.values, nine.rows, 9};
  call.outputs.symmetric_virials = {six.values, six.rows, 6};
  for (double& x : call.positions) x *= 0.1;
  const Totals scaled = call.run({.length = 0.1, .energy = 23});
  EXPECT_NEAR(scaled.energy, 23 * plain.energy, 1e-7);
  for (size_t at = 0; at < forces.size(); ++at) ASSERT_NEAR(call.forces[at], 230 * forces[at], 1e-5);
  for (int pq = 0; pq < 6; ++pq) {
    double sum = 0;
    for (int64_t atom = 0; atom < six.rows; ++atom) {
      ASSERT_NEAR(six(atom, pq), (nine(atom, pq) + nine(atom, pq < 3 ? pq : pq + 3)) / 2, 1e-9);
      sum += six(atom, pq);
    }
    EXPECT_NEAR(scaled.virial[pq], 23 * plain.virial[pq], 1e-5);
    EXPECT_NEAR(sum, scaled.virial[pq], 1e-5);
  }
}

TEST_P(EngineContract, HonoursFlagBitsAndAListOfSomeCentres) {
  Call call(GetParam());
  const double whole = call.run().energy;
  for (int& index : call.first_row) index |= 1 << 30;
  call.list.index_mask = (1 << 29) - 1;
  call.list.centers = std::span(call.centers).first(33);
  const double first = call.run().energy;
  call.list.centers = std::span(call.centers).subspan(33);
  EXPECT_NEAR(first + call.run().energy, whole, 1e-9);
  call.list.centers = {};
  EXPECT_EQ(call.run().energy, 0);
}

TEST_P(EngineContract, IgnoresAtomsWithoutAnElement) {
  Call call(GetParam());
  const int elements[] = {0, -1, 2};
  call.atoms.element_of_type = elements;
  const Configuration all = read_structure("small/oxide.lmp");
  Configuration rest{.box = all.box};
  for (size_t atom = 0; atom < all.types.size(); ++atom) {
    if (all.types[atom] == 1) continue;
    rest.types.push_back(all.types[atom]);
    rest.positions.push_back(all.positions[atom]);
  }
  const double expected = evaluate_reference(load(kPlainModel).model, rest).totals.energy;
  for (const bool complete : {false, true}) {
    call.list.complete = complete;
    EXPECT_NEAR(call.run().energy, expected, 1e-6);
  }
}

TEST_P(EngineContract, RunsWithoutAtomsOrNeighbours) {
  const Loaded& loaded = load(kPlainModel);
  const auto engine = GetParam().make(loaded.potentials.at(Precision::full));
  EXPECT_EQ(evaluate(*engine, Configuration{}).totals.energy, 0);
  const Configuration alone{.positions = {{0, 0, 0}, {50, 0, 0}}, .types = {2, 0}};
  EXPECT_TRUE(agree(evaluate(*engine, alone), evaluate_reference(loaded.model, alone), 1e-7));
}

TEST_P(EngineContract, CountsCrowdedAtomsAndClosePairs) {
  const Loaded& loaded = load(kPlainModel);
  const auto engine = GetParam().make(loaded.potentials.at(Precision::full));
  // Three more atoms of one type than its slots, all within each other's cutoff.
  const int slots = loaded.model.members[0].descriptors[0].sel[1];
  Configuration heap = random_configuration(loaded.model, {1}, slots + 4, (slots + 4) / 15.0, 0.3, 4);
  heap.box = {};
  Totals totals = evaluate(*engine, heap).totals;
  EXPECT_EQ(totals.crowded_atoms, slots + 4);
  EXPECT_EQ(totals.dropped_neighbors, 3 * (slots + 4));

  totals =
      evaluate(*engine, Configuration{.positions = {{0, 0, 0}, {1.25, 0, 0}, {0, 3, 0}}, .types = {0, 1, 2}})
          .totals;
  EXPECT_EQ(totals.crowded_atoms, 0);
  EXPECT_EQ(totals.close_neighbors, 2);
  EXPECT_NEAR(totals.closest, 1.25, 1e-12);
}

// Whole coordinates make the distances exactly equal, and the slots end within a shell.
TEST_P(EngineContract, KeepsTheLowerIndexAmongEquallyDistantNeighbours) {
  const Loaded& loaded = load(kPlainModel);
  Configuration cube;
  for (int place = 0; place < 125; ++place) {
    const std::array cell{place * 7 % 5, place * 7 / 5 % 5, place * 7 / 25 % 5};
    cube.positions.push_back({1.5 * cell[0], 1.5 * cell[1], 1.5 * cell[2]});
    cube.types.push_back(1);
  }
  const Evaluation found = evaluate(*GetParam().make(loaded.potentials.at(Precision::full)), cube);
  EXPECT_EQ(found.totals.crowded_atoms, 125);
  EXPECT_TRUE(agree(found, evaluate_reference(loaded.model, cube), 1e-6 * largest_force(found)));
}

// Wide layers, several blocks, and atoms that need each recipe.
TEST_P(EngineContract, MatchesTheReferenceOnAStandardModel) {
  const Loaded& loaded = load("water-standard/se_a_f64.pb");
  Configuration water = read_structure("damaged/water.lmp");
  water.positions[100] = {water.positions[3][0] + 0.5, water.positions[3][1] + 0.3, water.positions[3][2]};
  static const Evaluation expected = evaluate_reference(loaded.model, water);
  for (const auto& [precision, potential] : loaded.potentials) {
    EXPECT_TRUE(agree(evaluate(*GetParam().make(potential), water), expected, 3 * tolerance(precision)));
  }
}

}  // namespace
}  // namespace dptab::test
