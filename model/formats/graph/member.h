#pragma once

#include <map>

#include "model/formats/graph/descriptor.h"
#include "model/formats/graph/layers.h"

namespace dptab::model::graph {

// Gathers a fitting net and its descriptors from what each aim of the probe shows of them.
class MemberReader {
 public:
  MemberReader(Probe& probe, Findings& findings, int frame_parameters);

  // The probe's atom has `weight` times this net's output in its energy.
  void read(TracedNetwork& net, double weight);
  // It also has this term, whose net sees no descriptor: the reference of atom_ener.
  void read_vacuum(const TracedNetwork& net, double weight);
  static bool is_vacuum(Probe& probe, const TracedNetwork& net);

  // Moves the layers out of the nets that it was given.
  Member finish();

 private:
  void read_parameters(const Node& node);

  Probe& probe_;
  Findings& findings_;
  int frame_parameters_;
  Member result_;
  std::map<int64_t, DescriptorReader> descriptors_;  // by where they start in the net's input
  std::vector<std::vector<double>> fixed_inputs_;    // [a]: the input up to the parameters, with 0 for each D
  std::vector<TracedNetwork*> nets_;                 // [a]
};

}  // namespace dptab::model::graph
