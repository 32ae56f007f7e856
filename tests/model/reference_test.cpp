#include "model/reference.h"

#include "model/formats/read.h"
#include "tests/support/samples.h"

namespace dptab::test {
namespace {

class Reference : public testing::TestWithParam<Recording> {};

TEST_P(Reference, MatchesDeePMDKit) {
  const model::Model model = model::read_model(GetParam().model);
  EXPECT_TRUE(agree(evaluate_reference(model, GetParam().configuration()), GetParam().expected(),
                    model.single_precision ? 2e-4 : 1e-6));
}

INSTANTIATE_TEST_SUITE_P(Recorded, Reference, testing::ValuesIn(recordings()),
                         [](const auto& info) { return test_name(info.param.name); });

}  // namespace
}  // namespace dptab::test
