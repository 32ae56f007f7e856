# Gives dptab::operators and dptab::kernels.
include(CMakeFindDependencyMacro)
find_dependency(OpenMP COMPONENTS CXX)
include(${CMAKE_CURRENT_LIST_DIR}/dptabTargets.cmake)
