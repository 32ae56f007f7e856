#pragma once

// The part of LAMMPS's C interface that the loader calls, which is the same in every version.
#pragma GCC visibility push(default)
extern "C" {
int lammps_version(void* lmp);
int lammps_config_has_mpi_support();  // the size of MPI_Comm, or 0 without MPI
int lammps_extract_setting(void* lmp, const char* keyword);
void* lammps_extract_global(void* lmp, const char* keyword);
[[gnu::weak]] void lammps_error(void* lmp, int kind, const char* text);  // since 3 Nov 2022
}
#pragma GCC visibility pop
