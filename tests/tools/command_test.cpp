#include "tools/command.h"

#include <gtest/gtest.h>
#include <rapidjson/document.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include <set>
#include <sstream>

#include "model/compile.h"
#include "model/formats/read.h"
#include "tests/support/errors.h"
#include "tools/check.h"
#include "tools/curve.h"
#include "tools/data_file.h"
#include "tools/samples.h"

namespace dptab::tools {
namespace {

using test::refuses;

constexpr const char* kSmall = "damaged/intact.pb";
constexpr const char* kAlloy = "../../potentials/copper-gold.yaml";

struct Outcome {
  ExitCode code;
  std::string out;
  std::string err;

  rapidjson::Document json() const {
    rapidjson::Document document;
    document.Parse<rapidjson::kParseValidateEncodingFlag>(out.c_str());
    require(!document.HasParseError(), "not JSON: ", out, err);
    return document;
  }
};

Outcome dptab(const std::vector<std::string>& arguments) {
  std::ostringstream out, err;
  const ExitCode code = run_command(arguments, out, err);
  return {code, out.str(), err.str()};
}

testing::AssertionResult holds(const std::string& text, const std::string& words) {
  return testing::AssertionResult(text.find(words) != std::string::npos) << text << " lacks " << words;
}

model::Configuration read_data(const std::string& text) {
  std::istringstream file(text);
  return read_data_file(file);
}

TEST(Command, ExplainsItself) {
  for (const char* command : {"info", "check", "curve", "bench"}) {
    EXPECT_TRUE(holds(dptab({"--help"}).out, command));
    const Outcome help = dptab({command, "--help"});
    EXPECT_EQ(help.code, kSuccess);
    EXPECT_TRUE(holds(help.out, "--json"));
  }
}

TEST(Command, RefusesBadUsage) {
  const std::vector<std::vector<std::string>> lines = {{},
                                                       {"inspect", kSmall},
                                                       {"info"},
                                                       {"check", kSmall, "--precision", "half"},
                                                       {"curve", kSmall, "O"},
                                                       {"curve", kSmall, "O", "H", "--from", "nan"},
                                                       {"bench", kSmall, "--copies", "2"},
                                                       {"bench", kSmall, "--threads", "0"},
                                                       {"bench", kSmall, "--instruction-set", "MMX"}};
  for (const auto& line : lines) {
    const Outcome outcome = dptab(line);
    EXPECT_EQ(outcome.code, kBadUsage) << outcome.err;
    EXPECT_TRUE(outcome.out.empty() && !outcome.err.empty());
  }
}

TEST(Command, SaysWhyAModelCannotRun) {
  for (const char* command : {"info", "check", "bench"}) {
    const Outcome outcome = dptab({command, "damaged/few-rows.pb", "--json"});
    EXPECT_EQ(outcome.code, kRefused);
    EXPECT_TRUE(holds(outcome.err, "few-rows.pb"));
    EXPECT_TRUE(holds(outcome.json()["error"].GetString(), "10 rows"));
  }
}

TEST(Command, WritesValidJsonForAnyFileName) {
  EXPECT_STREQ(dptab({"info", "a\"\\\n\xc3\xa5", "--json"}).json()["model"].GetString(), "a\"\\\n\xc3\xa5");
  EXPECT_STREQ(dptab({"info", "a\xf0", "--json"}).json()["model"].GetString(), "a?");
}

// The expected values are those of the training input.
TEST(Info, DescribesAModel) {
  const rapidjson::Document info = dptab({"info", kAlloy, "--json"}).json();
  EXPECT_STREQ(info["elements"][1].GetString(), "Au");
  EXPECT_EQ(info["cutoff"].GetDouble(), 5);
  EXPECT_STREQ(info["default_precision"].GetString(), "double");
  EXPECT_STREQ(info["descriptors"][0]["name"].GetString(), "se_e2_a");
  EXPECT_EQ(info["descriptors"][0]["sel"][1].GetInt(), 60);
  EXPECT_EQ(info["descriptors"][0]["stored_tables"].GetInt(), 0);
  EXPECT_EQ(info["fitting"][0]["inputs"].GetInt(), 16 * 4);
  EXPECT_TRUE(holds(dptab({"info", kAlloy}).out, "Cu Au"));
}

TEST(Check, PassesTheShippedPotentials) {
  for (const auto& file : std::filesystem::directory_iterator("../../potentials")) {
    if (file.path().extension() != ".yaml" && file.path().extension() != ".pb") continue;
    const Outcome outcome = dptab({"check", file.path(), "--device", "cpu", "--atoms", "12", "--json"});
    EXPECT_EQ(outcome.code, kSuccess) << outcome.out;
    EXPECT_EQ(outcome.json()["engines"].Size(), 2 * (instruction_sets().size() + 1));
  }
}

TEST(Potentials, FormAnEnsembleOfDifferentModels) {
  std::set<double> energies;
  for (const char* member : {"", "-2", "-3"}) {
    const model::Model model = model::read_model(concat("../../potentials/copper-gold", member, ".yaml"));
    energies.insert(
        dimer_curve(model, {.elements = {"Cu", "Au"}, .from = 2.5, .points = 2}).points[0].energy);
  }
  EXPECT_EQ(energies.size(), 3);
}

TEST(Check, TakesASubsetOfElements) {
  const rapidjson::Document check =
      dptab({"check", "--elements", "Au", kAlloy, "--precision", "double", "--json"}).json();
  EXPECT_TRUE(check["passed"].GetBool());
  EXPECT_EQ(check["unchecked_types"].GetInt(), 1);
}

TEST(Check, NoticesAnEngineThatIsSlightlyWrong) {
  model::Model model = model::read_model(kAlloy);
  const std::vector<Trial> trials = make_trials(model, {0, 1}, 24, 1);
  model.members[0].scale[1] *= 1.0001;
  const auto engine = make_cpu_engine(compile(model, {0, 1}, Precision::full));
  EXPECT_GT(relative_errors(*engine, trials[0]).force, tolerance(model, Precision::full));
  EXPECT_FALSE(within_tolerance({0, std::nan(""), 0}, 1));
}

TEST(Samples, FitTheSlotsAndTheTrainingDistance) {
  for (const char* file : {kAlloy, "small/pt-atten-v2.pth", "small/pt-hybrid-a-e3.pth"}) {
    const double trained = model::read_model(file).training_distance;
    const rapidjson::Document check = dptab({"check", file, "--precision", "double", "--json"}).json();
    const auto &bulk = check["configurations"][0], &crowded = check["configurations"][2];
    EXPECT_LT(bulk["atoms_over_sel"].GetInt(), 12) << file;
    EXPECT_GE(bulk["closest_pair"].GetDouble(), trained) << file;
    EXPECT_LT(crowded["closest_pair"].GetDouble(), trained) << file;
  }
}

TEST(Samples, TakeAFewOfManyTypes) {
  EXPECT_EQ(choose_types({.types = 118}, {}), (std::vector{0, 19, 39, 59, 78, 98}));
  EXPECT_EQ(choose_types({.types = 118}, {"118", "1", "118"}), (std::vector{117, 0}));
  EXPECT_TRUE(refuses(
      [] {
        find_type({.types = 2, .elements = {"O", "H"}}, "0");
      },
      "O, H, or a number from 1 to 2"));
}

TEST(Curve, HasForcesThatAreTheSlopeOfItsEnergy) {
  const Curve curve =
      dimer_curve(model::read_model(kAlloy), {.elements = {"Cu", "2"}, .from = 2, .points = 601});
  EXPECT_EQ(curve.pair, "Cu-Au");
  EXPECT_NEAR(curve.points.back().energy, 0, 1e-12);
  for (size_t i = 1; i + 1 < curve.points.size(); ++i) {
    EXPECT_NEAR(curve.points[i].force, (curve.points[i - 1].energy - curve.points[i + 1].energy) / 0.01,
                2e-3);
  }
}

// An exponential wall with an r^-6 attraction has a hole; a Morse curve has none.
TEST(Curve, FindsTheTopOfTheBarrierAroundAHole) {
  std::vector<CurvePoint> buckingham, morse;
  for (int i = 30; i < 500; ++i) {
    const double r = i / 100.0, wall = std::exp(6 - 6 * r), e = std::exp(2.5 - r);
    buckingham.push_back({r, wall - std::pow(r, -6) / 2, 6 * wall - 3 * std::pow(r, -7)});
    morse.push_back({r, e * e - 2 * e, 2 * e * e - 2 * e});
  }
  EXPECT_NEAR(find_hole(buckingham, 1.2).value().distance, 0.71, 0.011);
  EXPECT_FALSE(find_hole(morse, 1.2));
}

TEST(Curve, PrintsCsvJsonOrSvg) {
  const Outcome csv = dptab({"curve", kAlloy, "Cu", "Au", "--points", "5", "--from", "1"});
  EXPECT_EQ(std::count(csv.out.begin(), csv.out.end(), '\n'), 6);
  EXPECT_TRUE(holds(csv.out, "\n2,"));
  EXPECT_EQ(dptab({"curve", kAlloy, "Cu", "Au", "--points", "5", "--json"}).json()["points"].Size(), 5);

  const std::string path = testing::TempDir() + concat("dptab-curve-", getpid(), ".svg");
  EXPECT_EQ(dptab({"curve", kAlloy, "Cu", "Au", "-o", path}).code, kSuccess);
  EXPECT_TRUE(holds(model::read_file(path), "<polyline"));
  std::filesystem::remove(path);
  EXPECT_TRUE(holds(as_svg({"<&>", {{1, 0, 0}, {2, 0, 0}}}), "&lt;&amp;&gt;"));
}

TEST(Curve, RefusesBadRequests) {
  EXPECT_TRUE(holds(dptab({"curve", kAlloy, "Cu", "Ag"}).err, "no element 'Ag'"));
  EXPECT_TRUE(holds(dptab({"curve", kAlloy, "Cu", "Au", "--from", "7"}).err, "must rise"));
  EXPECT_TRUE(holds(dptab({"curve", kAlloy, "Cu", "Au", "--fparam", "1"}).err, "--fparam has 1 values"));
  EXPECT_TRUE(holds(dptab({"curve", kAlloy, "Cu", "Au", "-o", "missing/curve.csv"}).err, "cannot write"));
}

TEST(Bench, GivesCopiesTheSameEnergyPerAtom) {
  const auto bench = [](const char* copies) {
    return dptab({"bench", kSmall, "--data", "damaged/water.lmp", "--copies", copies, "--seconds", "0",
                  "--device", "cpu", "--precision", "double", "--per-atom", "--single-points", "--json"})
        .json();
  };
  const rapidjson::Document one = bench("1"), eight = bench("2");
  EXPECT_EQ(eight["atoms"].GetInt(), 8 * 192);
  EXPECT_NEAR(eight["runs"][0]["energy"].GetDouble(), one["runs"][0]["energy"].GetDouble(), 1e-9);
  double shares = 0;
  for (const auto& stage : eight["stages"].GetArray()) shares += stage["share"].GetDouble();
  EXPECT_NEAR(shares, 100, 1e-9);
}

TEST(Bench, TimesBothPrecisionsOnRandomAtoms) {
  const Outcome outcome = dptab(
      {"bench", "small/tf-fparam-aparam.pb", "--atoms", "50", "--seconds", "0", "--device", "cpu", "--json"});
  EXPECT_EQ(outcome.json()["runs"].Size(), 2);
  EXPECT_TRUE(holds(outcome.err, "Timing 50 atoms"));
}

TEST(Bench, RefusesDataThatItCannotUse) {
  const auto error = [](const char* option, const char* value) {
    return dptab({"bench", kSmall, "--data", "damaged/water.lmp", option, value}).err;
  };
  EXPECT_TRUE(holds(error("--elements", "O"), "atom type 2 has no element"));
  EXPECT_TRUE(holds(error("--copies", "200"), "the limit is"));
  EXPECT_TRUE(holds(dptab({"bench", kSmall, "--data", kSmall}).err, "not a LAMMPS data file"));
}

constexpr std::string_view kHeader =
    "Title\r\n\r\n1 atoms # one\r\n-1 4 xlo xhi\r\n0 5 ylo yhi\r\n0 +6 zlo zhi\r\n";

TEST(DataFile, ReadsEachAtomStyle) {
  for (const char* atoms :
       {"Atoms # atomic\n\n7 2 1 2 3", "Atoms\n\n7 2 1 2 3 0 0 1\n\nVelocities\n\n7 0 0 0",
        "Masses\n\n1 1\n\nAtoms\n\n7 2 -0.5 1 2 3", "Atoms # molecular\r\n\r\n7 9 2 1 2 3\r\n",
        "0 0 0 xy xz yz\nAtoms\n\n7 9 2 -0.5 1 2 3 0 0 0"}) {
    const model::Configuration cell = read_data(concat(kHeader, atoms));
    EXPECT_EQ(cell.types, std::vector{1}) << atoms;
    EXPECT_EQ(cell.positions.at(0), (model::Vector{2, 2, 3})) << atoms;
    EXPECT_EQ(cell.box, (model::Vector{5, 5, 6}));
  }
}

TEST(DataFile, NamesWhatIsWrong) {
  for (const auto& fault : {std::pair{"0 1 0 xy xz yz", "triclinic"},
                            {"Atoms\n\n1 1 0 0 nan", "line 9: found 'nan'"},
                            {"Atoms # full\n\n1 1 0 0 0", "5 columns"},
                            {"Atoms\n\n1 0 0 0 0", "atom type is 0"},
                            {"Atoms # spin\n\n1 1 0 0 0", "atom style spin"},
                            {"Atoms\n", "declares 1 atoms, but has 0"},
                            {"0 0.1 zlo zhi\nAtoms\n\n1 1 0 0 0", "too small"}}) {
    EXPECT_TRUE(refuses([&] { read_data(concat(kHeader, fault.first)); }, fault.second));
  }
}

}  // namespace
}  // namespace dptab::tools
