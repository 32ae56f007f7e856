// Angular terms: one sample for each unordered pair of a centre's neighbours, and for each with itself.

#include <algorithm>

#include "kernels/cpu/kernels.h"

#if defined(DPTAB_CPU_ANGULAR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DPTAB_CPU_ANGULAR_INL_H
#undef DPTAB_CPU_ANGULAR_INL_H
#else
#define DPTAB_CPU_ANGULAR_INL_H
#endif

#include "kernels/cpu/features-inl.h"
#include "kernels/cpu/table-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dptab::cpu::HWY_NAMESPACE {

template <int kPowers, class T>
class AngularCenter {
 public:
  HWY_INLINE AngularCenter(const PackedTerm<T>& term, Pairs& pairs, int64_t center, SampleScratch<T>& scratch)
      : term_(term),
        pairs_(pairs),
        center_(center),
        first_(pairs.begin(center)),
        count_(pairs.end(center) - first_),
        scratch_(scratch) {
    scratch.angular.reshape(8, count_);
    reserve_samples(Size(kSlack) + kBatch + count_, scratch);
    const Environment environment = term.source->environment;
    const double least_weight = term.source->switched ? 0 : 1;
    const double *r = &pairs.r[first_], *dx = &pairs.d[0][first_], *dy = &pairs.d[1][first_],
                 *dz = &pairs.d[2][first_];
    double *vx = own(0), *vy = own(1), *vz = own(2), *weight = own(kWeight);
#pragma omp simd
    for (int64_t j = 0; j < count_; ++j) {
      const EnvironmentRow row = environment_row(environment, r[j]);
      vx[j] = row.angular.value * dx[j];
      vy[j] = row.angular.value * dy[j];
      vz[j] = row.angular.value * dz[j];
      weight[j] = row.weight.value < least_weight ? least_weight : row.weight.value;
    }
  }

  void add_to(T* sums) {
    for_each_batch([&](const Samples<T>& samples, const Batch& /*batch*/)
                       HWY_ATTR { sum_table<1, kPowers>(term_, samples, kSlack, scratch_, sums); });
  }

  // From scratch.gradient to the pairs' gradients.
  void pull() {
    for (int c = 0; c < 4; ++c) std::fill_n(by(c), count_, 0);
    for_each_batch([&](const Samples<T>& samples, const Batch& batch) HWY_ATTR {
      contract_table<1, kPowers>(term_, samples, kSlack, scratch_);
      for (int64_t j = batch.first, sample = 0; j < batch.last;
           sample += batch.others_end - batch.others_begin(j), ++j) {
        pull_pairs(j, batch.others_begin(j), batch.others_end, sample);
      }
    });
    const Environment environment = term_.source->environment;
    const double by_weight_counts = term_.source->switched ? 1 : 0;
    const double *r = &pairs_.r[first_], *dx = &pairs_.d[0][first_], *dy = &pairs_.d[1][first_],
                 *dz = &pairs_.d[2][first_];
    const double *by_x = by(0), *by_y = by(1), *by_z = by(2), *by_weight = by(kWeight);
    double *gx = &pairs_.gradient[0][first_], *gy = &pairs_.gradient[1][first_],
           *gz = &pairs_.gradient[2][first_];
#pragma omp simd
    for (int64_t j = 0; j < count_; ++j) {
      const EnvironmentRow row = environment_row(environment, r[j]);
      const double along = (row.angular.slope * (by_x[j] * dx[j] + by_y[j] * dy[j] + by_z[j] * dz[j]) +
                            by_weight_counts * by_weight[j] * row.weight.slope) /
                           r[j];
      gx[j] = along * dx[j] + row.angular.value * by_x[j];
      gy[j] = along * dy[j] + row.angular.value * by_y[j];
      gz[j] = along * dz[j] + row.angular.value * by_z[j];
    }
  }

 private:
  static constexpr int kWeight = 3;
  static constexpr int64_t kBatch = 2048;  // samples; bounds the scratch

  // Neighbours first .. last - 1, each with the others of one element that do not come before it.
  struct Batch {
    int64_t first, last, others_first, others_end, samples;
    int64_t others_begin(int64_t j) const { return std::max(j, others_first); }
  };

  double* own(int c) { return scratch_.angular[c]; }
  double* by(int c) { return scratch_.angular[4 + c]; }

  // Fills in y and the weights of each batch, then hands it over.
  template <class Work>
  HWY_INLINE void for_each_batch(Work work) {
    const auto begin = [&](int element) { return pairs_.begin(center_, element) - first_; };
    for (int second = 0; second < pairs_.elements; ++second) {
      for (int element = 0; element <= second && begin(second) < begin(second + 1); ++element) {
        const PackedTable<T>& table = term_.tables[table_of_pair(element, second)];
        if (table.rows() == 0 || term_.source->ignored[element] || term_.source->ignored[second]) continue;
        for (int64_t j = begin(element); j < begin(element + 1);) {
          Batch batch{j, j, begin(second), begin(second + 1), 0};
          for (; j < begin(element + 1) && batch.samples < kBatch; batch.last = ++j) {
            batch.samples += sample_pairs(j, batch.others_begin(j), batch.others_end, batch.samples);
          }
          const Samples<T> samples(table, scratch_.places, 0, batch.samples);
          locate(samples, scratch_.x.data());
          work(samples, batch);
        }
      }
    }
  }

  HWY_INLINE int64_t sample_pairs(int64_t j, int64_t begin, int64_t end, int64_t sample) {
    const Tag<double> d;
    const double* v[4] = {own(0), own(1), own(2), own(kWeight)};
    const auto x = hn::Set(d, v[0][j]), y = hn::Set(d, v[1][j]), z = hn::Set(d, v[2][j]),
               w = hn::Set(d, v[kWeight][j]);
    double* products = scratch_.x.data() + sample;
    T* weights = scratch_.weights[0].data() + kSlack + sample;
    for (int64_t k = begin; k < end; k += kLanes<double>) {
      const auto product =
          hn::MulAdd(x, hn::LoadU(d, v[0] + k),
                     hn::MulAdd(y, hn::LoadU(d, v[1] + k), hn::Mul(z, hn::LoadU(d, v[2] + k))));
      hn::StoreU(product, d, products + k - begin);
      store_as<double>(hn::Mul(w, hn::LoadU(d, v[kWeight] + k)), weights + k - begin);
    }
    if (begin == j) weights[0] /= 2;
    return end - begin;
  }

  HWY_INLINE void pull_pairs(int64_t j, int64_t begin, int64_t end, int64_t sample) {
    const Tag<double> d;
    T* values = scratch_.values.data() + kSlack + sample - begin;
    const T* slopes = scratch_.slopes.data() + kSlack + sample - begin;
    const T* weights = scratch_.weights[0].data() + kSlack + sample - begin;
    if (begin == j) values[j] /= 2;
    hn::Vec<Tag<double>> mine[4], sum[4];
    const double* theirs[4];
    double* by_theirs[4];
    DPTAB_UNROLL for (int c = 0; c < 4; ++c) {
      theirs[c] = own(c);
      by_theirs[c] = by(c);
      mine[c] = hn::Set(d, theirs[c][j]);
      sum[c] = hn::Zero(d);
    }
    // Whole vectors of neighbours, so that these loads line up with the stores for the neighbour before.
    for (int64_t k = begin / kLanes<double> * kLanes<double>; k < end; k += kLanes<double>) {
      const auto inside = hn::AndNot(hn::FirstN(d, std::max<int64_t>(begin - k, 0)),
                                     hn::FirstN(d, std::min(end - k, kLanes<double>)));
      const auto by_product =
          hn::IfThenElseZero(inside, hn::Mul(load_as(d, slopes + k), load_as(d, weights + k)));
      const auto by_weights = hn::IfThenElseZero(inside, load_as(d, values + k));
      DPTAB_UNROLL for (int c = 0; c < 4; ++c) {
        const auto factor = c == kWeight ? by_weights : by_product;
        sum[c] = hn::MulAdd(factor, hn::IfThenElseZero(inside, hn::Load(d, theirs[c] + k)), sum[c]);
        hn::Store(hn::MulAdd(factor, mine[c], hn::Load(d, by_theirs[c] + k)), d, by_theirs[c] + k);
      }
    }
    double totals[4] = {};
    add_lanes<double>(sum, totals);
    DPTAB_UNROLL for (int c = 0; c < 4; ++c) by_theirs[c][j] += totals[c];
  }

  const PackedTerm<T>& term_;
  Pairs& pairs_;
  int64_t center_;
  int64_t first_;  // the centre's first pair
  int64_t count_;
  SampleScratch<T>& scratch_;
};

}  // namespace dptab::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
