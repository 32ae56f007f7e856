#include <algorithm>
#include <array>
#include <string>

#include "kernels/operators/grid.h"
#include "kernels/operators/operators.h"
#include "kernels/size.h"

namespace dptab::operators {
namespace {

struct Traits {
  const char* name;
  Form form;
  bool angular;
  size_t em_rank;
};

const Traits& traits(Operator op) {
  static constexpr std::array<Traits, 5> all = {{{"se_a", Form::moments, false, 3},
                                                 {"se_atten", Form::gated, false, 3},
                                                 {"se_t", Form::summed, true, 3},
                                                 {"se_t_tebd", Form::pointwise, true, 3},
                                                 {"se_r", Form::pointwise, false, 2}}};
  require(size_t(op) < all.size(), "there is no operator number ", int(op));
  return all[size_t(op)];
}

std::ostream& operator<<(std::ostream& text, Element element) {
  return text << (element == Element::float32 ? "float32" : "float64");
}

std::ostream& operator<<(std::ostream& text, Device device) {
  if (device.kind == Device::host) return text << "the host";
  return text << (device.kind == Device::cuda ? "CUDA" : "HIP") << " device " << device.index;
}

// For messages. They are put together only on refusal, since a call may be tiny.
struct Shown {
  const Shape& shape;

  friend std::ostream& operator<<(std::ostream& text, Shown shown) {
    text << '[';
    for (size_t i = 0; i < shown.shape.size(); ++i) text << (i == 0 ? "" : ", ") << shown.shape[i];
    return text << ']';
  }
};

template <class Value>
std::string show(Value value) {
  std::ostringstream text;
  text << value;
  return text.str();
}

// An axis of one element may have any stride, as in NumPy and PyTorch.
bool row_major(const Shape& shape, const Shape& strides) {
  if (strides.size() != shape.size()) return false;
  if (std::find(shape.begin(), shape.end(), 0) != shape.end()) return true;
  int64_t expected = 1;
  for (size_t axis = shape.size(); axis-- > 0; expected *= shape[axis]) {
    if (shape[axis] != 1 && strides[axis] != expected) return false;
  }
  return true;
}

// The only way from a tensor to a pointer.
template <class Real>
class Checker {
 public:
  explicit Checker(Device device) : device_(device) {}

  template <class Void>
  auto* with_shape(const char* name, const Tensor<Void>& tensor, const Shape& shape) {
    elements(name, tensor, shape.size(), shape.size(), device_);
    require(tensor.shape == shape, name, " has the shape ", Shown{tensor.shape}, ", but ", Shown{shape},
            " is expected");
    return claim(name, tensor);
  }

  const Real* with_count(const char* name, const Input& tensor, Size count, const Input& em) {
    const int64_t found = elements(name, tensor, 1, 3, device_);
    require(found == count.get(), name, " has ", found, " elements in the shape ", Shown{tensor.shape},
            ", but em of the shape ", Shown{em.shape}, " needs ", count.get());
    return claim(name, tensor);
  }

  std::span<const Real> host_vector(const char* name, const Input& tensor) {
    const int64_t count = elements(name, tensor, 1, 1, Device{});
    return {claim(name, tensor), size_t(count)};
  }

  // Checks all that a tensor says of itself, and counts its elements.
  template <class Void>
  int64_t elements(const char* name, const Tensor<Void>& tensor, size_t least_rank, size_t most_rank,
                   Device device) const {
    const Shown shape{tensor.shape};
    const size_t rank = tensor.shape.size();
    require(!tensor.absent(), name, " is missing");
    if (rank < least_rank || rank > most_rank) {
      fail(name, " has rank ", rank, ", but rank ", least_rank,
           least_rank == most_rank ? "" : concat(" to ", most_rank), " is expected");
    }
    if (tensor.element != kElement) {
      fail(name, " holds ", show(tensor.element), ", but table holds ", show(kElement));
    }
    if (tensor.device != device)
      fail(name, " is on ", show(tensor.device), ", but must be on ", show(device));
    // The bytes are counted without the empty axes, so that every partial product fits as well.
    Size count = 1, bytes = sizeof(Real);
    for (int64_t extent : tensor.shape) {
      count = count * extent;
      if (extent != 0) bytes = bytes * extent;
    }
    require(bytes.valid(), name, " has the shape ", shape, ", which is negative or too large for 64 bits");
    require(tensor.strides.empty() || row_major(tensor.shape, tensor.strides), name,
            " is not contiguous: it has the shape ", shape, " and the strides ", Shown{tensor.strides});
    const int64_t held = tensor.data == nullptr ? 0 : tensor.capacity;
    require(count.get() <= held, name, " has the shape ", shape, ", but memory for only ", held, " elements");
    require(reinterpret_cast<uintptr_t>(tensor.data) % sizeof(Real) == 0, name, " is not aligned to ",
            sizeof(Real), " bytes");
    return count.get();
  }

 private:
  static constexpr Element kElement = sizeof(Real) == sizeof(float) ? Element::float32 : Element::float64;

  struct Claim {
    const char* name;
    Device device;
    uintptr_t begin;
    uintptr_t bytes;
    bool written;
  };

  template <class Void>
  auto* claim(const char* name, const Tensor<Void>& tensor) {
    constexpr bool written = !std::is_const_v<Void>;
    Claim own = {name, tensor.device, reinterpret_cast<uintptr_t>(tensor.data), sizeof(Real), written};
    for (int64_t extent : tensor.shape) own.bytes *= extent;
    if (own.bytes > 0) {
      for (const Claim& other : claims_) {
        const bool overlap = own.begin - other.begin < other.bytes || other.begin - own.begin < own.bytes;
        require(!(overlap && own.device == other.device && (written || other.written)), name, " overlaps ",
                other.name, ", but an output needs memory of its own");
      }
      claims_.push_back(own);
    }
    return static_cast<std::conditional_t<written, Real, const Real>*>(tensor.data);
  }

  Device device_;
  std::vector<Claim> claims_;
};

template <class Void>
void require_absent(const char* name, const Tensor<Void>& tensor) {
  require(tensor.absent(), name, " was given, but this operator has no such argument");
}

// Builds the Call for one pass of one operator. The constructor takes the arguments that all passes share.
template <class Real>
class Contract {
 public:
  Contract(Operator op, Pass pass, const Inputs& inputs, Device device)
      : op_(op), inputs_(inputs), checker_(device) {
    call.pass = pass;
    call.form = traits(op).form;
    take_table(device);
    take_slots(device);
  }

  template <class Void>
  auto* like_descriptor(const char* name, const Tensor<Void>& tensor) {
    Shape shape = {call.atoms};
    if (call.form == Form::pointwise) shape = inputs_.em.shape;
    if (has_moments()) shape.push_back(4);
    shape.push_back(call.channels);
    return checker_.with_shape(name, tensor, shape);
  }

  template <class Pointer, class T>
  SlotArrays<Pointer> like_inputs(const PerInput<const char*>& names, const PerInput<T>& tensors) {
    const auto take = [&](bool taken, const char* name, const T& tensor, const Input& input) -> Pointer {
      if (taken) return checker_.with_shape(name, tensor, input.shape);
      require_absent(name, tensor);
      return nullptr;
    };
    const Pointer em_x = take(op_ != Operator::se_r, names.em_x, tensors.em_x, inputs_.em_x);
    const Pointer em = take(op_ != Operator::se_t_tebd, names.em, tensors.em, inputs_.em);
    const Pointer gate =
        take(op_ == Operator::se_atten, names.two_embed, tensors.two_embed, inputs_.two_embed);
    if (op_ == Operator::se_r) return {em, nullptr, nullptr};
    return {em_x, em, gate};
  }

  Call<Real> call{};

 private:
  bool has_moments() const { return call.form == Form::moments || call.form == Form::gated; }

  void take_table(Device device) {
    call.channels = inputs_.channels;
    const Size columns = Size(call.channels) * kCoefficients;
    require(call.channels > 0 && columns.valid(), "a table cannot have ", call.channels, " channels");
    checker_.elements("table", inputs_.table, 2, 2, device);
    const int64_t rows = inputs_.table.shape[0];
    call.table = checker_.with_shape("table", inputs_.table, {rows, columns.get()});
    call.grid =
        checked_grid(checker_.host_vector("table_info", inputs_.table_info), traits(op_).angular, rows);
  }

  void take_slots(Device device) {
    const Input& em = inputs_.em;
    checker_.elements("em", em, traits(op_).em_rank, traits(op_).em_rank, device);
    call.atoms = em.shape[0];
    call.slots = traits(op_).angular ? (Size(em.shape[1]) * em.shape[2]).get() : em.shape[1];
    const Real* em_values =
        checker_.with_shape("em", em, has_moments() ? Shape{call.atoms, call.slots, 4} : em.shape);

    const Size slots = Size(call.atoms) * call.slots;
    if (op_ == Operator::se_r) {
      require_absent("em_x", inputs_.em_x);
      call.in.x = em_values;
    } else {
      call.in.x = checker_.with_count("em_x", inputs_.em_x, slots, em);
    }
    if (call.form != Form::pointwise) call.in.weights = has_moments() ? em_values : call.in.x;
    if (call.form == Form::gated) {
      call.in.gate = checker_.with_count("two_embed", inputs_.two_embed, slots * call.channels, em);
    } else {
      require_absent("two_embed", inputs_.two_embed);
    }
    require(has_moments() || !inputs_.is_sorted, "is_sorted was set, but this operator has no such argument");
    call.is_sorted = inputs_.is_sorted;
  }

  Operator op_;
  const Inputs& inputs_;
  Checker<Real> checker_;
};

// `take_rest(contract)` takes the arguments that belong to the pass.
template <class TakeRest>
void execute(Operator op, Pass pass, const Inputs& inputs, Backend& backend, const TakeRest& take_rest) {
  const auto run = [&]<class Real>(Real) {
    Contract<Real> contract(op, pass, inputs, backend.device());
    take_rest(contract);
    if (contract.call.atoms > 0) backend.run(contract.call);
  };
  constexpr std::array passes = {" forward", " grad", " grad_grad"};
  within(std::string(name(op)) + passes[size_t(pass)],
         [&] { inputs.table.element == Element::float32 ? run(float{}) : run(double{}); });
}

}  // namespace

const char* name(Operator op) { return traits(op).name; }

void forward(Operator op, const Inputs& inputs, const Output& descriptor, Backend& backend) {
  execute(op, Pass::forward, inputs, backend,
          [&](auto& contract) { contract.call.out = contract.like_descriptor("descriptor", descriptor); });
}

void grad(Operator op, const Inputs& inputs, const Input& dy, const Gradients& gradients, Backend& backend) {
  execute(op, Pass::grad, inputs, backend, [&]<class Real>(Contract<Real>& contract) {
    contract.call.dy = contract.like_descriptor("dy", dy);
    contract.call.gradients = contract.template like_inputs<Real*>(
        {"gradients.em_x", "gradients.em", "gradients.two_embed"}, gradients);
  });
}

void grad_grad(Operator op, const Inputs& inputs, const Cotangents& cotangents, const Output& dz_dy,
               Backend& backend) {
  execute(op, Pass::grad_grad, inputs, backend, [&]<class Real>(Contract<Real>& contract) {
    contract.call.cotangents = contract.template like_inputs<const Real*>(
        {"cotangents.em_x", "cotangents.em", "cotangents.two_embed"}, cotangents);
    contract.call.out = contract.like_descriptor("dz_dy", dz_dy);
  });
}

}  // namespace dptab::operators
