#include "plugin/style/pair_tab.h"

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "atom.h"
#include "force.h"
#include "memory.h"
#include "neighbor.h"
#include "output.h"
#include "plugin/style/messages.h"
#include "plugin/style/units.h"
#include "universe.h"
#include "update.h"

namespace dptab::style {
namespace {

// A warning is repeated when its count has grown by these factors.
constexpr double kGrowthWithinRun = 10;
constexpr double kGrowthAtEndOfRun = 1;
constexpr int kStepsOfLongRun = 1000;

std::string default_keywords(const Ranks& ranks) {
  const char* own = std::getenv("DPTAB_OPTIONS");
  std::string text = own == nullptr ? "" : own;
  ranks.broadcast(text);  // mpirun need not pass the environment on
  return text;
}

}  // namespace

PairTab::PairTab(LAMMPS_NS::LAMMPS* lmp) : Pair(lmp) {
  single_enable = 0;
  restartinfo = 0;
  manybody_flag = 1;
  no_virial_fdotr_compute = 1;
  centroidstressflag = LAMMPS_NS::CENTROID_AVAIL;
  ewaldflag = pppmflag = 1;
  nextra = static_cast<int>(counts_.size());
  pvector = counts_.data();
}

PairTab::~PairTab() {
  StepFix::forget(lmp, this);
  if (!allocated) return;
  memory->destroy(setflag);
  memory->destroy(cutsq);
  memory->destroy(scale_);
}

void PairTab::settings(int count, char** arguments) {
  // LAMMPS calls this again on the same object. Nothing of the last command may survive, even an error.
  ensemble_.clear();
  deviation_.reset();
  latest_.reset();
  extrapolation_ = {};
  threads_ = 0;
  run_starts_ = false;
  if (allocated) claim_types();

  on_all_ranks(lmp, [&] {
    const Ranks ranks(world);
    settings_ =
        parse_settings(std::vector<std::string>(arguments, arguments + count), default_keywords(ranks));
    Ensemble ensemble = read_ensemble(settings_, ranks);
    parameters_.emplace(lmp, settings_, ensemble);
    if (settings_.measures_deviation()) deviation_.emplace(lmp, settings_.deviation);
    ensemble_ = std::move(ensemble);
  });
  for (const Member& member : ensemble_) {
    for (const std::string& note : member.model().notes) warn(lmp, concat(member.path, ": ", note));
  }
}

void PairTab::coeff(int count, char** arguments) {
  if (!allocated) allocate();
  on_all_ranks(lmp, [&] {
    require_model();
    require(count >= 2, "pair_coeff must start with * *");
    for (int index = 0; index < 2; ++index) {
      int first = 0, last = 0;
      LAMMPS_NS::utils::bounds(FLERR, arguments[index], 1, atom->ntypes, first, last, error);
      require(first == 1 && last == atom->ntypes, "pair_coeff must cover all atom types, as * * does; found ",
              arguments[0], " ", arguments[1]);
    }
    units_ = lammps_units(lmp);
    map_ensemble(ensemble_, std::vector<std::string>(arguments + 2, arguments + count), atom->ntypes);
  });
  cutoff_ = largest_cutoff(ensemble_) * units_.length;
  threads_ = 0;
  run_starts_ = false;
  claim_types();
  // Added any later, the fix would follow a minimiser's own, whose removal halfway through neb displaces it.
  StepFix::of(lmp);
}

void PairTab::require_model() const {
  require(!ensemble_.empty(), "no model is loaded; give pair_style again, also after read_restart");
}

void PairTab::allocate() {
  const int size = atom->ntypes + 1;
  memory->create(setflag, size, size, "pair:setflag");
  memory->create(cutsq, size, size, "pair:cutsq");
  memory->create(scale_, size, size, "pair:scale");
  allocated = 1;
  claim_types();
}

// Plain hybrid gives each pair of types to one sub-style, so there NULL types are left to the others.
// Elsewhere claiming them means that they need no other coefficients.
void PairTab::claim_types() {
  const std::string_view host = force->pair_style;
  const bool claims_null =
      !host.starts_with("hybrid") || host.starts_with("hybrid/overlay") || host.starts_with("hybrid/scaled");
  const auto claims = [&](int type) {
    if (ensemble_.empty() || element_of_type().empty()) return false;
    return claims_null || element_of_type()[type - 1] >= 0;
  };
  for (int a = 1; a <= atom->ntypes; ++a) {
    for (int b = 1; b <= atom->ntypes; ++b) {
      setflag[a][b] = claims(a) && claims(b);
      scale_[a][b] = 1;
    }
  }
}

void PairTab::init_style() {
  on_all_ranks(lmp, [&] {
    require_model();
    require(!element_of_type().empty(), "pair_coeff is missing");
    require(force->newton_pair, "the model puts forces on ghost atoms, and so needs 'newton on'");
    require(!deviation_ || !settings_.deviation.atomic || atom->tag_enable,
            "the keyword atomic needs atom IDs");
    parameters_->init();
    check_masses();
  });
  neighbor->add_request(this, LAMMPS_NS::NeighConst::REQ_FULL);
  StepFix::of(lmp).tell(this);
  takes_differences_ = takes_differences(lmp);
  run_starts_ = true;
}

void PairTab::open_engines() {
  const bool is_new = threads_ != comm->nthreads;
  const bool is_long = update->nsteps >= kStepsOfLongRun;
  if (!is_new && !is_long) return;
  threads_ = 0;
  for (Member& member : ensemble_) {
    if (is_new) member.opened = {};
  }
  RunStart run{.is_long = is_long, .threads = comm->nthreads, .first_rank = universe->me - comm->me};
  Ranks(world).agree([&] { run.frame = current_frame(lmp, *list, element_of_type()); });
  run.frame.units = units_;
  open_ensemble(ensemble_, settings_, Ranks(world), run);
  threads_ = comm->nthreads;
  if (is_new && comm->me == 0) LAMMPS_NS::utils::logmesg(lmp, banner(ensemble_, settings_));
}

void PairTab::check_masses() {
  if (atom->mass == nullptr) return;  // they are per atom
  std::vector<double> masses;
  for (int type = 1; type <= atom->ntypes && atom->mass_setflag[type]; ++type) {
    masses.push_back(atom->mass[type] / dalton(lmp));
  }
  const Member& first = ensemble_.front();
  const std::vector<std::string> warnings = contradicting_masses(first.map, first.model(), masses);
  if (warnings != std::exchange(mass_warnings_, warnings) && !warnings.empty()) {
    warn(lmp, join(warnings, "; ") + ". Check the masses, and the element names in pair_coeff");
  }
}

// What needs LAMMPS's ghosts and neighbour lists, but should fail on all ranks together.
void PairTab::start_run() {
  on_all_ranks(lmp, [&] {
    require(run_starts_, "the style has changed since the last run; start this one without 'pre no'");
    Ranks(world).agree([&] { require_visible_partners(lmp, element_of_type()); });
    open_engines();
  });
  run_starts_ = false;
}

void PairTab::compute(int eflag, int vflag) {
  ev_init(eflag, vflag);
  if (run_starts_ || threads_ == 0) start_run();
  on_this_rank(lmp, [&] {
    if (neighbor->ago == 0) require_visible_partners(lmp, element_of_type());  // fixes may add bonds
    parameters_->update();
    Frame scaled = frame();
    const double scale = common_scale();
    scaled.units.energy *= scale;
    const Member& first = ensemble_.front();
    tally(deviation_ && deviation_->is_due() && scale == 1
              ? deviation_->compute_first(first, scaled, outputs())
              : first.compute(scaled, outputs()));
  });
}

double PairTab::common_scale() const {
  std::optional<double> scale;
  const std::span<const int> elements = element_of_type();
  for (size_t a = 1; a <= elements.size(); ++a) {
    for (size_t b = a; b <= elements.size(); ++b) {
      if (elements[a - 1] < 0 || elements[b - 1] < 0) continue;
      if (!scale) scale = scale_[a][b];
      require(scale_[a][b] == *scale, "the scale of types ", a, " and ", b, " is ", scale_[a][b],
              ", and that of others ", *scale,
              ". A many-body energy is scaled as a whole: write 'scale * *' in fix adapt");
    }
  }
  return *scale;
}

Frame PairTab::frame() const {
  Frame current = current_frame(lmp, *list, element_of_type());
  parameters_->attach(current.atoms);
  if (!takes_differences_) set_trajectory(lmp, 1, current.atoms);
  current.units = units_;
  return current;
}

Outputs PairTab::outputs() {
  const int count = atom->nlocal + atom->nghost;
  Outputs wanted{.forces = view_of(atom->f, count, 3)};
  if (eflag_atom) wanted.energies = {eatom, static_cast<size_t>(count)};
  if (cvflag_atom) wanted.virials = view_of(cvatom, count, 9);
  if (vflag_atom) wanted.symmetric_virials = view_of(vatom, count, 6);
  return wanted;
}

void PairTab::tally(const Totals& totals) {
  require(!settings_.overflow_is_error || totals.crowded_atoms == 0, "at step ", update->ntimestep, ", ",
          totals.crowded_atoms, " atom(s) on this rank have ", totals.dropped_neighbors,
          " more neighbours than the model's sel, and 'overflow error' is set. With 'overflow warn' the "
          "nearest are kept");
  if (eflag_global) eng_vdwl += totals.energy;
  for (int index = 0; vflag_global && index < 6; ++index) virial[index] += totals.virial[index];
  counts_ = counts_of(totals);
  latest_ = totals;
}

void PairTab::forces_stand(Moment moment) {
  if (!latest_) return;  // pair_modify compute no
  extrapolation_.record(*std::exchange(latest_, std::nullopt), update->ntimestep);
  // The ranks meet at these steps anyway.
  if (moment == Moment::setup || output->next_thermo == update->ntimestep) {
    extrapolation_.report(lmp, potential().training_distance(), kGrowthWithinRun);
  }
  if (!deviation_) return;
  Frame current;
  on_this_rank(lmp, [&] { current = frame(); });
  on_all_ranks(lmp, [&] { deviation_->observe(moment, ensemble_, current); });
}

void PairTab::run_ends() {
  if (threads_ == 0) return;
  extrapolation_.report(lmp, potential().training_distance(), kGrowthAtEndOfRun);
  if (deviation_) on_all_ranks(lmp, [&] { deviation_->finish_run(); });
}

void* PairTab::extract(const char* name, int& dimensions) {
  if (std::string_view(name) == "scale") {
    dimensions = 2;
    return static_cast<void*>(scale_);
  }
  // A kspace style wants one Coulomb cutoff from all sub-styles. Ours serves only if no other has any.
  static thread_local bool asking_the_others = false;
  if (std::string_view(name) != "cut_coul" || asking_the_others) return nullptr;
  asking_the_others = true;
  const struct Done {
    ~Done() { asking_the_others = false; }
  } done;
  const bool others_have_one = force->pair->extract(name, dimensions) != nullptr;
  dimensions = 0;
  return others_have_one ? nullptr : &cutoff_;
}

}  // namespace dptab::style
