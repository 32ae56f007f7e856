find_package(Eigen3 REQUIRED NO_MODULE)

add_library(dptab_model STATIC algebra.cpp configuration.cpp evaluate.cpp model.cpp reference.cpp stored_table.cpp)
target_link_libraries(dptab_model PUBLIC dptab_kernels PRIVATE dptab_operators Eigen3::Eigen)

add_subdirectory(formats)
