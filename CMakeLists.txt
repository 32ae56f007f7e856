cmake_minimum_required(VERSION 3.25)
project(dptab VERSION 0.1.0 LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The process may hold DeePMD-kit and TensorFlow too, and LAMMPS loads symbols globally.
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})  # programs look for modules beside themselves
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)

option(DPTAB_TESTS "Build the tests" OFF)
option(DPTAB_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(DPTAB_FUZZ "Build the fuzzers with libFuzzer; needs clang and DPTAB_SANITIZE" OFF)
option(DPTAB_PORTABLE "Build a package that carries its libraries to other machines" OFF)

# Without the last two, loops over the shared formulas do not vectorise. Neither changes a result.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers;-fopenmp-simd;-fno-math-errno;-fno-trapping-math>")

if(DPTAB_SANITIZE)
  # The vptr check needs type information that a module does not export.
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize=vptr -fno-sanitize-recover=all)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${sanitizers};-O1;-fno-omit-frame-pointer>")
  add_link_options(${sanitizers})
endif()
if(DPTAB_FUZZ)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fsanitize=fuzzer-no-link>)
endif()
if(DPTAB_PORTABLE)
  set(HDF5_USE_STATIC_LIBRARIES ON)
  # A LAMMPS with its own HDF5 must not lend functions to the copy linked here.
  add_link_options(LINKER:--as-needed,--exclude-libs,ALL,--gc-sections)
endif()

add_subdirectory(kernels)
add_subdirectory(model)
add_subdirectory(tools)

include(Lammps)
if(DPTAB_HOSTS)
  add_subdirectory(plugin)
endif()

include(Install)

if(DPTAB_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
