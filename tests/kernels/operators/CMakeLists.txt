# The suite that every back end runs. A test program links it and defines rig().
add_library(dptab_operator_suite OBJECT problem.cpp suite.cpp)
target_link_libraries(dptab_operator_suite PUBLIC dptab_operators GTest::gtest)
target_compile_options(dptab_operator_suite PRIVATE -O0)

dptab_test(operators
  SOURCES host_test.cpp ../size_test.cpp ../../model/stored_table_test.cpp
  LIBRARIES dptab_operator_suite dptab_model)

add_executable(operators_benchmark EXCLUDE_FROM_ALL benchmark.cpp)
target_link_libraries(operators_benchmark PRIVATE dptab_operators)
