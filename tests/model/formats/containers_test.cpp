#include <cmath>

#include "model/formats/containers/parsers.h"
#include "model/formats/containers/zip.h"
#include "model/formats/read.h"
#include "tests/support/errors.h"

namespace dptab::test {
namespace {

using namespace std::string_literals;
using model::Field;
using Numbers = std::vector<double>;

Field yaml(const std::string& text) { return Field(model::parse_yaml(text)); }

TEST(Numbers, ReadsEverySpelling) {
  for (const char* text : {"1500", "+1500.", "1.5e3", "1.5E+03", ".15e4", "1_500.0", "15000e-1"}) {
    EXPECT_EQ(model::parse_number(text), 1500) << text;
  }
  EXPECT_EQ(model::parse_number("-.inf"), -INFINITY);
  EXPECT_TRUE(std::isnan(model::parse_number(".nan").value_or(0)));
  for (const char* text : {"", "-", ".", "1,5", "1.5x", "--1", "1e999", "In", "Na"}) {
    EXPECT_FALSE(model::parse_number(text)) << text;
  }
}

TEST(Yaml, KeepsElementsThatLookLikeFlagsAsText) {
  const Field root = yaml("names: [N, Y, No, '1']\nflag: No");
  for (const Field& name : root["names"].items()) EXPECT_NE(name.tree().text(), nullptr);
  EXPECT_FALSE(root["flag"].flag());
}

TEST(Yaml, ReadsArraysWithAliasesAndRoundsFloat32) {
  const model::Array array =
      yaml("{value: [&row [0.1, 2], *row], dtype: float32, '@class': np.ndarray}").array();
  EXPECT_EQ(array.shape, (std::vector<int64_t>{2, 2}));
  EXPECT_EQ(array.values, (Numbers{0.1F, 2, 0.1F, 2}));
  EXPECT_TRUE(array.single);
}

TEST(Yaml, ReadsRunsOfNumbersAmongOtherItems) {
  const Field root = yaml("a:\n- - 1\n  - 2\n  - 3 # note\n- - 4\r\n  - -5\r\n  - 6\nb:\n- 7\n- null\n- 8");
  EXPECT_EQ(root["a"].array().shape, (std::vector<int64_t>{2, 3}));
  EXPECT_EQ(root["a"].values(6), (Numbers{1, 2, 3, 4, -5, 6}));
  EXPECT_EQ(root["b"].items().at(2).number(), 8);
  EXPECT_TRUE(refuses([] { yaml("a:\n- 1\n- 2\n- 3\na: 4"); }, "line 5"));
  EXPECT_TRUE(refuses([] { yaml("a:\n- 1\n  - 2\n"); }, "line 3"));
}

TEST(Yaml, NamesTheLineOrPlaceOfAFault) {
  EXPECT_TRUE(refuses([] { yaml("a: 1\nb: [1, 2\nc: 3"); }, "line 3"));
  EXPECT_TRUE(refuses([] { yaml("a: 1\na: 2"); }, "line 2: the key 'a' is given twice"));
  EXPECT_TRUE(refuses([] { yaml("a: [[1, 2], [3]]")["a"].array(); }, "a has rows of different lengths"));
  EXPECT_TRUE(
      refuses([] { yaml("a: {b: [x]}")["a"]["b"].items()[0].number(); }, "a.b[0] is 'x', expected a number"));
}

TEST(Yaml, BoundsNestingAndAliases) {
  EXPECT_TRUE(refuses([] { yaml(std::string(1000, '[') + std::string(1000, ']')); }, "nesting"));
  EXPECT_TRUE(refuses([] { yaml("&a [*a]"); }, "alias"));
  std::string wide = "k0: &k0 [1, 1]\n";
  std::string deep = wide;
  for (int k = 1; k < 100; ++k) {
    wide += concat("k", k, ": &k", k, " [*k", k - 1, ", *k", k - 1, "]\n");
    deep += concat("k", k, ": &k", k, " [*k", k - 1, "]\n");
  }
  EXPECT_TRUE(refuses([&] { yaml(wide); }, "expand"));
  EXPECT_TRUE(refuses([&] { yaml(deep); }, "nesting"));
}

TEST(Json, ReadsWhatPythonWrites) {
  const Field root(model::parse_json(R"({"a": [-Infinity, 1e-05, 3], "b": null, "c": "\u0041"})"));
  EXPECT_EQ(root["a"].values(3), (Numbers{-INFINITY, 1e-5, 3}));
  EXPECT_FALSE(root["b"]);
  EXPECT_EQ(root["c"].text(), "A");
  EXPECT_TRUE(refuses([] { model::parse_json("{\"a\": [1,"); }, "malformed at byte 9"));
  EXPECT_TRUE(refuses([] { model::parse_json(std::string(100000, '[')); }, "nesting"));
}

Field pickle(const std::string& bytes) {
  const Numbers storage = {0, 1, 2, 3, 4, 5, 6};
  return Field(model::parse_pickle(bytes, [&](const std::string& /*key*/) {
    return std::string(reinterpret_cast<const char*>(storage.data()), storage.size() * sizeof(double));
  }));
}

Field tensor(char offset, std::array<char, 2> shape, std::array<char, 2> strides) {
  const auto pair = [](std::array<char, 2> values) { return "K"s + values[0] + "K" + values[1] + "\x86"; };
  return pickle(
      "\x80\x02"
      "ctorch._utils\n_rebuild_tensor_v2\n((Nctorch\nDoubleStorage\nX\x01\0\0\0"
      "0NNtQK"s +
      offset + pair(shape) + pair(strides) + "tR.");
}

TEST(Pickle, HonoursOffsetAndStrides) {
  EXPECT_EQ(tensor(1, {2, 3}, {3, 1}).values(6), (Numbers{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(tensor(1, {2, 3}, {1, 2}).values(6), (Numbers{1, 3, 5, 2, 4, 6}));
}

TEST(Pickle, RejectsTensorThatLeavesItsStorage) {
  EXPECT_TRUE(refuses([] { tensor(2, {2, 3}, {3, 1}); }, "larger than its storage"));
  EXPECT_TRUE(refuses([] { tensor(0, {100, 100}, {0, 0}); }, "larger than its storage"));
}

TEST(Pickle, ReadsNegativeAndLongIntegers) {
  EXPECT_EQ(pickle("(J\xff\xff\xff\xff\x8a\x05\0\0\0\0\x01\x8a\x01\xfet."s).values(3),
            (Numbers{-1, 0x1p32, -2}));
}

TEST(Pickle, TreatsAnUnknownCallAsData) { EXPECT_TRUE(pickle("cbuiltins\nexit\n)R.").entries().empty()); }

TEST(Pickle, RejectsCyclesAndEndlessSharing) {
  EXPECT_TRUE(refuses(
      [] {
        pickle(
            "]q\x01(h\x01"
            "e.");
      },
      "refers to itself"));
  std::string doubling = "N";
  for (int level = 0; level < 50; ++level) doubling += "q\x01h\x01\x86";
  EXPECT_TRUE(refuses([&] { pickle(doubling + "."); }, "expand"));
}

TEST(Zip, RejectsEveryFlippedBitOfAnEntry) {
  const std::string intact = model::read_file("damaged/intact.pth");
  const std::string name = *model::Zip(intact).folder_of("/data.pkl") + "/data/0";
  const std::string entry = model::Zip(intact).read(name);
  for (size_t bit = 0; bit < 8 * entry.size(); ++bit) {
    std::string bytes = intact;
    bytes[intact.find(entry) + bit / 8] ^= static_cast<char>(1 << bit % 8);
    ASSERT_TRUE(refuses([&] { model::Zip(bytes).read(name); }, "checksum"));
  }
}

}  // namespace
}  // namespace dptab::test
