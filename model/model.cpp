#include "model/model.h"

#include <algorithm>
#include <cmath>

#include "kernels/limits.h"
#include "model/evaluate.h"

namespace dptab::model {
namespace {

// A stored table further than this from its net, relative to the net's largest value or slope, is wrong
// rather than coarse.
constexpr double kTableDisagreement = 5e-3;

void require_range(double value, double least, double most, std::string_view what) {
  require(value >= least && value <= most, what, " is ", value, ", expected a finite number from ", least,
          " to ", most);
}

void require_values(const std::vector<double>& values, Size count, std::string_view what) {
  require_length(values.size(), count, what);
  require_finite(values, what);
}

void validate(const Slots& slots, int types) {
  require_range(slots.reach, 10 * limits::kContact, limits::kCutoff, "rcut");
  require_range(slots.total, 0, limits::kSlots, "the sum of sel");
  require_length(slots.most.size(), types, "sel");
  for (const int most : slots.most) require_range(most, 0, limits::kSlots, "sel");
}

void validate(const Switch& range, std::string_view start, std::string_view width) {
  require_range(range.start, -limits::kCutoff, limits::kCutoff, start);
  require_range(range.width, 1e-9, 2 * limits::kCutoff, width);
}

void validate_geometry(const Descriptor& descriptor, int types) {
  validate(descriptor.slots, types);
  require_range(descriptor.cutoff, 10 * limits::kContact, descriptor.slots.reach * (1 + 1e-6), "rcut");
  validate(descriptor.smoothing, "rcut_smth", "rcut - rcut_smth");
  require_range(descriptor.protection, 0, limits::kCutoff, "env_protection");
  require_range(descriptor.cubic_radius, 0, limits::kCutoff, "rcut_smth");
  if (descriptor.sel.size() != 1) require_length(descriptor.sel.size(), types, "sel");
  for (const int slots : descriptor.sel) require_range(slots, 0, limits::kSlots, "sel");
  for (int type = 0; type < types; ++type) {
    const int most = std::min(descriptor.slots.most[type], descriptor.slots.total);
    require(most <= descriptor.sel[descriptor.block_of(type)],
            "it selects more neighbours than it has slots");
  }
  require_length(descriptor.statistics.size(), types, "the statistics");
  for (const Statistics& statistics : descriptor.statistics) {
    require_range(statistics.mean, -1e12, 1e12, "the mean (davg)");
    require_range(statistics.radial_deviation, 1e-12, 1e12, "the standard deviation (dstd)");
    require_range(statistics.angular_deviation, 1e-12, 1e12, "the standard deviation (dstd)");
  }
}

void validate(Embedding& embedding, const Descriptor& descriptor) {
  require(!embedding.net.empty() || embedding.table, "it has neither a net nor a table");
  if (!embedding.net.empty()) {
    require_chain(embedding.net, std::max<int64_t>(embedding.net.front().weights.rows, 1),
                  descriptor.channels);
    require_finite(embedding.net);
  }
  if (embedding.table) validate_and_repair(*embedding.table, descriptor.channels);
}

void validate(const Contribution& contribution, const Descriptor& descriptor) {
  if (contribution.embedding == -1) return;
  require_range(contribution.embedding, 0, static_cast<double>(descriptor.embeddings.size()) - 1,
                "an embedding's number");
  const Network& net = descriptor.embeddings[contribution.embedding].net;
  require_finite({&contribution.weight, 1}, "1 / sel");
  require_values(contribution.context, net.empty() ? 0 : net.front().weights.rows - 1,
                 "the type embedding that enters the embedding net");
  if (!contribution.gate.empty()) require_values(contribution.gate, descriptor.channels, "the type gate");
  if (contribution.fixed_row) require_finite(*contribution.fixed_row, "the row of an empty slot");
}

void validate(Descriptor& descriptor, int types) {
  validate_geometry(descriptor, types);
  require_range(descriptor.channels, 1, limits::kChannels, "the embedding's width");
  if (descriptor.family == Family::moments)
    require_range(descriptor.axis, 1, descriptor.channels, "axis_neuron");
  for (size_t index = 0; index < descriptor.embeddings.size(); ++index) {
    within(concat("embedding ", index), [&] { validate(descriptor.embeddings[index], descriptor); });
  }
  const bool angular = descriptor.family == Family::angular;
  require_length(descriptor.filled.size(), Size(types) * types, "the list of type pairs");
  require_length(descriptor.padded.size(), angular ? 0 : Size(types) * descriptor.sel.size(), "the padding");
  if (angular) require_length(descriptor.excluded.size(), Size(types) * types, "the exclusions");
  for (const Contribution& contribution : descriptor.filled) validate(contribution, descriptor);
  for (const Contribution& contribution : descriptor.padded) {
    validate(contribution, descriptor);
    require(contribution.embedding == -1 || contribution.fixed_row, "an empty slot has no row");
  }
  require_shape(descriptor.appended, descriptor.appended.rows == 0 ? 0 : types,
                descriptor.appended.rows == 0 ? 0 : descriptor.appended.columns, "the type embedding");
  require_finite(descriptor.appended.values, "the type embedding");
}

void validate(const Normalization& normalization, int count, std::string_view what) {
  if (normalization.mean.empty() && normalization.scale.empty()) return;
  require_values(normalization.mean, count, concat("the mean of ", what));
  require_values(normalization.scale, count, concat("the inverse deviation of ", what));
}

void validate(Member& member, const Model& model) {
  require_range(static_cast<double>(member.descriptors.size()), 1, limits::kDescriptors,
                "the number of descriptors");
  for (Descriptor& descriptor : member.descriptors) {
    within("descriptor " + descriptor.name, [&] { validate(descriptor, model.types); });
  }
  validate(member.frame_parameters, model.frame_parameters, "fparam");
  validate(member.atom_parameters, model.atom_parameters, "aparam");
  require_finite(member.constants, "the case embedding");
  require_range(static_cast<double>(member.inputs()), 1, limits::kFittingInputs,
                "the number of fitting inputs");
  if (member.nets.size() != 1) require_length(member.nets.size(), model.types, "the list of fitting nets");
  for (int type = 0; type < std::ssize(member.nets); ++type) {
    within(member.nets.size() == 1 ? "the fitting net" : "the fitting net of " + model.type_name(type), [&] {
      const Network& net = member.nets[type];
      require(!net.empty(), "it has no layers");
      require_chain(net, member.inputs(), 1);
      require_finite(net);
    });
  }
  require_length(member.subtracts_vacuum.size(), model.types, "atom_ener");
  require_values(member.scale, model.types, "the energy scale");
  require_values(member.bias, model.types, "the energy bias");
}

void validate(const PairSum& table, int types) {
  validate(table.slots, types);
  require_length(table.excluded.size(), Size(types) * types, "the exclusions");
  require_range(table.grid.start, 0, limits::kCutoff, "its first distance");
  require_range(table.grid.step, 1e-9, limits::kCutoff, "its step");
  require_range(table.grid.rows, 1, limits::kTableRows, "its number of rows");
  require_shape(table.cubics, Size(types) * types, Size(table.grid.rows) * 4, "its data");
  require_finite(table.cubics.values, "its data");
  require_values(table.bias, types, "its energy bias");
}

void validate(const PairTable& table, int types) {
  validate(static_cast<const PairSum&>(table), types);
  validate(table.blend, "sw_rmin", "sw_rmax - sw_rmin");
  require_range(table.softness, 1e-9, limits::kCutoff, "smin_alpha");
}

double relative_difference(const Matrix& found, const Matrix& expected) {
  double difference = 0;
  double size = 1;
  for (size_t index = 0; index < expected.values.size(); ++index) {
    difference = std::max(difference, std::abs(found.values[index] - expected.values[index]));
    size = std::max(size, std::abs(expected.values[index]));
  }
  return difference / size;
}

// Compares them at points spread over the table's fine rows.
double disagreement(const Embedding& embedding) {
  if (!embedding.table || embedding.net.empty() || embedding.net.front().weights.rows != 1) return 0;
  constexpr int kPoints = 37;
  const std::vector<double>& info = embedding.table->info;
  std::vector<double> x(kPoints);
  for (int point = 0; point < kPoints; ++point)
    x[point] = std::lerp(info[0], info[1], (point + 0.3) / kPoints);
  const Samples stored = evaluate(*embedding.table, x);
  const Samples exact = evaluate(embedding, {}, x);
  return std::max(relative_difference(stored.values, exact.values),
                  relative_difference(stored.slopes, exact.slopes));
}

void note_wrong_tables(Model& model) {
  double worst = 0;
  for (const Member& member : model.members) {
    for (const Descriptor& descriptor : member.descriptors) {
      for (const Embedding& embedding : descriptor.embeddings)
        worst = std::max(worst, disagreement(embedding));
    }
  }
  if (worst <= kTableDisagreement) return;
  model.notes.push_back(
      concat("the stored tables differ from the model's nets by up to ", 100 * worst,
             "%; the nets are used, so results differ from DeePMD-kit's for this compressed file"));
}

}  // namespace

int64_t Member::inputs() const {
  Size count = Size(frame_parameters.mean.size()) + atom_parameters.mean.size() + constants.size();
  for (const Descriptor& descriptor : descriptors)
    count = count + descriptor.width() + descriptor.appended.columns;
  return count.get();
}

void PairSum::scale(double weight) {
  for (double& coefficient : cubics.values) coefficient *= weight;
  for (double& value : bias) value *= weight;
}

Sloped<double> PairSum::pair_energy(int64_t pair, double r) const {
  const double within_grid = std::max(r, grid.start);
  const Sloped<double> v = dptab::pair_energy(grid, cubics[pair].data(), within_grid);
  return {v.value + v.slope * (r - within_grid), v.slope};
}

double Model::cutoff() const {
  double largest = pair_table ? pair_table->slots.reach : 0;
  for (const PairSum& table : added_tables) largest = std::max(largest, table.slots.reach);
  for (const Member& member : members) {
    for (const Descriptor& descriptor : member.descriptors)
      largest = std::max(largest, descriptor.slots.reach);
  }
  return largest;
}

std::string Model::type_name(int type) const {
  return elements.empty() ? concat("type ", type) : elements[type];
}

void validate(Model& model) {
  require_range(model.types, 1, limits::kTypes, "the number of types");
  if (!model.elements.empty()) require_length(model.elements.size(), model.types, "the type map");
  require_range(model.training_distance, 0, 1e12, "min_nbor_dist");
  require_range(model.frame_parameters, 0, limits::kParameters, "numb_fparam");
  require_range(model.atom_parameters, 0, limits::kParameters, "numb_aparam");
  if (!model.default_frame_parameters.empty()) {
    require_values(model.default_frame_parameters, model.frame_parameters, "default_fparam");
  }
  require_range(static_cast<double>(model.members.size()), 1, limits::kDescriptors,
                "the number of sub-models");
  for (Member& member : model.members) validate(member, model);
  require_range(static_cast<double>(model.added_tables.size()), 0, limits::kDescriptors,
                "the number of pair tables");
  for (const PairSum& table : model.added_tables)
    within("a pair table", [&] { validate(table, model.types); });
  if (model.pair_table) within("the short-range table", [&] { validate(*model.pair_table, model.types); });
  require_values(model.bias, model.types, "the output bias");
  note_wrong_tables(model);
}

}  // namespace dptab::model
