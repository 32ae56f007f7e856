#include "kernels/gpu/program.h"

#include <algorithm>
#include <utility>

namespace dptab::gpu {
namespace {

template <class T, class Line = T>
std::vector<T> padded_copy(const std::vector<double>& values) {
  std::vector<T> copy(padded<Line>(static_cast<int>(values.size())));
  std::copy(values.begin(), values.end(), copy.begin());
  return copy;
}

}  // namespace

template <class T>
Program<T>::Program(Gpu& gpu, const Potential& potential, size_t recipe_number) : gpu_(gpu) {
  const size_t elements = potential.elements().size();
  std::vector<DeviceRecipe> device_recipes(elements);
  std::vector<std::vector<DevicePart<T>>> parts;  // [stage][element]
  operations.resize(elements);
  for (size_t e = 0; e < elements; ++e) {
    const Element& element = potential.elements()[e];
    if (recipe_number >= element.recipes.size()) continue;
    const Recipe& recipe = element.recipes[recipe_number];
    stages.resize(std::max(stages.size(), recipe.parts.size()));
    parts.resize(stages.size(), std::vector<DevicePart<T>>(elements));
    std::vector<Selection> lists;
    for (size_t p = 0; p < recipe.parts.size(); ++p) {
      parts[p][e] = upload_part(recipe.parts[p], stages[p], lists);
      for (const Layer& layer : recipe.parts[p].hidden) operations[e] += 4.0 * layer.weights.values.size();
    }
    device_recipes[e] = upload_recipe(element, recipe, lists);
  }
  narrow(Size(stride) * kGroupRows, "values for a group of atoms");
  recipes = upload(device_recipes);
  for (size_t p = 0; p < stages.size(); ++p) stages[p].parts = upload(parts[p]);
}

template <class T>
template <class Value>
const Value* Program<T>::upload(const std::vector<Value>& values) {
  std::byte* bytes = buffers_.emplace_back(gpu_, "the model").reserve(Size(values.size()) * sizeof(Value));
  auto* copy = reinterpret_cast<Value*>(bytes);
  gpu_.copy(copy, values.data(), values.size());
  gpu_.wait();
  return copy;
}

// Terms with the same selection share a list.
template <class T>
int Program<T>::list_for(const Selection& selection, std::vector<Selection>& lists) {
  const auto same = [&](const Selection& other) {
    return other.cutoff == selection.cutoff && other.total == selection.total && other.most == selection.most;
  };
  const int list = static_cast<int>(std::find_if(lists.begin(), lists.end(), same) - lists.begin());
  if (list == std::ssize(lists)) lists.push_back(selection);
  selections = std::max(selections, list + 1);
  slots = std::max(slots, selection.total);
  return list;
}

template <class T>
DeviceRecipe Program<T>::upload_recipe(const Element& element, const Recipe& recipe,
                                       std::vector<Selection>& lists) {
  DeviceShortRange short_range{.list = -1};
  if (element.short_range) {
    const ShortRange& table = *element.short_range;
    short_range = {list_for(table.selection, lists),
                   table.blend,
                   table.softness,
                   table.grid,
                   table.bias,
                   table.shares_virial,
                   upload(table.ignored),
                   upload(table.cubics.values)};
    has_short_range = true;
  }
  std::vector<DeviceSelection> device_lists;
  device_lists.reserve(lists.size());
  for (const Selection& list : lists) device_lists.push_back({list.cutoff, list.total, upload(list.most)});
  return {upload(recipe.closest), upload(device_lists), static_cast<int>(lists.size()), recipe.bias,
          element.bias,           short_range};
}

// An atom's row has the terms' sums, the first layer's slopes and the even layers' values. Then come the
// net's inputs, which are idle while the later layers run: so their slopes and the odd layers' values lie
// there too.
template <class T>
DevicePart<T> Program<T>::upload_part(const Part& part, Stage& stage, std::vector<Selection>& lists) {
  int end = 0;
  const auto take = [&](int width) {
    return std::exchange(end, narrow(Size(end) + padded<T>(width), "values for an atom"));
  };
  std::vector<DeviceTerm<T>> terms;
  for (const Term& term : part.terms) {
    DeviceTerm<T>& added = terms.emplace_back(upload_term(term));
    added.list = list_for(term.selection, lists);
    if (term.kind == TermKind::moments) added.sums_at = take(term.sums() * term.channels);
    stage.sums = std::max(stage.sums, term.sums() * term.channels);
    has_angular_term |= term.kind == TermKind::angular;
  }

  std::vector<DeviceLayer<T>> layers;
  int widths[2] = {};
  for (const Layer& layer : part.hidden) {
    int& width = widths[layers.size() % 2];
    layers.push_back(upload_layer(layer));
    width = std::max(width, layers.back().outputs);
  }
  const int first_slopes_at = take(layers[0].outputs);
  const int values_at[2] = {take(widths[0]), take(widths[1])};
  const int inputs_at = values_at[1];
  stage.layers.resize(std::max(stage.layers.size(), layers.size()));
  for (size_t l = 0; l < layers.size(); ++l) {
    DeviceLayer<T>& layer = layers[l];
    layer.inputs_at = l == 0 ? inputs_at : layers[l - 1].values_at;
    layer.values_at = values_at[l % 2];
    layer.slopes_at = l == 0 ? first_slopes_at : take(layer.outputs);
    stage.layers[l] = {std::max(stage.layers[l].inputs, layer.inputs),
                       std::max(stage.layers[l].outputs, layer.outputs)};
  }
  stride =
      std::max({stride, end, narrow(Size(inputs_at) + padded<T>(layers[0].inputs), "values for an atom")});
  return {static_cast<int>(terms.size()),
          static_cast<int>(layers.size()),
          part.features,
          inputs_at,
          upload(terms),
          upload(layers),
          upload(padded_copy<double, T>(part.output))};
}

template <class T>
DeviceTerm<T> Program<T>::upload_term(const Term& term) {
  std::vector<double> knots;
  std::vector<RowSpan> spans;
  std::vector<T> by_power, by_channel;
  for (const Table& table : term.tables) {
    knots.insert(knots.end(), table.knots.begin(), table.knots.end());
    by_power.insert(by_power.end(), table.coefficients.values.begin(), table.coefficients.values.end());
    for (int row = 0; row < table.rows(); ++row) {
      const double left = table.knots[row], right = table.knots[row + 1];
      spans.push_back({(left + right) / 2, 2 / (right - left)});
      for (int m = 0; m < term.channels; ++m) {
        for (int n = 0; n < term.powers; ++n) {
          by_channel.push_back(static_cast<T>(table.coefficients(int64_t{row} * term.powers + n, m)));
        }
      }
    }
  }
  std::vector<DeviceTable> tables;
  const double* next_knots = upload(knots);
  int next_key = 0;
  for (const Table& table : term.tables) {
    tables.push_back({next_key, table.rows(), next_knots});
    next_key = narrow(Size(next_key) + table.rows(), "rows in a term's tables");
    next_knots += table.knots.size();
  }
  return {.kind = term.kind,
          .environment = term.environment,
          .switched = term.switched,
          .channels = term.channels,
          .powers = term.powers,
          .run_count = static_cast<int>(term.runs.size()),
          .tables = upload(tables),
          .spans = upload(spans),
          .by_power = upload(by_power),
          .by_channel = upload(by_channel),
          .base = upload(term.base.values),
          .offsets = upload(term.offsets.values),
          .ignored = upload(term.ignored),
          .runs = upload(term.runs)};
}

template <class T>
DeviceLayer<T> Program<T>::upload_layer(const Layer& layer) {
  const int inputs = static_cast<int>(layer.weights.rows), outputs = static_cast<int>(layer.weights.columns);
  std::vector<T> by_output((Size(outputs) * padded<T>(inputs)).get());
  std::vector<T> by_input((Size(inputs) * padded<T>(outputs)).get());
  for (int64_t i = 0; i < inputs; ++i) {
    for (int64_t o = 0; o < outputs; ++o) {
      by_output[o * padded<T>(inputs) + i] = by_input[i * padded<T>(outputs) + o] =
          static_cast<T>(layer.weights(i, o));
    }
  }
  return {.inputs = inputs,
          .outputs = outputs,
          .skip = layer.skip,
          .activation = layer.activation,
          .by_output = upload(by_output),
          .by_input = upload(by_input),
          .bias = upload(padded_copy<T>(layer.bias)),
          .gain = upload(padded_copy<T>(layer.gain))};
}

template class Program<float>;
template class Program<double>;

}  // namespace dptab::gpu
