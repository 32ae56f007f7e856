#pragma once

#include <cstdint>
#include <new>
#include <vector>

#include "kernels/size.h"

namespace dptab::cpu {

// The widest vector, in values. Kernels may touch this many past the end of a row, and before its start.
inline constexpr int kSlack = 16;

template <class T>
struct CacheAligned {
  using value_type = T;
  static constexpr std::align_val_t kAlignment{64};

  CacheAligned() = default;
  template <class Other>
  CacheAligned(const CacheAligned<Other>& /*other*/) {}
  T* allocate(size_t count) {
    return static_cast<T*>(::operator new((Size(count) * sizeof(T)).get(), kAlignment));
  }
  void deallocate(T* values, size_t /*count*/) { ::operator delete(values, kAlignment); }
  bool operator==(const CacheAligned&) const = default;
};

template <class T>
using Aligned = std::vector<T, CacheAligned<T>>;

// Makes room for `count` values and the slack after them. Scratch only grows, so a steady run allocates
// nothing.
template <class Vector>
auto* room_for(Vector& values, Size count) {
  const int64_t needed = (count + kSlack).get();
  if (std::ssize(values) < needed) values.resize((Size(needed) + needed / 4).get());
  return values.data();
}

// Scratch rows, each aligned and with slack on both sides.
template <class T>
class Rows {
 public:
  // Leaves the values unspecified.
  void reshape(Size rows, Size columns) {
    // An odd number of cache lines keeps the rows of a tile out of each other's cache sets.
    constexpr int kLine = 64 / sizeof(T);
    stride_ = (Size((columns + kSlack).groups_of(kLine).get() | 1) * kLine).get();
    room_for(values_, rows * stride_ + kSlack);
  }

  int64_t stride() const { return stride_; }
  T* operator[](int64_t row) { return values_.data() + kSlack + row * stride_; }
  const T* operator[](int64_t row) const { return values_.data() + kSlack + row * stride_; }

 private:
  Aligned<T> values_;
  int64_t stride_ = 0;
};

}  // namespace dptab::cpu
