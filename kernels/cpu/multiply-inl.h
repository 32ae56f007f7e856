// Matrix products on register tiles. Like every -inl.h file, kernels.cpp includes it once per instruction
// set.

#include <algorithm>
#include <type_traits>

#include "kernels/cpu/packed_net.h"

#if defined(DPTAB_CPU_MULTIPLY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DPTAB_CPU_MULTIPLY_INL_H
#undef DPTAB_CPU_MULTIPLY_INL_H
#else
#define DPTAB_CPU_MULTIPLY_INL_H
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace dptab::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

#define DPTAB_UNROLL _Pragma("GCC unroll 32")
#define DPTAB_UNROLL_BY_4 _Pragma("GCC unroll 4")

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
constexpr int64_t kLanes = hn::MaxLanes(Tag<T>());

// AVX-512 and NEON have 32 vector registers, and the rest 16.
constexpr bool kManyRegisters = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64;
constexpr int kTileVectors = kManyRegisters ? 3 : 2;
constexpr int kTileRows = kManyRegisters ? 8 : 6;
constexpr Tile kTile{kLanes<double>, kLanes<float>, kTileVectors};

template <class T, class Stored>
HWY_INLINE void store_as(hn::Vec<Tag<T>> values, Stored* to) {
  const hn::Rebind<Stored, Tag<T>> stored;
  if constexpr (std::is_same_v<T, Stored>) {
    hn::StoreU(values, stored, to);
  } else {
    hn::StoreU(hn::DemoteTo(stored, values), stored, to);
  }
}

template <class D, class Stored>
HWY_INLINE hn::Vec<D> load_as(D d, const Stored* from) {
  const auto values = hn::LoadU(hn::Rebind<Stored, D>(), from);
  if constexpr (std::is_same_v<hn::TFromD<D>, Stored>) {
    return values;
  } else {
    return hn::PromoteTo(d, values);
  }
}

#if HWY_TARGET != HWY_SCALAR
// Adds the sum of the vector's 16-byte blocks to `to`.
template <class D, class Out>
HWY_INLINE void add_blocks(D /*d*/, hn::Vec<D> values, Out* to) {
  constexpr size_t kCount = hn::MaxLanes(D());
  if constexpr (kCount * sizeof(hn::TFromD<D>) > 16) {
    const hn::Half<D> half;
    add_blocks(half, hn::Add(hn::LowerHalf(half, values), hn::UpperHalf(half, values)), to);
  } else {
    HWY_ALIGN hn::TFromD<D> lanes[kCount];
    hn::Store(values, D(), lanes);
    DPTAB_UNROLL for (size_t lane = 0; lane < kCount; ++lane) to[lane] += lanes[lane];
  }
}
#endif

// to[c] += the sum of the lanes of four[c]. The four share their shuffles.
template <class T, class Out>
HWY_INLINE void add_lanes(const hn::Vec<Tag<T>>* four, Out* to) {
#if HWY_TARGET == HWY_SCALAR
  for (int c = 0; c < 4; ++c) to[c] += hn::GetLane(four[c]);
#else
  const Tag<T> d;
  const auto merge = [&](hn::Vec<Tag<T>> a, hn::Vec<Tag<T>> b) HWY_ATTR {
    return hn::Add(hn::InterleaveLower(d, a, b), hn::InterleaveUpper(d, a, b));
  };
  if constexpr (std::is_same_v<T, float>) {
    add_blocks(d, merge(merge(four[0], four[2]), merge(four[1], four[3])), to);
  } else {
    add_blocks(d, merge(four[0], four[1]), to);
    add_blocks(d, merge(four[2], four[3]), to + 2);
  }
#endif
}

// kRows x kVectors sums that stay in registers.
template <class D, int kRows, int kVectors>
class Accumulators {
 public:
  using T = hn::TFromD<D>;
  static constexpr int64_t kStep = hn::MaxLanes(D());

  HWY_INLINE Accumulators() {
    DPTAB_UNROLL for (int row = 0; row < kRows; ++row) {
      DPTAB_UNROLL for (int v = 0; v < kVectors; ++v) sums[row][v] = hn::Zero(D());
    }
  }

  // Adds left[kRows][depth] times right[depth][kVectors vectors], whose vector v starts at right(v).
  template <class Right>
  HWY_INLINE void add_product(const T* left, int64_t left_stride, Right right, int64_t right_stride,
                              int64_t depth) {
    DPTAB_UNROLL_BY_4 for (int64_t k = 0; k < depth; ++k) {
      hn::Vec<D> across[kVectors];
      DPTAB_UNROLL for (int v = 0; v < kVectors; ++v) across[v] = hn::LoadU(D(), right(v) + k * right_stride);
      DPTAB_UNROLL for (int row = 0; row < kRows; ++row) {
        const hn::Vec<D> factor = hn::Set(D(), left[row * left_stride + k]);
        DPTAB_UNROLL for (int v = 0; v < kVectors; ++v) sums[row][v] =
            hn::MulAdd(factor, across[v], sums[row][v]);
      }
    }
  }

  // The same with a panel, whose vectors follow each other.
  HWY_INLINE void add_product(const T* left, int64_t left_stride, const T* panel, int64_t depth) {
    add_product(
        left, left_stride, [&](int v) { return panel + v * kStep; }, kVectors * kStep, depth);
  }

  // to = from + sums, where Out is T or wider.
  template <class Out>
  HWY_INLINE void add_to(const Out* from, int64_t from_stride, Out* to, int64_t to_stride) const {
    const hn::CappedTag<Out, kStep> wide;
    DPTAB_UNROLL for (int row = 0; row < kRows; ++row) {
      HWY_ALIGN T values[kVectors * kStep];
      DPTAB_UNROLL for (int v = 0; v < kVectors; ++v) hn::Store(sums[row][v], D(), values + v * kStep);
      DPTAB_UNROLL for (int64_t at = 0; at < kVectors * kStep; at += hn::MaxLanes(wide)) {
        hn::StoreU(hn::Add(load_as(wide, values + at), hn::LoadU(wide, from + row * from_stride + at)), wide,
                   to + row * to_stride + at);
      }
    }
  }

  hn::Vec<D> sums[kRows][kVectors];
};

// Rows of a matrix, or with no stride the same row again and again.
template <class T>
struct Strided {
  T* values = nullptr;
  int64_t stride = 0;

  T* operator[](int64_t row) const { return values + row * stride; }
};

template <class T>
Strided<T> strided(Rows<T>& rows, int64_t column = 0) {
  return {rows[0] + column, rows.stride()};
}

template <class T>
Strided<const T> constant(Strided<T> rows) {
  return {rows.values, rows.stride};
}

template <class T, class Out>
struct Product {
  Strided<const T> left;
  const T* panel;
  int64_t depth;
  Strided<const Out> start;
  Strided<Out> out;
  const T* next_panel;
  int64_t bytes_ahead;  // of that, for each row
};

template <int kRows, int kVectors, class T, class Out>
HWY_INLINE void multiply_tile(const Product<T, Out>& product, int64_t row) {
  // The weights are too large for the near caches, so each tile fetches its share of the next panel.
  const char* next = reinterpret_cast<const char*>(product.next_panel) + row * product.bytes_ahead;
  for (int64_t byte = 0; byte < kRows * product.bytes_ahead; byte += 64)
    __builtin_prefetch(next + byte, 0, 2);
  Accumulators<Tag<T>, kRows, kVectors> tile;
  tile.add_product(product.left[row], product.left.stride, product.panel, product.depth);
  tile.add_to(product.start[row], product.start.stride, product.out[row], product.out.stride);
}

// `rows` is even.
template <int kVectors, class T, class Out>
HWY_NOINLINE void multiply_panel(const Product<T, Out> product, int64_t rows, int64_t vectors) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) return multiply_panel<kVectors - 1>(product, rows, vectors);
  }
  constexpr int kRows = std::min(kTileRows, kTileRows * kTileVectors / kVectors);
  int64_t row = 0;
  // Two tiles of four rows are faster than one of six and one of two.
  for (; row + kRows <= rows && (kRows != 6 || rows - row != 8); row += kRows)
    multiply_tile<kRows, kVectors>(product, row);
  for (; kRows > 4 && row + 4 <= rows; row += 4) multiply_tile<4, kVectors>(product, row);
  if (row < rows) multiply_tile<2, kVectors>(product, row);
}

// out = start + left right, where a start without values is zero. All need room for an even number of rows.
// It does nothing if `right` is empty.
template <class T, class Out>
void multiply(Strided<T> left, int64_t rows, const Panels<T>& right, Strided<const Out> start,
              Strided<Out> out) {
  constexpr int64_t kWidth = kTileVectors * kLanes<T>;
  static constexpr Out kZeros[kWidth + kLanes<T>] = {};
  rows += rows % 2;
  const T* panel = right.values.data();
  const T* const end = panel + right.values.size();
  for (int64_t first = 0; first < right.depth; first += right.slice, start = constant(out)) {
    const int64_t depth = std::min(right.slice, right.depth - first);
    for (int64_t column = 0, width = 0; column < right.columns; column += width) {
      width = kTile.panel_vectors((right.columns - column) / kLanes<T>) * kLanes<T>;
      const T* next = panel + depth * width;
      const int64_t ahead = std::min<int64_t>(end - next, depth * kWidth) * sizeof(T) / rows;
      multiply_panel<kTileVectors + 1, T, Out>({{left[0] + first, left.stride},
                                                panel,
                                                depth,
                                                {start.values ? start.values + column : kZeros, start.stride},
                                                {out.values + column, out.stride},
                                                next,
                                                ahead},
                                               rows, width / kLanes<T>);
      panel = next;
    }
  }
}

template <class T>
double spin(int64_t rounds) {
  constexpr int kSums = kTileRows * kTileVectors;
  volatile T seed = 0.5;
  const auto half = hn::Set(Tag<T>(), T(seed));
  hn::Vec<Tag<T>> sums[kSums];
  DPTAB_UNROLL for (int index = 0; index < kSums; ++index) sums[index] = hn::Set(Tag<T>(), T(seed));
  for (int64_t round = 0; round < rounds; ++round) {
    DPTAB_UNROLL for (int index = 0; index < kSums; ++index) sums[index] =
        hn::MulAdd(sums[index], half, half);
  }
  DPTAB_UNROLL for (int index = 0; index < kSums; ++index) seed = hn::GetLane(sums[index]);
  return 2.0 * kSums * kLanes<T> * static_cast<double>(rounds);
}

}  // namespace dptab::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
