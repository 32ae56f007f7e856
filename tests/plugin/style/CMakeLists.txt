add_library(style_scratch STATIC scratch.cpp)
target_link_libraries(style_scratch PUBLIC dptab_kernels GTest::gtest)
target_compile_definitions(style_scratch PUBLIC DPTAB_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

function(style_test name)
  dptab_test(${name} ${ARGN})
  add_dependencies(${name}_test dptabplugin)
  # Open MPI starts in a fraction of the time if it need not look for a network.
  set(environment LAMMPS_PLUGIN_PATH=${PROJECT_BINARY_DIR} DPTAB_OPTIONS= OMPI_MCA_pml=ob1
      OMPI_MCA_btl=^tcp,ofi,uct,openib ${LAMMPS_ENVIRONMENT})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}")
endfunction()

cmake_path(GET LAMMPS_PROGRAM PARENT_PATH lammps_bin)
find_library(LAMMPS_LIBRARY lammps HINTS ${lammps_bin} ${lammps_bin}/../lib)
if(LAMMPS_LIBRARY)
  style_test(style SOURCES simulation.cpp deviation_test.cpp gpu_test.cpp physics_test.cpp workflow_test.cpp
             LIBRARIES style_scratch dptab_lammps ${LAMMPS_LIBRARY})
  # LAMMPS may need a newer C library than the compiler's; the system has one, or LAMMPS would not run.
  target_link_options(style_test PRIVATE LINKER:--allow-shlib-undefined)
  add_dependencies(style_test dptab_emulator)
else()
  message(STATUS "Skipping the pair style's tests through the library interface: found no liblammps")
endif()

if(MPIEXEC_EXECUTABLE)
  add_library(other_plugin MODULE other_plugin.cpp)
  target_link_libraries(other_plugin PRIVATE dptab_lammps dptab_kernels)
  set_target_properties(other_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  style_test(style_jobs SOURCES job_test.cpp LIBRARIES style_scratch)
  add_dependencies(style_jobs_test other_plugin)
  target_compile_definitions(style_jobs_test PRIVATE
    DPTAB_LAMMPS="${LAMMPS_PROGRAM}" DPTAB_MPIEXEC="${MPIEXEC_EXECUTABLE}"
    DPTAB_PLUGIN="$<TARGET_FILE:dptabplugin>" DPTAB_OTHER_PLUGIN="$<TARGET_FILE:other_plugin>")
else()
  message(STATUS "Skipping the pair style's tests of whole jobs: found no mpiexec")
endif()
