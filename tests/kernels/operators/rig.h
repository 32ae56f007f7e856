#pragma once

#include <cstddef>
#include <memory>

#include "kernels/operators/operators.h"

namespace dptab::test {

// A back end and its memory. A program that links dptab_operator_suite defines `rig()`.
class Rig {
 public:
  virtual ~Rig() = default;
  virtual operators::Backend& backend() = 0;
  virtual std::shared_ptr<void> allocate(size_t bytes) = 0;
  virtual void upload(void* device, const void* host, size_t bytes) = 0;
  virtual void download(void* host, const void* device, size_t bytes) = 0;
};

// Null if the device is not at hand, which skips the suite.
Rig* rig();

}  // namespace dptab::test
