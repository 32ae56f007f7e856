add_library(dptab_kernels STATIC engine.cpp matrix.cpp module.cpp network.cpp potential.cpp)
target_include_directories(dptab_kernels PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_compile_features(dptab_kernels PUBLIC cxx_std_20)
target_link_libraries(dptab_kernels PRIVATE ${CMAKE_DL_LIBS})

add_subdirectory(operators)
add_subdirectory(cpu)
add_subdirectory(gpu)
