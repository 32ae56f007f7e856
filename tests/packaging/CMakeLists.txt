cmake_path(GET CMAKE_COMMAND PARENT_PATH cmake_folder)
add_test(NAME install COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-install ${PROJECT_BINARY_DIR} ${LAMMPS_PROGRAM})
set_tests_properties(install PROPERTIES
  ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR};${LAMMPS_ENVIRONMENT}"
  ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${cmake_folder})

# Gives clang-tidy a compile command for the program that the test builds.
add_library(consumer OBJECT EXCLUDE_FROM_ALL consumer/main.cpp)
target_link_libraries(consumer PRIVATE dptab_operators)
