#include "plugin/style/units.h"

#include <string_view>
#include <utility>

#include "force.h"
#include "update.h"

namespace dptab::style {
namespace {

constexpr double kMetalBoltzmann = 8.617343e-5;  // eV/K as LAMMPS has it, so that metal units give exactly 1
constexpr double kDaltonInGrams = 1.66053907e-24;

constexpr std::pair<std::string_view, double> kDaltons[] = {{"metal", 1},
                                                            {"real", 1},
                                                            {"electron", 1},
                                                            {"si", kDaltonInGrams * 1e-3},
                                                            {"cgs", kDaltonInGrams},
                                                            {"micro", kDaltonInGrams * 1e12},
                                                            {"nano", kDaltonInGrams * 1e18}};

void require_physical(std::string_view style) {
  require(style != "lj", "units lj cannot be converted from the model's eV and angstrom; use units metal");
}

}  // namespace

Units lammps_units(const LAMMPS_NS::LAMMPS* lmp) {
  require_physical(lmp->update->unit_style);
  return {.length = lmp->force->angstrom, .energy = lmp->force->boltz / kMetalBoltzmann};
}

double dalton(const LAMMPS_NS::LAMMPS* lmp) {
  for (const auto& [style, mass] : kDaltons) {
    if (style == lmp->update->unit_style) return mass;
  }
  fail("units ", lmp->update->unit_style, " have no known unit of mass; use units metal");
}

}  // namespace dptab::style
