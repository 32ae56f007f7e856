// From a term's sums to the fitting net's inputs, and their gradient back.

#include <algorithm>
#include <span>

#include "kernels/cpu/kernels.h"

#if defined(DPTAB_CPU_FEATURES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DPTAB_CPU_FEATURES_INL_H
#undef DPTAB_CPU_FEATURES_INL_H
#else
#define DPTAB_CPU_FEATURES_INL_H
#endif

#include "kernels/cpu/multiply-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dptab::cpu::HWY_NAMESPACE {

template <class From, class To>
HWY_INLINE To* converted(const From* from, int64_t count, Aligned<To>& storage) {
  To* to = room_for(storage, count);
#pragma omp simd
  for (int64_t index = 0; index < count; ++index) to[index] = static_cast<To>(from[index]);
  return to;
}

// The last vector spills over a run's end. Runs come in rising order, so the next one writes over that.
template <int kSums, bool kCentered, class T>
HWY_INLINE void write_runs(std::span<const Run> runs, const T* sums, int64_t stride, const T* usual,
                           T* features) {
  const Tag<T> d;
  for (const Run run : runs) {
    hn::Vec<Tag<T>> axis[kSums];
    DPTAB_UNROLL for (int c = 0; c < kSums; ++c) axis[c] =
        hn::Set(d, kSums == 1 ? 1 : sums[c * stride + run.axis]);
    for (int64_t m = 0; m < run.count; m += kLanes<T>) {
      auto product = kCentered ? hn::Neg(hn::LoadU(d, usual + run.input + m)) : hn::Zero(d);
      DPTAB_UNROLL for (int c = 0; c < kSums; ++c) product =
          hn::MulAdd(axis[c], hn::LoadU(d, sums + c * stride + run.first + m), product);
      hn::StoreU(product, d, features + run.input + m);
    }
  }
}

template <int kSums, class T>
void write_features(const PackedTerm<T>& term, const TermState<T>& state, const FeatureRuns& runs,
                    const float* usual, SampleScratch<T>& scratch, Inputs<T>& inputs) {
  const int64_t stride = term.padded_channels;
  for (int64_t center = 0, centers = state.pairs.centers(); center < centers; ++center) {
    const T* sums = &state.sums[center * kSums * stride];
    const float* coarse = converted(sums, runs.coarse.empty() ? 0 : kSums * stride, scratch.coarse_sums);
    write_runs<kSums, false, T>(runs.fine, sums, stride, nullptr, inputs.fine[center]);
    write_runs<kSums, true>(runs.coarse, coarse, stride, usual, inputs.coarse[center]);
  }
}

// Works on whole vectors of channels, so that a run's loads line up with the stores of the one before.
// `by_axis` is where the gradient by a run's axis goes.
template <int kSums, class T, class Wide>
HWY_INLINE void pull_runs(std::span<const Run> runs, const T* sums, int64_t stride, const T* by_features,
                          T* gradient, Wide* by_axis) {
  const Tag<T> d;
  const hn::RebindToSigned<Tag<T>> whole;
  hn::Vec<Tag<T>> axis[kSums], along[kSums];
  DPTAB_UNROLL for (int c = 0; c < kSums; ++c) along[c] = hn::Zero(d);
  for (size_t index = 0; index < runs.size(); ++index) {
    const Run run = runs[index];
    DPTAB_UNROLL for (int c = 0; c < kSums; ++c) axis[c] =
        hn::Set(d, kSums == 1 ? 1 : sums[c * stride + run.axis]);
    const int64_t start = run.first & -kLanes<T>;
    const auto before = hn::Set(whole, run.first - 1), end = hn::Set(whole, run.first + run.count);
    auto place = hn::Add(hn::Iota(whole, 0), hn::Set(whole, start));
    for (int64_t m = start; m < run.first + run.count; m += kLanes<T>) {
      const auto inside = hn::RebindMask(d, hn::And(hn::Gt(place, before), hn::Lt(place, end)));
      const auto by_feature =
          hn::IfThenElseZero(inside, hn::LoadU(d, by_features + run.input + m - run.first));
      DPTAB_UNROLL for (int c = 0; c < kSums; ++c) {
        hn::Store(hn::MulAdd(by_feature, axis[c], hn::Load(d, gradient + c * stride + m)), d,
                  gradient + c * stride + m);
        along[c] = hn::MulAdd(by_feature, hn::Load(d, sums + c * stride + m), along[c]);
      }
      place = hn::Add(place, hn::Set(whole, kLanes<T>));
    }
    if constexpr (kSums == 4) {
      if (index + 1 < runs.size() && runs[index + 1].axis == run.axis) continue;
      add_lanes<T>(along, by_axis + run.axis * kSums);
      DPTAB_UNROLL for (int c = 0; c < kSums; ++c) along[c] = hn::Zero(d);
    }
  }
}

// Leaves the energy's gradient by the sums in scratch.gradient, and for coarse tables in scratch.coarse too.
template <int kSums, class T>
void pull_features(const PackedTerm<T>& term, const FeatureRuns& runs, const T* sums, int64_t center,
                   const Inputs<T>& inputs, SampleScratch<T>& scratch) {
  const int64_t stride = term.padded_channels;
  const int64_t size = std::ssize(term.base);
  T* gradient = room_for(scratch.gradient, size);
  T* by_axis = room_for(scratch.by_axis, Size(kSums) * term.axes);
  std::fill_n(by_axis, kSums * term.axes, 0);
  if (runs.coarse.empty()) {
    std::fill_n(gradient, size, 0);
  } else {
    float* coarse = room_for(scratch.coarse, size);
    std::fill_n(coarse, size, 0);
    pull_runs<kSums>(runs.coarse, converted(sums, size, scratch.coarse_sums), stride, inputs.coarse[center],
                     coarse, by_axis);
    converted(coarse, size, scratch.gradient);
  }
  pull_runs<kSums>(runs.fine, sums, stride, inputs.fine[center], gradient, by_axis);
  for (int64_t axis = 0; kSums > 1 && axis < term.axes; ++axis) {
    for (int c = 0; c < kSums; ++c) gradient[c * stride + axis] += by_axis[axis * kSums + c];
  }
  if (term.tables.front().coarse.channels > 0) converted(gradient, size, scratch.coarse);
}

}  // namespace dptab::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
