// Compiled once for each module, against that module's headers. It takes only constants from them.
#include "plugin/host/target.h"

#include <array>
#include <bit>
#include <numbers>
#include <utility>

#include "atom.h"
#include "comm.h"
#include "domain.h"
#include "fix.h"
#include "force.h"
#include "neighbor.h"
#include "pair.h"
#include "update.h"

#pragma GCC diagnostic ignored "-Winvalid-offsetof"

namespace dptab::host {
namespace {

using namespace LAMMPS_NS;

#if defined(MPI_STUBS)
constexpr Mpi kMpi = Mpi::none;
#elif defined(OPEN_MPI)
constexpr Mpi kMpi = Mpi::open_mpi;
#else
constexpr Mpi kMpi = sizeof(MPI_Comm) == sizeof(int) ? Mpi::mpich : Mpi::other;
#endif

template <auto value>
constexpr auto kStored = value;
constexpr double kInnerCutoff = std::numbers::sqrt2;

template <auto value>
constexpr Landmark holds(std::size_t offset) {
  return {offset, &kStored<value>, sizeof(decltype(value))};
}

// A pointer to a virtual function starts with its offset in the virtual table, plus at most one.
template <class Function>
std::size_t slot_of(Function function) {
  return std::bit_cast<std::array<std::size_t, 2>>(function)[0] / sizeof(void*);
}

// The probes reach protected members, and their one new function comes after all of the base's.
struct PairProbe : Pair {
  virtual void past_the_end() = 0;

  static BaseClass describe() {
    static constexpr Landmark landmarks[] = {holds<1>(offsetof(PairProbe, single_enable)),
                                             holds<1>(offsetof(PairProbe, restartinfo)),
                                             holds<1>(offsetof(PairProbe, reinitflag)),
                                             holds<12>(offsetof(PairProbe, ncoultablebits)),
                                             holds<12>(offsetof(PairProbe, ndisptablebits)),
                                             holds<1>(offsetof(PairProbe, compute_flag)),
                                             holds<0>(offsetof(PairProbe, copymode)),
                                             {offsetof(PairProbe, tabinner), &kInnerCutoff, sizeof(double)}};
    return {sizeof(Pair), slot_of(&PairProbe::past_the_end), landmarks};
  }
};

struct FixProbe : Fix {
  virtual void past_the_end() = 0;

  static BaseClass describe() {
    static constexpr Landmark landmarks[] = {
        holds<1>(offsetof(FixProbe, groupbit)), holds<1>(offsetof(FixProbe, nevery)),
        holds<-1>(offsetof(FixProbe, datamask_read)), holds<-1>(offsetof(FixProbe, datamask_modify)),
        holds<0>(offsetof(FixProbe, copymode))};
    return {sizeof(Fix), slot_of(&FixProbe::past_the_end), landmarks};
  }
};

// The latest member that each class shows, since a change moves everything after it.
constexpr Global kGlobals[] = {
    {"map_style", "Atom", offsetof(LAMMPS, atom), offsetof(Atom, map_style)},
    {"procgrid", "Comm", offsetof(LAMMPS, comm), offsetof(Comm, procgrid)},
    {"sublo", "Domain", offsetof(LAMMPS, domain), offsetof(Domain, sublo)},
    {"special_coul", "Force", offsetof(LAMMPS, force), offsetof(Force, special_coul)},
    {"neigh_ago", "Neighbor", offsetof(LAMMPS, neighbor), offsetof(Neighbor, ago)},
    {"atimestep", "Update", offsetof(LAMMPS, update), offsetof(Update, atimestep)}};

const Target target{.module = DPTAB_MODULE,
                    .version = DPTAB_LAMMPS_VERSION,
                    .mpi = kMpi,
                    .tag_bytes = sizeof(tagint),
                    .big_bytes = sizeof(bigint),
                    .pair = PairProbe::describe(),
                    .fix = FixProbe::describe(),
                    .globals = kGlobals,
                    .next = std::exchange(targets, &target)};

}  // namespace
}  // namespace dptab::host
