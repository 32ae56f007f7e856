// What every back end must do. The program that links this defines the rig.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "tests/kernels/operators/problem.h"
#include "tests/kernels/operators/rig.h"
#include "tests/support/errors.h"

namespace dptab::test {
namespace {

using namespace operators;

constexpr std::array kOperators = {Operator::se_a, Operator::se_atten, Operator::se_t, Operator::se_t_tebd,
                                   Operator::se_r};
constexpr std::array kPasses = {Pass::forward, Pass::grad, Pass::grad_grad};
constexpr double kInfinity = std::numeric_limits<double>::infinity();

void expect_close(const Array& found, const Array& expected, double tolerance) {
  ASSERT_EQ(found.shape, expected.shape);
  double scale = 1;
  for (double value : expected.values) scale = std::max(scale, std::abs(value));
  for (size_t i = 0; i < found.values.size(); ++i) {
    ASSERT_NEAR(found.values[i], expected.values[i], tolerance * scale) << "element " << i;
  }
}

double dot(const Array& a, const Array& b) {
  return std::inner_product(a.values.begin(), a.values.end(), b.values.begin(), 0.0);
}

Array descriptor(const Problem& problem) { return run(problem, Pass::forward).at("descriptor"); }

class Operators : public testing::Test {
 protected:
  void SetUp() override {
    if (rig() == nullptr) GTEST_SKIP() << "no device";
  }

  void for_each_problem(Extents extents, const std::function<void(Problem&)>& check) {
    for (Operator op : kOperators) {
      for (Element element : {Element::float32, Element::float64}) {
        Problem problem = random_problem(op, element, extents, random_);
        SCOPED_TRACE(
            concat(problem.label(), " ", extents.atoms, " x ", extents.slots, " x ", extents.channels));
        check(problem);
      }
    }
  }

  // Expects a refusal that names the argument and says `words`, for each argument of each pass.
  void expect_refusal_of_each(const std::string& words, const std::function<void(Output&)>& spoil) {
    for_each_problem({}, [&](const Problem& problem) {
      for (Pass pass : kPasses) {
        for (const std::string& name : problem.arguments(pass)) {
          const auto attempt = [&] { run(problem, pass, [&](Tensors& tensors) { spoil(tensors[name]); }); };
          EXPECT_TRUE(refuses(attempt, name + " "));
          EXPECT_TRUE(refuses(attempt, words)) << name;
        }
      }
    });
  }

  static void expect_refusal(const Problem& problem, const std::string& words) {
    for (Pass pass : kPasses) EXPECT_TRUE(refuses([&] { run(problem, pass); }, words));
  }

  std::mt19937 random_{1};
};

TEST_F(Operators, MatchRecordedOutputOfDeepmdKit) {
  const std::vector<Problem> problems = recorded_problems();
  ASSERT_EQ(problems.size(), 14);
  for (const Problem& problem : problems) {
    for (Pass pass : kPasses) {
      for (const auto& [name, found] : run(problem, pass)) {
        SCOPED_TRACE(problem.label() + " " + name);
        expect_close(found, problem.arrays.at(name), problem.tolerance());
      }
    }
  }
}

// Each input in turn moves along its cotangent. In se_t the gradients of em_x and em belong together.
TEST_F(Operators, GradMatchesFiniteDifferences) {
  for (Operator op : kOperators) {
    const Problem problem = random_problem(op, Element::float64, {2, 4, 7}, random_);
    const Arrays gradients = run(problem, Pass::grad);
    for (const std::string input : {"em_x", "em", "two_embed"}) {
      if (!gradients.contains("gradients." + input) || (op == Operator::se_t && input == "em")) continue;
      for (size_t i = 0; i < problem.arrays.at(input).values.size(); i += input == "two_embed" ? 5 : 1) {
        const auto loss = [&](double step) {
          Problem moved = problem;
          moved.arrays[input].values[i] += step;
          return dot(descriptor(moved), problem.arrays.at("dy"));
        };
        double slope = gradients.at("gradients." + input).values[i];
        if (op == Operator::se_t) slope += gradients.at("gradients.em").values[i];
        EXPECT_NEAR(slope, (loss(1e-5) - loss(-1e-5)) / 2e-5, 1e-7) << name(op) << " " << input << " " << i;
      }
    }
  }
}

TEST_F(Operators, GradGradMatchesFiniteDifferences) {
  for (Operator op : kOperators) {
    const Problem problem = random_problem(op, Element::float64, {2, 2, 3}, random_);
    const Array dz_dy = run(problem, Pass::grad_grad).at("dz_dy");
    for (size_t i = 0; i < dz_dy.values.size(); ++i) {
      const auto loss = [&](double step) {
        Problem moved = problem;
        moved.arrays["dy"].values[i] += step;
        double sum = 0;
        for (const auto& [name, gradient] : run(moved, Pass::grad)) {
          sum += dot(gradient, problem.arrays.at("cotangents" + name.substr(name.find('.'))));
        }
        return sum;
      };
      EXPECT_NEAR(dz_dy.values[i], (loss(1e-3) - loss(-1e-3)) / 2e-3, 1e-9) << name(op) << " " << i;
    }
  }
}

// Forward follows the definitions, and grad and grad-grad are transposes of each other.
TEST_F(Operators, AreConsistentAtAnyShape) {
  std::vector<Extents> shapes = {{0, 3, 2},  {3, 0, 2},  {1, 1, 1},  {1, 2, 1024},
                                 {70, 3, 4}, {1, 35, 3}, {9, 9, 130}};
  for (int i = 0; i < 12; ++i) {
    shapes.push_back({int64_t(1 + random_() % 5), int64_t(1 + random_() % 8), int64_t(1 + random_() % 70)});
  }
  for (Extents extents : shapes) {
    for_each_problem(extents, [](const Problem& problem) {
      expect_close(descriptor(problem), plain_forward(problem), problem.tolerance());
      const Array dz_dy = run(problem, Pass::grad_grad).at("dz_dy");
      double backward = 0;
      for (const auto& [name, gradient] : run(problem, Pass::grad)) {
        backward += dot(gradient, problem.arrays.at("cotangents" + name.substr(name.find('.'))));
      }
      EXPECT_NEAR(backward, dot(dz_dy, problem.arrays.at("dy")),
                  problem.tolerance() * std::sqrt(dot(dz_dy, dz_dy)));
    });
  }
}

TEST_F(Operators, SortedPaddingGivesTheSameDescriptor) {
  for (Problem& problem : recorded_problems()) {
    if (!problem.is_sorted) continue;
    problem.is_sorted = false;
    expect_close(descriptor(problem), problem.arrays.at("descriptor"), problem.tolerance());
  }
}

TEST_F(Operators, TakeEmXAndTwoEmbedInAnyLayout) {
  Problem problem = random_problem(Operator::se_atten, Element::float64, {2, 3, 5}, random_);
  const Array expected = descriptor(problem);
  for (const auto& [em_x, two_embed] :
       {std::pair<Shape, Shape>{{6}, {30}}, {{2, 3}, {2, 15}}, {{2, 3, 1}, {2, 3, 5}}}) {
    problem.arrays["em_x"].shape = em_x;
    problem.arrays["two_embed"].shape = two_embed;
    expect_close(descriptor(problem), expected, problem.tolerance());
  }
}

TEST_F(Operators, TakeExplicitRowMajorStrides) {
  const Problem problem = random_problem(Operator::se_a, Element::float64, {2, 3, 5}, random_);
  const Arrays found = run(problem, Pass::forward, [](Tensors& tensors) {
    tensors["em"].strides = {12, 4, 1};
    tensors["em_x"].strides = {1, 99};
  });
  expect_close(found.at("descriptor"), plain_forward(problem), problem.tolerance());
}

// Only the slot's own atom is affected. A row index from such a value would hit a canary or fault.
TEST_F(Operators, NeverTurnNanOrInfinityIntoAnIndex) {
  for (double bad : {std::nan(""), kInfinity, -kInfinity, 1e30, -1e30}) {
    for_each_problem({}, [&](Problem& problem) {
      for (Pass pass : kPasses) {
        Problem spoilt = problem;
        spoilt.x()[0] = bad;
        const Arrays clean = run(problem, pass);
        for (const auto& [name, found] : run(spoilt, pass)) {
          const size_t half = found.values.size() / 2;
          for (size_t i = half; i < 2 * half; ++i) {
            EXPECT_NEAR(found.values[i], clean.at(name).values[i], 100 * problem.tolerance()) << name;
          }
          EXPECT_TRUE(!std::isnan(bad) || std::isnan(found.values[0])) << name;
        }
      }
    });
  }
}

// With these strides the quotient of the last number below max rounds up to the row count.
TEST_F(Operators, StayInsideTheTableJustBelowItsEnd) {
  for_each_problem({1, 1, 2}, [](Problem& problem) {
    problem.arrays["table_info"].values = {-1, 1, 3, 0.01, 0.1};
    const int64_t rows = problem.angular() ? 240 : 220;
    problem.arrays["table"] = {{rows, 12}, std::vector<double>(rows * 12, 1)};
    const bool single = problem.element == Element::float32;
    for (double x : {single ? std::nextafter(3.0F, 0.0F) : std::nextafter(3.0, 0.0), 3.0}) {
      std::fill(problem.x().begin(), problem.x().end(), x);
      for (double value : descriptor(problem).values) EXPECT_TRUE(std::isfinite(value));
    }
  });
}

TEST_F(Operators, ServeTablesWithOneRunOfRows) {
  for (const auto& info : {std::vector<double>{-2, 2, 2, 0.5, 9}, {0, 0, 2, 9, 0.5}}) {
    for_each_problem({3, 5, 2}, [&](Problem& problem) {
      problem.arrays["table_info"].values = info;
      expect_close(descriptor(problem), plain_forward(problem), problem.tolerance());
    });
  }
}

TEST_F(Operators, RefuseTwoEmbedOfOneElement) {
  Problem problem = random_problem(Operator::se_atten, Element::float64, {1, 3, 2}, random_);
  ASSERT_EQ(problem.arrays["em"].shape, (Shape{1, 3, 4}));
  problem.arrays["two_embed"].shape = {1, 1};
  expect_refusal(problem,
                 "two_embed has 1 elements in the shape [1, 1], but em of the shape [1, 3, 4] needs 6");
}

TEST_F(Operators, RefuseMemoryOneElementShort) {
  expect_refusal_of_each("memory for only", [](Output& tensor) { --tensor.capacity; });
}

TEST_F(Operators, RefuseAnyAxisOneShort) {
  for_each_problem({}, [](const Problem& problem) {
    for (Pass pass : kPasses) {
      for (const std::string& name : problem.arguments(pass)) {
        for (size_t axis = 0; axis < problem.arrays.at(name).shape.size(); ++axis) {
          Problem spoilt = problem;
          --spoilt.arrays[name].shape[axis];
          // The others are measured against em, so one of them may get the blame.
          EXPECT_TRUE(refuses([&] { run(spoilt, pass); }, name == "em" ? "shape" : name + " has")) << name;
        }
      }
    }
  });
}

TEST_F(Operators, RefuseAnotherRank) {
  expect_refusal_of_each("has rank", [](Output& tensor) { tensor.shape.resize(5, 1); });
  expect_refusal_of_each("has rank 0", [](Output& tensor) { tensor.shape.clear(); });
}

TEST_F(Operators, RefuseAnotherElementType) {
  expect_refusal_of_each("holds float32", [](Output& tensor) {
    tensor.element = tensor.element == Element::float32 ? Element::float64 : Element::float32;
  });
}

TEST_F(Operators, RefuseAnotherDevice) {
  expect_refusal_of_each("is on HIP device 99", [](Output& tensor) { tensor.device = {Device::hip, 99}; });
}

TEST_F(Operators, RefuseGaps) {
  expect_refusal_of_each("not contiguous",
                         [](Output& tensor) { tensor.strides.assign(tensor.shape.size(), 2); });
}

TEST_F(Operators, RefuseMissingMisalignedAndNullArguments) {
  for_each_problem({}, [](const Problem& problem) {
    EXPECT_TRUE(
        refuses([&] { run(problem, Pass::grad, [](Tensors& all) { all["dy"] = {}; }); }, "dy is missing"));
  });
  expect_refusal_of_each("memory for only 0", [](Output& tensor) { tensor.data = nullptr; });
  expect_refusal_of_each("not aligned",
                         [](Output& tensor) { tensor.data = static_cast<char*>(tensor.data) + 1; });
}

TEST_F(Operators, RefuseExtentsThatAreNegativeOrWrap) {
  expect_refusal_of_each("negative", [](Output& tensor) { tensor.shape[0] = -1; });
  expect_refusal_of_each("too large", [](Output& tensor) { tensor.shape[0] += int64_t{1} << 62; });
  expect_refusal_of_each("memory for only", [](Output& tensor) { tensor.shape[0] += int64_t{1} << 32; });
}

TEST_F(Operators, RefuseAnOutputThatOverlapsAnotherArgument) {
  const Problem problem = random_problem(Operator::se_a, Element::float64, {}, random_);
  for (const char* other : {"em", "dy", "gradients.em"}) {
    const auto alias = [&](Tensors& all) {
      all["gradients.em_x"].data = static_cast<double*>(all[other].data) + 1;
    };
    EXPECT_TRUE(refuses([&] { run(problem, Pass::grad, alias); }, "overlaps"));
  }
}

TEST_F(Operators, RefuseArgumentsOfAnotherOperator) {
  Problem gated = random_problem(Operator::se_atten, Element::float64, {}, random_);
  gated.op = Operator::se_a;
  expect_refusal(gated, "two_embed was given");
  Problem radial = random_problem(Operator::se_r, Element::float64, {}, random_);
  radial.is_sorted = true;
  expect_refusal(radial, "is_sorted was set");
}

TEST_F(Operators, RefuseBadChannelCounts) {
  for_each_problem({}, [](Problem& problem) {
    for (int64_t channels : {int64_t{0}, int64_t{-1}, INT64_MAX}) {
      problem.channels = channels;
      expect_refusal(problem, "channels");
    }
  });
}

TEST_F(Operators, RefuseBadTableInfo) {
  struct Damage {
    int index;
    double value;
    const char* words;
  };
  std::vector<Damage> damages = {{0, 1.5, "lower <= upper"}, {1, 3, "upper <= max"}, {3, 0, "positive"},
                                 {4, -0.5, "positive"},      {3, 1e-30, "rows"},     {2, 1e38, "rows"},
                                 {3, 0x1p-31, "rows"},       {4, 0.4, "rows"}};
  for (int index = 0; index < 5; ++index) {
    for (double bad : {std::nan(""), kInfinity}) damages.push_back({index, bad, "finite"});
  }
  for (const Damage& damage : damages) {
    for_each_problem({}, [&](Problem& problem) {
      problem.arrays["table_info"].values[damage.index] = damage.value;
      expect_refusal(problem, damage.words);
    });
  }
  Problem angular = random_problem(Operator::se_t, Element::float64, {}, random_);
  angular.arrays["table_info"].values[0] = -3;
  expect_refusal(angular, "-max <= lower");
}

}  // namespace
}  // namespace dptab::test
