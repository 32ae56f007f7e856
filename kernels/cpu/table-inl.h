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
  const Size coefficients = Size(term.most_rows) * term.source->sums() * term.source->powers;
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
  room_for(scratch.t, count);
  room_for(scratch.rows, count);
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

// Gives each sample its row and t, and returns the rows that have a sample.
template <class T>
HWY_NOINLINE std::span<const int> locate(const PackedTable<T>& table, const double* x, int64_t count,
                                         SampleScratch<T>& scratch) {
  int* HWY_RESTRICT rows = scratch.rows.data();
  int* HWY_RESTRICT touched = scratch.touched.data();
  T* HWY_RESTRICT t = scratch.t.data();
  const auto* spans = table.spans.data();
  const auto place = [&](int64_t sample) {
    const int row = rows[sample];
    t[sample] = static_cast<T>((x[sample] - spans[row].middle) * spans[row].scale);
    return row;
  };
  size_t found = 0;
  if (table.rows() <= 64) {
    count_knots(std::span(table.knots).subspan(1, table.rows() - 1), x, count, rows);
    uint64_t seen = 0;
    for (int64_t sample = 0; sample < count; ++sample) seen |= uint64_t{1} << place(sample);
    for (; seen != 0; seen &= seen - 1) touched[found++] = std::countr_zero(seen);
    return {touched, found};
  }
  for (int64_t sample = 0; sample < count; ++sample)
    rows[sample] = find_row(table.knots.data(), table.rows(), x[sample]);
  char* HWY_RESTRICT seen = scratch.seen.data();
  for (int64_t sample = 0; sample < count; ++sample) {
    const int row = touched[found] = place(sample);
    found += !std::exchange(seen[row], 1);
  }
  for (size_t index = 0; index < found; ++index) seen[touched[index]] = 0;
  return {touched, found};
}

// moments[row][c][n] += weights[c] t^n
template <int kSums, int kPowers, class T>
HWY_NOINLINE void add_powers(int64_t first, int64_t count, SampleScratch<T>& scratch) {
  const hn::CappedTag<T, kPowers> d;
  const hn::RebindToUnsigned<decltype(d)> bits;
  constexpr int kStep = hn::MaxLanes(d);
  const auto one = hn::Set(d, 1);
  const T* weights[kSums];
  for (int c = 0; c < kSums; ++c) weights[c] = scratch.weights[c].data() + first;
  const T* t = scratch.t.data();
  const int* rows = scratch.rows.data();
  T* all = scratch.moments.data();
  for (int64_t sample = 0; sample < count; ++sample) {
    auto square = hn::Set(d, t[sample]);
    auto power = one;
    DPTAB_UNROLL for (int bit = 1; bit < kStep; bit *= 2) {
      const auto factor =
          hn::IfThenElse(hn::RebindMask(d, hn::TestBit(hn::Iota(bits, 0), hn::Set(bits, bit))), square, one);
      power = bit == 1 ? factor : hn::Mul(power, factor);
      square = hn::Mul(square, square);
    }
    hn::Vec<decltype(d)> weight[kSums];
    DPTAB_UNROLL for (int c = 0; c < kSums; ++c) weight[c] = hn::Set(d, weights[c][sample]);
    T* moments = all + int64_t{rows[sample]} * kSums * kPowers;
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
    tile.add_product(moments + row * kSums * kPowers, kPowers, panel + row * kPowers * kWidth, kWidth,
                     kPowers);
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

// sums[c][channel] += weights[c][first + sample] * table(x[sample]), over the samples.
template <int kSums, int kPowers, class T>
HWY_NOINLINE void sum_table(const PackedTerm<T>& term, const PackedTable<T>& table, const double* x,
                            int64_t first, int64_t count, SampleScratch<T>& scratch, T* sums) {
  const std::span<const int> rows = locate(table, x, count, scratch);
  add_powers<kSums, kPowers>(first, count, scratch);
  T* moments = scratch.moments.data();
  apply_rows<kSums, kPowers>(table.fine, table.rows(), rows, moments, Strided<T>{sums, term.padded_channels});
  if constexpr (std::is_same_v<T, double>) {
    if (table.coarse.channels > 0) {
      float* coarse = scratch.coarse.data();
      for (const int64_t row : rows) {
        DPTAB_UNROLL for (int64_t at = 0; at < kSums * kPowers; at += kLanes<T>) {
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
    DPTAB_UNROLL for (int64_t at = 0; at < kSums * kPowers; at += hn::MaxLanes(d))
        hn::Store(hn::Zero(d), d, moments + row * kSums * kPowers + at);
  }
}

// by_power[c][n] += sum over the channels of gradient[c] * coefficient n
template <int kSums, int kPowers, class T, class Out>
HWY_INLINE void contract_channels(const Coefficients<T>& table, int64_t row, Strided<const T> gradient,
                                  Strided<const Out> start, Out* by_power) {
  constexpr int kStep = hn::MaxLanes(hn::CappedTag<T, kPowers>());
  constexpr int kVectors = std::min(kPowers / kStep, kSums == 1 || kManyRegisters ? 4 : 2);
  const T* coefficients = table.by_channel.data() + row * table.channels * kPowers;
  for (int64_t n = 0; n < kPowers; n += int64_t{kVectors} * kStep) {
    Accumulators<hn::CappedTag<T, kPowers>, kSums, kVectors> tile;
    tile.add_product(gradient.values, gradient.stride, coefficients + n, kPowers, table.channels);
    tile.add_to(start.values + n, start.stride, by_power + n, kPowers);
  }
}

// polynomials[row][n][c] = sum over channels of gradient[c] * coefficient n
template <int kSums, int kPowers, class T>
HWY_NOINLINE void contract_row(const PackedTerm<T>& term, const PackedTable<T>& table, int64_t row,
                               SampleScratch<T>& scratch) {
  static constexpr T kZeros[kPowers] = {};
  HWY_ALIGN T separate[kSums * kPowers];
  T* polynomial = scratch.polynomials.data() + row * kPowers * kSums;
  T* by_power = kSums == 1 ? polynomial : separate;
  contract_channels<kSums, kPowers, T, T>(table.fine, row, {scratch.gradient.data(), term.padded_channels},
                                          {kZeros}, by_power);
  if (std::is_same_v<T, double> && table.coarse.channels > 0) {
    contract_channels<kSums, kPowers, float, T>(
        table.coarse, row, {scratch.coarse.data() + table.fine.channels, term.padded_channels},
        {by_power, kPowers}, by_power);
  }
  const hn::CappedTag<T, kPowers> d;
  for (int64_t n = 0; kSums == 4 && n < kPowers; n += hn::MaxLanes(d)) {
    const auto of = [&](int64_t c) HWY_ATTR { return hn::Load(d, by_power + c * kPowers + n); };
    hn::StoreInterleaved4(of(0), of(1), of(2), of(3), d, polynomial + n * kSums);
  }
}

// Leaves in values and slopes [first + sample][c] the table's product with gradient[c], and its slope by x.
// It may write to the next few samples too.
template <int kSums, int kPowers, class T>
HWY_NOINLINE void contract_table(const PackedTerm<T>& term, const PackedTable<T>& table, const double* x,
                                 int64_t first, int64_t count, SampleScratch<T>& scratch) {
  for (const int row : locate(table, x, count, scratch))
    contract_row<kSums, kPowers>(term, table, row, scratch);
  int* rows = scratch.rows.data();
  T* t = scratch.t.data();
  std::fill_n(rows + count, kInterleaved, rows[0]);
  std::fill_n(t + count, kInterleaved, 0);
  const hn::CappedTag<T, kSums> d;
  const T* polynomials = scratch.polynomials.data();
  const auto* spans = table.spans.data();
  T* values = scratch.values.data() + first * kSums;
  T* slopes = scratch.slopes.data() + first * kSums;
  for (int64_t c = 0; c < kSums; c += hn::MaxLanes(d)) {
    for (int64_t sample = 0; sample < count; sample += kInterleaved) {
      const T* polynomial[kInterleaved];
      hn::Vec<decltype(d)> at[kInterleaved], value[kInterleaved], slope[kInterleaved];
      DPTAB_UNROLL for (int k = 0; k < kInterleaved; ++k) {
        polynomial[k] = polynomials + int64_t{rows[sample + k]} * kPowers * kSums + c;
        at[k] = hn::Set(d, t[sample + k]);
        slope[k] = hn::LoadU(d, polynomial[k] + (kPowers - 1) * kSums);
        value[k] = hn::MulAdd(slope[k], at[k], hn::LoadU(d, polynomial[k] + (kPowers - 2) * kSums));
      }
      DPTAB_UNROLL for (int64_t n = kPowers - 3; n >= 0; --n) {
        DPTAB_UNROLL for (int k = 0; k < kInterleaved; ++k) {
          slope[k] = hn::MulAdd(slope[k], at[k], value[k]);
          value[k] = hn::MulAdd(value[k], at[k], hn::LoadU(d, polynomial[k] + n * kSums));
        }
      }
      DPTAB_UNROLL for (int k = 0; k < kInterleaved; ++k) {
        const auto scale = hn::Set(d, static_cast<T>(spans[rows[sample + k]].scale));
        hn::StoreU(value[k], d, values + (sample + k) * kSums + c);
        hn::StoreU(hn::Mul(slope[k], scale), d, slopes + (sample + k) * kSums + c);
      }
    }
  }
}

}  // namespace dptab::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
