#include "kernels/cpu/packed_net.h"

#include <algorithm>

namespace dptab::cpu {
namespace {

constexpr int64_t kPanelBytes = 16 << 10;

template <class T, class Value>
Panels<T> pack_panels(int64_t depth, int64_t columns, int64_t most_summed, const Tile& tile, Value value) {
  const int64_t full = tile.vectors * tile.lanes<T>();
  const int64_t deepest = std::min(kPanelBytes / (full * int64_t{sizeof(T)}), most_summed);
  const int64_t slice = depth == 0 ? 1 : Size(depth).groups_of(Size(depth).groups_of(deepest)).get();
  Panels<T> panels{depth, slice, Size(columns).rounded_up_to(tile.lanes<T>()).get(), {}};
  panels.values.resize((Size(depth) * panels.columns).get());
  T* out = panels.values.data();
  for (int64_t top = 0; top < depth; top += slice) {
    for (int64_t first = 0, width = 0; first < columns; first += width) {
      width = tile.panel_vectors((panels.columns - first) / tile.lanes<T>()) * tile.lanes<T>();
      const int64_t filled = std::min(width, columns - first);
      for (int64_t row = top; row < std::min(top + slice, depth); ++row, out += width) {
        for (int64_t column = 0; column < filled; ++column)
          out[column] = narrow<T>(value(row, first + column));
      }
    }
  }
  return panels;
}

template <class T>
Weights<T> pack_weights(const Matrix& weights, int64_t most_summed, const Tile& tile) {
  return {pack_panels<T>(weights.rows, weights.columns, most_summed, tile,
                         [&](int64_t input, int64_t output) { return weights(input, output); }),
          pack_panels<T>(weights.columns, weights.rows, most_summed, tile,
                         [&](int64_t output, int64_t input) { return weights(input, output); })};
}

Matrix chosen(const Matrix& matrix, const std::vector<int>& rows, const std::vector<int>& columns) {
  Matrix result = Matrix::zeros(rows.size(), columns.size());
  for (int64_t row = 0; row < result.rows; ++row) {
    for (int64_t column = 0; column < result.columns; ++column)
      result(row, column) = matrix(rows[row], columns[column]);
  }
  return result;
}

// 0 .. count - 1 without those in the lists, which must rise and have none in common.
std::vector<int> all_but(int64_t count, const std::vector<int>& some, const std::vector<int>& more = {}) {
  std::vector<int> others;
  for (int index = 0; index < count; ++index) {
    if (!std::ranges::binary_search(some, index) && !std::ranges::binary_search(more, index))
      others.push_back(index);
  }
  require_length(others.size() + some.size() + more.size(), count, "a layer's plan");
  return others;
}

void check(const LayerPlan& plan, const Part& part, size_t index) {
  const Layer& layer = part.hidden.at(index);
  const Matrix& weights = layer.weights;
  if (plan.usual_inputs.empty() && plan.coarse.empty() && plan.idle.empty() && plan.basis.rows == 0) return;
  require_length(plan.usual_inputs.size(), weights.rows, "a layer's usual inputs");
  require_length(plan.usual_by_sums.size(), weights.columns, "a layer's usual gradient");
  require(plan.idle.empty() || (layer.skip && weights.rows == weights.columns),
          "a layer that changes its width has idle units");
  const auto are_features = [&](const std::vector<int>& inputs) {
    return inputs.empty() || inputs.back() < part.features;
  };
  require(index == 0 ? are_features(plan.coarse) && are_features(plan.slight) &&
                           plan.slight.empty() == (plan.basis.rows == 0)
                     : plan.slight.empty() && (std::ssize(plan.coarse) == weights.rows ||
                                               plan.coarse.size() + plan.basis.rows == 0),
          "a layer's plan has the wrong coarse inputs");
  all_but(weights.columns, plan.idle, plan.loud);
  if (plan.loud_directions.rows > 0) {
    require(plan.loud.empty(), "a layer's plan has both loud units and loud directions");
    require_shape(plan.loud_directions, plan.loud_directions.rows, weights.columns,
                  "a layer's loud directions");
  }
  if (plan.basis.rows > 0) {
    require_shape(plan.basis, Size(plan.basis.rows).rounded_up_to(kRankStep),
                  index == 0 ? weights.columns : weights.rows, "a layer's basis");
  }
}

std::vector<FeatureRuns> split_runs(const Part& part, const LayerPlan& plan) {
  std::vector<FeatureRuns> split;
  int next[3] = {0, 0, static_cast<int>(plan.coarse.size() + plan.basis.rows)};
  for (const Term& term : part.terms) {
    std::vector<Run> kinds[3];  // fine, coarse, slight
    for (const Run& run : term.runs) {
      for (int input = run.input, channel = run.first; input < run.input + run.count; ++input, ++channel) {
        const int kind = std::ranges::binary_search(plan.slight, input)
                             ? 2
                             : std::ranges::binary_search(plan.coarse, input);
        std::vector<Run>& runs = kinds[kind];
        if (runs.empty() || runs.back().axis != run.axis || runs.back().first + runs.back().count != channel)
          runs.push_back({run.axis, channel, 0, next[kind]});
        ++runs.back().count;
        ++next[kind];
      }
    }
    kinds[1].insert(kinds[1].end(), kinds[2].begin(), kinds[2].end());
    std::ranges::stable_sort(kinds[1], {}, &Run::axis);
    split.push_back({std::move(kinds[0]), std::move(kinds[1])});
  }
  return split;
}

// Takes the products of the usual values, which the coarse weights leave out. Returns the bias with them.
template <class T>
std::vector<double> center(const LayerPlan& plan, bool first, const std::vector<int>& live,
                           PackedLayer<T>& packed) {
  const Layer& layer = *packed.source;
  if (!first) packed.usual_inputs.assign(plan.usual_inputs.begin(), plan.usual_inputs.end());
  std::vector<double> bias = layer.bias;
  if (plan.coarse.empty() && plan.slight.empty()) return bias;
  // The small offset keeps a saturated unit's difference from being subnormal.
  for (const int unit : live)
    packed.usual_by_sums.push_back(static_cast<T>(plan.usual_by_sums[unit] + 1e-20));
  std::vector<double> by_sums(bias.size());
  for (size_t unit = 0; unit < live.size(); ++unit) by_sums[live[unit]] = packed.usual_by_sums[unit];
  for (const std::vector<int>* inputs : {&plan.coarse, &plan.slight}) {
    for (const int input : *inputs) {
      const double by_input = dot(by_sums, layer.weights[input]);
      if (first) packed.usual_features.push_back(narrow<float>(plan.usual_inputs[input]));
      first ? packed.usual_by_features.push_back(narrow<float>(by_input))
            : packed.usual_by_inputs.push_back(narrow<T>(by_input));
      add_scaled(bias, first ? packed.usual_features.back() : packed.usual_inputs[input],
                 layer.weights[input]);
    }
    // First the place of the basis, then slack.
    const size_t zeros = inputs == &plan.coarse ? plan.basis.rows : kSlack;
    packed.usual_features.resize(packed.usual_features.size() + zeros);
    packed.usual_by_features.resize(packed.usual_features.size());
  }
  packed.usual_by_inputs.resize(packed.usual_by_inputs.size() + kSlack);
  return bias;
}

// `coarse` gains the basis as further inputs. Returns the weights that lead to those.
Matrix thin_first_layer(const Layer& layer, const LayerPlan& plan, Matrix& coarse) {
  append_rows(coarse, plan.basis, 0, plan.basis.rows);
  return slight_weights(layer, plan);
}

// `coarse` gets the basis and the loud directions as its only inputs. Returns the weights that lead to those,
// or to the loud units.
Matrix thin_later_layer(const Matrix& basis, const std::vector<int>& loud, const Matrix& directions,
                        Matrix& coarse) {
  Matrix thin = Matrix::zeros(coarse.rows, Size(basis.rows) + directions.rows + loud.size());
  Matrix along = Matrix::zeros(basis.rows, coarse.columns);
  for (int64_t input = 0; input < thin.rows; ++input) {
    for (int64_t row = 0; row < basis.rows; ++row)
      add_scaled(along[row], thin(input, row) = basis(row, input), coarse[input]);
  }
  for (int64_t input = 0; input < thin.rows; ++input) {
    const std::span<double> left = coarse[input];
    for (int64_t row = 0; row < basis.rows; ++row) add_scaled(left, -thin(input, row), along[row]);
    int64_t column = basis.rows;
    for (int64_t row = 0; row < directions.rows; ++row) thin(input, column++) = dot(left, directions[row]);
    for (const int unit : loud) thin(input, column++) = left[unit];
  }
  coarse = std::move(along);
  append_rows(coarse, directions, 0, directions.rows);
  return thin;
}

}  // namespace

Matrix slight_weights(const Layer& layer, const LayerPlan& plan) {
  Matrix weights = Matrix::zeros(plan.slight.size(), plan.basis.rows);
  for (int64_t input = 0; input < weights.rows; ++input) {
    for (int64_t along = 0; along < weights.columns; ++along)
      weights(input, along) = dot(layer.weights[plan.slight[input]], plan.basis[along]);
  }
  return weights;
}

template <class T>
PackedLayer<T> pack_layer(const Part& part, size_t index, const LayerPlan& plan, const Tile& tile) {
  check(plan, part, index);
  const Layer& layer = part.hidden[index];
  const Matrix& weights = layer.weights;
  const std::vector<int> live = all_but(weights.columns, plan.idle);
  PackedLayer<T> packed{.source = &layer,
                        .units = std::ssize(live),
                        .rank = plan.basis.rows,
                        .residual = plan.residual,
                        .slight_radius = plan.slight_radius,
                        .radius = plan.radius,
                        .quiet_radius = plan.quiet_radius};
  const std::vector<int> fine = all_but(weights.rows, plan.coarse, plan.slight);
  const bool is_whole = std::ssize(fine) == weights.rows && plan.idle.empty();
  packed.fine = is_whole ? pack_weights<T>(weights, INT32_MAX, tile)
                         : pack_weights<T>(chosen(weights, fine, live), INT32_MAX, tile);

  for (const int unit : plan.loud)
    packed.loud.push_back(static_cast<int>(std::ranges::lower_bound(live, unit) - live.begin()));
  Matrix coarse = chosen(weights, plan.coarse, live);
  if (packed.rank > 0) {
    packed.loud_directions = plan.loud_directions.rows;
    const Matrix directions = chosen(plan.loud_directions, all_but(packed.loud_directions, {}), live);
    packed.thin =
        pack_weights<float>(index == 0 ? thin_first_layer(layer, plan, coarse)
                                       : thin_later_layer(plan.basis, packed.loud, directions, coarse),
                            plan.slice, tile);
  }
  packed.coarse = pack_weights<float>(coarse, plan.slice, tile);

  const auto by_unit = [&](const std::vector<double>& values, int64_t lanes) {
    return pack_rows<T>(1, packed.units, lanes,
                        [&](int64_t /*row*/, int64_t unit) { return values[live[unit]]; });
  };
  packed.bias = by_unit(center(plan, index == 0, live, packed), tile.float_lanes);
  packed.gain = by_unit(layer.gain, tile.lanes<T>());
  if (index == 0) packed.runs = split_runs(part, plan);
  if (plan.idle.empty()) return packed;
  packed.places = live;
  packed.idle_outputs.resize(weights.columns);
  const std::vector<double> sums = weighted_sums(layer, plan.usual_inputs);
  for (const int unit : plan.idle)
    packed.idle_outputs[unit] = static_cast<T>(unit_output(layer, unit, sums[unit]).value);
  return packed;
}

template PackedLayer<float> pack_layer(const Part&, size_t, const LayerPlan&, const Tile&);
template PackedLayer<double> pack_layer(const Part&, size_t, const LayerPlan&, const Tile&);

}  // namespace dptab::cpu
