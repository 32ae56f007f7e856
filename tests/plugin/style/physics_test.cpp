// Forces, virials, units, elements and parameters.
#include <algorithm>
#include <cmath>
#include <iomanip>

#include "tests/plugin/style/simulation.h"

namespace dptab::test {
namespace {

using Forces = Scratch;
using Elements = Scratch;
using Parameters = Scratch;

constexpr double kBar = 1.6021765e6;  // in an eV per cubic angstrom
const std::string kTilt =
    "change_box all triclinic\nchange_box all xy final 1.5 xz final -1 yz final 2 remap\n";

std::string exact(double value) { return concat(std::setprecision(17), value); }

TEST_F(Forces, MatchDeepmdKitWithPerAtomEnergiesAndVirials) {
  EXPECT_TRUE(
      near(Simulation(kOxide + style(kFirst)).atoms(), read_rows("recorded/tf-a-one-sided.pb.txt"), 1e-6));
}

TEST_F(Forces, MatchAFiniteDifferenceInATriclinicCell) {
  Simulation cell(kOxide + kTilt + style(kFirst) + "group one id 7\n");
  const double force = cell.atoms()[6][2];
  const double above = cell.run("displace_atoms one move 0 1e-4 0").energy();
  const double below = cell.run("displace_atoms one move 0 -2e-4 0").energy();
  EXPECT_NEAR(force, (below - above) / 2e-4, 1e-5);
}

TEST_F(Forces, GiveTheVirialOfAShear) {
  Simulation cell(kOxide + kTilt + style(kFirst) + "thermo_style custom pe pxz\nrun 0\n");
  const double virial = cell.value("pxz*vol") / kBar;
  const double above = cell.run("change_box all xz delta 1e-4 remap").energy();
  const double below = cell.run("change_box all xz delta -2e-4 remap").energy();
  EXPECT_NEAR(virial, (below - above) / 2e-4 * cell.value("lz"), 1e-4);
}

TEST_F(Forces, GiveTheSymmetricPartOfThePerAtomVirialToStressAtom) {
  Simulation cell(kOxide + kTilt + style(kFirst));
  Rows expected;
  for (const Row& atom : cell.atoms()) {
    expected.push_back({atom[5], atom[6], atom[7], (atom[8] + atom[11]) / 2, (atom[9] + atom[12]) / 2,
                        (atom[10] + atom[13]) / 2});
    for (double& component : expected.back()) component *= -kBar;
  }
  cell.run(R"(compute six all stress/atom NULL virial
              dump six all custom 1 six.txt c_six[*]
              dump_modify six sort id format float %.14g
              run 0)");
  EXPECT_TRUE(near(read_rows("six.txt"), expected, 1e-9 * kBar));
}

TEST_F(Forces, GiveTheHeatFluxOfTheRecordedVirials) {
  Simulation cell(kOxide + style(kFirst) + R"(group one id 1
      velocity one set 0 2 0
      compute ke all ke/atom
      compute pe all pe/atom
      compute nine all centroid/stress/atom NULL virial
      compute flux all heat/flux ke pe nine
      thermo_style custom c_flux[*]
      run 0)");
  EXPECT_NEAR(cell.value("c_flux[1]-c_flux[4]"), 2 * read_rows("recorded/tf-a-one-sided.pb.txt")[0][8], 1e-5);
}

TEST_F(Forces, DoNotDependOnTheThreadCount) {
  const std::string script = kOxide + "replicate 2 2 2\n" + style(kFirst + " device cpu");
  Simulation threaded;
  if (!threaded.error("package omp 3").empty()) GTEST_SKIP() << "this LAMMPS has no OPENMP package";
  const Rows atoms = threaded.run(script).atoms();
  EXPECT_TRUE(near(Simulation("package omp 1\n" + script).atoms(), atoms, 1e-10));
  EXPECT_TRUE(holds(threaded.log(), "3 threads"));
}

TEST_F(Forces, FollowThePrecisionKeyword) {
  Simulation mixed(kOxide + style(kFirst + " precision mixed"));
  EXPECT_TRUE(near(mixed.atoms(), read_rows("recorded/tf-a-one-sided.pb.txt"), 5e-4));
  EXPECT_TRUE(holds(mixed.log(), "mixed precision"));
  EXPECT_TRUE(holds(Simulation(kOxide + style("small/tf-f32.pb") + "run 0").log(), "mixed precision"));
  EXPECT_TRUE(holds(Simulation(kOxide + style("small/tf-f32.pb precision double") + "run 0").log(),
                    "double precision"));
}

TEST_F(Forces, ConserveEnergyToSecondOrderInTheTimeStep) {
  const auto fluctuation = [](int steps_per_sample) {
    simulate(concat(kWater, style("potentials/water.pb"),
                    "velocity all create 300 1\nfix 1 all nve\ntimestep ", 0.0004 / steps_per_sample,
                    "\nfix 2 all print ", steps_per_sample,
                    " '$(etotal) 0 0 0' file energy.txt screen no\nrun ", 40 * steps_per_sample));
    const Row energies = column(read_rows("energy.txt"), 0);
    const auto [least, most] = std::minmax_element(energies.begin(), energies.end());
    return *most - *least;
  };
  EXPECT_NEAR(fluctuation(1) / fluctuation(2), 4, 0.5);
}

TEST_F(Forces, AreTheSameInEveryUnitStyle) {
  struct Style {
    const char* name;
    double angstrom, electron_volt, dalton;
  };
  const auto dimer = [](const Style& units) {
    const double a = units.angstrom;
    Simulation pair(concat("units ", units.name, "\nneighbor ", a, " bin\nregion box block 0 ", 20 * a, " 0 ",
                           20 * a, " 0 ", 20 * a, "\ncreate_box 1 box\ncreate_atoms 1 single ", exact(a),
                           " 0 0\ncreate_atoms 1 single ", exact(3 * a), " 0 0\nmass 1 ", 16 * units.dalton,
                           "\n", style(kFirst)));
    const Row atom = pair.atoms()[0];
    EXPECT_EQ(count_of(pair.log(), kWarning), 0) << pair.log();
    return Row{atom[1] * a / units.electron_volt, atom[4] / units.electron_volt};
  };
  const Row expected = dimer({"metal", 1, 1, 1});
  for (const Style& units :
       {Style{"real", 1, 23.060549, 1}, Style{"si", 1e-10, 1.6021765e-19, 1.66e-27},
        Style{"cgs", 1e-8, 1.6021765e-12, 1.66e-24}, Style{"electron", 1.88972612, 0.03674932, 1},
        Style{"micro", 1e-4, 1.6021765e-4, 1.66e-12}, Style{"nano", 0.1, 160.21765, 1.66e-6}}) {
    EXPECT_TRUE(near(dimer(units), expected, 2e-5)) << units.name;
  }
}

const std::string kSpareType = "units metal\nread_data small/oxide.lmp extra/atom/types 1\nmass 4 16\n";

TEST_F(Elements, MayComeInAnyOrderAndRepeat) {
  Simulation cell(kSpareType + R"(group oxygen type 1
      group low id 1:40
      group moved intersect oxygen low
      set type 3 type 4
      set group moved type 3
      mass 3 16
      mass 4 27
      )" + style(kFirst, "O Mg O Al"));
  EXPECT_TRUE(near(cell.atoms(), read_rows("recorded/tf-a-one-sided.pb.txt"), 1e-6));
  EXPECT_TRUE(holds(cell.log(), "1 = O, 2 = Mg, 3 = O, 4 = Al"));
  EXPECT_EQ(count_of(cell.log(), kWarning), 0);
}

TEST_F(Elements, NamedNullAreAsIfAbsent) {
  const double without =
      Simulation(kOxide + "group gone type 2\ndelete_atoms group gone\n" + style(kFirst)).energy();
  Simulation cell(kOxide + style(kFirst, "O NULL Al") + "group null type 2\n");
  EXPECT_NEAR(cell.energy(), without, 1e-6);
  EXPECT_EQ(cell.value("fcm(null,x)"), 0);
}

TEST_F(Elements, WarnOnceWhenTheMassesContradictThem) {
  Simulation cell(kOxide + style(kFirst, "O Al Mg") + "run 0\nrun 0\n");
  EXPECT_EQ(count_of(cell.log(), "atom type 2 has the mass 24.305 u, but is evaluated as Al"), 1);
}

TEST_F(Elements, MayHaveTheMassOfAnIsotope) {
  EXPECT_EQ(
      count_of(Simulation(kWater + "mass 1 18\nmass 2 2.014\n" + style("damaged/intact.pb") + "run 0").log(),
               "has the mass"),
      0);
}

const std::string kBoth = "small/tf-fparam-aparam.pb ";
const std::string kFrame = "small/pt-fparam.pth ";
const std::string kAtom = "small/pt-aparam.pth ";

TEST_F(Parameters, GivenAsValuesMatchDeepmdKit) {
  EXPECT_TRUE(near(Simulation(kOxide + style(kBoth + "aparam 0.8 +0.25 fparam 1.3 6e-1")).atoms(),
                   read_rows("recorded/tf-fparam-aparam.pb.txt"), 1e-6));
}

TEST_F(Parameters, ComeFromComputes) {
  Simulation cell(kOxide + R"(variable a atom 1.3
      variable b atom 0.6
      compute frame all reduce ave v_a v_b v_a
      velocity all set 0.8 0.25 5
      compute atom all property/atom vx vy vz
      )" + style(kBoth + "fparam_from_compute frame aparam_from_compute atom"));
  EXPECT_TRUE(near(cell.atoms(), read_rows("recorded/tf-fparam-aparam.pb.txt"), 1e-6));
}

TEST_F(Parameters, FollowTheirComputeAtEveryStep) {
  Simulation cell(kOxide + R"(variable a atom 0.1*step
      compute inner all reduce ave v_a
      variable scalar equal c_inner
      variable b atom v_scalar
      compute frame all reduce ave v_b v_b
      )" + style(kFrame + "fparam_from_compute frame") +
                  "run 7");
  EXPECT_NEAR(cell.value("pe"), Simulation(kOxide + style(kFrame + "fparam 0.7 0.7")).energy(), 1e-9);
}

TEST_F(Parameters, FromATemperatureAreRightInTheFirstEvaluation) {
  Simulation cell(kOxide + R"(velocity all create 0.5 1
      compute hot all temp
      variable scalar equal c_hot
      variable t atom v_scalar
      compute frame all reduce ave v_t v_t
      )" + style(kFrame + "fparam_from_compute frame"));
  EXPECT_NEAR(cell.energy(), Simulation(kOxide + style(kFrame + "fparam 0.5 0.5")).energy(), 1e-9);
}

TEST_F(Parameters, ComeFromAFixsVectorOrScalar) {
  Simulation cell(kOxide + R"(variable a equal 1.3
      variable b equal 0.6
      fix three all ave/time 1 1 1 v_b v_a v_b
      fix one all ave/time 1 1 1 v_b
      )" + style(kFrame + "fparam_from_fix three 2") +
                  "run 1");
  EXPECT_TRUE(near(cell.atoms(), read_rows("recorded/pt-fparam.pth.txt"), 1e-6));
  EXPECT_NEAR(cell.run(style(kFrame + "fparam_from_fix one")).energy(),
              Simulation(kOxide + style(kFrame + "fparam 0.6 0.6")).energy(), 1e-9);
}

TEST_F(Parameters, ComeFromTheElectronTemperatureOfEachAtomsCell) {
  write_text("grid.txt", "1 1 1 0.1\n2 1 1 0.2\n1 1 2 0.5\n2 1 2 0.6\n1 1 3 0.9\n2 1 3 1.0\n");
  Simulation cell(kOxide + "fix electrons all ttm 1 1 1 1 1e-9 0 1 2 1 3 infile grid.txt\n" +
                  style(kAtom + "ttm electrons"));
  Simulation same(kOxide + R"(variable t atom 0.1+0.1*floor(2*x/lx)+0.4*floor(3*z/lz)
      set atom * vx v_t
      compute t all property/atom vx
      )" + style(kAtom + "aparam_from_compute t"));
  EXPECT_TRUE(near(column(cell.atoms(), 4), column(same.atoms(), 4), 1e-10));
}

TEST_F(Parameters, OfTheFrameComeFromTheMeanElectronTemperature) {
  write_text("grid.txt", "1 1 1 0.2\n1 1 2 0\n1 1 3 0.6\n");
  Simulation cell(kOxide + "fix electrons all ttm 1 1 1 1 1e-9 0 1 1 1 3 infile grid.txt\n");
  const auto energy = [&](const std::string& keywords) {
    return cell.run(style("random/one-fparam.yaml " + keywords, "O O O")).energy();
  };
  EXPECT_NEAR(energy("ttm electrons"), energy("fparam 0.4"), 1e-10);
  EXPECT_GT(std::abs(energy("fparam 0.3") - energy("fparam 0.4")), 1e-3);
}

TEST_F(Parameters, DefaultToThoseInTheFile) {
  EXPECT_TRUE(near(Simulation(kOxide + style("random/parameters.pth aparam 0.4")).atoms(),
                   read_rows("recorded/random-parameters.pth.txt"), 1e-6));
}

TEST_F(Parameters, AreCheckedForExistenceAndLength) {
  Simulation cell(kOxide + "compute ke all ke/atom\ncompute pe all pe/atom\nfix still all setforce 0 0 0\n");
  for (const auto& [arguments, words] : std::vector<std::pair<std::string, std::string>>{
           {kFrame, "needs 2 fparam"},
           {kAtom, "needs 1 aparam"},
           {kFrame + "fparam 1", "takes 2 fparam value(s), but 1 given"},
           {kAtom + "aparam 1 2", "takes 1 aparam value(s), but 2 given"},
           {kFirst + " fparam_from_fix still", "takes no fparam"},
           {kFrame + "fparam 1 1 fparam_from_fix still", "give only one"},
           {kFrame + "fparam_from_compute lost", "compute lost does not exist"},
           {kFrame + "fparam_from_compute ke", "vector of 0 values, but the model needs 2"},
           {kFrame + "fparam_from_fix lost", "fix lost does not exist"},
           {kFrame + "fparam_from_fix still", "no global scalar"},
           {kFrame + "fparam_from_fix still 3", "needs entries 3 to 4"},
           {kFrame + "ttm still", "but ttm gives one"},
           {kBoth + "fparam 1 1 aparam_from_compute ke", "1 values per atom, but the model needs 2"},
           {kAtom + "aparam_from_compute pe", "depends on the energy"},
           {kAtom + "ttm still", "expected ttm"},
           {kAtom + kFirst + " aparam 1", "must agree"}}) {
    EXPECT_TRUE(holds(cell.error(style(arguments) + "run 0"), words));
  }
}

}  // namespace
}  // namespace dptab::test
