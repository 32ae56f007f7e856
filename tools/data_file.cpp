#include "tools/data_file.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iterator>
#include <map>
#include <sstream>

#include "kernels/limits.h"

namespace dptab::tools {
namespace {

using Words = std::vector<std::string>;

Words split(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

double number(const std::string& word) {
  double value = 0;
  const char* end = word.data() + word.size();
  const auto [stop, error] = std::from_chars(word.data() + (word[0] == '+'), end, value);
  require(error == std::errc() && stop == end && std::abs(value) < 1e9, "found '", word,
          "' where a number is expected");
  return value;
}

// Where an atom's line has its type and x. Three image flags may follow z.
struct Columns {
  size_t type;
  size_t x;
};

Columns columns_of(const std::string& style, size_t words) {
  static const std::map<std::string, Columns> styles = {{"atomic", {1, 2}},    {"charge", {1, 3}},
                                                        {"molecular", {2, 3}}, {"bond", {2, 3}},
                                                        {"angle", {2, 3}},     {"full", {2, 4}}};
  // Without the comment after "Atoms", the number of columns decides.
  constexpr std::array by_count = {"full", "atomic", "charge"};
  const auto found = styles.find(style.empty() ? by_count[(words + 2) % 3] : style);
  require(found != styles.end(), "atom style ", style,
          " is not read here; use atomic, charge, molecular or full");
  const size_t least = found->second.x + 3;
  require(words == least || words == least + 3, "found ", words, " columns, but atom style ", found->first,
          " has ", least, " or ", least + 3);
  return found->second;
}

class Reader {
 public:
  void read_line(const std::string& line) {
    const size_t hash = std::min(line.find('#'), line.size());
    const Words words = split(line.substr(0, hash));
    if (words.empty()) return;
    if (std::isalpha(static_cast<unsigned char>(words[0][0])) != 0) {
      section_ = words[0];
      const Words comment = split(line.substr(std::min(hash + 1, line.size())));
      style_ = comment.empty() ? "" : comment[0].substr(0, comment[0].find('/'));
    } else if (section_.empty()) {
      read_header(words);
    } else if (section_ == "Atoms") {
      read_atom(words);
    }
  }

  model::Configuration finish() {
    require(atoms_ > 0, "it declares no atoms, so it is not a LAMMPS data file");
    require(double(cell_.types.size()) == atoms_, "it declares ", atoms_, " atoms, but has ",
            cell_.types.size());
    const model::Vector& box = cell_.box;
    // Beyond these, the periodic images alone would fill the memory.
    require(std::min({box[0], box[1], box[2]}) >= 1 && atoms_ <= box[0] * box[1] * box[2], "its box of ",
            box[0], " x ", box[1], " x ", box[2], " is too small for ", atoms_,
            " atoms. Lengths must be in angstrom");
    return cell_;
  }

 private:
  void read_header(const Words& words) {
    if (words.size() == 2 && words[1] == "atoms") atoms_ = number(words[0]);
    for (int axis = 0; axis < 3; ++axis) {
      if (words.size() != 4 || words[2] != concat(char('x' + axis), "lo")) continue;
      origin_[axis] = number(words[0]);
      cell_.box[axis] = number(words[1]) - origin_[axis];
    }
    const bool tilted = words.size() == 6 && words[3] == "xy" &&
                        (number(words[0]) != 0 || number(words[1]) != 0 || number(words[2]) != 0);
    require(!tilted && words.back() != "avec",
            "the box is triclinic. Use an orthogonal one, or time it in LAMMPS");
  }

  void read_atom(const Words& words) {
    const Columns columns = columns_of(style_, words.size());
    const double type = number(words[columns.type]);
    require(type >= 1 && type <= limits::kTypes && type == std::trunc(type), "the atom type is ", type,
            ", expected a whole number from 1 to ", limits::kTypes);
    cell_.types.push_back(int(type) - 1);
    model::Vector& position = cell_.positions.emplace_back();
    for (int axis = 0; axis < 3; ++axis) position[axis] = number(words[columns.x + axis]) - origin_[axis];
  }

  model::Configuration cell_;
  model::Vector origin_{};
  double atoms_ = 0;
  std::string section_;
  std::string style_;
};

}  // namespace

model::Configuration read_data_file(std::istream& file) {
  Reader reader;
  std::string line;
  std::getline(file, line);  // the title
  for (int64_t index = 2; std::getline(file, line); ++index) {
    within("line " + std::to_string(index), [&] { reader.read_line(line); });
  }
  return reader.finish();
}

model::Configuration replicate(const model::Configuration& cell, int copies) {
  model::Configuration all;
  for (int axis = 0; axis < 3; ++axis) all.box[axis] = cell.box[axis] * copies;
  for (int copy = 0; copy < copies * copies * copies; ++copy) {
    const std::array shift = {copy % copies, copy / copies % copies, copy / copies / copies};
    all.types.insert(all.types.end(), cell.types.begin(), cell.types.end());
    for (model::Vector position : cell.positions) {
      for (int axis = 0; axis < 3; ++axis) position[axis] += shift[axis] * cell.box[axis];
      all.positions.push_back(position);
    }
  }
  return all;
}

}  // namespace dptab::tools
