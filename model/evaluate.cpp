#include "model/evaluate.h"

#include <algorithm>

#include "model/algebra.h"

namespace dptab::model {
namespace {

// The layer's output without its skip, and the slope of each output by its own weighted sum.
Samples respond(const Layer& layer, const Matrix& inputs) {
  Samples response{product(inputs, layer.weights), Matrix::zeros(inputs.rows, layer.weights.columns)};
  const int64_t width = layer.weights.columns;
  const double threshold = layer.activation.threshold;
  const double* bias = layer.bias.data();
  const double* gain = layer.gain.data();
  with_activation(layer.activation.kind, [&](auto kind) {
    for (int64_t point = 0; point < inputs.rows; ++point) {
      double* values = response.values[point].data();
      double* slopes = response.slopes[point].data();
#pragma omp simd
      for (int64_t unit = 0; unit < width; ++unit) {
        const Sloped<double> y = activate<kind.value>(values[unit] + bias[unit], threshold);
        values[unit] = y.value * gain[unit];
        slopes[unit] = y.slope * gain[unit];
      }
    }
  });
  return response;
}

void add_skip(const Layer& layer, const Matrix& inputs, Matrix& outputs) {
  if (!layer.skip) return;
  for (int64_t point = 0; point < inputs.rows; ++point) {
    for (int64_t copy = 0; copy < outputs.columns; copy += inputs.columns) {
      for (int64_t unit = 0; unit < inputs.columns; ++unit)
        outputs(point, copy + unit) += inputs(point, unit);
    }
  }
}

void multiply_elements(Matrix& target, const Matrix& factors) {
  for (size_t index = 0; index < target.values.size(); ++index) target.values[index] *= factors.values[index];
}

Sloped<double> sigma_at(const Descriptor& descriptor, const Environment& environment,
                        const EnvironmentRow& row) {
  if (descriptor.sigma == Sigma::one) return {1, 0};
  if (descriptor.sigma == Sigma::switched) return row.weight;
  const double s = row.radial.value / environment.radial_scale + environment.mean;
  const double gap = std::clamp(1 - descriptor.cubic_radius * s, 0.0, 1.0);
  return {1 - gap * gap * gap,
          3 * gap * gap * descriptor.cubic_radius * row.radial.slope / environment.radial_scale};
}

double gate_of(const Contribution& contribution, int channel) {
  return contribution.gate.empty() ? 0 : contribution.gate[channel];
}

}  // namespace

Matrix evaluate(const Network& net, const Matrix& inputs) {
  Matrix values = inputs;
  for (const Layer& layer : net) {
    Matrix next = respond(layer, values).values;
    add_skip(layer, values, next);
    values = std::move(next);
  }
  return values;
}

Samples evaluate(const Network& net, Samples inputs) {
  for (const Layer& layer : net) {
    Samples next = respond(layer, inputs.values);
    multiply_elements(next.slopes, product(inputs.slopes, layer.weights));
    add_skip(layer, inputs.values, next.values);
    add_skip(layer, inputs.slopes, next.slopes);
    inputs = std::move(next);
  }
  return inputs;
}

Samples evaluate_gradient(const Network& net, const Matrix& inputs) {
  std::vector<Matrix> slopes;
  Matrix values = inputs;
  for (const Layer& layer : net) {
    Samples next = respond(layer, values);
    add_skip(layer, values, next.values);
    values = std::move(next.values);
    slopes.push_back(std::move(next.slopes));
  }
  Matrix gradient{inputs.rows, 1, std::vector<double>(inputs.rows, 1)};
  for (auto layer = net.rbegin(); layer != net.rend(); ++layer, slopes.pop_back()) {
    multiply_elements(slopes.back(), gradient);
    Matrix earlier = transposed(product(layer->weights, transposed(slopes.back())));
    for (int64_t point = 0; layer->skip && point < gradient.rows; ++point) {
      for (int64_t unit = 0; unit < gradient.columns; ++unit) {
        earlier(point, unit % earlier.columns) += gradient(point, unit);
      }
    }
    gradient = std::move(earlier);
  }
  return {std::move(values), std::move(gradient)};
}

Samples evaluate(const Embedding& embedding, std::span<const double> context, std::span<const double> x) {
  if (embedding.net.empty()) return evaluate(*embedding.table, x);
  const Matrix zeros = Matrix::zeros(x.size(), Size(context.size()) + 1);
  Samples inputs{zeros, zeros};
  for (int64_t point = 0; point < zeros.rows; ++point) {
    inputs.values(point, 0) = x[point];
    inputs.slopes(point, 0) = 1;
    std::copy(context.begin(), context.end(), inputs.values[point].begin() + 1);
  }
  return evaluate(embedding.net, std::move(inputs));
}

Environment environment_of(const Descriptor& descriptor, int center) {
  const Statistics& statistics = descriptor.statistics[center];
  return {descriptor.smoothing, descriptor.protection, statistics.mean, 1 / statistics.radial_deviation,
          1 / statistics.angular_deviation};
}

Samples evaluate_neighbor(const Descriptor& descriptor, int center, const Contribution& contribution,
                          std::span<const double> r) {
  const Environment environment = environment_of(descriptor, center);
  std::vector<double> x;
  x.reserve(r.size());
  for (const double distance : r) x.push_back(environment_row(environment, distance).radial.value);
  Samples g = evaluate(descriptor.embeddings[contribution.embedding], contribution.context, x);
  for (int64_t point = 0; point < g.values.rows; ++point) {
    const EnvironmentRow row = environment_row(environment, r[point]);
    const Sloped<double> sigma = sigma_at(descriptor, environment, row);
    for (int m = 0; m < descriptor.channels; ++m) {
      const double h = gate_of(contribution, m);
      const double factor = contribution.weight * (1 + h * sigma.value);
      g.slopes(point, m) = g.slopes(point, m) * row.radial.slope * factor +
                           g.values(point, m) * contribution.weight * h * sigma.slope;
      g.values(point, m) *= factor;
    }
  }
  return g;
}

Matrix evaluate_fixed(const Descriptor& descriptor, const Contribution& contribution) {
  Matrix sums = Matrix::zeros(descriptor.sums(), descriptor.channels);
  if (contribution.embedding < 0) return sums;
  const std::array<double, 4>& row = *contribution.fixed_row;
  const Matrix g =
      evaluate(descriptor.embeddings[contribution.embedding], contribution.context, {&row[0], 1}).values;
  const double sigma = descriptor.sigma == Sigma::one ? 1 : 0;
  for (int c = 0; c < sums.rows; ++c) {
    const double weight = contribution.weight * (descriptor.family == Family::moments ? row[c] : 1);
    for (int m = 0; m < descriptor.channels; ++m)
      sums(c, m) = weight * g(0, m) * (1 + gate_of(contribution, m) * sigma);
  }
  return sums;
}

}  // namespace dptab::model
