#include "model/model.h"

#include <cmath>
#include <functional>

#include "model/formats/read.h"
#include "tests/support/errors.h"

namespace dptab::test {
namespace {

using model::Descriptor;
using model::Model;

testing::AssertionResult refused(const std::function<void(Model&, Descriptor&)>& damage, const char* words) {
  static const Model intact = model::read_model("small/tf-a-two-sided.pb");
  Model model = intact;
  damage(model, model.members[0].descriptors[0]);
  return refuses([&] { validate(model); }, words);
}

TEST(Model, RejectsShapesThatDoNotFit) {
  EXPECT_TRUE(refused([](Model& model, Descriptor&) { model.elements.pop_back(); }, "type map has 2"));
  EXPECT_TRUE(refused([](Model& model, Descriptor&) { model.members[0].nets.pop_back(); }, "fitting nets"));
  EXPECT_TRUE(
      refused([](Model& model, Descriptor&) { model.members[0].constants = {1}; }, "fitting net of O"));
  EXPECT_TRUE(refused([](Model&, Descriptor& d) { d.axis = d.channels + 1; }, "axis_neuron"));
  EXPECT_TRUE(refused([](Model&, Descriptor& d) { d.filled[4].embedding = 9; }, "embedding's number"));
  EXPECT_TRUE(refused([](Model&, Descriptor& d) { d.filled[0].gate = {1}; }, "type gate"));
  EXPECT_TRUE(refused([](Model&, Descriptor& d) { d.embeddings[0].net[1].bias.pop_back(); }, "bias"));
  EXPECT_TRUE(refused([](Model&, Descriptor& d) { d.sel[0] = 1; }, "more neighbours than it has slots"));
}

TEST(Model, RejectsValuesOutOfRange) {
  EXPECT_TRUE(refused([](Model&, Descriptor& d) { d.slots.reach = NAN; }, "rcut"));
  EXPECT_TRUE(refused([](Model&, Descriptor& d) { d.smoothing.width = 0; }, "rcut_smth"));
  EXPECT_TRUE(refused([](Model&, Descriptor& d) { d.statistics[1].radial_deviation = 0; }, "deviation"));
  EXPECT_TRUE(refused([](Model& model, Descriptor&) { model.bias[2] = INFINITY; }, "not finite"));
}

TEST(Model, ChecksAddedTablesAndCountsTheirCutoff) {
  Model model = model::read_model("random/pairtab.pth");
  EXPECT_EQ(model.cutoff(), 6);
  ++model.added_tables.at(1).grid.rows;
  EXPECT_TRUE(refuses([&] { validate(model); }, "a pair table"));
}

TEST(Model, SaysWhenAStoredTableIsNotItsNet) {
  Model model = model::read_model("small/pt-a-one-sided-compressed.pth");
  EXPECT_TRUE(model.notes.empty());
  model.members[0].descriptors[0].embeddings[0].net.back().gain[0] = 0.5;
  validate(model);
  ASSERT_EQ(model.notes.size(), 1);
  EXPECT_NE(model.notes[0].find("the nets are used"), std::string::npos);
}

}  // namespace
}  // namespace dptab::test
