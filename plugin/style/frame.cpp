#include "plugin/style/frame.h"

#include <algorithm>

#include "atom.h"
#include "comm.h"
#include "modify.h"
#include "neighbor.h"
#include "update.h"

namespace dptab::style {
namespace {

// In evaluations of an atom by one core. A pause takes as long as about 10,000.
constexpr double kWorkBetweenPauses = 500'000;

// Hybrid styles skip the type pairs that other sub-styles serve.
bool skips_a_pair(const LAMMPS_NS::NeighList& list, std::span<const int> element_of_type) {
  if (list.ijskip == nullptr) return false;
  for (size_t a = 0; a < element_of_type.size(); ++a) {
    for (size_t b = 0; b < element_of_type.size(); ++b) {
      if (element_of_type[a] >= 0 && element_of_type[b] >= 0 && list.ijskip[a + 1][b + 1]) return true;
    }
  }
  return false;
}

[[noreturn]] void refuse_special_bonds(const std::string& what) {
  fail("special_bonds hides ", what,
       ", but the model must see every neighbour. Give each of its three lj or coul weights a value other "
       "than 0, as in 'special_bonds lj/coul 1 1 1'");
}

}  // namespace

Frame current_frame(const LAMMPS_NS::LAMMPS* lmp, const LAMMPS_NS::NeighList& list,
                    std::span<const int> element_of_type) {
  const LAMMPS_NS::Atom* atom = lmp->atom;
  const LAMMPS_NS::Neighbor* neighbor = lmp->neighbor;
  const int64_t count = int64_t{atom->nlocal} + atom->nghost;
  require(atom->nlocal >= 0 && atom->nghost >= 0 && count <= atom->nmax, "there are ", atom->nlocal,
          " local and ", atom->nghost, " ghost atoms in arrays of ", atom->nmax);
  require(list.inum >= 0, "the neighbour list has ", list.inum, " centres");

  Frame frame;
  frame.atoms.positions = {view_of(atom->x, count, 3).values(), count, 3};
  frame.atoms.types = {atom->type, static_cast<size_t>(count)};
  frame.atoms.local = atom->nlocal;
  frame.atoms.first_type = 1;
  frame.atoms.element_of_type = element_of_type;
  if (atom->tag_enable) frame.atoms.id = [atom](int64_t index) { return atom->tag[index]; };

  const auto rows = static_cast<size_t>(list.copy ? atom->nlocal : list.maxatom);  // a copy owns no arrays
  frame.neighbors = {.centers = {list.ilist, static_cast<size_t>(list.inum)},
                     .counts = {list.numneigh, rows},
                     .rows = {list.firstneigh, rows},
                     .capacity = neighbor->oneatom,
                     .index_mask = NEIGHMASK,
                     .complete = !neighbor->exclude && !neighbor->includegroup && !list.molskip &&
                                 !skips_a_pair(list, element_of_type)};
  return frame;
}

void set_trajectory(const LAMMPS_NS::LAMMPS* lmp, int64_t period, Atoms& atoms) {
  const LAMMPS_NS::Update* update = lmp->update;
  const bool is_dynamics = update->whichflag == 1;
  atoms.steps = is_dynamics ? (update->nsteps + period - 1) / period : 0;
  // All ranks wait for one that pauses. So they pause in the same steps, which they know without a message.
  const double per_core =
      std::max(1.0, static_cast<double>(lmp->atom->natoms) / lmp->comm->nprocs / lmp->comm->nthreads);
  const auto interval = static_cast<int64_t>(kWorkBetweenPauses / per_core) + 1;
  const bool starts_long_run = update->ntimestep - update->firststep < period &&
                               static_cast<double>(atoms.steps) * per_core >= kWorkWorthTuning;
  atoms.may_pause = lmp->comm->nprocs == 1 || starts_long_run || update->ntimestep / period % interval == 0;
}

bool takes_differences(const LAMMPS_NS::LAMMPS* lmp) {
  return !lmp->modify->get_fix_by_style("^numdiff").empty() ||
         !lmp->modify->get_compute_by_style("^born/matrix").empty();
}

void require_visible_partners(const LAMMPS_NS::LAMMPS* lmp, std::span<const int> element_of_type) {
  LAMMPS_NS::Atom* atom = lmp->atom;
  if (atom->molecular == LAMMPS_NS::Atom::ATOMIC) return;
  const auto in_model = [&](int index) {
    const auto type = static_cast<size_t>(index < 0 ? -1 : atom->type[index] - 1);
    return type < element_of_type.size() && element_of_type[type] >= 0;
  };
  for (int level = 0; level < 3; ++level) {  // 1-2, 1-3 and 1-4 partners
    if (lmp->neighbor->special_flag[level + 1] != 0) continue;
    for (int i = 0; i < atom->nlocal; ++i) {
      if (!in_model(i)) continue;
      if (atom->molecular == LAMMPS_NS::Atom::TEMPLATE) {
        if (atom->molindex[i] >= 0) refuse_special_bonds(concat("its molecule from atom ", atom->tag[i]));
        continue;
      }
      for (int k = level == 0 ? 0 : atom->nspecial[i][level - 1]; k < atom->nspecial[i][level]; ++k) {
        if (in_model(atom->map(atom->special[i][k]))) {
          refuse_special_bonds(concat("atom ", atom->special[i][k], " from atom ", atom->tag[i]));
        }
      }
    }
  }
}

}  // namespace dptab::style
