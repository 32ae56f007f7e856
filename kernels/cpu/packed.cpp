#include "kernels/cpu/packed.h"

#include <algorithm>
#include <cmath>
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

template <class T>
int64_t padded(int64_t count, const Tile& tile) {
  return Size(count).rounded_up_to(tile.lanes<T>()).get();
}

template <class T>
Aligned<T> pad_rows(std::span<const double> values, int64_t columns, int64_t padded_columns) {
  const int64_t rows = std::ssize(values) / columns;
  Aligned<T> result((Size(rows) * padded_columns).get());
  for (int64_t row = 0; row < rows; ++row) {
    std::transform(&values[row * columns], &values[row * columns] + columns, &result[row * padded_columns],
                   narrow<T>);
  }
  return result;
}

template <class T, class Value>
Panels<T> pack_panels(int64_t depth, int64_t columns, const Tile& tile, Value value) {
  const int64_t full = tile.vectors * tile.lanes<T>();
  const int64_t deepest = kPanelBytes / (full * sizeof(T));
  const int64_t slice = depth == 0 ? 1 : Size(depth).groups_of(Size(depth).groups_of(deepest)).get();
  Panels<T> panels{depth, slice, padded<T>(columns, tile), {}};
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

// The transpose of the rows first .. first + count - 1.
template <class T>
Panels<T> pack_transpose(const Matrix& matrix, int64_t first, int64_t count, const Tile& tile) {
  return pack_panels<T>(matrix.columns, count, tile,
                        [&](int64_t out, int64_t in) { return matrix(first + in, out); });
}

template <class T>
PackedTable<T> pack_table(const Table& table, int powers, int64_t padded_channels) {
  const Matrix& coefficients = table.coefficients;
  PackedTable<T> packed{
      table.knots, {}, pad_rows<T>(coefficients.values, coefficients.columns, padded_channels), {}};
  packed.by_channel.reserve(coefficients.values.size());
  for (int64_t row = 0; row < table.rows(); ++row) {
    packed.spans.push_back(
        {(table.knots[row] + table.knots[row + 1]) / 2, 2 / (table.knots[row + 1] - table.knots[row])});
    for (int64_t m = 0; m < coefficients.columns; ++m) {
      for (int n = 0; n < powers; ++n)
        packed.by_channel.push_back(narrow<T>(coefficients(row * powers + n, m)));
    }
  }
  return packed;
}

template <class T>
PackedTerm<T> pack_term(const Term& term, const Tile& tile) {
  PackedTerm<T> packed{&term, term.channels, static_cast<int>(padded<T>(term.channels, tile))};
  for (const Table& table : term.tables) {
    packed.tables.push_back(pack_table<T>(table, term.powers, packed.padded_channels));
    packed.most_rows = std::max(packed.most_rows, table.rows());
  }
  for (const Run& run : term.runs) packed.axes = std::max(packed.axes, run.axis + 1);
  packed.base = pad_rows<T>(term.base.values, term.channels, packed.padded_channels);
  packed.offsets = pad_rows<T>(term.offsets.values, term.channels, packed.padded_channels);
  return packed;
}

template <class T>
PackedPart<T> pack_part(const Part& part, const Tile& tile) {
  const int strong = std::is_same_v<T, double> ? part.first_faint : part.features;
  PackedPart<T> packed{&part, strong, part.features - strong};
  for (const Term& term : part.terms) packed.terms.push_back(pack_term<T>(term, tile));
  packed.faint_backward = pack_transpose<float>(part.hidden.front().weights, strong, packed.faint, tile);
  for (const Layer& layer : part.hidden) {
    const Matrix& weights = layer.weights;
    const int64_t width = padded<T>(weights.columns, tile);
    packed.layers.push_back(
        {&layer, pack_panels<T>(weights.rows, weights.columns, tile, std::cref(weights)),
         pack_transpose<T>(weights, 0, packed.layers.empty() ? strong : weights.rows, tile),
         pad_rows<T>(layer.bias, weights.columns, width), pad_rows<T>(layer.gain, weights.columns, width)});
  }
  return packed;
}

template <class T>
bool same_shapes(const PackedTerm<T>& packed, const Term& term) {
  return packed.source == &term && packed.channels == term.channels &&
         std::all_of(term.runs.begin(), term.runs.end(),
                     [&](const Run& run) { return run.axis < packed.axes; }) &&
         std::equal(packed.tables.begin(), packed.tables.end(), term.tables.begin(), term.tables.end(),
                    [](const PackedTable<T>& ours, const Table& table) {
                      return ours.rows() == table.rows() &&
                             ours.by_channel.size() == table.coefficients.values.size();
                    });
}

template <class T>
bool same_shapes(const PackedPart<T>& packed, const Part& part) {
  return packed.source == &part && packed.strong + packed.faint == part.features &&
         std::equal(packed.terms.begin(), packed.terms.end(), part.terms.begin(), part.terms.end(),
                    [](const PackedTerm<T>& ours, const Term& term) { return same_shapes(ours, term); }) &&
         std::equal(packed.layers.begin(), packed.layers.end(), part.hidden.begin(), part.hidden.end(),
                    [](const PackedLayer<T>& ours, const Layer& layer) {
                      return ours.source == &layer && ours.forward.depth == layer.weights.rows &&
                             ours.backward.depth == layer.weights.columns;
                    });
}

}  // namespace

template <class T>
PackedRecipe<T> pack(const Recipe& recipe, const Tile& tile) {
  PackedRecipe<T> packed;
  for (const Part& part : recipe.parts) packed.push_back(pack_part<T>(part, tile));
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
template void require_same_shapes(const PackedRecipe<float>&, const Recipe&);
template void require_same_shapes(const PackedRecipe<double>&, const Recipe&);

}  // namespace dptab::cpu
