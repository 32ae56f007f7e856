#include "kernels/engine.h"

#include <cmath>

#include "kernels/limits.h"

namespace dptab {
namespace {

template <class T>
void require_shape(const View<T>& view, int64_t rows, int64_t columns, const char* what) {
  require(view.rows() == rows && (rows == 0 || view.columns() == columns), "the ", what, " have the shape ",
          view.rows(), " x ", view.columns(), ", expected ", rows, " x ", columns);
}

void check(const Atoms& atoms, const Potential& potential) {
  const int64_t count = std::ssize(atoms.types);
  require(count <= INT32_MAX, "there are ", count, " local and ghost atoms; the limit on a rank is ",
          INT32_MAX);
  require(atoms.local >= 0 && atoms.local <= count, "there are ", atoms.local, " local atoms among ", count);
  require_shape(atoms.positions, count, 3, "positions");
  for (const int element : atoms.element_of_type) {
    require(element >= -1 && element < potential.element_count(), "a type is mapped to element ", element,
            ", but the potential has ", potential.element_count());
  }
  require_length(atoms.frame_parameters.size(), potential.frame_parameters(), "fparam");
  require_finite(atoms.frame_parameters, "fparam");
  if (potential.atom_parameters() > 0) {
    require_shape(atoms.atom_parameters, atoms.local, potential.atom_parameters(), "aparam values");
    require_finite(atoms.atom_parameters.values(), "aparam");
  }
}

void check(const NeighborList& neighbors, int64_t local) {
  require(std::ssize(neighbors.centers) <= local, "the neighbour list has ", neighbors.centers.size(),
          " centres, but there are ", local, " local atoms");
  require(std::ssize(neighbors.counts) >= local && std::ssize(neighbors.rows) >= local,
          "the neighbour list has ", neighbors.counts.size(), " counts and ", neighbors.rows.size(),
          " rows for ", local, " local atoms");
  require(neighbors.capacity >= 0, "the neighbour list has the capacity ", neighbors.capacity);
}

void check(const Outputs& outputs, int64_t count) {
  require_shape(outputs.forces, count, 3, "forces");
  if (!outputs.energies.empty()) require_length(outputs.energies.size(), count, "the per-atom energy");
  if (!outputs.virials.empty()) require_shape(outputs.virials, count, 9, "per-atom virials");
  if (!outputs.symmetric_virials.empty())
    require_shape(outputs.symmetric_virials, count, 6, "per-atom virials");
}

}  // namespace

Totals Engine::compute(const Atoms& atoms, const NeighborList& neighbors, const Outputs& outputs,
                       Units units) {
  potential_->check_shapes();
  check(atoms, *potential_);
  check(neighbors, atoms.local);
  check(outputs, std::ssize(atoms.types));
  require(std::isnormal(units.length) && units.length > 0 && std::isfinite(units.energy),
          "the length unit or the energy scale is not a finite number");
  return run(atoms, neighbors, outputs, units);
}

void throw_fault(const Fault& fault, const Atoms& atoms) {
  const auto id = [&](int64_t index) { return atoms.id ? atoms.id(index) : index; };
  switch (fault.kind) {
    case Fault::position:
      fail("the position of atom ", id(fault.atom), " is not finite");
    case Fault::type:
      fail("atom ", id(fault.atom), " has type ", fault.detail, ", expected ", atoms.first_type, " to ",
           atoms.first_type + std::ssize(atoms.element_of_type) - 1);
    case Fault::center:
      fail("the neighbour list has the centre index ", fault.detail, ", but there are ", atoms.local,
           " local atoms");
    case Fault::count:
      fail("the neighbour count of atom ", id(fault.atom), " is ", fault.detail,
           ", which its row cannot hold");
    case Fault::index:
      fail("atom ", id(fault.atom), " has the neighbour index ", fault.detail, ", but there are ",
           atoms.types.size(), " local and ghost atoms");
    case Fault::contact:
      fail("atoms ", id(fault.atom), " and ", id(fault.detail), " overlap: they are less than ",
           limits::kContact, " A apart");
    case Fault::short_range:
      fail("atoms ", id(fault.atom), " and ", id(fault.detail),
           " are too close: the model's short-range table starts at a larger distance");
    default:
      fail("the energy or a force of atom ", id(fault.atom), " is not finite");
  }
}

}  // namespace dptab
