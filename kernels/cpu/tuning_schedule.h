#pragma once

#include <cstdint>
#include <span>
#include <vector>

// When a recipe is tuned, and to which centres.
namespace dptab::cpu {

// What one recipe has lost for want of tuning, in units of a centre's time.
class TuningSchedule {
 public:
  // Of the centres that the recipe served in a step, `strays` had to run again.
  void count(int64_t served, int64_t strays);

  // `to_come` is how many centres the recipe can expect in this run. One thread tunes while the others wait.
  bool is_due(double to_come, int64_t threads) const;

  void note_tuning() {
    is_tuned_ = true;
    lost_ = 0;
  }

 private:
  bool is_tuned_ = false;
  double lost_ = 0;
};

// Always as many, spread over the served centres, of which there must be one. Up to a quarter are strays.
std::vector<int> sample_centers(std::span<const int> served, std::span<const int> strays);

}  // namespace dptab::cpu
