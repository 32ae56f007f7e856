find_package(hwy REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(dptab_cpu STATIC
  cpu_engine.cpp differences.cpp idle_units.cpp kernels.cpp neighbors.cpp packed.cpp packed_net.cpp shake.cpp
  short_range.cpp tuning.cpp tuning_schedule.cpp worker.cpp)
target_link_libraries(dptab_cpu PUBLIC dptab_kernels PRIVATE hwy::hwy OpenMP::OpenMP_CXX)
target_compile_options(dptab_cpu PRIVATE -ffp-contract=fast)
