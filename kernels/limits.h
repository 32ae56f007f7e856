#pragma once

#include <cstdint>

// What dptab accepts, well above any real model. docs/limits.md gives these to users.
namespace dptab::limits {

inline constexpr int64_t kFileBytes = int64_t{2} << 30;
inline constexpr int kNesting = 64;
inline constexpr int kTypes = 256;
inline constexpr int kLayers = 64;
inline constexpr int kLayerWidth = 8192;
inline constexpr int kChannels = 1024;  // outputs of an embedding net
inline constexpr int kFittingInputs = 1 << 18;
inline constexpr int kSlots = 16384;  // sum of sel
inline constexpr int kParameters = 1024;
inline constexpr int kDescriptors = 32;  // in a hybrid, and likewise members of a linear model
inline constexpr int kTableRows = 1 << 20;
inline constexpr double kCutoff = 100;    // angstrom
inline constexpr double kContact = 1e-3;  // angstrom; a closer pair is an error

}  // namespace dptab::limits
