#pragma once

#include <concepts>
#include <cstdint>

#include "kernels/error.h"
#include "kernels/host_device.h"

namespace dptab {

// A count, extent or offset in 0 .. 2^63 - 1. A result outside that range is invalid, as is all that is
// computed from it, so one check at the end covers a whole expression.
class Size {
 public:
  template <std::integral Integer>
  DPTAB_SHARED constexpr Size(Integer count) : count_(static_cast<int64_t>(count)) {}

  DPTAB_SHARED constexpr bool valid() const { return count_ >= 0; }

  // An invalid size throws on the host, stops a GPU kernel, and does not compile in a constant expression.
  DPTAB_SHARED constexpr int64_t get() const {
    if (!valid()) refuse();
    return count_;
  }

  friend DPTAB_SHARED constexpr Size operator+(Size a, Size b) {
    return a.valid() && b.valid() && a.count_ <= INT64_MAX - b.count_ ? a.count_ + b.count_ : -1;
  }
  friend DPTAB_SHARED constexpr Size operator*(Size a, Size b) {
    if (!a.valid() || !b.valid()) return -1;
    const bool fits = (a.count_ | b.count_) <= INT32_MAX || b.count_ == 0 || a.count_ <= INT64_MAX / b.count_;
    return fits ? a.count_ * b.count_ : -1;
  }

  // How many groups of `group` hold this many.
  DPTAB_SHARED constexpr Size groups_of(Size group) const {
    return valid() && group.count_ > 0 ? count_ / group.count_ + (count_ % group.count_ != 0) : -1;
  }
  DPTAB_SHARED constexpr Size rounded_up_to(Size group) const { return groups_of(group) * group; }

 private:
  DPTAB_SHARED static void refuse() {
#if defined(__CUDA_ARCH__)
    __trap();
#elif defined(__HIP_DEVICE_COMPILE__)
    __builtin_trap();
#else
    fail("a size is negative or too large for 64 bits");
#endif
  }

  int64_t count_;
};

}  // namespace dptab
