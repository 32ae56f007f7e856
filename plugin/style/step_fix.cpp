#include "plugin/style/step_fix.h"

#include <algorithm>
#include <utility>

#include "comm.h"
#include "modify.h"

namespace dptab::style {
namespace {

constexpr const char* kName = "DEEPMD_TAB";  // both ID and style; capitals mark LAMMPS's internal fixes

StepFix* find(LAMMPS_NS::LAMMPS* lmp) { return dynamic_cast<StepFix*>(lmp->modify->get_fix_by_id(kName)); }

LAMMPS_NS::Fix* create(LAMMPS_NS::LAMMPS* lmp, int count, char** arguments) {
  return new StepFix(lmp, count, arguments);
}

}  // namespace

StepFix::StepFix(LAMMPS_NS::LAMMPS* lmp, int count, char** arguments) : Fix(lmp, count, arguments) {
  nevery = 1;
  comm_reverse = 3;
}

StepFix& StepFix::of(LAMMPS_NS::LAMMPS* lmp) {
  if (StepFix* fix = find(lmp)) return *fix;
  (*lmp->modify->fix_map)[kName] = create;
  return *static_cast<StepFix*>(lmp->modify->add_fix(concat(kName, " all ", kName), 0));
}

void StepFix::forget(LAMMPS_NS::LAMMPS* lmp, StepListener* listener) {
  if (StepFix* fix = find(lmp)) std::erase(fix->listeners_, listener);
}

void StepFix::tell(StepListener* listener) {
  if (std::find(listeners_.begin(), listeners_.end(), listener) == listeners_.end()) {
    listeners_.push_back(listener);
  }
}

int StepFix::setmask() {
  namespace hooks = LAMMPS_NS::FixConst;
  return hooks::FINAL_INTEGRATE | hooks::END_OF_STEP | hooks::MIN_POST_FORCE | hooks::POST_RUN;
}

void StepFix::setup(int) { announce(Moment::setup); }
void StepFix::min_setup(int) { announce(Moment::setup); }
void StepFix::min_post_force(int) { announce(Moment::trial); }

// By the end of the step, fix deform and some barostats have moved the local atoms away from their ghosts.
void StepFix::final_integrate() {
  announce(Moment::step);
  step_is_announced_ = true;
}

// run_style respa has no final_integrate().
void StepFix::end_of_step() {
  if (!std::exchange(step_is_announced_, false)) announce(Moment::step);
}

void StepFix::post_run() {
  for (StepListener* listener : listeners_) listener->run_ends();
}

void StepFix::announce(Moment moment) {
  step_is_announced_ = false;
  for (StepListener* listener : listeners_) listener->forces_stand(moment);
}

void StepFix::sum_ghosts(View<double> forces) {
  forces_ = forces;
  comm->reverse_comm(this);
}

int StepFix::pack_reverse_comm(int count, int first, double* buffer) {
  std::copy_n(forces_.values().begin() + int64_t{3} * first, int64_t{3} * count, buffer);
  return 3 * count;
}

void StepFix::unpack_reverse_comm(int count, int* owners, double* buffer) {
  for (int index = 0; index < count; ++index) {
    for (double& component : forces_[owners[index]]) component += *buffer++;
  }
}

}  // namespace dptab::style
