find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(dptab_operators STATIC contract.cpp grid.cpp host.cpp)
target_include_directories(dptab_operators PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_compile_features(dptab_operators PUBLIC cxx_std_20)
target_link_libraries(dptab_operators PRIVATE OpenMP::OpenMP_CXX)
