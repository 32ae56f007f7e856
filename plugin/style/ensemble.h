#pragma once

#include <span>
#include <string>
#include <vector>

#include "plugin/style/elements.h"
#include "plugin/style/frame.h"
#include "plugin/style/keywords.h"
#include "plugin/style/model_cache.h"

namespace dptab::style {

// One model file. pair_style reads it, pair_coeff maps it and the first run opens its engine.
struct Member {
  std::string path;
  LoadedModel loaded;
  ElementMap map;
  OpenedEngine opened;

  const model::Model& model() const { return *loaded.model; }
  Totals compute(const Frame& frame, const Outputs& outputs) const;
};

// The first member drives the simulation. The others are there only if model deviation is measured.
using Ensemble = std::vector<Member>;

Ensemble read_ensemble(const Settings& settings, const Ranks& ranks);

// Changes nothing if it throws.
void map_ensemble(Ensemble& ensemble, std::span<const std::string> names, int types);

struct RunStart {
  Frame frame;
  bool is_long = false;  // enough to be worth new tables
  int threads = 1;
  int first_rank = 0;  // of this partition
};

// An engine that is open stays so, unless its potential is replaced.
void open_ensemble(Ensemble& ensemble, const Settings& settings, const Ranks& ranks, const RunStart& run);

double largest_cutoff(const Ensemble& ensemble);  // angstrom

// Whole lines.
std::string banner(const Ensemble& ensemble, const Settings& settings);

}  // namespace dptab::style
