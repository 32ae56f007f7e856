#include "kernels/gpu/inputs.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace dptab::gpu {

void Rows::upload(std::span<const int> centers, std::span<const int> element_of_atom, int elements) {
  counts_.assign(elements, 0);
  for (const int atom : centers) {
    if (element_of_atom[atom] >= 0) ++counts_[element_of_atom[atom]];
  }
  std::vector<int64_t> next(elements);
  Size rows = 0;
  for (int element = 0; element < elements; ++element) {
    next[element] = rows.get();
    rows = rows + Size(counts_[element]).rounded_up_to(kGroupRows);
  }
  const std::span<int> atoms = atoms_.resize(rows);
  std::fill(atoms.begin(), atoms.end(), -1);
  for (const int atom : centers) {
    if (element_of_atom[atom] >= 0) atoms[next[element_of_atom[atom]]++] = atom;
  }
  atoms_.upload();
}

Inputs::Inputs(Gpu& gpu, const Potential& potential)
    : gpu_(gpu),
      potential_(potential),
      numbers_(gpu, "the positions"),
      elements_(gpu, "the elements"),
      listed_starts_(gpu, "the neighbour list"),
      listed_(gpu, "the neighbour list"),
      cell_counts_(gpu, "the cells"),
      cell_starts_(gpu, "the cells"),
      places_(gpu, "the binned atoms"),
      sites_(gpu, "the binned atoms"),
      rows_(gpu) {}

void Inputs::upload(const Atoms& atoms, const NeighborList& neighbors, Units units) {
  upload_numbers(atoms);
  upload_centers(atoms, neighbors.centers);
  sites_.reserve(elements_.size());
  grid_ = {};
  if (neighbors.complete) {
    lay_out_grid(atoms.positions, potential_.cutoff() * units.length);
  } else {
    upload_list(atoms, neighbors);
  }
}

void Inputs::upload_numbers(const Atoms& atoms) {
  const std::span<const double> positions = atoms.positions.values();
  const auto own =
      potential_.atom_parameters() > 0 ? atoms.atom_parameters.values() : std::span<const double>();
  double* next = numbers_.resize(Size(positions.size()) + atoms.frame_parameters.size() + own.size()).data();
  next = std::copy(positions.begin(), positions.end(), next);
  next = std::copy(atoms.frame_parameters.begin(), atoms.frame_parameters.end(), next);
  std::copy(own.begin(), own.end(), next);
  numbers_.upload();
}

void Inputs::upload_centers(const Atoms& atoms, std::span<const int> centers) {
  const auto same = [](std::span<const int> a, std::span<const int> b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  };
  if (source_.local == atoms.local && source_.first_type == atoms.first_type &&
      same(source_.types, atoms.types) && same(source_.element_of_type, atoms.element_of_type) &&
      same(source_.centers, centers)) {
    return;
  }
  source_.local = -1;
  const std::span<int> elements = elements_.resize(atoms.types.size());
  for (int64_t atom = 0; atom < std::ssize(elements); ++atom) {
    const int64_t type = int64_t{atoms.types[atom]} - atoms.first_type;
    if (type < 0 || type >= std::ssize(atoms.element_of_type)) {
      throw_fault({Fault::type, atom, atoms.types[atom]}, atoms);
    }
    elements[atom] = atoms.element_of_type[type];
  }
  for (const int atom : centers) {
    if (atom < 0 || atom >= atoms.local) throw_fault({Fault::center, 0, atom}, atoms);
  }
  elements_.upload();
  rows_.upload(centers, elements, potential_.element_count());
  const auto copy = [](std::span<const int> values) { return std::vector(values.begin(), values.end()); };
  source_ = {atoms.local, atoms.first_type, copy(atoms.types), copy(atoms.element_of_type), copy(centers)};
}

void Inputs::upload_list(const Atoms& atoms, const NeighborList& neighbors) {
  const std::span<int64_t> starts = listed_starts_.resize(Size(atoms.local) + 1);
  std::fill(starts.begin(), starts.end(), 0);
  for (const int atom : neighbors.centers) {
    if (element_of_atom()[atom] < 0) continue;
    const int count = neighbors.counts[atom];
    if (count < 0 || count > neighbors.capacity || (count > 0 && neighbors.rows[atom] == nullptr)) {
      throw_fault({Fault::count, atom, count}, atoms);
    }
    starts[atom + 1] = count;
  }
  for (int64_t atom = 0; atom < atoms.local; ++atom) starts[atom + 1] += starts[atom];
  int* next = listed_.resize(starts.back()).data();
  for (int64_t atom = 0; atom < atoms.local; ++atom) {
    for (int64_t j = 0; j < starts[atom + 1] - starts[atom]; ++j) {
      const int index = *next++ = neighbors.rows[atom][j] & neighbors.index_mask;
      if (index < 0 || index >= elements_.size()) throw_fault({Fault::index, atom, index}, atoms);
    }
  }
  listed_starts_.upload();
  listed_.upload();
}

void Inputs::lay_out_grid(const View<const double>& positions, double width) {
  // The margin outweighs the rounding of a position in cells. Without a cutoff, any width serves.
  grid_.inverse_width = width > 0 ? 1 / (width * (1 + 1e-6)) : 1;
  int* cells = grid_.cells;
  // Any number of cells gives the right neighbours, so a sample of the atoms is enough.
  for (int k = 0; k < 3; ++k) {
    double low = INFINITY, high = -INFINITY;
    for (int64_t atom = 0; atom < positions.rows(); atom += positions.rows() / 256 + 1) {
      low = std::min(low, positions[atom][k]);
      high = std::max(high, positions[atom][k]);
    }
    cells[k] = static_cast<int>(std::fmin(std::fmax((high - low) * grid_.inverse_width + 2, 3), 1024));
  }
  while (cell_count() > std::max<int64_t>(27, elements_.size())) {
    int& most = *std::max_element(cells, cells + 3);
    most = std::max(3, most / 2);
  }
  grid_.counts = cell_counts_.reserve(cell_count());
  grid_.starts = cell_starts_.reserve(cell_count());
  places_.reserve(elements_.size());
}

void Inputs::place_sites(Report* report) {
  const auto launch = [&](Bin::Phase phase, int64_t items) {
    gpu_.launch(Bin{phase, narrow(items, "atoms"), numbers_.device(), elements_.device(), grid_,
                    places_.data(), sites_.data(), report},
                Size(items).groups_of(kThreads));
  };
  if (grid_.counts != nullptr) {
    gpu_.zero(grid_.counts, cell_count());
    launch(Bin::count, elements_.size());
    launch(Bin::reserve, cell_count());
  }
  launch(Bin::place, elements_.size());
}

FindNeighbors Inputs::search(const Chunk& chunk, const int* atoms) const {
  return {chunk,
          atoms,
          numbers_.device(),
          elements_.device(),
          grid_,
          listed_starts_.device(),
          listed_.device(),
          potential_.cutoff(),
          potential_.training_distance()};
}

}  // namespace dptab::gpu
