#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <tuple>

#include "kernels/engine.h"
#include "tests/support/samples.h"

// What every engine must pass. Link dptab_engine_suite, and name the engines with DPTAB_TEST_ENGINES.
namespace dptab::test {

// Compiled once for all tests and engines.
struct Loaded {
  model::Model model;
  std::map<Precision, std::shared_ptr<const Potential>> potentials;
};

const Loaded& load(std::string_view name);

struct EngineKind {
  std::string name;
  std::function<std::unique_ptr<Engine>(std::shared_ptr<const Potential>)> make;
};
inline void PrintTo(const EngineKind& kind, std::ostream* out) { *out << kind.name; }

// Runs for each kind of model, in both precisions.
class EngineOnModel : public testing::TestWithParam<std::tuple<Recording, EngineKind>> {};

// Runs once.
class EngineContract : public testing::TestWithParam<EngineKind> {};

}  // namespace dptab::test

#define DPTAB_TEST_ENGINES(prefix, kinds)                                                                 \
  INSTANTIATE_TEST_SUITE_P(prefix, EngineContract, testing::ValuesIn(kinds),                              \
                           [](const auto& info) { return test_name(info.param.name); });                  \
  INSTANTIATE_TEST_SUITE_P(                                                                               \
      prefix, EngineOnModel, testing::Combine(testing::ValuesIn(recordings()), testing::ValuesIn(kinds)), \
      [](const auto& info) {                                                                              \
        return test_name(std::get<0>(info.param).name + " " + std::get<1>(info.param).name);              \
      })
