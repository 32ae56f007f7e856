#include "model/formats/graph/cells.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "model/formats/graph/environment.h"
#include "model/formats/graph/wiring.h"

namespace dptab::model::graph {

std::vector<int> Cells::slots(int first, int count, int components) const {
  std::vector<int> result;
  bool regular = places.size() % count == 0;
  for (int64_t cell = 0; regular && cell < places.size(); ++cell) {
    const int place = static_cast<int>(places[cell]);
    if (cell % count == 0) result.push_back(place / components);
    regular = place == result.back() * components + first + cell % count;
  }
  require(regular, "the graph cuts up the environment matrix in a way that is not supported");
  return result;
}

std::optional<std::array<double, 4>> Cells::fixed_row(int64_t group, int count) const {
  std::array<double, 4> row{};
  std::copy_n(fixed.values().begin() + group * count, count, row.begin());
  const int64_t free = std::count_if(row.begin(), row.end(), [](double value) { return std::isnan(value); });
  if (free == count) return std::nullopt;
  require(free == 0, "the graph masks a part of an environment row, which is not supported");
  return row;
}

Cells CellTracer::whole_matrix(const Node& environment) const {
  const Layout layout(environment, probe_.types());
  if (environment.port != 0 || !strip(environment.input(0)).is_placeholder("t_coord") ||
      !strip(environment.input(1)).is_placeholder("t_type")) {
    unexpected(environment, "the environment matrix of the atoms as they are given");
  }
  const Shape shape{1, std::ssize(layout.blocks) * layout.components};
  std::vector<double> places = allocate(shape, probe_.budget());
  std::iota(places.begin(), places.end(), 0);
  const Tensor nothing({}, {std::numeric_limits<double>::quiet_NaN()});
  return {&environment, {shape, std::move(places)}, broadcast(nothing, shape, probe_.budget())};
}

Cells CellTracer::transform(const Node& node, const Cells& source) const {
  Budget& budget = probe_.budget();
  budget.spend(source.places.size() / 64 + 32);
  const auto known = [&](size_t input) -> const Tensor& { return probe_.value(node.input(input)); };
  if (node.op == "Identity" || node.op == "Cast") return source;
  if (node.op == "Reshape") {
    const Shape shape = known(1).integers();
    return {source.environment, source.places.reshaped(shape), source.fixed.reshaped(shape)};
  }
  if (node.op == "Slice") {
    const Shape begin = known(1).integers();
    const Shape extents = known(2).integers();
    return {source.environment, slice(source.places, begin, extents, budget),
            slice(source.fixed, begin, extents, budget)};
  }
  const Shape& shape = source.places.shape();
  const bool selects = node.op != "Mul";
  const Tensor keep = broadcast(known(selects ? 0 : 1), shape, budget);
  const Tensor otherwise = broadcast(selects ? known(2) : Tensor({}, {0}), shape, budget);
  require_finite(otherwise.values(), "the row of an excluded neighbour");
  std::vector<double> fixed = allocate(shape, budget);
  for (int64_t cell = 0; cell < keep.size(); ++cell) {
    if (keep[cell] != 0 && keep[cell] != 1) unexpected(node, "a mask of zeros and ones");
    fixed[cell] = keep[cell] == 0 ? otherwise[cell] : source.fixed[cell];
  }
  return {source.environment, source.places, {shape, std::move(fixed)}};
}

const Cells& CellTracer::trace(const Node& node) {
  if (const auto known = traced_.find(&node); known != traced_.end()) return known->second;
  const std::string_view op = node.op;
  const bool selects = op.starts_with("Select");
  if (!selects && op != "Identity" && op != "Cast" && op != "Reshape" && op != "Slice" && op != "Mul") {
    return traced_.emplace(&node, whole_matrix(node)).first->second;
  }
  const Cells& source = trace(node.input(selects ? 1 : 0));
  return traced_.emplace(&node, transform(node, source)).first->second;
}

}  // namespace dptab::model::graph
