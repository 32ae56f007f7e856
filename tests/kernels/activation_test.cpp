#include "kernels/activation.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

namespace dptab::test {
namespace {

template <class T>
void expect_library_values() {
  const double tolerance = 8 * std::numeric_limits<T>::epsilon();
  for (int step = -4000; step <= 4000; ++step) {
    const T x = static_cast<T>(std::sinh(step / 400.0) / 10);
    const double exact = x;
    const double gate = 1 / (1 + std::exp(-exact));
    ASSERT_NEAR(hyperbolic_tangent(x).value, std::tanh(exact), tolerance) << x;
    ASSERT_NEAR(hyperbolic_tangent(x).slope, 1 - std::pow(std::tanh(exact), 2), tolerance) << x;
    ASSERT_NEAR(logistic(x).value, gate, tolerance) << x;
    ASSERT_NEAR(logistic(x).slope, gate * (1 - gate), tolerance) << x;
    ASSERT_NEAR(softplus(x).value, std::fmax(exact, 0) + std::log1p(std::exp(-std::abs(exact))),
                tolerance * std::fmax(exact, 1))
        << x;
  }
}

TEST(Activation, MatchesTheCLibraryFromZeroToFarBeyondSaturation) {
  expect_library_values<float>();
  expect_library_values<double>();
}

}  // namespace
}  // namespace dptab::test
