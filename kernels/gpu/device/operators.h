#pragma once

#include "kernels/gpu/device/block.h"

// The loops of the tabulation operators. A block works on one atom at a time.
namespace dptab::gpu {

// Forward and grad-grad: a thread for each channel.
template <operators::Form kForm, class T>
DPTAB_DEVICE void sum_slots(const operators::Call<T>& call, int64_t atom, int64_t distinct) {
  constexpr int kComponents = operators::kComponents<kForm>;
  constexpr bool kPointwise = kForm == operators::Form::pointwise;
  for (int64_t m = thread(); m < call.channels; m += kThreads) {
    T sums[kComponents] = {};
    for (int64_t j = 0; j < distinct; ++j) {
      const operators::Slot<T, kForm> slot(call, atom, j, distinct);
      const operators::Terms<T> terms =
          call.pass == operators::Pass::forward ? slot.forward(m) : slot.grad_grad(m);
      if (kPointwise) call.out[slot.block(atom) + m] = terms.component[0];
      for (int c = 0; c < kComponents; ++c) sums[c] += terms.component[c];
    }
    if constexpr (!kPointwise) {
      for (int c = 0; c < kComponents; ++c) call.out[(atom * kComponents + c) * call.channels + m] = sums[c];
    }
  }
}

// Grad: a warp for each slot.
template <operators::Form kForm, class T>
DPTAB_DEVICE void differentiate_slots(const operators::Call<T>& call, int64_t atom, int64_t distinct) {
  constexpr int kWeights = kForm == operators::Form::pointwise ? 0 : operators::kComponents<kForm>;
  constexpr bool kGated = kForm == operators::Form::gated;
  for (int64_t j = warp(); j < call.slots; j += warps()) {
    const int64_t index = atom * call.slots + j;
    double sums[8] = {};  // by x, then by the weights
    if (j < distinct) {
      const operators::Slot<T, kForm> slot(call, atom, j, distinct);
      for (int64_t m = lane(); m < call.channels; m += lanes()) {
        const operators::GradientTerms<T> terms = slot.grad(m, call.dy + slot.block(atom));
        sums[0] += terms.x;
        for (int c = 0; c < operators::kComponents<kForm>; ++c) sums[c + 1] += terms.weights[c];
        if (kGated) call.gradients.gate[index * call.channels + m] = terms.gate;
      }
    } else if (kGated) {
      for (int64_t m = lane(); m < call.channels; m += lanes())
        call.gradients.gate[index * call.channels + m] = 0;
    }
    const T sum = static_cast<T>(warp_sums(sums));
    if (lane() == 0) {
      call.gradients.x[index] = sum;
    } else if (lane() <= kWeights) {
      call.gradients.weights[index * kWeights + lane() - 1] = sum;
    }
  }
}

template <operators::Form kForm, class T>
DPTAB_DEVICE void run_form(const operators::Call<T>& call) {
  for (int64_t atom = block(); atom < call.atoms; atom += gridDim.x) {
    const int64_t distinct = operators::distinct_slots(call, atom);
    if (call.pass == operators::Pass::grad) {
      differentiate_slots<kForm>(call, atom, distinct);
    } else {
      sum_slots<kForm>(call, atom, distinct);
    }
  }
}

template <class T>
DPTAB_DEVICE void run(const RunOperator<T>& job) {
  using operators::Form;
  switch (job.call.form) {
    case Form::pointwise:
      return run_form<Form::pointwise>(job.call);
    case Form::summed:
      return run_form<Form::summed>(job.call);
    case Form::moments:
      return run_form<Form::moments>(job.call);
    case Form::gated:
      return run_form<Form::gated>(job.call);
  }
}

}  // namespace dptab::gpu
