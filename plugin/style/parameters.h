#pragma once

#include <array>
#include <vector>

#include "compute.h"
#include "fix.h"
#include "plugin/style/ensemble.h"

namespace dptab::style {

// The fparam and aparam values of a step. Computes and fixes are looked up at each use, as a script may
// replace them between runs.
class Parameters {
 public:
  // Checks that the sources suit the models.
  Parameters(LAMMPS_NS::LAMMPS* lmp, const Settings& settings, const Ensemble& ensemble);

  // Before a run: checks that the computes and fixes exist and give enough values.
  void init();

  // Before an evaluation, on all ranks together.
  void update();

  void attach(Atoms& atoms) const;

 private:
  LAMMPS_NS::Compute* find_compute(const ParameterSource& source) const;
  LAMMPS_NS::Fix* find_fix(const ParameterSource& source) const;
  LAMMPS_NS::Compute* frame_compute() const;
  LAMMPS_NS::Compute* atom_compute() const;
  LAMMPS_NS::Fix* frame_fix() const;
  LAMMPS_NS::Fix* ttm_fix(const ParameterSource& source) const;

  void prepare_computes();
  void update_frame_values();
  void update_atom_values();
  void read_electron_grid(const ParameterSource& source);
  double mean_electron_temperature() const;
  double electron_temperature(const double* position) const;

  LAMMPS_NS::LAMMPS* lmp_;
  ParameterSource frame_source_;
  ParameterSource atom_source_;
  int frame_count_;
  int atom_count_;
  bool computes_are_set_up_ = false;
  std::vector<double> frame_values_;  // empty if the models use their defaults
  std::vector<double> atom_values_;   // [local atom][parameter]
  std::string ttm_record_;
  std::array<int, 3> cells_{};
  std::vector<double> electron_temperatures_;  // [z][y][x]
};

}  // namespace dptab::style
