// From a term's sums to the fitting net's inputs, and their gradient back.

#include <algorithm>
#include <type_traits>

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

template <class T, class Stored>
HWY_INLINE void store_as(hn::Vec<Tag<T>> values, Stored* to) {
  const hn::Rebind<Stored, Tag<T>> stored;
  if constexpr (std::is_same_v<T, Stored>) {
    hn::StoreU(values, stored, to);
  } else {
    hn::StoreU(hn::DemoteTo(stored, values), stored, to);
  }
}

template <class T, class Stored>
HWY_INLINE hn::Vec<Tag<T>> load_as(const Stored* from) {
  const auto values = hn::LoadU(hn::Rebind<Stored, Tag<T>>(), from);
  if constexpr (std::is_same_v<T, Stored>) {
    return values;
  } else {
    return hn::PromoteTo(Tag<T>(), values);
  }
}

// The last vector spills over the run's end. Runs come in rising order, so the next one writes over that.
template <int kSums, class T>
HWY_INLINE void write_run(const Run& run, const T* sums, int64_t stride, T* features) {
  const Tag<T> d;
  hn::Vec<Tag<T>> axis[kSums];
  DPTAB_UNROLL for (int c = 0; c < kSums; ++c) axis[c] =
      hn::Set(d, kSums == 1 ? 1 : sums[c * stride + run.axis]);
  const T* channels = sums + run.first;
  features += run.input;
  for (int64_t m = 0, count = run.count; m < count; m += kLanes<T>) {
    auto product = hn::Mul(axis[0], hn::LoadU(d, channels + m));
    DPTAB_UNROLL for (int c = 1; c < kSums; ++c) product =
        hn::MulAdd(axis[c], hn::LoadU(d, channels + c * stride + m), product);
    hn::StoreU(product, d, features + m);
  }
}

template <int kSums, class T>
void write_features(const PackedTerm<T>& term, const T* sums, int first_faint, T* features) {
  // An earlier term may have written where this one's last strong run spills over.
  const auto earlier = hn::LoadU(Tag<T>(), features + first_faint);
  for (const bool faint : {false, true}) {
    for (const Run& run : term.source->runs) {
      if ((run.input >= first_faint) == faint) write_run<kSums>(run, sums, term.padded_channels, features);
    }
    if (!faint) hn::StoreU(earlier, Tag<T>(), features + first_faint);
  }
}

// Works on whole vectors of channels, so that a run's loads line up with the stores of the one before.
template <int kSums, class T, class Stored>
HWY_INLINE void pull_run(const Run run, const T* sums, int64_t stride, const Stored* by_features, T* gradient,
                         T* by_axis) {
  const Tag<T> d;
  hn::Vec<Tag<T>> axis[kSums], along[kSums];
  DPTAB_UNROLL for (int c = 0; c < kSums; ++c) {
    axis[c] = hn::Set(d, kSums == 1 ? 1 : sums[c * stride + run.axis]);
    along[c] = hn::Zero(d);
  }
  const int64_t start = run.first / kLanes<T> * kLanes<T>;
  const auto count = hn::Set(d, static_cast<T>(run.count));
  auto place = hn::Add(hn::Iota(d, 0), hn::Set(d, static_cast<T>(start - run.first)));
  for (int64_t m = start; m < run.first + run.count;
       m += kLanes<T>, place = hn::Add(place, hn::Set(d, kLanes<T>))) {
    const auto inside = hn::And(hn::Ge(place, hn::Zero(d)), hn::Lt(place, count));
    const auto by_feature = hn::IfThenElseZero(inside, load_as<T>(by_features + m - run.first));
    DPTAB_UNROLL for (int c = 0; c < kSums; ++c) {
      hn::Store(hn::MulAdd(by_feature, axis[c], hn::Load(d, gradient + c * stride + m)), d,
                gradient + c * stride + m);
      along[c] = hn::MulAdd(by_feature, hn::Load(d, sums + c * stride + m), along[c]);
    }
  }
  if constexpr (kSums > 1) {
    DPTAB_UNROLL for (int c = 0; c < kSums; ++c) by_axis[run.axis * kSums + c] +=
        hn::GetLane(hn::SumOfLanes(d, along[c]));
  }
}

// Leaves the energy's gradient by the sums in scratch.gradient.
template <int kSums, class T>
void pull_features(const PackedTerm<T>& term, const T* sums, int64_t center, const Inputs<T>& inputs,
                   SampleScratch<T>& scratch) {
  const int64_t stride = term.padded_channels;
  T* gradient = room_for(scratch.gradient, Size(kSums) * stride);
  T* by_axis = room_for(scratch.by_axis, Size(kSums) * term.axes);
  std::fill_n(gradient, kSums * stride, 0);
  std::fill_n(by_axis, kSums * term.axes, 0);
  for (const Run& run : term.source->runs) {
    if (run.input < inputs.strong) {
      pull_run<kSums>(run, sums, stride, inputs.values[center] + run.input, gradient, by_axis);
    } else {
      pull_run<kSums>(run, sums, stride, inputs.faint[center] + run.input - inputs.strong, gradient, by_axis);
    }
  }
  for (int64_t axis = 0; kSums > 1 && axis < term.axes; ++axis) {
    for (int c = 0; c < kSums; ++c) gradient[c * stride + axis] += by_axis[axis * kSums + c];
  }
}

}  // namespace dptab::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
