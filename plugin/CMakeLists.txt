# dptabplugin.so is a loader; the pair style lives in one module for each set of LAMMPS headers.
# style/sources.cmake sets DPTAB_STYLE_SOURCES.
include(style/sources.cmake OPTIONAL RESULT_VARIABLE has_style)
if(NOT has_style)
  return()
endif()
set(style_sources "")
foreach(source IN LISTS DPTAB_STYLE_SOURCES)
  cmake_path(GET source FILENAME source)
  list(APPEND style_sources style/${source})
endforeach()

add_library(dptabplugin MODULE host/entry.cpp ${style_sources})
set_target_properties(dptabplugin PROPERTIES PREFIX "")
target_link_libraries(dptabplugin PRIVATE dptab_lammps dptab_model
  $<TARGET_NAME_IF_EXISTS:dptab_formats> $<TARGET_NAME_IF_EXISTS:dptab_engines>)
