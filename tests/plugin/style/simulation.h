#pragma once

#include <string>

#include "tests/plugin/style/scratch.h"

namespace dptab::test {

// A LAMMPS instance in this process, through the library interface and with the suffix tab.
class Simulation {
 public:
  explicit Simulation(const std::string& script = "");
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation();

  Simulation& run(const std::string& script);    // throws LAMMPS's error
  std::string error(const std::string& script);  // returns it; empty if there is none
  double value(const std::string& formula);
  double energy() { return run("run 0 post no").value("pe"); }
  Rows atoms();  // of a snapshot()
  std::string log();
  double* position(int local_index);

 private:
  void* handle_;
  std::string log_path_;
};

// For a script that is run for the files it writes.
inline void simulate(const std::string& script) { const Simulation simulation(script); }

}  // namespace dptab::test
