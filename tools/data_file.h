#pragma once

#include <istream>

#include "model/configuration.h"

namespace dptab::tools {

// The atoms and the orthogonal box of a LAMMPS data file, with types counted from 0 and the box moved to
// the origin. It reads the atom styles atomic, charge, molecular and full.
model::Configuration read_data_file(std::istream& file);

// `copies` times as long on each side. Parameters are not copied.
model::Configuration replicate(const model::Configuration& cell, int copies);

}  // namespace dptab::tools
