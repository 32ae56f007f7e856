#pragma once

#include "kernels/gpu/device/pairs.h"
#include "kernels/gpu/device/table_rows.h"

// The three terms, forward and back. A block works on one centre.
namespace dptab::gpu {

template <TermKind kKind>
inline constexpr int kSumsOf = kKind == TermKind::moments ? 4 : 1;

// A term of the block's centre.
template <class T>
struct Task {
  const Chunk& chunk;
  const Center& center;
  const DeviceTerm<T>& term;
  T* inputs;
  T* sums;
  const int* sites;
  int count;

  DPTAB_DEVICE Pair pair(int j) const { return pair_of(chunk, center.site, sites[j]); }
  DPTAB_DEVICE Leg* legs() const { return chunk.legs + int64_t{block()} * chunk.capacity; }
};

// Calls visit(task, kind) for each term, with the kind as a compile-time constant.
template <class T, class Visit>
DPTAB_DEVICE void for_each_term(const Chunk& chunk, const Work<T>& work, Visit visit) {
  const Center& center = chunk.centers[block()];
  const DevicePart<T>& part = work.parts[center.site.element];
  T* row = work.values + int64_t{block()} * work.stride;
  for (int index = 0; index < part.term_count; ++index) {
    const DeviceTerm<T>& term = part.terms[index];
    const List list = list_of(chunk, term.list);
    const Task<T> task{chunk,      center,     term, row + part.inputs_at, row + term.sums_at,
                       list.sites, *list.count};
    if (index > 0) barrier();
    if (term.kind == TermKind::moments) {
      visit(task, std::integral_constant<TermKind, TermKind::moments>{});
    } else if (term.kind == TermKind::radial) {
      visit(task, std::integral_constant<TermKind, TermKind::radial>{});
    } else {
      visit(task, std::integral_constant<TermKind, TermKind::angular>{});
    }
  }
}

template <class T>
DPTAB_DEVICE void write_legs(const Task<T>& task) {
  for (int j = thread(); j < task.count; j += kThreads) {
    const Pair pair = task.pair(j);
    const EnvironmentRow row = environment_row(task.term.environment, sqrt(pair.squared));
    const double scale = row.angular.value;
    task.legs()[j] = {{pair.d[0] * scale, pair.d[1] * scale, pair.d[2] * scale},
                      task.term.switched ? row.weight.value : 1,
                      task.term.ignored[pair.element] != 0 ? -1 : pair.element};
  }
  barrier();
}

template <class T>
DPTAB_DEVICE Lookup look_up(const DeviceTerm<T>& term, const Leg& a, const Leg& b) {
  if (a.element < 0 || b.element < 0) return {};
  const double y = a.q[0] * b.q[0] + a.q[1] * b.q[1] + a.q[2] * b.q[2];
  return look_up(term, table_of_pair(a.element, b.element), y);
}

// Shares out the pairs of the legs from `first` on: a thread keeps leg `j`, and takes every `teams`th
// partner.
struct PairShare {
  int j;
  int team;
  int teams;

  DPTAB_DEVICE PairShare(int first, int count) {
    const int legs = least(count - first, kThreads);
    j = first + thread() % legs;
    team = thread() / legs;
    teams = kThreads / legs;
  }
  DPTAB_DEVICE bool takes(int step, int steps) const { return team < teams && step + team < steps; }
};

template <class T>
DPTAB_DEVICE void sum_pairs(const Task<T>& task, RowSums<T, 1>& sums) {
  write_legs(task);
  // Leg j meets j, j + 1, ... j + count / 2, around a ring. It meets an opposite leg from both sides.
  const int count = task.count, steps = count / 2 + 1;
  for (int first = 0; first < count; first += kThreads) {
    const PairShare share(first, count);
    const Leg leg = task.legs()[share.j];
    for (int step = 0; step < steps; step += share.teams) {
      Lookup lookup;
      double weight = 0;
      if (share.takes(step, steps)) {
        const int apart = step + share.team;
        const Leg other = task.legs()[share.j + apart - (share.j + apart >= count ? count : 0)];
        lookup = look_up(task.term, leg, other);
        weight = leg.weight * other.weight * (apart == 0 || 2 * apart == count ? 0.5 : 1);
      }
      sums.add(lookup, {{static_cast<T>(weight)}});
    }
  }
}

template <int kSums, class T>
DPTAB_DEVICE void sum_neighbors(const Task<T>& task, RowSums<T, kSums>& sums) {
  for (int first = 0; first < task.count; first += kThreads) {
    Lookup lookup;
    Pack<T, kSums> weights{{1}};
    if (first + thread() < task.count) {
      const Pair pair = task.pair(first + thread());
      const double r = sqrt(pair.squared);
      lookup = look_up(task.term, pair.element, r);
      if constexpr (kSums == 4) {
        const EnvironmentRow row = environment_row(task.term.environment, r);
        weights[0] = static_cast<T>(row.radial.value);
        for (int k = 0; k < 3; ++k) weights[k + 1] = static_cast<T>(pair.d[k] * row.angular.value);
      }
    }
    sums.add(lookup, weights);
  }
}

// Sets the shared sums to what does not depend on distances.
template <int kSums, class T>
DPTAB_DEVICE void start_sums(const Task<T>& task) {
  int* counts = shared<TermShared<T>>().by_element;
  const int elements = task.chunk.elements, channels = task.term.channels;
  for (int b = thread(); b < elements; b += kThreads) counts[b] = 0;
  barrier();
  for (int j = thread(); j < task.count; j += kThreads) {
    atomicAdd(&counts[task.chunk.sites[task.sites[j]].element], 1);
  }
  barrier();
  for (int i = thread(); i < channels * kSums; i += kThreads) {
    const int at = i % kSums * channels + i / kSums;
    double sum = task.term.base[at];
    for (int b = 0; b < elements; ++b) sum += counts[b] * task.term.offsets[b * kSums * channels + at];
    shared_sums<T>()[i] = static_cast<T>(sum);
  }
}

template <int kSums, class T>
DPTAB_DEVICE void write_inputs(const Task<T>& task) {
  const T* sums = shared_sums<T>();
  for (int index = warp(); index < task.term.run_count; index += warps()) {
    const Run run = task.term.runs[index];
    const Pack<T, kSums> axis = kSums == 4 ? pack_at<kSums>(sums + run.axis * kSums) : Pack<T, kSums>{{1}};
    for (int i = lane(); i < run.count; i += lanes()) {
      const Pack<T, kSums> channel = pack_at<kSums>(sums + (run.first + i) * kSums);
      T input = 0;
      for (int c = 0; c < kSums; ++c) input += channel[c] * axis[c];
      task.inputs[run.input + i] = input;
    }
  }
  if constexpr (kSums == 4) {
    for (int i = thread(); i < task.term.channels * kSums; i += kThreads) task.sums[i] = sums[i];
  }
}

template <class T>
DPTAB_DEVICE void write_parameters(const Describe<T>& describe, const Site& center) {
  const DevicePart<T>& part = describe.work.parts[center.element];
  if (part.layer_count == 0) return;
  T* inputs = describe.work.values + int64_t{block()} * describe.work.stride + part.inputs_at + part.features;
  const int given = describe.frame_parameters + describe.atom_parameters;
  const int64_t own = int64_t{center.atom} * describe.atom_parameters;
  for (int i = thread(); i < padded<T>(part.features + given) - part.features; i += kThreads) {
    inputs[i] =
        i < given ? static_cast<T>(describe.parameters[i + (i < describe.frame_parameters ? 0 : own)]) : 0;
  }
}

template <class T>
DPTAB_DEVICE void run(const Describe<T>& describe) {
  const Site& center = describe.chunk.centers[block()].site;
  if (center.atom < 0) return;
  write_parameters(describe, center);
  for_each_term(describe.chunk, describe.work, [](const Task<T>& task, auto kind) {
    constexpr TermKind kKind = decltype(kind)::value;
    constexpr int kSums = kSumsOf<kKind>;
    start_sums<kSums>(task);
    RowSums<T, kSums> sums(task.term);
    if constexpr (kKind == TermKind::angular) {
      sum_pairs(task, sums);
    } else {
      sum_neighbors(task, sums);
    }
    sums.finish();
    write_inputs<kSums>(task);
  });
}

// Puts the energy's derivatives by the term's sums in shared memory. A barrier must follow.
template <int kSums, class T>
DPTAB_DEVICE void differentiate_inputs(const Task<T>& task) {
  const DeviceTerm<T>& term = task.term;
  T* derivatives = shared_sums<T>();
  for (int m = thread(); m < term.channels; m += kThreads) {
    Pack<T, kSums> sums{};
    for (int index = 0; index < term.run_count; ++index) {
      const Run run = term.runs[index];
      const T by_input =
          m >= run.first && m < run.first + run.count ? task.inputs[run.input + m - run.first] : 0;
      const Pack<T, kSums> axis = kSums == 4 ? pack_at<kSums>(task.sums + run.axis * 4) : Pack<T, kSums>{{1}};
      for (int c = 0; c < kSums; ++c) sums[c] += by_input * axis[c];
    }
    pack_at<kSums>(derivatives + m * kSums) = sums;
  }
  if constexpr (kSums == 4) {
    barrier();
    for (int index = warp(); index < term.run_count; index += warps()) {
      const Run run = term.runs[index];
      double sums[4] = {};
      for (int i = lane(); i < run.count; i += lanes()) {
        const Pack<T, 4> channel = pack_at<4>(task.sums + (run.first + i) * 4);
        for (int c = 0; c < 4; ++c) sums[c] += task.inputs[run.input + i] * channel[c];
      }
      const T sum = static_cast<T>(warp_sums(sums));
      if (lane() < 4) atomicAdd(derivatives + (run.axis * 4 + lane()), sum);
    }
  }
}

// Pushes a neighbour, given the energy's derivatives by its Q[1..3] and, through all else, by r.
template <class T>
DPTAB_DEVICE void push(const Task<T>& task, const Pair& pair, double r, Sloped<double> angular,
                       const double* by_q, double by_r, Forces& forces) {
  const double along =
      (by_r + angular.slope * (by_q[0] * pair.d[0] + by_q[1] * pair.d[1] + by_q[2] * pair.d[2])) / r;
  double force[3];
  for (int k = 0; k < 3; ++k) force[k] = -task.center.share * (along * pair.d[k] + angular.value * by_q[k]);
  forces.add(task.chunk.results, pair, force);
}

template <int kSums, class T>
DPTAB_DEVICE void push_neighbors(const Task<T>& task, RowPolynomials<T, kSums>& polynomials) {
  for (int first = 0; first < task.count; first += kThreads) {
    const int j = first + thread();
    Lookup lookup;
    double r = 0;
    if (j < task.count) {
      const Pair pair = task.pair(j);
      r = sqrt(pair.squared);
      lookup = look_up(task.term, pair.element, r);
    }
    Sloped<T> p[kSums] = {};
    polynomials.evaluate(lookup, p);
    Forces forces;
    if (lookup.key >= 0) {
      const Pair pair = task.pair(j);
      double by_q[3] = {}, by_r = p[0].slope;
      EnvironmentRow row{};
      if constexpr (kSums == 4) {
        row = environment_row(task.term.environment, r);
        by_r = row.radial.slope * p[0].value + row.radial.value * p[0].slope;
        for (int k = 0; k < 3; ++k) {
          by_q[k] = p[k + 1].value;
          by_r += pair.d[k] * row.angular.value * p[k + 1].slope;
        }
      }
      push(task, pair, r, row.angular, by_q, by_r, forces);
    }
    if (j - lane() < task.count) forces.finish(task.chunk, task.center.site.atom);
  }
}

// Every leg meets every leg, itself too, so that no thread needs another's sums.
template <class T>
DPTAB_DEVICE void push_legs(const Task<T>& task, RowPolynomials<T, 1>& polynomials) {
  write_legs(task);
  for (int first = 0; first < task.count; first += kThreads) {
    const PairShare share(first, task.count);
    const Leg leg = task.legs()[share.j];
    double by_q[3] = {}, by_weight = 0;
    for (int step = 0; step < task.count; step += share.teams) {
      const bool takes = share.takes(step, task.count);
      const Leg other = task.legs()[takes ? step + share.team : 0];
      Sloped<T> p[1] = {};
      polynomials.evaluate(takes ? look_up(task.term, leg, other) : Lookup{}, p);
      for (int k = 0; k < 3; ++k) by_q[k] += leg.weight * other.weight * p[0].slope * other.q[k];
      by_weight += other.weight * p[0].value;
    }
    Forces forces;
    if (share.takes(0, task.count) && leg.element >= 0) {
      const Pair pair = task.pair(share.j);
      const double r = sqrt(pair.squared);
      const EnvironmentRow row = environment_row(task.term.environment, r);
      push(task, pair, r, row.angular, by_q, task.term.switched ? by_weight * row.weight.slope : 0, forces);
    }
    forces.finish(task.chunk, task.center.site.atom);
  }
}

template <class T>
DPTAB_DEVICE void run(const ApplyForces<T>& apply) {
  if (apply.chunk.centers[block()].site.atom < 0) return;
  for_each_term(apply.chunk, apply.work, [](const Task<T>& task, auto kind) {
    constexpr TermKind kKind = decltype(kind)::value;
    differentiate_inputs<kSumsOf<kKind>>(task);
    RowPolynomials<T, kSumsOf<kKind>> polynomials(task.term);
    if constexpr (kKind == TermKind::angular) {
      push_legs(task, polynomials);
    } else {
      push_neighbors(task, polynomials);
    }
  });
}

}  // namespace dptab::gpu
