#pragma once

#include <span>
#include <string>
#include <vector>

#include "kernels/cpu/neighbors.h"
#include "kernels/cpu/packed.h"

// The vector kernels, compiled once per instruction set. Each works on one block of centres.
namespace dptab::cpu {

// The fitting net's inputs, by centre. The net replaces the features with the energy's gradient by them.
template <class T>
struct Inputs {
  Rows<T> fine;        // features, then the parameters
  Rows<float> coarse;  // as in PackedLayer
};

// Where samples lie in a table. A sample is a point at which a table is read.
template <class T>
struct Places {
  std::vector<int> rows;
  Aligned<T> t;

  void reserve(Size count) {
    room_for(rows, count);
    room_for(t, count);
  }
};

// What a term keeps between its two passes.
template <class T>
struct TermState {
  Pairs pairs;
  Places<T> places;  // by pair, unless the term is angular
  Aligned<T> sums;   // [centre][c][padded channel]
};

// For one centre at a time.
template <class T>
struct SampleScratch {
  Aligned<double> x;      // by sample
  Aligned<T> weights[4];  // by sample
  Places<T> places;
  Aligned<T> values;         // [sample][c]: the gradient's polynomial
  Aligned<T> slopes;         // [sample][c], by x
  std::vector<int> touched;  // rows
  std::vector<char> seen;    // by row; all zero between tables
  Aligned<T> moments;        // [row][c][power]; all zero between tables
  Aligned<T> polynomials;    // [row][power][c]
  Aligned<T> gradient;       // [c][padded channel], by the sums
  Aligned<float> coarse;     // the moments, or the gradient
  Aligned<float> coarse_sums;
  Aligned<T> by_axis;    // [channel][c]
  Rows<double> angular;  // by neighbour: Q[1..3] and w, then the gradients by them
};

// What a block gave in one layer, as [centre][input or unit].
struct LayerSample {
  Matrix inputs;
  Matrix by_outputs;  // the energy's gradients
  Matrix by_sums;
};

template <class T>
struct NetScratch {
  Rows<T> values[2];
  std::vector<Rows<T>> slopes;  // by layer
  Rows<float> differences;      // from the usual inputs, or the usual gradient by the sums
  Rows<float> thin;
  std::vector<char> strays;                     // by centre: a net sets it if its plan does not hold
  std::vector<LayerSample>* samples = nullptr;  // if set, a plain net fills it in
};

template <class T>
struct Kernels {
  Tile tile;
  // Filters the centre's row, checking its count and each index before use. `closest` is the recipe's.
  Fault (*find)(std::span<const Site> sites, const NeighborList& list, int center, double cutoff,
                std::span<const double> closest, Surroundings& result);
  // Appends the centre to `pairs`, and returns how many neighbours the selection's limits dropped.
  int (*select)(std::span<const Site> sites, const Selection& selection, Surroundings& around, Pairs& pairs);
  // Sums the term's tables over its pairs.
  void (*describe)(const PackedTerm<T>& term, TermState<T>& state, SampleScratch<T>& scratch);
  // Writes the features of the part's term `index`, for the net that starts with `first`.
  void (*feed)(const PackedTerm<T>& term, const TermState<T>& state, const PackedLayer<T>& first,
               size_t index, SampleScratch<T>& scratch, Inputs<T>& inputs);
  // Adds the net to `energies`, and leaves its gradient times `shares` in the inputs.
  void (*fit)(const Part& part, const PackedNet<T>& net, std::span<const double> shares,
              NetScratch<T>& scratch, Inputs<T>& inputs, std::span<double> energies);
  // Carries that gradient back to the term's pairs.
  void (*pull)(const PackedTerm<T>& term, TermState<T>& state, const FeatureRuns& runs,
               SampleScratch<T>& scratch, const Inputs<T>& inputs);
  Virial (*virial)(const Pairs& pairs);
  // Runs multiply-adds in registers, and returns how many operations that was.
  double (*spin)(int64_t rounds);
};

struct InstructionSet {
  std::string name;
  Kernels<double> full;
  Kernels<float> mixed;
};

// Those that this processor runs, the best first.
std::vector<InstructionSet> usable_instruction_sets();

}  // namespace dptab::cpu
