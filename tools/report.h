#pragma once

#include <cstdint>
#include <ostream>
#include <string>
#include <variant>
#include <vector>

#include "kernels/potential.h"

// What a command found, in one form that prints as text or as JSON.
namespace dptab::tools {

// The first alternative means "none" or "unknown", and is null in JSON.
using Value = std::variant<std::monostate, bool, int64_t, double, std::string, std::vector<int>,
                           std::vector<std::string>>;

Value known_if(bool known, const Value& value);

struct Field {
  std::string key;  // as in JSON; text shows spaces for the underscores
  Value value;
  std::string unit;
};

using Row = std::vector<Field>;

struct Rows {
  std::string key;
  std::vector<Row> rows;  // all with the same keys
};

using Report = std::vector<std::variant<Field, Rows>>;

void print_text(const Report& report, std::ostream& out);
void print_json(const Report& report, std::ostream& out);

// As the pair style's keyword spells it.
inline std::string name(Precision precision) { return precision == Precision::full ? "double" : "mixed"; }

}  // namespace dptab::tools
