#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pair.h"
#include "plugin/style/deviation.h"
#include "plugin/style/ensemble.h"
#include "plugin/style/extrapolation.h"
#include "plugin/style/parameters.h"
#include "plugin/style/step_fix.h"

namespace dptab::style {

// pair_style deepmd/tab.
class PairTab final : public LAMMPS_NS::Pair, private StepListener {
 public:
  explicit PairTab(LAMMPS_NS::LAMMPS* lmp);
  ~PairTab() override;

  void settings(int count, char** arguments) override;
  void coeff(int count, char** arguments) override;
  void init_style() override;
  double init_one(int, int) override { return cutoff_; }
  void compute(int eflag, int vflag) override;
  void* extract(const char* name, int& dimensions) override;
  void read_restart(FILE*) override {}  // DeePMD-kit's restart files name the style, and hold nothing for it

  // Once a run has started.
  const Potential& potential() const { return ensemble_.front().opened.engine->potential(); }

 private:
  void forces_stand(Moment moment) override;
  void run_ends() override;

  void require_model() const;
  void allocate();
  void claim_types();
  void open_engines();
  void check_masses();
  void start_run();
  double common_scale() const;
  Frame frame() const;
  Outputs outputs();
  void tally(const Totals& totals);
  std::span<const int> element_of_type() const { return ensemble_.front().map.element_of_type; }

  Settings settings_;
  Ensemble ensemble_;
  std::optional<Parameters> parameters_;
  std::optional<Deviation> deviation_;
  Extrapolation extrapolation_;

  Units units_;
  double cutoff_ = 0;         // in LAMMPS's units
  double** scale_ = nullptr;  // [type][type], for fix adapt
  int threads_ = 0;           // of the open engines; 0 if they are not open
  bool run_starts_ = false;
  bool takes_differences_ = false;
  std::optional<Totals> latest_;  // of the last evaluation, until the step takes it
  Counts counts_{};               // behind pvector
  std::vector<std::string> mass_warnings_;
};

}  // namespace dptab::style
