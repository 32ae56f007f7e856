add_library(dptab_loader OBJECT check.cpp loader.cpp)
target_include_directories(dptab_loader PRIVATE ${PROJECT_SOURCE_DIR})
# Exception tables would import from the C++ run-time library.
target_compile_options(dptab_loader PRIVATE -fno-exceptions)

# A loader with no modules yet.
function(dptab_add_loader name)
  dptab_add_plugin_file(${name})
  target_link_libraries(${name} PRIVATE dptab_loader ${CMAKE_DL_LIBS})
endfunction()

# Tells `loader` that the file `module` was compiled against `host`, a target from Lammps.cmake.
function(dptab_describe_module loader host module)
  set(name ${loader}_for_${host})
  add_library(${name} OBJECT ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/target.cpp)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${name} PRIVATE DPTAB_MODULE="${module}"
                             DPTAB_LAMMPS_VERSION=$<TARGET_PROPERTY:${host},LAMMPS_VERSION>)
  target_link_libraries(${name} PRIVATE ${host})
  target_sources(${loader} PRIVATE $<TARGET_OBJECTS:${name}>)
endfunction()
