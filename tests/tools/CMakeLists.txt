dptab_test(command SOURCES command_test.cpp LIBRARIES dptab_tools)
target_include_directories(command_test SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})

find_package(Python3 COMPONENTS Interpreter)
if(TARGET dptabplugin AND LAMMPS_PROGRAM AND Python3_FOUND AND NOT DPTAB_SANITIZE)
  add_test(NAME compare WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests/data
           COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/compare_test.py ${LAMMPS_PROGRAM} ${PROJECT_BINARY_DIR})
  set_tests_properties(compare PROPERTIES ENVIRONMENT "OMP_NUM_THREADS=1;OMPI_MCA_pml=ob1;OMPI_MCA_btl=self")
endif()
