#pragma once

#include "kernels/engine.h"

namespace dptab::model {

// [centre element][neighbour element], in angstrom: a tenth of the centres have such a neighbour closer than
// this. It is infinite for elements that are absent, and comes from a sample of the local atoms.
Matrix usual_distances(const Atoms& atoms, int elements, double angstrom = 1);

}  // namespace dptab::model
