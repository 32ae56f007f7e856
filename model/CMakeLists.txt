find_package(Eigen3 REQUIRED NO_MODULE)

add_library(dptab_model STATIC
  algebra.cpp compile.cpp configuration.cpp evaluate.cpp model.cpp reference.cpp stored_table.cpp
  usual_distances.cpp
  compile/archive.cpp compile/closest.cpp compile/kinks.cpp compile/probes.cpp compile/recipe.cpp
  compile/reduce.cpp compile/refit.cpp compile/rotate.cpp compile/tabulate.cpp compile/terms.cpp)
target_link_libraries(dptab_model PUBLIC dptab_kernels PRIVATE dptab_cpu dptab_operators Eigen3::Eigen)

add_subdirectory(formats)
