#include "model/formats/graph/environment.h"

#include <algorithm>

#include "kernels/limits.h"

namespace dptab::model::graph {
namespace {

bool is_radial(const Node& node) { return node.op == "ProdEnvMatR" || node.op == "DescrptSeR"; }

}  // namespace

bool Layout::describes(const Node& environment) {
  const std::string_view op = environment.op;
  return op == "ProdEnvMatA" || op == "ProdEnvMatAMix" || op == "DescrptSeA" || op == "DescrptNorot" ||
         is_radial(environment);
}

Layout::Layout(const Node& environment, int type_count)
    : types(type_count), mixed(environment.op == "ProdEnvMatAMix") {
  if (!describes(environment)) unexpected(environment, "the environment matrix");
  const bool radial = is_radial(environment);
  components = radial ? 1 : 4;
  cutoff = environment.real(radial ? "rcut" : "rcut_r");
  smoothing_start = environment.real(radial ? "rcut_smth" : "rcut_r_smth");
  for (const int64_t count : environment.integers("sel_r")) {
    if (count != 0) unexpected(environment, "an environment matrix without sel_r");
  }
  const Shape counts = environment.integers(radial ? "sel" : "sel_a");
  require_length(counts.size(), mixed ? 1 : types, "sel");
  for (const int64_t count : counts) {
    require(count >= 0 && count <= limits::kSlots - std::ssize(blocks), "sel has the entry ", count,
            "; none may be negative, and their sum is limited to ", limits::kSlots);
    blocks.insert(blocks.end(), count, static_cast<int>(sel.size()));
    sel.push_back(static_cast<int>(count));
  }
  require(!blocks.empty(), "sel has no slots");
}

Slots Layout::selection() const {
  if (sel.size() == 1) return {cutoff, sel[0], std::vector<int>(types, sel[0])};
  // Each type fills its own block, however many neighbours the other types have.
  return {cutoff, limits::kSlots, sel};
}

int Layout::passes() const { return mixed ? static_cast<int>(Size(types + 1).groups_of(sel[0]).get()) : 2; }

int Layout::occupant(int slot, int pass) const {
  if (mixed) return (pass * sel[0] + slot) % (types + 1);
  return pass == 0 ? blocks[slot] : types;
}

}  // namespace dptab::model::graph
