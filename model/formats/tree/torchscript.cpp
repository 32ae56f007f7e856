#include "kernels/limits.h"
#include "model/formats/tree/parts.h"

// Each function turns one kind of module into the map that describes it.
namespace dptab::model::tree {
namespace {

// Whether an attribute that we do not know could take part in the result. Modules keep many settings and
// sizes that do not, but new physics comes with a weight, a module, or a switch that is on.
bool could_matter(const Tree& value) {
  if (value.flag() != nullptr) return *value.flag();
  if (value.array() != nullptr) return !value.array()->values.empty();
  return value.entries() != nullptr && value.entries()->contains("@class");
}

// Adds the attributes that are `kept` under their own names. It also adds those that could matter and are
// not `ignored`, so that the tree's reader refuses the ones that it does not know.
Tree carry(Tree map, const Field& module, std::string_view kept, const std::string& ignored) {
  for (const auto& [key, value] : module.entries()) {
    if (map.entries()->contains(key) || key == "training" || key.starts_with('_')) continue;
    if (is_among(key, kept) || (could_matter(value) && !is_among(key, ignored))) map.set(key, value);
  }
  return map;
}

// Those of a ModuleList or ParameterList are its attributes "0", "1" and so on.
template <class Describe>
Tree children(const Field& list, Describe&& describe) {
  Tree result = Tree::list();
  for (size_t index = 0; list && list.entries().contains(std::to_string(index)); ++index) {
    const Field child = list[std::to_string(index)];
    result.append(child ? describe(child) : Tree());
  }
  return result;
}

Tree itself(const Field& field) { return field.tree(); }

Tree attributes(const Field& module, std::initializer_list<const char*> keys) {
  Tree map = Tree::map();
  for (const char* key : keys) map.set(key, module[key].tree());
  return map;
}

// A mask has 0 for what is excluded.
Tree excluded_types(const Field& mask) {
  Tree list = Tree::list();
  const std::vector<double> kept = mask ? mask["type_mask"].array().values : std::vector<double>();
  for (size_t a = 0; a < kept.size(); ++a) {
    if (kept[a] == 0) list.append(Tree(static_cast<double>(a)));
  }
  return list;
}

// Its last row and column are for empty slots.
Tree excluded_pairs(const Field& mask) {
  Tree list = Tree::list();
  if (!mask) return list;
  const int side = mask["ntypes"].integer(1, limits::kTypes) + 1;
  const std::vector<double> kept = mask["type_mask"].values(int64_t{side} * side);
  for (int a = 0; a + 1 < side; ++a) {
    for (int b = 0; b + 1 < side; ++b) {
      if (kept[a * side + b] == 0) list.append(Tree::list({Tree(double(a)), Tree(double(b))}));
    }
  }
  return list;
}

Tree layer(const Field& module) {
  const Tree variables = Tree::map(
      {{"w", module["matrix"].tree()}, {"b", module["bias"].tree()}, {"idt", module["idt"].tree()}});
  return carry(
      Tree::map({{"@variables", variables}, {"activation_function", module["activate_name"].tree()}}), module,
      "resnet", "matrix bias idt activate");
}

Tree network(const Field& module) {
  return carry(Tree::map({{"layers", children(module["layers"], layer)}}), module, "", "");
}

Tree collection(const Field& module) {
  return module ? Tree::map({{"networks", children(module["networks"], network)}}) : Tree();
}

Tree type_embedding(const Field& outer) {
  if (!outer) return {};
  const Field module = outer["embedding"];
  return carry(Tree::map({{"embedding", network(module["embedding_net"])}}), module, "", "embedding_net");
}

Tree descriptor(const Field& module) {
  // By class: the type in the tree, and the attribute that holds the working part.
  static const std::map<std::string, std::pair<const char*, const char*>> kinds = {
      {"DescrptSeA", {"se_e2_a", "sea"}},    {"DescrptSeR", {"se_e2_r", ""}},
      {"DescrptSeT", {"se_e3", "seat"}},     {"DescrptSeTTebd", {"se_e3_tebd", "se_ttebd"}},
      {"DescrptDPA1", {"dpa1", "se_atten"}}, {"DescrptSeAttenV2", {"se_atten_v2", "se_atten"}},
      {"DescrptDPA2", {"dpa2", nullptr}},    {"DescrptDPA3", {"dpa3", nullptr}},
      {"DescrptSeZM", {"dpa4", nullptr}}};
  const std::string name = module["@class"].text();
  if (name == "DescrptHybrid") {
    return carry(
        Tree::map({{"type", Tree("hybrid")}, {"list", children(module["descrpt_list"], descriptor)}}), module,
        "", "descrpt_list");
  }
  const auto kind = kinds.find(name);
  if (kind == kinds.end()) return Tree::map({{"type", Tree(name)}});
  const auto [type, part] = kind->second;
  if (part == nullptr) return Tree::map({{"type", Tree(type)}});

  const Field block = *part == '\0' ? module : module[part];
  const Tree tables = Tree::map({{"compress_data", children(block["compress_data"], itself)},
                                 {"compress_info", children(block["compress_info"], itself)}});
  Tree map = Tree::map(
      {{"type", Tree(type)},
       {"@variables", Tree::map({{"davg", block["mean"].tree()}, {"dstd", block["stddev"].tree()}})},
       {"embeddings", collection(block["filter_layers"])},
       {"embeddings_strip", collection(block["filter_layers_strip"])},
       {"type_embedding", type_embedding(module["type_embedding"])},
       {"smooth_type_embedding", block["smooth"].tree()},
       {"exclude_types", excluded_pairs(block["emask"])},
       {"compress", Tree::map({{"@variables", tables}})}});
  const std::string ignored =
      part + std::string(
                 " mean stddev filter_layers filter_layers_strip emask compress_data compress_info "
                 "type_embd_data tebd_compress geo_compress sec is_sorted dpa1_attention use_triton_infer "
                 "se_conv_eligible");
  map = carry(
      map, block,
      "rcut rcut_smth sel env_protection axis_neuron type_one_side tebd_input_mode smooth attn_layer lmax",
      ignored);
  return carry(map, module, "concat_output_tebd", ignored);
}

Tree fitting(const Field& module) {
  static const std::map<std::string, const char*> types = {
      {"EnergyFittingNet", "ener"},       {"DipoleFittingNet", "dipole"},
      {"PolarFittingNet", "polar"},       {"DOSFittingNet", "dos"},
      {"PropertyFittingNet", "property"}, {"PopulationFittingNet", "population"}};
  const std::string name = module["@class"].text();
  const Tree type(types.contains(name) ? types.at(name) : name);
  if (*type.text() != "ener") return Tree::map({{"type", type}});

  Tree atom_ener = Tree::list();
  for (const Field& subtracts : module["remove_vaccum_contribution"].items_or_none()) {
    atom_ener.append(subtracts.flag() ? Tree(0.0) : Tree());
  }
  const Tree variables = attributes(
      module, {"bias_atom_e", "fparam_avg", "fparam_inv_std", "aparam_avg", "aparam_inv_std", "case_embd"});
  return carry(Tree::map({{"type", type},
                          {"@variables", variables},
                          {"nets", collection(module["filter_layers"])},
                          {"atom_ener", atom_ener},
                          {"default_fparam", module["default_fparam_tensor"].tree()},
                          {"exclude_types", excluded_types(module["emask"])}}),
               module, "ntypes mixed_types numb_fparam numb_aparam dim_case_embd use_aparam_as_mask",
               "bias_atom_e fparam_avg fparam_inv_std aparam_avg aparam_inv_std case_embd filter_layers "
               "default_fparam_tensor emask md");
}

Tree atomic_model(const Field& module, bool linear_adds_bias) {
  const bool has_bias = module["out_bias"] && (linear_adds_bias || !module["models"]);
  Tree map = Tree::map({{"@class", Tree("Model")},
                        {"@variables", has_bias ? attributes(module, {"out_bias"}) : Tree()},
                        {"atom_exclude_types", excluded_types(module["atom_excl"])},
                        {"pair_exclude_types", excluded_pairs(module["pair_excl"])}});
  const std::string ignored = "out_bias out_std atom_excl pair_excl ";
  const std::string name = module["@class"].text();
  if (module["fitting_net"]) {
    map.set("type", Tree("standard"));
    map.set("descriptor", descriptor(module["descriptor"]));
    map.set("fitting", fitting(module["fitting_net"]));
    return carry(map, module, "type_map", ignored + "fitting_net");
  }
  if (name == "PairTabAtomicModel") {
    map.set("type", Tree("pairtab"));
    map.set("tab", Tree::map({{"@variables", attributes(module, {"tab_info", "tab_data"})}}));
    return carry(map, module, "type_map rcut sel", ignored + "tab_info tab_data bias_atom_e");
  }
  map.set("type", Tree(name == "LinearEnergyAtomicModel"        ? "linear"
                       : name == "DPZBLLinearEnergyAtomicModel" ? "zbl"
                                                                : name));
  map.set("models", children(module["models"],
                             [&](const Field& part) { return atomic_model(part, linear_adds_bias); }));
  return carry(map, module, "type_map weights sw_rmin sw_rmax smin_alpha",
               ignored + "rcuts nsels zbl_weight");
}

}  // namespace
}  // namespace dptab::model::tree

namespace dptab::model {

Tree describe_modules(const Tree& modules, bool linear_adds_bias) {
  const Field root(modules, "module");
  if (root["backbone_model"]) {
    return Tree::map({{"model", Tree::map({{"@class", Tree("Model")}, {"type", Tree("spin_ener")}})}});
  }
  require(bool(root["atomic_model"]), "this TorchScript program (of class ", excerpt(root["@class"].text()),
          ") is not a DeePMD-kit model");
  return Tree::map({{"model", tree::atomic_model(root["atomic_model"], linear_adds_bias)},
                    {"min_nbor_dist", root["min_nbor_dist"].tree()}});
}

}  // namespace dptab::model
