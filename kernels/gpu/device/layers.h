#pragma once

#include "kernels/gpu/device/product.h"

// A layer of the fitting nets: a matrix product, and all that follows it, on one tile.
namespace dptab::gpu {

template <class T>
struct LayerTile {
  const DevicePart<T>& part;
  int index;  // of the layer
  Center* centers;
  T* rows;
  int stride;
  int first_column;
};

// The last layer adds to the energy, and starts the way back at once.
template <ActivationKind kKind, class T, class Tile>
DPTAB_DEVICE void finish_forward(const LayerTile<T>& tile, const Product<T, Tile>& product) {
  const DeviceLayer<T> layer = tile.part.layers[tile.index];
  const double* output = tile.index + 1 == tile.part.layer_count ? tile.part.output : nullptr;
  DPTAB_UNROLL
  for (int i = 0; i < product.kHeight; ++i) {
    Center& center = tile.centers[product.row(i)];
    if (center.site.atom < 0) continue;
    T* row = tile.rows + int64_t{product.row(i)} * tile.stride;
    double energy = 0;
    DPTAB_UNROLL
    for (int j = 0; j < product.kPairs; ++j) {
      const int column = tile.first_column + product.column(j);
      if (column >= padded<T>(layer.outputs)) continue;
      const Pack<T, 2> bias = pack_at<2>(layer.bias + column), gain = pack_at<2>(layer.gain + column);
      Pack<T, 2> values, slopes;
      DPTAB_UNROLL
      for (int k = 0; k < 2; ++k) {
        const int m = column + k;
        const Sloped<T> y = activate<kKind>(product.sums[i][j][k] + bias[k], T(layer.activation.threshold));
        values[k] = y.value * gain[k];
        slopes[k] = y.slope * gain[k];
        if (layer.skip && m < layer.outputs)
          values[k] += row[layer.inputs_at + (m < layer.inputs ? m : m - layer.inputs)];
        if (output != nullptr) {
          energy += values[k] * output[m];
          values[k] = static_cast<T>(output[m]);
          slopes[k] *= values[k];
        }
      }
      pack_at<2>(row + layer.values_at + column) = values;
      pack_at<2>(row + layer.slopes_at + column) = slopes;
    }
    if (output != nullptr) atomicAdd(&center.energy, energy);
  }
}

template <class T, class Tile>
DPTAB_DEVICE void finish_backward(const LayerTile<T>& tile, const Product<T, Tile>& product) {
  const DeviceLayer<T> layer = tile.part.layers[tile.index];
  const int slopes_at = tile.index > 0 ? tile.part.layers[tile.index - 1].slopes_at : -1;
  DPTAB_UNROLL
  for (int i = 0; i < product.kHeight; ++i) {
    if (tile.centers[product.row(i)].site.atom < 0) continue;
    T* row = tile.rows + int64_t{product.row(i)} * tile.stride;
    DPTAB_UNROLL
    for (int j = 0; j < product.kPairs; ++j) {
      const int column = tile.first_column + product.column(j);
      if (column >= padded<T>(layer.inputs)) continue;
      Pack<T, 2> derivatives = product.sums[i][j];
      DPTAB_UNROLL
      for (int k = 0; k < 2; ++k) {
        const int m = column + k;
        if (!layer.skip || m >= layer.inputs) continue;
        derivatives[k] += row[layer.values_at + m];
        if (layer.outputs > layer.inputs) derivatives[k] += row[layer.values_at + layer.inputs + m];
      }
      pack_at<2>(row + layer.inputs_at + column) = derivatives;
      if (slopes_at < 0) continue;
      Pack<T, 2>& slopes = pack_at<2>(row + slopes_at + column);
      slopes = {{slopes[0] * derivatives[0], slopes[1] * derivatives[1]}};
    }
  }
}

template <class T, class Tile>
DPTAB_DEVICE void run(const RunLayer<T, Tile>& job) {
  const int first_row = block() / job.column_tiles * Tile::kRows;
  const int first_column = block() % job.column_tiles * Tile::kColumns;
  Center* centers = job.centers + first_row;
  const int element = centers->site.element;
  if (!any_thread(thread() < Tile::kRows && centers[thread()].site.atom >= 0)) return;
  const DevicePart<T>& part = job.work.parts[element];
  if (job.layer >= part.layer_count) return;

  const DeviceLayer<T>& layer = part.layers[job.layer];
  const int depth = padded<T>(job.backward ? layer.outputs : layer.inputs);
  const int width = job.backward ? layer.inputs : layer.outputs;
  if (first_column >= padded<T>(width)) return;
  T* rows = job.work.values + int64_t{first_row} * job.work.stride;
  // Padding columns repeat the last real one. Their gains, and so their values and slopes, are zero.
  const int first_weights = least(first_column, width - 1);
  const T* weights = (job.backward ? layer.by_input : layer.by_output) + int64_t{first_weights} * depth;
  const Product<T, Tile> product(
      {rows + (job.backward ? layer.slopes_at : layer.inputs_at), job.work.stride, Tile::kRows},
      {weights, depth, width - first_weights}, depth);

  const LayerTile<T> tile{part, job.layer, centers, rows, job.work.stride, first_column};
  if (job.backward) return finish_backward(tile, product);
  with_activation(layer.activation.kind,
                  [&](auto kind) { finish_forward<decltype(kind)::value>(tile, product); });
}

}  // namespace dptab::gpu
