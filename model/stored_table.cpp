#include "model/stored_table.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "kernels/limits.h"
#include "kernels/operators/grid.h"
#include "kernels/operators/operators.h"

// `dp compress` lays out each run of rows from its own start, and shortens the last row where the stride does
// not divide the run. DeePMD-kit's lookup then numbers the later rows wrongly. Here each run is looked up as
// a table of its own, so every row is used where it was fitted.
namespace dptab {
namespace {

using operators::kCoefficients;

// What is left of a run is a row only if it is more than this part of a stride.
constexpr double kSliver = 1e-3;

struct Run {
  double start;
  double end;
  double stride;
  int64_t first_row = 0;
  int64_t rows = 0;

  double steps() const { return (end - start) / stride; }
  double knot(int64_t row) const { return row == rows ? end : start + double(row) * stride; }
};

// What table_info declares, empty runs included.
std::vector<Run> declared_runs(const StoredTable& table) {
  const std::vector<double>& info = table.info;
  std::vector<Run> runs = {{info[0], info[1], info[3]}, {info[1], info[2], info[4]}};
  if (table.angular) runs.insert(runs.begin(), {-info[2], info[0], info[4]});
  return runs;
}

int64_t rows_to_cover(const Run& run) { return int64_t(std::ceil(run.steps() - kSliver)); }

// The runs that have rows. The writer rounds its row count down, so the last one may end short of max.
std::vector<Run> stored_runs(const StoredTable& table) {
  std::vector<Run> runs;
  int64_t next_row = 0;
  for (Run run : declared_runs(table)) {
    run.first_row = next_row;
    run.rows = std::min(rows_to_cover(run), table.coefficients.rows - next_row);
    if (run.rows == 0) continue;
    if (double(run.rows) < run.steps()) run.end = run.start + double(run.rows) * run.stride;
    next_row += run.rows;
    runs.push_back(run);
  }
  return runs;
}

double restore_decimal(double stride) {
  if (stride > std::numeric_limits<float>::max() || float(stride) != stride) return stride;
  std::array<char, 32> text{};
  const char* end = std::to_chars(text.begin(), text.end(), float(stride)).ptr;
  std::from_chars(text.begin(), end, stride);
  return stride;
}

bool whole(double number) { return number == std::trunc(number); }

// Spare rows at the end do no harm, unless they show that a stride was damaged.
bool rows_join(const StoredTable& table) {
  for (const Run& run : stored_runs(table)) {
    if (run.rows < 4) continue;
    // The second row of a run is never misfitted.
    const auto row = table.coefficients[run.first_row + 1], next = table.coefficients[run.first_row + 2];
    double miss = 0, change = 0;
    for (size_t i = 0; i < row.size(); i += kCoefficients) {
      miss += std::abs(operators::sample(&row[i], run.stride, 0.0).value - next[i]);
      change += std::abs(next[i] - row[i]) + 1e-4 * std::abs(row[i]);
    }
    if (miss > 0.1 * change) return false;
  }
  return true;
}

// The writer truncates a sum of quotients, in float32 or float64, which loses a row if one is rounded down.
void require_rows(const StoredTable& table) {
  double steps = 0;
  bool exact = true;
  for (const Run& run : declared_runs(table)) {
    steps += run.steps();
    exact = exact && whole(run.steps()) && (whole(run.stride) || whole(1 / run.stride)) &&
            whole(float(run.end - run.start) / float(run.stride));
  }
  const int64_t rows = table.coefficients.rows;
  require(steps <= limits::kTableRows, "the table has ", rows, " rows, but its range and strides need ",
          steps, ", which exceeds the limit of ", limits::kTableRows,
          ". The file is damaged, or its step is too small; compress the model again");
  const double needed = std::max(1.0, std::trunc(exact ? steps : steps * (1 - 1e-6)));
  require(double(rows) >= needed, "the table has ", rows, " rows, but its range and strides need ",
          int64_t(needed), ". The file is damaged; compress the model again");
  require(!stored_runs(table).empty(), "the strides in table_info are far wider than its range");
  require(double(rows) <= steps + 1 || rows_join(table), "the table has ", rows,
          " rows, which were not fitted to the strides in table_info. The file is damaged; compress the "
          "model again");
}

// Whether two rows begin much less than `width` apart, to judge by their values and slopes.
bool begin_together(std::span<const double> row, std::span<const double> next, double width) {
  double change = 0, slope = 0;
  for (size_t i = 0; i < row.size(); i += kCoefficients) {
    change += std::abs(next[i] - row[i]);
    slope += std::abs(row[i + 1]);
  }
  return change < 0.1 * width * slope;
}

// Where a quotient was rounded up, the writer began one more row at the very end of the run. That depends on
// its precision, which the file does not record, so the rows themselves have to tell.
void drop_empty_rows(StoredTable& table) {
  Matrix& rows = table.coefficients;
  const double narrowest = std::min(table.info[3], table.info[4]);
  int64_t next_row = 0;
  for (const Run& run : declared_runs(table)) {
    next_row += rows_to_cover(run);
    const bool divides = run.end > run.start && double(rows_to_cover(run)) - run.steps() < kSliver;
    if (divides && next_row + 1 < rows.rows &&
        begin_together(rows[next_row], rows[next_row + 1], narrowest)) {
      const auto first = rows.values.begin() + next_row * rows.columns;
      rows.values.erase(first, first + rows.columns);
      --rows.rows;
    }
  }
}

// Fits the row at the width `h`: it keeps its first three coefficients, and ends with those of `next`.
void refit(std::span<double> row, std::span<const double> next_row, double h) {
  for (size_t column = 0; column < row.size(); column += kCoefficients) {
    const std::span<double> a = row.subspan(column);
    const std::span<const double> next = next_row.subspan(column);
    // What the parabola leaves to the three higher powers, in units of the row's width.
    const double value = next[0] - a[0] - (a[1] + a[2] * h) * h;
    const double slope = (next[1] - a[1] - 2 * a[2] * h) * h;
    const double bend = (next[2] - a[2]) * h * h;
    a[3] = (10 * value - 4 * slope + bend) / std::pow(h, 3);
    a[4] = (-15 * value + 7 * slope - 2 * bend) / std::pow(h, 4);
    a[5] = (6 * value - 3 * slope + bend) / std::pow(h, 5);
  }
}

// The row that would follow the last one: that polynomial, moved by the width which the writer gave it.
std::vector<double> row_after_last(const StoredTable& table) {
  const std::vector<Run> runs = declared_runs(table);
  const int64_t last = table.coefficients.rows - 1;
  const int64_t first_fine = table.angular ? int64_t(runs[0].steps()) + 1 : 0;
  const bool fine = last >= first_fine && last < first_fine + int64_t(runs[runs.size() - 2].steps());
  std::vector<double> row(table.coefficients[last].begin(), table.coefficients[last].end());
  for (size_t column = 0; column < row.size(); column += kCoefficients) {
    for (int kept = 0; kept < 3; ++kept) {
      for (int p = kCoefficients - 2; p >= kept; --p)
        row[column + p] += table.info[fine ? 3 : 4] * row[column + p + 1];
    }
  }
  return row;
}

// The writer may have taken the wrong width for a row on either side of a change of stride.
void refit_joints(StoredTable& table, std::span<const double> after_last) {
  Matrix& rows = table.coefficients;
  const auto refit_row = [&](const Run& run, int64_t step) {
    const int64_t row = run.first_row + step;
    refit(rows[row], row + 1 < rows.rows ? rows[row + 1] : after_last, run.knot(step + 1) - run.knot(step));
  };
  for (const Run& run : stored_runs(table)) {
    if (table.angular || run.first_row > 0) refit_row(run, 0);
    if (run.end < table.info[1] + kSliver * run.stride) refit_row(run, run.rows - 1);
  }
}

Samples evaluate_run(const Matrix& coefficients, const Run& run, std::span<const double> x) {
  const int64_t points = std::ssize(x), channels = coefficients.columns / kCoefficients;
  const std::array info = {run.start, run.end, run.end, run.stride, run.stride};
  const auto rows = std::span(coefficients.values).subspan(run.first_row * coefficients.columns);
  const operators::Inputs inputs = {.table = {rows, {run.rows, coefficients.columns}},
                                    .table_info = {std::span<const double>(info), {5}},
                                    .channels = channels,
                                    .em = {x, {1, points}}};
  const std::vector<double> ones(points, 1);
  Samples samples = {Matrix::zeros(points, channels), Matrix::zeros(points, channels)};
  forward(operators::Operator::se_r, inputs, {std::span(samples.values.values), {1, points, channels}});
  grad_grad(operators::Operator::se_r, inputs, {.em = {std::span(ones), {1, points}}},
            {std::span(samples.slopes.values), {1, points, channels}});
  return samples;
}

}  // namespace

void validate_and_repair(StoredTable& table, int channels) {
  operators::check_table_info<double>(table.info, table.angular);
  const Matrix& rows = table.coefficients;
  const int64_t columns = (Size(channels) * kCoefficients).get();
  require(channels > 0 && rows.columns == columns, "the table has ", rows.columns, " columns, but ", channels,
          " channels need ", columns);
  require_shape(rows, rows.rows, columns, "the table");
  for (int stride : {3, 4}) table.info[stride] = restore_decimal(table.info[stride]);
  require_rows(table);
  require_finite(rows.values, "the table");
  const std::vector<double> after_last = row_after_last(table);
  drop_empty_rows(table);
  refit_joints(table, after_last);
  require_finite(rows.values, "the refitted table");
}

Samples evaluate(const StoredTable& table, std::span<const double> x) {
  const int64_t channels = table.coefficients.columns / kCoefficients;
  Samples samples = {Matrix::zeros(x.size(), channels), Matrix::zeros(x.size(), channels)};
  const std::vector<Run> runs = stored_runs(table);
  std::vector<std::vector<int64_t>> points(runs.size());
  for (int64_t point = 0; point < std::ssize(x); ++point) {
    size_t run = 0;
    while (run + 1 < runs.size() && x[point] >= runs[run + 1].start) ++run;
    points[run].push_back(point);
  }
  for (size_t run = 0; run < runs.size(); ++run) {
    if (points[run].empty()) continue;
    std::vector<double> own_x;
    for (int64_t point : points[run]) own_x.push_back(x[point]);
    const Samples own = evaluate_run(table.coefficients, runs[run], own_x);
    for (int64_t i = 0; i < std::ssize(own_x); ++i) {
      std::copy_n(own.values[i].begin(), channels, samples.values[points[run][i]].begin());
      std::copy_n(own.slopes[i].begin(), channels, samples.slopes[points[run][i]].begin());
    }
  }
  return samples;
}

std::vector<double> knots(const StoredTable& table) {
  const std::vector<Run> runs = stored_runs(table);
  std::vector<double> all;
  for (const Run& run : runs) {
    for (int64_t row = 0; row < run.rows; ++row) all.push_back(run.knot(row));
  }
  all.push_back(runs.back().end);
  return all;
}

}  // namespace dptab
