#include "model/formats/tree/read_tree.h"

#include <algorithm>
#include <cmath>

#include "kernels/limits.h"
#include "model/formats/tree/parts.h"

namespace dptab::model::tree {
namespace {

Model read_any(const Field& field, Neighbors neighbors);

// Starts on any kind of model, whose keys other than the common ones are `known`.
Model read_types(const Field& field, int newest, const std::string& known) {
  require_schema(
      field, newest,
      known + " @variables type type_map atom_exclude_types pair_exclude_types rcond preset_out_bias");
  Model model;
  const Field names = field["type_map"];
  if (!names && field["fitting"]) {
    model.types = field["fitting"]["ntypes"].integer(1, limits::kTypes);
  } else {
    for (const Field& name : names.items()) model.elements.push_back(name.text());
    names.require(!model.elements.empty() && model.elements.size() <= limits::kTypes, "has ",
                  model.elements.size(), " elements, expected 1 to ", limits::kTypes);
    model.types = static_cast<int>(model.elements.size());
  }
  return model;
}

// out_std is stored, but only TensorFlow applies it.
std::vector<double> read_output_bias(const Field& field, int types) {
  const Field variables = field["@variables"];
  require_keys(variables, "out_bias out_std");
  return variables ? variables["out_bias"].values(types) : std::vector<double>(types);
}

std::vector<PairSum*> tables_of(Model& model) {
  std::vector<PairSum*> tables;
  if (model.pair_table) tables.push_back(&*model.pair_table);
  for (PairSum& table : model.added_tables) tables.push_back(&table);
  return tables;
}

// The neighbour keeps its slot, which turns into padding.
void exclude_pair(Model& model, int a, int b) {
  const int pair = a * model.types + b;
  for (Member& member : model.members) {
    for (Descriptor& descriptor : member.descriptors) {
      if (descriptor.family == Family::angular) {
        descriptor.excluded[pair] = true;
      } else {
        descriptor.filled[pair] = descriptor.padded[a * descriptor.sel.size() + descriptor.block_of(b)];
      }
    }
  }
  for (PairSum* table : tables_of(model)) table->excluded[pair] = true;
}

// The atom has no energy, but stays a neighbour of others.
void exclude_atom(Model& model, int a) {
  model.bias[a] = 0;
  for (Member& member : model.members) member.scale[a] = member.bias[a] = 0;
  for (PairSum* table : tables_of(model)) {
    table->bias[a] = 0;
    for (int b = 0; b < model.types; ++b) std::ranges::fill(table->cubics[a * model.types + b], 0);
  }
}

void apply_exclusions(const Field& field, Model& model) {
  const std::vector<bool> atoms = read_type_mask(field["atom_exclude_types"], model.types);
  const std::vector<bool> pairs = read_pair_mask(field["pair_exclude_types"], model.types);
  for (int a = 0; a < model.types; ++a) {
    if (atoms[a]) exclude_atom(model, a);
    for (int b = 0; b < model.types; ++b) {
      if (pairs[a * model.types + b]) exclude_pair(model, a, b);
    }
  }
}

Model read_standard(const Field& field, Neighbors neighbors) {
  // What a model is for is the first thing to tell its user.
  require_energy_fitting(field["fitting"]);
  Model model = read_types(field, 2, "descriptor fitting hessian_mode");
  Scope scope{model.types, model.elements, neighbors};
  Member& member = model.members.emplace_back();
  member.descriptors = read_descriptors(field["descriptor"], scope);
  read_fitting(field["fitting"], scope, member, model);
  model.single_precision = scope.single_precision;
  return model;
}

Model read_linear(const Field& field, Neighbors neighbors) {
  Model model = read_types(field, 3, "models weights");
  const std::vector<Field> parts = field["models"].items();
  field.require(!parts.empty(), "has no parts");
  const Field given = field["weights"];
  std::vector<double> weights(parts.size(), given.is("sum") ? 1 : 1 / static_cast<double>(parts.size()));
  if (given && !given.is("sum") && !given.is("mean")) weights = given.values(std::ssize(parts));
  for (size_t k = 0; k < parts.size(); ++k) add_weighted(model, read_any(parts[k], neighbors), weights[k]);
  return model;
}

Model read_pair_table(const Field& field, Neighbors) {
  Model model = read_types(field, 2, "rcut sel tab");
  require_schema(field["tab"], 1, "@variables rmin rmax hh ntypes rcut nspline");
  const Field variables = field["tab"]["@variables"];
  require_keys(variables, "tab_info tab_data vdata");
  const std::vector<double> info = variables["tab_info"].values(4);  // start, step, rows, types
  const int rows =
      Field(Tree(std::round(info[2])), "the pair table's row count").integer(1, limits::kTableRows);
  const int types = Field(Tree(info[3]), "the pair table's type count").integer(model.types, limits::kTypes);
  const int64_t pairs = (Size(types) * types).get();
  const Matrix cubics{pairs, int64_t{4} * rows, variables["tab_data"].values(pairs * 4 * rows)};

  const int sel = total(read_sel(field["sel"]));
  const int64_t used = int64_t{model.types} * model.types;
  PairSum table{.slots = {field["rcut"].number(), sel, std::vector<int>(model.types, sel)},
                .excluded = std::vector<bool>(used),
                .grid = {info[0], info[1], rows},
                .cubics = Matrix::zeros(used, cubics.columns),
                .bias = std::vector<double>(model.types)};
  for (int a = 0; a < model.types; ++a) {
    for (int b = 0; b < model.types; ++b)
      std::ranges::copy(cubics[a * types + b], table.cubics[a * model.types + b].begin());
  }
  model.added_tables.push_back(std::move(table));
  return model;
}

Model read_zbl(const Field& field, Neighbors neighbors) {
  Model model = read_types(field, 2, "models weights sw_rmin sw_rmax smin_alpha");
  const std::vector<Field> parts = field["models"].items();
  field.require(parts.size() == 2, "has ", parts.size(), " parts, expected a model and a short-range table");
  add_weighted(model, read_any(parts[0], neighbors), 1);
  require(model.added_tables.empty(), "a ZBL model with a second pair table is not supported");
  parts[1]["type"].require(parts[1]["type"].is("pairtab"), "is not 'pairtab'");
  require(parts[1]["atom_exclude_types"].items_or_none().empty() &&
              parts[1]["pair_exclude_types"].items_or_none().empty(),
          "exclusions in the short-range table alone are not supported");
  add_weighted(model, read_any(parts[1], neighbors), 1);
  PairTable table{std::move(model.added_tables.back())};
  model.added_tables.clear();
  // The blend goes by the longer of the two lists of neighbours.
  for (const Member& member : model.members) {
    for (const Descriptor& descriptor : member.descriptors) {
      require(descriptor.slots.total <= table.slots.total,
              "a short-range table with a smaller sel than the descriptor's is not supported");
    }
  }
  const double start = field["sw_rmin"].number();
  table.blend = {start, field["sw_rmax"].number() - start};
  table.softness = field["smin_alpha"].number();
  model.pair_table = std::move(table);
  return model;
}

Model read_any(const Field& field, Neighbors neighbors) {
  const std::string type = field["type"].text();
  require(!is_among(type, "spin_ener native_spin"),
          "this is a spin model, which is not supported. Run it with DeePMD-kit's pair_style deepspin");
  require(is_among(type, "standard ener linear linear_ener zbl pairtab"), "the model type ", excerpt(type),
          " is not supported; these are: standard, linear, zbl and pairtab");
  const auto read = type == "zbl"                ? read_zbl
                    : type == "pairtab"          ? read_pair_table
                    : type.starts_with("linear") ? read_linear
                                                 : read_standard;
  Model model = read(field, neighbors);
  model.bias = read_output_bias(field, model.types);
  apply_exclusions(field, model);
  return model;
}

void require_model(const Field& root) {
  constexpr std::string_view kUnknown =
      "this is text, but not a model in a known format (.pb, .pth, .pt2, .dp, .yaml)";
  require(root.tree().entries() != nullptr, kUnknown);
  require(!root["base_code"],
          "this is a Paddle program, which does not describe its model. Freeze the checkpoint with another "
          "back end, or make a file with `dp convert-backend SOURCE model.dp`");
  const Field model = root["model"];
  if (model.tree().entries() != nullptr && (model["@class"] || model["backbone_model"])) return;
  const bool is_input = root["training"] || root["loss"] || root["learning_rate"] || root["descriptor"] ||
                        (model.tree().entries() != nullptr && (model["fitting_net"] || model["descriptor"]));
  require(!is_input,
          "this is a training input, which holds no weights. Train with `dp train`, then make a model with "
          "`dp freeze`");
  require(!root["backend"] && !root["@variables"],
          "the model is missing, so the file is incomplete or damaged");
  fail(kUnknown);
}

}  // namespace
}  // namespace dptab::model::tree

namespace dptab::model {

Model read_tree(const Tree& tree, std::string_view format, Neighbors neighbors) {
  const Field root(tree);
  tree::require_model(root);
  const Field script = root["model_def_script"];
  const bool has_script = script.tree().entries() != nullptr;
  require(!has_script || !script["modifier"], tree::kModifierRefusal);

  Model model = tree::read_any(root["model"], neighbors);
  require(!model.members.empty(),
          "the model has pair tables but no fitting net, which is not supported. Use `pair_style table`");
  model.format = format;
  const double distance = root["min_nbor_dist"].number_or(root["@variables"]["min_nbor_dist"].number_or(0));
  model.training_distance = std::isfinite(distance) ? std::max(distance, 0.0) : 0;  // -1 stands for unknown
  require(!has_script || !script["use_srtab"] || model.pair_table,
          "the model was trained with a short-range table (use_srtab), which was lost when it was converted "
          "to this format. Use the file that it was converted from");
  return model;
}

}  // namespace dptab::model
