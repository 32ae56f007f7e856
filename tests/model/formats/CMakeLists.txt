find_package(yaml-cpp REQUIRED)
dptab_test(formats SOURCES containers_test.cpp read_test.cpp LIBRARIES dptab_samples ${YAML_CPP_LIBRARIES})
