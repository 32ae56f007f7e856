#include "kernels/size.h"

#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "kernels/view.h"
#include "tests/support/errors.h"

namespace dptab::test {
namespace {

static_assert((Size(65537) * 65537).get() == 4'295'098'369);
static_assert(!(Size(INT64_MAX) + 1).valid());

TEST(Size, MultipliesPast32Bits) {
  EXPECT_EQ((Size(65537) * 65537).get(), 4'295'098'369);
  EXPECT_EQ((Size(32) * 400 * 80 * 4096).get(), 4'194'304'000);
  EXPECT_EQ((Size(46340) * 46340).get(), 2'147'395'600);
  EXPECT_EQ((Size(46341) * 46341).get(), 2'147'488'281);
}

TEST(Size, RefusesResultsPast63Bits) {
  EXPECT_EQ((Size(3'037'000'499) * 3'037'000'499).get(), 9'223'372'030'926'249'001);
  EXPECT_TRUE(refuses([] { (Size(3'037'000'500) * 3'037'000'500).get(); }, "too large"));
  EXPECT_FALSE((Size(int64_t{1} << 32) * (int64_t{1} << 32)).valid());
  EXPECT_FALSE(Size(UINT64_MAX).valid());
  EXPECT_FALSE(Size(INT64_MAX).rounded_up_to(2).valid());
}

TEST(Size, StaysInvalid) {
  EXPECT_FALSE((Size(-1) * 0).valid());
  EXPECT_FALSE((Size(-2) * -3).valid());
  EXPECT_FALSE((Size(5) + -1).valid());
  EXPECT_FALSE(Size(-8).groups_of(4).valid());
  EXPECT_FALSE(Size(8).groups_of(0).valid());
}

TEST(Size, AgreesWith128BitArithmetic) {
  std::mt19937_64 random(1);
  const auto draw = [&] {
    const uint64_t bits = random();
    return int64_t(bits >> (1 + random() % 63));
  };
  const auto agrees = [](Size found, __int128 exact) {
    return found.valid() ? found.get() == exact : exact > INT64_MAX;
  };
  for (int i = 0; i < 100000; ++i) {
    const int64_t a = draw(), b = draw();
    const __int128 wide = a;
    ASSERT_TRUE(agrees(Size(a) * b, wide * b) && agrees(Size(a) + b, wide + b)) << a << ", " << b;
    ASSERT_TRUE(b == 0 || agrees(Size(a).rounded_up_to(b), (wide + b - 1) / b * b)) << a << ", " << b;
  }
}

TEST(View, GivesRows) {
  std::vector<int> values = {1, 2, 3, 4, 5, 6};
  const View<int> view(values, 2, 3);
  EXPECT_EQ(view[1].size(), 3);
  EXPECT_EQ(view[1][0], 4);
  EXPECT_EQ(View<int>().rows(), 0);
}

TEST(View, RefusesAShapeThatDoesNotFit) {
  std::vector<int> values(6);
  EXPECT_TRUE(refuses([&] { View<int>(values, 7, 1); }, "6 values cannot have the shape 7 x 1"));
  EXPECT_TRUE(refuses([&] { View<int>(values, 1, 5); }, "shape"));
  EXPECT_TRUE(refuses([&] { View<int>(values, -2, -3); }, "negative"));
  // The product is 6 modulo 2^64.
  EXPECT_TRUE(refuses([&] { View<int>(values, 11, 1'676'976'733'973'595'602); }, "too large"));
}

}  // namespace
}  // namespace dptab::test
