#pragma once

#include <cstdint>

#include "kernels/operators/lookup.h"

// What a back end gets, and the formulas for one slot and one channel. A back end adds only the loops.
namespace dptab::operators {

enum class Pass { forward, grad, grad_grad };

// The five operators come to four forms.
enum class Form {
  pointwise,  // se_r, se_t_tebd: out[atom][slot][channel] = g
  summed,     // se_t: out[atom][channel] = sum over slots of weight * g
  moments,    // se_a: out[atom][component][channel] = sum over slots of weight[component] * g
  gated,      // se_atten: the same with g * (1 + gate[channel])
};

// Weights in a slot.
template <Form form>
inline constexpr int kComponents = form == Form::moments || form == Form::gated ? 4 : 1;

template <class Pointer>
struct SlotArrays {
  Pointer x;        // [atom][slot]
  Pointer weights;  // [atom][slot][component]; not in the pointwise form
  Pointer gate;     // [atom][slot][channel]; only in the gated form
};

// A call that has passed the checks: each array that its pass and form use is as long as the extents say, so
// no offset into one overflows, and no output overlaps another array. It can be copied to a GPU as it is.
template <class Real>
struct Call {
  Pass pass;
  Form form;
  int64_t atoms;
  int64_t slots;  // of each atom
  int64_t channels;
  bool is_sorted;  // only in the forms with four components
  Grid<Real> grid;
  const Real* table;  // [row][channel][power]
  // Always kCoefficients. GCC vectorises loads at an unknown stride, but not at a known stride of six.
  int64_t channel_stride = kCoefficients;
  SlotArrays<const Real*> in;
  Real* out;                           // forward and grad_grad
  const Real* dy;                      // grad; laid out like `out`
  SlotArrays<Real*> gradients;         // grad
  SlotArrays<const Real*> cotangents;  // grad_grad
};

// How many of an atom's slots are evaluated. The last of them counts for the rest, whose gradients are 0.
template <class Real>
DPTAB_SHARED int64_t distinct_slots(const Call<Real>& call, int64_t atom) {
  if (!call.is_sorted) return call.slots;
  const Real* x = call.in.x + atom * call.slots;
  const Real* weights = call.in.weights + atom * call.slots * 4;
  for (int64_t j = 0; j < call.slots; ++j, weights += 4) {
    if (x[j] == x[call.slots - 1] && weights[1] == 0 && weights[2] == 0 && weights[3] == 0) return j + 1;
  }
  return call.slots;
}

// What one slot adds to the sums of one channel.
template <class Real>
struct Terms {
  Real component[4];
};

template <class Real>
struct GradientTerms {
  Real x;           // to be summed over the channels
  Real weights[4];  // likewise
  Real gate;        // the channel's own
};

// One slot, looked up once for all its channels.
template <class Real, Form form>
class Slot {
 public:
  static constexpr int kWeights = kComponents<form>;

  // Slot `j` of `atom`, where j < distinct = distinct_slots(call, atom).
  DPTAB_SHARED Slot(const Call<Real>& call, int64_t atom, int64_t j, int64_t distinct)
      : index_(atom * call.slots + j),
        channels_(call.channels),
        channel_stride_(call.channel_stride),
        place_(locate(call.grid, call.in.x[index_])),
        row_(call.table + place_.row * channels_ * kCoefficients),
        count_(Real(j + 1 == distinct ? call.slots - j : 1)) {
    const bool hats = call.pass == Pass::grad_grad;
    if (hats) x_hat_ = call.cotangents.x[index_];
    if constexpr (form != Form::pointwise) {
      for (int c = 0; c < kWeights; ++c) {
        weights_[c] = count_ * call.in.weights[index_ * kWeights + c];
        if (hats) weight_hats_[c] = count_ * call.cotangents.weights[index_ * kWeights + c];
      }
    }
    if constexpr (form == Form::gated) {
      gate_ = call.in.gate + index_ * channels_;
      if (hats) gate_hat_ = call.cotangents.gate + index_ * channels_;
    }
  }

  // In the slot arrays.
  DPTAB_SHARED int64_t index() const { return index_; }

  // Where this slot's [component][channel] block of `out` and `dy` begins.
  DPTAB_SHARED int64_t block(int64_t atom) const {
    return (form == Form::pointwise ? index_ : atom * kWeights) * channels_;
  }

  DPTAB_SHARED Terms<Real> forward(int64_t channel) const {
    const Real g = gated(at(channel).value, channel);
    return {{g * weights_[0], g * weights_[1], g * weights_[2], g * weights_[3]}};
  }

  // `dy` points at this slot's block.
  DPTAB_SHARED GradientTerms<Real> grad(int64_t channel, const Real* dy) const {
    const Sample<Real> g = at(channel);
    constexpr bool four = kWeights == 4;
    const Real dy0 = dy[channel];
    const Real dy1 = four ? dy[channels_ + channel] : 0;
    const Real dy2 = four ? dy[2 * channels_ + channel] : 0;
    const Real dy3 = four ? dy[3 * channels_ + channel] : 0;
    Real dot = weights_[0] * dy0;
    if (four) dot += weights_[1] * dy1 + weights_[2] * dy2 + weights_[3] * dy3;
    const Real value = count_ * gated(g.value, channel);
    return {
        gated(g.slope, channel) * dot, {value * dy0, value * dy1, value * dy2, value * dy3}, g.value * dot};
  }

  DPTAB_SHARED Terms<Real> grad_grad(int64_t channel) const {
    const Sample<Real> g = at(channel);
    Real change = gated(g.slope, channel) * x_hat_;
    if constexpr (form == Form::pointwise) return {{change}};
    if constexpr (form == Form::gated) change += g.value * gate_hat_[channel];
    const Real value = gated(g.value, channel);
    return {{change * weights_[0] + value * weight_hats_[0], change * weights_[1] + value * weight_hats_[1],
             change * weights_[2] + value * weight_hats_[2], change * weights_[3] + value * weight_hats_[3]}};
  }

 private:
  DPTAB_SHARED Sample<Real> at(int64_t channel) const {
    return sample(row_ + channel * channel_stride_, place_.offset, place_.beyond);
  }
  DPTAB_SHARED Real gated(Real g, int64_t channel) const {
    return form == Form::gated ? g * gate_[channel] + g : g;
  }

  int64_t index_;
  int64_t channels_;
  int64_t channel_stride_;
  Place<Real> place_;
  const Real* row_;
  Real count_;             // how many slots this one stands for
  Real weights_[4] = {1};  // times count_, as are their cotangents
  Real weight_hats_[4] = {};
  Real x_hat_ = 0;
  const Real* gate_ = nullptr;
  const Real* gate_hat_ = nullptr;
};

}  // namespace dptab::operators
