#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/engine.h"
#include "kernels/gpu/tables.h"
#include "kernels/limits.h"
#include "kernels/operators/call.h"

// Each kernel is named by the type of its one argument. Every pointer is to device memory.
namespace dptab::gpu {

inline constexpr int kThreads = 128;
// A chunk is made of groups of this many rows. A group holds centres of one element, then idle rows.
inline constexpr int kGroupRows = 64;

using Counter = unsigned long long;  // the type that atomic functions take

// An atom that may be a neighbour. Its position is in the caller's unit.
struct alignas(16) Site {
  double position[3];
  int element;
  int atom;
};

// Cubes as wide as the cutoff. The grid repeats through space, so that a stray atom does not enlarge it.
struct Grid {
  double inverse_width;
  int cells[3];  // at least 3 each
  int* counts;   // [cell]; null if the caller's list is used
  int* starts;   // [cell], among the sites
};

// Zero at the start of a step. Minima are kept as the maximum of the inverted bits.
struct Report {
  // Atoms spread their sums over the banks, so that few wait for the same address.
  static constexpr int kBanks = 32;
  struct Bank {
    double virial[9];
    double energy;
    Counter crowded_atoms;
    Counter dropped_neighbors;
    Counter close_neighbors;
    Counter closest;
  } banks[kBanks];
  Counter faults[Fault::energy + 1];  // by kind: the least (atom << 32 | detail)
  int needed_capacity;                // the most neighbours that did not fit
  int deferred;                       // centres that need a later recipe
  int placed;                         // sites that have been given to cells
};

// In eV and angstrom. The energies and the virials may be null.
struct Results {
  Report* report;
  double* forces;    // [atom][3]
  double* energies;  // [local atom]
  double* virials;   // [atom][9]
  int* deferred;     // [report->deferred]
};

struct Center {
  Site site;      // `atom` is -1 in an idle row
  double energy;  // the recipe's so far
  double share;   // of the recipe in the energy: 1 - lambda
};

// A neighbour as an angular term sees it.
struct alignas(16) Leg {
  double q[3];
  double weight;
  int element;  // -1 if it joins no pair
};

// The centres that are evaluated together, one to a row, and their scratch.
struct Chunk {
  int rows;
  int elements;
  int lists;     // for each row: one for each selection, then all neighbours
  int capacity;  // of a list
  double inverse_length;
  const Site* sites;
  const DeviceRecipe* recipes;  // by element
  Center* centers;
  int* counts;     // [row][list]
  int* neighbors;  // [row][list][capacity]: sites
  Leg* legs;       // [row][capacity], if there is an angular term
  Results results;
};

// A thread for each atom, or in `reserve` for each cell.
struct Bin {
  enum Phase { count, reserve, place } phase;
  int items;
  const double* positions;
  const int* elements;
  Grid grid;
  int* places;  // [atom]: in its cell
  Site* sites;
  Report* report;
};

// A block for each row.
struct FindNeighbors {
  Chunk chunk;
  const int* atoms;  // by row; -1 for none
  const double* positions;
  const int* elements;
  Grid grid;
  const int64_t* listed_starts;  // [local atom + 1]; the caller's list, if there is no grid
  const int* listed;
  double cutoff;
  double training_distance;

  struct Shared {
    int found;
    int kept;
    int by_element[limits::kTypes];
  };
};

// A warp for each row. It sets the recipe's share first, and applies the table once the recipe is done.
struct BlendShortRange {
  Chunk chunk;
  bool apply;
};

// A thread for each row.
struct SumEnergies {
  Chunk chunk;
};

// One part of every element's recipe.
template <class T>
struct Work {
  const DevicePart<T>* parts;  // by element
  T* values;                   // [row][stride]
  int stride;
};

// The table rows that one centre is using. The term's sums, or their derivatives, follow it in memory.
template <class T>
struct alignas(32) TermShared {
  static constexpr int kValues = 16 * 68;
  static constexpr int kSlots = kThreads;
  T values[kValues];  // [slot][power][sum]
  union {
    int by_element[limits::kTypes];  // first, the neighbours are counted
    T weights[kThreads * 4];         // then each batch of them is sorted by slot, with the next two
  };
  T t[kThreads];
  int slot[kThreads];
  int members[kSlots];  // [slot]
  int keys[kSlots];     // -1 in a free slot
  int used[kSlots];     // slots, as they were taken
  int used_count;
};
static_assert(sizeof(TermShared<double>) + sizeof(double) * 4 * limits::kChannels <= 48 << 10);

// A block for each row: from neighbours to the fitting net's inputs.
template <class T>
struct Describe {
  Chunk chunk;
  Work<T> work;
  const double* parameters;  // the frame's, then each local atom's
  int frame_parameters;
  int atom_parameters;
};

// A block for each row: from the derivatives by those inputs to forces and virials.
template <class T>
struct ApplyForces {
  Chunk chunk;
  Work<T> work;
};

// What a block computes of a matrix product, and how many bytes of each row it takes in at a time.
template <int rows, int columns, int bytes>
struct Tile {
  static constexpr int kRows = rows;
  static constexpr int kColumns = columns;
  static constexpr int kBytes = bytes;
  static constexpr int kPitch = bytes + 16;  // rows start in different banks
  static constexpr int kSharedBytes = (rows + columns) * kPitch;
};
using LargeTile = Tile<kGroupRows, 64, kLineBytes>;
using SmallTile = Tile<32, 16, 4 * kLineBytes>;  // when large ones would leave multiprocessors idle

// A block for each tile: one layer of the fitting nets.
template <class T, class Tile>
struct RunLayer {
  Center* centers;
  Work<T> work;
  int layer;
  int column_tiles;
  bool backward;
};

// A block for each atom, or for several in turn.
template <class T>
struct RunOperator {
  operators::Call<T> call;
};

template <class... Arguments>
struct KernelList {
  template <class Wanted>
  static constexpr int index_of() {
    static_assert((std::is_same_v<Wanted, Arguments> || ...));
    int index = 0;
    (void)((std::is_same_v<Wanted, Arguments> || (++index, false)) || ...);
    return index;
  }

  // Tells most modules of another version from this one's.
  static constexpr uint64_t fingerprint() {
    uint64_t hash = sizeof(Report) + sizeof(DeviceRecipe) * 31 + sizeof(DeviceTerm<double>) * 961;
    ((hash = hash * 1000003 + sizeof(Arguments)), ...);
    return hash;
  }
};

using Kernels =
    KernelList<Bin, FindNeighbors, BlendShortRange, SumEnergies, Describe<float>, Describe<double>,
               ApplyForces<float>, ApplyForces<double>, RunLayer<float, LargeTile>,
               RunLayer<double, LargeTile>, RunLayer<float, SmallTile>, RunLayer<double, SmallTile>,
               RunOperator<float>, RunOperator<double>>;

}  // namespace dptab::gpu
