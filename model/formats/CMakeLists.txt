find_package(yaml-cpp REQUIRED)
find_package(ZLIB REQUIRED)
find_library(MINIZIP_LIBRARY minizip REQUIRED)
find_path(MINIZIP_INCLUDE_DIR minizip/unzip.h REQUIRED)
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)
find_package(HDF5 REQUIRED COMPONENTS C)

add_subdirectory(graph)

add_library(dptab_formats STATIC
  read.cpp
  containers/builder.cpp containers/hdf5.cpp containers/json.cpp containers/pickle.cpp containers/tree.cpp
  containers/yaml.cpp containers/zip.cpp
  tree/archive.cpp tree/descriptors.cpp tree/electrons.cpp tree/linear.cpp tree/networks.cpp
  tree/read_tree.cpp tree/schema.cpp tree/torchscript.cpp)
target_include_directories(dptab_formats SYSTEM PRIVATE ${MINIZIP_INCLUDE_DIR} ${RAPIDJSON_INCLUDE_DIR})
target_link_libraries(dptab_formats PUBLIC dptab_model PRIVATE dptab_graph ${YAML_CPP_LIBRARIES} ${MINIZIP_LIBRARY} ZLIB::ZLIB)

add_library(dptab_hdf5 MODULE containers/hdf5_module.cpp)
target_include_directories(dptab_hdf5 PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(dptab_hdf5 PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
target_link_libraries(dptab_hdf5 PRIVATE HDF5::HDF5)
add_dependencies(dptab_formats dptab_hdf5)
