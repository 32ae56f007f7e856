#pragma once

#include <optional>
#include <vector>

#include "plugin/style/deviation_file.h"
#include "plugin/style/ensemble.h"
#include "plugin/style/step_fix.h"

namespace dptab::style {

// Measures how far the members of an ensemble disagree, and writes one row for each output step.
class Deviation {
 public:
  Deviation(LAMMPS_NS::LAMMPS* lmp, const DeviationSettings& settings);

  bool is_due() const;

  // Member::compute() that keeps the result, to spare observe() one evaluation.
  Totals compute_first(const Member& first, const Frame& frame, const Outputs& outputs);

  // These two are for all ranks together, and throw on all.
  void observe(Moment moment, const Ensemble& ensemble, const Frame& frame);
  void finish_run();

 private:
  void open();
  void flush();
  View<double> cleared_forces(const Atoms& atoms);
  void measure(const Ensemble& ensemble, const Frame& frame);
  void accumulate_forces(View<double> forces, int64_t local, int earlier_members);
  double summarize_forces(const Atoms& atoms, double members);
  void summarize_virials(double atoms);
  void gather_atoms(const Atoms& atoms);

  LAMMPS_NS::LAMMPS* lmp_;
  Ranks ranks_;
  DeviationSettings settings_;
  DeviationFile file_;  // the first rank's alone is opened
  bool was_opened_ = false;
  bool is_open_ = false;
  DeviationRow row_;
  bool row_is_pending_ = false;
  DeviationRow written_{.step = -1};  // the last in the file; only the first rank knows its summary

  std::optional<size_t> kept_frame_;  // a hash of the atoms to which the next two belong
  std::vector<double> forces_;        // [atom][3], of one member
  std::vector<double> virials_;       // [member][9], this rank's share
  std::vector<double> summed_virials_;
  std::vector<double> means_;    // [local atom][3]
  std::vector<double> spreads_;  // [local atom]: the sum of squares, then the deviation

  struct AtomValue {
    int64_t id;
    double value;
  };
  std::vector<AtomValue> atom_values_;
};

}  // namespace dptab::style
