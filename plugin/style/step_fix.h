#pragma once

#include <set>
#include <string>
#include <vector>

#include "fix.h"
#include "kernels/view.h"

namespace dptab::style {

// When the forces that a pair style computed last are those of the simulation's own configuration.
enum class Moment {
  setup,
  step,
  trial,  // of a minimiser: the last one under a step number stands
};

class StepListener {
 public:
  virtual void forces_stand(Moment moment) = 0;
  virtual void run_ends() = 0;

 protected:
  ~StepListener() = default;
};

// Monte Carlo fixes call a pair style many times in a step, and nothing marks the real call. This internal
// fix does. An instance has one, which lasts until `clear`.
class StepFix : public LAMMPS_NS::Fix {
 public:
  StepFix(LAMMPS_NS::LAMMPS* lmp, int count, char** arguments);

  static StepFix& of(LAMMPS_NS::LAMMPS* lmp);  // adds the fix if there is none
  static void forget(LAMMPS_NS::LAMMPS* lmp, StepListener* listener);
  void tell(StepListener* listener);

  // Adds the rows of ghost atoms to those of their owners.
  void sum_ghosts(View<double> forces);

  // Notes that this simulation writes the file, and tells whether it did before.
  bool has_written(const std::string& path) { return !files_.insert(path).second; }

  int setmask() override;
  void setup(int) override;
  void min_setup(int) override;
  void final_integrate() override;
  void end_of_step() override;
  void min_post_force(int) override;
  void post_run() override;
  int pack_reverse_comm(int count, int first, double* buffer) override;
  void unpack_reverse_comm(int count, int* owners, double* buffer) override;

 private:
  void announce(Moment moment);

  std::vector<StepListener*> listeners_;
  bool step_is_announced_ = false;
  View<double> forces_;
  std::set<std::string> files_;
};

}  // namespace dptab::style
