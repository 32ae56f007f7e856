#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "kernels/formulas.h"
#include "kernels/network.h"
#include "model/stored_table.h"

// What a model file says, in one form for every format: a framework's quirks are plain fields here.
// There are T types; a is the centre's and b the neighbour's. Lengths are in angstrom and energies in eV.
namespace dptab::model {

// g(x). Where a file has both, the net is the model and the table is only checked against it.
struct Embedding {
  Network net;  // inputs: x, then the slot's context
  std::optional<StoredTable> table;
};

// Of the neighbours within `reach` the nearest `total` fill slots, and of those the nearest `most[b]`.
struct Slots {
  double reach = 0;
  int total = 0;
  std::vector<int> most;  // [b]
};

// What one slot adds to a descriptor's sum: weight * g(x) * (1 + gate * sigma).
struct Contribution {
  int embedding = -1;           // index in Descriptor::embeddings; -1 adds nothing
  double weight = 0;            // 1 / N and the like
  std::vector<double> context;  // type embeddings that follow x into the net
  std::vector<double> gate;     // h by channel; empty for none
  // Stands in for the environment row Q, with w = 0. An excluded neighbour has one; so does padding.
  std::optional<std::array<double, 4>> fixed_row;
};

enum class Sigma {
  one,
  switched,  // w; in an angular descriptor w_j w_k
  cubic,     // clip(1 - (1 - cubic_radius * s)^3, 0, 1) with s the raw radial component; 0 in a fixed row
};

struct Statistics {
  double mean = 0;  // of the raw radial component
  double radial_deviation = 1;
  double angular_deviation = 1;
};

// With G the contribution of a slot:
//   moments  B[c] = sum over slots of Q[c] G(Q[0]);  D[m * axis + n] = sum over c of B[c][m] B[c][n]
//   radial   D = sum over slots of G(Q[0])
//   angular  D = sum over all ordered j, k, with j = k too, of y G(y), where y = Q_j[1..3] . Q_k[1..3]
enum class Family { moments, radial, angular };

struct Descriptor {
  std::string name;  // DeePMD-kit's, for people
  Family family = Family::moments;
  double cutoff = 0;  // w is 0 from here on; slots.reach is larger in some hybrids
  Switch smoothing;
  double protection = 0;
  std::vector<Statistics> statistics;  // [a]
  std::vector<int> sel;                // slots in each block: one block per type, or one for all
  Slots slots;
  int channels = 0;
  int axis = 0;  // moments only
  Sigma sigma = Sigma::one;
  double cubic_radius = 0;
  std::vector<Embedding> embeddings;
  std::vector<Contribution> filled;  // [a * T + b]; angular: [b_j * T + b_k]
  std::vector<Contribution> padded;  // [a * blocks + block], each with a fixed row; angular: none
  std::vector<bool> excluded;        // angular only, [a * T + b]: fills a slot, but joins no pair
  Matrix appended;                   // [a][..], follows D into the fitting net; may have no rows

  int sums() const { return family == Family::moments ? 4 : 1; }
  int block_of(int type) const { return sel.size() == 1 ? 0 : type; }
  int64_t width() const { return (Size(channels) * (family == Family::moments ? axis : 1)).get(); }
};

// (value - mean) * scale. Both are empty if the net does not take these parameters.
struct Normalization {
  std::vector<double> mean;
  std::vector<double> scale;
};

// Gives scale[a] * (net(z) - vacuum) + bias[a], where z is each descriptor's D and appended values, the
// normalised frame and atom parameters, and `constants`.
struct Member {
  std::vector<Descriptor> descriptors;
  std::vector<Network> nets;  // [a], or one for all; the last layer has one output
  Normalization frame_parameters;
  Normalization atom_parameters;
  std::vector<double> constants;       // the case embedding
  std::vector<bool> subtracts_vacuum;  // [a]: vacuum is net(z) with every D zero, else 0
  bool vacuum_keeps_appended = false;  // else those are zero too
  std::vector<double> scale;           // [a]
  std::vector<double> bias;            // [a]

  int64_t inputs() const;  // the length of z
  const Network& net(int type) const { return nets[nets.size() == 1 ? 0 : type]; }
};

// Gives the sum over the selected neighbours j of V_ab(r_j) / 2, plus bias[a]. V is 0 past the grid's end.
struct PairSum {
  Slots slots;
  std::vector<bool> excluded;  // [a * T + b]: fills a slot, but counts for nothing
  SplineGrid grid;
  Matrix cubics;             // [a * T + b][row * 4 + power], highest power first
  std::vector<double> bias;  // [a]

  void scale(double weight);
  // Below the grid's start, V follows its tangent there.
  Sloped<double> pair_energy(int64_t pair, double r) const;
};

// Turns the energy E into lambda * (its own sum) + (1 - lambda) * E, where lambda is `blend` of the soft
// minimum of the neighbours' distances. A neighbour closer than the grid's start is an error.
struct PairTable : PairSum {
  Switch blend;
  double softness = 0;
  bool shares_virial = false;  // half of the per-atom virial of the lambda * V' force goes to the centre
};

// An atom's energy is the sum over the members and the added tables, blended with the pair table if there is
// one, plus bias[a].
struct Model {
  std::string format;  // for people, as "TensorFlow graph"
  int types = 0;
  std::vector<std::string> elements;  // [a]; empty if the file names none
  bool single_precision = false;      // some net or table was stored in float32
  double training_distance = 0;       // min_nbor_dist; 0 if unknown
  int frame_parameters = 0;
  int atom_parameters = 0;
  std::vector<double> default_frame_parameters;  // empty if there are none
  std::vector<Member> members;                   // one, except in a linear model
  std::vector<PairSum> added_tables;             // the pairtab parts of a linear model, times their weights
  std::optional<PairTable> pair_table;
  std::vector<double> bias;        // [a]
  std::vector<std::string> notes;  // what the user should hear about this file, each one line

  double cutoff() const;  // the largest reach
  std::string type_name(int type) const;
};

// Checks every shape, limit and value, repairs stored tables and compares them with their nets.
// Everything that takes a Model expects one that has passed.
void validate(Model& model);

}  // namespace dptab::model
