#include "kernels/cpu/packed.h"

#include <algorithm>
#include <functional>

namespace dptab::cpu {
namespace {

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
  // The coarse channels are summed in whole vectors too.
  const Size padded =
      (Size(term.channels - fine).rounded_up_to(tile.float_lanes) + fine).rounded_up_to(tile.float_lanes);
  PackedTerm<T> packed{&term, term.channels, static_cast<int>(padded.get())};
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
  packed.base = pack_rows<T>(term.base.rows, term.channels, padded.get(), std::cref(term.base));
  packed.offsets = pack_rows<T>(term.offsets.rows, term.channels, padded.get(), std::cref(term.offsets));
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
                      return ours.source == &layer && ours.fine.inputs() == layer.weights.rows &&
                             ours.units == layer.weights.columns;
                    });
}

}  // namespace

template <class T>
std::vector<PackedTerm<T>> pack_terms(const Part& part, int64_t fine_channels, const Tile& tile) {
  std::vector<PackedTerm<T>> packed;
  packed.reserve(part.terms.size());
  const int64_t fine = Size(fine_channels).rounded_up_to(tile.double_lanes).get();
  for (const Term& term : part.terms)
    packed.push_back(pack_term<T>(term, std::min<int64_t>(fine, term.channels), tile));
  return packed;
}

template <class T>
PackedRecipe<T> pack_tuned(const Recipe& recipe, const RecipePlan& plan, const Tile& tile) {
  require_length(plan.size(), recipe.parts.size(), "a recipe's plan");
  PackedRecipe<T> packed;
  for (const Part& part : recipe.parts) {
    const PartPlan& own = plan[packed.size()];
    packed.push_back({&part});
    if (own.fine_channels < INT32_MAX) packed.back().terms = pack_terms<T>(part, own.fine_channels, tile);
    if (!own.layers.empty()) require_length(own.layers.size(), part.hidden.size(), "a net's plan");
    for (size_t index = 0; index < own.layers.size(); ++index)
      packed.back().net.push_back(pack_layer<T>(part, index, own.layers[index], tile));
  }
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
template PackedRecipe<float> pack_tuned(const Recipe&, const RecipePlan&, const Tile&);
template PackedRecipe<double> pack_tuned(const Recipe&, const RecipePlan&, const Tile&);
template std::vector<PackedTerm<double>> pack_terms(const Part&, int64_t, const Tile&);
template void require_same_shapes(const PackedRecipe<float>&, const Recipe&);
template void require_same_shapes(const PackedRecipe<double>&, const Recipe&);

}  // namespace dptab::cpu
