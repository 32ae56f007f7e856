#include "model/formats/graph/member.h"

#include <algorithm>
#include <set>

#include "kernels/limits.h"

namespace dptab::model::graph {
namespace {

// NaN equals nothing, but is reported better by the check of the whole model.
bool same(const std::vector<double>& a, const std::vector<double>& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](double x, double y) { return !(x < y || x > y); });
}

bool same_layer(const Layer& a, const Layer& b) {
  return same(a.weights.values, b.weights.values) && same(a.bias, b.bias) && same(a.gain, b.gain) &&
         a.activation.kind == b.activation.kind && a.activation.threshold == b.activation.threshold &&
         a.skip == b.skip;
}

std::vector<double> without_zeros(std::vector<double> values) {
  std::erase(values, 0);
  return values;
}

}  // namespace

MemberReader::MemberReader(Probe& probe, Findings& findings, int frame_parameters)
    : probe_(probe),
      findings_(findings),
      frame_parameters_(frame_parameters),
      fixed_inputs_(probe.types()),
      nets_(probe.types()) {
  result_.scale.resize(probe.types());
  result_.bias.resize(probe.types());
  result_.subtracts_vacuum.resize(probe.types());
}

void MemberReader::read(TracedNetwork& net, double weight) {
  const int center = probe_.center();
  nets_[center] = &net;
  findings_.single_precision |= net.single_precision;
  result_.scale[center] = weight;
  std::vector<double>& fixed = fixed_inputs_[center];
  fixed.clear();
  result_.frame_parameters = result_.atom_parameters = {};
  for (const Node* piece : pieces(probe_, *net.input, true)) {
    if (piece->on_parameters && !piece->on_positions) {
      read_parameters(*piece);
      continue;
    }
    if (!result_.frame_parameters.mean.empty() || !result_.atom_parameters.mean.empty()) {
      unexpected(*piece, "the end of the fitting net's input");
    }
    DescriptorReader* descriptor = nullptr;
    if (piece->live()) {
      descriptor = &descriptors_.try_emplace(std::ssize(fixed), probe_, findings_).first->second;
      require(std::ssize(descriptors_) <= limits::kDescriptors,
              "the model has more descriptors than the limit of ", limits::kDescriptors);
      descriptor->read(*piece);
    }
    const int64_t width = descriptor != nullptr ? descriptor->width() : probe_.value(*piece).size();
    require(width <= limits::kFittingInputs - std::ssize(fixed),
            "the fitting net has more inputs than the limit of ", limits::kFittingInputs);
    probe_.budget().spend(width);
    if (descriptor != nullptr) {
      fixed.resize(fixed.size() + width);
    } else {
      fixed.insert(fixed.end(), probe_.value(*piece).values().begin(), probe_.value(*piece).values().end());
    }
  }
}

// (parameters - mean) * scale, repeated for each atom or picked for it. The oldest graphs do not normalise.
void MemberReader::read_parameters(const Node& node) {
  const Node* at = node.op == "Tile" ? &strip(node.input(0)) : &node;
  const auto peel = [&](std::string_view op) {
    if (at->op != op) return std::vector<double>{};
    std::vector<double> values = read_vector(probe_, at->input(1));
    at = &strip(at->input(0));
    return values;
  };
  Normalization normalization;
  normalization.scale = peel("Mul");
  normalization.mean = peel("Sub");
  const bool of_frame = at->is_placeholder("t_fparam");
  if (of_frame && normalization.mean.empty() && normalization.scale.empty()) {
    normalization = {std::vector<double>(frame_parameters_, 0), std::vector<double>(frame_parameters_, 1)};
  }
  const bool in_order =
      result_.atom_parameters.mean.empty() && (!of_frame || result_.frame_parameters.mean.empty());
  if ((!of_frame && !at->is_placeholder("t_aparam")) || normalization.mean.empty() || !in_order) {
    unexpected(*at, "normalised fparam and then aparam");
  }
  (of_frame ? result_.frame_parameters : result_.atom_parameters) = std::move(normalization);
}

bool MemberReader::is_vacuum(Probe& probe, const TracedNetwork& net) {
  const std::vector<const Node*> inputs = pieces(probe, *net.input, true);
  return std::all_of(inputs.begin(), inputs.end(),
                     [](const Node* piece) { return !piece->on_positions || piece->op == "ZerosLike"; });
}

void MemberReader::read_vacuum(const TracedNetwork& net, double weight) {
  const int center = probe_.center();
  std::vector<double> kept;
  for (const Node* piece : pieces(probe_, *net.input, true)) {
    if (piece->live()) continue;
    const std::vector<double>& values = probe_.value(*piece).values();
    probe_.budget().spend(values.size());
    kept.insert(kept.end(), values.begin(), values.end());
  }
  kept = without_zeros(kept);
  const Network& own = nets_[center]->layers;
  for (const Layer& layer : own) probe_.budget().spend(layer.weights.values.size() / 16);
  if (weight != -result_.scale[center] ||
      (!kept.empty() && !same(kept, without_zeros(fixed_inputs_[center]))) ||
      !std::equal(own.begin(), own.end(), net.layers.begin(), net.layers.end(), same_layer)) {
    unexpected(*net.input, "the input of the fitting net without its descriptor (atom_ener)");
  }
  result_.subtracts_vacuum[center] = true;
  result_.vacuum_keeps_appended |= !kept.empty();
}

Member MemberReader::finish() {
  const std::set<TracedNetwork*> distinct(nets_.begin(), nets_.end());
  require(!distinct.contains(nullptr), "some type has no fitting net, which is not supported");
  if (distinct.size() == 1) nets_.resize(1);
  for (TracedNetwork* net : nets_) result_.nets.push_back(std::move(net->layers));

  // A type whose pairs are all excluded has constant zeros in place of D.
  const int64_t length = std::ssize(fixed_inputs_.front());
  for (auto entry = descriptors_.begin(); entry != descriptors_.end(); ++entry) {
    const int64_t start = entry->first;
    const int64_t end = start + entry->second.width();
    const int64_t next = std::next(entry) == descriptors_.end() ? length : std::next(entry)->first;
    Descriptor& descriptor = result_.descriptors.emplace_back(entry->second.finish());
    for (const std::vector<double>& fixed : fixed_inputs_) {
      require(descriptors_.contains(0) && std::ssize(fixed) == length && end <= next && next <= length &&
                  all_zero(std::span(fixed).subspan(start, end - start)),
              "the inputs of the types' fitting nets do not match, which is not supported");
      if (next == end) continue;
      Matrix& appended = descriptor.appended;
      ++appended.rows;
      appended.columns = next - end;
      appended.values.insert(appended.values.end(), fixed.begin() + end, fixed.begin() + next);
    }
  }
  return std::move(result_);
}

}  // namespace dptab::model::graph
