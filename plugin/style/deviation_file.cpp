#include "plugin/style/deviation_file.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <fstream>
#include <sstream>

#include "kernels/error.h"

namespace dptab::style {
namespace {

constexpr size_t kStepWidth = 12;
constexpr size_t kValueWidth = 19;

void append(std::string& line, std::string_view text, size_t width) {
  line.append(width - std::min(width, text.size()), ' ').append(text);
}

// to_chars, unlike printf, ignores the locale.
template <class... Value>
void append_number(std::string& line, size_t width, Value... value) {
  std::array<char, 32> text{};
  append(line, {text.data(), std::to_chars(text.data(), text.data() + text.size(), value...).ptr}, width);
}

std::optional<DeviationRow> parse_row(const std::string& line) {
  std::istringstream text(line);
  text.imbue(std::locale::classic());
  DeviationRow row;
  text >> row.step;
  for (double& value : row.summary) text >> value;
  return text ? std::optional(row) : std::nullopt;
}

}  // namespace

DeviationFile::DeviationFile(const std::string& name, bool atomic) : name_(name), atomic_(atomic) {
  std::error_code ignored;  // an empty path fails to open
  path_ = std::filesystem::absolute(name, ignored);
}

std::optional<DeviationRow> DeviationFile::resume() {
  keeps_rows_ = true;
  std::error_code error;
  if (!std::filesystem::is_regular_file(path_, error)) return std::nullopt;
  std::ifstream file(path_);
  std::string last;
  off_t whole_lines = 0;
  for (std::string line; std::getline(file, line); last.swap(line)) {
    if (file.eof()) {  // a job was killed within this row
      if (truncate(path_.c_str(), whole_lines) != 0) refuse("write");
      break;
    }
    whole_lines += std::ssize(line) + 1;
  }
  return parse_row(last);
}

void DeviationFile::open(bool exclusive) {
  close();
  file_.reset(std::fopen(path_.c_str(), "a"));
  struct stat status {};
  if (!file_ || fstat(fileno(file_.get()), &status) != 0) refuse("open");
  const int descriptor = fileno(file_.get());
  if (S_ISREG(status.st_mode)) {
    // Some file systems have no locks, and fail in other ways.
    require(!exclusive || flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK, "out_file ",
            name_, " is being written by another partition or sub-style; give each its own out_file");
    if (!keeps_rows_ && ftruncate(descriptor, 0) != 0) refuse("write");
  }
  if (!keeps_rows_ || (S_ISREG(status.st_mode) && status.st_size == 0)) {
    line_ = "#";
    append(line_, "step", kStepWidth - 1);
    for (const char* name :
         {"max_devi_v", "min_devi_v", "avg_devi_v", "max_devi_f", "min_devi_f", "avg_devi_f"}) {
      append(line_, name, kValueWidth);
    }
    if (atomic_) append(line_, "atm_devi_f(N)", kValueWidth);
    put_line();
  }
  keeps_rows_ = true;
}

void DeviationFile::write(const DeviationRow& row) {
  line_.clear();
  append_number(line_, kStepWidth, row.step);
  const auto append_value = [&](double value) {
    append_number(line_, kValueWidth, value, std::chars_format::scientific, 6);
  };
  std::for_each(row.summary.begin(), row.summary.end(), append_value);
  std::for_each(row.atoms.begin(), row.atoms.end(), append_value);
  put_line();
}

void DeviationFile::put_line() {
  line_ += '\n';
  if (std::fputs(line_.c_str(), file_.get()) < 0 || std::fflush(file_.get()) != 0) refuse("write");
}

void DeviationFile::refuse(const char* action) const {
  fail("cannot ", action, " out_file ", name_, ": ", std::strerror(errno));
}

}  // namespace dptab::style
