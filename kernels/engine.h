#pragma once

#include <array>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels/potential.h"
#include "kernels/view.h"

// The engine interface. All memory is the caller's, and is borrowed for one call.
namespace dptab {

// The evaluations of an atom by one core that repay tuning. It takes as long as about 5,000 of them, and
// saves each a third of its time.
inline constexpr double kWorkWorthTuning = 15'000;

struct Atoms {
  View<const double> positions;  // [atom][3]: local atoms, then ghosts
  std::span<const int> types;    // [atom]
  int64_t local = 0;
  int first_type = 0;                    // LAMMPS counts from 1
  std::span<const int> element_of_type;  // [type - first_type]; -1 for atoms that the potential ignores
  std::span<const double> frame_parameters;
  View<const double> atom_parameters;  // [local atom][parameter]
  std::function<int64_t(int64_t)> id;  // for messages: the name of the atom at an index; else the index
  // In a trajectory, how many steps the run has. An engine may then tune itself to such atoms, within its
  // accuracy. With 0, results are smooth in the positions, as minimisers and finite differences need.
  int64_t steps = 0;
  bool may_pause = true;  // for tuning, in this step
};

// A full list, which may hold atoms beyond the cutoff.
struct NeighborList {
  std::span<const int> centers;      // local atoms to evaluate
  std::span<const int> counts;       // by atom index
  std::span<const int* const> rows;  // by atom index: `count` atom indices
  int capacity = 0;                  // the most that a row can hold
  int index_mask = -1;               // clears flag bits from an index
  // Every local atom that has an element is a centre, and no pair within the cutoff was left out on
  // purpose. An engine may then find neighbours by itself.
  bool complete = false;
};

// One angstrom and one eV in the caller's units. Scaling the potential is scaling `energy`.
struct Units {
  double length = 1;
  double energy = 1;
};

// With d from a centre to its neighbour and f the force that the centre's energy puts on that neighbour,
// component pq is d_p f_q. The order is xx yy zz xy xz yz yx zx zy, and it all belongs to the neighbour.
using Virial = std::array<double, 9>;

// Results are added to these, on ghosts too. All but the forces may be empty.
struct Outputs {
  View<double> forces;             // [atom][3]
  std::span<double> energies;      // [atom]
  View<double> virials;            // [atom][9]
  View<double> symmetric_virials;  // [atom][6]
};

struct Totals {
  double energy = 0;
  Virial virial{};
  int64_t crowded_atoms = 0;      // centres that lost a neighbour to a selection's limits
  int64_t dropped_neighbors = 0;  // summed over centres: the most that any one selection dropped
  int64_t close_neighbors = 0;    // closer than the training distance; a pair counts from both its atoms
  double closest = std::numeric_limits<double>::infinity();  // angstrom
};

// What a kernel found wrong. Kernels record it, and the engine throws it once they have stopped.
struct Fault {
  enum Kind : int { none, position, type, center, count, index, contact, short_range, energy };
  Kind kind = none;
  int64_t atom = 0;
  int64_t detail = 0;  // the type, count or index that was found, or the other atom
};

[[noreturn]] void throw_fault(const Fault& fault, const Atoms& atoms);

struct StageTime {
  std::string name;
  double seconds = 0;
  double operations = 0;  // floating-point, where they are counted
};

class Engine {
 public:
  explicit Engine(std::shared_ptr<const Potential> potential) : potential_(std::move(potential)) {}
  virtual ~Engine() = default;

  // Checks the potential's and the arguments' shapes, then evaluates. After an Error the outputs may hold
  // part of a result, and the engine is still usable.
  Totals compute(const Atoms& atoms, const NeighborList& neighbors, const Outputs& outputs, Units units = {});

  const Potential& potential() const { return *potential_; }

  // The hardware in use, as "CPU, AVX2, 2 threads".
  virtual std::string description() const = 0;

  // Starts timing stages, and returns their times since the last call.
  virtual std::vector<StageTime> take_stage_times() = 0;

 private:
  // Shapes are valid here. Types, positions, counts and indices must be checked before they are used.
  virtual Totals run(const Atoms& atoms, const NeighborList& neighbors, const Outputs& outputs,
                     Units units) = 0;

  std::shared_ptr<const Potential> potential_;
};

}  // namespace dptab
