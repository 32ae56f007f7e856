#include <algorithm>
#include <cmath>
#include <iterator>
#include <sstream>

#include "model/formats/tree/parts.h"

namespace dptab::model::tree {
namespace {

constexpr const char* kSymbols =
    "H He Li Be B C N O F Ne Na Mg Al Si P S Cl Ar K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge As Se Br Kr Rb Sr "
    "Y Zr Nb Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb Lu Hf Ta "
    "W "
    "Re Os Ir Pt Au Hg Tl Pb Bi Po At Rn Fr Ra Ac Th Pa U Np Pu Am Cm Bk Cf Es Fm Md No Lr Rf Db Sg Bh Hs Mt "
    "Ds Rg Cn Nh Fl Mc Lv Ts Og";
constexpr int kSpinOrbitals = 118;

// Electrons by subshell (n, l).
using Occupation = std::map<std::pair<int, int>, int>;

int capacity(int l) { return 2 * (2 * l + 1); }

Occupation ground_state(const std::string& symbol, int electrons) {
  Occupation shells;
  std::pair<int, int> last;
  // Madelung's rule: by n + l, then by n.
  for (int sum = 1; sum <= 8; ++sum) {
    for (int l = (sum - 1) / 2; l >= 0 && sum - l <= 7; --l) {
      if (electrons > 0) last = {sum - l, l};
      electrons -= shells[{sum - l, l}] = std::min(electrons, capacity(l));
    }
  }
  // Its exceptions move electrons from the outer s to the d being filled, or from that f to the next d.
  const int moved = is_among(symbol, "Pd Th")                                                     ? 2
                    : is_among(symbol, "Cr Cu Nb Mo Ru Rh Ag Pt Au Ds Rg La Ce Gd Ac Pa U Np Cm") ? 1
                                                                                                  : 0;
  if (moved > 0) {
    const auto [n, l] = last;
    shells[l == 2 ? std::pair(n + 1, 0) : last] -= moved;
    shells[l == 2 ? last : std::pair(n + 1, 2)] += moved;
  }
  return shells;
}

}  // namespace

Matrix electron_configurations(const std::vector<std::string>& elements) {
  std::istringstream words(kSymbols);
  const std::vector<std::string> symbols(std::istream_iterator<std::string>(words), {});
  const double unit = 1 / std::sqrt(kSpinOrbitals);
  Matrix rows{std::ssize(elements), kSpinOrbitals};
  for (const std::string& element : elements) {
    const auto found = std::find(symbols.begin(), symbols.end(), element);
    require(found != symbols.end(), "the type embedding uses electron configurations, but ", excerpt(element),
            " is not an element");
    for (const auto& [shell, electrons] :
         ground_state(element, 1 + static_cast<int>(found - symbols.begin()))) {
      // Hund's rule: each orbital gets one electron before any gets its second.
      const int orbitals = capacity(shell.second) / 2;
      for (int orbital = 0; orbital < orbitals; ++orbital) {
        rows.values.push_back(electrons > orbitals + orbital ? unit : -unit);
        rows.values.push_back(electrons > orbital ? unit : -unit);
      }
    }
  }
  return rows;
}

}  // namespace dptab::model::tree
