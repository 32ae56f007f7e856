// A second plugin for the tests. Its pair style plays DeePMD-kit's, and its fix damages one step.
#include <cmath>

#include "atom.h"
#include "comm.h"
#include "force.h"
#include "plugin/style/pair_tab.h"
#include "plugin/style/plugin_entry.h"
#include "update.h"

namespace dptab::test {
namespace {

using LAMMPS_NS::LAMMPS;

class OtherDeepmd : public LAMMPS_NS::Pair {
 public:
  using Pair::Pair;
  void settings(int, char**) override { LAMMPS_NS::utils::logmesg(lmp, std::string("the other deepmd\n")); }
  void coeff(int, char**) override {}
  void compute(int, int) override {}
};

// fix ID all damage KIND: acts on the last rank, just before the forces of step 2.
class Damage : public LAMMPS_NS::Fix {
 public:
  Damage(LAMMPS* lmp, int count, char** arguments) : Fix(lmp, count, arguments), kind_(arguments[3]) {}
  int setmask() override { return LAMMPS_NS::FixConst::PRE_FORCE; }

  void pre_force(int) override {
    if (update->ntimestep != 2 || comm->me != comm->nprocs - 1) return;
    LAMMPS_NS::NeighList& list = *force->pair->list;
    if (kind_ == "count") list.numneigh[1] = 1 << 28;
    if (kind_ == "index") list.firstneigh[1][3] = atom->nlocal + atom->nghost;
    if (kind_ == "type") atom->type[1] = atom->ntypes + 1;
    if (kind_ == "position") atom->x[1][2] = NAN;
    if (kind_ == "table") {
      const Potential& potential = static_cast<style::PairTab*>(force->pair)->potential();
      const_cast<Table&>(potential.elements()[0].recipes[0].parts[0].terms[0].tables[0]).knots.push_back(99);
    }
  }

 private:
  std::string kind_;
};

LAMMPS_NS::Pair* create_pair(LAMMPS* lmp) { return new OtherDeepmd(lmp); }
LAMMPS_NS::Fix* create_fix(LAMMPS* lmp, int count, char** arguments) {
  return new Damage(lmp, count, arguments);
}

}  // namespace
}  // namespace dptab::test

extern "C" [[gnu::visibility("default")]] void lammpsplugin_init(void* lmp, void* handle, void* function) {
  using namespace dptab;
  style::PluginEntry pair{nullptr, "pair", "deepmd", "a stand-in", "tests", (void*)test::create_pair, handle};
  style::PluginEntry fix{nullptr, "fix", "damage", "fix damage", "tests", (void*)test::create_fix, handle};
  reinterpret_cast<style::RegisterFunction>(function)(&pair, lmp);
  reinterpret_cast<style::RegisterFunction>(function)(&fix, lmp);
}
