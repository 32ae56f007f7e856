#pragma once

#include "kernels/engine.h"
#include "lammps.h"

namespace dptab::style {

// Both throw for a unit style without a physical scale.
Units lammps_units(const LAMMPS_NS::LAMMPS* lmp);
double dalton(const LAMMPS_NS::LAMMPS* lmp);  // in LAMMPS's unit of mass

}  // namespace dptab::style
