find_package(GTest REQUIRED)

# One program, and one CTest entry, for each area: dptab_test(NAME SOURCES ... LIBRARIES ...).
# They run in tests/data, and name their files from there.
function(dptab_test name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_test ${ARG_SOURCES})
  target_link_libraries(${name}_test PRIVATE ${ARG_LIBRARIES} GTest::gtest_main)
  target_compile_options(${name}_test PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests/data)
endfunction()

add_library(dptab_samples STATIC support/samples.cpp)
target_link_libraries(dptab_samples PUBLIC dptab_formats GTest::gtest)
add_library(dptab_engine_suite OBJECT support/engine_suite.cpp)
target_link_libraries(dptab_engine_suite PUBLIC dptab_samples)
set_property(TARGET dptab_samples dptab_engine_suite APPEND PROPERTY COMPILE_OPTIONS -O1)

dptab_test(model SOURCES model/compile_test.cpp model/model_test.cpp model/reference_test.cpp
           LIBRARIES dptab_samples dptab_cpu)
dptab_test(cpu SOURCES kernels/cpu/cpu_engine_test.cpp kernels/cpu/tuning_test.cpp
           kernels/potential_test.cpp LIBRARIES dptab_engine_suite dptab_cpu)
if(DPTAB_SANITIZE)
  # These take minutes there, and touch no code that the others do not.
  set_tests_properties(cpu PROPERTIES ENVIRONMENT
    GTEST_FILTER=-*EnergysGradient*:*IsInvariant*:*OnModel*_threads)
endif()

add_subdirectory(fuzz)
add_subdirectory(kernels/operators)
add_subdirectory(model/formats)
add_subdirectory(model/formats/graph)
if(DPTAB_HOSTS)
  add_subdirectory(plugin)
endif()
add_subdirectory(kernels/gpu)
add_subdirectory(tools)
