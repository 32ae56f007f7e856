#include "model/formats/read.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <random>

#include "model/formats/containers/parsers.h"
#include "model/formats/containers/zip.h"
#include "model/formats/tree/parts.h"
#include "model/reference.h"
#include "tests/support/errors.h"
#include "tests/support/samples.h"

namespace dptab::test {
namespace {

using model::read_file;
using model::read_model;

std::string replaced(const std::string& text, const std::string& from, const std::string& to) {
  require(text.find(from) != std::string::npos, "the sample lacks ", from);
  std::string result;
  size_t done = 0;
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, done)) {
    result.append(text, done, at - done).append(to);
    done = at + from.size();
  }
  return result.append(text, done);
}

testing::AssertionResult refuses_bytes(const std::string& bytes, const std::string& words) {
  return refuses([&] { read_model(bytes, "model"); }, words);
}

testing::AssertionResult refuses_file(const std::string& path, const std::string& words) {
  const auto named = refuses([&] { read_model(path); }, path + ": ");
  return named ? refuses([&] { read_model(path); }, words) : named;
}

TEST(Read, NamesWhatIsNotAModel) {
  EXPECT_TRUE(refuses_bytes("", "model: the file is empty"));
  EXPECT_TRUE(refuses_bytes("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"));
  EXPECT_TRUE(refuses_bytes("\n\n<!DOCTYPE html>", "web page"));
  EXPECT_TRUE(refuses_bytes("\x1f\x8b\x08", "Unpack"));
  EXPECT_TRUE(refuses_bytes("model_checkpoint_path: \"model.ckpt-100\"", "dp freeze"));
  EXPECT_TRUE(refuses_bytes("\x08\x01\x12\x05", "SavedModel"));
  EXPECT_TRUE(refuses_bytes(R"({"base_code": {"magic": "pir"}})", "Paddle"));
  EXPECT_TRUE(
      refuses_bytes("\x7f"
                    "ELF\x02\x01",
                    "not a model in a known format"));
  EXPECT_TRUE(refuses_file("small/oxide.lmp", "not a model"));
  EXPECT_TRUE(refuses_file("damaged/input.json", "training input"));
  EXPECT_TRUE(refuses_file("random/refused-checkpoint.pt", "dp --pt freeze"));
  EXPECT_TRUE(refuses_file("absent.pb", "No such file"));
  EXPECT_TRUE(refuses_file("small", "is a directory"));
}

TEST(Read, NamesASavedModelFolder) {
  const std::filesystem::path folder =
      testing::TempDir() + concat("dptab-", std::random_device()(), ".savedmodel");
  std::filesystem::create_directory(folder);
  std::ofstream(folder / "saved_model.pb") << "";
  EXPECT_TRUE(refuses_file(folder, "dp convert-backend"));
  std::filesystem::remove_all(folder);
}

TEST(Read, RefusesUnsupportedKindsByName) {
  EXPECT_TRUE(refuses_file("random/refused-attention.pth", "1 attention layers"));
  EXPECT_TRUE(refuses_file("random/refused-dpa2.pth", "dpa2 uses message passing"));
  EXPECT_TRUE(refuses_file("random/refused-spin.pth", "spin model"));
  EXPECT_TRUE(refuses_file("random/refused-dipole.pth", "dipole model"));
  EXPECT_TRUE(refuses_file("random/refused-modifier.pth", "DPLR"));
  EXPECT_TRUE(refuses_file("random/refused-atom-order.dp", "order of the atoms"));
}

TEST(Read, RefusesDamagedFiles) {
  EXPECT_TRUE(refuses_file("damaged/flipped-bit.pth", "checksum"));
  EXPECT_TRUE(refuses_file("damaged/few-rows.pth", "10 rows"));
  EXPECT_TRUE(refuses_file("damaged/few-rows.yaml", "10 rows"));
}

TEST(Read, RefusesTruncatedFiles) {
  for (const char* path : {"damaged/intact.pth", "damaged/intact.dp", "damaged/intact.yaml"}) {
    const std::string bytes = read_file(path);
    for (size_t tenths = 1; tenths < 10; ++tenths) {
      EXPECT_TRUE(refuses_bytes(bytes.substr(0, bytes.size() * tenths / 10), "damaged")) << path << tenths;
    }
  }
}

TEST(Read, RefusesHdf5WhoseEndWasNeverWritten) {
  const std::string intact = read_file("random/e3-tebd-modes.dp");
  const size_t heap = intact.find("GCOL");
  for (const size_t written : {size_t{900}, heap, heap + 8, heap + 16, heap + 20, heap + 2000}) {
    EXPECT_TRUE(
        refuses_bytes(intact.substr(0, written) + std::string(intact.size() - written, '\0'), "damaged"))
        << written;
  }
}

TEST(Read, RefusesWhatItDoesNotUnderstand) {
  const std::string text = read_file("damaged/intact.yaml");
  const std::vector<std::array<std::string, 3>> edits = {
      {"'@version': 3", "'@version': 99", "model.descriptor has the unknown version 99"},
      {"    axis_neuron:", "    warp: 2\n    axis_neuron:", "model.descriptor has the unknown field 'warp'"},
      {"use_timestep: false", "use_timestep: true", "idt is missing"},
      {"activation_function: tanh", "activation_function: mish", "'mish', which is not a known activation"},
      {"type: se_e2_a", "type: dpa3", "message passing"},
      {"type: se_e2_a", "type: loc_frame", "'loc_frame' is not supported"},
      {"type: ener", "type: polar", "polar model"},
      {"tot_ener_zero: false", "tot_ener_zero: true", "tot_ener_zero"},
      {"use_exp_switch: false", "use_exp_switch: true", "exponential switch"},
      {"model_def_script:", "model_def_script:\n  modifier: {type: dipole_charge}", "DPLR"},
      {"model_def_script:", "model_def_script:\n  use_srtab: table.txt", "lost when it was converted"},
      {"atom_exclude_types: []", "atom_exclude_types: [2]", "is 2, expected a whole number from 0 to 1"},
      {"    - 32\n", "    - 33\n", "has 384 values, expected 392"},
      {"    - 32\n", "    - 4294967328\n", "expected a whole number"},
      {"type_one_side: true", "type_one_side: false", "has 2 nets, expected 4"},
  };
  for (const auto& [from, to, words] : edits) EXPECT_TRUE(refuses_bytes(replaced(text, from, to), words));
}

TEST(Read, KeepsWhatTheFileSaysAboutItself) {
  const model::Model model = read_model("small/pt-a-one-sided-compressed.pth");
  EXPECT_EQ(model.elements, (std::vector<std::string>{"O", "Mg", "Al"}));
  EXPECT_NEAR(model.training_distance, 1.6, 0.01);
  EXPECT_FALSE(model.single_precision);
  EXPECT_TRUE(read_model("small/pt-f32.pth").single_precision);
  EXPECT_EQ(read_model("random/parameters.pth").default_frame_parameters, (std::vector<double>{1.3, 0.6}));
}

TEST(Read, KeepsNetsBesideStoredTables) {
  for (const char* name : {"pt-a-one-sided-compressed.pt2", "pt-a-two-sided-compressed.dp",
                           "pt-r-compressed.pth", "pt-atten-v2-compressed.dp", "pt-e3-tebd-compressed.pth"}) {
    const model::Model model = read_model(concat("small/", name));
    for (const model::Embedding& embedding : model.members.at(0).descriptors.at(0).embeddings) {
      EXPECT_TRUE(embedding.table && !embedding.net.empty()) << name;
    }
    EXPECT_TRUE(model.notes.empty()) << name;  // each table agrees with the net beside it
  }
}

TEST(ElectronConfigurations, FollowTheGroundStates) {
  const Matrix rows = model::tree::electron_configurations({"Fe", "Cu", "Gd", "Og"});
  const auto electrons = [&](int row, int first, int count) {
    return std::ranges::count_if(rows[row].subspan(first, count), [](double spin) { return spin > 0; });
  };
  EXPECT_EQ(electrons(0, 18, 10), 6);   // 3d
  EXPECT_EQ(electrons(1, 18, 10), 10);  // 3d
  EXPECT_EQ(electrons(2, 46, 14), 7);   // 4f
  EXPECT_EQ(electrons(2, 0, 118), 64);
  EXPECT_EQ(electrons(3, 0, 118), 118);
  EXPECT_TRUE(refuses([] { model::tree::electron_configurations({"OW"}); }, "'OW' is not an element"));
}

// Flow style, with the keys reversed and every number spelled by `format`.
std::string respelled(const YAML::Node& node, const char* format) {
  if (node.IsNull()) return "~";
  if (double number = 0; node.IsScalar() && YAML::convert<double>::decode(node, number)) {
    std::array<char, 64> text{};
    std::snprintf(text.data(), text.size(), format, number);
    return text.data();
  }
  if (node.IsScalar()) return node.Tag() == "!" ? '"' + node.Scalar() + '"' : node.Scalar();
  std::vector<std::string> parts;
  for (const auto& item : node) {
    parts.push_back(node.IsMap() ? respelled(item.first, format) + ": " + respelled(item.second, format)
                                 : respelled(item, format));
  }
  if (node.IsMap()) std::reverse(parts.begin(), parts.end());
  std::string text;
  for (const std::string& part : parts) text += (text.empty() ? "" : ",\n ") + part;
  return node.IsMap() ? "{" + text + "}" : "[" + text + "]";
}

TEST(Read, GivesTheSameResultForYamlSavedAgain) {
  const std::string text = read_file("small/pt-a-one-sided.yaml");
  std::string wide = "\xff\xfe";
  for (const char letter : text) wide += {letter, '\0'};
  const YAML::Node node = YAML::Load(text);
  const std::vector<std::string> variants = {
      replaced(text, "\n", "\r\n"),
      "\xef\xbb\xbf" + text,
      wide,
      "# a comment\n%YAML 1.1\n---\n" + replaced(text, "\n", "  \n\n") + "...\n",
      replaced(replaced(text, ": true", ": True"), ": false", ": no"),
      respelled(node, "%+.16E"),
      respelled(node, "%.40f"),
      respelled(node, "'%.17g'"),
  };
  const model::Configuration atoms = read_structure("small/oxide.lmp");
  const model::Evaluation expected = evaluate_reference(read_model(text, "original"), atoms);
  for (size_t k = 0; k < variants.size(); ++k) {
    EXPECT_TRUE(
        agree(evaluate_reference(read_model(variants[k], concat("variant ", k)), atoms), expected, 0));
  }
}

// Changes a few bytes, many times over. Anything but a model or an Error fails the test.
template <class Read>
int refusals_among_mutants(const std::string& intact, int mutants, Read&& read) {
  std::mt19937 random(1);
  int refusals = 0;
  for (int mutant = 0; mutant < mutants; ++mutant) {
    std::string bytes = intact;
    for (int change = 0; change <= mutant % 3; ++change)
      bytes[random() % bytes.size()] = bytes[random() % bytes.size()];
    refusals += refuses([&] { read(bytes); }, "") ? 1 : 0;
  }
  return refusals;
}

TEST(Mutation, SurvivesInAnArchive) {
  const auto read = [](const std::string& bytes) { read_model(bytes, "mutant"); };
  EXPECT_GT(refusals_among_mutants(read_file("random/linear.pth"), 300, read), 100);
}

// These go behind the checksums.
TEST(Mutation, SurvivesInAPickle) {
  const std::string archive = read_file("random/linear.pth");
  model::Zip zip(archive);
  const auto read = [&](const std::string& bytes) {
    const model::Tree modules =
        model::parse_pickle(bytes, [&](const std::string& key) { return zip.read("linear/data/" + key); });
    model::Model model = model::read_tree(model::describe_modules(modules), "");
    validate(model);
  };
  read(zip.read("linear/data.pkl"));
  EXPECT_GT(refusals_among_mutants(zip.read("linear/data.pkl"), 400, read), 100);
}

TEST(Mutation, SurvivesInJson) {
  const std::string archive = read_file("random/graph-form.pte");
  const std::string json = model::Zip(archive).read("graph-form/extra/model.json");
  const auto read = [](const std::string& bytes) {
    model::Model model = model::read_tree(model::parse_json(bytes), "");
    validate(model);
  };
  read(json);
  EXPECT_GT(refusals_among_mutants(json, 1000, read), 100);
  EXPECT_GT(refusals_among_mutants(json, 50, [](const std::string& bytes) { read_model(bytes, "as YAML"); }),
            5);
}

// Goes down a random path, and there drops, repeats or replaces one value.
model::Tree mutated(const model::Tree& tree, std::mt19937& random) {
  using model::Tree;
  const size_t size = tree.items() ? tree.items()->size() : tree.entries() ? tree.entries()->size() : 0;
  if (size == 0 || random() % 16 == 0) {
    const std::array values = {0.0, -1.0, 1.0, 2.0, 3.0, 300.0, 0.5, 1e300, std::nan("")};
    const double value = values[random() % values.size()];
    const auto extent = static_cast<int64_t>(random() % 4);
    const std::array others = {Tree(),
                               Tree(value),
                               Tree(random() % 2 == 0),
                               Tree("strip"),
                               Tree::list(),
                               Tree::map(),
                               Tree::list({Tree(value)}),
                               Tree(model::Array{{extent, 2}, std::vector(2 * extent, value)})};
    return tree.number() && random() % 2 == 0 ? Tree(value) : others[random() % others.size()];
  }
  const auto chosen = static_cast<int64_t>(random() % size);
  if (tree.entries()) {
    const std::string& chosen_key = std::next(tree.entries()->begin(), chosen)->first;
    Tree map = Tree::map();
    for (const auto& [key, value] : *tree.entries())
      map.set(key, key == chosen_key ? mutated(value, random) : value);
    return map;
  }
  Tree::List items = *tree.items();
  if (const auto change = random() % 8; change == 0) {
    items.erase(items.begin() + chosen);
  } else if (change == 1) {
    items.push_back((*tree.items())[chosen]);
  } else {
    items[chosen] = mutated(items[chosen], random);
  }
  return Tree::list(items);
}

TEST(Mutation, SurvivesInTheDescription) {
  std::mt19937 random(testing::FLAGS_gtest_random_seed);  // 0 unless it is given
  std::vector<model::Tree> trees;
  for (const char* name : {"random/zbl-exclusions.dp", "random/mixed-overflow.dp", "random/e3-tebd-modes.dp",
                           "damaged/intact.dp"}) {
    trees.push_back(model::parse_hdf5(read_file(name)));
  }
  for (const std::string name : {"linear", "exclusions", "parameters"}) {
    const std::string archive = read_file("random/" + name + ".pth");
    model::Zip zip(archive);
    const auto read_storage = [&](const std::string& key) { return zip.read(concat(name, "/data/", key)); };
    trees.push_back(model::describe_modules(model::parse_pickle(zip.read(name + "/data.pkl"), read_storage)));
  }
  for (const model::Tree& tree : trees) {
    int refusals = 0;
    for (int mutant = 0; mutant < 500; ++mutant) {
      const model::Tree changed = model::Tree::map({{"model", mutated(tree.entries()->at("model"), random)}});
      const auto read = [&] {
        model::Model model = model::read_tree(changed, "");
        validate(model);
      };
      refusals += refuses(read, "") ? 1 : 0;
    }
    EXPECT_GT(refusals, 100);
    EXPECT_LT(refusals, 500);
  }
}

}  // namespace
}  // namespace dptab::test
