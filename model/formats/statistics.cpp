#include "model/formats/statistics.h"

namespace dptab::model {

std::vector<Statistics> uniform_statistics(std::span<const double> means, std::span<const double> deviations,
                                           int types, int slots, int components) {
  const int64_t per_type = (Size(slots) * components).get();
  require(per_type > 0, "sel leaves no room for any neighbour");
  require_length(means.size(), Size(types) * per_type, "davg");
  require_length(deviations.size(), Size(types) * per_type, "dstd");
  require_finite(means, "davg");
  require_finite(deviations, "dstd");
  std::vector<Statistics> all;
  for (int a = 0; a < types; ++a) {
    const std::span mean = means.subspan(a * per_type, per_type);
    const std::span deviation = deviations.subspan(a * per_type, per_type);
    const Statistics first{mean[0], deviation[0], components > 1 ? deviation[1] : 1};
    for (int64_t i = 0; i < per_type; ++i) {
      const bool radial = i % components == 0;
      require(mean[i] == (radial ? first.mean : 0) &&
                  deviation[i] == (radial ? first.radial_deviation : first.angular_deviation),
              "the statistics (davg, dstd) of type ", a,
              " differ between slots or directions, which training never gives. The file is damaged");
    }
    all.push_back(first);
  }
  return all;
}

}  // namespace dptab::model
