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

HWY_INLINE float square_of(const float* values, int64_t count) {
  const Tag<float> d;
  hn::Vec<Tag<float>> sums[2] = {hn::Zero(d), hn::Zero(d)};
  int64_t index = 0;
  for (; index + 2 * kLanes<float> <= count; index += 2 * kLanes<float>) {
    DPTAB_UNROLL for (int v = 0; v < 2; ++v) {
      const auto some = hn::LoadU(d, values + index + v * kLanes<float>);
      sums[v] = hn::MulAdd(some, some, sums[v]);
    }
  }
  float square = hn::GetLane(hn::SumOfLanes(d, hn::Add(sums[0], sums[1])));
  for (; index < count; ++index) square += values[index] * values[index];
  return square;
}

// One block's pass through a net.
template <class T>
class NetPass {
 public:
  NetPass(const PackedNet<T>& net, int64_t rows, NetScratch<T>& scratch, Inputs<T>& inputs)
      : net_(net), rows_(rows), scratch_(scratch), inputs_(inputs) {
    int64_t widest = 0;
    for (const PackedLayer<T>& layer : net) widest = std::max(widest, layer.source->weights.columns);
    if (scratch.slopes.size() < net.size()) scratch.slopes.resize(net.size());
    for (Rows<T>& each : scratch.values) each.reshape(rows + 1, widest);
    for (Rows<T>& each : scratch.slopes) each.reshape(rows + 1, widest);
    scratch.differences.reshape(rows + 1, widest);
    int64_t widest_thin = 0;
    for (const PackedLayer<T>& layer : net) widest_thin = std::max(widest_thin, layer.thin.outputs());
    scratch.thin.reshape(rows + 1, widest_thin);
    require_length(scratch.strays.size(), rows, "the list of strays");
    if (scratch.samples) scratch.samples->resize(net.size());
  }

  // Returns the last layer's outputs.
  Rows<T>& forward() {
    Rows<T>* in = &inputs_.fine;
    for (size_t index = 0; index < net_.size(); ++index) {
      const PackedLayer<T>& layer = net_[index];
      const Matrix& shape = layer.source->weights;
      record(index, &LayerSample::inputs, *in, shape.rows);
      Rows<T>& out = scratch_.values[in == &scratch_.values[0]];
      const Strided<const T> bias{layer.bias.data()};
      multiply(strided(*in), rows_, layer.fine.forward, bias, strided(out));
      multiply(index == 0 ? coarse_features() : coarse_inputs(layer, *in), rows_, layer.coarse.forward,
               layer.fine.inputs() > 0 ? constant(strided(out)) : bias, strided(out));
      const bool has_idle = layer.units < shape.columns;
      for (int64_t row = 0; row < rows_; ++row) {
        T* input = (*in)[row];
        T* output = out[row];
        for (const float* rest = scratch_.thin[row] + layer.rank; const int unit : layer.loud)
          output[unit] += *rest++;
        with_activation(layer.source->activation.kind, [&](auto kind) {
          activate_row<kind.value>(layer, output, scratch_.slopes[index][row]);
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
    return *in;
  }

  // `gradient` starts as that by the last layer's outputs.
  void backward(Rows<T>& gradient) {
    for (size_t index = net_.size(); index-- > 0;) {
      const PackedLayer<T>& layer = net_[index];
      record(index, &LayerSample::by_outputs, gradient, layer.units);
      Rows<T>& by_sums = scratch_.slopes[index];
      for (int64_t row = 0; layer.units > 0 && row < rows_; ++row)
        pull_sums(layer, row, gradient[row], by_sums[row]);
      record(index, &LayerSample::by_sums, by_sums, layer.units);
      const Strided<const T> passed = layer.source->skip ? constant(strided(gradient)) : Strided<const T>{};
      multiply(strided(by_sums), rows_, layer.fine.backward, passed,
               strided(index == 0 ? inputs_.fine : gradient));
      if (index == 0) return pull_coarse_features();
      pull_coarse_inputs(layer, layer.source->skip ? passed : Strided<const T>{layer.usual_by_inputs.data()},
                         gradient);
    }
  }

 private:
  void record(size_t index, Matrix LayerSample::*member, const Rows<T>& values, int64_t columns) const {
    if (!scratch_.samples) return;
    Matrix& matrix = (*scratch_.samples)[index].*member = Matrix::zeros(rows_, columns);
    for (int64_t row = 0; row < rows_; ++row) std::copy_n(values[row], columns, matrix[row].begin());
  }

  // Marks the centres whose `width` differences are too far from the basis.
  void check_residuals(const PackedLayer<T>& layer, int64_t width, Strided<float> along) {
    for (int64_t row = 0; row < rows_; ++row) {
      const float left = square_of(scratch_.differences[row], width) - square_of(along[row], layer.rank);
      scratch_.strays[row] |= left > layer.residual * layer.residual;
    }
  }

  Strided<float> coarse_features() {
    const PackedLayer<T>& layer = net_.front();
    const int64_t slight = layer.coarse.inputs();
    const Strided<float> along = strided(inputs_.coarse, slight - layer.rank);
    multiply(strided(inputs_.coarse, slight), rows_, layer.thin.forward, {}, along);
    for (int64_t row = 0; layer.rank > 0 && row < rows_; ++row)
      scratch_.strays[row] |= square_of(along[row], layer.rank) > layer.slight_radius * layer.slight_radius;
    return strided(inputs_.coarse);
  }

  void pull_coarse_features() {
    const PackedLayer<T>& layer = net_.front();
    const float* usual = layer.usual_by_features.data();
    multiply(strided(scratch_.differences), rows_, layer.coarse.backward, {usual}, strided(inputs_.coarse));
    if (layer.rank == 0) return;
    const int64_t slight = layer.coarse.inputs();
    const Strided<float> along = strided(inputs_.coarse, slight - layer.rank);
    check_residuals(layer, layer.units, along);
    multiply(along, rows_, layer.thin.backward, {usual + slight}, strided(inputs_.coarse, slight));
  }

  Strided<float> coarse_inputs(const PackedLayer<T>& layer, const Rows<T>& inputs) {
    const int64_t width = std::ssize(layer.usual_inputs);
    for (int64_t row = 0; width > 0 && row < rows_; ++row) {
      subtract_usual(inputs[row], layer.usual_inputs, scratch_.differences[row]);
      scratch_.strays[row] |= square_of(scratch_.differences[row], width) > layer.radius * layer.radius;
    }
    if (layer.rank == 0) return strided(scratch_.differences);
    multiply(strided(scratch_.differences), rows_, layer.thin.forward, {}, strided(scratch_.thin));
    check_residuals(layer, width, strided(scratch_.thin));
    return strided(scratch_.thin);
  }

  void pull_coarse_inputs(const PackedLayer<T>& layer, Strided<const T> start, Rows<T>& gradient) {
    const Strided<float> differences = strided(scratch_.differences);
    if (layer.rank == 0) return multiply(differences, rows_, layer.coarse.backward, start, strided(gradient));
    multiply(differences, rows_, layer.coarse.backward, {}, strided(scratch_.thin));
    for (int64_t row = 0; row < rows_; ++row) {
      for (float* rest = scratch_.thin[row] + layer.rank; const int unit : layer.loud)
        *rest++ = std::exchange(differences[row][unit], 0);
      const float quiet = square_of(differences[row], layer.units) -
                          square_of(scratch_.thin[row] + layer.rank, layer.loud_directions);
      scratch_.strays[row] |= quiet > layer.quiet_radius * layer.quiet_radius;
    }
    multiply(strided(scratch_.thin), rows_, layer.thin.backward, start, strided(gradient));
  }

  // Turns one centre's slopes into the gradient by the sums, and starts the gradient by a skipped input.
  HWY_INLINE void pull_sums(const PackedLayer<T>& layer, int64_t row, T* HWY_RESTRICT by_output,
                            T* HWY_RESTRICT by_sum) {
    const int64_t width = layer.source->weights.columns;
    const int64_t before = layer.source->weights.rows;
    if (layer.units < width) {
      for (int64_t unit = 0; const int place : layer.places) by_sum[unit++] *= by_output[place];
    } else {
#pragma omp simd
      for (int64_t unit = 0; unit < width; ++unit) by_sum[unit] *= by_output[unit];
    }
    subtract_usual(by_sum, layer.usual_by_sums, scratch_.differences[row]);
    if (!layer.source->skip) return;
    if (width > before) add_row(by_output, by_output + before, before);
    if (layer.coarse.inputs() > 0) add_row(by_output, layer.usual_by_inputs.data(), before);
  }

  const PackedNet<T>& net_;
  int64_t rows_;
  NetScratch<T>& scratch_;
  Inputs<T>& inputs_;
};

template <class T>
void fit(const Part& part, const PackedNet<T>& net, std::span<const double> shares, NetScratch<T>& scratch,
         Inputs<T>& inputs, std::span<double> energies) {
  NetPass<T> pass(net, std::ssize(energies), scratch, inputs);
  Rows<T>& last = pass.forward();
  const double* output = part.output.data();
  const int64_t width = std::ssize(part.output);
  for (int64_t row = 0; row < std::ssize(energies); ++row) {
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
  if (!part.terms.empty()) pass.backward(last);
}

}  // namespace dptab::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
