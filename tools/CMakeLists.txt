find_package(CLI11 REQUIRED)

add_library(dptab_tools STATIC
  bench.cpp check.cpp command.cpp curve.cpp data_file.cpp info.cpp plot.cpp report.cpp samples.cpp)
target_compile_definitions(dptab_tools PRIVATE DPTAB_VERSION="${PROJECT_VERSION}")
target_include_directories(dptab_tools SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
target_link_libraries(dptab_tools PUBLIC dptab_engines dptab_formats PRIVATE CLI11::CLI11)
# Nothing here is hot, and CLI11 is slow to optimise.
target_compile_options(dptab_tools PRIVATE -O1)

add_executable(dptab main.cpp)
target_link_libraries(dptab PRIVATE dptab_tools)
