#include "tests/plugin/style/scratch.h"

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <iterator>

namespace dptab::test {

namespace fs = std::filesystem;

void Scratch::SetUp() {
  std::string name = fs::temp_directory_path() / "dptab-XXXXXX";
  ASSERT_NE(mkdtemp(name.data()), nullptr);
  folder_ = name;
  for (const fs::path path : {"tests/data/small", "tests/data/damaged", "tests/data/random",
                              "tests/data/recorded", "tests/data/water-standard", "potentials"}) {
    fs::create_directory_symlink(DPTAB_SOURCE_DIR / path, folder_ / path.filename());
  }
  fs::current_path(folder_);
}

void Scratch::TearDown() {
  fs::current_path(folder_.parent_path());
  fs::remove_all(folder_);
}

std::string style(const std::string& arguments, const std::string& names) {
  return concat("pair_style deepmd/tab ", arguments, "\npair_coeff * * ", names, "\n");
}

std::string snapshot(const std::string& path) {
  std::string script = "compute energy all pe/atom\ncompute stress all centroid/stress/atom NULL virial\n";
  std::string columns = "id fx fy fz c_energy";
  for (int index = 1; index <= 9; ++index) {
    script += concat("variable w", index, " atom -c_stress[", index, "]/1.6021765e6\n");
    columns += concat(" v_w", index);
  }
  return concat(script, "dump snapshot all custom 1 ", path, " ", columns,
                "\ndump_modify snapshot sort id format float %.14g\nrun 0 post no\n"
                "undump snapshot\nuncompute energy\nuncompute stress\n");
}

std::string read_text(const std::string& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

void write_text(const std::string& path, const std::string& text) { std::ofstream(path) << text; }

Rows read_rows(const std::string& path) {
  std::ifstream file(path);
  Rows rows;
  for (std::string line; std::getline(file, line);) {
    std::istringstream words(line);
    const Row row{std::istream_iterator<double>(words), {}};
    if (row.size() >= 4) rows.push_back(row);
  }
  return rows;
}

Row column(const Rows& rows, size_t index) {
  Row values;
  for (const Row& row : rows) values.push_back(row.at(index));
  return values;
}

int count_of(const std::string& text, const std::string& words) {
  int count = 0;
  for (size_t at = text.find(words); at != std::string::npos; at = text.find(words, at + 1)) ++count;
  return count;
}

testing::AssertionResult holds(const std::string& text, const std::string& words) {
  if (count_of(text, words) > 0) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "no \"" << words << "\" in:\n" << text;
}

testing::AssertionResult near(const Row& found, const Row& expected, double tolerance) {
  if (found.empty() || found.size() != expected.size()) {
    return testing::AssertionFailure() << found.size() << " values, expected " << expected.size();
  }
  for (size_t index = 0; index < found.size(); ++index) {
    if (std::abs(found[index] - expected[index]) <= tolerance) continue;
    return testing::AssertionFailure()
           << "value " << index << " is " << found[index] << ", expected " << expected[index];
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult near(const Rows& found, const Rows& expected, double tolerance) {
  if (found.empty() || found.size() != expected.size()) {
    return testing::AssertionFailure() << found.size() << " rows, expected " << expected.size();
  }
  for (size_t index = 0; index < found.size(); ++index) {
    if (auto result = near(found[index], expected[index], tolerance); !result)
      return result << " in row " << index;
  }
  return testing::AssertionSuccess();
}

}  // namespace dptab::test
