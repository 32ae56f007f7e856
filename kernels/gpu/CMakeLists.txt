add_library(dptab_engines STATIC open.cpp)
target_link_libraries(dptab_engines PUBLIC dptab_cpu dptab_kernels)
