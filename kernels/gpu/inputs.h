#pragma once

#include <vector>

#include "kernels/gpu/gpu.h"

namespace dptab::gpu {

// Centres in the order in which the kernels take them: by element, each filling whole groups.
class Rows {
 public:
  explicit Rows(Gpu& gpu) : atoms_(gpu, "the list of centres") {}

  // Centres without an element are left out.
  void upload(std::span<const int> centers, std::span<const int> element_of_atom, int elements);

  const int* atoms() const { return atoms_.device(); }  // -1 in an idle row
  int64_t size() const { return atoms_.size(); }
  const std::vector<int64_t>& centers_by_element() const { return counts_; }

 private:
  Mirror<int> atoms_;
  std::vector<int64_t> counts_;
};

// The caller's atoms on the device. Elements and centres go up only when they change. Kernels check the
// positions, and the host all else.
class Inputs {
 public:
  Inputs(Gpu& gpu, const Potential& potential);

  void upload(const Atoms& atoms, const NeighborList& neighbors, Units units);

  // Fills the sites, in cells unless the caller's list is needed. `report` must be zero.
  void place_sites(Report* report);

  const Rows& rows() const { return rows_; }
  std::span<const int> element_of_atom() const { return elements_.host(); }
  const Site* sites() const { return sites_.data(); }
  const double* parameters() const { return numbers_.device() + 3 * elements_.size(); }

  // The arguments for finding the neighbours of `atoms`, one to a row.
  FindNeighbors search(const Chunk& chunk, const int* atoms) const;

 private:
  // What the elements and the rows were made from.
  struct Source {
    int64_t local = -1;  // -1 if they are not valid
    int first_type = 0;
    std::vector<int> types, element_of_type, centers;
  };

  void upload_numbers(const Atoms& atoms);
  void upload_centers(const Atoms& atoms, std::span<const int> centers);
  void upload_list(const Atoms& atoms, const NeighborList& neighbors);
  void lay_out_grid(const View<const double>& positions, double width);
  int cell_count() const { return grid_.cells[0] * grid_.cells[1] * grid_.cells[2]; }

  Gpu& gpu_;
  const Potential& potential_;
  Mirror<double> numbers_;  // positions, frame parameters, atom parameters
  Mirror<int> elements_;
  Mirror<int64_t> listed_starts_;
  Mirror<int> listed_;
  Buffer<int> cell_counts_;
  Buffer<int> cell_starts_;
  Buffer<int> places_;
  Buffer<Site> sites_;
  Grid grid_{};
  Rows rows_;
  Source source_;
};

}  // namespace dptab::gpu
