#pragma once

#include <span>
#include <vector>

#include "kernels/cpu/neighbors.h"

namespace dptab::cpu {

// The short-range table's share in a block, in the order of its methods.
class ShortRangeBlend {
 public:
  // Gives each centre's 1 - lambda, by which the recipe's energy and gradient count.
  Fault weigh(const ShortRange& table, const Pairs& pairs, std::span<const int> centers,
              std::span<double> shares);

  // Lets a centre count for nothing.
  void drop(const Pairs& pairs, int center);

  // Turns the recipe's energies into the blend, and sets the pairs' gradients.
  void blend(const ShortRange& table, Pairs& pairs, std::span<double> energies);

  // Moves the centres' half of the table's per-atom virial to them.
  void share_virial(const Pairs& pairs, std::span<const int> centers, const Outputs& outputs,
                    Units units) const;

 private:
  struct Center {
    double weights = 0;
    double minimum = 0;
    double energy = 0;
    Sloped<double> lambda{0, 0};
  };

  std::vector<Center> centers_;
  std::vector<double> weights_;     // by pair; 0 for one that is ignored
  std::vector<double> repulsions_;  // by pair: lambda V' / 2r
};

}  // namespace dptab::cpu
