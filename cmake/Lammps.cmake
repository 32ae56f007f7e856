# Finds the headers of the LAMMPS that the plugin is built for. The plugin links neither LAMMPS nor MPI: it
# takes both from the process that loads it, so it can never bring a second copy of either.
#
# Sets DPTAB_HOSTS to one interface target for each set of headers; the first is also named dptab_lammps.

set(LAMMPS_SOURCE_DIR "" CACHE STRING "LAMMPS's source tree or a folder of its headers; a list serves several hosts")
set(LAMMPS_SIZES smallbig CACHE STRING "The LAMMPS_SIZES that LAMMPS was built with: smallbig or bigbig")
option(DPTAB_MPI "LAMMPS was built with MPI" ON)

# YYYYMMDD, from a source tree's version.h or an installation's liblammps.pc; 0 if there is neither.
function(dptab_lammps_version headers result)
  set(${result} 0 PARENT_SCOPE)
  file(GLOB files ${headers}/version.h ${headers}/../../pkgconfig/liblammps.pc
                  ${headers}/../../lib*/pkgconfig/liblammps.pc)
  foreach(file IN LISTS files)
    file(READ ${file} text)
    if(text MATCHES "LAMMPS_VERSION \"([0-9]+) ([A-Z][a-z][a-z])[a-z]* ([0-9]+)")
      string(FIND "...JanFebMarAprMayJunJulAugSepOctNovDec" ${CMAKE_MATCH_2} place)
      math(EXPR version "${CMAKE_MATCH_3} * 10000 + ${place} / 3 * 100 + ${CMAKE_MATCH_1}")
    elseif(text MATCHES "\nVersion: ([0-9]+)\\.([0-9]+)\\.([0-9]+)")
      math(EXPR version "${CMAKE_MATCH_1} * 10000 + ${CMAKE_MATCH_2} * 100 + ${CMAKE_MATCH_3}")
    else()
      continue()
    endif()
    set(${result} ${version} PARENT_SCOPE)
  endforeach()
endfunction()

function(dptab_add_host name folder)
  find_path(headers pair.h PATHS ${folder} PATH_SUFFIXES src lammps include/lammps
            NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE)
  if(NOT headers)
    message(FATAL_ERROR "${folder} holds none of LAMMPS's C++ headers (pair.h). Set LAMMPS_SOURCE_DIR to "
                        "the source tree that your LAMMPS was built from.")
  endif()
  add_library(${name} INTERFACE)
  target_include_directories(${name} SYSTEM INTERFACE ${headers})
  dptab_lammps_version(${headers} version)
  set_target_properties(${name} PROPERTIES LAMMPS_HEADERS ${headers} LAMMPS_VERSION ${version})
  string(TOUPPER ${LAMMPS_SIZES} sizes)
  target_compile_definitions(${name} INTERFACE LAMMPS_${sizes} OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)

  # A LAMMPS without MPI installs its stand-in mpi.h among its headers; a source tree has it in STUBS.
  if(EXISTS ${headers}/mpi.h)
    set(mpi "the mpi.h there")
  elseif(DPTAB_MPI)
    if(NOT MPI_CXX_HEADER_DIR)
      set(MPI_CXX_SKIP_MPICXX ON)
      find_package(MPI COMPONENTS CXX)
    endif()
    if(NOT MPI_CXX_HEADER_DIR AND NOT MPI_CXX_FOUND)
      message(FATAL_ERROR "Found no MPI. Put the mpicxx that built LAMMPS on PATH, or pass -DDPTAB_MPI=OFF "
                          "if LAMMPS was built without MPI.")
    endif()
    # Neither is set when the compiler is an MPI wrapper, as on Cray machines.
    target_include_directories(${name} SYSTEM INTERFACE ${MPI_CXX_HEADER_DIR} ${MPI_CXX_INCLUDE_DIRS})
    set(mpi "the MPI of ${MPI_CXX_HEADER_DIR}")
  elseif(EXISTS ${headers}/STUBS/mpi.h)
    target_include_directories(${name} SYSTEM INTERFACE ${headers}/STUBS)
    set(mpi "no MPI")
  else()
    message(FATAL_ERROR "DPTAB_MPI is OFF, but ${headers} has neither mpi.h nor STUBS/mpi.h. Set "
                        "LAMMPS_SOURCE_DIR to the source tree that your LAMMPS was built from.")
  endif()
  message(STATUS "Building the plugin for the LAMMPS of ${headers}, with ${mpi} and ${LAMMPS_SIZES} integers")
endfunction()

set(DPTAB_HOSTS "")
set(lammps_folders "${LAMMPS_SOURCE_DIR}")
if(NOT lammps_folders)
  unset(lammps_folders)
  find_path(lammps_folders lammps/pair.h NO_CACHE)
endif()
if(NOT lammps_folders)
  message(STATUS "Skipping the plugin: found no LAMMPS headers. Set LAMMPS_SOURCE_DIR to build it.")
  return()
endif()
foreach(folder IN LISTS lammps_folders)
  list(LENGTH DPTAB_HOSTS index)
  file(REAL_PATH ${folder} folder EXPAND_TILDE)
  dptab_add_host(dptab_lammps${index} ${folder})
  list(APPEND DPTAB_HOSTS dptab_lammps${index})
endforeach()
add_library(dptab_lammps ALIAS dptab_lammps0)
