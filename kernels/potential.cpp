#include "kernels/potential.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "kernels/limits.h"

namespace dptab {
namespace {

template <class Visit>
void for_each_part(const std::vector<Element>& elements, Visit visit) {
  for (const Element& element : elements) {
    for (const Recipe& recipe : element.recipes) {
      for (const Part& part : recipe.parts) visit(recipe, part);
    }
  }
}

void check_shape(const Selection& selection, int elements) {
  require(selection.cutoff > 0 && selection.cutoff <= limits::kCutoff, "a cutoff is ", selection.cutoff);
  require(selection.total >= 0 && selection.total <= limits::kSlots, "a selection keeps ", selection.total,
          " neighbours");
  require_length(selection.most.size(), elements, "a selection");
  for (const int most : selection.most) require(most >= 0, "a selection keeps ", most, " neighbours");
}

void check_shape(const Term& term, int elements, int features) {
  check_shape(term.selection, elements);
  require(term.channels >= 1 && term.channels <= limits::kChannels, "a table has ", term.channels,
          " channels");
  require(term.powers == 8 || term.powers == 16, "a table has ", term.powers, " coefficients in a row");
  const int tables = term.kind == TermKind::angular ? table_of_pair(0, elements) : elements;
  require_length(term.tables.size(), tables, "the list of tables");
  for (const Table& table : term.tables) {
    require(table.knots.size() != 1 && std::ssize(table.knots) <= limits::kTableRows, "a table has ",
            table.knots.size(), " knots");
    require_shape(table.coefficients, Size(table.rows()) * term.powers, term.channels, "a table");
  }
  require_shape(term.base, term.sums(), term.channels, "a table's base");
  require_shape(term.offsets, Size(elements) * term.sums(), term.channels, "a table's offsets");
  require_length(term.ignored.size(), elements, "the list of ignored elements");
  for (const Run& run : term.runs) {
    require(run.axis >= 0 && run.axis < term.channels && run.count >= 1 &&
                (Size(run.first) + run.count).get() <= term.channels &&
                (Size(run.input) + run.count).get() <= features,
            "a run of fitting inputs lies outside its table or its net");
  }
}

void check_shape(const ShortRange& short_range, int elements) {
  check_shape(short_range.selection, elements);
  require_length(short_range.ignored.size(), elements, "the list of ignored elements");
  require_shape(short_range.cubics, elements, Size(short_range.grid.rows) * 4, "the short-range table");
}

void check_values(const Term& term, const Recipe& recipe) {
  const Environment& seen = term.environment;
  const double numbers[] = {seen.smoothing.start, 1 / seen.smoothing.width, seen.protection, seen.mean,
                            seen.radial_scale,    seen.angular_scale};
  require_finite(numbers, "a term's statistics");
  require_finite(term.base.values, "a table's base");
  require_finite(term.offsets.values, "a table's offsets");
  for (size_t index = 0; index < term.tables.size(); ++index) {
    const std::vector<double>& knots = term.tables[index].knots;
    require_finite(knots, "a table's knots");
    require_finite(term.tables[index].coefficients.values, "a table");
    require(std::adjacent_find(knots.begin(), knots.end(), std::greater_equal()) == knots.end(),
            "a table's knots do not rise");
    if (term.kind == TermKind::angular || knots.empty()) continue;
    require(knots.front() <= recipe.closest[index] && knots.back() >= term.selection.cutoff,
            "a table does not reach from ", recipe.closest[index], " to ", term.selection.cutoff, " A");
  }
}

void check_values(const Recipe& recipe, const Part& part) {
  require_finite(part.hidden);
  require_finite(part.output, "the output layer");
  for (const Term& term : part.terms) check_values(term, recipe);
}

void check_runs(const Part& part) {
  int64_t next = 0;
  for (const Term& term : part.terms) {
    for (const Run& run : term.runs) {
      require(run.input == next, "a run of fitting inputs starts at ", run.input, ", expected ", next);
      next += run.count;
    }
  }
  require(next == part.features, "the runs do not cover the fitting inputs");
}

void check_values(const Element& element) {
  require_finite({&element.bias, 1}, "an element's bias");
  for (const Recipe& recipe : element.recipes) {
    require_finite({&recipe.bias, 1}, "an element's bias");
    for (const double closest : recipe.closest) {
      require(closest >= limits::kContact, "a table starts at ", closest, " A");
      require(&recipe != &element.recipes.back() || closest == limits::kContact, "no table reaches contact");
    }
  }
  if (!element.short_range) return;
  const ShortRange& table = *element.short_range;
  const double numbers[] = {table.blend.start, 1 / table.blend.width, 1 / table.softness,
                            table.grid.start,  1 / table.grid.step,   table.bias};
  require_finite(numbers, "the short-range settings");
  require_finite(table.cubics.values, "the short-range table");
}

}  // namespace

int Selection::capacity() const {
  return static_cast<int>(std::min<int64_t>(total, std::accumulate(most.begin(), most.end(), int64_t{0})));
}

Potential::Potential(Contents contents) : contents_(std::move(contents)) {
  check_shapes();
  for (const Element& element : elements()) {
    check_values(element);
    if (element.short_range) cutoff_ = std::max(cutoff_, element.short_range->selection.cutoff);
  }
  for_each_part(elements(), [&](const Recipe& recipe, const Part& part) {
    check_values(recipe, part);
    for (const Term& term : part.terms) cutoff_ = std::max(cutoff_, term.selection.cutoff);
  });
}

void Potential::check_shapes() const {
  require(!elements().empty() && std::ssize(elements()) <= limits::kTypes, "a potential has ",
          elements().size(), " elements, expected 1 to ", limits::kTypes);
  for (const Element& element : elements()) {
    require(!element.recipes.empty(), "an element has no tables");
    for (const Recipe& recipe : element.recipes) {
      require_length(recipe.closest.size(), element_count(), "the list of closest distances");
    }
    if (element.short_range) check_shape(*element.short_range, element_count());
  }
  for_each_part(elements(), [&](const Recipe&, const Part& part) {
    const Size inputs = Size(part.features) + frame_parameters() + atom_parameters();
    require(inputs.get() <= limits::kFittingInputs && part.features >= 0, "a fitting net has ", inputs.get(),
            " inputs");
    require(!part.hidden.empty() && !part.hidden.front().skip, "a fitting net lacks a plain first layer");
    require_chain(part.hidden, inputs, part.output.size());
    for (const Term& term : part.terms) check_shape(term, element_count(), part.features);
    check_runs(part);
  });
}

int64_t Potential::table_bytes() const {
  Size values = 0;
  for_each_part(elements(), [&](const Recipe&, const Part& part) {
    for (const Term& term : part.terms) {
      for (const Table& table : term.tables) values = values + table.coefficients.values.size();
    }
  });
  return (values * (precision() == Precision::full ? sizeof(double) : sizeof(float))).get();
}

double Potential::table_error() const {
  double error = 0;
  for (const Element& element : elements()) error = std::max(error, element.table_error);
  return error;
}

}  // namespace dptab
