#include <numeric>

#include "kernels/limits.h"
#include "model/formats/tree/parts.h"

namespace dptab::model::tree {

bool is_among(std::string_view word, std::string_view words) {
  while (!words.empty()) {
    const std::string_view next = words.substr(0, words.find(' '));
    if (next == word) return true;
    words.remove_prefix(std::min(words.size(), next.size() + 1));
  }
  return false;
}

void require_keys(const Field& map, std::string_view known) {
  if (!map) return;
  for (const auto& [key, value] : map.entries()) {
    if (value.is_null() || key == "@class" || key == "@version" || is_among(key, known)) continue;
    map.require(false, "has the unknown field ", excerpt(key),
                ", which could change the results. The model may come from a DeePMD-kit newer than 3.2");
  }
}

void require_schema(const Field& map, int newest, std::string_view known) {
  const double version = map["@version"].number_or(1);
  map.require(version >= 1 && version <= newest, "has the unknown version ", version,
              "; the newest known is ", newest, ". The model may come from a DeePMD-kit newer than 3.2");
  require_keys(map, known);
}

int total(const std::vector<int>& sel) { return std::accumulate(sel.begin(), sel.end(), 0); }

std::vector<int> read_sel(const Field& field) {
  const std::vector<Field> counts = field.tree().items() != nullptr ? field.items() : std::vector{field};
  field.require(counts.size() <= limits::kTypes, "has more than the limit of ", limits::kTypes, " entries");
  std::vector<int> sel;
  sel.reserve(counts.size());
  for (const Field& count : counts) sel.push_back(count.integer(0, limits::kSlots));
  field.require(total(sel) >= 1 && total(sel) <= limits::kSlots, "adds up to ", total(sel),
                ", expected 1 to ", limits::kSlots);
  return sel;
}

std::vector<bool> read_type_mask(const Field& list, int types) {
  std::vector<bool> mask(types);
  for (const Field& type : list.items_or_none()) mask[type.integer(0, types - 1)] = true;
  return mask;
}

std::vector<bool> read_pair_mask(const Field& list, int types) {
  std::vector<bool> mask((Size(types) * types).get());
  for (const Field& pair : list.items_or_none()) {
    const std::vector<Field> ends = pair.items();
    pair.require(ends.size() == 2, "has ", ends.size(), " types, expected 2");
    const int a = ends[0].integer(0, types - 1);
    const int b = ends[1].integer(0, types - 1);
    mask[a * types + b] = mask[b * types + a] = true;
  }
  return mask;
}

}  // namespace dptab::model::tree
