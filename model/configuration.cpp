#include "model/configuration.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "model/random.h"

namespace dptab::model {
namespace {

using Cell = std::array<int64_t, 3>;

// Points sorted into cubes, to find those within one side's length of a place.
class Bins {
 public:
  explicit Bins(double side) : side_(side) {}

  void add(const Vector& position, int index) { points_[cell_of(position)].push_back({position, index}); }

  template <class Visit>
  void for_each_near(const Vector& position, Visit visit) const {
    const Cell home = cell_of(position);
    for (int step = 0; step < 27; ++step) {
      const auto bin =
          points_.find({home[0] + step / 9 - 1, home[1] + step / 3 % 3 - 1, home[2] + step % 3 - 1});
      if (bin == points_.end()) continue;
      for (const auto& [other, index] : bin->second) {
        const Vector d{other[0] - position[0], other[1] - position[1], other[2] - position[2]};
        if (d[0] * d[0] + d[1] * d[1] + d[2] * d[2] <= side_ * side_) visit(index);
      }
    }
  }

 private:
  Cell cell_of(const Vector& p) const {
    return {std::llround(p[0] / side_), std::llround(p[1] / side_), std::llround(p[2] / side_)};
  }

  double side_;
  std::map<Cell, std::vector<std::pair<Vector, int>>> points_;
};

// The position wrapped into the box, then its images within `margin` of the box.
std::vector<Vector> images(const Vector& position, const Vector& box, double margin) {
  std::vector<Vector> found{position};
  for (int axis = 0; axis < 3; ++axis) {
    if (box[axis] == 0) continue;
    const int reach = static_cast<int>(std::ceil(margin / box[axis]));
    for (size_t index = 0, count = found.size(); index < count; ++index) {
      found[index][axis] -= box[axis] * std::floor(position[axis] / box[axis]);
      for (int shift = -reach; shift <= reach; ++shift) {
        Vector image = found[index];
        image[axis] += shift * box[axis];
        if (shift != 0 && image[axis] >= -margin && image[axis] <= box[axis] + margin) found.push_back(image);
      }
    }
  }
  return found;
}

// Within a standard deviation of the training data's mean.
template <class Random>
void append_parameters(const Model& model, Normalization Member::*which, int count, Random& random,
                       std::vector<double>& values) {
  const auto member = std::find_if(model.members.begin(), model.members.end(),
                                   [&](const Member& each) { return !(each.*which).mean.empty(); });
  for (int index = 0; index < count; ++index) {
    const double offset = 2 * random() - 1;
    const bool known = member != model.members.end() && ((*member).*which).scale[index] != 0;
    values.push_back(known ? ((*member).*which).mean[index] + offset / ((*member).*which).scale[index]
                           : offset);
  }
}

template <size_t kCount>
void add(std::array<double, kCount>& sum, std::span<const double> values) {
  for (size_t index = 0; index < kCount; ++index) sum[index] += values[index];
}

// Unlike std::max, this keeps a NaN.
void raise(double& largest, double a, double b) {
  if (!(std::abs(a - b) <= largest) && !std::isnan(largest)) largest = std::abs(a - b);
}

}  // namespace

Configuration random_configuration(const Model& model, const std::vector<int>& types, int atoms,
                                   double density, double closest, uint64_t seed) {
  Uniform random(seed);
  const double side = std::cbrt(atoms / density);
  Configuration configuration{.box = {side, side, side}};
  Bins placed(closest);
  for (int64_t tries = 0; std::ssize(configuration.types) < atoms; ++tries) {
    require(tries < int64_t{1000} * atoms, atoms, " atoms at ", density,
            " per cubic angstrom cannot be placed ", closest, " A apart");
    const Vector position{side * random(), side * random(), side * random()};
    bool clear = true;
    placed.for_each_near(position, [&](int) { clear = false; });
    if (!clear) continue;
    for (const Vector& image : images(position, configuration.box, closest)) placed.add(image, 0);
    configuration.types.push_back(types[configuration.positions.size() % types.size()]);
    configuration.positions.push_back(position);
    append_parameters(model, &Member::atom_parameters, model.atom_parameters, random,
                      configuration.atom_parameters);
  }
  append_parameters(model, &Member::frame_parameters, model.frame_parameters, random,
                    configuration.frame_parameters);
  return configuration;
}

Neighborhood::Neighborhood(const Configuration& configuration, double cutoff)
    : configuration_(configuration), centers_(configuration.types.size()) {
  require_length(configuration.positions.size(), centers_.size(), "the list of positions");
  std::iota(centers_.begin(), centers_.end(), 0);
  owners_ = centers_;
  std::vector<Vector> all(centers_.size());
  for (const int atom : centers_) {
    require_finite(configuration.positions[atom], "a position");
    const std::vector<Vector> found = images(configuration.positions[atom], configuration.box, cutoff);
    all[atom] = found.front();
    all.insert(all.end(), found.begin() + 1, found.end());
    owners_.resize(all.size(), atom);
  }
  Bins bins(cutoff);
  for (int atom = 0; atom < std::ssize(all); ++atom) {
    bins.add(all[atom], atom);
    positions_.insert(positions_.end(), all[atom].begin(), all[atom].end());
    types_.push_back(configuration.types[owners_[atom]]);
  }
  for (const int atom : centers_) {
    const size_t before = indices_.size();
    bins.for_each_near(all[atom], [&](int other) {
      if (other != atom) indices_.push_back(other);
    });
    counts_.push_back(static_cast<int>(indices_.size() - before));
  }
  const int* row = indices_.data();
  for (const int count : counts_) rows_.push_back(std::exchange(row, row + count));
  element_of_type_.resize(types_.empty() ? 0 : *std::max_element(types_.begin(), types_.end()) + 1);
  std::iota(element_of_type_.begin(), element_of_type_.end(), 0);
}

Atoms Neighborhood::atoms() const {
  const std::vector<double>& parameters = configuration_.atom_parameters;
  return {.positions = {positions_, types_.size(), 3},
          .types = types_,
          .local = std::ssize(centers_),
          .element_of_type = element_of_type_,
          .frame_parameters = configuration_.frame_parameters,
          .atom_parameters = {parameters, centers_.size(),
                              parameters.size() / std::max<size_t>(centers_.size(), 1)},
          .id = [this](int64_t atom) { return owner(atom); },
          .steps = configuration_.steps};
}

NeighborList Neighborhood::neighbors() const {
  const int capacity = counts_.empty() ? 0 : *std::max_element(counts_.begin(), counts_.end());
  return {.centers = centers_, .counts = counts_, .rows = rows_, .capacity = capacity, .complete = true};
}

Evaluation evaluate(Engine& engine, const Configuration& configuration) {
  const Neighborhood neighborhood(configuration, engine.potential().cutoff());
  const Atoms atoms = neighborhood.atoms();
  const int64_t count = atoms.positions.rows();
  Matrix forces = Matrix::zeros(count, 3);
  Matrix virials = Matrix::zeros(count, 9);
  std::vector<double> energies(count);
  Evaluation result(atoms.local);
  result.totals = engine.compute(atoms, neighborhood.neighbors(),
                                 {{forces.values, count, 3}, energies, {virials.values, count, 9}, {}});
  for (int64_t atom = 0; atom < count; ++atom) {
    const int owner = neighborhood.owner(atom);
    add(result.forces[owner], forces[atom]);
    add(result.virials[owner], virials[atom]);
    result.energies[owner] += energies[atom];
  }
  return result;
}

Differences compare(const Evaluation& a, const Evaluation& b) {
  require_length(b.energies.size(), a.energies.size(), "the second result");
  Differences largest;
  for (size_t atom = 0; atom < a.energies.size(); ++atom) {
    raise(largest.energy, a.energies[atom], b.energies[atom]);
    for (int p = 0; p < 3; ++p) raise(largest.force, a.forces[atom][p], b.forces[atom][p]);
    for (int pq = 0; pq < 9; ++pq) raise(largest.virial, a.virials[atom][pq], b.virials[atom][pq]);
  }
  return largest;
}

}  // namespace dptab::model
