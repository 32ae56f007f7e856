#include "tests/kernels/operators/problem.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>
#include <numeric>

#include "tests/kernels/operators/rig.h"

namespace dptab::test {
namespace {

using namespace operators;

constexpr size_t kCanaryBytes = 256;
constexpr unsigned char kCanary = 0xff;  // a NaN in both precisions, so that a stray read shows as well

int64_t count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

bool is_output(const std::string& name) {
  return name == "descriptor" || name == "dz_dy" || name.starts_with("gradients.");
}

// An array between two canaries. An output starts as all canary.
class Buffer {
 public:
  Buffer(const std::string& name, const Array& array, Element element)
      : name_(name), single_(element == Element::float32), size_(single_ ? 4 : 8) {
    tensor.capacity = count(array.shape);
    tensor.shape = array.shape;
    tensor.element = element;
    before_.assign(tensor.capacity * size_ + 2 * kCanaryBytes, kCanary);
    for (int64_t i = 0; i < tensor.capacity && !is_output(name); ++i) {
      const auto narrow = float(array.values.at(i));
      const void* value = single_ ? static_cast<const void*>(&narrow) : &array.values[i];
      std::memcpy(&before_[kCanaryBytes + i * size_], value, size_);
    }
    after_ = before_;
    if (name == "table_info") {
      tensor.data = after_.data() + kCanaryBytes;
      return;
    }
    memory_ = rig()->allocate(before_.size());
    rig()->upload(memory_.get(), before_.data(), before_.size());
    tensor.data = static_cast<char*>(memory_.get()) + kCanaryBytes;
    tensor.device = rig()->backend().device();
  }

  Array fetch(bool may_change) {
    if (memory_) rig()->download(after_.data(), memory_.get(), after_.size());
    const size_t guarded = may_change ? kCanaryBytes : after_.size();
    EXPECT_TRUE(std::equal(after_.begin(), after_.begin() + guarded, before_.begin()) &&
                std::equal(after_.rbegin(), after_.rbegin() + guarded, before_.rbegin()))
        << "a stray write to " << name_;
    Array array = {tensor.shape, std::vector<double>(tensor.capacity)};
    for (int64_t i = 0; i < tensor.capacity; ++i) {
      float narrow = 0;
      std::memcpy(single_ ? static_cast<void*>(&narrow) : &array.values[i], &after_[kCanaryBytes + i * size_],
                  size_);
      if (single_) array.values[i] = narrow;
    }
    return array;
  }

  Output tensor;

 private:
  std::string name_;
  bool single_;
  size_t size_;
  std::vector<unsigned char> before_;
  std::vector<unsigned char> after_;
  std::shared_ptr<void> memory_;
};

void call(const Problem& problem, Pass pass, Tensors& tensors) {
  const auto in = [&](const std::string& name) {
    const Output& tensor = tensors[name];
    Input input;
    input.data = tensor.data;
    input.capacity = tensor.capacity;
    input.element = tensor.element;
    input.device = tensor.device;
    input.shape = tensor.shape;
    input.strides = tensor.strides;
    return input;
  };
  const Inputs inputs = {in("table"), in("table_info"), problem.channels, in("em_x"),
                         in("em"),    in("two_embed"),  problem.is_sorted};
  Backend& backend = rig()->backend();
  if (pass == Pass::forward) {
    forward(problem.op, inputs, tensors["descriptor"], backend);
  } else if (pass == Pass::grad) {
    grad(problem.op, inputs, in("dy"),
         {tensors["gradients.em_x"], tensors["gradients.em"], tensors["gradients.two_embed"]}, backend);
  } else {
    grad_grad(problem.op, inputs, {in("cotangents.em_x"), in("cotangents.em"), in("cotangents.two_embed")},
              tensors["dz_dy"], backend);
  }
}

// Walks the rows from the left instead of computing an index.
double plain_lookup(const Problem& problem, double x, int64_t channel) {
  const std::vector<double>& info = problem.arrays.at("table_info").values;
  double left = problem.angular() ? -info[2] : info[0];
  const double inside = std::clamp(x, left, info[2]);
  const double* a = &problem.arrays.at("table").values[channel * 6];
  for (;; a += problem.channels * 6) {
    const double right = left + (left >= info[0] && left < info[1] ? info[3] : info[4]);
    if (inside < right || right >= info[2]) break;
    left = right;
  }
  double value = a[0];
  for (int p = 1; p < 6; ++p)
    value += a[p] * std::pow(inside - left, p - 1) * (inside - left + p * (x - inside));
  return value;
}

}  // namespace

bool Problem::angular() const { return op == Operator::se_t || op == Operator::se_t_tebd; }

std::string Problem::label() const {
  return concat(name(op), element == Element::float32 ? " float32" : " float64", is_sorted ? " sorted" : "");
}

std::vector<std::string> Problem::arguments(Pass pass) const {
  std::vector<std::string> names;
  for (const auto& [name, array] : arrays) {
    Pass own = pass;
    if (name == "descriptor") own = Pass::forward;
    if (name == "dy" || name.starts_with("gradients.")) own = Pass::grad;
    if (name == "dz_dy" || name.starts_with("cotangents.")) own = Pass::grad_grad;
    if (own == pass) names.push_back(name);
  }
  return names;
}

Problem random_problem(Operator op, Element element, Extents extents, std::mt19937& random) {
  const auto [atoms, slots, channels] = extents;
  Problem problem = {op, element, channels};
  const auto add = [&](const std::string& name, const Shape& shape) {
    Array& array = problem.arrays[name] = {shape, std::vector<double>(count(shape))};
    for (double& value : array.values) value = int(random() % 2049) / 1024.0 - 1;
  };
  const auto add_varied = [&](const std::string& name, const Shape& shape) {
    for (const char* prefix : {"", "gradients.", "cotangents."}) add(prefix + name, shape);
  };
  problem.arrays["table_info"] = {{5}, {-1, 1, 2, 0.25, 0.5}};
  add("table", {problem.angular() ? 12 : 10, 6 * channels});

  const int64_t all_slots = atoms * slots * (problem.angular() ? slots + 1 : 1);
  Shape em = {atoms, slots, problem.angular() ? slots + 1 : 4};
  if (op == Operator::se_r) em.pop_back();
  op == Operator::se_t_tebd ? add("em", em) : add_varied("em", em);
  if (op != Operator::se_r) add_varied("em_x", {all_slots, 1});
  if (op == Operator::se_atten) add_varied("two_embed", {all_slots, channels});
  for (double& x : problem.x()) x = (int(random() % 192) + 0.5) / 32 - 3;

  Shape descriptor = op == Operator::se_t ? Shape{atoms} : Shape{atoms, 4};
  if (op == Operator::se_r || op == Operator::se_t_tebd) descriptor = em;
  descriptor.push_back(channels);
  for (const char* name : {"descriptor", "dy", "dz_dy"}) add(name, descriptor);
  return problem;
}

std::vector<Problem> recorded_problems() {
  std::ifstream file("operators.txt");
  std::vector<Problem> problems;
  for (std::string word; file >> word;) {
    if (word == "case") {
      Problem& problem = problems.emplace_back();
      std::string op, element;
      file >> op >> element >> problem.is_sorted;
      while (op != name(problem.op)) problem.op = Operator(int(problem.op) + 1);
      problem.element = element == "float32" ? Element::float32 : Element::float64;
      continue;
    }
    Array& array = problems.back().arrays[word];
    size_t rank = 0;
    file >> rank;
    array.shape.resize(rank);
    for (int64_t& extent : array.shape) file >> extent;
    array.values.resize(count(array.shape));
    for (double& value : array.values) file >> value;
    if (word == "table") problems.back().channels = array.shape[1] / 6;
  }
  return problems;
}

Arrays run(const Problem& problem, Pass pass, const std::function<void(Tensors&)>& tamper) {
  std::map<std::string, Buffer> buffers;
  Tensors tensors;
  for (const std::string& name : problem.arguments(pass)) {
    tensors[name] =
        buffers.try_emplace(name, name, problem.arrays.at(name), problem.element).first->second.tensor;
  }
  if (tamper) tamper(tensors);
  try {
    call(problem, pass, tensors);
  } catch (const Error&) {
    for (auto& [name, buffer] : buffers) buffer.fetch(false);
    throw;
  }
  Arrays outputs;
  for (auto& [name, buffer] : buffers) {
    Array array = buffer.fetch(is_output(name));
    if (is_output(name)) outputs[name] = std::move(array);
  }
  return outputs;
}

Array plain_forward(const Problem& problem) {
  const Operator op = problem.op;
  const auto values = [&](const char* name) -> auto& { return problem.arrays.at(name).values; };
  const std::vector<double>& x = values(op == Operator::se_r ? "em" : "em_x");
  const Shape& shape = problem.arrays.at("descriptor").shape;
  Array out = {shape, std::vector<double>(count(shape))};
  const int64_t channels = problem.channels;
  for (int64_t slot = 0; slot < std::ssize(x); ++slot) {
    const int64_t atom = slot / (std::ssize(x) / shape[0]);
    for (int64_t m = 0; m < channels; ++m) {
      double g = plain_lookup(problem, x[slot], m);
      if (op == Operator::se_atten) g *= 1 + values("two_embed")[slot * channels + m];
      if (op == Operator::se_a || op == Operator::se_atten) {
        for (int c = 0; c < 4; ++c)
          out.values[(atom * 4 + c) * channels + m] += values("em")[slot * 4 + c] * g;
      } else if (op == Operator::se_t) {
        out.values[atom * channels + m] += x[slot] * g;
      } else {
        out.values[slot * channels + m] = g;
      }
    }
  }
  return out;
}

}  // namespace dptab::test
