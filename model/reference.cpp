#include "model/reference.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/evaluate.h"

namespace dptab::model {
namespace {

struct Neighbor {
  int atom = 0;
  int type = 0;
  Vector d{};
  double r = 0;
  Vector gradient{};         // of the centre's energy, by d
  Vector shared_gradient{};  // the part of that whose per-atom virial goes to the centre

  void pull(double slope_by_r) {
    for (int p = 0; p < 3; ++p) gradient[p] += slope_by_r * d[p] / r;
  }
};

// By type.
using Selected = std::vector<std::vector<Neighbor*>>;

// `neighbors` are sorted by distance.
Selected select(std::vector<Neighbor>& neighbors, const Slots& slots) {
  Selected selected(slots.most.size());
  for (int rank = 0; rank < std::min<int64_t>(std::ssize(neighbors), slots.total); ++rank) {
    Neighbor& neighbor = neighbors[rank];
    if (neighbor.r > slots.reach) break;
    if (std::ssize(selected[neighbor.type]) < slots.most[neighbor.type])
      selected[neighbor.type].push_back(&neighbor);
  }
  return selected;
}

// One descriptor of one atom. Each sum is walked twice: to add it up, and to hand out the energy's gradient.
class Description {
 public:
  Description(const Descriptor& descriptor, int center, std::vector<Neighbor>& neighbors)
      : descriptor_(descriptor),
        center_(center),
        types_(static_cast<int>(descriptor.statistics.size())),
        environment_(environment_of(descriptor, center)),
        selected_(select(neighbors, descriptor.slots)),
        sums_(Matrix::zeros(descriptor.sums(), descriptor.channels)) {
    if (descriptor.family == Family::angular) {
      walk_pairs(nullptr);
    } else {
      walk_neighbors(nullptr);
      add_fixed_slots();
    }
  }

  std::vector<double> values() const {
    if (descriptor_.family != Family::moments) return sums_.values;
    std::vector<double> products(descriptor_.width());
    for_each_product(
        [&](int64_t index, int c, int m, int n) { products[index] += sums_(c, m) * sums_(c, n); });
    return products;
  }

  // `gradient` is the energy's, by values().
  void add_forces(std::span<const double> gradient) {
    Matrix by_sums = Matrix::zeros(sums_.rows, sums_.columns);
    if (descriptor_.family == Family::moments) {
      for_each_product([&](int64_t index, int c, int m, int n) {
        by_sums(c, m) += gradient[index] * sums_(c, n);
        by_sums(c, n) += gradient[index] * sums_(c, m);
      });
    } else {
      by_sums.values.assign(gradient.begin(), gradient.end());
    }
    descriptor_.family == Family::angular ? walk_pairs(&by_sums) : walk_neighbors(&by_sums);
  }

 private:
  template <class Visit>
  void for_each_product(Visit visit) const {
    for (int m = 0; m < descriptor_.channels; ++m) {
      for (int n = 0; n < descriptor_.axis; ++n) {
        for (int c = 0; c < 4; ++c) visit(int64_t{m} * descriptor_.axis + n, c, m, n);
      }
    }
  }

  void add_to_sum(int c, double weight, std::span<const double> values) {
    for (int m = 0; m < descriptor_.channels; ++m) sums_(c, m) += weight * values[m];
  }

  void add_fixed_slots() {
    const auto add = [&](const Contribution& contribution, int64_t count) {
      const Matrix each = evaluate_fixed(descriptor_, contribution);
      for (int c = 0; c < each.rows; ++c) add_to_sum(c, static_cast<double>(count), each[c]);
    };
    std::vector<int> empty = descriptor_.sel;
    for (int type = 0; type < types_; ++type) {
      const Contribution& contribution = descriptor_.filled[center_ * types_ + type];
      empty[descriptor_.block_of(type)] -= static_cast<int>(selected_[type].size());
      if (contribution.fixed_row) add(contribution, std::ssize(selected_[type]));
    }
    for (size_t block = 0; block < empty.size(); ++block) {
      add(descriptor_.padded[center_ * empty.size() + block], empty[block]);
    }
  }

  void walk_neighbors(const Matrix* by_sums) {
    for (int type = 0; type < types_; ++type) {
      const Contribution& contribution = descriptor_.filled[center_ * types_ + type];
      if (contribution.embedding < 0 || contribution.fixed_row) continue;
      std::vector<double> r;
      for (const Neighbor* neighbor : selected_[type]) r.push_back(neighbor->r);
      const Samples g = evaluate_neighbor(descriptor_, center_, contribution, r);
      for (int slot = 0; slot < g.values.rows; ++slot) {
        Neighbor& neighbor = *selected_[type][slot];
        const EnvironmentRow row = environment_row(environment_, neighbor.r);
        for (int c = 0; c < sums_.rows; ++c) {
          Sloped<double> q = descriptor_.family == Family::moments ? row.radial : Sloped<double>{1, 0};
          if (c > 0) q = {row.angular.value * neighbor.d[c - 1], row.angular.slope * neighbor.d[c - 1]};
          if (!by_sums) {
            add_to_sum(c, q.value, g.values[slot]);
            continue;
          }
          const double by_q = dot((*by_sums)[c], g.values[slot]);
          neighbor.pull(by_q * q.slope + q.value * dot((*by_sums)[c], g.slopes[slot]));
          if (c > 0) neighbor.gradient[c - 1] += by_q * row.angular.value;
        }
      }
    }
  }

  void walk_pairs(const Matrix* by_sums) {
    const auto joins = [&](int type) {
      return !selected_[type].empty() && !descriptor_.excluded[center_ * types_ + type];
    };
    for (int first = 0; first < types_; ++first) {
      for (int second = 0; joins(first) && second < types_; ++second) {
        const Contribution& contribution = descriptor_.filled[first * types_ + second];
        if (!joins(second) || contribution.embedding < 0) continue;
        for (Neighbor* j : selected_[first]) walk_pairs_of(*j, selected_[second], contribution, by_sums);
      }
    }
  }

  void walk_pairs_of(Neighbor& j, const std::vector<Neighbor*>& others, const Contribution& contribution,
                     const Matrix* by_sums) {
    const EnvironmentRow row_j = environment_row(environment_, j.r);
    std::vector<double> y;
    y.reserve(others.size());
    for (const Neighbor* k : others) {
      y.push_back(row_j.angular.value * environment_row(environment_, k->r).angular.value * dot(j.d, k->d));
    }
    const Samples g = evaluate(descriptor_.embeddings[contribution.embedding], contribution.context, y);
    const bool switched = descriptor_.sigma == Sigma::switched;
    for (int slot = 0; slot < g.values.rows; ++slot) {
      Neighbor& k = *others[slot];
      const EnvironmentRow row_k = environment_row(environment_, k.r);
      const double sigma = switched ? row_j.weight.value * row_k.weight.value : 1;
      double by_y = 0;
      double by_sigma = 0;
      for (int m = 0; m < descriptor_.channels; ++m) {
        const double h = contribution.gate.empty() ? 0 : contribution.gate[m];
        if (!by_sums) {
          sums_(0, m) += contribution.weight * y[slot] * g.values(slot, m) * (1 + h * sigma);
          continue;
        }
        const double by_term = contribution.weight * (*by_sums)(0, m);
        by_y += by_term * (g.values(slot, m) + y[slot] * g.slopes(slot, m)) * (1 + h * sigma);
        if (switched) by_sigma += by_term * y[slot] * g.values(slot, m) * h;
      }
      const auto push = [&](Neighbor& one, const EnvironmentRow& own, const Neighbor& other,
                            const EnvironmentRow& its) {
        one.pull(by_y * own.angular.slope * its.angular.value * dot(one.d, other.d) +
                 by_sigma * own.weight.slope * its.weight.value);
        for (int p = 0; p < 3; ++p)
          one.gradient[p] += by_y * own.angular.value * its.angular.value * other.d[p];
      };
      push(j, row_j, k, row_k);
      push(k, row_k, j, row_j);
    }
  }

  const Descriptor& descriptor_;
  int center_;
  int types_;
  Environment environment_;
  Selected selected_;
  Matrix sums_;
};

struct Site {
  int type = 0;
  std::vector<Neighbor> neighbors;
  std::span<const double> frame_parameters;
  std::span<const double> atom_parameters;
};

double member_energy(const Member& member, Site& site) {
  std::vector<Description> descriptions;
  descriptions.reserve(member.descriptors.size());
  // Row 0 is the atom's z, and row 1 the vacuum's.
  Matrix z = Matrix::zeros(2, member.inputs());
  int64_t column = 0;
  const auto append = [&](double value, bool in_vacuum) {
    z(1, column) = in_vacuum ? value : 0;
    z(0, column++) = value;
  };
  const auto append_parameters = [&](const Normalization& how, std::span<const double> values) {
    for (size_t index = 0; index < how.mean.size(); ++index)
      append((values[index] - how.mean[index]) * how.scale[index], true);
  };
  for (const Descriptor& descriptor : member.descriptors) {
    for (const double value : descriptions.emplace_back(descriptor, site.type, site.neighbors).values())
      append(value, false);
    for (int64_t index = 0; index < descriptor.appended.columns; ++index) {
      append(descriptor.appended(site.type, index), member.vacuum_keeps_appended);
    }
  }
  append_parameters(member.frame_parameters, site.frame_parameters);
  append_parameters(member.atom_parameters, site.atom_parameters);
  for (const double value : member.constants) append(value, true);

  Samples fit = evaluate_gradient(member.net(site.type), z);
  for (double& slope : fit.slopes[0]) slope *= member.scale[site.type];
  column = 0;
  for (size_t index = 0; index < descriptions.size(); ++index) {
    const Descriptor& descriptor = member.descriptors[index];
    descriptions[index].add_forces(fit.slopes[0].subspan(column, descriptor.width()));
    column += descriptor.width() + descriptor.appended.columns;
  }
  const double vacuum = member.subtracts_vacuum[site.type] ? fit.values(1, 0) : 0;
  return member.scale[site.type] * (fit.values(0, 0) - vacuum) + member.bias[site.type];
}

std::vector<Neighbor*> counted_by(const PairSum& table, int types, Site& site) {
  std::vector<Neighbor*> counted;
  for (const std::vector<Neighbor*>& of_type : select(site.neighbors, table.slots)) {
    for (Neighbor* neighbor : of_type) {
      if (!table.excluded[site.type * types + neighbor->type]) counted.push_back(neighbor);
    }
  }
  return counted;
}

double added_energy(const PairSum& table, int types, Site& site) {
  double energy = table.bias[site.type];
  for (Neighbor* j : counted_by(table, types, site)) {
    const Sloped<double> pair = table.pair_energy(site.type * types + j->type, j->r);
    energy += pair.value / 2;
    j->pull(pair.slope / 2);
  }
  return energy;
}

double blend(const PairTable& table, int types, double energy, Site& site) {
  const std::vector<Neighbor*> counted = counted_by(table, types, site);
  if (counted.empty()) return energy;
  const double nearest = (*std::min_element(counted.begin(), counted.end()))->r;
  require(nearest >= table.grid.start, "two atoms are closer than the short-range table's start");
  const auto pair = [&](const Neighbor* j) { return table.pair_energy(site.type * types + j->type, j->r); };
  const auto weight = [&](const Neighbor* j) { return soft_minimum_weight(j->r, nearest, table.softness); };
  double weights = 0;
  double minimum = 0;
  double short_range = table.bias[site.type];
  for (const Neighbor* j : counted) {
    weights += weight(j);
    minimum += weight(j) * j->r;
    short_range += pair(j).value / 2;
  }
  minimum /= weights;
  const Sloped<double> lambda = switched(table.blend, minimum);
  for (Neighbor& j : site.neighbors) {
    for (double& component : j.gradient) component *= 1 - lambda.value;
  }
  for (Neighbor* j : counted) {
    const double repulsion = lambda.value * pair(j).slope / 2;
    j->pull(repulsion + (short_range - energy) * lambda.slope *
                            soft_minimum_slope(j->r, minimum, weight(j) / weights, table.softness));
    for (int p = 0; table.shares_virial && p < 3; ++p) j->shared_gradient[p] = repulsion / 2 * j->d[p] / j->r;
  }
  return lambda.value * short_range + (1 - lambda.value) * energy;
}

Site site_of(const Atoms& atoms, const NeighborList& list, int center) {
  Site site{atoms.types[center], {}, atoms.frame_parameters, atoms.atom_parameters[center]};
  for (const int atom : std::span(list.rows[center], list.counts[center])) {
    Neighbor& neighbor = site.neighbors.emplace_back(Neighbor{atom, atoms.types[atom]});
    for (int p = 0; p < 3; ++p) neighbor.d[p] = atoms.positions[atom][p] - atoms.positions[center][p];
    neighbor.r = std::sqrt(dot(neighbor.d, neighbor.d));
  }
  std::sort(site.neighbors.begin(), site.neighbors.end(),
            [](const Neighbor& a, const Neighbor& b) { return a.r != b.r ? a.r < b.r : a.atom < b.atom; });
  return site;
}

}  // namespace

Evaluation evaluate_reference(const Model& model, const Configuration& configuration) {
  for (const int type : configuration.types)
    require(type >= 0 && type < model.types, "the model has no type ", type);
  require_length(configuration.frame_parameters.size(), model.frame_parameters, "fparam");
  require_length(configuration.atom_parameters.size(),
                 Size(configuration.types.size()) * model.atom_parameters, "aparam");
  const Neighborhood neighborhood(configuration, model.cutoff());
  const Atoms atoms = neighborhood.atoms();
  const NeighborList list = neighborhood.neighbors();
  Evaluation result(atoms.local);
  for (const int center : list.centers) {
    Site site = site_of(atoms, list, center);
    double energy = 0;
    for (const Member& member : model.members) energy += member_energy(member, site);
    for (const PairSum& table : model.added_tables) energy += added_energy(table, model.types, site);
    if (model.pair_table) energy = blend(*model.pair_table, model.types, energy, site);
    result.energies[center] = energy + model.bias[site.type];
    result.totals.energy += result.energies[center];
    for (const Neighbor& neighbor : site.neighbors) {
      const int owner = neighborhood.owner(neighbor.atom);
      for (int p = 0; p < 3; ++p) {
        result.forces[center][p] += neighbor.gradient[p];
        result.forces[owner][p] -= neighbor.gradient[p];
      }
      constexpr int kAxes[9][2] = {{0, 0}, {1, 1}, {2, 2}, {0, 1}, {0, 2}, {1, 2}, {1, 0}, {2, 0}, {2, 1}};
      for (int pq = 0; pq < 9; ++pq) {
        const auto [p, q] = kAxes[pq];
        result.totals.virial[pq] -= neighbor.d[p] * neighbor.gradient[q];
        result.virials[owner][pq] -= neighbor.d[p] * (neighbor.gradient[q] - neighbor.shared_gradient[q]);
        result.virials[center][pq] -= neighbor.d[p] * neighbor.shared_gradient[q];
      }
    }
  }
  return result;
}

}  // namespace dptab::model
