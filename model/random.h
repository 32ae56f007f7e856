#pragma once

#include <cstdint>
#include <random>

namespace dptab::model {

// Numbers from 0 up to 1. The standard's distributions differ from library to library.
class Uniform {
 public:
  explicit Uniform(uint64_t seed) : generator_(seed) {}

  double operator()() { return static_cast<double>(generator_() >> 11) * 0x1p-53; }
  uint64_t below(uint64_t count) { return generator_() % count; }

 private:
  std::mt19937_64 generator_;
};

}  // namespace dptab::model
