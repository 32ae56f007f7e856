#include "tools/info.h"

#include <array>

#include "model/compile.h"

namespace dptab::tools {
namespace {

std::vector<int> widths(const Network& net) {
  std::vector<int> all;
  for (const Layer& layer : net) all.push_back(int(layer.weights.columns));
  return all;
}

Value activation(const Network& net) {
  constexpr std::array names = {"linear",  "tanh", "relu",  "relu6", "softplus",
                                "sigmoid", "silu", "silut", "gelu"};
  return net.empty() ? Value{} : std::string(names.at(size_t(net.front().activation.kind)));
}

Row describe(const model::Descriptor& descriptor) {
  Network net;
  int64_t tables = 0, rows = 0;
  for (const model::Embedding& embedding : descriptor.embeddings) {
    if (net.empty()) net = embedding.net;
    if (!embedding.table) continue;
    ++tables;
    rows += embedding.table->coefficients.rows;
  }
  return {{"name", descriptor.name},
          {"cutoff", descriptor.cutoff, "A"},
          {"smooth_from", descriptor.smoothing.start, "A"},
          {"sel", descriptor.sel},
          {"channels", int64_t{descriptor.channels}},
          {"axis", known_if(descriptor.family == model::Family::moments, int64_t{descriptor.axis})},
          {"layers", widths(net)},
          {"activation", activation(net)},
          {"stored_tables", tables},
          {"rows", rows}};
}

Row describe(const model::Member& member) {
  // A type that the model excludes may have no net.
  const Network* net = &member.nets.front();
  for (const Network& other : member.nets) {
    if (other.size() > net->size()) net = &other;
  }
  return {{"nets", std::ssize(member.nets)},
          {"inputs", net->empty() ? 0 : net->front().weights.rows},
          {"layers", widths(*net)},
          {"activation", activation(*net)}};
}

}  // namespace

Report info(const model::Model& model) {
  Rows descriptors = {"descriptors"}, fitting = {"fitting"};
  for (const model::Member& member : model.members) {
    for (const model::Descriptor& descriptor : member.descriptors)
      descriptors.rows.push_back(describe(descriptor));
    fitting.rows.push_back(describe(member));
  }
  return {Field{"format", model.format},
          Field{"types", int64_t{model.types}},
          Field{"elements", model.elements},
          Field{"cutoff", model.cutoff(), "A"},
          Field{"training_distance", known_if(model.training_distance > 0, model.training_distance), "A"},
          Field{"stored_as", std::string(model.single_precision ? "float32" : "float64")},
          Field{"default_precision", name(model::natural_precision(model))},
          Field{"frame_parameters", int64_t{model.frame_parameters}},
          Field{"atom_parameters", int64_t{model.atom_parameters}},
          Field{"short_range_table", model.pair_table.has_value()},
          descriptors,
          fitting,
          notes(model)};
}

Rows notes(const model::Model& model) {
  Rows table = {"notes"};
  for (const std::string& note : model.notes) table.rows.push_back({{"text", note}});
  return table;
}

}  // namespace dptab::tools
