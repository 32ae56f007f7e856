#pragma once

#include <functional>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "kernels/operators/operators.h"

namespace dptab::test {

struct Array {
  operators::Shape shape;
  std::vector<double> values;
};

// By the arguments' names in error messages, as "em" or "gradients.em_x".
using Arrays = std::map<std::string, Array>;
using Tensors = std::map<std::string, operators::Output>;

// The arguments of all three passes of an operator. Outputs hold expected values, or just a shape.
struct Problem {
  operators::Operator op = operators::Operator::se_a;
  operators::Element element = operators::Element::float64;
  int64_t channels = 0;
  bool is_sorted = false;
  Arrays arrays;

  bool angular() const;
  std::string label() const;
  double tolerance() const { return element == operators::Element::float32 ? 2e-5 : 1e-13; }
  // The argument that is looked up.
  std::vector<double>& x() { return arrays.at(op == operators::Operator::se_r ? "em" : "em_x").values; }
  std::vector<std::string> arguments(operators::Pass pass) const;
};

struct Extents {
  int64_t atoms = 2;
  int64_t slots = 3;  // an angular operator gets slots x (slots + 1)
  int64_t channels = 5;
};

// Random values, exact in float32. Some x lie beyond each end of the table, and none near a knot.
Problem random_problem(operators::Operator op, operators::Element element, Extents extents,
                       std::mt19937& random);

std::vector<Problem> recorded_problems();

// Runs a pass on the rig and returns its outputs. `tamper` may first change what the tensors claim.
// The test fails if anything is written to an input, around a buffer, or to an output before an Error.
Arrays run(const Problem& problem, operators::Pass pass, const std::function<void(Tensors&)>& tamper = {});

// What `run` should give, from the definitions, without the is_sorted shortcut.
Array plain_forward(const Problem& problem);

}  // namespace dptab::test
