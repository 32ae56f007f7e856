#include "model/compile.h"

#include <algorithm>

#include "kernels/limits.h"
#include "model/compile/archive.h"
#include "model/compile/recipe.h"
#include "model/compile/reduce.h"

namespace dptab::model {
namespace {

constexpr double kTolerance = 2e-9;  // of the tables that reach contact

ShortRange compile_short_range(const Model& model, const Target& target) {
  const PairTable& table = *model.pair_table;
  ShortRange result{.selection = selection_of(table.slots, target.types),
                    .blend = table.blend,
                    .softness = table.softness,
                    .grid = table.grid,
                    .cubics = {std::ssize(target.types), table.cubics.columns, {}},
                    .bias = table.bias[target.center],
                    .shares_virial = table.shares_virial};
  for (const int type : target.types) {
    const int64_t pair = int64_t{target.center} * model.types + type;
    result.ignored.push_back(table.excluded[pair]);
    result.cubics.values.insert(result.cubics.values.end(), table.cubics[pair].begin(),
                                table.cubics[pair].end());
  }
  return result;
}

Element compile_element(const Model& model, const std::vector<int>& types, int center, Precision precision,
                        const Matrix& usual) {
  const Target target{types, center, precision, std::vector<double>(types.size(), limits::kContact),
                      kTolerance};
  Element element{.bias = model.bias[center]};
  element.recipes.push_back(compile_recipe(model, target, element.table_error));
  add_reduced_recipes(model, target, usual, element);
  for (Recipe& recipe : element.recipes) add_pair_sums(model, target, recipe);
  if (model.pair_table) element.short_range = compile_short_range(model, target);
  return element;
}

}  // namespace

std::shared_ptr<const Potential> compile(const Model& model, const std::vector<int>& types,
                                         Precision precision, const Matrix& usual, const Team& team) {
  for (const int type : types) require(type >= 0 && type < model.types, "the model has no type ", type);
  const int count = static_cast<int>(types.size());
  if (usual.rows > 0) require_shape(usual, count, count, "the usual distances");
  std::vector<Element> elements(count);
  std::string failure;
  for (int element = team.rank; element < count && failure.empty(); element += team.size) {
    try {
      elements[element] = compile_element(model, types, types[element], precision, usual);
    } catch (const std::exception& error) {
      failure = concat("cannot build the tables of ", model.type_name(types[element]), ": ", error.what());
    }
  }
  for (int root = 0; root < std::min(team.size, count); ++root) {
    std::string shared = failure;
    if (team.size > 1) team.broadcast(shared, root);
    require(shared.empty(), shared);
  }
  for (int element = 0; team.size > 1 && element < count; ++element) {
    const int root = element % team.size;
    std::string bytes = root == team.rank ? to_bytes(elements[element]) : "";
    team.broadcast(bytes, root);
    if (root != team.rank) elements[element] = from_bytes(bytes);
  }
  return std::make_shared<const Potential>(Potential::Contents{precision, std::move(elements),
                                                               model.frame_parameters, model.atom_parameters,
                                                               model.training_distance});
}

}  // namespace dptab::model
