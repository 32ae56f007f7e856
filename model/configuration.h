#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/engine.h"
#include "model/model.h"

// Atoms in a cell without LAMMPS, for checks and benchmarks. Lengths are in angstrom and energies in eV.
namespace dptab::model {

using Vector = std::array<double, 3>;

struct Configuration {
  std::vector<Vector> positions;
  std::vector<int> types;  // as the model, or the engine's potential, numbers them
  Vector box{};            // a periodic box from the origin; a side of 0 is open
  std::vector<double> frame_parameters;
  std::vector<double> atom_parameters;  // [atom][parameter]
  int64_t steps = 0;                    // as in Atoms
};

// Per-atom values include those of the atom's periodic images.
struct Evaluation {
  explicit Evaluation(int64_t atoms = 0) : forces(atoms), energies(atoms), virials(atoms) {}

  Totals totals;
  std::vector<Vector> forces;
  std::vector<double> energies;
  std::vector<Virial> virials;
};

// Random atoms of all the given types, no two closer than `closest`, with parameters that suit the model.
// The box is a cube with `density` atoms per cubic angstrom.
Configuration random_configuration(const Model& model, const std::vector<int>& types, int atoms,
                                   double density, double closest, uint64_t seed);

// A configuration as LAMMPS would hand it to an engine: with ghosts and a full neighbour list.
class Neighborhood {
 public:
  Neighborhood(const Configuration& configuration, double cutoff);
  Neighborhood(const Neighborhood&) = delete;
  Neighborhood& operator=(const Neighborhood&) = delete;

  // These borrow from this object.
  Atoms atoms() const;
  NeighborList neighbors() const;

  // The local atom of which this one is an image.
  int owner(int64_t atom) const { return owners_[atom]; }

 private:
  Configuration configuration_;
  std::vector<double> positions_;
  std::vector<int> types_;
  std::vector<int> owners_;
  std::vector<int> element_of_type_;
  std::vector<int> centers_;
  std::vector<int> counts_;
  std::vector<int> indices_;
  std::vector<const int*> rows_;
};

Evaluation evaluate(Engine& engine, const Configuration& configuration);

// The largest absolute differences.
struct Differences {
  double force = 0;
  double energy = 0;  // per atom
  double virial = 0;  // per atom
};
Differences compare(const Evaluation& a, const Evaluation& b);

}  // namespace dptab::model
