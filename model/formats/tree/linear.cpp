#include <algorithm>

#include "kernels/limits.h"
#include "model/formats/tree/parts.h"

namespace dptab::model::tree {
namespace {

// Picks from [row][column] the given rows and columns.
template <class Value>
std::vector<Value> pick(const std::vector<Value>& all, const std::vector<int>& rows,
                        const std::vector<int>& columns = {0}, size_t stride = 1) {
  std::vector<Value> picked;
  picked.reserve(rows.size() * columns.size());
  for (const int row : rows) {
    for (const int column : columns) picked.push_back(all[row * stride + column]);
  }
  return picked;
}

// `own` gives, for each new type, its number among the part's `types`.
void renumber(Descriptor& descriptor, const std::vector<int>& own, int types) {
  const bool by_type = descriptor.sel.size() > 1;
  const bool angular = descriptor.family == Family::angular;
  const bool permutes = std::ssize(own) == types;
  // The block of a type that the whole lacks would still be padded.
  require(permutes || angular || !by_type, "a part of the linear model has a ", descriptor.name,
          " descriptor and other elements than the whole, which is not supported");
  descriptor.statistics = pick(descriptor.statistics, own);
  descriptor.slots.most = pick(descriptor.slots.most, own);
  descriptor.filled = pick(descriptor.filled, own, own, types);
  if (angular) {
    descriptor.excluded = pick(descriptor.excluded, own, own, types);
  } else {
    descriptor.padded = by_type ? pick(descriptor.padded, own, own, types) : pick(descriptor.padded, own);
  }
  if (by_type) descriptor.sel = pick(descriptor.sel, own);
  if (descriptor.appended.rows > 0) {
    Matrix appended = Matrix::zeros(own.size(), descriptor.appended.columns);
    for (int a = 0; a < appended.rows; ++a)
      std::ranges::copy(descriptor.appended[own[a]], appended[a].begin());
    descriptor.appended = std::move(appended);
  }
}

void renumber(Member& member, const std::vector<int>& own, int types) {
  for (Descriptor& descriptor : member.descriptors) renumber(descriptor, own, types);
  if (member.nets.size() > 1) member.nets = pick(member.nets, own);
  member.subtracts_vacuum = pick(member.subtracts_vacuum, own);
  member.scale = pick(member.scale, own);
  member.bias = pick(member.bias, own);
}

void renumber(PairSum& table, const std::vector<int>& own, int types) {
  table.slots.most = pick(table.slots.most, own);
  table.excluded = pick(table.excluded, own, own, types);
  table.bias = pick(table.bias, own);
  Matrix cubics = Matrix::zeros(table.excluded.size(), table.cubics.columns);
  int64_t pair = 0;
  for (const int a : own) {
    for (const int b : own) std::ranges::copy(table.cubics[a * types + b], cubics[pair++].begin());
  }
  table.cubics = std::move(cubics);
}

void agree(int& count, int in_part, std::string_view what) {
  require(count == 0 || in_part == 0 || count == in_part, "the parts of the linear model take ", count,
          " and ", in_part, " ", what);
  count = std::max(count, in_part);
}

void merge_parameters(Model& model, const Model& part) {
  if (part.frame_parameters > 0) {
    // Unless all parts have the same default, the user must give the values.
    const bool keeps =
        model.frame_parameters == 0 || model.default_frame_parameters == part.default_frame_parameters;
    model.default_frame_parameters = keeps ? part.default_frame_parameters : std::vector<double>();
  }
  agree(model.frame_parameters, part.frame_parameters, "frame parameters");
  agree(model.atom_parameters, part.atom_parameters, "atom parameters");
}

}  // namespace

std::vector<int> types_in_part(const Model& model, const std::vector<std::string>& elements) {
  std::vector<int> own;
  for (const std::string& element : model.elements) {
    const auto found = std::find(elements.begin(), elements.end(), element);
    require(found != elements.end(), "a part of the model lacks the element ", excerpt(element));
    require(std::count(model.elements.begin(), model.elements.end(), element) == 1, "the element ",
            excerpt(element), " is named twice");
    own.push_back(static_cast<int>(found - elements.begin()));
  }
  return own;
}

void add_weighted(Model& model, Model part, double weight) {
  require(!part.pair_table, "a model with a short-range table is not supported as a part of a linear model");
  require(model.members.size() + part.members.size() + model.added_tables.size() + part.added_tables.size() <=
              limits::kDescriptors,
          "the linear model has more than the limit of ", limits::kDescriptors, " parts");
  const std::vector<int> own = types_in_part(model, part.elements);
  std::vector<double>& first_bias =
      part.members.empty() ? part.added_tables.front().bias : part.members.front().bias;
  for (int a = 0; a < part.types; ++a) first_bias[a] += part.bias[a];
  for (PairSum& table : part.added_tables) {
    renumber(table, own, part.types);
    table.scale(weight);
    model.added_tables.push_back(std::move(table));
  }
  for (Member& member : part.members) {
    if (part.elements != model.elements) renumber(member, own, part.types);
    for (double& scale : member.scale) scale *= weight;
    for (double& bias : member.bias) bias *= weight;
    model.members.push_back(std::move(member));
  }
  merge_parameters(model, part);
  model.single_precision |= part.single_precision;
}

}  // namespace dptab::model::tree
