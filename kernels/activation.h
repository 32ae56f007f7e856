#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/host_device.h"

// The activations and the functions under them, free of branches and library calls so that a loop over
// them vectorises.
namespace dptab {

template <class T>
struct Sloped {
  T value;
  T slope;
};

enum class ActivationKind : int { identity, tanh, relu, relu6, softplus, sigmoid, silu, silut, gelu };

struct Activation {
  ActivationKind kind = ActivationKind::identity;
  double threshold = 3;  // where silut turns from silu to tanh
};

template <class T>
struct Fraction {
  T above;
  T below;
};

// exp(x) as a Pade approximant, whose division the caller can merge with its own. It is within a few units in
// the last place times max(1, |x|), and levels off where its square would leave the type's normal range.
template <class T>
DPTAB_SHARED Fraction<T> exponential(T x) {
  constexpr bool kDouble = sizeof(T) == 8;
  using Bits = std::conditional_t<kDouble, uint64_t, uint32_t>;
  // Adding this rounds to an integer, and leaves that integer plus the exponent's bias in the low bits.
  constexpr T kRounder = kDouble ? T(0x1.8p52 + 1023) : T(0x1.8p23 + 127);
  constexpr T kLargest = kDouble ? 300 : 40;
  x = x < -kLargest ? -kLargest : x;
  x = x > kLargest ? kLargest : x;
  const T rounded = x * T(1.4426950408889634) + kRounder;
  const T f = x - (rounded - kRounder) * T(0.6931471805599453);
  const T f2 = f * f;
  const T even = kDouble ? 2 + f2 * (T(2. / 9) + f2 * T(1. / 504)) : 2 + f2 * T(1. / 5);
  const T odd = kDouble ? 1 + f2 * (T(1. / 36) + f2 * T(1. / 15120)) : 1 + f2 * T(1. / 60);
  const T power = __builtin_bit_cast(T, Bits(__builtin_bit_cast(Bits, rounded) << (kDouble ? 52 : 23)));
  return {power * (even + f * odd), even - f * odd};
}

// exp(x) for x <= 0; tiny rather than zero far below.
template <class T>
DPTAB_SHARED T decay(T x) {
  const Fraction<T> e = exponential(x);
  return e.above / e.below;
}

template <class T>
DPTAB_SHARED Sloped<T> logistic(T x) {
  const Fraction<T> e = exponential(x);
  const T inverse = 1 / (e.above + e.below);
  const T value = e.above * inverse;
  return {value, value * (e.below * inverse)};
}

template <class T>
DPTAB_SHARED Sloped<T> hyperbolic_tangent(T x) {
  const Fraction<T> e = exponential(2 * x);
  const T inverse = 1 / (e.above + e.below);
  return {(e.above - e.below) * inverse, 4 * e.above * e.below * inverse * inverse};
}

template <class T>
DPTAB_SHARED Sloped<T> softplus(T x) {
  // log(1 + e) = 2 atanh(z), with z at most 1/3.
  const Fraction<T> e = exponential(x < -x ? x : -x);
  const T z = e.above / (2 * e.below + e.above);
  const T z2 = z * z;
  const T z4 = z2 * z2;
  T series = (T(1. / 9) + z2 * T(1. / 11)) + z4 * (T(1. / 13) + z2 * T(1. / 15));
  if constexpr (sizeof(T) == 8) {
    series += z4 * z4 *
              ((1. / 17 + z2 * (1. / 19)) + z4 * (1. / 21 + z2 * (1. / 23)) +
               z4 * z4 * ((1. / 25 + z2 * (1. / 27)) + z4 * (1. / 29 + z2 * (1. / 31))));
  }
  series = (1 + z2 * T(1. / 3)) + z4 * (T(1. / 5) + z2 * T(1. / 7)) + z4 * z4 * series;
  return {(x > 0 ? x : 0) + 2 * z * series, logistic(x).value};
}

template <class T>
DPTAB_SHARED Sloped<T> silu(T x) {
  const Sloped<T> gate = logistic(x);
  return {x * gate.value, gate.value + x * gate.slope};
}

template <ActivationKind kKind, class T>
DPTAB_SHARED Sloped<T> activate(T x, [[maybe_unused]] T threshold) {
  using Kind = ActivationKind;
  if constexpr (kKind == Kind::identity) {
    return {x, 1};
  } else if constexpr (kKind == Kind::tanh) {
    return hyperbolic_tangent(x);
  } else if constexpr (kKind == Kind::relu) {
    return {x < 0 ? 0 : x, x > 0 ? T(1) : T(0)};
  } else if constexpr (kKind == Kind::relu6) {
    const T capped = x > 6 ? 6 : x;
    const T rising = x < 6 ? T(1) : T(0);
    return {x < 0 ? 0 : capped, x > 0 ? rising : T(0)};
  } else if constexpr (kKind == Kind::softplus) {
    return softplus(x);
  } else if constexpr (kKind == Kind::sigmoid) {
    return logistic(x);
  } else if constexpr (kKind == Kind::silu) {
    return silu(x);
  } else if constexpr (kKind == Kind::silut) {
    const T turn = x < threshold ? x : threshold;
    const Sloped<T> below = silu(turn);
    const Sloped<T> above = hyperbolic_tangent(below.slope * (x - turn));
    return {below.value + above.value, below.slope * above.slope};
  } else {
    // The tanh form of gelu, the only one that DeePMD-kit has: (1 + tanh(u)) / 2 = logistic(2u).
    constexpr T kScale = T(1.5957691216057308);
    const Sloped<T> gate = logistic(kScale * (x + T(0.044715) * x * x * x));
    return {x * gate.value, gate.value + x * gate.slope * kScale * (1 + T(3 * 0.044715) * x * x)};
  }
}

// Calls `work` with the kind as a compile-time constant, so that the choice stays outside its loops.
template <class Work>
DPTAB_SHARED void with_activation(ActivationKind kind, Work&& work) {
  using Kind = ActivationKind;
  switch (kind) {
    case Kind::identity:
      return work(std::integral_constant<Kind, Kind::identity>{});
    case Kind::tanh:
      return work(std::integral_constant<Kind, Kind::tanh>{});
    case Kind::relu:
      return work(std::integral_constant<Kind, Kind::relu>{});
    case Kind::relu6:
      return work(std::integral_constant<Kind, Kind::relu6>{});
    case Kind::softplus:
      return work(std::integral_constant<Kind, Kind::softplus>{});
    case Kind::sigmoid:
      return work(std::integral_constant<Kind, Kind::sigmoid>{});
    case Kind::silu:
      return work(std::integral_constant<Kind, Kind::silu>{});
    case Kind::silut:
      return work(std::integral_constant<Kind, Kind::silut>{});
    case Kind::gelu:
      return work(std::integral_constant<Kind, Kind::gelu>{});
  }
}

}  // namespace dptab
