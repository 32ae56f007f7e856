# dptabplugin.so is a loader; the pair style lives in one module for each set of LAMMPS headers.

function(dptab_add_plugin_file name)
  add_library(${name} MODULE ${ARGN})
  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/entry_points.map)
  set_target_properties(${name} PROPERTIES PREFIX "" LINK_DEPENDS ${exports})
  target_link_options(${name} PRIVATE LINKER:--version-script=${exports} LINKER:--as-needed)
endfunction()

add_subdirectory(host)
dptab_add_loader(dptabplugin)

include(style/sources.cmake)
list(TRANSFORM DPTAB_STYLE_SOURCES PREPEND style/)

foreach(host IN LISTS DPTAB_HOSTS)
  set(module ${host}_module)
  dptab_add_plugin_file(${module} module.cpp ${DPTAB_STYLE_SOURCES})
  target_link_libraries(${module} PRIVATE ${host} dptab_formats dptab_model dptab_engines)
  dptab_describe_module(dptabplugin ${host} ${module}.so)
  add_dependencies(dptabplugin ${module})
endforeach()
