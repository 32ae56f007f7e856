#include "plugin/style/ensemble.h"

#include <algorithm>
#include <iomanip>

#include "model/usual_distances.h"
#include "plugin/style/messages.h"

namespace dptab::style {
namespace {

LoadedModel load_member(const std::string& path, bool first, const Ranks& ranks) {
  const auto load = [&] { return load_model(path, ranks); };
  if (first || path.find_first_of("./") != std::string::npos) return load();
  return within(concat("'", path, "' is an unknown keyword, and so is taken as a model file"), load);
}

void require_same_parameters(const Member& first, const Member& other) {
  const model::Model& a = first.model();
  const model::Model& b = other.model();
  require(a.frame_parameters == b.frame_parameters && a.atom_parameters == b.atom_parameters, other.path,
          " takes ", b.frame_parameters, " fparam and ", b.atom_parameters, " aparam values, but ",
          first.path, " takes ", a.frame_parameters, " and ", a.atom_parameters,
          "; the models of an ensemble must agree");
}

// Without names, a type must mean the same element to every member that names its elements.
void require_same_order(const Ensemble& ensemble, int types) {
  const Member* first = nullptr;
  for (const Member& member : ensemble) {
    const std::vector<std::string>& elements = member.model().elements;
    if (elements.empty()) continue;
    if (first == nullptr) first = &member;
    require(std::equal(elements.begin(), elements.begin() + types, first->model().elements.begin()),
            member.path, " has the elements ", join(elements), ", but ", first->path, " has ",
            join(first->model().elements), "; name the element of each atom type in pair_coeff");
  }
}

std::string describe(const Member& member) {
  const Potential& potential = member.opened.engine->potential();
  return concat(member.path, " (", member.model().format, "): cutoff ", potential.cutoff(), " A, ",
                potential.precision() == Precision::full ? "double" : "mixed", " precision, ",
                std::setprecision(3), static_cast<double>(potential.table_bytes()) / 1e6,
                " MB of tables accurate to ", std::setprecision(1), potential.table_error());
}

// The mean over the ranks, each weighted by its atoms. It is the cutoff for elements that no rank has closer.
Matrix usual_on_all_ranks(const Member& member, const Frame& frame, const Ranks& ranks) {
  Atoms atoms = frame.atoms;
  atoms.element_of_type = member.map.element_of_type;
  Matrix usual = model::usual_distances(atoms, static_cast<int>(member.map.used.size()), frame.units.length);
  const double cutoff = member.model().cutoff();
  std::vector<double> sums;  // of weighted distances and of weights, in turn
  for (const double distance : usual.values) {
    const double weight = distance < cutoff ? static_cast<double>(atoms.local) : 0;
    sums.insert(sums.end(), {weight * std::min(distance, cutoff), weight});
  }
  ranks.reduce(std::vector(sums), sums, MPI_SUM);
  for (size_t pair = 0; pair < usual.values.size(); ++pair)
    usual.values[pair] = sums[2 * pair + 1] > 0 ? sums[2 * pair] / sums[2 * pair + 1] : cutoff;
  return usual;
}

}  // namespace

Totals Member::compute(const Frame& frame, const Outputs& outputs) const {
  Atoms atoms = frame.atoms;
  atoms.element_of_type = map.element_of_type;
  if (atoms.frame_parameters.empty()) atoms.frame_parameters = model().default_frame_parameters;
  return within(path, [&] { return opened.engine->compute(atoms, frame.neighbors, outputs, frame.units); });
}

Ensemble read_ensemble(const Settings& settings, const Ranks& ranks) {
  Ensemble ensemble;
  for (const std::string& path : settings.models) {
    ensemble.push_back({path, load_member(path, ensemble.empty(), ranks)});
  }
  if (!settings.measures_deviation()) ensemble.resize(1);
  for (const Member& member : ensemble) require_same_parameters(ensemble.front(), member);
  return ensemble;
}

void map_ensemble(Ensemble& ensemble, std::span<const std::string> names, int types) {
  std::vector<ElementMap> maps;
  for (const Member& member : ensemble) {
    maps.push_back(within(member.path, [&] { return map_elements(member.model(), names, types); }));
  }
  if (names.empty()) require_same_order(ensemble, types);
  for (size_t index = 0; index < maps.size(); ++index) ensemble[index].map = std::move(maps[index]);
}

void open_ensemble(Ensemble& ensemble, const Settings& settings, const Ranks& ranks, const RunStart& run) {
  // Partitions cannot wait for each other here. Counting on from the first rank of each spreads them over
  // a node's GPUs all the same.
  const int place = run.first_rank + ranks.rank_on_node();
  Matrix usual;
  for (Member& member : ensemble) {
    if (usual.rows == 0 || member.map.element_of_type != (&member - 1)->map.element_of_type)
      usual = usual_on_all_ranks(member, run.frame, ranks);
    const Precision precision = settings.precision.value_or(model::natural_precision(member.model()));
    const auto potential = within(member.path, [&] {
      return load_potential(member.loaded, member.map.used, precision, usual, run.is_long, ranks);
    });
    if (ranks.all(member.opened.engine && &member.opened.engine->potential() == potential.get())) continue;
    member.opened = {};
    ranks.agree(
        [&] { member.opened = open_engine(potential, settings.device, place, {.threads = run.threads}); });
  }
}

double largest_cutoff(const Ensemble& ensemble) {
  double cutoff = 0;
  for (const Member& member : ensemble) cutoff = std::max(cutoff, member.model().cutoff());
  return cutoff;
}

std::string banner(const Ensemble& ensemble, const Settings& settings) {
  const Member& first = ensemble.front();
  std::string text = concat(labelled(describe(first)), "\n  atom types: ", describe(first.map, first.model()),
                            "\n  device: ", first.opened.engine->description());
  text += first.opened.reason.empty() ? "\n" : concat(" (", first.opened.reason, ")\n");
  if (settings.measures_deviation()) {
    text += concat("  model deviation every ", settings.deviation.period, " steps to ",
                   settings.deviation.file, ", with\n");
    for (const Member& member : std::span(ensemble).subspan(1))
      text += concat("    ", describe(member), "\n");
  }
  if (!settings.defaults.empty()) text += concat("  DPTAB_OPTIONS: ", settings.defaults, "\n");
  return text;
}

}  // namespace dptab::style
