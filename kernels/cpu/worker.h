#pragma once

#include <array>
#include <chrono>
#include <mutex>
#include <span>
#include <vector>

#include "kernels/cpu/kernels.h"
#include "kernels/cpu/short_range.h"
#include "kernels/cpu/tuning.h"

namespace dptab::cpu {

// What all threads share in one step.
struct Step {
  const Potential& potential;
  const Atoms& atoms;
  const NeighborList& neighbors;
  const Outputs& outputs;
  Units units;
  std::span<const Site> sites;

  std::mutex mutex{};          // guards the outputs and all below
  Totals totals{};             // in eV
  std::vector<int>& deferred;  // centres that need a later recipe
  std::vector<int>& strays;    // centres that need their recipe plain
};

// Centres of one element, and the recipe to try for them.
template <class T>
struct Block {
  const Element* element;
  const Recipe* recipe;
  const PackedRecipe<T>* plain;
  const PackedRecipe<T>* tuned;  // may be empty
  std::span<const int> centers;
  bool is_repeat = false;  // its neighbours have been counted
};

class StageClock {
 public:
  enum Stage { neighbors, tables, fitting, tables_back, forces, kStages };

  void start() {
    if (enabled) last_ = std::chrono::steady_clock::now();
  }
  void lap(Stage stage) {
    const auto before = last_;
    start();
    seconds[stage] += std::chrono::duration<double>(last_ - before).count();
  }

  bool enabled = false;
  std::array<double, kStages> seconds{};
  double fitting_operations = 0;

 private:
  std::chrono::steady_clock::time_point last_;
};

// One thread's pass over a block, with the scratch for it.
template <class T>
class Worker {
 public:
  explicit Worker(const Kernels<T>& kernels) : kernels_(kernels) {}

  Fault run(const Block<T>& block, Step& step);

  // Evaluates centres that have run in this step, with their neighbours shaken as by the steps to come.
  Trial attempt(const Block<T>& block, const Step& step);

  StageClock clock;

 private:
  Fault gather(const Block<T>& block, const Step& step);
  void evaluate(const Block<T>& block, const Atoms& atoms, Trial* trial);
  void feed(const Part& part, const PackedLayer<T>& first, std::span<const PackedTerm<T>> terms,
            std::span<TermState<T>> states, const Atoms& atoms);
  void drop_strays(const Element& element);
  Fault flush(const Block<T>& block, Step& step);

  Kernels<T> kernels_;
  Surroundings surroundings_;
  std::vector<int> centers_;  // those of the block that the recipe serves
  std::vector<int> deferred_;
  std::vector<int> strays_;
  std::vector<double> energies_;  // by centre
  std::vector<double> shares_;    // by centre: how much the recipe counts
  Totals totals_;
  std::vector<TermState<T>> state_storage_;
  std::span<TermState<T>> states_;  // one per term of the recipe
  Pairs short_pairs_;
  ShortRangeBlend blend_;
  Inputs<T> inputs_;
  SampleScratch<T> samples_;
  NetScratch<T> net_;
};

}  // namespace dptab::cpu
