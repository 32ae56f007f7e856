#include "model/formats/graph/descriptor.h"

#include <algorithm>
#include <cmath>

#include "kernels/limits.h"
#include "model/formats/graph/layers.h"
#include "model/formats/statistics.h"

namespace dptab::model::graph {
namespace {

constexpr int kContributionCost = 16;  // in the budget
constexpr int kCoefficients = 6;       // per channel in a stored table

Contribution nothing() { return {.fixed_row = std::array<double, 4>{}}; }

bool same(const Contribution& a, const Contribution& b) {
  return a.embedding == b.embedding && a.weight == b.weight && a.context == b.context && a.gate == b.gate &&
         a.fixed_row == b.fixed_row;
}

bool close(double a, double b) { return std::abs(a - b) <= 1e-6 * (1 + std::abs(a)); }

// TensorFlow 1 spells an einsum as a batch product between transpositions. Which index is j and which is k
// makes no difference to a sum over both.
const Node& untransposed(const Node& node) {
  const Node* at = &strip(node);
  while (at->op == "Transpose") at = &strip(at->input(0));
  return *at;
}

bool is_contraction(const Node& node, std::string_view equation) {
  return (node.op == "Einsum" && node.text("equation") == equation) || is_batch_product(node, false);
}

// When sel is raised after training, DeePMD-kit means to give the new slots the deviations of the old ones,
// but deals the radial and the angular one out to the wrong components. Puts them right; true if any was
// wrong.
bool unscramble(std::vector<double>& deviations, const Layout& layout) {
  const size_t per_type = 4 * layout.blocks.size();
  if (deviations.size() != per_type * layout.types) return false;
  bool scrambled = false;
  for (size_t index = 0; index < deviations.size(); ++index) {
    const double* first_slot = &deviations[index - index % per_type];
    const bool radial = index % 4 == 0;
    const double right = first_slot[radial ? 0 : 1];
    if (deviations[index] == right || deviations[index] != first_slot[radial ? 1 : 0]) continue;
    deviations[index] = right;
    scrambled = true;
  }
  return scrambled;
}

void require_zero(Probe& probe, const Node& node) {
  probe.budget().spend(probe.value(node).size());
  if (!all_zero(probe.value(node).values())) unexpected(node, "the zeros of an excluded pair");
}

}  // namespace

void DescriptorReader::read(const Node& output) {
  tracer_.emplace(probe_);
  parts_.clear();
  centers_.insert(probe_.center());
  const std::vector<Term> sum = terms(probe_, output);
  const Node& first = *sum.front().node;
  const Family family = is_batch_product(first, true) ? Family::moments
                        : first.op == "Mean"          ? Family::radial
                                                      : Family::angular;
  if (family != family_.value_or(family) || (family != Family::angular && sum.size() != 1)) {
    unexpected(output, "a descriptor of one kind");
  }
  family_ = result_.family = family;
  for (const Term& term : sum) {
    require_finite({&term.weight, 1}, "a descriptor's normalisation");
    if (family == Family::moments) read_moments(*term.node, term.weight);
    if (family == Family::radial) read_radial(*term.node, term.weight);
    if (family == Family::angular) read_angular(*term.node, term.weight);
  }
  if (!layout_ || result_.channels == 0) unexpected(output, "a descriptor with neighbours");
  record_parts();
}

// B^T B[:, :axis], where B sums Q^T G over blocks of slots.
void DescriptorReader::read_moments(const Node& product, double weight) {
  const Node& moments = strip(product.input(0));
  const Node& leading = strip(product.input(1));
  if (weight != 1 || leading.op != "Slice" || &strip(leading.input(0)) != &moments) {
    unexpected(product, "the product of a descriptor's moments");
  }
  const Shape extents = probe_.constant(leading.input(2)).integers();
  if (probe_.constant(leading.input(1)).integers() != Shape{0, 0, 0} || extents.size() != 3 ||
      extents != Shape{-1, -1, result_.axis == 0 ? extents[2] : result_.axis} || extents[2] < 1) {
    unexpected(leading, "the first axis_neuron channels");
  }
  result_.axis = static_cast<int>(extents[2]);

  for (const auto& [block, scale] : terms(probe_, moments)) {
    if (!block->live()) {
      require_zero(probe_, *block);
      continue;
    }
    require_finite({&scale, 1}, "a descriptor's normalisation");
    const bool stored = block->op == "TabulateFusion" || block->op == "TabulateFusionSeA" ||
                        block->op == "TabulateFusionSeAtten";
    if (!stored && !is_batch_product(*block, true)) unexpected(*block, "a sum over neighbours");
    const Cells& rows = cells(block->input(stored ? 3 : 0));
    std::vector<int> slots;
    for (const Node* run : stored ? std::vector{block} : pieces(probe_, block->input(1))) {
      const std::vector<int> more = add_slots(stored ? table_source(*run) : net_source(*run), scale);
      slots.insert(slots.end(), more.begin(), more.end());
    }
    if (rows.slots(0, 4, 4) != slots)
      unexpected(*block, "a sum of environment rows times their own embeddings");
    for (int64_t row = 0; row < std::ssize(slots); ++row) {
      std::optional<std::array<double, 4>>& seen = parts_[slots[row]].fixed_row;
      const std::optional<std::array<double, 4>> whole = rows.fixed_row(row, 4);
      if (whole.has_value() != seen.has_value() || (whole && whole->front() != seen->front())) {
        unexpected(*block, "a sum of rows with the same exclusions as their embeddings");
      }
      seen = whole;
    }
  }
}

// The mean of G over all slots.
void DescriptorReader::read_radial(const Node& mean, double weight) {
  if (probe_.constant(mean.input(1)).integer() != 1) unexpected(mean, "a mean over neighbours");
  int64_t zeros = 0;
  for (const Node* run : pieces(probe_, mean.input(0))) {
    if (run->live()) {
      add_slots(run->op == "TabulateFusionSeR" ? table_source(*run) : net_source(*run), weight);
    } else {
      require_zero(probe_, *run);
      zeros += probe_.value(*run).size();
    }
  }
  const int64_t count = std::ssize(parts_) + zeros / std::max(result_.channels, 1);
  for (auto& [slot, part] : parts_) part.weight /= static_cast<double>(count);
}

// The sum of y G(y) over the pairs of slots from two blocks.
void DescriptorReader::read_angular(const Node& sum, double weight) {
  const Node& total = untransposed(sum);
  const bool stored = total.op == "TabulateFusionSeT";
  if (!stored && !is_contraction(total, "ijk,ijkm->im")) unexpected(total, "a descriptor");
  const Source source = stored ? table_source(total) : net_source(untransposed(total.input(1)));
  const Node& y = untransposed(total.input(stored ? 3 : 0));
  if (!is_contraction(y, "ijm,ikm->ijk") || &untransposed(*source.input) != &y || source.gate != nullptr) {
    unexpected(y, "the dot products of neighbours' directions");
  }
  const int first = angular_block(untransposed(y.input(0)));
  const int second = angular_block(untransposed(y.input(1)));
  // The graph has unlike pairs in one order only.
  const Contribution part{.embedding = source.embedding, .weight = first == second ? weight : weight / 2};
  add_part(first * probe_.types() + second, part);
  if (first != second) add_part(second * probe_.types() + first, part);
}

int DescriptorReader::angular_block(const Node& directions) {
  const Cells& vectors = cells(directions);
  const std::vector<int> slots = vectors.slots(1, 3, 4);
  const int block = slots.empty() ? 0 : layout_->blocks[slots.front()];
  bool whole = !layout_->mixed && !slots.empty() && std::ssize(slots) == layout_->sel[block];
  for (int64_t row = 0; whole && row < std::ssize(slots); ++row) {
    whole = layout_->blocks[slots[row]] == block && !vectors.fixed_row(row, 3);
  }
  if (!whole) unexpected(directions, "the directions of all neighbours of one type");
  return block;
}

void DescriptorReader::adopt(const Node& environment) {
  environment_ = &environment;
  const Layout& layout = layout_.emplace(environment, probe_.types());
  if ((layout.components == 1) != (result_.family == Family::radial)) {
    unexpected(environment, "an environment matrix that suits its descriptor");
  }
  result_.cutoff = layout.cutoff;
  result_.smoothing = switch_between(layout.smoothing_start, layout.cutoff);
  result_.sel = layout.sel;
  result_.slots = layout.selection();
  const std::vector<double> means = read_vector(probe_, environment.input(5));
  std::vector<double> deviations = read_vector(probe_, environment.input(6));
  if (result_.family == Family::moments && all_zero(means)) {
    findings_.scrambled_deviations |= unscramble(deviations, layout);
  }
  result_.statistics = uniform_statistics(means, deviations, layout.types,
                                          static_cast<int>(layout.blocks.size()), layout.components);
  const auto types = static_cast<size_t>(layout.types);
  probe_.budget().spend(Size(2 * kContributionCost) * types * types);
  if (result_.family == Family::angular) {
    result_.filled.resize(types * types);
    result_.excluded.resize(types * types);
  } else {
    result_.filled.resize(types * types, nothing());
    result_.padded.resize(types * layout.sel.size(), nothing());
  }
}

const Cells& DescriptorReader::cells(const Node& node) {
  const Cells& found = tracer_->trace(node);
  probe_.budget().spend(found.places.size());
  if (environment_ == nullptr) adopt(*found.environment);
  if (found.environment != environment_)
    unexpected(*found.environment, "this descriptor's environment matrix");
  return found;
}

// g, or g * gate + g.
DescriptorReader::Source DescriptorReader::net_source(const Node& output) {
  if (const auto known = sources_.find(&output); known != sources_.end()) return known->second;
  const Node* plain = &output;
  const Node* gate = nullptr;
  if (is_sum(output)) {
    const Node& product = strip(output.input(0));
    if (product.op == "Mul" && &strip(product.input(0)) == &strip(output.input(1))) {
      plain = &output.input(1);
      gate = &product.input(1);
    }
  }
  TracedNetwork net = trace_network(probe_, *plain);
  findings_.single_precision |= net.single_precision;
  const int64_t channels = net.layers.back().weights.columns;
  return sources_[&output] = {add_embedding({.net = std::move(net.layers)}, channels), net.input, gate};
}

DescriptorReader::Source DescriptorReader::table_source(const Node& operation) {
  if (const auto known = sources_.find(&operation); known != sources_.end()) return known->second;
  StoredTable table{.angular = result_.family == Family::angular,
                    .info = read_vector(probe_, operation.input(1)),
                    .coefficients = read_matrix(probe_, operation.input(0))};
  const int64_t channels = operation.integer("last_layer_size");
  const int64_t columns = table.coefficients.columns;
  require(columns % kCoefficients == 0 && columns / kCoefficients == channels, "the table of ",
          operation.label(), " has ", columns, " columns, expected ", kCoefficients, " for each of its ",
          channels, " channels (last_layer_size). The file is damaged; compress the model again");
  findings_.single_precision |= operation.computes_in_single_precision();
  const Node* gate = operation.op == "TabulateFusionSeAtten" ? &operation.input(4) : nullptr;
  return sources_[&operation] = {add_embedding({.table = std::move(table)}, channels), &operation.input(2),
                                 gate};
}

int DescriptorReader::add_embedding(Embedding embedding, int64_t channels) {
  require(channels <= limits::kChannels, "an embedding has ", channels, " channels; the limit is ",
          limits::kChannels);
  if (result_.embeddings.empty()) result_.channels = static_cast<int>(channels);
  result_.embeddings.push_back(std::move(embedding));
  return static_cast<int>(result_.embeddings.size()) - 1;
}

std::vector<int> DescriptorReader::add_slots(const Source& source, double weight) {
  const std::vector<const Node*> inputs = pieces(probe_, *source.input);
  const Cells& x = cells(*inputs.front());
  std::vector<int> slots = x.slots(0, 1, layout_->components);
  for (int64_t row = 0; row < std::ssize(slots); ++row) {
    add_part(slots[row], {.embedding = source.embedding, .weight = weight, .fixed_row = x.fixed_row(row, 1)});
  }
  if (slots.empty()) return slots;
  for (size_t index = 1; index < inputs.size(); ++index) {
    const Tensor context = per_slot(*inputs[index], slots);
    const int64_t width = context.shape()[1];
    for (int64_t row = 0; row < std::ssize(slots); ++row) {
      std::vector<double>& values = parts_[slots[row]].context;
      values.insert(values.end(), context.values().begin() + row * width,
                    context.values().begin() + (row + 1) * width);
    }
  }
  if (source.gate != nullptr) add_gates(*source.gate, slots);
  return slots;
}

Tensor DescriptorReader::per_slot(const Node& node, const std::vector<int>& slots) {
  const Tensor& values = probe_.value(node);
  probe_.budget().spend(values.size());
  require_finite(values.values(), "the type embedding");
  return values.reshaped({std::ssize(slots), -1});
}

// The product of h, perhaps sigma, and perhaps a mask.
void DescriptorReader::add_gates(const Node& gate, const std::vector<int>& slots) {
  const int64_t channels = result_.channels;
  const Shape shape{std::ssize(slots), channels};
  probe_.budget().spend(volume(shape));
  for (const int slot : slots) parts_[slot].gate.assign(channels, 1);
  Sigma sigma = Sigma::one;
  for (const Node* factor : factors(probe_, gate)) {
    if (factor->live()) {
      if (sigma != Sigma::one) unexpected(*factor, "a gate with one smoothing factor");
      sigma = Sigma::cubic;
      read_cubic(*factor, slots);
      continue;
    }
    const Tensor values = broadcast(per_slot(*factor, slots), shape, probe_.budget());
    for (int64_t row = 0; row < std::ssize(slots); ++row) {
      std::vector<double>& product = parts_[slots[row]].gate;
      for (int64_t channel = 0; channel < channels; ++channel)
        product[channel] *= values[row * channels + channel];
    }
  }
  if (gated_ && sigma != result_.sigma) unexpected(gate, "a gate that is smoothed like the others");
  gated_ = true;
  result_.sigma = sigma;
}

// clip(1 - u^3, 0, 1) with u = 1 - radius * (x * deviation + mean).
void DescriptorReader::read_cubic(const Node& sigma, const std::vector<int>& slots) {
  const Node* u = find_behind(sigma, [](const Node& node) { return node.op == "Sub"; });
  const Node* factor = u == nullptr ? nullptr : operands(strip(u->input(1))).known;
  bool matches = factor != nullptr &&
                 computes(probe_, sigma, *u, [](double x) { return std::clamp(1 - x * x * x, 0.0, 1.0); });
  if (matches) {
    const double radius = result_.cubic_radius = probe_.constant(*factor).scalar();
    const Statistics& statistics = result_.statistics[probe_.center()];
    double slope = 0;
    double offset = 0;
    for (const auto& [part, weight] : terms(probe_, *u)) {
      (part->live() ? slope : offset) += part->live() ? weight : weight * probe_.value(*part).scalar();
      if (part->live()) matches = matches && cells(*part).slots(0, 1, layout_->components) == slots;
    }
    matches = matches && close(slope, -radius * statistics.radial_deviation) &&
              close(offset, 1 - radius * statistics.mean);
  }
  if (!matches) unexpected(sigma, "the smoothing of a type embedding");
}

void DescriptorReader::add_part(int index, Contribution contribution) {
  probe_.budget().spend(kContributionCost);
  require(parts_.emplace(index, std::move(contribution)).second,
          "a descriptor counts a neighbour twice, which is not supported");
}

void DescriptorReader::record_parts() {
  const int types = probe_.types();
  if (result_.family == Family::angular) {
    for (int pair = 0; pair < types * types; ++pair) record(result_.filled[pair], pair);
    return;
  }
  const int64_t center = probe_.center();
  for (int slot = 0; slot < std::ssize(layout_->blocks); ++slot) {
    const int type = layout_->occupant(slot, probe_.pass());
    if (type < types) {
      record(result_.filled[center * types + type], slot);
      continue;
    }
    if (const auto part = parts_.find(slot); part != parts_.end() && !part->second.fixed_row) {
      const Statistics& statistics = result_.statistics[center];
      part->second.fixed_row = {-statistics.mean / statistics.radial_deviation, 0, 0, 0};
    }
    record(result_.padded[center * std::ssize(layout_->sel) + layout_->blocks[slot]], slot);
  }
}

// Every slot that has the same occupant must add the same.
void DescriptorReader::record(Contribution& target, int index) {
  probe_.budget().spend(2);
  const auto part = parts_.find(index);
  const bool is_new = recorded_.insert(&target).second;
  if (is_new && part != parts_.end()) target = part->second;
  require(is_new || (part == parts_.end() ? target.embedding == -1 : same(target, part->second)),
          "a descriptor treats like neighbours differently, which is not supported");
}

Descriptor DescriptorReader::finish() {
  if (result_.family == Family::angular) {
    require_length(centers_.size(), probe_.types(), "the list of types that se_e3 describes");
    result_.name = "se_e3";
  } else if (result_.family == Family::radial) {
    result_.name = "se_e2_r";
  } else if (layout_->mixed) {
    result_.name = result_.sigma == Sigma::cubic ? "se_atten_v2" : "se_atten";
  } else {
    result_.name = gated_ ? "se_a_ebd_v2" : "se_e2_a";
  }
  return std::move(result_);
}

}  // namespace dptab::model::graph
