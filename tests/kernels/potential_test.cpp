#include "kernels/potential.h"

#include <cmath>
#include <functional>

#include "kernels/limits.h"
#include "tests/support/errors.h"

namespace dptab::test {
namespace {

// One element whose energy is the sum of one constant table.
Potential::Contents smallest() {
  const Term term{.kind = TermKind::radial,
                  .selection = {4, 10, {10}},
                  .channels = 1,
                  .powers = 8,
                  .tables = {{{limits::kContact, 4}, Matrix::zeros(8, 1)}},
                  .base = Matrix::zeros(1, 1),
                  .offsets = Matrix::zeros(1, 1),
                  .ignored = {0},
                  .runs = {{0, 0, 1, 0}}};
  const Part part{{term}, 1, {{{1, 1, {1}}, {0}, {1}, {}, false}}, {1}};
  return {.elements = {{.recipes = {{{limits::kContact}, {part}}}}}};
}

TEST(Potential, CannotBeBuiltFromInconsistentParts) {
  EXPECT_EQ(Potential(smallest()).cutoff(), 4);
  const auto refused = [](const std::function<void(Part&, Term&)>& damage, const char* words) {
    Potential::Contents contents = smallest();
    Part& part = contents.elements[0].recipes[0].parts[0];
    damage(part, part.terms[0]);
    return refuses([&] { const Potential potential(contents); }, words);
  };
  EXPECT_TRUE(
      refused([](Part&, Term& term) { term.tables[0].coefficients.values.pop_back(); }, "a table has 7"));
  EXPECT_TRUE(refused([](Part&, Term& term) { term.tables[0].coefficients.values[3] = NAN; }, "not finite"));
  EXPECT_TRUE(refused([](Part&, Term& term) { term.tables[0].knots = {4, 4}; }, "do not rise"));
  EXPECT_TRUE(refused([](Part&, Term& term) { term.tables[0].knots = {1, 4}; }, "does not reach"));
  EXPECT_TRUE(refused([](Part&, Term& term) { term.tables.clear(); }, "list of tables"));
  EXPECT_TRUE(refused([](Part&, Term& term) { term.runs[0].count = 2; }, "outside its table"));
  EXPECT_TRUE(refused([](Part&, Term& term) { term.runs[0].first = -1; }, "negative"));
  EXPECT_TRUE(refused([](Part&, Term& term) { term.runs.clear(); }, "do not cover"));
  EXPECT_TRUE(refused([](Part& part, Term&) { part.output.push_back(1); }, "last layer"));
  EXPECT_TRUE(refused([](Part& part, Term&) { part.features = 2; }, "inputs"));
}

TEST(Formulas, FindRowNeverLeavesTheTable) {
  const double knots[] = {0, 1, 2, 4, 8, 16};
  const std::pair<double, int> cases[] = {{-INFINITY, 0}, {NAN, 0}, {0.5, 0}, {1, 1},
                                          {3, 2},         {7.9, 3}, {16, 4},  {INFINITY, 4}};
  for (const auto& [x, row] : cases) EXPECT_EQ(find_row(knots, 5, x), row) << x;
}

template <ActivationKind kKind>
void expect_activation(long double (*exact)(long double)) {
  for (int step = -4000; step <= 4000; ++step) {
    const double x = std::sinh(step / 600.0) + 1e-3;
    const auto value = static_cast<double>(exact(x));
    const auto slope = static_cast<double>((exact(x + 1e-6L) - exact(x - 1e-6L)) / 2e-6L);
    const double size = 1 + std::abs(value);
    ASSERT_NEAR(activate<kKind>(x, 3.0).value, value, 1e-15 * size) << x;
    ASSERT_NEAR(activate<kKind>(x, 3.0).slope, slope, 1e-9) << x;
    ASSERT_NEAR(activate<kKind>(static_cast<float>(x), 3.0F).value, value, 3e-7 * size) << x;
    ASSERT_NEAR(activate<kKind>(static_cast<float>(x), 3.0F).slope, slope, 1e-6) << x;
  }
}

long double exact_logistic(long double x) { return 1 / (1 + std::exp(-x)); }

TEST(Activations, MatchTheCLibrary) {
  using Kind = ActivationKind;
  expect_activation<Kind::tanh>([](long double x) { return std::tanh(x); });
  expect_activation<Kind::sigmoid>(exact_logistic);
  expect_activation<Kind::softplus>([](long double x) { return std::log1p(std::exp(x)); });
  expect_activation<Kind::silu>([](long double x) { return x * exact_logistic(x); });
  expect_activation<Kind::relu6>([](long double x) { return std::fmin(std::fmax(x, 0.0L), 6.0L); });
  expect_activation<Kind::gelu>([](long double x) {
    return x / 2 * (1 + std::tanh(std::sqrt(2 / std::acos(-1.0L)) * (x + 0.044715L * x * x * x)));
  });
  expect_activation<Kind::silut>([](long double x) {
    const long double gate = exact_logistic(3);
    return x < 3 ? x * exact_logistic(x) : 3 * gate + std::tanh(gate * (4 - 3 * gate) * (x - 3));
  });
}

}  // namespace
}  // namespace dptab::test
