#include "model/formats/graph/energy.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "kernels/limits.h"
#include "model/formats/graph/member.h"

namespace dptab::model::graph {
namespace {

bool is_blend(const Node& node) { return node.op == "SoftMinSwitch" && node.port == 0; }
bool is_pair_energy(const Node& node) {
  return (node.op == "PairTab" || node.op == "TabInter") && node.port == 0;
}

// A blend or a table takes distances and neighbours from one environment matrix, from its input `first` on.
Layout neighbors_of(const Node& node, int first, int types) {
  const Node& distances = strip(node.input(first));
  const Node& neighbors = strip(node.input(first + 1));
  if (distances.port != 2 || neighbors.port != 3 || distances.name != neighbors.name) {
    unexpected(node, "a pair term over the neighbours of one descriptor");
  }
  return {distances, types};
}

using WeightedTables = std::vector<std::pair<const Node*, double>>;

class EnergyReader {
 public:
  EnergyReader(Graph& graph, Model& model) : probe_(graph.budget(), model.types), model_(model) {
    for (std::vector<double>* bias : {&model.bias, &blended_bias_, &table_bias_}) bias->resize(model.types);
  }

  void read(const Node& energy, int center, int pass) {
    probe_.aim(center, pass);
    members_read_ = 0;
    table_weight_ = 0;
    added_.clear();
    model_.bias[center] = blended_bias_[center] = table_bias_[center] = 0;
    const std::vector<Term> sum = terms(probe_, energy);
    const bool blended =
        std::any_of(sum.begin(), sum.end(), [](const Term& term) { return term.node->op == "Mul"; });
    for (const Term& term : sum) {
      if (blended && term.node->live()) {
        read_blended(*term.node, term.weight);
      } else {
        read_term(term, model_.bias[center]);
      }
    }
    if (blend_ != nullptr && table_weight_ != 1) refuse_weighted_table();
    if (center == 0 && pass == 0) first_added_ = added_;
    require(added_ == first_added_, "the types add different pair tables, which is not supported");
  }

  void finish() {
    for (MemberReader& member : members_) model_.members.push_back(member.finish());
    model_.single_precision = findings_.single_precision;
    if (findings_.scrambled_deviations) {
      model_.notes.emplace_back(
          "sel was raised after training, and DeePMD-kit gave the new slots wrong standard deviations; the "
          "trained "
          "ones are used, so atoms with more neighbours than the original sel differ from DeePMD-kit's");
    }
    require(!members_.empty(), "the model has no fitting net, which is not supported");
    model_.members.front().bias = blended_bias_;
    if (blend_ != nullptr) model_.pair_table = pair_table();
    for (const auto& [node, weight] : added_) add_table(*node, weight);
  }

 private:
  [[noreturn]] static void refuse_weighted_table() {
    fail("a model with a short-range table (use_srtab) is not supported as a part of a linear model");
  }

  // A constant, a pair table or a fitting net.
  void read_term(const Term& term, double& bias) {
    const Node& node = *term.node;
    if (!node.live()) {
      bias += term.weight * probe_.value(node).scalar();
      return;
    }
    if (is_pair_energy(node)) {
      require(std::ssize(added_) < limits::kDescriptors, "the model has more pair tables than the limit of ",
              limits::kDescriptors);
      added_.emplace_back(&node, term.weight);
      return;
    }
    require(node.op != "Mean",
            "tot_ener_zero is not supported: it makes an atom's energy depend on all others");
    if (node.op != "MatMul") unexpected(node, "the last layer of a fitting net");
    auto known = nets_.find(&node);
    if (known == nets_.end()) known = nets_.emplace(&node, trace_network(probe_, node)).first;
    TracedNetwork& net = known->second;
    if (members_read_ > 0 && MemberReader::is_vacuum(probe_, net)) {
      members_[members_read_ - 1].read_vacuum(net, term.weight);
      return;
    }
    require(members_read_ < limits::kDescriptors, "the model has more parts than the limit of ",
            limits::kDescriptors);
    if (members_read_ == std::ssize(members_))
      members_.emplace_back(probe_, findings_, model_.frame_parameters);
    members_[members_read_++].read(net, term.weight);
  }

  // lambda * (table + bias), or (1 - lambda) * energy.
  void read_blended(const Node& product, double weight) {
    if (product.op != "Mul" || weight != 1) refuse_weighted_table();
    const Node& share = strip(product.input(0));
    const bool complement = share.op == "Sub" && probe_.constant(share.input(0)).scalar() == 1;
    const Node& blend = complement ? strip(share.input(1)) : share;
    if (!is_blend(blend)) unexpected(product, "a sum of energies");
    if (blend_ != nullptr && blend_ != &blend) refuse_weighted_table();
    blend_ = &blend;
    for (const Term& term : terms(probe_, product.input(1))) {
      if (complement || !term.node->live()) {
        read_term(term, (complement ? blended_bias_ : table_bias_)[probe_.center()]);
        continue;
      }
      if (!is_pair_energy(*term.node) || (table_ != nullptr && table_ != term.node)) {
        unexpected(*term.node, "a short-range table");
      }
      table_ = term.node;
      table_weight_ += term.weight;
    }
  }

  PairTable pair_table() {
    if (&strip(table_->input(3)) != &strip(blend_->input(1)) ||
        &strip(table_->input(4)) != &strip(blend_->input(2)))
      unexpected(*table_, "a table over the blended neighbours");
    PairTable table{pair_sum(*table_), switch_between(blend_->real("rmin"), blend_->real("rmax")),
                    blend_->real("alpha"), true};
    table.bias = table_bias_;
    return table;
  }

  // TensorFlow splits a pair's virial evenly between its atoms. If V_ab = V_ba, so do the two halves of V.
  void add_table(const Node& node, double weight) {
    PairSum& table = model_.added_tables.emplace_back(pair_sum(node));
    table.scale(weight);
    const int types = model_.types;
    for (int pair = 0; pair < types * types; ++pair) {
      if (std::ranges::equal(table.cubics[pair], table.cubics[pair % types * types + pair / types])) continue;
      note(
          "the two atoms of a pair look up different columns of the pair table, so per-atom virials differ "
          "from DeePMD-kit's; their sum, the energies and the forces do not");
      return;
    }
  }

  PairSum pair_sum(const Node& node) {
    const int types = model_.types;
    const Layout layout = neighbors_of(node, 3, types);
    const std::vector<double> info = read_vector(probe_, node.input(0));  // start, step, rows, types
    require_length(info.size(), 4, "the pair table's tab_info");
    require(info[2] >= 1 && info[2] <= limits::kTableRows && info[3] == types, "the pair table declares ",
            info[2], " rows and ", info[3], " types, expected 1 to ", limits::kTableRows, " rows and ", types,
            " types");
    const int rows = static_cast<int>(std::lround(info[2]));
    const int64_t pairs = int64_t{types} * types;
    PairSum table{.slots = layout.selection(),
                  .excluded = std::vector<bool>(pairs),
                  .grid = {info[0], info[1], rows},
                  .cubics = {pairs, int64_t{4} * rows, read_vector(probe_, node.input(1))},
                  .bias = std::vector<double>(types)};
    require_shape(table.cubics, pairs, table.cubics.columns, "the pair table");
    if (layout.mixed && types > 1) treat_neighbors_as_first_type(table.cubics);
    return table;
  }

  void note(std::string_view text) {
    if (std::ranges::count(model_.notes, text) == 0) model_.notes.emplace_back(text);
  }

  // TensorFlow's operation takes a neighbour's block for its type, and the nets were trained on top of that.
  void treat_neighbors_as_first_type(Matrix& cubics) {
    for (int64_t pair = 0; pair < cubics.rows; ++pair) {
      const int64_t first = pair - pair % model_.types;
      if (pair != first) std::copy_n(cubics[first].begin(), cubics.columns, cubics[pair].begin());
    }
    note(
        "with se_atten or pairtab, DeePMD-kit's TensorFlow back end looks up every neighbour in the pair "
        "table "
        "as the model's first type; dptab does the same, to give the same energies and forces");
  }

  Probe probe_;
  Model& model_;
  Findings findings_;
  std::map<const Node*, TracedNetwork> nets_;  // by output
  std::deque<MemberReader> members_;
  const Node* blend_ = nullptr;
  const Node* table_ = nullptr;
  std::vector<double> blended_bias_;  // [a], weighted by 1 - lambda
  std::vector<double> table_bias_;    // [a], weighted by lambda
  WeightedTables first_added_;        // of the first aim

  // Of the present aim.
  WeightedTables added_;
  int members_read_ = 0;
  double table_weight_ = 0;
};

}  // namespace

void trace_energy(Graph& graph, const Node& energy, Model& model) {
  int passes = 1;
  for (const Node& node : graph.nodes()) {
    if (!Layout::describes(node)) continue;
    const Layout layout(node, model.types);
    graph.budget().spend(layout.blocks.size());
    passes = std::max(passes, layout.passes());
  }
  EnergyReader reader(graph, model);
  for (int center = 0; center < model.types; ++center) {
    for (int pass = 0; pass < passes; ++pass) reader.read(energy, center, pass);
  }
  reader.finish();
}

}  // namespace dptab::model::graph
