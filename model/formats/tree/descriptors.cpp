#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/limits.h"
#include "model/evaluate.h"
#include "model/formats/statistics.h"
#include "model/formats/tree/parts.h"

namespace dptab::model::tree {
namespace {

// Reads one descriptor that is not a hybrid.
class DescriptorReader {
 public:
  DescriptorReader(const Field& field, Scope& scope) : field_(field), scope_(scope), types_(scope.types) {}

  Descriptor per_type(std::string_view name, Family family) {
    require_schema(field_, 3, kKeys);
    read_geometry(name, family);
    field_["sel"].require(std::ssize(result_.sel) == types_, "has ", result_.sel.size(),
                          " entries, expected ", types_);
    if (family == Family::angular) {
      read_triplet_nets();
    } else {
      read_pair_nets();
    }
    return finish();
  }

  Descriptor mixed(std::string_view name, Family family) {
    refuse_untabulated();
    require_schema(field_, family == Family::moments ? 4 : 2, std::string(kKeys) + " " + kMixedKeys);
    read_geometry(name, family);
    result_.sel = {slots_};
    add_embedding(networks_of(field_["embeddings"], 1), 0);
    const Matrix embedded = read_type_embedding(field_["type_embedding"], scope_);
    const bool implied = name == "se_atten_v2";
    const bool strip = implied || field_["tebd_input_mode"].is("strip");
    field_["tebd_input_mode"].require(strip || field_["tebd_input_mode"].is("concat"),
                                      "is neither strip nor concat");
    const bool smooth =
        implied || field_[family == Family::moments ? "smooth_type_embedding" : "smooth"].flag();
    result_.sigma = strip && smooth ? Sigma::switched : Sigma::one;
    fill_by_type_embedding(embedded, strip);
    if (family == Family::moments) pad_mixed();
    if (field_["concat_output_tebd"].flag_or(true)) result_.appended = embedded;
    return finish();
  }

 private:
  static constexpr const char* kKeys =
      "@variables type rcut rcut_smth sel axis_neuron type_one_side exclude_types env_protection embeddings "
      "env_mat compress ntypes neuron resnet_dt trainable set_davg_zero activation_function precision "
      "type_map seed";
  static constexpr const char* kMixedKeys =
      "type_embedding embeddings_strip tebd_input_mode smooth smooth_type_embedding concat_output_tebd lmax "
      "attn_layer attention_layers tebd_dim use_econf_tebd use_tebd_bias attn attn_dotr attn_mask "
      "scaling_factor normalize temperature trainable_ln ln_eps";

  void refuse_untabulated() const {
    const double layers = field_["attn_layer"].number_or(0);
    require(
        layers == 0, "the descriptor has ", layers,
        " attention layers, which mix the neighbours and so cannot be tabulated. Train with attn_layer 0");
    const double degree = field_["lmax"].number_or(1);
    require(degree == 1, "the descriptor has lmax ", degree, "; only lmax 1 is supported");
  }

  void read_geometry(std::string_view name, Family family) {
    require_keys(field_["@variables"], "davg dstd");
    require_keys(field_["env_mat"], "rcut rcut_smth protection use_exp_switch");
    require(!field_["env_mat"]["use_exp_switch"].flag_or(false),
            "the exponential switch (use_exp_switch) is not supported");
    result_.name = name;
    result_.family = family;
    result_.cutoff = field_["rcut"].number();
    const double start = field_["rcut_smth"].number();
    result_.smoothing = {start, result_.cutoff - start};
    result_.protection = field_["env_protection"].number_or(0);

    result_.sel = read_sel(field_["sel"]);
    slots_ = total(result_.sel);
    const int components = family == Family::radial ? 1 : 4;
    const int64_t count = (Size(types_) * slots_ * components).get();
    result_.statistics =
        uniform_statistics(field_["@variables"]["davg"].values(count),
                           field_["@variables"]["dstd"].values(count), types_, slots_, components);
    if (family == Family::moments) result_.axis = field_["axis_neuron"].integer(1, limits::kChannels);
    excluded_ = read_pair_mask(field_["exclude_types"], types_);
    result_.filled.resize(excluded_.size());

    const Field compress = field_["compress"];
    require_keys(compress, "@variables geo_compress");
    require_keys(compress["@variables"], "compress_data compress_info type_embd_data");
    table_data_ = compress["@variables"]["compress_data"].items_or_none();
    table_info_ = compress["@variables"]["compress_info"].items_or_none();
    compress.require(table_data_.size() == table_info_.size(), "has ", table_data_.size(), " tables, but ",
                     table_info_.size(), " ranges");
  }

  // The table that `dp compress` made of a net, if it made one.
  std::optional<StoredTable> stored_table(size_t index) {
    if (index >= table_data_.size() || !table_data_[index]) return std::nullopt;
    Array data = table_data_[index].array();
    std::vector<double> info = table_info_[index].array().values;
    const bool no_range = std::all_of(info.begin(), info.end(), [](double value) { return value == 0; });
    if (data.values.empty() && no_range) return std::nullopt;
    table_data_[index].require(data.shape.size() == 2, "is not a table of rows and columns");
    scope_.single_precision |= data.single;
    return StoredTable{result_.family == Family::angular,
                       std::move(info),
                       {data.shape[0], data.shape[1], std::move(data.values)}};
  }

  int add_embedding(const std::vector<Field>& nets, size_t index) {
    result_.embeddings.push_back({read_network(nets[index], scope_), stored_table(index)});
    const int64_t channels = result_.embeddings.back().net.back().weights.columns;
    nets[index].require(channels <= limits::kChannels, "has ", channels, " outputs; the limit is ",
                        limits::kChannels);
    result_.channels = static_cast<int>(channels);
    return static_cast<int>(result_.embeddings.size()) - 1;
  }

  std::array<double, 4> padding_row(int a) const {
    return {-result_.statistics[a].mean / result_.statistics[a].radial_deviation, 0, 0, 0};
  }

  // se_e2_a and se_e2_r. Exclusion zeroes a neighbour's row, and leaves the padding alone.
  void read_pair_nets() {
    const bool radial = result_.family == Family::radial;
    const bool one_sided = field_["type_one_side"].flag_or(radial);
    const std::vector<Field> nets = networks_of(field_["embeddings"], one_sided ? types_ : types_ * types_);
    for (size_t index = 0; index < nets.size(); ++index) add_embedding(nets, index);
    const double weight = 1.0 / (radial ? 5 * slots_ : slots_);
    for (int a = 0; a < types_; ++a) {
      for (int b = 0; b < types_; ++b) {
        const int net = one_sided ? b : a + types_ * b;
        result_.padded.push_back({.embedding = net, .weight = weight, .fixed_row = padding_row(a)});
        Contribution& filled = result_.filled[a * types_ + b];
        if (radial || !excluded_[a * types_ + b]) filled = {.embedding = net, .weight = weight};
        if (radial && excluded_[a * types_ + b]) filled.fixed_row = std::array<double, 4>{};
      }
    }
  }

  // se_e3 counts a pair of unlike neighbours once, so each order gets half.
  void read_triplet_nets() {
    const std::vector<Field> nets = networks_of(field_["embeddings"], int64_t{types_} * types_);
    for (int k = 0; k < types_; ++k) {
      for (int j = 0; j <= k; ++j) {
        const int net = add_embedding(nets, j + types_ * k);
        const double pairs = static_cast<double>(result_.sel[j]) * result_.sel[k];
        if (pairs == 0) continue;
        result_.filled[j * types_ + k] = {.embedding = net, .weight = (j == k ? 1 : 0.5) / pairs};
        result_.filled[k * types_ + j] = result_.filled[j * types_ + k];
      }
    }
  }

  // The types reach the net beside x (concat), or as a gate on its output (strip).
  void fill_by_type_embedding(const Matrix& embedded, bool strip) {
    const bool angular = result_.family == Family::angular;
    const bool one_sided = !angular && field_["type_one_side"].flag_or(false);
    const int64_t width = embedded.columns * (one_sided ? 1 : 2);
    Network gate;
    if (strip) {
      gate = read_network(networks_of(field_["embeddings_strip"], 1)[0], scope_);
      within("the net of the type gate", [&] { require_chain(gate, width, result_.channels); });
    }
    const double weight = angular ? 1.0 / slots_ / slots_ : 1.0 / slots_;
    for (int a = 0; a < types_; ++a) {
      Matrix inputs = Matrix::zeros(types_, width);
      for (int b = 0; b < types_; ++b) {
        // The neighbour comes before the centre, but neighbour j before neighbour k.
        const std::span first = embedded[angular ? a : b];
        const std::span second = embedded[angular ? b : a].first(width - embedded.columns);
        std::copy(second.begin(), second.end(), std::copy(first.begin(), first.end(), inputs[b].begin()));
      }
      const Matrix rows = strip ? evaluate(gate, inputs) : std::move(inputs);
      for (int b = 0; b < types_; ++b) {
        Contribution& filled = result_.filled[a * types_ + b];
        filled = {.embedding = 0, .weight = weight};
        (strip ? filled.gate : filled.context).assign(rows[b].begin(), rows[b].end());
      }
    }
  }

  void pad_mixed() {
    result_.padded.resize(types_);
    for (int a = 0; a < types_; ++a) {
      if (result_.statistics[a].mean != 0 && scope_.neighbors == Neighbors::slots) {
        require(result_.sigma == Sigma::switched || types_ == 1,
                "this se_atten is neither smooth nor has set_davg_zero, so DeePMD-kit fills its empty slots "
                "with the type of the first atom, and its energy depends on the order of the atoms. That is "
                "not supported; train with set_davg_zero, or with se_atten_v2");
        result_.padded[a] = result_.filled[int64_t{a} * types_];
      }
      result_.padded[a].fixed_row = padding_row(a);
      for (int b = 0; b < types_; ++b) {
        if (excluded_[a * types_ + b]) result_.filled[a * types_ + b] = {};
      }
    }
  }

  Descriptor finish() {
    if (result_.family == Family::angular) result_.excluded = excluded_;
    if (scope_.neighbors == Neighbors::edges) {
      require(result_.name.starts_with("se_atten"), "the graph form of ", result_.name, " is not supported");
      // Room for an atom in each cubic angstrom, which is several times denser than diamond.
      const double volume = 4 * std::numbers::pi / 3 * std::pow(result_.cutoff, 3);
      if (volume > slots_) result_.sel = {static_cast<int>(std::min<double>(volume, limits::kSlots))};
    }
    result_.slots = {result_.cutoff, total(result_.sel), result_.sel};
    result_.slots.most.resize(types_, result_.slots.total);
    return std::move(result_);
  }

  const Field& field_;
  Scope& scope_;
  int types_;
  int slots_ = 0;
  std::vector<bool> excluded_;
  std::vector<Field> table_data_;
  std::vector<Field> table_info_;
  Descriptor result_;
};

// Descriptors that draw on one list of neighbours.
struct Group {
  std::vector<Descriptor> descriptors;
  std::vector<int> sel;
  bool mixed = false;  // the list is not divided by type
};

// The list of a hybrid is as long as its parts need. Parts that go by type divide all of it; the others
// take its start.
Group join(std::vector<Group> parts, int types) {
  Group hybrid{.sel = std::vector<int>(types)};
  int longest = 0;
  for (const Group& part : parts) {
    hybrid.mixed |= part.mixed;
    longest = std::max(longest, total(part.sel));
    for (int b = 0; b < types && !part.mixed; ++b) hybrid.sel[b] = std::max(hybrid.sel[b], part.sel[b]);
  }
  if (hybrid.mixed) hybrid.sel = {longest};
  for (Group& part : parts) {
    for (Descriptor& descriptor : part.descriptors) {
      if (!part.mixed) descriptor.slots.total = total(hybrid.sel);
      hybrid.descriptors.push_back(std::move(descriptor));
    }
  }
  return hybrid;
}

Group read_group(const Field& field, Scope& scope) {
  const std::string type = field["type"].text();
  require(!field["spin"], "spin models are not supported");
  if (type == "hybrid") {
    require_schema(field, 1, "type list");
    std::vector<Group> parts;
    size_t count = 0;
    for (const Field& part : field["list"].items()) {
      count += parts.emplace_back(read_group(part, scope)).descriptors.size();
      field.require(count <= limits::kDescriptors, "has more than the limit of ", limits::kDescriptors,
                    " parts");
    }
    field.require(count > 0, "has no parts");
    return join(std::move(parts), scope.types);
  }
  DescriptorReader reader(field, scope);
  Group group{.mixed = is_among(type, "dpa1 se_atten se_atten_v2 se_e3_tebd")};
  if (is_among(type, "se_e2_a se_a")) {
    group.descriptors.push_back(reader.per_type("se_e2_a", Family::moments));
  } else if (is_among(type, "se_e2_r se_r")) {
    group.descriptors.push_back(reader.per_type("se_e2_r", Family::radial));
  } else if (is_among(type, "se_e3 se_at se_a_3be")) {
    group.descriptors.push_back(reader.per_type("se_e3", Family::angular));
  } else if (group.mixed) {
    const Family family = type == "se_e3_tebd" ? Family::angular : Family::moments;
    group.descriptors.push_back(reader.mixed(type == "dpa1" ? "se_atten" : type, family));
  } else {
    require(!is_among(type, "dpa2 dpa3 dpa4 DPA4 SeZM sezm"), "the descriptor ", type,
            " uses message passing between atoms, which cannot be tabulated. Run this model with DeePMD-kit");
    fail("the descriptor ", excerpt(type),
         " is not supported; these are: se_e2_a, se_e2_r, se_e3, se_e3_tebd, se_atten, se_atten_v2 and "
         "hybrid");
  }
  group.sel = group.descriptors[0].sel;
  return group;
}

// Whether an atom in a slot, but beyond the cutoff, adds something other than padding would.
bool excludes_neighbors(const Descriptor& descriptor) {
  return descriptor.family != Family::angular &&
         std::any_of(descriptor.filled.begin(), descriptor.filled.end(),
                     [](const Contribution& slot) { return slot.embedding < 0 || slot.fixed_row; });
}

}  // namespace

std::vector<Descriptor> read_descriptors(const Field& descriptor, Scope& scope) {
  std::vector<Descriptor> descriptors = read_group(descriptor, scope).descriptors;
  double reach = 0;
  for (const Descriptor& part : descriptors) reach = std::max(reach, part.cutoff);
  // All parts fill their slots out to the largest cutoff, but most cannot tell.
  for (Descriptor& part : descriptors) {
    if (excludes_neighbors(part)) part.slots.reach = reach;
  }
  return descriptors;
}

}  // namespace dptab::model::tree
