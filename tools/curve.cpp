#include "tools/curve.h"

#include <algorithm>
#include <iomanip>

#include "model/reference.h"
#include "tools/samples.h"

namespace dptab::tools {
namespace {

constexpr double kDefaultStart = 0.2;  // angstrom
constexpr double kShortestBond = 0.7;  // angstrom; that of H2 is 0.74
constexpr double kFaintForce = 1e-3;   // eV/A

model::Configuration make_dimer(const model::Model& model, const CurveOptions& options) {
  model::Configuration dimer = {
      .positions = {{}, {}},
      .types = {find_type(model, options.elements[0]), find_type(model, options.elements[1])}};
  set_typical_parameters(model, dimer);
  if (const std::vector<double>& given = options.frame_parameters; !given.empty()) {
    require_length(given.size(), model.frame_parameters, "--fparam");
    require_finite(given, "--fparam");
    dimer.frame_parameters = given;
  }
  if (const std::vector<double>& given = options.atom_parameters; !given.empty()) {
    require_length(given.size(), model.atom_parameters, "--aparam");
    require_finite(given, "--aparam");
    dimer.atom_parameters = given;
    dimer.atom_parameters.insert(dimer.atom_parameters.end(), given.begin(), given.end());
  }
  return dimer;
}

}  // namespace

Curve dimer_curve(const model::Model& model, const CurveOptions& options) {
  const double shortest = shortest_distance(model);
  const double from = options.from.value_or(std::max(kDefaultStart, shortest));
  const double to = options.to.value_or(model.cutoff());
  require(from >= shortest && from < to, "the curve cannot run from ", from, " to ", to,
          " A; the distance must rise, from ", shortest, " A or more");
  model::Configuration dimer = make_dimer(model, options);
  const auto evaluate_at = [&](double distance) {
    dimer.positions[1][0] = distance;
    return evaluate_reference(model, dimer);
  };
  const double separated = evaluate_at(2 * model.cutoff()).totals.energy;

  const std::vector<std::string> names = type_names(model, dimer.types);
  Curve curve = {.pair = names[0] + "-" + names[1], .training_distance = model.training_distance};
  for (int i = 0; i < options.points; ++i) {
    const double distance = from + (to - from) * i / (options.points - 1);
    const model::Evaluation result = evaluate_at(distance);
    curve.points.push_back({distance, result.totals.energy - separated, result.forces[1][0]});
  }
  curve.hole = find_hole(curve.points, std::max(model.training_distance, kShortestBond));
  return curve;
}

std::optional<CurvePoint> find_hole(const std::vector<CurvePoint>& points, double short_range) {
  const auto inside = std::find_if(points.rbegin(), points.rend(), [&](const CurvePoint& point) {
    return point.distance < short_range && point.force < -kFaintForce;
  });
  if (inside == points.rend()) return {};
  auto top = inside.base() - 1;
  while (top + 1 != points.end() && top[1].energy > top->energy) ++top;
  return *top;
}

std::string summary(const Curve& curve) {
  if (!curve.hole) return concat(curve.pair, ": no hole from ", curve.points.front().distance, " A outwards");
  return concat(std::setprecision(3), curve.pair, ": a hole. The atoms attract inside ", curve.hole->distance,
                " A, where the energy is ", curve.hole->energy, " eV above that of the separated atoms");
}

Report as_report(const Curve& curve) {
  Rows points = {"points"};
  for (const CurvePoint& point : curve.points) {
    points.rows.push_back({{"distance", point.distance}, {"energy", point.energy}, {"force", point.force}});
  }
  const CurvePoint hole = curve.hole.value_or(CurvePoint{});
  return {Field{"pair", curve.pair}, Field{"hole_distance", known_if(curve.hole.has_value(), hole.distance)},
          Field{"hole_barrier", known_if(curve.hole.has_value(), hole.energy)}, points};
}

std::string as_csv(const Curve& curve) {
  std::string text = "distance_A,energy_eV,force_eV_per_A\n";
  for (const CurvePoint& point : curve.points) {
    text += concat(std::setprecision(10), point.distance, ',', point.energy, ',', point.force, '\n');
  }
  return text;
}

}  // namespace dptab::tools
