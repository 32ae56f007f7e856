#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/gpu/open.h"

namespace dptab::style {

// Where fparam or aparam values come from.
struct ParameterSource {
  enum Kind { none, values, compute, fix, ttm };
  Kind kind = none;
  std::string keyword;  // as the user wrote it
  std::vector<double> numbers;
  std::string id;
  int first_index = 0;  // in a fix's vector, from 1; 0 for its scalar
};

struct DeviationSettings {
  int64_t period = 100;  // 0 for never
  std::string file = "model_devi.out";
  bool atomic = false;
  std::optional<double> force_level;  // both in LAMMPS's units
  std::optional<double> virial_level;
};

// What a pair_style command says.
struct Settings {
  std::vector<std::string> models;
  DeviationSettings deviation;
  ParameterSource frame_parameters;
  ParameterSource atom_parameters;
  std::optional<Precision> precision;  // empty follows each file
  Device device = Device::automatic;
  bool overflow_is_error = false;
  std::string defaults;  // DPTAB_OPTIONS, on one line

  bool measures_deviation() const { return models.size() > 1 && deviation.period > 0; }
};

// `defaults` holds keywords that `words` may override.
Settings parse_settings(std::span<const std::string> words, const std::string& defaults);

std::string join(std::span<const std::string> words, const std::string& separator = " ");

}  // namespace dptab::style
