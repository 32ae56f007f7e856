#include <algorithm>

#include "kernels/limits.h"
#include "model/evaluate.h"
#include "model/formats/tree/parts.h"

namespace dptab::model::tree {
namespace {

Activation read_activation(const Field& field) {
  using Kind = ActivationKind;
  static const std::map<std::string, Kind> kinds = {
      {"linear", Kind::identity},   {"none", Kind::identity}, {"tanh", Kind::tanh},
      {"relu", Kind::relu},         {"relu6", Kind::relu6},   {"softplus", Kind::softplus},
      {"sigmoid", Kind::sigmoid},   {"silu", Kind::silu},     {"silut", Kind::silut},
      {"custom_silu", Kind::silut}, {"gelu", Kind::gelu},     {"gelu_tf", Kind::gelu}};
  if (!field) return {};
  std::string name = field.text();
  for (char& c : name) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  const size_t colon = name.find(':');  // as in silut:10
  const auto kind = kinds.find(name.substr(0, colon));
  const std::optional<double> threshold =
      colon == std::string::npos ? Activation().threshold : parse_number(name.substr(colon + 1));
  field.require(
      kind != kinds.end() && threshold && (colon == std::string::npos || kind->second == Kind::silut), "is ",
      excerpt(name), ", which is not a known activation");
  return {kind->second, *threshold};
}

Layer read_layer(const Field& field, Scope& scope) {
  require_schema(field, 2, "@variables activation_function resnet precision bias use_timestep trainable");
  const Field variables = field["@variables"];
  require_keys(variables, "w b idt");
  Array weights = variables["w"].array();
  variables["w"].require(weights.shape.size() == 2 && !weights.values.empty(), "is not a matrix");
  scope.single_precision |= weights.single;
  const int64_t inputs = weights.shape[0];
  const int64_t outputs = weights.shape[1];
  // A flag that promises a vector makes it an error for the vector to be missing.
  const auto vector_or = [&](std::string_view key, std::string_view flag, double otherwise) {
    const Field vector = variables[key];
    return vector || field[flag].flag_or(false) ? vector.values(outputs)
                                                : std::vector<double>(outputs, otherwise);
  };
  return {.weights = {inputs, outputs, std::move(weights.values)},
          .bias = vector_or("b", "bias", 0),
          .gain = vector_or("idt", "use_timestep", 1),
          .activation = read_activation(field["activation_function"]),
          .skip = field["resnet"].flag() && (outputs == inputs || outputs == 2 * inputs)};
}

Normalization read_normalization(const Field& variables, const std::string& name, int count) {
  if (count == 0) return {};
  return {variables[name + "_avg"].values(count), variables[name + "_inv_std"].values(count)};
}

// atom_ener only switches the subtraction on. Its values are already in the biases.
std::vector<bool> read_vacuum_mask(const Field& atom_ener, int types, bool shared_net) {
  const std::vector<Field> given = atom_ener.items_or_none();
  const bool any = std::any_of(given.begin(), given.end(), [](const Field& value) { return bool(value); });
  std::vector<bool> mask(types, any);
  for (size_t a = 0; !shared_net && a < std::min(given.size(), mask.size()); ++a) mask[a] = bool(given[a]);
  return mask;
}

}  // namespace

Network read_network(const Field& net, Scope& scope) {
  require_schema(
      net, 2, "layers in_dim out_dim neuron activation_function resnet_dt precision bias bias_out trainable");
  Network network;
  for (const Field& layer : net["layers"].items()) network.push_back(read_layer(layer, scope));
  net.require(!network.empty(), "has no layers");
  return network;
}

std::vector<Field> networks_of(const Field& collection, int64_t count) {
  require_schema(collection, 1, "networks ndim ntypes network_type");
  std::vector<Field> nets = collection["networks"].items();
  collection.require(std::ssize(nets) == count, "has ", nets.size(), " nets, expected ", count);
  return nets;
}

Matrix read_type_embedding(const Field& embedding, Scope& scope) {
  require_schema(embedding, 2,
                 "embedding use_econf_tebd econf_tebd ntypes neuron resnet_dt precision activation_function "
                 "trainable padding use_tebd_bias type_map");
  const Network net = read_network(embedding["embedding"], scope);
  Matrix inputs = Matrix::zeros(scope.types, scope.types);
  for (int a = 0; a < scope.types; ++a) inputs(a, a) = 1;
  if (const Field stored = embedding["econf_tebd"]) {
    const int64_t columns = net.front().weights.rows;
    inputs = {scope.types, columns, stored.values(scope.types * columns)};
  } else if (embedding["use_econf_tebd"].flag_or(false)) {
    embedding.require(!scope.elements.empty(),
                      "uses electron configurations, but the model names no elements");
    inputs = electron_configurations(scope.elements);
  }
  const int64_t width = net.back().weights.columns;
  embedding.require(width <= limits::kChannels, "has width ", width, "; the limit is ", limits::kChannels);
  within("the type embedding", [&] { require_chain(net, inputs.columns, width); });
  return evaluate(net, inputs);
}

void require_energy_fitting(const Field& fitting) {
  const std::string type = fitting["type"].text();
  require(!is_among(type, "dipole polar dos property population"), "this is a ", type,
          " model: it predicts a tensor or property rather than an energy, and gives no forces. Only energy "
          "models are supported");
  require(type == "ener", "the fitting net ", excerpt(type), " is not supported; only 'ener' is");
  require_schema(
      fitting, 4,
      "@variables type nets ntypes mixed_types numb_fparam numb_aparam dim_case_embd default_fparam "
      "atom_ener exclude_types use_aparam_as_mask tot_ener_zero var_name dim_descrpt dim_out neuron "
      "resnet_dt activation_function precision rcond type_map trainable layer_name seed");
  require(!fitting["tot_ener_zero"].flag_or(false),
          "tot_ener_zero is not supported: it makes each atom's energy depend on all others");
}

void read_fitting(const Field& fitting, Scope& scope, Member& member, Model& model) {
  const Field variables = fitting["@variables"];
  require_keys(variables, "bias_atom_e fparam_avg fparam_inv_std aparam_avg aparam_inv_std case_embd");
  const bool shared_net = fitting["mixed_types"].flag();
  for (const Field& net : networks_of(fitting["nets"], shared_net ? 1 : scope.types)) {
    member.nets.push_back(read_network(net, scope));
  }

  const auto count = [&](std::string_view key) {
    return fitting[key] ? fitting[key].integer(0, limits::kParameters) : 0;
  };
  model.frame_parameters = count("numb_fparam");
  model.atom_parameters = count("numb_aparam");
  member.frame_parameters = read_normalization(variables, "fparam", model.frame_parameters);
  if (!fitting["use_aparam_as_mask"].flag_or(false)) {
    member.atom_parameters = read_normalization(variables, "aparam", model.atom_parameters);
  }
  if (fitting["default_fparam"] && model.frame_parameters > 0) {
    model.default_frame_parameters = fitting["default_fparam"].values(model.frame_parameters);
  }
  if (const int cases = count("dim_case_embd"); cases > 0)
    member.constants = variables["case_embd"].values(cases);

  member.subtracts_vacuum = read_vacuum_mask(fitting["atom_ener"], scope.types, shared_net);
  member.scale.assign(scope.types, 1);
  member.bias = variables["bias_atom_e"].values(scope.types);
  const std::vector<bool> excluded = read_type_mask(fitting["exclude_types"], scope.types);
  for (int a = 0; a < scope.types; ++a) {
    if (excluded[a]) member.scale[a] = member.bias[a] = 0;
  }
}

}  // namespace dptab::model::tree
