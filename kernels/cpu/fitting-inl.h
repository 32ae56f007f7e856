// The fitting net, forward and back.

#include <algorithm>
#include <cmath>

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
HWY_NOINLINE void activate_row(const PackedLayer<T>& layer, T* value, T* slope) {
  const int64_t width = std::ssize(layer.gain);
  const T threshold = static_cast<T>(layer.source->activation.threshold);
  const T* gain = layer.gain.data();
#pragma omp simd
  for (int64_t unit = 0; unit < width; ++unit) {
    const Sloped<T> y = activate<kKind>(value[unit], threshold);
    value[unit] = y.value * gain[unit];
    slope[unit] = y.slope * gain[unit];
  }
}

template <class T>
HWY_INLINE void add_row(T* HWY_RESTRICT sum, const T* HWY_RESTRICT values, int64_t count) {
#pragma omp simd
  for (int64_t index = 0; index < count; ++index) sum[index] += values[index];
}

template <class T>
HWY_INLINE void subtract_usual(const T* values, const std::vector<T>& usual, float* differences) {
  const int64_t count = std::ssize(usual);
  const T* subtracted = usual.data();
#pragma omp simd
  for (int64_t index = 0; index < count; ++index)
    differences[index] = static_cast<float>(values[index] - subtracted[index]);
}

// Leaves the inputs' differences from the usual ones in `differences`, and finds the longest.
template <class T>
Spread center_inputs(const PackedLayer<T>& layer, const Rows<T>& inputs, int64_t rows,
                     Rows<float>& differences) {
  const int64_t count = std::ssize(layer.usual_inputs);
  Spread spread;
  for (int64_t row = 0; count > 0 && row < rows; ++row) {
    float* difference = differences[row];
    subtract_usual(inputs[row], layer.usual_inputs, difference);
    float square = 0;
#pragma omp simd reduction(+ : square)
    for (int64_t index = 0; index < count; ++index) square += difference[index] * difference[index];
    if (const double distance = std::sqrt(square); distance > spread.distance) spread = {distance, row};
  }
  return spread;
}

// Returns the last layer's outputs, which are in scratch.values; or nothing, if a layer's radius is passed.
template <class T>
Rows<T>* run_forward(const PackedNet<T>& net, int64_t rows, NetScratch<T>& scratch, Inputs<T>& inputs) {
  Rows<T>* in = &inputs.fine;
  scratch.spreads.clear();
  for (size_t index = 0; index < net.size(); ++index) {
    const PackedLayer<T>& layer = net[index];
    scratch.spreads.push_back(center_inputs(layer, *in, rows, scratch.coarse));
    if (scratch.spreads.back().distance > layer.radius) return nullptr;
    Rows<T>& out = scratch.values[in == &scratch.values[0]];
    const Strided<const T> bias{layer.bias.data()};
    multiply(*in, rows, layer.forward, bias, strided(out));
    multiply(index == 0 ? inputs.coarse : scratch.coarse, rows, layer.coarse_forward,
             layer.forward.depth > 0 ? constant(strided(out)) : bias, strided(out));
    const Matrix& shape = layer.source->weights;
    const bool has_idle = layer.units < shape.columns;
    for (int64_t row = 0; row < rows; ++row) {
      T* input = (*in)[row];
      T* output = out[row];
      with_activation(layer.source->activation.kind, [&](auto kind) {
        activate_row<kind.value>(layer, output, scratch.slopes[index][row]);
      });
      if (has_idle) {
        add_row(input, layer.idle_outputs.data(), shape.rows);
        for (const int place : layer.places) input[place] += *output++;
      } else if (layer.source->skip) {
        for (int64_t copy = 0; copy < shape.columns; copy += shape.rows)
          add_row(output + copy, input, shape.rows);
      }
    }
    if (!has_idle) in = &out;
  }
  return in;
}

// `gradient` starts as that by the last layer's outputs.
template <class T>
void run_backward(const PackedNet<T>& net, int64_t rows, Rows<T>& gradient, NetScratch<T>& scratch,
                  Inputs<T>& inputs) {
  for (int64_t index = std::ssize(net) - 1; index >= 0; --index) {
    const PackedLayer<T>& layer = net[index];
    const int64_t width = layer.source->weights.columns;
    const int64_t before = layer.source->weights.rows;
    const bool skip = layer.source->skip;
    Rows<T>& by_sums = scratch.slopes[index];
    for (int64_t row = 0; layer.units > 0 && row < rows; ++row) {
      T* HWY_RESTRICT by_sum = by_sums[row];
      T* HWY_RESTRICT by_output = gradient[row];
      if (layer.units < width) {
        for (int64_t unit = 0; const int place : layer.places) by_sum[unit++] *= by_output[place];
      } else {
#pragma omp simd
        for (int64_t unit = 0; unit < width; ++unit) by_sum[unit] *= by_output[unit];
      }
      subtract_usual(by_sum, layer.usual_by_sums, scratch.coarse[row]);
      if (skip && width > before) add_row(by_output, by_output + before, before);
      if (skip) add_row(by_output, layer.usual_by_inputs.data(), layer.coarse_forward.depth);
    }
    const Strided<const T> passed = skip ? constant(strided(gradient)) : Strided<const T>{};
    multiply(by_sums, rows, layer.backward, passed, strided(index == 0 ? inputs.fine : gradient));
    if (index == 0) {
      multiply(scratch.coarse, rows, layer.coarse_backward, {layer.usual_by_features.data()},
               strided(inputs.coarse));
    } else {
      multiply(scratch.coarse, rows, layer.coarse_backward,
               skip ? passed : Strided<const T>{layer.usual_by_inputs.data()}, strided(gradient));
    }
  }
}

template <class T>
bool fit(const Part& part, const PackedNet<T>& net, std::span<const double> shares, NetScratch<T>& scratch,
         Inputs<T>& inputs, std::span<double> energies) {
  const int64_t rows = std::ssize(energies);
  int64_t widest = 0;
  for (const Layer& layer : part.hidden) widest = std::max(widest, layer.weights.columns);
  if (scratch.slopes.size() < net.size()) scratch.slopes.resize(net.size());
  for (Rows<T>& each : scratch.values) each.reshape(rows + 1, widest);
  for (Rows<T>& each : scratch.slopes) each.reshape(rows + 1, widest);
  scratch.coarse.reshape(rows + 1, widest);

  Rows<T>* last = run_forward(net, rows, scratch, inputs);
  if (!last) return false;
  const double* output = part.output.data();
  const int64_t width = std::ssize(part.output);
  for (int64_t row = 0; row < rows; ++row) {
    T* value = (*last)[row];
    const double share = shares[row];
    double energy = 0;
#pragma omp simd reduction(+ : energy)
    for (int64_t unit = 0; unit < width; ++unit) {
      energy += value[unit] * output[unit];
      value[unit] = static_cast<T>(share * output[unit]);
    }
    energies[row] += energy;
  }
  if (!part.terms.empty()) run_backward(net, rows, *last, scratch, inputs);
  return true;
}

}  // namespace dptab::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
