// From a centre's row of the neighbour list to the pairs of a selection.

#include <algorithm>
#include <cmath>

#include "kernels/cpu/neighbors.h"
#include "kernels/limits.h"

#if defined(DPTAB_CPU_NEIGHBORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef DPTAB_CPU_NEIGHBORS_INL_H
#undef DPTAB_CPU_NEIGHBORS_INL_H
#else
#define DPTAB_CPU_NEIGHBORS_INL_H
#endif

#include "kernels/cpu/multiply-inl.h"

HWY_BEFORE_NAMESPACE();
namespace dptab::cpu::HWY_NAMESPACE {

using Doubles = hn::Vec<Tag<double>>;
using Keys = hn::Vec<Tag<uint64_t>>;

#if HWY_TARGET != HWY_SCALAR
// Two numbers of every other atom's site.
template <class D, class Index>
HWY_INLINE hn::Vec<D> load_halves(D d, const double* first_site, const Index* atoms) {
  if constexpr (hn::MaxLanes(D()) == 2) {
    return hn::Load(d, first_site + int64_t{4} * static_cast<uint32_t>(*atoms));
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_halves(half, first_site, atoms + hn::MaxLanes(half)),
                       load_halves(half, first_site, atoms));
  }
}
#endif

// A vector of atoms as a centre sees them. `atoms` are valid indices or keys.
struct Seen {
  template <class Index>
  HWY_INLINE Seen(const Site* sites, const Index* atoms, const Site& center) {
    const Tag<double> tag;
#if HWY_TARGET == HWY_SCALAR
    const Site& site = sites[static_cast<uint32_t>(*atoms)];
    d[0] = hn::Set(tag, site.x);
    d[1] = hn::Set(tag, site.y);
    d[2] = hn::Set(tag, site.z);
    keys = hn::Set(Tag<uint64_t>(), site.key);
#else
    const Doubles xy[2] = {load_halves(tag, &sites->x, atoms), load_halves(tag, &sites->x, atoms + 1)};
    const Doubles z_key[2] = {load_halves(tag, &sites->z, atoms), load_halves(tag, &sites->z, atoms + 1)};
    d[0] = hn::InterleaveLower(tag, xy[0], xy[1]);
    d[1] = hn::InterleaveUpper(tag, xy[0], xy[1]);
    d[2] = hn::InterleaveLower(tag, z_key[0], z_key[1]);
    keys = hn::BitCast(Tag<uint64_t>(), hn::InterleaveUpper(tag, z_key[0], z_key[1]));
#endif
    d[0] = hn::Sub(d[0], hn::Set(tag, center.x));
    d[1] = hn::Sub(d[1], hn::Set(tag, center.y));
    d[2] = hn::Sub(d[2], hn::Set(tag, center.z));
  }

  HWY_INLINE Doubles r2() const {
    return hn::MulAdd(d[2], d[2], hn::MulAdd(d[1], d[1], hn::Mul(d[0], d[0])));
  }

  Doubles d[3];
  Keys keys;
};

// Copies those for which keeps(r2, keys) holds; `to` may be `from`. It must not hold at an infinite distance.
template <class Keeps>
HWY_INLINE void keep(const Nearby& from, Nearby& to, Keeps keeps) {
  const int64_t count = from.count;
  to.reserve(count);
  const double* from_r2 = from.r2.data();
  const uint64_t* from_keys = from.keys.data();
  double* to_r2 = to.r2.data();
  uint64_t* to_keys = to.keys.data();
  int64_t kept = 0;
  for (int64_t at = 0; at < count; at += kLanes<double>) {
    const Doubles r2 = hn::Load(Tag<double>(), from_r2 + at);
    const Keys keys = hn::Load(Tag<uint64_t>(), from_keys + at);
    const auto chosen = keeps(r2, keys);
    hn::StoreU(hn::Compress(keys, hn::RebindMask(Tag<uint64_t>(), chosen)), Tag<uint64_t>(), to_keys + kept);
    hn::StoreU(hn::Compress(r2, chosen), Tag<double>(), to_r2 + kept);
    kept += hn::CountTrue(Tag<double>(), chosen);
  }
  to.count = kept;
  hn::StoreU(hn::Set(Tag<double>(), INFINITY), Tag<double>(), to_r2 + kept);
}

// Those with low < r2 <= high.
HWY_INLINE void keep_between(const Nearby& from, Nearby& to, double low, double high) {
  keep(from, to, [&](Doubles r2, Keys /*keys*/) HWY_ATTR {
    return hn::And(hn::Gt(r2, hn::Set(Tag<double>(), low)), hn::Le(r2, hn::Set(Tag<double>(), high)));
  });
}

// Keeps `staying` of those within `reach`, which are more. Equal distances go to the lower atom index.
HWY_NOINLINE void keep_nearest(const Nearby& from, Nearby& to, int64_t staying, double reach,
                               Surroundings& scratch) {
  // Up to `low` all stay, and beyond `high` none. Sorting is much slower than counting.
  double low = -1, high = reach * reach;
  int64_t to_low = 0, to_high = from.count;
  for (int tries = 0; tries < 8 && to_low < staying; ++tries) {
    const double share =
        (static_cast<double>(staying - to_low) + 0.5) / static_cast<double>(to_high - to_low + 1);
    const double limit = low + (high - low) * share;
    int64_t count = 0;
    for (int64_t at = 0; at < from.count; at += kLanes<double>)
      count += hn::CountTrue(Tag<double>(),
                             hn::Le(hn::Load(Tag<double>(), &from.r2[at]), hn::Set(Tag<double>(), limit)));
    (count <= staying ? low : high) = limit;
    (count <= staying ? to_low : to_high) = count;
  }
  scratch.undecided.clear();
  for (int64_t at = 0; to_low < staying && at < from.count; ++at) {
    if (from.r2[at] > low && from.r2[at] <= high) scratch.undecided.push_back({from.r2[at], from.keys[at]});
  }
  keep_between(from, to, -1, low);
  if (to_low < staying) scratch.add_nearest_undecided(to, staying);
}

inline Fault find_neighbors(std::span<const Site> sites, const NeighborList& list, int center, double cutoff,
                            std::span<const double> closest, Surroundings& result) {
  const int count = list.counts[center];
  const int* row = list.rows[center];
  if (count < 0 || count > list.capacity || (count > 0 && !row)) return {Fault::count, center, count};
  uint32_t* atoms = room_for(result.listed, count);
  const uint32_t mask = list.index_mask;
  uint32_t highest = 0;
#pragma omp simd reduction(max : highest)
  for (int entry = 0; entry < count; ++entry) {
    atoms[entry] = row[entry] & mask;
    highest = atoms[entry] > highest ? atoms[entry] : highest;
  }
  if (highest >= sites.size()) return {Fault::index, center, static_cast<int>(highest)};
  std::fill_n(atoms + count, kLanes<double>, center);

  const Tag<double> d;
  const Site here = result.center = sites[center];
  Nearby& found = result.found;
  found.reserve(found.count = count);
  double* squares = found.r2.data();
  uint64_t* keys = found.keys.data();
  for (int64_t entry = 0; entry < count; entry += kLanes<double>) {
    const Seen seen(sites.data(), atoms + entry, here);
    hn::Store(seen.r2(), d, squares + entry);
    hn::Store(seen.keys, Tag<uint64_t>(), keys + entry);
  }
  hn::StoreU(hn::Set(d, INFINITY), d, squares + count);
  keep(found, found,
       [&](Doubles r2, Keys /*keys*/) HWY_ATTR { return hn::Le(r2, hn::Set(d, cutoff * cutoff)); });
  result.cutoff = cutoff;

  Doubles least = hn::Set(d, INFINITY);
  for (int64_t at = 0; at < found.count; at += kLanes<double>)
    least = hn::Min(least, hn::Load(d, &found.r2[at]));
  const double nearest = hn::GetLane(hn::MinOfLanes(d, least));
  result.nearest = std::sqrt(nearest);
  if (nearest < limits::kContact * limits::kContact)
    return {Fault::contact, center,
            atom_of(found.keys[std::ranges::find(found.r2, nearest) - found.r2.begin()])};

  result.is_clear = true;
  if (const double largest = std::ranges::max(closest); result.nearest < largest) {
    Nearby& close = result.of_element;
    keep_between(found, close, -1, largest * largest);
    for (int64_t at = 0; at < close.count; ++at)
      result.is_clear &= close.r2[at] >= std::pow(closest[element_of(close.keys[at])], 2);
  }
  return {};
}

HWY_INLINE void append_pairs(const Site* sites, const Site& own, Nearby& neighbors, Pairs& pairs) {
  const Site center = own;  // a copy, which the stores below cannot alias
  const Tag<double> d;
  const int64_t first = pairs.size();
  const int64_t count = neighbors.count;
  pairs.starts.push_back(first + count);
  const Size size = pairs.size();
  int* atoms = room_for(pairs.atoms, size) + first;
  double* r = room_for(pairs.r, size) + first;
  double* along[3];
  for (int p = 0; p < 3; ++p) along[p] = room_for(pairs.d[p], size) + first;
  uint64_t* keys = neighbors.keys.data();
  std::fill_n(keys + count, kLanes<double>, center.key);
  for (int64_t at = 0; at < count; at += kLanes<double>) {
    const Seen seen(sites, keys + at, center);
    DPTAB_UNROLL for (int p = 0; p < 3; ++p) hn::StoreU(seen.d[p], d, along[p] + at);
    hn::StoreU(hn::Sqrt(seen.r2()), d, r + at);
    const hn::Rebind<uint32_t, Tag<double>> narrow;
    hn::StoreU(hn::TruncateTo(narrow, seen.keys), narrow, reinterpret_cast<uint32_t*>(atoms + at));
  }
  std::fill_n(r + count, kSlack, 1);
}

inline int select_neighbors(std::span<const Site> sites, const Selection& selection, Surroundings& around,
                            Pairs& pairs) {
  Nearby* within = &around.found;
  if (selection.cutoff < around.cutoff) {
    keep_between(*within, around.selected, -1, selection.cutoff * selection.cutoff);
    within = &around.selected;
  }
  const int64_t all = pairs.size() + within->count;
  if (within->count > selection.total) {
    keep_nearest(*within, around.selected, selection.total, selection.cutoff, around);
    within = &around.selected;
  }
  for (size_t element = 0; element < selection.most.size(); ++element) {
    Nearby* own = selection.most.size() == 1 ? within : &around.of_element;
    if (own != within) {
      keep(*within, *own, [&](Doubles r2, Keys keys) HWY_ATTR {
        const auto same = hn::Eq(hn::ShiftRight<32>(keys), hn::Set(Tag<uint64_t>(), element));
        return hn::And(hn::RebindMask(Tag<double>(), same), hn::Lt(r2, hn::Set(Tag<double>(), INFINITY)));
      });
    }
    if (own->count > selection.most[element]) {
      keep_nearest(*own, around.of_element, selection.most[element], selection.cutoff, around);
      own = &around.of_element;
    }
    append_pairs(sites.data(), around.center, *own, pairs);
  }
  return static_cast<int>(all - pairs.size());
}

}  // namespace dptab::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
