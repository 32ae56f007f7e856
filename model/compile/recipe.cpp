#include "model/compile/recipe.h"

#include <algorithm>
#include <utility>

#include "model/evaluate.h"

namespace dptab::model {
namespace {

void add_scaled(std::span<double> sum, double factor, std::span<const double> values) {
  for (size_t index = 0; index < sum.size(); ++index) sum[index] += factor * values[index];
}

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
    part_.first_faint = part_.features;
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

}  // namespace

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
