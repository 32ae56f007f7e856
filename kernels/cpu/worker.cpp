#include "kernels/cpu/worker.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace dptab::cpu {
namespace {

double cutoff_of(const Element& element, const Recipe& recipe) {
  double cutoff = element.short_range ? element.short_range->selection.cutoff : 0;
  for (const Part& part : recipe.parts) {
    for (const Term& term : part.terms) cutoff = std::max(cutoff, term.selection.cutoff);
  }
  return cutoff;
}

// Counted as operations in T, of which one in float32 costs half.
template <class T>
double operations_of(const PackedPart<T>& part) {
  double weights = -0.25 * part.faint * static_cast<double>(part.layers.front().source->weights.columns);
  for (const Layer& layer : part.source->hidden) weights += static_cast<double>(layer.weights.values.size());
  return (part.terms.empty() ? 2 : 4) * weights;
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
  energies_.assign(centers_.size(), block.recipe->bias);
  shares_.assign(centers_.size(), 1);
  if (short_range) {
    if (const Fault fault = blend_.weigh(*short_range, short_pairs_, centers_, shares_); fault.kind)
      return fault;
  }
  clock.lap(StageClock::neighbors);
  for (size_t first = 0; const PackedPart<T>& part : *block.packed) {
    if (!centers_.empty()) evaluate(part, states_.subspan(first, part.terms.size()), step.atoms);
    first += part.terms.size();
  }
  if (short_range) blend_.blend(*short_range, short_pairs_, energies_);
  const Fault fault = flush(*block.element, step);
  clock.lap(StageClock::forces);
  return fault;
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
  for (const int center : block.centers) {
    if (const Fault fault = surroundings_.find(step.sites, step.neighbors, center, cutoff); fault.kind)
      return fault;
    if (!surroundings_.clear_of(block.recipe->closest)) {
      deferred_.push_back(center);
      continue;
    }
    centers_.push_back(center);
    int dropped = 0;
    const auto select = [&](const Selection& selection, Pairs& pairs) {
      dropped = std::max(dropped, surroundings_.select(step.sites, selection, pairs));
    };
    for (size_t index = 0; const Part& part : block.recipe->parts) {
      for (const Term& term : part.terms) select(term.selection, states_[index++].pairs);
    }
    if (block.element->short_range) select(block.element->short_range->selection, short_pairs_);
    totals_.crowded_atoms += dropped > 0;
    totals_.dropped_neighbors += dropped;
    totals_.close_neighbors += surroundings_.count_within(step.potential.training_distance());
    totals_.closest = std::min(totals_.closest, surroundings_.nearest());
  }
  return {};
}

template <class T>
void Worker<T>::evaluate(const PackedPart<T>& part, std::span<TermState<T>> states, const Atoms& atoms) {
  const int64_t rows = std::ssize(centers_);
  const int64_t parameters = part.source->hidden.front().weights.rows - part.source->features;
  inputs_.first_faint = part.source->first_faint;
  inputs_.strong = part.strong;
  inputs_.values.reshape(rows + 1, Size(part.source->features) + parameters);
  inputs_.faint.reshape(rows + 1, part.faint);
  for (size_t index = 0; index < states.size(); ++index)
    kernels_.describe(part.terms[index], states[index], samples_, inputs_);
  for (int64_t row = 0; parameters > 0 && row < rows; ++row) {
    T* next = std::copy(atoms.frame_parameters.begin(), atoms.frame_parameters.end(),
                        inputs_.values[row] + part.source->features);
    const int64_t own = parameters - std::ssize(atoms.frame_parameters);
    if (own > 0) std::copy_n(atoms.atom_parameters[centers_[row]].begin(), own, next);
  }
  clock.lap(StageClock::tables);
  kernels_.fit(part, shares_, net_, inputs_, energies_);
  clock.lap(StageClock::fitting);
  clock.fitting_operations += static_cast<double>(rows) * operations_of(part);
  for (size_t index = 0; index < states.size(); ++index)
    kernels_.pull(part.terms[index], states[index], samples_, inputs_);
  clock.lap(StageClock::tables_back);
}

template <class T>
Fault Worker<T>::flush(const Element& element, Step& step) {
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
  return {};
}

template class Worker<float>;
template class Worker<double>;

}  // namespace dptab::cpu
