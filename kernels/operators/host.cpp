#include <algorithm>
#include <numeric>

#include "kernels/operators/operators.h"

namespace dptab::operators {
namespace {

// Fewer lookups than this do not repay waking the threads.
constexpr double kThreadedLookups = 1 << 16;

// Forward and grad-grad differ only in their terms.
template <Pass pass, Form form, class Real>
void sum_terms(const Call<Real>& call, int64_t atom) {
  constexpr int components = kComponents<form>;
  const int64_t channels = call.channels;
  if (form != Form::pointwise) {
    std::fill_n(call.out + atom * components * channels, components * channels, 0);
  }
  const int64_t distinct = distinct_slots(call, atom);
  for (int64_t j = 0; j < distinct; ++j) {
    const Slot<Real, form> slot(call, atom, j, distinct);
    Real* out = call.out + slot.block(atom);
    const auto add = [&](int64_t m) {
      const Terms<Real> terms = pass == Pass::forward ? slot.forward(m) : slot.grad_grad(m);
      if constexpr (form == Form::pointwise) {
        out[m] = terms.component[0];
      } else {
        for (int c = 0; c < components; ++c) out[c * channels + m] += terms.component[c];
      }
    };
#pragma omp simd
    for (int64_t m = 0; m < channels; ++m) add(m);
  }
}

template <Form form, class Real>
void differentiate_slot(const Call<Real>& call, const Slot<Real, form>& slot, int64_t atom) {
  const Real* dy = call.dy + slot.block(atom);
  const int64_t channels = call.channels;
  Real* gate = form == Form::gated ? call.gradients.gate + slot.index() * channels : nullptr;
  constexpr int components = form == Form::pointwise ? 0 : kComponents<form>;
  // The channels go in groups, and each lane keeps its own sums, so the loop needs no reordered addition.
  constexpr int64_t kLanes = 16;
  Real sums[1 + components][kLanes] = {};
  for (int64_t first = 0; first < channels; first += kLanes) {
    const int64_t lanes = std::min(kLanes, channels - first);
#pragma GCC ivdep
#pragma GCC unroll 1
    for (int64_t lane = 0; lane < lanes; ++lane) {
      const GradientTerms<Real> terms = slot.grad(first + lane, dy);
      sums[0][lane] += terms.x;
      for (int c = 0; c < components; ++c) sums[1 + c][lane] += terms.weights[c];
      if constexpr (form == Form::gated) gate[first + lane] = terms.gate;
    }
  }
  const auto total = [&](int sum) { return std::reduce(sums[sum], sums[sum] + kLanes); };
  call.gradients.x[slot.index()] = total(0);
  for (int c = 0; c < components; ++c) call.gradients.weights[slot.index() * components + c] = total(1 + c);
}

template <Form form, class Real>
void differentiate(const Call<Real>& call, int64_t atom) {
  const int64_t distinct = distinct_slots(call, atom);
  for (int64_t j = 0; j < distinct; ++j) {
    differentiate_slot(call, Slot<Real, form>(call, atom, j, distinct), atom);
  }
  const auto clear_rest = [&](Real* array, int64_t width) {
    std::fill_n(array + (atom * call.slots + distinct) * width, (call.slots - distinct) * width, 0);
  };
  clear_rest(call.gradients.x, 1);
  if (form != Form::pointwise) clear_rest(call.gradients.weights, kComponents<form>);
  if (form == Form::gated) clear_rest(call.gradients.gate, call.channels);
}

template <Form form, class Real>
void run_atoms(const Call<Real>& call) {
  const auto run_atom = call.pass == Pass::forward ? sum_terms<Pass::forward, form, Real>
                        : call.pass == Pass::grad  ? differentiate<form, Real>
                                                   : sum_terms<Pass::grad_grad, form, Real>;
#pragma omp parallel for if (call.atoms > 1 && \
                             double(call.atoms * call.slots) * call.channels >= kThreadedLookups)
  for (int64_t atom = 0; atom < call.atoms; ++atom) run_atom(call, atom);
}

template <class Real>
void run_form(const Call<Real>& call) {
  switch (call.form) {
    case Form::pointwise:
      return run_atoms<Form::pointwise>(call);
    case Form::summed:
      return run_atoms<Form::summed>(call);
    case Form::moments:
      return run_atoms<Form::moments>(call);
    case Form::gated:
      return run_atoms<Form::gated>(call);
  }
}

class HostBackend final : public Backend {
 public:
  Device device() const override { return {}; }
  void run(const Call<float>& call) override { run_form(call); }
  void run(const Call<double>& call) override { run_form(call); }
};

}  // namespace

Backend& host_backend() {
  static HostBackend backend;
  return backend;
}

}  // namespace dptab::operators
