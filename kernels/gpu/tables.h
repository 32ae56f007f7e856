#pragma once

#include "kernels/potential.h"

// A Potential as the kernels read it. Every pointer is to device memory.
namespace dptab::gpu {

// Rows of matrices are padded with zeros to a multiple of this.
inline constexpr int kLineBytes = 128;

struct DeviceSelection {
  double cutoff;
  int total;
  const int* most;
};

// A term's tables lie end to end, so that one number, the key, names a row of any of them.
struct DeviceTable {
  int first_key;
  int rows;
  const double* knots;
};

// t = (x - middle) * scale
struct alignas(16) RowSpan {
  double middle;
  double scale;
};

// A name that ends in `_at` is an offset in an atom's row of the work array.
template <class T>
struct DeviceTerm {
  TermKind kind;
  int list;  // which of the recipe's selections
  Environment environment;
  bool switched;
  int channels;
  int powers;
  int run_count;
  int sums_at;  // [channel][sum]
  const DeviceTable* tables;
  const RowSpan* spans;  // [key]
  const T* by_power;     // [key][power][channel]
  const T* by_channel;   // [key][channel][power]
  const double* base;
  const double* offsets;
  const int* ignored;
  const Run* runs;
};

// Going forward, a layer leaves its values at `values_at` and its slopes at `slopes_at`. Going back, these
// turn into the energy's derivatives by its values and by its sums before the activation.
template <class T>
struct DeviceLayer {
  int inputs;  // both without padding
  int outputs;
  int inputs_at;
  int values_at;
  int slopes_at;
  bool skip;
  Activation activation;
  const T* by_output;  // [output][input]
  const T* by_input;   // [input][output]
  const T* bias;
  const T* gain;
};

// It has no layers if the element lacks this part.
template <class T>
struct DevicePart {
  int term_count;
  int layer_count;
  int features;
  int inputs_at;  // the fitting net's inputs, and later the energy's derivatives by them
  const DeviceTerm<T>* terms;
  const DeviceLayer<T>* layers;
  const double* output;
};

struct DeviceShortRange {
  int list;  // -1 if the element has no such table
  Switch blend;
  double softness;
  SplineGrid grid;
  double bias;
  bool shares_virial;
  const int* ignored;
  const double* cubics;
};

struct DeviceRecipe {
  const double* closest;
  const DeviceSelection* selections;
  int selection_count;
  double bias;
  double element_bias;
  DeviceShortRange short_range;
};

template <class T>
DPTAB_SHARED constexpr int padded(int width) {
  constexpr int kLine = kLineBytes / sizeof(T);
  return (width + kLine - 1) / kLine * kLine;
}

}  // namespace dptab::gpu
