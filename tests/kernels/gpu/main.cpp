#include <gtest/gtest.h>

#include <iostream>

#include "kernels/gpu/modules.h"

// Exits with 77 if there is no device.
int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  if (const dptab::gpu::FoundRuntime found = dptab::gpu::find_runtime(0); found.runtime) {
    const dptab::gpu::Properties device = found.runtime->properties();
    std::cout << "Testing on " << device.name << ", " << device.lanes << " lanes\n";
  } else {
    std::cout << "Nothing to test on: " << found.reason << '\n';
    return 77;
  }
  return RUN_ALL_TESTS();
}
