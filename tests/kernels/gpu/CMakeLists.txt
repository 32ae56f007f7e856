# A GPU module that runs on the host. The kernels are the real ones.
add_library(dptab_emulator MODULE
  ${PROJECT_SOURCE_DIR}/kernels/gpu/device/module.cpp emulator/runtime.cpp emulator/threads.cpp)
set_target_properties(dptab_emulator PROPERTIES PREFIX "")
target_include_directories(dptab_emulator PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(dptab_emulator PRIVATE DPTAB_VENDOR_HEADER="tests/kernels/gpu/emulator/vendor.h")
# Kernels view the same memory as several types, and fibers cannot keep a shadow stack.
target_compile_options(dptab_emulator PRIVATE -O1 -fno-strict-aliasing -fcf-protection=none)
if(DPTAB_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # A second stack for each fiber would double the time.
  target_compile_options(dptab_emulator PRIVATE --param=asan-use-after-return=0)
endif()

add_executable(gpu_test main.cpp engine_test.cpp launch_test.cpp random_potential.cpp)
target_link_libraries(gpu_test PRIVATE dptab_engines dptab_engine_suite dptab_operator_suite)
target_compile_options(gpu_test PRIVATE -O1)
add_dependencies(gpu_test dptab_emulator)

# With sanitizers, each model runs once, on a cluster and with 32 lanes: more would take minutes and touch nothing new.
if(DPTAB_SANITIZE)
  set(filter --gtest_filter=-*EnergysGradient*:*IsInvariant*:*MatchesDeePMDKit/pt_*:*MatchesDeePMDKit/tf_*)
endif()
foreach(name gpu gpu_emulator_32 gpu_emulator_64)
  if(DPTAB_SANITIZE AND name STREQUAL gpu_emulator_64)
    set(filter --gtest_filter=-*EngineOnModel*)
  endif()
  add_test(NAME ${name} COMMAND gpu_test --gtest_brief=1 ${filter} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests/data)
  if(name MATCHES "[0-9]+$")
    set_tests_properties(${name} PROPERTIES
      ENVIRONMENT "DPTAB_GPU_MODULE=$<TARGET_FILE:dptab_emulator>;DPTAB_EMULATOR_LANES=${CMAKE_MATCH_0}")
  endif()
endforeach()
set_tests_properties(gpu PROPERTIES SKIP_RETURN_CODE 77)

add_executable(gpu_benchmark benchmark.cpp)
target_link_libraries(gpu_benchmark PRIVATE dptab_engines dptab_samples)

add_custom_target(gpu_bundle
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DBUILD=${PROJECT_BINARY_DIR} -DSTRIP=${CMAKE_STRIP}
    "-DPROGRAMS=$<TARGET_FILE:gpu_test>;$<TARGET_FILE:gpu_benchmark>;$<TARGET_FILE:cpu_test>"
    -P ${CMAKE_CURRENT_SOURCE_DIR}/bundle.cmake
  VERBATIM)
foreach(module dptab_cuda dptab_hip)
  if(TARGET ${module})
    add_dependencies(gpu_bundle ${module})
  endif()
endforeach()
