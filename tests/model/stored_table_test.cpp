#include "model/stored_table.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "tests/support/errors.h"

namespace dptab::test {
namespace {

constexpr int kChannels = 2;

// The value and two derivatives of the function that is tabulated.
std::array<double, 3> wave(double x, int channel) {
  const double k = 0.05 * (channel + 1), phase = k * x + channel;
  return {std::sin(phase), k * std::cos(phase), -k * k * std::sin(phase)};
}

// Lays out and fits the rows as `dp compress` does, with its rounding in Real and its wrong widths.
template <class Real>
StoredTable compress(bool angular, Real lower, Real upper, double fine, Real extrapolate = 5) {
  const double coarse = 10 * fine;
  const Real max = extrapolate * upper;
  std::vector<double> knots;
  const auto add_run = [&](Real start, Real end, double stride) {
    for (int i = 0; i < std::ceil((end - start) / Real(stride)); ++i) knots.push_back(start + i * stride);
    return (end - start) / Real(stride);
  };
  const Real below = angular ? add_run(-max, lower, coarse) : 0;
  const Real middle = add_run(lower, upper, fine);
  const Real above = add_run(upper, max, coarse);
  knots.push_back(max);
  const int rows = int(middle + (angular ? 2 : 1) * above), first_fine = angular ? int(below) + 1 : 0;

  StoredTable table = {
      angular, {lower, upper, max, Real(fine), Real(coarse), -1}, Matrix::zeros(rows, 6 * kChannels)};
  for (int row = 0; row < rows; ++row) {
    const double h = row >= first_fine && row < first_fine + int(middle) ? fine : coarse;
    for (int channel = 0; channel < kChannels; ++channel) {
      const auto [f0, d0, c0] = wave(knots[row], channel);
      const auto [f1, d1, c1] = wave(knots[row + 1], channel);
      const std::array a = {
          f0,
          d0,
          c0 / 2,
          (20 * (f1 - f0) - (12 * d0 + 8 * d1) * h - (3 * c0 - c1) * h * h) / (2 * std::pow(h, 3)),
          (-30 * (f1 - f0) + (16 * d0 + 14 * d1) * h + (3 * c0 - 2 * c1) * h * h) / (2 * std::pow(h, 4)),
          (12 * (f1 - f0) - 6 * (d0 + d1) * h + (c1 - c0) * h * h) / (2 * std::pow(h, 5))};
      std::copy(a.begin(), a.end(), table.coefficients[row].subspan(size_t{6} * channel).begin());
    }
  }
  return table;
}

// In every row, and up to one coarse row short of max.
void expect_wave(StoredTable table) {
  validate_and_repair(table, kChannels);
  const std::vector<double> ends = knots(table);
  ASSERT_EQ(ends.front(), table.angular ? -table.info[2] : table.info[0]);
  ASSERT_GT(ends.back(), table.info[2] - 3.01 * table.info[4]);
  std::vector<double> x = ends;
  for (size_t i = 1; i < ends.size(); ++i) {
    ASSERT_GT(ends[i], ends[i - 1]);
    x.push_back(0.3 * ends[i - 1] + 0.7 * ends[i]);
  }
  const Samples samples = evaluate(table, x);
  for (int64_t i = 0; i < std::ssize(x); ++i) {
    for (int channel = 0; channel < kChannels; ++channel) {
      ASSERT_NEAR(samples.values(i, channel), wave(x[i], channel)[0], 1e-4) << "at " << x[i];
      ASSERT_NEAR(samples.slopes(i, channel), wave(x[i], channel)[1], 1e-4) << "at " << x[i];
    }
  }
}

TEST(StoredTable, GivesTheFittedFunctionWhateverTheStep) {
  for (double step : {0.01, 0.02, 0.003, 0.007, 0.03, 0.035, 0.06, 0.07, 0.09, 0.1, 0.0123456}) {
    for (int upper = 2; upper <= 23; ++upper) {
      SCOPED_TRACE(concat("step ", step, ", upper ", upper));
      expect_wave(compress<double>(false, -1, upper, step));
      expect_wave(compress<float>(false, -1, upper, step));
      expect_wave(compress<double>(true, -upper, upper, step * 10));
      expect_wave(compress<float>(true, -upper, upper, step * 10));
    }
  }
}

TEST(StoredTable, ServesATableWithoutCoarseRows) {
  expect_wave(compress<double>(false, -1, 4, 0.01, 1));
  expect_wave(compress<double>(true, -4, 4, 0.1, 1));
}

TEST(StoredTable, RestoresStridesThatWereRoundedToFloat32) {
  StoredTable table = compress<float>(false, -1, 4, 0.01);
  ASSERT_NE(table.info[4], 0.1);
  validate_and_repair(table, kChannels);
  EXPECT_EQ(table.info[3], 0.01);
  EXPECT_EQ(table.info[4], 0.1);
  EXPECT_EQ(knots(table).size(), 661);
}

TEST(StoredTable, GoesOnLinearlyOutsideItsRange) {
  StoredTable table = compress<double>(false, -1, 4, 0.01);
  validate_and_repair(table, kChannels);
  const Samples samples = evaluate(table, std::vector<double>{-3, 27});
  EXPECT_NEAR(samples.values(0, 1), wave(-1, 1)[0] - 2 * wave(-1, 1)[1], 1e-10);
  EXPECT_NEAR(samples.values(1, 1), wave(20, 1)[0] + 7 * wave(20, 1)[1], 1e-10);
  EXPECT_NEAR(samples.slopes(1, 1), wave(20, 1)[1], 1e-10);
}

TEST(StoredTable, RejectsTableShorterThanItsRange) {
  for (bool angular : {false, true}) {
    StoredTable table = compress<float>(angular, -4, 4, 0.01);
    table.coefficients = Matrix::zeros(table.coefficients.rows - 1, table.coefficients.columns);
    EXPECT_TRUE(refuses([&] { validate_and_repair(table, kChannels); }, angular ? "need 1120" : "need 960"));
  }
}

TEST(StoredTable, RejectsDamage) {
  const auto refuses_after = [](auto damage, const char* words) {
    StoredTable table = compress<double>(false, -1, 4, 0.1);
    damage(table);
    return refuses([&] { validate_and_repair(table, kChannels); }, words);
  };
  EXPECT_TRUE(refuses_after([](StoredTable& table) { table.info.resize(3); }, "3 values"));
  EXPECT_TRUE(refuses_after([](StoredTable& table) { table.info[1] = std::nan(""); }, "finite"));
  EXPECT_TRUE(refuses_after([](StoredTable& table) { table.info[0] = 5; }, "lower"));
  EXPECT_TRUE(refuses_after([](StoredTable& table) { table.info[3] = 0; }, "stride"));
  EXPECT_TRUE(refuses_after([](StoredTable& table) { table.info[3] = 0.2; }, "strides"));
  EXPECT_TRUE(refuses_after([](StoredTable& table) { table.info[3] = table.info[4] = 1e300; }, "strides"));
  EXPECT_TRUE(refuses_after([](StoredTable& table) { table.info[3] = 1e-320; }, "rows"));
  EXPECT_TRUE(refuses_after([](StoredTable& table) { table.info[2] += 0x1p32; }, "rows"));
  EXPECT_TRUE(
      refuses_after([](StoredTable& table) { table.coefficients = Matrix::zeros(66, 6); }, "columns"));
  EXPECT_TRUE(refuses_after([](StoredTable& table) { table.coefficients.values.pop_back(); }, "values"));
  EXPECT_TRUE(refuses_after([](StoredTable& table) { table.coefficients(3, 3) = std::nan(""); }, "finite"));
}

}  // namespace
}  // namespace dptab::test
