#pragma once

#include <gtest/gtest.h>

#include <string>

#include "kernels/error.h"

namespace dptab::test {

// Succeeds if `work` throws an Error whose text holds `words`.
template <class Work>
testing::AssertionResult refuses(Work&& work, const std::string& words) {
  try {
    work();
  } catch (const Error& error) {
    if (std::string(error.what()).find(words) != std::string::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "\"" << error.what() << "\" lacks \"" << words << "\"";
  }
  return testing::AssertionFailure() << "no error; expected \"" << words << "\"";
}

}  // namespace dptab::test
