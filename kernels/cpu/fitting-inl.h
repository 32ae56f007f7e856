// The fitting net, forward and back.

#include <algorithm>
#include <utility>

#include "kernels/cpu/kernels.h"

#if defined(DPTAB_CPU_FITTING_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DPTAB_CPU_FITTING_INL_H
#undef DPTAB_CPU_FITTING_INL_H
#else
#define DPTAB_CPU_FITTING_INL_H
#endif

#include "kernels/cpu/multiply-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dptab::cpu::HWY_NAMESPACE {

// Turns weighted sums into the layer's outputs without their skip, and keeps their slopes.
template <ActivationKind kKind, class T>
HWY_NOINLINE void activate_rows(const PackedLayer<T>& layer, int64_t rows, Rows<T>& sums, Rows<T>& slopes) {
  const int64_t width = std::ssize(layer.bias);
  const T threshold = static_cast<T>(layer.source->activation.threshold);
  const T* bias = layer.bias.data();
  const T* gain = layer.gain.data();
  for (int64_t row = 0; row < rows; ++row) {
    T* value = sums[row];
    T* slope = slopes[row];
#pragma omp simd
    for (int64_t unit = 0; unit < width; ++unit) {
      const Sloped<T> y = activate<kKind>(value[unit] + bias[unit], threshold);
      value[unit] = y.value * gain[unit];
      slope[unit] = y.slope * gain[unit];
    }
  }
}

template <class T>
HWY_INLINE void add_row(T* HWY_RESTRICT sum, const T* HWY_RESTRICT values, int64_t count) {
#pragma omp simd
  for (int64_t index = 0; index < count; ++index) sum[index] += values[index];
}

// Returns the last layer's outputs, which are in scratch.values.
template <class T>
Rows<T>& run_forward(const PackedPart<T>& part, int64_t rows, NetScratch<T>& scratch,
                     const Inputs<T>& inputs) {
  const Rows<T>* in = &inputs.values;
  Rows<T>* out = nullptr;
  for (size_t index = 0; index < part.layers.size(); ++index, in = out) {
    const PackedLayer<T>& layer = part.layers[index];
    const Matrix& shape = layer.source->weights;
    out = &scratch.values[index % 2];
    multiply(*in, rows, layer.forward, *out, false);
    with_activation(layer.source->activation.kind,
                    [&](auto kind) { activate_rows<kind.value>(layer, rows, *out, scratch.slopes[index]); });
    for (int64_t copy = 0; layer.source->skip && copy < shape.columns; copy += shape.rows) {
      for (int64_t row = 0; row < rows; ++row) add_row((*out)[row] + copy, (*in)[row], shape.rows);
    }
  }
  return *out;
}

// `gradient` starts as that by the last layer's outputs.
template <class T>
void run_backward(const PackedPart<T>& part, int64_t rows, Rows<T>& gradient, NetScratch<T>& scratch,
                  Inputs<T>& inputs) {
  for (int64_t index = std::ssize(part.layers) - 1; index >= 0; --index) {
    const PackedLayer<T>& layer = part.layers[index];
    const int64_t width = layer.source->weights.columns;
    const int64_t before = layer.source->weights.rows;
    const bool has_faint = index == 0 && part.faint > 0;
    Rows<T>& by_sums = scratch.slopes[index];
    for (int64_t row = 0; row < rows; ++row) {
      T* HWY_RESTRICT by_sum = by_sums[row];
      T* HWY_RESTRICT by_output = gradient[row];
#pragma omp simd
      for (int64_t unit = 0; unit < width; ++unit) by_sum[unit] *= by_output[unit];
      if (layer.source->skip && width > before) add_row(by_output, by_output + before, before);
      if (has_faint) std::copy_n(by_sum, width, scratch.faint[row]);
    }
    multiply(by_sums, rows, layer.backward, index == 0 ? inputs.values : gradient, layer.source->skip);
    if (has_faint) multiply(scratch.faint, rows, part.faint_backward, inputs.faint, false);
  }
}

template <class T>
void fit(const PackedPart<T>& part, std::span<const double> shares, NetScratch<T>& scratch, Inputs<T>& inputs,
         std::span<double> energies) {
  const int64_t rows = std::ssize(energies);
  int64_t widest = 0;
  for (const PackedLayer<T>& layer : part.layers) widest = std::max(widest, std::ssize(layer.bias));
  if (scratch.slopes.size() < part.layers.size()) scratch.slopes.resize(part.layers.size());
  for (Rows<T>& each : scratch.values) each.reshape(rows + 1, widest);
  for (Rows<T>& each : scratch.slopes) each.reshape(rows + 1, widest);
  if (part.faint > 0) scratch.faint.reshape(rows + 1, widest);

  Rows<T>& last = run_forward(part, rows, scratch, inputs);
  const double* output = part.source->output.data();
  const int64_t width = std::ssize(part.source->output);
  for (int64_t row = 0; row < rows; ++row) {
    T* value = last[row];
    const double share = shares[row];
    double energy = 0;
#pragma omp simd reduction(+ : energy)
    for (int64_t unit = 0; unit < width; ++unit) {
      energy += value[unit] * output[unit];
      value[unit] = static_cast<T>(share * output[unit]);
    }
    energies[row] += energy;
  }
  if (!part.terms.empty()) run_backward(part, rows, last, scratch, inputs);
}

}  // namespace dptab::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
