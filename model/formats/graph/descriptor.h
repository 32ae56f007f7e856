#pragma once

#include <map>
#include <optional>
#include <set>

#include "model/formats/graph/cells.h"
#include "model/formats/graph/environment.h"
#include "model/formats/graph/wiring.h"
#include "model/model.h"

namespace dptab::model::graph {

// What the readers notice about the model as a whole.
struct Findings {
  bool single_precision = false;
  bool scrambled_deviations = false;
};

// Gathers one descriptor from what each aim of the probe shows of it.
class DescriptorReader {
 public:
  DescriptorReader(Probe& probe, Findings& findings) : probe_(probe), findings_(findings) {}

  // `output` gives D of the probe's atom.
  void read(const Node& output);

  int64_t width() const { return result_.width(); }
  Descriptor finish();

 private:
  // g(x) for a run of slots.
  struct Source {
    int embedding = -1;
    const Node* input = nullptr;  // x, then the context
    const Node* gate = nullptr;
  };

  void read_moments(const Node& product, double weight);
  void read_radial(const Node& mean, double weight);
  void read_angular(const Node& sum, double weight);
  int angular_block(const Node& directions);

  void adopt(const Node& environment);
  const Cells& cells(const Node& node);
  Source net_source(const Node& output);
  Source table_source(const Node& operation);
  int add_embedding(Embedding embedding, int64_t channels);

  std::vector<int> add_slots(const Source& source, double weight);
  Tensor per_slot(const Node& node, const std::vector<int>& slots);
  void add_gates(const Node& gate, const std::vector<int>& slots);
  void read_cubic(const Node& sigma, const std::vector<int>& slots);
  void add_part(int index, Contribution contribution);
  void record_parts();
  void record(Contribution& target, int index);

  Probe& probe_;
  Findings& findings_;
  Descriptor result_;
  bool gated_ = false;
  std::optional<Family> family_;
  const Node* environment_ = nullptr;
  std::optional<Layout> layout_;
  std::map<const Node*, Source> sources_;  // by output
  std::set<const Contribution*> recorded_;
  std::set<int> centers_;  // the types that it has been read for

  // Of the present aim.
  std::optional<CellTracer> tracer_;
  std::map<int, Contribution> parts_;  // by slot; angular: by pair of types
};

}  // namespace dptab::model::graph
