#include "kernels/cpu/worker.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/cpu/shake.h"

namespace dptab::cpu {
namespace {

double cutoff_of(const Element& element, const Recipe& recipe) {
  double cutoff = element.short_range ? element.short_range->selection.cutoff : 0;
  for (const Part& part : recipe.parts) {
    for (const Term& term : part.terms) cutoff = std::max(cutoff, term.selection.cutoff);
  }
  return cutoff;
}

// A row is too short for the processor to see it coming. A damaged one is reported when its turn comes.
void fetch_row(const NeighborList& list, int center) {
  const int* row = list.rows[center];
  const int count = list.counts[center];
  if (!row || count > list.capacity) return;
  for (int entry = 0; entry < std::min(count, 512); entry += 16) __builtin_prefetch(row + entry);
}

void add(Virial& sum, const Virial& virial) {
  for (int pq = 0; pq < 9; ++pq) sum[pq] += virial[pq];
}

void add(Totals& sum, const Totals& totals) {
  sum.energy += totals.energy;
  add(sum.virial, totals.virial);
  sum.crowded_atoms += totals.crowded_atoms;
  sum.dropped_neighbors += totals.dropped_neighbors;
  sum.close_neighbors += totals.close_neighbors;
  sum.closest = std::min(sum.closest, totals.closest);
}

}  // namespace

template <class T>
Fault Worker<T>::run(const Block<T>& block, Step& step) {
  clock.start();
  if (const Fault fault = gather(block, step); fault.kind) return fault;
  const std::optional<ShortRange>& short_range = block.element->short_range;
  if (short_range) {
    if (const Fault fault = blend_.weigh(*short_range, short_pairs_, centers_, shares_); fault.kind)
      return fault;
  }
  clock.lap(StageClock::neighbors);
  evaluate(block, step.atoms, nullptr);
  drop_strays(*block.element);
  if (short_range) blend_.blend(*short_range, short_pairs_, energies_);
  const Fault fault = flush(block, step);
  clock.lap(StageClock::forces);
  return fault;
}

template <class T>
Trial Worker<T>::attempt(const Block<T>& block, const Step& step) {
  if (const Fault fault = gather(block, step); fault.kind) throw_fault(fault, step.atoms);
  for (size_t index = 0; const Part& part : block.recipe->parts) {
    for (const Term& term : part.terms)
      shake(block.recipe->closest, term.selection.cutoff, states_[index++].pairs);
  }
  Trial trial;
  evaluate(block, step.atoms, block.tuned->empty() ? &trial : nullptr);
  trial.results = energies_;
  for (const TermState<T>& state : states_) {
    const Pairs& pairs = state.pairs;
    for (int center = 0; center < pairs.centers(); ++center) {
      for (const Aligned<double>& gradient : pairs.gradient) {
        const auto first = gradient.begin() + pairs.begin(center);
        const auto last = gradient.begin() + pairs.end(center);
        trial.results.insert(trial.results.end(), first, last);
        trial.results.push_back(std::accumulate(first, last, 0.0));
      }
    }
  }
  return trial;
}

template <class T>
Fault Worker<T>::gather(const Block<T>& block, const Step& step) {
  size_t terms = 0;
  for (const Part& part : block.recipe->parts) terms += part.terms.size();
  if (state_storage_.size() < terms) state_storage_.resize(terms);
  states_ = std::span(state_storage_).first(terms);
  for (TermState<T>& state : states_) state.pairs.clear(step.potential.element_count());
  short_pairs_.clear(step.potential.element_count());
  centers_.clear();
  deferred_.clear();
  totals_ = {};

  const double cutoff = cutoff_of(*block.element, *block.recipe);
  for (const int& center : block.centers) {
    if (&center != &block.centers.back()) fetch_row(step.neighbors, (&center)[1]);
    if (const Fault fault =
            kernels_.find(step.sites, step.neighbors, center, cutoff, block.recipe->closest, surroundings_);
        fault.kind)
      return fault;
    if (!surroundings_.is_clear) {
      deferred_.push_back(center);
      continue;
    }
    centers_.push_back(center);
    int dropped = 0;
    const auto select = [&](const Selection& selection, Pairs& pairs) {
      dropped = std::max(dropped, kernels_.select(step.sites, selection, surroundings_, pairs));
    };
    for (size_t index = 0; const Part& part : block.recipe->parts) {
      for (const Term& term : part.terms) select(term.selection, states_[index++].pairs);
    }
    if (block.element->short_range) select(block.element->short_range->selection, short_pairs_);
    totals_.crowded_atoms += dropped > 0;
    totals_.dropped_neighbors += dropped;
    totals_.close_neighbors += surroundings_.count_within(step.potential.training_distance());
    totals_.closest = std::min(totals_.closest, surroundings_.nearest);
  }
  if (block.is_repeat) totals_ = {};
  energies_.assign(centers_.size(), block.recipe->bias);
  shares_.assign(centers_.size(), 1);
  net_.strays.assign(centers_.size(), false);
  return {};
}

// Adds the recipe's energies to energies_, and leaves its gradients in the pairs.
template <class T>
void Worker<T>::evaluate(const Block<T>& block, const Atoms& atoms, Trial* trial) {
  for (size_t index = 0, first = 0; index < block.plain->size() && !centers_.empty(); ++index) {
    const PackedPart<T>& plain = (*block.plain)[index];
    const PackedPart<T>& tuned = block.tuned->empty() ? plain : (*block.tuned)[index];
    const std::span<const PackedTerm<T>> terms = tuned.terms.empty() ? plain.terms : tuned.terms;
    const PackedNet<T>& net = tuned.net.empty() ? plain.net : tuned.net;
    const std::span<TermState<T>> states = states_.subspan(first, terms.size());
    first += terms.size();

    feed(*plain.source, net.front(), terms, states, atoms);
    clock.lap(StageClock::tables);
    net_.samples = trial ? &trial->layers.emplace_back() : nullptr;
    kernels_.fit(*plain.source, net, shares_, net_, inputs_, energies_);
    for (const PackedLayer<T>& layer : net)
      clock.fitting_operations +=
          static_cast<double>(centers_.size()) * (terms.empty() ? 2 : 4) * layer.multiplications();
    clock.lap(StageClock::fitting);
    for (size_t term = 0; term < terms.size(); ++term)
      kernels_.pull(terms[term], states[term], net.front().runs[term], samples_, inputs_);
    clock.lap(StageClock::tables_back);
  }
}

template <class T>
void Worker<T>::feed(const Part& part, const PackedLayer<T>& first, std::span<const PackedTerm<T>> terms,
                     std::span<TermState<T>> states, const Atoms& atoms) {
  const int64_t rows = std::ssize(centers_);
  const int64_t parameters = first.source->weights.rows - part.features;
  inputs_.fine.reshape(rows + 1, first.fine.inputs());
  inputs_.coarse.reshape(rows + 1, Size(first.coarse.inputs()) + first.thin.inputs());
  for (size_t term = 0; term < terms.size(); ++term) {
    kernels_.describe(terms[term], states[term], samples_);
    kernels_.feed(terms[term], states[term], first, term, samples_, inputs_);
  }
  for (int64_t row = 0; parameters > 0 && row < rows; ++row) {
    T* next = std::copy(atoms.frame_parameters.begin(), atoms.frame_parameters.end(),
                        inputs_.fine[row] + first.fine.inputs() - parameters);
    const int64_t own = parameters - std::ssize(atoms.frame_parameters);
    if (own > 0) std::copy_n(atoms.atom_parameters[centers_[row]].begin(), own, next);
  }
}

// A centre for which the tuned recipe does not hold adds nothing now, and runs again later.
template <class T>
void Worker<T>::drop_strays(const Element& element) {
  strays_.clear();
  for (int index = 0; index < std::ssize(centers_); ++index) {
    if (!net_.strays[index]) continue;
    strays_.push_back(centers_[index]);
    energies_[index] = -element.bias;
    if (element.short_range) blend_.drop(short_pairs_, index);
    for (TermState<T>& state : states_) {
      for (Aligned<double>& gradient : state.pairs.gradient)
        std::fill(gradient.begin() + state.pairs.begin(index), gradient.begin() + state.pairs.end(index), 0);
    }
  }
}

template <class T>
Fault Worker<T>::flush(const Block<T>& block, Step& step) {
  const Element& element = *block.element;
  for (size_t index = 0; index < centers_.size(); ++index) {
    totals_.energy += energies_[index] += element.bias;
    if (!std::isfinite(totals_.energy)) return {Fault::energy, centers_[index]};
  }
  const auto for_each_pairs = [&](auto work) {
    for (const TermState<T>& state : states_) work(state.pairs);
    if (element.short_range) work(short_pairs_);
  };
  for_each_pairs([&](const Pairs& pairs) { add(totals_.virial, kernels_.virial(pairs)); });
  // Every gradient is in the virial.
  if (!std::isfinite(std::accumulate(totals_.virial.begin(), totals_.virial.end(), 0.0)))
    return {Fault::energy, centers_.front()};

  const std::lock_guard lock(step.mutex);
  for_each_pairs([&](const Pairs& pairs) { add_forces(pairs, centers_, step.outputs, step.units); });
  if (element.short_range && element.short_range->shares_virial)
    blend_.share_virial(short_pairs_, centers_, step.outputs, step.units);
  for (size_t index = 0; !step.outputs.energies.empty() && index < centers_.size(); ++index) {
    step.outputs.energies[centers_[index]] += step.units.energy * energies_[index];
  }
  add(step.totals, totals_);
  step.deferred.insert(step.deferred.end(), deferred_.begin(), deferred_.end());
  step.strays.insert(step.strays.end(), strays_.begin(), strays_.end());
  return {};
}

template class Worker<float>;
template class Worker<double>;

}  // namespace dptab::cpu
