#include "plugin/style/parameters.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "atom.h"
#include "domain.h"
#include "modify.h"

namespace dptab::style {
namespace {

using Source = ParameterSource;

void require_suitable(const Source& source, int count, const std::string& path, const char* name) {
  if (source.kind == Source::none) {
    require(count == 0, path, " needs ", count, " ", name, " value(s), but none is given; add ", name,
            " or one of its sources to pair_style");
  } else if (source.kind == Source::values) {
    require(std::ssize(source.numbers) == count, path, " takes ", count, " ", name, " value(s), but ",
            source.numbers.size(), " given");
  } else {
    require(count > 0, path, " takes no ", name, " values, but ", source.keyword, " is given");
    require(source.kind != Source::ttm || count == 1, path, " takes ", count, " ", name,
            " values, but ttm gives one");
  }
}

}  // namespace

Parameters::Parameters(LAMMPS_NS::LAMMPS* lmp, const Settings& settings, const Ensemble& ensemble)
    : lmp_(lmp),
      frame_source_(settings.frame_parameters),
      atom_source_(settings.atom_parameters),
      frame_count_(ensemble.front().model().frame_parameters),
      atom_count_(ensemble.front().model().atom_parameters) {
  if (atom_source_.kind == Source::ttm && atom_count_ == 0 && frame_count_ > 0) {
    require(frame_source_.kind == Source::none, "ttm and ", frame_source_.keyword,
            " both set this model's fparam; give only one of them");
    std::swap(frame_source_, atom_source_);
  }
  for (const Member& member : ensemble) {
    if (frame_source_.kind != Source::none || member.model().default_frame_parameters.empty()) {
      require_suitable(frame_source_, frame_count_, member.path, "fparam");
    }
  }
  require_suitable(atom_source_, atom_count_, ensemble.front().path, "aparam");
  frame_values_ = frame_source_.numbers;
  if (frame_source_.kind != Source::none) frame_values_.resize(frame_count_);
}

void Parameters::init() {
  computes_are_set_up_ = false;
  if (frame_source_.kind == Source::compute) frame_compute();
  if (frame_source_.kind == Source::fix) frame_fix();
  if (frame_source_.kind == Source::ttm) ttm_fix(frame_source_);
  if (atom_source_.kind == Source::compute) atom_compute();
  if (atom_source_.kind == Source::ttm) ttm_fix(atom_source_);
}

void Parameters::update() {
  if (frame_source_.kind == Source::compute || atom_source_.kind == Source::compute) prepare_computes();
  update_frame_values();
  if (atom_count_ > 0) update_atom_values();
}

void Parameters::attach(Atoms& atoms) const {
  atoms.frame_parameters = frame_values_;
  if (atom_count_ > 0) atoms.atom_parameters = {atom_values_, atoms.local, atom_count_};
}

LAMMPS_NS::Compute* Parameters::find_compute(const Source& source) const {
  LAMMPS_NS::Compute* compute = lmp_->modify->get_compute_by_id(source.id);
  require(compute != nullptr, source.keyword, ": compute ", source.id, " does not exist");
  require(!compute->peflag && !compute->peatomflag && !compute->pressflag && !compute->pressatomflag,
          source.keyword, ": compute ", source.id,
          " depends on the energy or the virial, which in turn depend on the parameters");
  return compute;
}

LAMMPS_NS::Fix* Parameters::find_fix(const Source& source) const {
  LAMMPS_NS::Fix* fix = lmp_->modify->get_fix_by_id(source.id);
  require(fix != nullptr, source.keyword, ": fix ", source.id, " does not exist");
  return fix;
}

LAMMPS_NS::Compute* Parameters::frame_compute() const {
  LAMMPS_NS::Compute* compute = find_compute(frame_source_);
  if (frame_count_ == 1) {
    require(compute->scalar_flag, "fparam_from_compute: compute ", compute->id,
            " gives no global scalar, which a model with one fparam needs");
  } else {
    const int length = compute->vector_flag ? compute->size_vector : 0;
    require(length >= frame_count_, "fparam_from_compute: compute ", compute->id,
            " gives a global vector of ", length, " values, but the model needs ", frame_count_);
  }
  return compute;
}

LAMMPS_NS::Compute* Parameters::atom_compute() const {
  LAMMPS_NS::Compute* compute = find_compute(atom_source_);
  const int columns = compute->peratom_flag ? std::max(compute->size_peratom_cols, 1) : 0;
  require(columns >= atom_count_, "aparam_from_compute: compute ", compute->id, " gives ", columns,
          " values per atom, but the model needs ", atom_count_);
  return compute;
}

LAMMPS_NS::Fix* Parameters::frame_fix() const {
  LAMMPS_NS::Fix* fix = find_fix(frame_source_);
  if (frame_source_.first_index == 0) {
    require(fix->scalar_flag, "fparam_from_fix: fix ", fix->id,
            " gives no global scalar; to use its vector, add the index of the first entry");
  } else {
    const int length = fix->vector_flag ? fix->size_vector : 0;
    const int64_t last = int64_t{frame_source_.first_index} + frame_count_ - 1;
    require(last <= length, "fparam_from_fix: fix ", fix->id, " gives a global vector of ", length,
            " values, but the model needs entries ", frame_source_.first_index, " to ", last);
  }
  return fix;
}

LAMMPS_NS::Fix* Parameters::ttm_fix(const Source& source) const {
  LAMMPS_NS::Fix* fix = find_fix(source);
  require(std::strcmp(fix->style, "ttm") == 0, "ttm: fix ", fix->id, " has the style ", fix->style,
          ", expected ttm");
  return fix;
}

void Parameters::prepare_computes() {
  LAMMPS_NS::Modify* modify = lmp_->modify;
  // LAMMPS sets computes up after the first force evaluation. Until then a temperature has not counted its
  // degrees of freedom.
  for (int index = 0; !computes_are_set_up_ && index < modify->ncompute; ++index) {
    if (modify->compute[index]->tempflag) modify->compute[index]->setup();
  }
  computes_are_set_up_ = true;
  modify->clearstep_compute();  // or a compute that uses others would take their last results
}

void Parameters::update_frame_values() {
  if (frame_source_.kind == Source::compute) {
    LAMMPS_NS::Compute* compute = frame_compute();
    if (frame_count_ == 1) {
      frame_values_[0] = compute->compute_scalar();
    } else {
      compute->compute_vector();
      std::copy_n(compute->vector, frame_count_, frame_values_.begin());
    }
  } else if (frame_source_.kind == Source::fix) {
    LAMMPS_NS::Fix* fix = frame_fix();
    const int first = frame_source_.first_index;
    for (int index = 0; index < frame_count_; ++index) {
      frame_values_[index] = first == 0 ? fix->compute_scalar() : fix->compute_vector(first - 1 + index);
    }
  } else if (frame_source_.kind == Source::ttm) {
    read_electron_grid(frame_source_);
    frame_values_[0] = mean_electron_temperature();
  }
}

void Parameters::update_atom_values() {
  const LAMMPS_NS::Atom* atom = lmp_->atom;
  atom_values_.resize((Size(atom->nlocal) * atom_count_).get());
  const View<double> values(atom_values_, atom->nlocal, atom_count_);
  if (atom_source_.kind == Source::values) {
    for (int i = 0; i < atom->nlocal; ++i)
      std::copy_n(atom_source_.numbers.begin(), atom_count_, values[i].begin());
  } else if (atom_source_.kind == Source::compute) {
    LAMMPS_NS::Compute* compute = atom_compute();
    compute->compute_peratom();
    for (int i = 0; i < atom->nlocal; ++i) {
      const double* row = compute->size_peratom_cols == 0 ? &compute->vector_atom[i] : compute->array_atom[i];
      std::copy_n(row, atom_count_, values[i].begin());
    }
  } else {
    read_electron_grid(atom_source_);
    const int group = ttm_fix(atom_source_)->groupbit;
    for (int i = 0; i < atom->nlocal; ++i) {
      values[i][0] = atom->mask[i] & group ? electron_temperature(atom->x[i]) : 0;
    }
  }
}

// fix ttm shows its grid only in its restart record, which the first rank writes: an int with the length,
// then as doubles the three cell counts, a seed and the temperatures.
void Parameters::read_electron_grid(const Source& source) {
  char* buffer = nullptr;
  size_t size = 0;
  FILE* stream = open_memstream(&buffer, &size);
  if (stream == nullptr) throw std::bad_alloc();
  ttm_fix(source)->write_restart(stream);
  std::fclose(stream);
  ttm_record_.assign(buffer, size);
  std::free(buffer);
  Ranks(lmp_->world).broadcast(ttm_record_);

  std::array<double, 4> head{};
  constexpr size_t kStart = sizeof(int) + sizeof(head);
  if (ttm_record_.size() > kStart) std::memcpy(head.data(), &ttm_record_[sizeof(int)], sizeof(head));
  const double count = head[0] * head[1] * head[2];
  require(count >= 1 && kStart + count * sizeof(double) == static_cast<double>(ttm_record_.size()),
          "ttm: this LAMMPS stores the grid of fix ", source.id, " in an unknown form");
  std::copy_n(head.begin(), 3, cells_.begin());
  electron_temperatures_.resize(static_cast<size_t>(count));
  std::memcpy(electron_temperatures_.data(), &ttm_record_[kStart], ttm_record_.size() - kStart);
}

// Cells at zero hold no electrons.
double Parameters::mean_electron_temperature() const {
  double sum = 0;
  double filled = 0;
  for (const double temperature : electron_temperatures_) {
    sum += temperature;
    filled += temperature != 0;
  }
  return sum / std::max(filled, 1.0);
}

double Parameters::electron_temperature(const double* position) const {
  const LAMMPS_NS::Domain* domain = lmp_->domain;
  size_t cell = 0;
  for (int axis = 2; axis >= 0; --axis) {
    const double share = (position[axis] - domain->boxlo[axis]) / domain->prd[axis];
    if (!std::isfinite(share)) return 0;  // the engine names the atom
    const int index = static_cast<int>((share - std::floor(share)) * cells_[axis]);
    cell = cell * cells_[axis] + std::min(index, cells_[axis] - 1);
  }
  return electron_temperatures_[cell];
}

}  // namespace dptab::style
