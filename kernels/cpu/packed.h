#pragma once

#include <vector>

#include "kernels/cpu/packed_net.h"

// A recipe's numbers in the order in which the kernels read them. T is the working precision.
namespace dptab::cpu {

inline constexpr int kWidestTablePanel = 4;  // vectors

// A table's coefficients for some of its channels.
template <class T>
struct Coefficients {
  int64_t channels = 0;
  std::vector<int> panels;  // the vectors in each
  Aligned<T> by_power;      // [panel][row][power][channel of the panel], to sum channels
  Aligned<T> by_channel;    // [row][channel][power], to sum the gradient's polynomial
};

template <class T>
struct PackedTable {
  struct Span {
    double middle;
    double scale;  // t = (x - middle) * scale
  };
  std::vector<double> knots;
  std::vector<Span> spans;  // by row
  Coefficients<T> fine;     // the first channels
  Coefficients<float> coarse;

  int rows() const { return static_cast<int>(spans.size()); }
};

template <class T>
struct PackedTerm {
  const Term* source = nullptr;
  int channels = 0;
  int padded_channels = 0;
  int most_rows = 0;
  int axes = 0;  // the channels that are some run's axis come before this one
  std::vector<PackedTable<T>> tables;
  Aligned<T> base;     // [c][padded channel]
  Aligned<T> offsets;  // [element][c][padded channel]
};

// In a tuned recipe, terms or a net that are left empty are taken from the plain one.
template <class T>
struct PackedPart {
  const Part* source = nullptr;
  std::vector<PackedTerm<T>> terms;
  PackedNet<T> net;
};

template <class T>
using PackedRecipe = std::vector<PackedPart<T>>;

// The results of these three point into their first argument.
template <class T>
PackedRecipe<T> pack(const Recipe& recipe, const Tile& tile);

template <class T>
PackedRecipe<T> pack_tuned(const Recipe& recipe, const RecipePlan& plan, const Tile& tile);

template <class T>
std::vector<PackedTerm<T>> pack_terms(const Part& part, int64_t fine_channels, const Tile& tile);

// Throws unless the recipe still has the shapes that were packed.
template <class T>
void require_same_shapes(const PackedRecipe<T>& packed, const Recipe& recipe);

}  // namespace dptab::cpu
