find_program(LAMMPS_PROGRAM NAMES lmp lmp_mpi lmp_serial DOC "The LAMMPS that the tests load the plugin into")
if(NOT LAMMPS_PROGRAM)
  message(NOTICE "Skipping the plugin's tests: found no lmp. Set LAMMPS_PROGRAM to run them.")
  return()
endif()

# For every test that starts LAMMPS. Open MPI must be told that root, and more ranks than cores, are meant.
set(LAMMPS_ENVIRONMENT OMP_NUM_THREADS=1 OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe OMPI_MCA_rmaps_base_oversubscribe=1)
if(DPTAB_SANITIZE)
  # LAMMPS itself is not instrumented, and neither it nor MPI frees everything.
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libasan.so
                  OUTPUT_VARIABLE asan OUTPUT_STRIP_TRAILING_WHITESPACE)
  list(APPEND LAMMPS_ENVIRONMENT LD_PRELOAD=${asan} ASAN_OPTIONS=detect_leaks=0)
  # Open MPI and UCX would overwrite the memory functions that AddressSanitizer has replaced.
  list(APPEND LAMMPS_ENVIRONMENT OMPI_MCA_memory=^patcher OMPI_MCA_pml=ob1 UCX_MEM_EVENTS=no)
endif()

add_subdirectory(host)
add_subdirectory(style)
# A program that is not instrumented cannot link instrumented libraries.
if(NOT DPTAB_SANITIZE)
  add_subdirectory(../packaging ../packaging)
endif()
