#include "plugin/style/extrapolation.h"

#include <algorithm>
#include <cmath>
#include <iomanip>

#include "plugin/style/messages.h"
#include "plugin/style/ranks.h"

namespace dptab::style {

Counts counts_of(const Totals& totals) {
  return {static_cast<double>(totals.crowded_atoms), static_cast<double>(totals.dropped_neighbors),
          static_cast<double>(totals.close_neighbors) / 2};
}

void Extrapolation::record(const Totals& totals, int64_t step) {
  const Counts counts = counts_of(totals);
  for (size_t index = 0; index < counts.size(); ++index) counts_[index] += counts[index];
  closest_ = std::min(closest_, totals.closest);
  step_ = step;
  ++crowding_.evaluations;
  ++contact_.evaluations;
}

std::string Extrapolation::period(const Tally& tally) const {
  if (tally.evaluations == 1) return concat("at step ", step_);
  return concat("summed over ", tally.evaluations, " evaluations up to step ", step_);
}

void Extrapolation::report(LAMMPS_NS::LAMMPS* lmp, double training_distance, double growth) {
  const Ranks ranks(lmp->world);
  Counts sums{};
  ranks.reduce(counts_, sums, MPI_SUM);
  const auto [crowded, dropped, close] = sums;

  // With nothing to report, the period starts anew.
  if (crowded == 0) crowding_.evaluations = 0;
  if (close == 0) contact_.evaluations = 0;

  if (crowded > 0 && crowded >= growth * crowding_.reported) {
    warn(lmp,
         concat(period(crowding_), ", ", std::llround(crowded),
                " atom(s) had more neighbours than the model's sel, and the farthest ", std::llround(dropped),
                " were left out, as in training. The energy is not smooth there"));
    crowding_ = {.reported = crowding_.reported + crowded};
    counts_[0] = counts_[1] = 0;
  }
  if (close > 0 && close >= growth * contact_.reported) {
    double closest = 0;
    ranks.reduce({&closest_, 1}, {&closest, 1}, MPI_MIN);
    warn(lmp, concat(period(contact_), ", ", std::llround(close),
                     " pair(s) were closer than any in the training data (", std::setprecision(4),
                     training_distance, " A), down to ", closest, " A. The model extrapolates there"));
    contact_ = {.reported = contact_.reported + close};
    counts_[2] = 0;
    closest_ = std::numeric_limits<double>::infinity();
  }
}

}  // namespace dptab::style
