#include "kernels/cpu/packed.h"

#include <algorithm>
#include <functional>
#include <type_traits>

namespace dptab::cpu {
namespace {

constexpr int64_t kPanelBytes = 16 << 10;

// Products of smaller numbers turn subnormal, which many processors compute a hundred times slower.
template <class T>
T narrow(double value) {
  return std::abs(value) < (std::is_same_v<T, float> ? 1e-24 : 1e-150) ? 0 : static_cast<T>(value);
}

// [row][column], with each row padded to whole vectors of `lanes`.
template <class T, class Value>
Aligned<T> pack_rows(int64_t rows, int64_t columns, int64_t lanes, Value value) {
  const Size padded = Size(columns).rounded_up_to(lanes);
  Aligned<T> result((padded * rows).get());
  for (int64_t row = 0; row < rows; ++row) {
    T* out = result.data() + row * padded.get();
    for (int64_t column = 0; column < columns; ++column) out[column] = narrow<T>(value(row, column));
  }
  return result;
}

template <class T, class Value>
Panels<T> pack_panels(int64_t depth, int64_t columns, int64_t most_summed, const Tile& tile, Value value) {
  const int64_t full = tile.vectors * tile.lanes<T>();
  const int64_t deepest = std::min<int64_t>(kPanelBytes / (full * sizeof(T)), most_summed);
  const int64_t slice = depth == 0 ? 1 : Size(depth).groups_of(Size(depth).groups_of(deepest)).get();
  Panels<T> panels{depth, slice, Size(columns).rounded_up_to(tile.lanes<T>()).get(), {}};
  panels.values.resize((Size(depth) * panels.columns).get());
  T* out = panels.values.data();
  for (int64_t top = 0; top < depth; top += slice) {
    for (int64_t first = 0; first < columns; first += full) {
      for (int64_t row = top; row < std::min(top + slice, depth); ++row) {
        for (int64_t column = first; column < std::min(first + full, panels.columns); ++column) {
          *out++ = column < columns ? narrow<T>(value(row, column)) : 0;
        }
      }
    }
  }
  return panels;
}

template <class T>
Coefficients<T> pack_channels(const Term& term, const Table& table, int64_t first, int64_t count,
                              const Tile& tile) {
  const Matrix& all = table.coefficients;
  const int64_t lanes = tile.lanes<T>();
  Coefficients<T> packed{count};
  packed.by_power.reserve((Size(count).rounded_up_to(lanes) * all.rows).get());
  const int64_t widest = term.sums() == 1 ? kWidestTablePanel : tile.vectors + 1;
  for (int64_t done = 0; done < count; done += packed.panels.back() * lanes) {
    // A panel of one vector is hardly faster than one of two, so it is not left over.
    const int64_t left = Size(count - done).groups_of(lanes).get();
    const int64_t width =
        lanes * packed.panels.emplace_back(left == widest + 1 ? widest - 1 : std::min(left, widest));
    for (int64_t row = 0; row < all.rows; ++row) {
      for (int64_t m = done; m < done + width; ++m)
        packed.by_power.push_back(m < count ? narrow<T>(all(row, first + m)) : 0);
    }
  }
  packed.by_channel.reserve((Size(count) * all.rows).get());
  for (int64_t top = 0; top < all.rows; top += term.powers) {
    for (int64_t m = first; m < first + count; ++m) {
      for (int n = 0; n < term.powers; ++n) packed.by_channel.push_back(narrow<T>(all(top + n, m)));
    }
  }
  return packed;
}

template <class T>
PackedTerm<T> pack_term(const Term& term, int64_t fine, const Tile& tile) {
  PackedTerm<T> packed{&term, term.channels,
                       static_cast<int>(Size(term.channels).rounded_up_to(tile.float_lanes).get())};
  for (const Table& table : term.tables) {
    PackedTable<T>& ours = packed.tables.emplace_back();
    ours.knots = table.knots;
    for (int row = 0; row < table.rows(); ++row) {
      ours.spans.push_back(
          {(table.knots[row] + table.knots[row + 1]) / 2, 2 / (table.knots[row + 1] - table.knots[row])});
    }
    ours.fine = pack_channels<T>(term, table, 0, fine, tile);
    ours.coarse = pack_channels<float>(term, table, fine, term.channels - fine, tile);
    packed.most_rows = std::max(packed.most_rows, table.rows());
  }
  for (const Run& run : term.runs) packed.axes = std::max(packed.axes, run.axis + 1);
  packed.base = pack_rows<T>(term.base.rows, term.channels, tile.float_lanes, std::cref(term.base));
  packed.offsets = pack_rows<T>(term.offsets.rows, term.channels, tile.float_lanes, std::cref(term.offsets));
  return packed;
}

// 0 .. count - 1 without `some`, which must rise.
std::vector<int> all_but(int64_t count, const std::vector<int>& some) {
  std::vector<int> others;
  for (int index = 0; index < count; ++index) {
    if (!std::binary_search(some.begin(), some.end(), index)) others.push_back(index);
  }
  require_length(others.size() + some.size(), count, "a layer's plan");
  return others;
}

void check(const LayerPlan& plan, const Part& part, size_t index) {
  const Layer& layer = part.hidden.at(index);
  const Matrix& weights = layer.weights;
  if (plan.coarse.empty() && plan.idle.empty() && std::isinf(plan.radius)) return;
  require_length(plan.usual_inputs.size(), weights.rows, "a layer's usual inputs");
  require_length(plan.usual_by_sums.size(), weights.columns, "a layer's usual gradient");
  require(plan.coarse.empty() ||
              (index == 0 ? plan.coarse.back() < part.features : std::ssize(plan.coarse) == weights.rows),
          "a layer's plan has the wrong coarse inputs");
  require(plan.idle.empty() || (layer.skip && weights.rows == weights.columns),
          "a layer that changes its width has idle units");
}

std::vector<FeatureRuns> split_runs(const Part& part, const std::vector<int>& coarse) {
  std::vector<FeatureRuns> split;
  int next[2] = {};
  for (const Term& term : part.terms) {
    FeatureRuns& own = split.emplace_back();
    for (const Run& run : term.runs) {
      for (int offset = 0; offset < run.count; ++offset) {
        const bool is_coarse = std::binary_search(coarse.begin(), coarse.end(), run.input + offset);
        std::vector<Run>& runs = is_coarse ? own.coarse : own.fine;
        const int channel = run.first + offset;
        if (runs.empty() || runs.back().axis != run.axis || runs.back().first + runs.back().count != channel)
          runs.push_back({run.axis, channel, 0, next[is_coarse]});
        ++runs.back().count;
        ++next[is_coarse];
      }
    }
  }
  return split;
}

// Takes the products of the usual values, which the coarse panels leave out. Returns the bias with them.
template <class T>
std::vector<double> center(const LayerPlan& plan, bool first, const std::vector<int>& live,
                           PackedLayer<T>& packed) {
  const Layer& layer = *packed.source;
  if (!first) packed.usual_inputs.assign(plan.usual_inputs.begin(), plan.usual_inputs.end());
  std::vector<double> bias = layer.bias;
  if (plan.coarse.empty()) return bias;
  // The small offset keeps a saturated unit's difference from being subnormal.
  for (const int unit : live)
    packed.usual_by_sums.push_back(static_cast<T>(plan.usual_by_sums[unit] + 1e-20));
  std::vector<double> by_sums = plan.usual_by_sums;
  for (const int unit : plan.idle) by_sums[unit] = 0;
  for (const int input : plan.coarse) {
    double usual = plan.usual_inputs[input];
    const double by_input = dot(by_sums, layer.weights[input]);
    if (first) {
      usual = packed.usual_features.emplace_back(narrow<float>(usual));
      packed.usual_by_features.push_back(narrow<float>(by_input));
    } else {
      packed.usual_by_inputs.push_back(static_cast<T>(by_input));
    }
    add_scaled(bias, usual, layer.weights[input]);
  }
  room_for(packed.usual_features, packed.usual_features.size());
  room_for(packed.usual_by_features, packed.usual_by_features.size());
  room_for(packed.usual_by_inputs, packed.usual_by_inputs.size());
  return bias;
}

template <class T>
bool same_shapes(const PackedTerm<T>& packed, const Term& term) {
  return packed.source == &term && packed.channels == term.channels &&
         std::all_of(term.runs.begin(), term.runs.end(),
                     [&](const Run& run) { return run.axis < packed.axes; }) &&
         std::equal(packed.tables.begin(), packed.tables.end(), term.tables.begin(), term.tables.end(),
                    [](const PackedTable<T>& ours, const Table& table) {
                      return ours.rows() == table.rows() &&
                             ours.fine.by_channel.size() + ours.coarse.by_channel.size() ==
                                 table.coefficients.values.size();
                    });
}

template <class T>
bool same_shapes(const PackedPart<T>& packed, const Part& part) {
  return packed.source == &part &&
         std::equal(packed.terms.begin(), packed.terms.end(), part.terms.begin(), part.terms.end(),
                    [](const PackedTerm<T>& ours, const Term& term) { return same_shapes(ours, term); }) &&
         std::equal(packed.net.begin(), packed.net.end(), part.hidden.begin(), part.hidden.end(),
                    [](const PackedLayer<T>& ours, const Layer& layer) {
                      return ours.source == &layer && ours.forward.depth == layer.weights.rows &&
                             ours.units == layer.weights.columns;
                    });
}

}  // namespace

template <class T>
std::vector<PackedTerm<T>> pack_terms(const Part& part, int64_t fine_vectors, const Tile& tile) {
  std::vector<PackedTerm<T>> packed;
  const int64_t fine = (Size(fine_vectors) * tile.float_lanes).get();
  for (const Term& term : part.terms)
    packed.push_back(pack_term<T>(term, std::min<int64_t>(fine, term.channels), tile));
  return packed;
}

template <class T>
PackedLayer<T> pack_layer(const Part& part, size_t index, const LayerPlan& plan, const Tile& tile) {
  check(plan, part, index);
  const Layer& layer = part.hidden[index];
  const Matrix& weights = layer.weights;
  const std::vector<int> live = all_but(weights.columns, plan.idle);
  PackedLayer<T> packed{.source = &layer, .units = std::ssize(live), .radius = plan.radius};
  const auto both_ways = [&]<class U>(const std::vector<int>& inputs, int64_t slice, Panels<U>& forward,
                                      Panels<U>& backward) {
    forward = pack_panels<U>(std::ssize(inputs), packed.units, slice, tile,
                             [&](int64_t input, int64_t unit) { return weights(inputs[input], live[unit]); });
    backward =
        pack_panels<U>(packed.units, std::ssize(inputs), slice, tile,
                       [&](int64_t unit, int64_t input) { return weights(inputs[input], live[unit]); });
  };
  both_ways(all_but(weights.rows, plan.coarse), INT32_MAX, packed.forward, packed.backward);
  both_ways(plan.coarse, plan.slice, packed.coarse_forward, packed.coarse_backward);
  const auto by_unit = [&](const std::vector<double>& values, int64_t lanes) {
    return pack_rows<T>(1, packed.units, lanes,
                        [&](int64_t /*row*/, int64_t unit) { return values[live[unit]]; });
  };
  packed.bias = by_unit(center(plan, index == 0, live, packed), tile.float_lanes);
  packed.gain = by_unit(layer.gain, tile.lanes<T>());
  if (index == 0) packed.runs = split_runs(part, plan.coarse);
  if (plan.idle.empty()) return packed;
  packed.places = live;
  packed.idle_outputs.resize(weights.columns);
  const std::vector<double> sums = weighted_sums(layer, plan.usual_inputs);
  for (const int unit : plan.idle)
    packed.idle_outputs[unit] = static_cast<T>(unit_output(layer, unit, sums[unit]).value);
  return packed;
}

template <class T>
PackedRecipe<T> pack(const Recipe& recipe, const Tile& tile) {
  PackedRecipe<T> packed;
  for (const Part& part : recipe.parts) {
    packed.push_back({&part, pack_terms<T>(part, INT32_MAX, tile)});
    for (size_t index = 0; index < part.hidden.size(); ++index)
      packed.back().net.push_back(pack_layer<T>(part, index, {}, tile));
  }
  return packed;
}

template <class T>
void require_same_shapes(const PackedRecipe<T>& packed, const Recipe& recipe) {
  require(std::equal(packed.begin(), packed.end(), recipe.parts.begin(), recipe.parts.end(),
                     [](const PackedPart<T>& ours, const Part& part) { return same_shapes(ours, part); }),
          "a table or a layer no longer has the shape that it was loaded with");
}

template PackedRecipe<float> pack(const Recipe&, const Tile&);
template PackedRecipe<double> pack(const Recipe&, const Tile&);
template std::vector<PackedTerm<float>> pack_terms(const Part&, int64_t, const Tile&);
template std::vector<PackedTerm<double>> pack_terms(const Part&, int64_t, const Tile&);
template PackedLayer<float> pack_layer(const Part&, size_t, const LayerPlan&, const Tile&);
template PackedLayer<double> pack_layer(const Part&, size_t, const LayerPlan&, const Tile&);
template void require_same_shapes(const PackedRecipe<float>&, const Recipe&);
template void require_same_shapes(const PackedRecipe<double>&, const Recipe&);

}  // namespace dptab::cpu
