#pragma once

#include <chrono>
#include <new>
#include <string>
#include <thread>

#include "comm.h"
#include "error.h"
#include "kernels/error.h"
#include "lammps.h"

// Where an Error becomes a LAMMPS error. Texts go to the overloads that take no format.
namespace dptab::style {

inline constexpr const char* kStyleName = "deepmd/tab";

inline std::string labelled(const std::string& text) { return concat(kStyleName, ": ", text); }

// One line, from the first rank.
inline void warn(LAMMPS_NS::LAMMPS* lmp, const std::string& text) {
  if (lmp->comm->me == 0) lmp->error->warning(FLERR, labelled(text));
}

// LAMMPS aborts the job right after it prints this rank's error, and mpirun may then lose the line or mix it
// with its own. So the exception waits a moment on its way out.
inline void stop_from_this_rank(LAMMPS_NS::LAMMPS* lmp, const std::string& text) {
  try {
    lmp->error->one(FLERR, labelled(text));
  } catch (...) {
    if (lmp->comm->nprocs > 1) std::this_thread::sleep_for(std::chrono::milliseconds(300));
    throw;
  }
}

// For work that may fail on one rank alone. LAMMPS then stops the others.
template <class Work>
void on_this_rank(LAMMPS_NS::LAMMPS* lmp, Work&& work) {
  try {
    work();
  } catch (const Error& error) {
    stop_from_this_rank(lmp, error.what());
  } catch (const std::bad_alloc&) {
    stop_from_this_rank(lmp, "out of memory");
  }
}

// For work that throws the same Error on every rank or on none.
template <class Work>
void on_all_ranks(LAMMPS_NS::LAMMPS* lmp, Work&& work) {
  on_this_rank(lmp, [&] {
    try {
      work();
    } catch (const Error& error) {
      lmp->error->all(FLERR, labelled(error.what()));
    }
  });
}

}  // namespace dptab::style
