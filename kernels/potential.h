#pragma once

#include <optional>
#include <vector>

#include "kernels/formulas.h"
#include "kernels/matrix.h"
#include "kernels/network.h"

// What the engines run. Lengths are in angstrom and energies in eV. "Element" means one of the E elements
// in the simulation, and "by element" means by the neighbour's.
namespace dptab {

enum class Precision : int { full, mixed };

// Which neighbours count: of those within `cutoff` the nearest `total`, and of those the nearest
// `most[b]` of each element b. Equal distances go to the lower atom index.
struct Selection {
  double cutoff = 0;
  int total = 0;
  std::vector<int> most;  // by element

  int capacity() const;  // the most neighbours that it can keep
};

// A vector function of one number, as a polynomial per row in t, which runs from -1 to 1 across the row.
// A table without knots is zero, and its neighbours exert no force.
struct Table {
  std::vector<double> knots;  // rows + 1, rising
  Matrix coefficients;        // [row * powers + power][channel]

  int rows() const { return knots.empty() ? 0 : static_cast<int>(knots.size()) - 1; }
};

// With Q the environment row, w the switch and G the table, a term first sums over the selection:
//   moments  S[c] = sum over j of Q_j[c] G_b(r_j), for c = 0..3
//   radial   S[0] = sum over j of G_b(r_j)
//   angular  S[0] = sum over j < k of G_bb'(y_jk), plus half the sum over j of G_bb(y_jj),
//            where y_jk = Q_j[1..3] . Q_k[1..3]; if `switched`, each is weighted by w_j w_k
enum class TermKind : int { moments, radial, angular };

// Consecutive inputs of the fitting net, for m = first .. first + count - 1:
// sum over c of S[c][m] S[c][axis] from a moments term, and S[0][m] from the others.
struct Run {
  int axis = 0;
  int first = 0;
  int count = 0;
  int input = 0;  // where the run starts among the inputs
};

struct Term {
  TermKind kind = TermKind::moments;
  Selection selection;
  Environment environment;
  bool switched = false;
  int channels = 0;
  int powers = 0;             // coefficients in a row: 8 or 16
  std::vector<Table> tables;  // by element; angular: at table_of_pair(b, b')
  Matrix base;                // [c][channel]: S of an atom without neighbours
  Matrix offsets;             // [element * sums() + c][channel]: added to S for each selected neighbour
  std::vector<int> ignored;   // by element; angular: 1 if such a neighbour fills a slot but joins no pair
  std::vector<Run> runs;

  int sums() const { return kind == TermKind::moments ? 4 : 1; }
};

DPTAB_SHARED int table_of_pair(int b, int other) {
  return b < other ? other * (other + 1) / 2 + b : b * (b + 1) / 2 + other;
}

// A fitting net with the terms that feed it. Its inputs are the terms' runs, which cover the first `features`
// in order, then the frame parameters, then the atom's parameters, both as the user gives them.
struct Part {
  std::vector<Term> terms;
  int features = 0;
  Network hidden;              // at least one layer; the first has no skip
  std::vector<double> output;  // the energy is the last layer's values times these
};

// One way to compute an atom's energy: `bias` plus its parts.
struct Recipe {
  // It serves atoms with no neighbour closer than this, by element, and its tables start there.
  std::vector<double> closest;
  std::vector<Part> parts;
  double bias = 0;
};

// Blends the recipe's energy with a pair table: lambda * (sum over j of V(r_j) / 2 + bias) +
// (1 - lambda) * recipe, where lambda is `blend` of the soft minimum of the r_j, or 0 with no neighbour.
// A neighbour closer than the grid's start is an error.
struct ShortRange {
  Selection selection;
  std::vector<int> ignored;  // by element: 1 if such a neighbour fills a slot but counts for nothing
  Switch blend;
  double softness = 0;
  SplineGrid grid;
  Matrix cubics;  // [element][row * 4 + power]
  double bias = 0;
  // Half of the per-atom virial of the lambda * V' force goes to the centre, not all to the neighbour.
  bool shares_virial = false;
};

// All that an atom of one element needs.
struct Element {
  // The first that serves the atom is used. The last, the largest, serves down to limits::kContact.
  std::vector<Recipe> recipes;
  std::optional<ShortRange> short_range;
  double bias = 0;         // added after the blend
  double table_error = 0;  // the largest relative error in value or slope that was measured in a table
};

// Immutable, and valid once constructed.
class Potential {
 public:
  struct Contents {
    Precision precision = Precision::full;
    std::vector<Element> elements;
    int frame_parameters = 0;
    int atom_parameters = 0;
    double training_distance = 0;  // the closest pair in the training data; 0 if unknown
  };

  explicit Potential(Contents contents);

  const std::vector<Element>& elements() const { return contents_.elements; }
  int element_count() const { return static_cast<int>(contents_.elements.size()); }
  Precision precision() const { return contents_.precision; }
  int frame_parameters() const { return contents_.frame_parameters; }
  int atom_parameters() const { return contents_.atom_parameters; }
  double training_distance() const { return contents_.training_distance; }
  double cutoff() const { return cutoff_; }  // the largest of any selection

  int64_t table_bytes() const;
  double table_error() const;

  // Checks every shape and index again. It reads no coefficient, so it is cheap enough for each step.
  void check_shapes() const;

 private:
  Contents contents_;
  double cutoff_ = 0;
};

}  // namespace dptab
