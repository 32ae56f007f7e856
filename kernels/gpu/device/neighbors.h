#pragma once

#include "kernels/gpu/device/pairs.h"

// Binning, the search for neighbours, and the choice among them.
namespace dptab::gpu {

DPTAB_DEVICE Site site_of(const double* positions, const int* elements, int atom) {
  const double* position = positions + int64_t{atom} * 3;
  return {{position[0], position[1], position[2]}, elements[atom], atom};
}

DPTAB_DEVICE Pack<int, 4> coordinates_of(const Grid& grid, const Site& site) {
  constexpr double kFarthest = 1e9;  // beyond it, atoms share cells
  Pack<int, 4> coordinates{};
  for (int k = 0; k < 3; ++k) {
    const double cells = fmin(fmax(floor(site.position[k] * grid.inverse_width), -kFarthest), kFarthest);
    const int wrapped = static_cast<int>(cells) % grid.cells[k];
    coordinates[k] = wrapped < 0 ? wrapped + grid.cells[k] : wrapped;
  }
  return coordinates;
}

// One of the 27 cells around the given one, which is number 13.
DPTAB_DEVICE int cell_near(const Grid& grid, const Pack<int, 4>& coordinates, int which = 13) {
  int cell = 0;
  for (int k = 0; k < 3; ++k, which /= 3) {
    const int moved = coordinates[k] + which % 3 - 1;
    cell = cell * grid.cells[k] + (moved < 0 ? grid.cells[k] - 1 : moved == grid.cells[k] ? 0 : moved);
  }
  return cell;
}

DPTAB_DEVICE void run(const Bin& bin) {
  if (thread_in_grid() >= bin.items) return;
  const int item = static_cast<int>(thread_in_grid());
  const Grid& grid = bin.grid;
  if (bin.phase == Bin::reserve) {
    grid.starts[item] = atomicAdd(&bin.report->placed, grid.counts[item]);
    return;
  }
  const Site site = site_of(bin.positions, bin.elements, item);
  // Such an atom gets some cell, and is nobody's neighbour.
  for (const double x : site.position) {
    if (!is_finite(x)) record_fault(*bin.report, Fault::position, item, 0);
  }
  if (grid.counts == nullptr) {
    bin.sites[item] = site;
  } else if (site.element >= 0) {
    const int cell = cell_near(grid, coordinates_of(grid, site));
    if (bin.phase == Bin::count) {
      bin.places[item] = atomicAdd(&grid.counts[cell], 1);
    } else {
      bin.sites[grid.starts[cell] + bin.places[item]] = site;
    }
  }
}

// Lists the sites within the cutoff, as far as they fit. Returns their number.
DPTAB_DEVICE int gather(const FindNeighbors& find, const Site& center, int* sites) {
  int& found = shared<FindNeighbors::Shared>().found;
  if (thread() == 0) found = 0;
  barrier();
  const bool binned = find.grid.counts != nullptr;
  const auto consider = [&](int site) {
    const Pair pair = pair_of(find.chunk, center, site);
    if (pair.element < 0 || !(pair.squared <= find.cutoff * find.cutoff)) return;
    if (binned && pair.atom == center.atom) return;
    const int place = atomicAdd(&found, 1);
    if (place < find.chunk.capacity) sites[place] = site;
  };
  if (binned) {
    const Pack<int, 4> coordinates = coordinates_of(find.grid, center);
    constexpr int kTeam = 8;  // threads for each cell
    for (int which = thread() / kTeam; which < 27; which += kThreads / kTeam) {
      const int cell = cell_near(find.grid, coordinates, which);
      const int start = find.grid.starts[cell], count = find.grid.counts[cell];
      for (int i = thread() % kTeam; i < count; i += kTeam) consider(start + i);
    }
  } else {
    const int64_t end = find.listed_starts[center.atom + 1];
    for (int64_t i = find.listed_starts[center.atom] + thread(); i < end; i += kThreads) {
      consider(find.listed[i]);
    }
  }
  barrier();
  return found;
}

// Whether the recipe serves this centre. If so, its close neighbours are reported.
DPTAB_DEVICE bool inspect(const FindNeighbors& find, const Site& center, const int* sites, int count) {
  const Chunk& chunk = find.chunk;
  const double* closest = chunk.recipes[center.element].closest;
  double nearest = INFINITY;
  Counter close = 0;
  bool unserved = false;
  for (int j = thread(); j < count; j += kThreads) {
    const Pair pair = pair_of(chunk, center, sites[j]);
    const double r = sqrt(pair.squared);
    if (r < limits::kContact) record_fault(*chunk.results.report, Fault::contact, center.atom, pair.atom);
    unserved |= r < closest[pair.element];
    close += r < find.training_distance;
    nearest = least(nearest, r);
  }
  if (any_thread(unserved)) return false;
  Report::Bank& bank = bank_of(chunk, block());
  if (close > 0) atomicAdd(&bank.close_neighbors, close);
  nearest = warp_minimum(nearest);
  if (lane() == 0) atomicMax(&bank.closest, ~__builtin_bit_cast(Counter, nearest));
  return true;
}

// Whether a neighbour within the selection's cutoff is near enough to get a slot.
DPTAB_DEVICE bool gets_slot(const Chunk& chunk, const DeviceSelection& selection, const Site& center,
                            const Pair& pair, const int* sites, int count) {
  int ahead = 0, alike = 0;
  for (int k = 0; k < count; ++k) {
    const Pair other = pair_of(chunk, center, sites[k]);
    if (other.atom == pair.atom) continue;
    const bool nearer = other.squared == pair.squared ? other.atom < pair.atom : other.squared < pair.squared;
    ahead += nearer;
    alike += nearer && other.element == pair.element;
  }
  return ahead < selection.total && alike < selection.most[pair.element];
}

// Fills `list` from the `count` sites. Returns how many neighbours the selection's limits cost.
DPTAB_DEVICE int select(const Chunk& chunk, const DeviceSelection& selection, const Site& center,
                        const int* sites, int count, const List& list) {
  auto& memory = shared<FindNeighbors::Shared>();
  int within = 0;
  // Mostly all fit, and nothing needs ranking.
  for (bool ranked = false;; ranked = true) {
    if (thread() == 0) memory.kept = 0;
    for (int b = thread(); b < chunk.elements; b += kThreads) memory.by_element[b] = 0;
    barrier();
    bool crowded = false;
    for (int j = thread(); j < count; j += kThreads) {
      const Pair pair = pair_of(chunk, center, sites[j]);
      if (pair.squared > selection.cutoff * selection.cutoff) continue;
      if (ranked && !gets_slot(chunk, selection, center, pair, sites, count)) continue;
      const int place = atomicAdd(&memory.kept, 1);
      const int alike = atomicAdd(&memory.by_element[pair.element], 1);
      list.sites[place] = sites[j];
      crowded |= place >= selection.total || alike >= selection.most[pair.element];
    }
    crowded = any_thread(crowded);
    const int kept = memory.kept;
    barrier();
    if (!ranked) within = kept;
    if (crowded && !ranked) continue;
    if (thread() == 0) *list.count = kept;
    return within - kept;
  }
}

// Fills the row's lists, or returns false if the centre cannot be evaluated in this pass.
DPTAB_DEVICE bool fill_lists(const FindNeighbors& find, const Site& center) {
  const Chunk& chunk = find.chunk;
  Report& report = *chunk.results.report;
  int* sites = list_of(chunk, chunk.lists - 1).sites;
  const int count = gather(find, center, sites);
  if (count > chunk.capacity) {
    if (thread() == 0) atomicMax(&report.needed_capacity, count);
    return false;
  }
  if (!inspect(find, center, sites, count)) {
    if (thread() == 0) chunk.results.deferred[atomicAdd(&report.deferred, 1)] = center.atom;
    return false;
  }
  const DeviceRecipe& recipe = chunk.recipes[center.element];
  int dropped = 0;
  for (int s = 0; s < recipe.selection_count; ++s) {
    const int lost = select(chunk, recipe.selections[s], center, sites, count, list_of(chunk, s));
    dropped = lost > dropped ? lost : dropped;
  }
  if (dropped > 0 && thread() == 0) {
    atomicAdd(&bank_of(chunk, block()).crowded_atoms, Counter{1});
    atomicAdd(&bank_of(chunk, block()).dropped_neighbors, Counter(dropped));
  }
  return true;
}

DPTAB_DEVICE void run(const FindNeighbors& find) {
  const int atom = find.atoms[block()];
  Center center{{{}, -1, -1}, 0, 1};
  if (atom >= 0) {
    center.site = site_of(find.positions, find.elements, atom);
    center.energy = find.chunk.recipes[center.site.element].bias;
    if (!fill_lists(find, center.site)) center.site.atom = -1;
  }
  if (thread() == 0) find.chunk.centers[block()] = center;
}

}  // namespace dptab::gpu
