#include "model/compile/recipe.h"

#include <algorithm>
#include <array>
#include <utility>

#include "model/evaluate.h"

namespace dptab::model {
namespace {

// Folding rewrites the first layer's inputs, which a skip would pass on. So such a net gets a plain layer
// first.
Network with_plain_first_layer(Network net) {
  if (!net.front().skip) return net;
  const int64_t width = net.front().weights.rows;
  Layer identity{
      Matrix::zeros(width, width), std::vector<double>(width), std::vector<double>(width, 1), {}, false};
  for (int64_t index = 0; index < width; ++index) identity.weights(index, index) = 1;
  net.insert(net.begin(), std::move(identity));
  return net;
}

// Builds a part from a member's net, walking along its inputs z.
class Folder {
 public:
  Folder(const Member& member, int center) : part_{.hidden = with_plain_first_layer(member.net(center))} {
    source_ = std::move(first().weights);
    first().weights = {0, source_.columns, {}};
  }

  void add_terms(const Descriptor& descriptor, std::vector<Term> terms) {
    for (Term& term : terms) {
      const bool products = term.kind == TermKind::moments;
      const int64_t axes = products ? descriptor.axis : 1;
      for (int n = 0; n < axes; ++n) {
        term.runs.push_back({n, n, term.channels - n, part_.features});
        for (int m = n; m < term.channels; ++m, ++part_.features) {
          append_row(1, m * axes + n);
          if (m > n && m < axes)
            add_scaled(first().weights[part_.features], 1, source_[next_ + n * axes + m]);
        }
      }
      if (!products) fold_constants(term);
      part_.terms.push_back(std::move(term));
    }
    next_ += descriptor.width();
  }

  void add_constants(std::span<const double> values, double factor) {
    for (const double value : values) add_scaled(first().bias, factor * value, source_[next_++]);
  }

  void add_parameters(const Normalization& normalization, int count) {
    for (size_t index = 0; index < normalization.mean.size(); ++index, ++next_) {
      append_row(normalization.scale[index], 0);
      add_scaled(first().bias, -normalization.mean[index] * normalization.scale[index], source_[next_]);
    }
    for (int unused = 0; normalization.mean.empty() && unused < count; ++unused) append_row(0, -next_);
  }

  // Adds `scale` times the net to the recipe.
  void finish(double scale, Recipe& recipe) && {
    if (first().weights.rows == 0) {
      recipe.bias += scale * evaluate(part_.hidden, Matrix::zeros(1, 0))(0, 0);
      return;
    }
    part_.output = {scale};
    const Layer& last = part_.hidden.back();
    if (part_.hidden.size() > 1 && last.activation.kind == ActivationKind::identity && !last.skip) {
      part_.output.assign(last.weights.rows, 0);
      add_scaled(part_.output, scale * last.gain[0], last.weights.values);
      recipe.bias += scale * last.gain[0] * last.bias[0];
      part_.hidden.pop_back();
    }
    recipe.parts.push_back(std::move(part_));
  }

 private:
  Layer& first() { return part_.hidden.front(); }

  // Features that are plain sums need no constants at run time. In float32 those would swamp the part that
  // varies.
  void fold_constants(Term& term) {
    for (int m = 0; m < term.channels; ++m)
      add_scaled(first().bias, std::exchange(term.base(0, m), 0), source_[next_ + m]);
    for (int element = 0; term.kind == TermKind::radial && element < term.offsets.rows; ++element) {
      Table& table = term.tables[element];
      for (int64_t row = 0; row < table.rows(); ++row)
        add_scaled(table.coefficients[row * term.powers], 1, term.offsets[element]);
      if (table.rows() > 0) std::fill_n(term.offsets[element].begin(), term.channels, 0);
    }
  }

  void append_row(double factor, int64_t ahead) {
    Matrix& weights = first().weights;
    weights.values.resize((Size(++weights.rows) * weights.columns).get());
    add_scaled(weights[weights.rows - 1], factor, source_[next_ + ahead]);
  }

  Part part_;
  Matrix source_;     // the first layer's weights, by z
  int64_t next_ = 0;  // in z
};

constexpr int kPairPowers = 8;

// V / 2 from `closest` to the cutoff.
Table half_pair_energy(const PairSum& sum, int64_t pair, double closest) {
  Table table{{}, Matrix::zeros(0, 1)};
  if (sum.excluded[pair]) return table;
  const auto append_row = [&](double low, const std::array<double, kPairPowers>& by_power) {
    table.knots.push_back(low);
    for (const double coefficient : by_power) table.coefficients.values.push_back(coefficient / 2);
    table.coefficients.rows += kPairPowers;
  };
  const SplineGrid& grid = sum.grid;
  if (closest < grid.start) {
    const Sloped<double> middle = sum.pair_energy(pair, grid.start / 2);
    append_row(0, {middle.value, middle.slope * grid.start / 2});
  }
  double end = grid.start;
  for (int64_t row = 0; row < grid.rows && end <= sum.slots.reach; ++row) {
    // The cubic is in the fraction of a step, which is (t + 1) / 2.
    const std::span<const double> c = sum.cubics[pair].subspan(4 * row, 4);
    append_row(end, {c[0] / 8 + c[1] / 4 + c[2] / 2 + c[3], 3 * c[0] / 8 + c[1] / 2 + c[2] / 2,
                     3 * c[0] / 8 + c[1] / 4, c[0] / 8});
    end = grid.start + static_cast<double>(row + 1) * grid.step;
  }
  if (end <= sum.slots.reach) append_row(std::exchange(end, sum.slots.reach + grid.step), {});
  table.knots.push_back(end);
  return table;
}

}  // namespace

void add_pair_sums(const Model& model, const Target& target, Recipe& recipe) {
  const size_t elements = target.types.size();
  for (const PairSum& sum : model.added_tables) {
    Term term{.kind = TermKind::radial,
              .selection = selection_of(sum.slots, target.types),
              .channels = 1,
              .powers = kPairPowers,
              .base = Matrix::zeros(1, 1),
              .offsets = Matrix::zeros(elements, 1),
              .ignored = std::vector<int>(elements),
              .runs = {{.count = 1}}};
    for (size_t element = 0; element < elements; ++element) {
      const int64_t pair = int64_t{target.center} * model.types + target.types[element];
      term.tables.push_back(half_pair_energy(sum, pair, recipe.closest[element]));
    }
    Layer identity{Matrix::zeros(1 + model.frame_parameters + model.atom_parameters, 1), {0}, {1}, {}, false};
    identity.weights(0, 0) = 1;
    recipe.parts.push_back({.terms = {std::move(term)}, .features = 1, .hidden = {identity}, .output = {1}});
    recipe.bias += sum.bias[target.center];
  }
}

Recipe compile_recipe(const Model& model, const Target& target, double& table_error) {
  Recipe recipe{.closest = target.closest};
  const int center = target.center;
  for (const Member& member : model.members) {
    recipe.bias += member.bias[center];
    if (member.scale[center] == 0) continue;
    for (const bool vacuum : {false, true}) {
      if (vacuum && !member.subtracts_vacuum[center]) break;
      Folder folder(member, center);
      for (const Descriptor& descriptor : member.descriptors) {
        folder.add_terms(descriptor,
                         vacuum ? std::vector<Term>{} : compile_terms(descriptor, target, table_error));
        if (descriptor.appended.rows > 0) {
          folder.add_constants(descriptor.appended[center], !vacuum || member.vacuum_keeps_appended);
        }
      }
      folder.add_parameters(member.frame_parameters, model.frame_parameters);
      folder.add_parameters(member.atom_parameters, model.atom_parameters);
      folder.add_constants(member.constants, 1);
      std::move(folder).finish(vacuum ? -member.scale[center] : member.scale[center], recipe);
    }
  }
  return recipe;
}

}  // namespace dptab::model
