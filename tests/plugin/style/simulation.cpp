#include "tests/plugin/style/simulation.h"

#include <array>
#include <cstdio>

#include "library.h"

namespace dptab::test {
namespace {

// Open MPI complains if the process ends without this.
class Finalizer : public testing::Environment {
  void TearDown() override { lammps_mpi_finalize(); }
};
const testing::Environment* const finalizer = testing::AddGlobalTestEnvironment(new Finalizer);

}  // namespace

Simulation::Simulation(const std::string& script) {
  static int instances = 0;
  log_path_ = concat("log.", instances++);
  std::array<const char*, 10> arguments = {"lmp",   "-screen", "none", "-log", log_path_.c_str(),
                                           "-echo", "none",    "-sf",  "tab",  "-nocite"};
  handle_ = lammps_open_no_mpi(arguments.size(), const_cast<char**>(arguments.data()), nullptr);
  require(handle_ != nullptr, "LAMMPS did not start");
  const std::string problem = error(script);
  if (!problem.empty()) lammps_close(handle_);
  require(problem.empty(), problem);
}

Simulation::~Simulation() { lammps_close(handle_); }

Simulation& Simulation::run(const std::string& script) {
  const std::string problem = error(script);
  require(problem.empty(), problem);
  return *this;
}

std::string Simulation::error(const std::string& script) {
  std::array<char, 2048> message{};
  std::istringstream lines(script);
  for (std::string line; std::getline(lines, line) && !lammps_has_error(handle_);) {
    lammps_command(handle_, line.c_str());
  }
  if (lammps_has_error(handle_)) lammps_get_last_error_message(handle_, message.data(), message.size());
  return message.data();
}

double Simulation::value(const std::string& formula) {
  run(concat("variable asked equal ", formula));
  auto* result = static_cast<double*>(lammps_extract_variable(handle_, "asked", nullptr));
  require(result != nullptr, "cannot evaluate ", formula);
  const double number = *result;
  lammps_free(result);
  return number;
}

Rows Simulation::atoms() {
  run(snapshot());
  return read_rows("atoms.txt");
}

std::string Simulation::log() {
  std::fflush(nullptr);
  return read_text(log_path_);
}

double* Simulation::position(int local_index) {
  return static_cast<double**>(lammps_extract_atom(handle_, "x"))[local_index];
}

}  // namespace dptab::test
