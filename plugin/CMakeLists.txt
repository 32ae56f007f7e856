# dptabplugin.so is a loader; the pair style lives in one module for each set of LAMMPS headers.

function(dptab_add_plugin_file name)
  add_library(${name} MODULE ${ARGN})
  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/entry_points.map)
  set_target_properties(${name} PROPERTIES PREFIX "" LINK_DEPENDS ${exports})
  target_link_options(${name} PRIVATE LINKER:--version-script=${exports} LINKER:--as-needed)
endfunction()

add_subdirectory(host)
dptab_add_loader(dptabplugin)

# style/sources.cmake sets DPTAB_STYLE_SOURCES.
include(style/sources.cmake OPTIONAL RESULT_VARIABLE has_style)
set(style_sources "")
foreach(source IN LISTS DPTAB_STYLE_SOURCES)
  cmake_path(GET source FILENAME source)
  list(APPEND style_sources style/${source})
endforeach()

foreach(host IN LISTS DPTAB_HOSTS)
  set(module ${host}_module)
  dptab_describe_module(dptabplugin ${host} ${module}.so)
  if(has_style)
    dptab_add_plugin_file(${module} module.cpp ${style_sources})
    target_link_libraries(${module} PRIVATE ${host} dptab_formats dptab_model $<TARGET_NAME_IF_EXISTS:dptab_engines>)
    add_dependencies(dptabplugin ${module})
  endif()
endforeach()
