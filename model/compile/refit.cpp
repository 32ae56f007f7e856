#include "model/compile/refit.h"

#include <algorithm>
#include <cmath>

#include "model/compile/tabulate.h"

namespace dptab::model {
namespace {

// What the table is multiplied by at x.
double factor_at(const Term& term, double x) {
  if (term.kind != TermKind::moments) return 1;
  const EnvironmentRow row = environment_row(term.environment, x);
  return std::max({std::abs(row.radial.value), row.angular.value * x, std::abs(row.radial.slope) / 10, 0.1});
}

Table refitted(const Term& term, const Table& table, std::span<const double> weights, double start,
               int powers) {
  if (table.rows() == 0) return table;
  Table weighted = table;
  const auto scale = [&](Matrix& coefficients, bool back) {
    for (int64_t row = 0; row < coefficients.rows; ++row) {
      for (int m = 0; m < term.channels; ++m) coefficients(row, m) *= back ? 1 / weights[m] : weights[m];
    }
  };
  scale(weighted.coefficients, false);
  Table result =
      tabulate({.sample = [&](std::span<const double> x) { return evaluate(weighted, term.powers, x); },
                .tolerance = [&](double x) { return 1 / factor_at(term, x); },
                .breaks = {start, table.knots.back()},
                .seams = term.powers == 8 ? table.knots : std::vector<double>{},
                .is_weighted = true},
               powers)
          .table;
  scale(result.coefficients, true);
  return result;
}

int64_t size_of(const std::vector<Table>& tables) {
  int64_t size = 0;
  for (const Table& table : tables) size += table.coefficients.rows;
  return size;
}

}  // namespace

void refit(Term& term, std::span<const double> weights, std::span<const double> closest) {
  const auto all_refitted = [&](int powers) {
    std::vector<Table> tables;
    for (const Table& table : term.tables) {
      double start = table.rows() > 0 ? table.knots.front() : 0;
      if (term.kind != TermKind::angular)
        start = std::max(start, std::min(closest[tables.size()], 0.9 * term.selection.cutoff));
      tables.push_back(refitted(term, table, weights, start, powers));
    }
    return tables;
  };
  std::vector<Table> tables = all_refitted(term.powers);
  if (term.powers == 8) {
    // What crowded the rows may have been too faint to matter.
    std::vector<Table> longer = all_refitted(16);
    if (size_of(longer) < size_of(tables)) {
      tables = std::move(longer);
      term.powers = 16;
    }
  }
  term.tables = std::move(tables);
}

}  // namespace dptab::model
