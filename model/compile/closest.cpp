#include "model/compile/closest.h"

#include <algorithm>
#include <sstream>

namespace dptab::model {
namespace {

// A long run meets pairs a little closer than any in training.
constexpr double kShareOfTraining = 0.92;
// Of the sum of two radii: what a hot, dense liquid reaches.
constexpr double kHotShareOfBond = 0.65;
constexpr double kShortestBond = 0.7;
// Heat brings hardly any pair closer than this share of its usual distance.
constexpr double kShareOfUsual = 0.87;
// Elements that are far apart now may meet later, and beyond this share of the cutoff little is gained.
constexpr double kLargestShareOfCutoff = 0.45;
// With more elements, the channels stay independent however narrow the range is.
constexpr size_t kMostElementsForMild = 4;

// Covalent radii in angstrom, rounded down into classes. An unknown name counts as small.
double radius(const Model& model, int type) {
  constexpr std::pair<double, const char*> kClasses[] = {
      {0.57, "C N O F Ne"},
      {0.84, "Be B"},
      {1.02, "Si P S Cl Ar"},
      {1.2, "Li Al Co Ni Zn Ga Ge As Se Br Kr"},
      {1.32, "Mg Cr Mn Fe Cu Ru Rh Pd Ag Cd In Sn Sb Te I Xe Os Ir Pt Au Hg Tl Pb Bi Po At Rn"},
      {1.47, "Na Sc Ti V Zr Nb Mo Tc Hf Ta W Re"},
      {1.75, "K Ca Rb Sr Y Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb Lu Fr Ra Ac Th Pa U Np Pu Am"}};
  for (const auto& [size, names] : kClasses) {
    std::istringstream words(names);
    for (std::string name; words >> name;) {
      if (name == model.type_name(type)) return size;
    }
  }
  return 0.31;
}

}  // namespace

std::vector<std::vector<double>> recipe_ranges(const Model& model, int center, const std::vector<int>& types,
                                               const Matrix& usual) {
  std::vector<double> hot;
  hot.reserve(types.size());
  for (const int type : types) {
    hot.push_back(
        model.training_distance > 0
            ? std::clamp(kShareOfTraining * model.training_distance, 0.3, model.cutoff() + 0.3)
            : std::max(kShortestBond, kHotShareOfBond * (radius(model, center) + radius(model, type))));
  }
  if (usual.rows == 0 || types.size() > kMostElementsForMild) return {hot};
  const std::span<const double> seen = usual[std::find(types.begin(), types.end(), center) - types.begin()];
  std::vector<double> mild;
  bool differ = false;
  for (size_t element = 0; element < types.size(); ++element) {
    mild.push_back(std::max(hot[element],
                            std::min(kShareOfUsual * seen[element], kLargestShareOfCutoff * model.cutoff())));
    differ |= mild.back() > 1.07 * hot[element];
  }
  if (!differ) return {hot};
  return {hot, mild};
}

}  // namespace dptab::model
