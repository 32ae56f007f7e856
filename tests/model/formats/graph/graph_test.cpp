#include "model/formats/graph.h"

#include <filesystem>

#include "kernels/limits.h"
#include "model/formats/read.h"
#include "model/reference.h"
#include "tests/model/formats/graph/draft.h"
#include "tests/support/errors.h"
#include "tests/support/samples.h"

// Whether whole models give DeePMD-kit's numbers is the subject of reference_test.cpp.
namespace dptab::test {
namespace {

using model::Model;
using Numbers = std::vector<double>;

Model read(std::string_view bytes) {
  Model model = model::read_graph(bytes);
  validate(model);
  return model;
}

Draft load(const std::string& path) { return Draft(model::read_file(path)); }

testing::AssertionResult refused(const Draft& draft, const std::string& words) {
  return refuses([&] { read(draft.bytes()); }, words);
}

// Puts `op` between the named node and its first input, with `others` as further inputs.
void insert_before(Draft& draft, const std::string& name, const std::string& op,
                   std::vector<std::string> others = {}) {
  others.insert(others.begin(), draft.named(name).inputs[0]);
  draft.named(name).inputs[0] = draft.add(op, others);
}

// A graph as DeePMD-kit 0.12 lays it out, with one type, two slots and two channels.
Draft oldest_graph() {
  Draft draft;
  const auto integers = [&](const Integers& values) { return draft.constant(integers_setting(values)); };
  const auto doubles = [&](const char* name, const Integers& shape, const Numbers& values) {
    return draft.constant(doubles_setting(shape, values), name);
  };
  const auto reshape = [&](const std::string& input, const Integers& shape) {
    return draft.add("Reshape", {input, integers(shape)});
  };
  const auto slice = [&](const std::string& input, const Integers& begin, const Integers& extents) {
    return draft.add("Slice", {input, integers(begin), integers(extents)});
  };
  const auto transposed_product = [&](const std::string& a, const std::string& b) {
    return draft.add({.op = "BatchMatMul", .inputs = {a, b}, .settings = {{"adj_x", integer_field(5, 1)}}});
  };
  std::vector<std::string> inputs = {"t_coord", "t_type", "t_natoms", "t_box", "t_mesh"};
  for (const std::string& name : inputs) draft.add({.name = name, .op = "Placeholder"});
  draft.constant(integers_setting({1}), "t_ntypes");
  inputs.push_back(doubles("t_avg", {1, 8}, {0.1, 0, 0, 0, 0.1, 0, 0, 0}));
  inputs.push_back(doubles("t_std", {1, 8}, {0.4, 0.3, 0.3, 0.3, 0.4, 0.3, 0.3, 0.3}));
  const std::string rows = draft.add(
      {"rows",
       "DescrptNorot",
       inputs,
       {{"sel_a", list_setting({2})}, {"rcut_r", real_setting(6)}, {"rcut_r_smth", real_setting(1.8F)}}});
  const std::string x = slice(reshape(rows, {-1, 4}), {0, 0}, {-1, 1});
  const std::string product = draft.add("MatMul", {x, doubles("matrix", {1, 2}, {0.5, -0.7})});
  const std::string hidden =
      draft.add("Tanh", {draft.add("Add", {product, doubles("bias", {1, 2}, {0.2, 0.9})})});
  const std::string g = draft.add("Add", {draft.add("ConcatV2", {x, x, integers({1})}), hidden});
  const std::string sum = transposed_product(reshape(rows, {-1, 2, 4}), reshape(g, {-1, 2, 2}));
  const std::string moments = draft.add("Mul", {sum, doubles("", {}, {0.5})});
  const std::string d = reshape(transposed_product(moments, slice(moments, {0, 0, 0}, {-1, -1, 1})), {-1, 2});
  const std::string fitted = draft.add("MatMul", {d, doubles("fitting", {2, 1}, {3, 4})});
  draft.add({"atom_energy_test", "Add", {fitted, doubles("offset", {1}, {-7})}});
  return draft;
}

// The oldest graph, with these fields for the numbers of its fitting matrix.
Draft with_fitting(int type, const Integers& shape, const std::string& fields) {
  Draft draft = oldest_graph();
  draft.named("fitting").settings["value"] = tensor_setting(type, shape, fields);
  return draft;
}

Numbers fitting_of(const Draft& draft) { return read(draft.bytes()).members[0].nets[0][0].weights.values; }

TEST(OldGraph, GivesTheEnergyOfItsWiring) {
  const Model model = read(oldest_graph().bytes());
  EXPECT_TRUE(model.elements.empty());
  EXPECT_EQ(model.members[0].descriptors[0].smoothing.width, 6.0F - 1.8F);

  // A dimer within rcut_smth fills one slot and leaves one empty.
  const double r = 1.5;
  const double x = (1 / r - 0.1) / 0.4;
  const double padding = -0.1 / 0.4;
  const auto g = [](double at, int m) {
    return at + (m == 0 ? std::tanh(0.5 * at + 0.2) : std::tanh(-0.7 * at + 0.9));
  };
  const auto radial = [&](int m) { return (x * g(x, m) + padding * g(padding, m)) / 2; };
  const auto along = [&](int m) { return 1 / r / 0.3 * g(x, m) / 2; };
  const auto d = [&](int m) { return radial(m) * radial(0) + along(m) * along(0); };
  const model::Configuration dimer{.positions = {{0, 0, 0}, {r, 0, 0}}, .types = {0, 0}};
  EXPECT_NEAR(evaluate_reference(model, dimer).energies[0], 3 * d(0) + 4 * d(1) - 7, 1e-12);
}

TEST(OldGraph, TakesFrameParametersThatAreNotNormalised) {
  Draft draft = with_fitting(2, {3, 1}, bytes_field(4, raw_bytes(Numbers{3, 4, 5})));
  draft.constant(integers_setting({1}), "t_dfparam");
  draft.add({.name = "t_fparam", .op = "Placeholder"});
  insert_before(draft, draft.named("atom_energy_test").inputs[0], "ConcatV2", {"t_fparam", "t_dfparam"});
  const Model model = read(draft.bytes());
  EXPECT_EQ(model.members[0].frame_parameters.mean, Numbers{0});
  EXPECT_EQ(model.members[0].frame_parameters.scale, Numbers{1});
}

TEST(OldGraph, SumsBlocksWithAccumulateAsReleases21And22Do) {
  Draft draft = load("small/tf-a-one-sided.pb");
  draft.first("AddN").op = "AccumulateNV2";
  const Recording recording{"tf-a-one-sided.pb", "", "small/oxide.lmp"};
  EXPECT_TRUE(
      agree(evaluate_reference(read(draft.bytes()), recording.configuration()), recording.expected(), 1e-9));
}

TEST(OldGraph, GetsANoteIfItsForcesLeaveOutTheSmoothing) {
  Draft draft = load("small/tf-atten-v2.pb");
  EXPECT_TRUE(read(draft.bytes()).notes.empty());
  const Operation& x = draft.named(draft.named(draft.named("mul_3").inputs[0]).inputs[0]);
  draft.named(x.inputs[0]).inputs[0] = "ProdEnvMatAMix";
  const Model model = read(draft.bytes());
  ASSERT_EQ(model.notes.size(), 1U);
  EXPECT_NE(model.notes[0].find("full gradient"), std::string::npos);
}

// Its sel went from [15, 10, 9] to [21, 10, 14].
TEST(RaisedSel, KeepsTheTrainedDivisorAndDeviations) {
  const Model model = read(model::read_file("graphs/raised-sel.pb"));
  const model::Descriptor& descriptor = model.members[0].descriptors[0];
  EXPECT_EQ(descriptor.sel, (std::vector{21, 10, 14}));
  EXPECT_EQ(descriptor.filled[0].weight, 1.0 / 34);
  ASSERT_EQ(model.notes.size(), 1U);
  EXPECT_NE(model.notes[0].find("sel was raised"), std::string::npos);
}

TEST(GraphMetadata, NamesTheElementsAndThePrecision) {
  const Model model = read(model::read_file("small/tf-f32-compressed.pb"));
  EXPECT_EQ(model.elements, (std::vector<std::string>{"O", "Mg", "Al"}));
  EXPECT_NEAR(model.training_distance, 1.6, 0.01);
  EXPECT_TRUE(model.single_precision);
  EXPECT_FALSE(read(model::read_file("small/tf-atten-v2.pb")).single_precision);
}

TEST(GraphWire, ReadsEveryEncodingOfNumbers) {
  const std::string eight_bytes = "\x31";  // the key of an unpacked double
  EXPECT_EQ(fitting_of(with_fitting(2, {2, 1}, bytes_field(6, raw_bytes(Numbers{1, 2})))), (Numbers{1, 2}));
  EXPECT_EQ(fitting_of(with_fitting(
                2, {2, 1}, eight_bytes + raw_bytes(Numbers{1}) + eight_bytes + raw_bytes(Numbers{2}))),
            (Numbers{1, 2}));
  EXPECT_EQ(fitting_of(with_fitting(1, {2, 1}, bytes_field(4, raw_bytes(std::vector{1.5F, 2.5F})))),
            (Numbers{1.5, 2.5}));
  EXPECT_EQ(fitting_of(with_fitting(3, {2, 1}, integer_field(7, -1) + integer_field(7, 300))),
            (Numbers{-1, 300}));
}

TEST(GraphWire, FillsATensorWithItsLastValue) {
  EXPECT_EQ(fitting_of(with_fitting(2, {2, 1}, bytes_field(6, raw_bytes(Numbers{8})))), (Numbers{8, 8}));
  EXPECT_EQ(fitting_of(with_fitting(2, {2, 1}, "")), (Numbers{0, 0}));
}

TEST(GraphWire, RefusesShapesThatTheBytesDoNotBearOut) {
  const std::string content = bytes_field(4, raw_bytes(Numbers{1, 2}));
  const std::string list = bytes_field(6, raw_bytes(Numbers{1, 2}));
  for (const Integers& shape : {Integers{1, 1},
                                {-2, -1},
                                {2'000'000'000, 24},
                                {int64_t{1} << 32, int64_t{1} << 32},
                                {0, INT64_MAX, INT64_MAX}}) {
    EXPECT_TRUE(refused(with_fitting(2, shape, content), "declares the shape"));
    EXPECT_TRUE(refused(with_fitting(2, shape, list), "declares the shape"));
  }
  EXPECT_TRUE(refused(with_fitting(2, {3, 1}, content), "declares the shape [3, 1] but holds 2 values"));
  EXPECT_TRUE(refused(with_fitting(2, {2, 1}, bytes_field(4, "123456789")), "end inside a number"));
  EXPECT_TRUE(refused(with_fitting(2, Integers(9, 1), ""), "dimensions"));
  EXPECT_TRUE(refused(with_fitting(19, {2, 1}, ""), "float64 or float32"));
}

TEST(GraphWire, SkipsUnknownFieldsAndNodes) {
  Draft draft = oldest_graph();
  draft.add("SomethingNew", {"missing"});
  draft.named("rows").inputs.emplace_back("^elsewhere");
  EXPECT_NO_THROW(read(draft.bytes() + integer_field(99, 1) + bytes_field(98, "text")));
}

TEST(GraphWire, RefusesBrokenFields) {
  const std::string graph = oldest_graph().bytes();
  EXPECT_TRUE(refuses([&] { read(graph + "\x0b"); }, "unknown encoding"));
  EXPECT_TRUE(refuses([&] { read(graph + std::string(11, '\xff')); }, "no end"));
  EXPECT_TRUE(refuses([&] { read(graph + std::string(16, '\0')); }, "the number 0"));
  EXPECT_TRUE(refuses([&] { read(graph + "\x0a" + std::string(9, '\xff') + "\x01"); }, "ends after"));
}

TEST(GraphWire, RefusesEveryTruncation) {
  const std::string graph = oldest_graph().bytes();
  for (size_t length = 0; length < graph.size(); ++length) {
    EXPECT_TRUE(refuses([&] { read(std::string_view(graph).substr(0, length)); }, "truncated")) << length;
  }
}

TEST(GraphLinks, MustBeUniqueCompleteAndFreeOfCycles) {
  Draft twice = oldest_graph();
  twice.constant("", "bias");
  EXPECT_TRUE(refused(twice, "'bias' occurs twice"));
  Draft dangling = oldest_graph();
  dangling.first("Tanh").inputs[0] = "lost\n\x01";
  EXPECT_TRUE(refused(dangling, "'lost?\?' is missing"));
  Draft cyclic = oldest_graph();
  cyclic.first("Tanh").inputs[0] = "atom_energy_test";
  EXPECT_TRUE(refused(cyclic, "depends on itself"));
}

// Replaces an input by a chain of operations on it, each of which takes the one before `uses` times.
Draft with_chain(const std::string& name, size_t input, const std::string& op, int length, int uses) {
  Draft draft = oldest_graph();
  std::string& end = draft.named(name).inputs[input];
  for (int link = 0; link < length; ++link) end = draft.add(op, std::vector(uses, end));
  return draft;
}

TEST(GraphLinks, MayBeLongButNotOverflowTheStack) {
  const std::string slice = oldest_graph().first("Slice").name;
  const std::string activation = oldest_graph().first("Tanh").name;
  for (const auto& [name, input] :
       {std::pair<std::string, size_t>{"atom_energy_test", 1}, {slice, 0}, {activation, 0}}) {
    EXPECT_NO_THROW(read(with_chain(name, input, "Identity", 1000, 1).bytes())) << name;
    EXPECT_TRUE(refused(with_chain(name, input, "Identity", 20'000, 1), "too deep")) << name;
  }
}

TEST(GraphLinks, CannotAskForExponentialWorkOrMemory) {
  EXPECT_TRUE(refused(with_chain("atom_energy_test", 0, "Add", 200, 2), "far more"));
  EXPECT_TRUE(refused(with_chain(oldest_graph().first("Tanh").name, 0, "Mul", 200, 2), "far more"));
  Draft tiled = oldest_graph();
  tiled.named("atom_energy_test").inputs[1] =
      tiled.add("Tile", {"offset", tiled.constant(integers_setting({INT32_MAX}))});
  EXPECT_TRUE(refused(tiled, "far more"));
}

TEST(GraphRefusal, NamesModelsOfOtherKinds) {
  const auto with_node = [](const char* name, const char* text) {
    Draft draft = oldest_graph();
    draft.constant(string_setting(text), name);
    return draft;
  };
  EXPECT_TRUE(refused(with_node("modifier_attr/type", "dipole_charge"), "DPLR"));
  EXPECT_TRUE(refused(with_node("spin_attr/ntypes_spin", ""), "spin"));
  EXPECT_TRUE(refused(with_node("model_attr/model_type", "polar"), "'polar' model"));
  EXPECT_TRUE(refused(with_node("model_attr/model_version", "2.0"), "version '2.0'"));
  EXPECT_TRUE(refuses([] { read(model::read_file("damaged/model.ckpt.meta")); }, "dp freeze"));
  EXPECT_TRUE(refused(load("graphs/refused-se-a-ebd.pb"), "se_a_ebd"));
}

TEST(GraphRefusal, NamesEnergiesThatAModelCannotExpress) {
  const auto with_term = [](const char* op) {
    Draft draft = oldest_graph();
    Operation& energy = draft.named("atom_energy_test");
    energy.inputs[1] = draft.add(op, {energy.inputs[0]});
    return draft;
  };
  EXPECT_TRUE(refused(with_term("Mean"), "tot_ener_zero"));
}

TEST(GraphRefusal, NamesAShortRangeBlendInALinearModel) {
  Draft draft = load("graphs/atten-srtab.pb");
  insert_before(draft, "o_atom_energy", "Mul", {draft.constant(doubles_setting({}, {0.5}))});
  EXPECT_TRUE(refused(draft, "linear model"));
}

TEST(GraphPairTable, SaysWhenOnlyThePerAtomVirialsDifferFromDeePMDKits) {
  const Recording recording{"graph-pairtab-uneven", "graphs/pairtab-uneven.pb", "small/oxide.lmp"};
  const Model model = model::read_model(recording.model);
  EXPECT_NE(model.notes.back().find("per-atom virials"), std::string::npos);
  EXPECT_EQ(model::read_model("graphs/pairtab.pb").notes.size(), model.notes.size() - 1);

  model::Evaluation found = evaluate_reference(model, recording.configuration());
  const model::Evaluation expected = recording.expected();
  for (int pq = 0; pq < 9; ++pq) {
    double sum = 0;
    for (const auto& virial : expected.virials) sum += virial[pq];
    EXPECT_NEAR(found.totals.virial[pq], sum, 1e-6);
  }
  found.virials = expected.virials;
  EXPECT_TRUE(agree(found, expected, 1e-6));
}

TEST(GraphRefusal, NamesOperationsOnTheEnergysPath) {
  const std::map<std::string, std::string> reasons = {
      {"Softmax", "attention"},        {"Descrpt", "loc_frame"},
      {"DescrptSeAMask", "se_a_mask"}, {"DescrptSeAEfPara", "se_a_ef"},
      {"DprcPairwiseIdx", "DPRc"},     {"VariableV2", "not frozen"},
      {"QuantizeNvnmd", "NVNMD"},      {"Erf", "'Erf'"}};
  for (const auto& [op, reason] : reasons) {
    Draft draft = oldest_graph();
    draft.first("Tanh").op = op;
    EXPECT_TRUE(refused(draft, reason));
  }
}

TEST(GraphRefusal, NoticesAnExtraOperationBetweenPositionsAndEnergy) {
  for (const char* path : {"graphs/atten-v2-exclude-compressed.pb", "graphs/hybrid-exclude.pb"}) {
    Draft intact = load(path);
    int checked = 0;
    for (std::string name = "o_atom_energy"; !intact.named(name).op.starts_with("ProdEnvMat"); ++checked) {
      const Operation& node = intact.named(name);
      const int input = node.op.starts_with("Tabulate") ? 2 : node.op == "Select";
      Draft draft = intact;
      draft.named(name).inputs[input] = draft.add("Softplus", {node.inputs[input]});
      EXPECT_TRUE(refused(draft, "not supported")) << path << " " << name;
      name = node.inputs[input];
    }
    EXPECT_GT(checked, 30);
  }
}

TEST(GraphRefusal, RejectsAnUnknownActivation) {
  Draft draft = oldest_graph();
  insert_before(draft, draft.first("Tanh").name, "Relu");
  EXPECT_TRUE(refused(draft, "activation"));
}

TEST(GraphRefusal, RejectsStatisticsThatDifferBetweenSlots) {
  Draft draft = oldest_graph();
  draft.named("t_avg").settings["value"] = doubles_setting({1, 8}, {0.1, 0, 0, 0, 0.2, 0, 0, 0});
  EXPECT_TRUE(refused(draft, "differ between slots"));
}

TEST(GraphRefusal, RejectsSlotsOutsideTheLimits) {
  for (const int64_t slots : {int64_t{-1}, int64_t{0}, int64_t{limits::kSlots} + 1, INT64_MAX}) {
    Draft draft = oldest_graph();
    draft.named("rows").settings["sel_a"] = list_setting({slots});
    EXPECT_TRUE(refused(draft, "sel"));
  }
}

TEST(GraphRefusal, NamesTheFaultOfEachDamagedFile) {
  const std::map<std::string, std::string> faults = {
      {"few-rows", "10 rows"},        {"inflated-shape", "declares the shape"},
      {"nan-info", "finite"},         {"nan-table", "finite"},
      {"nan-weight", "finite"},       {"narrow-table", "last_layer_size"},
      {"negative-stride", "stride"},  {"rows-over-32-bits", "rows"},
      {"rows-over-64-bits", "rows"},  {"short-info", "table_info has 3 values"},
      {"short-statistics", "dstd"},   {"swapped-range", "lower"},
      {"unchained-layers", "inputs"}, {"zero-stride", "stride"}};
  for (const auto& [name, words] : faults)
    EXPECT_TRUE(refused(load("damaged/" + name + ".pb"), words)) << name;
}

TEST(GraphMutation, GivesAnErrorOrAModelThatCanBeEvaluated) {
  int accepted = 0;
  int rejected = 0;
  for (const auto& entry : std::filesystem::directory_iterator("graphs")) {
    if (entry.path().extension() != ".pb") continue;
    const Draft intact = load(entry.path());
    std::mt19937 random(1);
    for (int trial = 0; trial < 40; ++trial) {
      Draft draft = intact;
      if (trial % 4 != 0) draft.mutate(random);
      std::string bytes = draft.bytes();
      if (trial % 4 == 0) bytes[random() % bytes.size()] ^= 1 << random() % 8;
      try {
        const Model model = read(bytes);
        const auto atoms = random_configuration(model, all_types(model), 4, 0.004, 1.5, trial);
        EXPECT_EQ(evaluate_reference(model, atoms).energies.size(), 4U);
        ++accepted;
      } catch (const Error&) {
        ++rejected;
      }
    }
  }
  EXPECT_GT(accepted, 20);
  EXPECT_GT(rejected, 20);
}

}  // namespace
}  // namespace dptab::test
