// The style among LAMMPS's other commands, its warnings and its refusals.
#include <malloc.h>

#include <cmath>
#include <cstdlib>
#include <utility>

#include "tests/plugin/style/simulation.h"

namespace dptab::test {
namespace {

using Workflow = Scratch;
using Extrapolation = Scratch;
using Script = Scratch;

const std::string kTiny = "damaged/intact.pb";
const std::string kHalt = "variable now equal step\nfix stop all halt 1 v_now > 0 error continue\n";

double energy_of(const std::string& script) { return Simulation(script).energy(); }

std::string bonded_water(const std::string& more = "") {
  return "units metal\natom_style full\nregion box block 0 12 0 12 0 12\n"
         "create_box 3 box bond/types 1 extra/bond/per/atom 2 extra/special/per/atom 4\n"
         "mass 1 16\nmass 2 1\nmass 3 40\nbond_style zero\nbond_coeff *\n"
         "create_atoms 1 single 5 5 5\ncreate_atoms 2 single 6 5 5\ncreate_atoms 2 single 4.7 5.9 5\n"
         "create_atoms 3 single 5 5 8\nset type 1 charge -0.8\nset type 2 charge 0.4\n" +
         more;
}
const std::string kBond = "create_bonds single/bond 1 1 2\n";

// 192 atoms for 80 steps are enough to tune the engine at the start.
TEST_F(Workflow, TunesALongRunWithinTheAccuracyOfASinglePoint) {
  Simulation cell(kWater + style(kStandard) + kWarm + R"(dump last all custom 80 moving.txt id fx fy fz
      dump_modify last sort id format float %.14g delay 80
      run 80 post no
      undump last)");
  const Row moving = column(read_rows("moving.txt"), 1);
  const Row single = column(cell.atoms(), 1);
  EXPECT_TRUE(near(moving, single, 1e-7));
  EXPECT_FALSE(near(moving, single, 1e-10));
}

TEST_F(Workflow, KeepsTheEnergySmoothForFiniteDifferencesInALongRun) {
  Simulation cell("atom_modify map yes\n" + kWater + style(kStandard) + kWarm + R"(group one id 1
      fix slope one numdiff 1 1e-5
      dump both one custom 1 both.txt fx fy f_slope[1] f_slope[2]
      dump_modify both format float %.14g
      )" + kHalt + "run 1000 post no");
  const Row forces = read_rows("both.txt").back();
  EXPECT_NEAR(forces[0], forces[2], 1e-5);
  EXPECT_NEAR(forces[1], forces[3], 1e-5);
}

TEST_F(Workflow, RebuildsItsTablesForALongRunOfCloserAtoms) {
  const auto banner = [](const std::string& scale, int steps) {
    const std::string log =
        Simulation(concat(kWater, "change_box all x scale ", scale, " y scale ", scale, " z scale ", scale,
                          " remap\n", style(kStandard + " precision mixed", "O NULL"), kHalt, "run ", steps,
                          "\n"))
            .log();
    const size_t start = log.find("precision, ");
    return log.substr(start, log.find(" MB", start) - start);
  };
  const std::string wide = banner("1.1", 0);
  EXPECT_EQ(banner("0.8", 0), wide);
  const std::string dense = banner("0.8", 1000);
  EXPECT_NE(dense, wide);
  EXPECT_EQ(banner("1.1", 1000), dense);
}

TEST_F(Workflow, OverlaysOtherStylesUnderThePlainName) {
  const double zbl = energy_of(kOxide + "pair_style zbl 1.5 2.5\npair_coeff * * 8 8\n");
  const std::string overlay = concat(kOxide, "pair_style hybrid/overlay zbl 1.5 2.5 deepmd ", kFirst,
                                     "\npair_coeff * * zbl 8 8\npair_coeff * * deepmd\n");
  const double expected = zbl + energy_of(kOxide + style(kFirst));
  EXPECT_NEAR(energy_of(overlay), expected, 1e-9);
  EXPECT_NEAR(energy_of("suffix off\nclear\n" + overlay), expected, 1e-9);
}

TEST_F(Workflow, NeedsNoOtherCoefficientsForNullTypesUnderOverlay) {
  EXPECT_NEAR(energy_of(concat(kOxide, "pair_style hybrid/overlay deepmd ", kFirst,
                               " zero 3\npair_coeff * * deepmd O Mg NULL\npair_coeff 3 3 zero\n")),
              energy_of(kOxide + style(kFirst, "O Mg NULL")), 1e-9);
}

TEST_F(Workflow, SplitsTypesBetweenTwoModelsUnderPlainHybrid) {
  EXPECT_NEAR(
      energy_of(concat(kOxide, "pair_style hybrid deepmd ", kFirst, " deepmd ", kShort,
                       "\npair_coeff * * deepmd 1 O Mg NULL\npair_coeff * * deepmd 2 NULL NULL Al\n"
                       "pair_coeff 1*2 3 none\n")),
      energy_of(kOxide + style(kFirst, "O Mg NULL")) + energy_of(kOxide + style(kShort, "NULL NULL Al")),
      1e-9);
}

TEST_F(Workflow, MixesTwoModelsUnderHybridScaled) {
  Simulation mixed(concat(kOxide, "pair_style hybrid/scaled 0.25 deepmd ", kFirst, " 0.75 deepmd ", kShort,
                          "\npair_coeff * * deepmd 1\npair_coeff * * deepmd 2\n"
                          "compute second all pair deepmd 2\nthermo_style custom c_second\n"));
  Rows expected = Simulation(kOxide + style(kFirst)).atoms();
  const Rows second = Simulation(kOxide + style(kShort)).atoms();
  for (size_t atom = 0; atom < expected.size(); ++atom) {
    for (size_t k = 0; k < expected[atom].size(); ++k)
      expected[atom][k] += 0.75 * (second[atom][k] - expected[atom][k]);
  }
  EXPECT_TRUE(near(mixed.atoms(), expected, 1e-9));
  EXPECT_NEAR(mixed.value("c_second"), energy_of(kOxide + style(kShort)), 1e-9);
}

TEST_F(Workflow, ScalesAsAWholeUnderFixAdapt) {
  Simulation cell(kOxide + style(kFirst) + "variable half equal 0.5\n");
  Rows expected = cell.atoms();
  for (Row& atom : expected) {
    for (size_t k = 1; k < atom.size(); ++k) atom[k] /= 2;
  }
  EXPECT_TRUE(
      near(cell.run("fix 1 all adapt 1 pair deepmd scale * * v_half reset yes").atoms(), expected, 1e-9));
  EXPECT_TRUE(holds(cell.error("fix 1 all adapt 1 pair deepmd scale 1 1 v_half\nrun 0"), "scale * *"));
}

TEST_F(Workflow, SeesBondedNeighboursBesideKspaceOfAnotherCutoff) {
  Simulation cell(bonded_water(kBond) + concat("pair_style hybrid/overlay deepmd ", kTiny, R"( coul/long 5.5
      pair_coeff * * deepmd O H NULL
      pair_coeff * * coul/long
      kspace_style ewald 1e-4
      thermo_style custom evdwl
      run 0)"));
  EXPECT_NEAR(cell.value("evdwl"), energy_of(bonded_water() + style(kTiny, "O H NULL")), 1e-10);
}

TEST_F(Workflow, RefusesSpecialBondsOnlyIfTheyHideOneOfTheModelsAtoms) {
  const double unbonded = energy_of(bonded_water() + style(kTiny, "O H NULL"));
  Simulation cell(bonded_water("create_bonds single/bond 1 1 4\n") + style(kTiny, "O H NULL"));
  EXPECT_NEAR(cell.energy(), unbonded, 1e-10);
  EXPECT_TRUE(holds(cell.error(kBond + "run 0"), "special_bonds hides atom 2 from atom 1"));
  EXPECT_NEAR(cell.run("special_bonds lj 1e-9 0.5 1").energy(), unbonded, 1e-10);
}

TEST_F(Workflow, RefusesABondMadeDuringTheRunThatHidesANeighbour) {
  Simulation cell(bonded_water() + style(kTiny, "O H NULL") + "fix glue all bond/create 2 1 2 1.2 1\n");
  EXPECT_TRUE(holds(cell.error("run 5"), "special_bonds hides"));
}

TEST_F(Workflow, HonoursExcludedPairs) {
  EXPECT_NEAR(
      energy_of(kOxide + style(kFirst) + "neigh_modify exclude type 1 3 exclude type 2 3\n"),
      energy_of(kOxide + style(kFirst, "O Mg NULL")) + energy_of(kOxide + style(kFirst, "NULL NULL Al")),
      1e-6);
}

TEST_F(Workflow, KeepsTheEnergyRightUnderGrandCanonicalMoves) {
  Simulation cell(kOxide + style(kFirst) +
                  "fix mc all gcmc 1 6 2 1 5 2000 -3 0.3\nrun 3\nwrite_data end.lmp nocoeff");
  EXPECT_NE(cell.value("atoms"), 80);
  EXPECT_NEAR(cell.value("pe"), energy_of("units metal\nread_data end.lmp\n" + style(kFirst)), 1e-8);
}

TEST_F(Workflow, IsMinimisedByEachMinimiser) {
  for (const char* method : {"cg", "fire", "sd"}) {
    Simulation cell(bonded_water() + style("potentials/water.pb", "O H NULL") +
                    "thermo_style custom pe fnorm\n");
    const double start = cell.energy();
    cell.run(concat("min_style ", method, "\nminimize 0 1e-4 2000 5000"));
    EXPECT_LT(cell.value("pe"), start) << method;
    EXPECT_LT(cell.value("fnorm"), 1e-3) << method;
  }
}

TEST_F(Workflow, AsksForItsModelAgainAfterARestart) {
  const std::string pair = concat("pair_style hybrid/overlay deepmd ", kFirst, "\npair_coeff * * deepmd\n");
  Simulation cell(kOxide + pair);
  const double before = cell.energy();
  EXPECT_TRUE(holds(cell.error("write_restart saved\nclear\nread_restart saved\nrun 0"), "Must re-specify"));
  EXPECT_NEAR(cell.run(pair).energy(), before, 1e-9);
}

TEST_F(Workflow, ReplacesTheModelAndItsKeywordsAtASecondPairStyle) {
  Simulation cell(kOxide + style("small/pt-aparam.pth aparam 1 precision mixed") + "run 0\n");
  EXPECT_TRUE(holds(cell.error("pair_style deepmd " + kShort + "\nrun 0"), "not set"));
  EXPECT_TRUE(holds(cell.error("pair_coeff * *\nrun 1 pre no"), "without 'pre no'"));
  EXPECT_NEAR(cell.energy(), energy_of(kOxide + style(kShort)), 1e-10);
}

TEST_F(Workflow, ReadsAFileAgainOnceItsContentHasChanged) {
  Simulation cell;
  for (const std::string& model : {kTiny, std::string("damaged/other-type-map.pb")}) {  // of equal length
    write_text("model.pb", read_text(model));
    std::filesystem::last_write_time("model.pb", {});
    EXPECT_EQ(cell.run("clear\n" + kWater + style("model.pb", "O H")).energy(),
              energy_of(kWater + style(model, "O H")));
  }
}

TEST_F(Workflow, KeepsMemoryFlatOverClearAndRepeatedStyles) {
  const std::string pair = style(kTiny + " " + kTiny + " atomic", "O H NULL") + "run 0 post no\n";
  Simulation cell;
  const auto bytes_after = [&](int cycles) {
    for (int cycle = 0; cycle < cycles; ++cycle) cell.run(concat("clear\n", bonded_water(), pair, pair));
// Its successor, mallinfo2, is newer than the C library that dptab is built for.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    const struct mallinfo heap = mallinfo();
    return static_cast<double>(heap.uordblks) + heap.hblkhd;
  };
  const double early = bytes_after(10);
  EXPECT_LT(bytes_after(50) - early, 50 * 1000);
}

TEST_F(Workflow, RunsInTwoInstancesOfOneProcess) {
  Simulation oxide(kOxide + style(kFirst));
  const double alone = oxide.energy();
  {
    Simulation water(kWater + style(kTiny) + "fix 1 all nve\nrun 2");
    EXPECT_NEAR(oxide.energy(), alone, 1e-10);
    water.run("run 2");
  }
  EXPECT_NEAR(oxide.run("clear\n" + kOxide + style(kFirst)).energy(), alone, 1e-10);
}

TEST_F(Workflow, GoesOnAfterAFaultInAStep) {
  Simulation cell(kOxide + style(kFirst + " " + kSecond + " out_freq 1") + "atom_modify sort 0 0\n");
  const double before = cell.energy();
  const double kept = std::exchange(cell.position(4)[1], NAN);
  EXPECT_TRUE(holds(cell.error("run 1 pre no"), "the position of atom 5 is not finite"));
  cell.position(4)[1] = kept;
  EXPECT_NEAR(cell.run("run 1").value("pe"), before, 1e-10);
  EXPECT_EQ(column(read_rows("model_devi.out"), 0), (Row{0, 1, 2}));
}

TEST_F(Extrapolation, BeyondSelIsCountedAndWarnedOf) {
  Simulation cell(kCrowded + style(kTiny) + kCounts + "run 0\n");
  EXPECT_EQ((Row{cell.value("c_n[1]"), cell.value("c_n[2]"), cell.value("c_n[3]")}), (Row{32, 64, 0}));
  EXPECT_TRUE(holds(cell.log(),
                    "at step 0, 32 atom(s) had more neighbours than the model's sel, and the farthest 64"));
  EXPECT_LE(count_of(cell.run("thermo 1\nrun 200").log(), kWarning), 4);
}

TEST_F(Extrapolation, BeyondSelStopsTheRunIfAskedTo) {
  EXPECT_TRUE(holds(Simulation(kCrowded + style(kTiny + " overflow error")).error("run 0"),
                    "32 atom(s) on this rank have 64 more neighbours"));
}

TEST_F(Extrapolation, ToClosePairsIsWarnedOfWhenItHappensWithinARun) {
  Simulation cell(R"(units metal
      region box block 0 20 0 20 0 20
      create_box 1 box
      create_atoms 1 single 5 5 5
      create_atoms 1 single 7 5 5
      mass 1 16
      group one id 2
      fix push one move linear -100 0 0
      )" + style(kFirst) +
                  kCounts + "run 3\n");
  EXPECT_EQ(count_of(cell.log(), kWarning), 0);
  EXPECT_EQ(cell.run("run 3").value("c_n[3]"), 1);
  EXPECT_TRUE(holds(cell.log(), "up to step 6, 3 pair(s) were closer than any in the training data (1.6"));
  EXPECT_TRUE(holds(cell.log(), "down to 1.4 A"));
}

TEST_F(Script, PrintsABannerThatToolsDoNotTakeForAnError) {
  const std::string log = Simulation(kOxide + style(kFirst + " device cpu") + "run 1\nrun 1").log();
  EXPECT_EQ(count_of(log, "deepmd/tab: " + kFirst), 1);
  for (const char* words : {"cutoff 5 A", "double precision", "MB of tables accurate to", "device: CPU"}) {
    EXPECT_TRUE(holds(log, words));
  }
  EXPECT_EQ(count_of(log, "ERROR") + count_of(log, "rror"), 0);
}

TEST_F(Script, TakesDefaultKeywordsFromTheEnvironment) {
  const auto log_with = [](const char* options, const std::string& arguments) {
    setenv("DPTAB_OPTIONS", options, 1);
    Simulation cell(kOxide);
    const std::string error = cell.error(style(arguments) + "run 0");
    unsetenv("DPTAB_OPTIONS");
    return cell.log() + error;
  };
  EXPECT_TRUE(holds(log_with(" precision\tmixed\n", kFirst), "mixed precision"));
  EXPECT_TRUE(holds(log_with("precision mixed", kFirst), "DPTAB_OPTIONS: precision mixed\n"));
  EXPECT_TRUE(holds(log_with("precision mixed", kFirst + " precision double"), "double precision"));
  EXPECT_TRUE(holds(log_with("ttm lost", "small/pt-aparam.pth aparam 1"), "Loop time"));
  EXPECT_TRUE(holds(log_with("mixed", kFirst), "DPTAB_OPTIONS: unknown keyword 'mixed'"));
}

TEST_F(Script, MayUseTheFormsThatDeepmdKitAccepts) {
  EXPECT_EQ(energy_of(concat("pair_style deepmd ", kTiny, " out_freq 1e1 spin_norm\n", kWater,
                             "pair_coeff 1*2 1* O H H\n")),
            energy_of(kWater + style(kTiny)));
}

TEST_F(Script, IsRefusedWithItsCauseAndLeavesTheInstanceUsable) {
  Simulation cell(kOxide);
  for (const auto& [script, words] : std::vector<std::pair<std::string, std::string>>{
           {style("out_freq 1"), "at least one model file"},
           {style("absent{}%s.pb"), "absent{}%s.pb: cannot open"},
           {style("damaged/few-rows.pb"), "few-rows.pb"},
           {"pair_coeff * *", "give pair_style again"},
           {style(kFirst + " out_frq 10"), "'out_frq' is an unknown keyword"},
           {style(kFirst + " out_freq 10 out_fiel x"), "unknown keyword 'out_fiel'"},
           {style(kFirst + " out_freq"), "out_freq needs a number"},
           {style(kFirst + " out_freq 1O"), "'1O' after out_freq is not a finite number"},
           {style(kFirst + " out_freq -1"), "out_freq must be 0 or more"},
           {style(kFirst + " out_freq 2.5"), "whole number"},
           {style(kFirst + " out_freq 1e30"), "whole number"},
           {style(kFirst + " relative nan"), "not a finite number"},
           {style(kFirst + " precision single"), "one of auto, double, mixed, found 'single'"},
           {style(kFirst + " spin_norm 1.2"), "spin models"},
           {style(kFirst, "O Mg"), "too few element names: 2 for 3"},
           {style(kFirst, "O Mg Xe"), "no element 'Xe'; the model has O Mg Al"},
           {style(kFirst, "NULL NULL NULL"), "every atom type to NULL"},
           {style(kTiny), "3 atom types, but the model has only 2"},
           {style(kFirst) + "pair_coeff 1 2", "must cover all atom types"},
           {style(kFirst) + "create_atoms 1 single 2.384362 9.750226 1.915207\nrun 0", "overlap"}}) {
    EXPECT_TRUE(holds(cell.error(script), words));
  }
  EXPECT_TRUE(
      near(cell.run("group twin id 81\ndelete_atoms group twin compress no\n" + style(kFirst)).atoms(),
           read_rows("recorded/tf-a-one-sided.pb.txt"), 1e-6));
  EXPECT_TRUE(holds(cell.error("clear\nnewton off\n" + kOxide + style(kFirst) + "run 0"), "newton on"));
  EXPECT_TRUE(holds(cell.error("clear\nread_data small/oxide.lmp\n" + style(kFirst)), "units lj"));
}

}  // namespace
}  // namespace dptab::test
