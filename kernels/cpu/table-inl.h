// Sums of one table over many samples. A sum is linear in the table, so the samples' powers of t are added up
// per row first, and a row's coefficients are read once, not once per sample. Going back, each row that was
// touched becomes one scalar polynomial per component c.

#include <algorithm>
#include <bit>
#include <type_traits>
#include <utility>

#include "kernels/cpu/kernels.h"

#if defined(DPTAB_CPU_TABLE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DPTAB_CPU_TABLE_INL_H
#undef DPTAB_CPU_TABLE_INL_H
#else
#define DPTAB_CPU_TABLE_INL_H
#endif

#include "kernels/cpu/multiply-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dptab::cpu::HWY_NAMESPACE {

// Samples whose polynomials are evaluated together, to hide the latency of Horner's rule.
constexpr int kInterleaved = 4;

template <class T>
void reserve_rows(const PackedTerm<T>& term, SampleScratch<T>& scratch) {
  const Size coefficients = Size(term.most_rows) * std::max(term.source->sums(), 2) * term.source->powers;
  room_for(scratch.touched, term.most_rows);
  room_for(scratch.seen, term.most_rows);
  room_for(scratch.moments, coefficients);
  room_for(scratch.polynomials, coefficients);
  room_for(scratch.coarse, coefficients);
}

template <class T>
void reserve_samples(Size count, SampleScratch<T>& scratch) {
  for (Aligned<T>& weights : scratch.weights) room_for(weights, count);
  room_for(scratch.x, count);
  scratch.places.reserve(count);
  room_for(scratch.values, (count + kInterleaved) * 4);
  room_for(scratch.slopes, (count + kInterleaved) * 4);
}

// With few rows, a sample's row is the number of inner knots at or below it.
HWY_INLINE void count_knots(std::span<const double> inner, const double* x, int64_t count, int* rows) {
  const Tag<double> d;
  const hn::RebindToUnsigned<decltype(d)> wide;
  const hn::Rebind<uint32_t, decltype(d)> narrow;
  for (int64_t sample = 0; sample < count; sample += 2 * kLanes<double>) {
    const hn::Vec<Tag<double>> points[2] = {hn::LoadU(d, x + sample),
                                            hn::LoadU(d, x + sample + kLanes<double>)};
    hn::Vec<decltype(wide)> row[2] = {hn::Zero(wide), hn::Zero(wide)};
    for (const double knot : inner) {
      DPTAB_UNROLL for (int v = 0; v < 2; ++v) {
        row[v] = hn::Sub(row[v], hn::BitCast(wide, hn::VecFromMask(d, hn::Ge(points[v], hn::Set(d, knot)))));
      }
    }
    DPTAB_UNROLL for (int v = 0; v < 2; ++v) {
      hn::StoreU(hn::TruncateTo(narrow, row[v]), narrow,
                 reinterpret_cast<uint32_t*>(rows + sample + v * kLanes<double>));
    }
  }
}

// Some samples of one table, with their places.
template <class T>
struct Samples {
  const PackedTable<T>& table;
  int64_t count;
  int* rows;
  T* t;

  Samples(const PackedTable<T>& source, Places<T>& places, int64_t first, int64_t samples)
      : table(source), count(samples), rows(places.rows.data() + first), t(places.t.data() + first) {}
};

constexpr int kFewRows = 64;

// It may write to the next few places too.
template <class T>
HWY_NOINLINE void locate(const Samples<T> samples, const double* x) {
  const PackedTable<T>& table = samples.table;
  if (table.rows() <= kFewRows) {
    count_knots(std::span(table.knots).subspan(1, table.rows() - 1), x, samples.count, samples.rows);
  } else {
    for (int64_t sample = 0; sample < samples.count; ++sample)
      samples.rows[sample] = find_row(table.knots.data(), table.rows(), x[sample]);
  }
  const auto* spans = table.spans.data();
  DPTAB_UNROLL_BY_4 for (int64_t sample = 0; sample < samples.count; ++sample) {
    const auto span = spans[samples.rows[sample]];
    samples.t[sample] = static_cast<T>((x[sample] - span.middle) * span.scale);
  }
}

template <class T>
HWY_INLINE std::span<const int> touched_rows(const Samples<T>& samples, SampleScratch<T>& scratch) {
  int* HWY_RESTRICT touched = scratch.touched.data();
  const int* rows = samples.rows;
  const int64_t count = samples.count;
  size_t found = 0;
  if (samples.table.rows() <= kFewRows) {
    uint64_t seen = 0;
#pragma omp simd reduction(| : seen)
    for (int64_t sample = 0; sample < count; ++sample) seen |= uint64_t{1} << rows[sample];
    for (; seen != 0; seen &= seen - 1) touched[found++] = std::countr_zero(seen);
    return {touched, found};
  }
  char* HWY_RESTRICT seen = scratch.seen.data();
  for (int64_t sample = 0; sample < count; ++sample) {
    touched[found] = rows[sample];
    found += !std::exchange(seen[rows[sample]], 1);
  }
  for (size_t index = 0; index < found; ++index) seen[touched[index]] = 0;
  return {touched, found};
}

// moments[row][c][n] += weights[c] t^n
template <int kSums, int kPowers, class T>
HWY_NOINLINE void add_powers(const Samples<T> samples, int64_t first, SampleScratch<T>& scratch) {
  const hn::CappedTag<T, kPowers> d;
  const hn::RebindToUnsigned<decltype(d)> bits;
  constexpr int kStep = hn::MaxLanes(d);
  const auto one = hn::Set(d, 1);
  const T* weights[kSums];
  for (int c = 0; c < kSums; ++c) weights[c] = scratch.weights[c].data() + first;
  T* all = scratch.moments.data();
  for (int64_t sample = 0; sample < samples.count; ++sample) {
    auto square = hn::Set(d, samples.t[sample]);
    auto power = one;
    DPTAB_UNROLL for (int bit = 1; bit < kStep; bit *= 2) {
      const auto has_bit = hn::RebindMask(d, hn::TestBit(hn::Iota(bits, 0), hn::Set(bits, bit)));
      power = hn::IfThenElse(has_bit, bit == 1 ? square : hn::Mul(power, square), power);
      square = hn::Mul(square, square);
    }
    hn::Vec<decltype(d)> weight[kSums];
    DPTAB_UNROLL for (int c = 0; c < kSums; ++c) weight[c] = hn::Set(d, weights[c][sample]);
    T* moments = all + int64_t{samples.rows[sample]} * kSums * kPowers;
    DPTAB_UNROLL for (int n = 0; n < kPowers; n += kStep) {
      DPTAB_UNROLL for (int c = 0; c < kSums; ++c) {
        hn::Store(hn::MulAdd(weight[c], power, hn::Load(d, moments + c * kPowers + n)), d,
                  moments + c * kPowers + n);
      }
      power = hn::Mul(power, square);
    }
  }
}

// Adds moments times one panel of coefficients to the sums.
template <int kSums, int kPowers, int kVectors, class T, class Out>
HWY_INLINE void apply_panel(const T* panel, int vectors, std::span<const int> rows, const T* moments,
                            Strided<Out> sums) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors)
      return apply_panel<kSums, kPowers, kVectors - 1>(panel, vectors, rows, moments, sums);
  }
  constexpr int64_t kWidth = kVectors * kLanes<T>;
  Accumulators<Tag<T>, kSums, kVectors> tile;
  for (const int64_t row : rows)
    tile.add_product(moments + row * kSums * kPowers, kPowers, panel + row * kPowers * kWidth, kPowers);
  tile.add_to(sums.values, sums.stride, sums.values, sums.stride);
}

template <int kSums, int kPowers, class T, class Out>
HWY_NOINLINE void apply_rows(const Coefficients<T>& table, int64_t all_rows, std::span<const int> rows,
                             const T* moments, Strided<Out> sums) {
  const T* panel = table.by_power.data();
  for (const int vectors : table.panels) {
    apply_panel<kSums, kPowers, kSums == 1 ? kWidestTablePanel : kTileVectors + 1>(panel, vectors, rows,
                                                                                   moments, sums);
    panel += all_rows * kPowers * vectors * kLanes<T>;
    sums.values += vectors * kLanes<T>;
  }
}

// sums[c][channel] += weights[c][first + sample] * table(sample), over the samples.
template <int kSums, int kPowers, class T>
HWY_NOINLINE void sum_table(const PackedTerm<T>& term, const Samples<T>& samples, int64_t first,
                            SampleScratch<T>& scratch, T* sums) {
  const PackedTable<T>& table = samples.table;
  const std::span<const int> rows = touched_rows(samples, scratch);
  add_powers<kSums, kPowers>(samples, first, scratch);
  T* moments = scratch.moments.data();
  apply_rows<kSums, kPowers>(table.fine, table.rows(), rows, moments, Strided<T>{sums, term.padded_channels});
  if constexpr (std::is_same_v<T, double>) {
    if (table.coarse.channels > 0) {
      float* coarse = scratch.coarse.data();
      for (const int64_t row : rows) {
        DPTAB_UNROLL for (int64_t at = 0; at < int64_t{kSums} * kPowers; at += kLanes<T>) {
          store_as<T>(hn::Load(Tag<T>(), moments + row * kSums * kPowers + at),
                      coarse + row * kSums * kPowers + at);
        }
      }
      apply_rows<kSums, kPowers>(table.coarse, table.rows(), rows, coarse,
                                 Strided<T>{sums + table.fine.channels, term.padded_channels});
    }
  }
  const hn::CappedTag<T, kPowers> d;
  for (const int64_t row : rows) {
    DPTAB_UNROLL for (int64_t at = 0; at < int64_t{kSums} * kPowers; at += hn::MaxLanes(d))
        hn::Store(hn::Zero(d), d, moments + row * kSums * kPowers + at);
  }
}

// by_power[c][k][n] = start + sum over the channels of gradient[c] * coefficient n of rows[k]
template <int kSums, int kPowers, int kRows, class T, class Out>
HWY_INLINE void contract_channels(const Coefficients<T>& table, const int* rows, Strided<const T> gradient,
                                  Strided<const Out> start, Out* by_power) {
  using D = hn::CappedTag<T, kPowers>;
  constexpr int kStep = hn::MaxLanes(D());
  constexpr int kVectors = std::min(kRows * kPowers / kStep, kSums == 1 ? 8 : kManyRegisters ? 4 : 2);
  const T* coefficients[kRows];
  DPTAB_UNROLL for (int k = 0; k < kRows; ++k) coefficients[k] =
      table.by_channel.data() + rows[k] * table.channels * kPowers;
  DPTAB_UNROLL for (int at = 0; at < kRows * kPowers; at += kVectors * kStep) {
    Accumulators<D, kSums, kVectors> tile;
    const auto vector = [&](int v) {
      return coefficients[(at + v * kStep) / kPowers] + (at + v * kStep) % kPowers;
    };
    tile.add_product(gradient.values, gradient.stride, vector, kPowers, table.channels);
    tile.add_to(start.values + at, start.stride, by_power + at, kRows * kPowers);
  }
}

// polynomials[row][n][c] = sum over channels of gradient[c] * coefficient n. With one sum, the second c is
// the coefficient of the slope.
template <int kSums, int kPowers, int kRows, class T>
HWY_NOINLINE void contract_rows(const PackedTerm<T>& term, const PackedTable<T>& table, const int* rows,
                                SampleScratch<T>& scratch) {
  constexpr int64_t kWidth = int64_t{kRows} * kPowers;
  static constexpr T kZeros[kWidth] = {};
  HWY_ALIGN T by_power[kSums * kWidth + 1];
  contract_channels<kSums, kPowers, kRows, T, T>(
      table.fine, rows, {scratch.gradient.data(), term.padded_channels}, {kZeros}, by_power);
  if (std::is_same_v<T, double> && table.coarse.channels > 0) {
    contract_channels<kSums, kPowers, kRows, float, T>(
        table.coarse, rows, {scratch.coarse.data() + table.fine.channels, term.padded_channels},
        {by_power, kWidth}, by_power);
  }
  const hn::CappedTag<T, kPowers> d;
  by_power[kSums * kWidth] = 0;
  for (int64_t k = 0; k < kRows; ++k) {
    T* polynomial = scratch.polynomials.data() + int64_t{rows[k]} * kPowers * std::max(kSums, 2);
    for (int64_t n = 0; n < kPowers; n += hn::MaxLanes(d)) {
      const T* own = by_power + k * kPowers + n;
      const auto of = [&](int64_t c) HWY_ATTR { return hn::Load(d, own + c * kWidth); };
      if constexpr (kSums == 4) {
        hn::StoreInterleaved4(of(0), of(1), of(2), of(3), d, polynomial + n * kSums);
      } else {
        const auto next = hn::Add(hn::Iota(d, 1), hn::Set(d, static_cast<T>(n)));
        const auto slope =
            hn::IfThenElseZero(hn::Lt(next, hn::Set(d, kPowers)), hn::Mul(hn::LoadU(d, own + 1), next));
        hn::StoreInterleaved2(of(0), slope, d, polynomial + 2 * n);
      }
    }
  }
}

// Horner's rule on `kWidth` numbers at a time, for the samples from `sample` on. Those past the end repeat
// the last. Each step takes `kStep` powers, so with two it runs in the square of t.
template <int kPowers, int kStep, int kWidth, class T, class Use>
HWY_INLINE void run_horner(const Samples<T>& samples, int64_t sample, const T* polynomials, Use use) {
  const hn::CappedTag<T, kWidth> d;
  constexpr int64_t kTerms = kPowers / kStep;
  for (int64_t c = 0; c < kWidth; c += hn::MaxLanes(d)) {
    const T* polynomial[kInterleaved];
    hn::Vec<decltype(d)> at[kInterleaved], value[kInterleaved], slope[kInterleaved];
    DPTAB_UNROLL for (int k = 0; k < kInterleaved; ++k) {
      const int64_t own = std::min(sample + k, samples.count - 1);
      polynomial[k] = polynomials + int64_t{samples.rows[own]} * kTerms * kWidth + c;
      at[k] = hn::Set(d, samples.t[own]);
      if (kStep == 2) at[k] = hn::Mul(at[k], at[k]);
      slope[k] = hn::LoadU(d, polynomial[k] + (kTerms - 1) * kWidth);
      value[k] = hn::MulAdd(slope[k], at[k], hn::LoadU(d, polynomial[k] + (kTerms - 2) * kWidth));
    }
    DPTAB_UNROLL for (int64_t n = kTerms - 3; n >= 0; --n) {
      DPTAB_UNROLL for (int k = 0; k < kInterleaved; ++k) {
        slope[k] = hn::MulAdd(slope[k], at[k], value[k]);
        value[k] = hn::MulAdd(value[k], at[k], hn::LoadU(d, polynomial[k] + n * kWidth));
      }
    }
    DPTAB_UNROLL for (int k = 0; k < kInterleaved; ++k) use(k, c, value[k], slope[k]);
  }
}

// Leaves in values and slopes [first + sample][c] the table's product with gradient[c], and its slope by x.
// It may write to the next few samples too.
template <int kSums, int kPowers, class T>
HWY_NOINLINE void contract_table(const PackedTerm<T>& term, const Samples<T> samples, int64_t first,
                                 SampleScratch<T>& scratch) {
  // Two rows share the loads of the gradient, and hide each other's latency.
  std::span<const int> rows = touched_rows(samples, scratch);
  for (; rows.size() >= 2; rows = rows.subspan(2))
    contract_rows<kSums, kPowers, 2>(term, samples.table, rows.data(), scratch);
  if (!rows.empty()) contract_rows<kSums, kPowers, 1>(term, samples.table, rows.data(), scratch);
  const hn::CappedTag<T, 4> d;
  using Four = hn::Vec<decltype(d)>;
  const T* polynomials = scratch.polynomials.data();
  const auto* spans = samples.table.spans.data();
  T* values = scratch.values.data() + first * kSums;
  T* slopes = scratch.slopes.data() + first * kSums;
  for (int64_t sample = 0; sample < samples.count; sample += kInterleaved) {
    const auto own = [&](int k) { return std::min(sample + k, samples.count - 1); };
    const auto scale = [&](int k) { return static_cast<T>(spans[samples.rows[own(k)]].scale); };
    if constexpr (kSums == 4 && kLanes<T> >= 8) {
      // The even powers are in the lower half, and the odd ones in the upper.
      run_horner<kPowers, 2, 8>(
          samples, sample, polynomials, [&](int k, int64_t /*c*/, auto value, auto slope) HWY_ATTR {
            const Four t = hn::Set(d, samples.t[own(k)]);
            const Four odd = UpperHalf(d, value);
            const Four by_square = hn::MulAdd(t, UpperHalf(d, slope), hn::LowerHalf(d, slope));
            hn::StoreU(hn::MulAdd(t, odd, hn::LowerHalf(d, value)), d, values + (sample + k) * kSums);
            hn::StoreU(hn::Mul(hn::MulAdd(hn::Add(t, t), by_square, odd), hn::Set(d, scale(k))), d,
                       slopes + (sample + k) * kSums);
          });
    } else if constexpr (kSums == 4) {
      run_horner<kPowers, 1, 4>(
          samples, sample, polynomials, [&](int k, int64_t c, Four value, Four slope) HWY_ATTR {
            hn::StoreU(value, d, values + (sample + k) * kSums + c);
            hn::StoreU(hn::Mul(slope, hn::Set(d, scale(k))), d, slopes + (sample + k) * kSums + c);
          });
    } else {
      // The even powers of the value and of the slope, then the odd ones.
      HWY_ALIGN T parts[kInterleaved][4];
      run_horner<kPowers, 2, 4>(samples, sample, polynomials,
                                [&](int k, int64_t c, Four value, Four /*slope*/)
                                    HWY_ATTR { hn::Store(value, d, &parts[k][c]); });
      DPTAB_UNROLL for (int k = 0; k < kInterleaved; ++k) {
        const T t = samples.t[own(k)];
        values[sample + k] = parts[k][0] + t * parts[k][2];
        slopes[sample + k] = (parts[k][1] + t * parts[k][3]) * scale(k);
      }
    }
  }
}

}  // namespace dptab::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
