#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "model/model.h"
#include "tools/report.h"

namespace dptab::tools {

struct CurveOptions {
  std::array<std::string, 2> elements;
  std::optional<double> from;  // angstrom
  std::optional<double> to;
  int points = 300;
  std::vector<double> frame_parameters;  // empty for typical ones
  std::vector<double> atom_parameters;   // for both atoms
};

struct CurvePoint {
  double distance;  // angstrom
  double energy;    // eV above the separated atoms
  double force;     // eV/A; positive repels
};

// Two atoms alone.
struct Curve {
  std::string pair;                // as "O-H"
  std::vector<CurvePoint> points;  // by rising distance
  double training_distance = 0;
  // The top of the barrier around the outermost place where the atoms attract at too short a distance.
  std::optional<CurvePoint> hole;
};

Curve dimer_curve(const model::Model& model, const CurveOptions& options);

// Attraction closer than `short_range` is a hole.
std::optional<CurvePoint> find_hole(const std::vector<CurvePoint>& points, double short_range);

std::string summary(const Curve& curve);  // one line
Report as_report(const Curve& curve);
std::string as_csv(const Curve& curve);
std::string as_svg(const Curve& curve);

}  // namespace dptab::tools
