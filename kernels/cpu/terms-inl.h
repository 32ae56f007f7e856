// The three kinds of term, centre by centre: from pairs to features, and back.

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "kernels/cpu/kernels.h"

#if defined(DPTAB_CPU_TERMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DPTAB_CPU_TERMS_INL_H
#undef DPTAB_CPU_TERMS_INL_H
#else
#define DPTAB_CPU_TERMS_INL_H
#endif

#include "kernels/cpu/angular-inl.h"
#include "kernels/cpu/features-inl.h"
#include "kernels/cpu/fitting-inl.h"
#include "kernels/cpu/table-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dptab::cpu::HWY_NAMESPACE {

// Loops over a centre's pairs run on to a whole vector. That reads and writes the next centre's pairs, which
// come later, or slack.
template <class T>
HWY_INLINE int64_t whole_vectors(int64_t count) {
  return (count + kLanes<T> - 1) / kLanes<T> * kLanes<T>;
}

// Calls work(samples, first) for each element's neighbours, with `first` counted within the centre.
template <class T, class Work>
HWY_INLINE void for_each_element(const PackedTerm<T>& term, TermState<T>& state, int64_t center, Work work) {
  const Pairs& pairs = state.pairs;
  for (int element = 0; element < pairs.elements; ++element) {
    const int64_t begin = pairs.begin(center, element);
    const int64_t count = pairs.begin(center, element + 1) - begin;
    if (count > 0)
      work(Samples<T>(term.tables[element], state.places, begin, count), begin - pairs.begin(center));
  }
}

template <int kSums, int kPowers, class T>
void sum_neighbors(const PackedTerm<T>& term, TermState<T>& state, int64_t center, SampleScratch<T>& scratch,
                   T* sums) {
  const Pairs& pairs = state.pairs;
  const int64_t begin = pairs.begin(center);
  const int64_t count = whole_vectors<T>(pairs.end(center) - begin);
  reserve_samples(count, scratch);
  const Environment environment = term.source->environment;
  const double *r = &pairs.r[begin], *dx = &pairs.d[0][begin], *dy = &pairs.d[1][begin],
               *dz = &pairs.d[2][begin];
  T *q0 = scratch.weights[0].data(), *q1 = scratch.weights[1].data(), *q2 = scratch.weights[2].data(),
    *q3 = scratch.weights[3].data();
  if constexpr (kSums == 1) {
    std::fill_n(q0, count, 1);
  } else {
#pragma omp simd
    for (int64_t j = 0; j < count; ++j) {
      const EnvironmentRow row = environment_row(environment, r[j]);
      q0[j] = static_cast<T>(row.radial.value);
      q1[j] = static_cast<T>(row.angular.value * dx[j]);
      q2[j] = static_cast<T>(row.angular.value * dy[j]);
      q3[j] = static_cast<T>(row.angular.value * dz[j]);
    }
  }
  for_each_element(term, state, center, [&](const Samples<T>& samples, int64_t first) HWY_ATTR {
    if (samples.table.rows() == 0) return;
    locate(samples, r + first);
    sum_table<kSums, kPowers>(term, samples, first, scratch, sums);
  });
}

template <int kSums, int kPowers, class T>
void pull_neighbors(const PackedTerm<T>& term, TermState<T>& state, int64_t center,
                    SampleScratch<T>& scratch) {
  Pairs& pairs = state.pairs;
  const int64_t begin = pairs.begin(center);
  const int64_t count = whole_vectors<T>(pairs.end(center) - begin);
  reserve_samples(count, scratch);
  T* values = scratch.values.data();
  T* slopes = scratch.slopes.data();
  for_each_element(term, state, center, [&](const Samples<T>& samples, int64_t first) HWY_ATTR {
    if (samples.table.rows() > 0) return contract_table<kSums, kPowers>(term, samples, first, scratch);
    std::fill_n(values + first * kSums, samples.count * kSums, 0);
    std::fill_n(slopes + first * kSums, samples.count * kSums, 0);
  });
  const Environment environment = term.source->environment;
  const double *r = &pairs.r[begin], *dx = &pairs.d[0][begin], *dy = &pairs.d[1][begin],
               *dz = &pairs.d[2][begin];
  double *gx = &pairs.gradient[0][begin], *gy = &pairs.gradient[1][begin], *gz = &pairs.gradient[2][begin];
#pragma omp simd
  for (int64_t j = 0; j < count; ++j) {
    double by_r = slopes[j * kSums];
    double by_x = 0, by_y = 0, by_z = 0;
    if constexpr (kSums == 4) {
      const EnvironmentRow row = environment_row(environment, r[j]);
      const T* value = values + j * kSums;
      const T* slope = slopes + j * kSums;
      by_r = row.radial.value * by_r + row.radial.slope * value[0] +
             row.angular.value * (slope[1] * dx[j] + slope[2] * dy[j] + slope[3] * dz[j]) +
             row.angular.slope * (value[1] * dx[j] + value[2] * dy[j] + value[3] * dz[j]);
      by_x = row.angular.value * value[1];
      by_y = row.angular.value * value[2];
      by_z = row.angular.value * value[3];
    }
    const double along = by_r / r[j];
    gx[j] = along * dx[j] + by_x;
    gy[j] = along * dy[j] + by_y;
    gz[j] = along * dz[j] + by_z;
  }
}

template <int kSums, int kPowers, class T>
void describe_centers(const PackedTerm<T>& term, TermState<T>& state, SampleScratch<T>& scratch) {
  Pairs& pairs = state.pairs;
  const int64_t size = std::ssize(term.base);
  T* sums = room_for(state.sums, Size(pairs.centers()) * size);
  for (int64_t center = 0; center < pairs.centers(); ++center, sums += size) {
    std::copy_n(term.base.data(), size, sums);
    for (int element = 0; element < pairs.elements; ++element) {
      const auto count = static_cast<T>(pairs.begin(center, element + 1) - pairs.begin(center, element));
      const T* offset = &term.offsets[element * size];
      if (count == 0) continue;
#pragma omp simd
      for (int64_t at = 0; at < size; ++at) sums[at] += count * offset[at];
    }
    if (kSums == 1 && term.source->kind == TermKind::angular) {
      AngularCenter<kPowers, T>(term, pairs, center, scratch).add_to(sums);
    } else {
      sum_neighbors<kSums, kPowers>(term, state, center, scratch, sums);
    }
  }
}

template <int kSums, int kPowers, class T>
void pull_centers(const PackedTerm<T>& term, TermState<T>& state, const FeatureRuns& runs,
                  SampleScratch<T>& scratch, const Inputs<T>& inputs) {
  for (int64_t center = 0; center < state.pairs.centers(); ++center) {
    pull_features<kSums>(term, runs, &state.sums[center * term.base.size()], center, inputs, scratch);
    if (kSums == 1 && term.source->kind == TermKind::angular) {
      AngularCenter<kPowers, T>(term, state.pairs, center, scratch).pull();
    } else {
      pull_neighbors<kSums, kPowers>(term, state, center, scratch);
    }
  }
}

// Calls work(sums, powers) with the term's counts as compile-time constants.
template <class Work>
HWY_INLINE void with_shape(const Term& term, Work work) {
  const auto with_sums = [&](auto sums) {
    term.powers == 8 ? work(sums, std::integral_constant<int, 8>{})
                     : work(sums, std::integral_constant<int, 16>{});
  };
  term.sums() == 4 ? with_sums(std::integral_constant<int, 4>{})
                   : with_sums(std::integral_constant<int, 1>{});
}

template <class T>
void describe(const PackedTerm<T>& term, TermState<T>& state, SampleScratch<T>& scratch) {
  state.places.reserve(state.pairs.size());
  reserve_rows(term, scratch);
  with_shape(*term.source, [&](auto sums, auto powers) {
    describe_centers<sums.value, powers.value>(term, state, scratch);
  });
}

template <class T>
void feed(const PackedTerm<T>& term, const TermState<T>& state, const PackedLayer<T>& first, size_t index,
          SampleScratch<T>& scratch, Inputs<T>& inputs) {
  with_shape(*term.source, [&](auto sums, auto /*powers*/) {
    write_features<sums.value>(term, state, first.runs[index], first.usual_features.data(), scratch, inputs);
  });
}

template <class T>
void pull(const PackedTerm<T>& term, TermState<T>& state, const FeatureRuns& runs, SampleScratch<T>& scratch,
          const Inputs<T>& inputs) {
  for (Aligned<double>& component : state.pairs.gradient) room_for(component, state.pairs.size());
  with_shape(*term.source, [&](auto sums, auto powers) {
    pull_centers<sums.value, powers.value>(term, state, runs, scratch, inputs);
  });
}

inline Virial virial(const Pairs& pairs) {
  const Tag<double> d;
  hn::Vec<Tag<double>> sums[3][3];
  DPTAB_UNROLL for (int pq = 0; pq < 9; ++pq) sums[pq / 3][pq % 3] = hn::Zero(d);
  for (int64_t pair = 0; pair < pairs.size(); pair += kLanes<double>) {
    const auto inside = hn::FirstN(d, std::min(pairs.size() - pair, kLanes<double>));
    DPTAB_UNROLL for (int q = 0; q < 3; ++q) {
      const auto gradient = hn::IfThenElseZero(inside, hn::Load(d, &pairs.gradient[q][pair]));
      DPTAB_UNROLL for (int p = 0; p < 3; ++p) sums[p][q] =
          hn::NegMulAdd(hn::Load(d, &pairs.d[p][pair]), gradient, sums[p][q]);
    }
  }
  const auto total = [&](int p, int q) HWY_ATTR { return hn::GetLane(hn::SumOfLanes(d, sums[p][q])); };
  return {total(0, 0), total(1, 1), total(2, 2), total(0, 1), total(0, 2),
          total(1, 2), total(1, 0), total(2, 0), total(2, 1)};
}

}  // namespace dptab::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
