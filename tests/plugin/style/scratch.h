#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "kernels/error.h"

namespace dptab::test {

// Runs each test in a new folder, with links to potentials/ and the folders of tests/data.
class Scratch : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

 private:
  std::filesystem::path folder_;
};

// 80 atoms of O, Mg and Al, and 64 molecules of water.
inline const std::string kOxide = "units metal\nread_data small/oxide.lmp\n";
inline const std::string kWater = "units metal\nread_data damaged/water.lmp\ntimestep 0.0005\n";

inline const std::string kWarm = "velocity all create 330 1 loop geom\nfix move all nve\n";
inline const std::string kStandard = "water-standard/se_a_f64.pb";

// Models of the oxide: TensorFlow, PyTorch, and one with a shorter cutoff.
inline const std::string kFirst = "small/tf-a-one-sided.pb";
inline const std::string kSecond = "small/pt-a-one-sided.pth";
inline const std::string kShort = "small/tf-e3.pb";

// damaged/intact.pb has room for 16 oxygen atoms within 4 A, and each of these 32 has 18.
inline const std::string kCrowded =
    "units metal\nlattice fcc 3.6\nregion box block 0 2 0 2 0 2\ncreate_box 1 box\ncreate_atoms 1 box\nmass "
    "1 16\n";
inline const std::string kCounts = "compute n all pair deepmd\nthermo_style custom step c_n[*]\n";

inline const std::string kWarning = "WARNING: deepmd/tab";

std::string style(const std::string& arguments, const std::string& names = "");

// Evaluates once, and dumps the ID, force, energy and nine virials of each atom, as the recordings do.
std::string snapshot(const std::string& path = "atoms.txt");

using Row = std::vector<double>;
using Rows = std::vector<Row>;

std::string read_text(const std::string& path);
void write_text(const std::string& path, const std::string& text);
Rows read_rows(const std::string& path);  // the lines with four or more numbers
Row column(const Rows& rows, size_t index);
int count_of(const std::string& text, const std::string& words);

testing::AssertionResult holds(const std::string& text, const std::string& words);
testing::AssertionResult near(const Row& found, const Row& expected, double tolerance);
testing::AssertionResult near(const Rows& found, const Rows& expected, double tolerance);

}  // namespace dptab::test
