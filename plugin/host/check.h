#pragma once

#include <cstdio>

#include "plugin/host/target.h"

namespace dptab::host {

// Writes a line for each way in which the running LAMMPS differs from `target`, and returns their number.
int report_differences(const Target& target, void* lmp, std::FILE* report);

// Writes the command that builds a plugin for the running LAMMPS.
void report_remedy(void* lmp, std::FILE* report);

}  // namespace dptab::host
