find_package(Eigen3 REQUIRED NO_MODULE)

add_library(dptab_model STATIC evaluate.cpp)
target_link_libraries(dptab_model PUBLIC dptab_kernels PRIVATE Eigen3::Eigen)

add_subdirectory(formats)
