#pragma once

#include <array>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace dptab::style {

struct DeviationRow {
  int64_t step = 0;
  std::array<double, 6> summary{};  // the largest, least and mean deviation of the virial, then of the force
  std::vector<double> atoms;        // by rising atom ID
};

// model_devi.out, in DeePMD-kit's format. It is open only during a run.
class DeviationFile {
 public:
  // Touches no file, but fixes the folder.
  DeviationFile(const std::string& name, bool atomic);

  // Before the first open(): go on after the rows that the file has. Returns the last, without its atoms.
  std::optional<DeviationRow> resume();

  // An exclusive file is refused while another writer has it open.
  void open(bool exclusive);
  void write(const DeviationRow& row);
  void close() { file_.reset(); }

  const std::filesystem::path& path() const { return path_; }

 private:
  struct Closer {
    void operator()(FILE* file) const { std::fclose(file); }
  };

  void put_line();
  [[noreturn]] void refuse(const char* action) const;

  std::string name_;
  std::filesystem::path path_;
  bool atomic_;
  bool keeps_rows_ = false;
  std::unique_ptr<FILE, Closer> file_;
  std::string line_;
};

}  // namespace dptab::style
