// Looks up 0.5 in a table of one channel, whose first row is 1 + 2 t.
#include <array>
#include <iostream>

#include "kernels/operators/operators.h"

int main() {
  using namespace dptab::operators;
  const std::array<double, 12> table{1, 2, 0, 0, 0, 0, 3, 2, 0, 0, 0, 0};
  const std::array<double, 5> range{0, 1, 2, 1, 1};
  const std::array<double, 1> x{0.5};
  std::array<double, 1> value{};
  forward(Operator::se_r,
          {.table = {std::span<const double>(table), {2, 6}},
           .table_info = {std::span<const double>(range), {5}},
           .channels = 1,
           .em = {std::span<const double>(x), {1, 1}}},
          {std::span<double>(value), {1, 1, 1}});
  std::cout << "g(0.5) = " << value[0] << '\n';
  return value[0] == 2 ? 0 : 1;
}
