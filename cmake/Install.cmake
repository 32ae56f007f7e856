# The installed tree, which may be moved as a whole:
#   bin/dptab          the command
#   lib/dptab/         the plugin and the modules that it and the command open; LAMMPS_PLUGIN_PATH names it
#   lib/, include/     the kernel and operator libraries, with a CMake package
#   share/dptab/       the manual, the examples and their potentials
# "lib" is fixed, because the command looks for modules in ../lib/dptab.
include(CMakePackageConfigHelpers)

# The targets of one type that are defined in `folder` or below it.
function(dptab_targets folder type result)
  set(found "")
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(its_type ${target} TYPE)
    get_target_property(on_request ${target} EXCLUDE_FROM_ALL)
    if(its_type STREQUAL type AND NOT on_request)
      list(APPEND found ${target})
    endif()
  endforeach()
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  list(REMOVE_ITEM children ${PROJECT_SOURCE_DIR}/tests)
  foreach(child IN LISTS children)
    dptab_targets(${child} ${type} below)
    list(APPEND found ${below})
  endforeach()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

dptab_targets(${PROJECT_SOURCE_DIR} MODULE_LIBRARY modules)
dptab_targets(${PROJECT_SOURCE_DIR} EXECUTABLE commands)
# Leaving room to edit the search path at installation would put the working directory on it meanwhile.
set_target_properties(${modules} ${commands} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON
                      INSTALL_RPATH $ORIGIN/../lib/dptab:$ORIGIN)
set(destinations RUNTIME DESTINATION bin LIBRARY DESTINATION lib/dptab)

if(DPTAB_PORTABLE)
  # Carry the environment's shared libraries, and forget its path. The C++ library is the user's own.
  install(TARGETS ${modules} ${commands} RUNTIME_DEPENDENCY_SET carried ${destinations})
  install(CODE [[
    set(prefix $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX})
    file(GLOB binaries ${prefix}/bin/dptab ${prefix}/lib/dptab/*dptab*.so)
    list(FILTER binaries EXCLUDE REGEX "_(cuda|hip)\.so$")
    foreach(binary IN LISTS binaries)
      file(RPATH_SET FILE ${binary} NEW_RPATH $ORIGIN/../lib/dptab:$ORIGIN)
    endforeach()
  ]])
  install(RUNTIME_DEPENDENCY_SET carried DESTINATION lib/dptab DIRECTORIES ${DPTAB_ENVIRONMENT}/lib
          PRE_EXCLUDE_REGEXES "^(ld-linux|lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so)")
  install(CODE "execute_process(COMMAND ${CMAKE_STRIP} \$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/lib/dptab/libgomp.so.1)")
else()
  install(TARGETS ${modules} ${commands} ${destinations})
endif()

set_target_properties(dptab_kernels PROPERTIES EXPORT_NAME kernels)
set_target_properties(dptab_operators PROPERTIES EXPORT_NAME operators)
install(TARGETS dptab_kernels dptab_operators EXPORT dptab ARCHIVE DESTINATION lib INCLUDES DESTINATION include/dptab)
install(DIRECTORY kernels DESTINATION include/dptab FILES_MATCHING PATTERN *.h PATTERN cpu EXCLUDE PATTERN gpu EXCLUDE)
install(EXPORT dptab NAMESPACE dptab:: FILE dptabTargets.cmake DESTINATION lib/cmake/dptab)
write_basic_package_version_file(dptabConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/dptabConfig.cmake ${PROJECT_BINARY_DIR}/dptabConfigVersion.cmake DESTINATION lib/cmake/dptab)

install(DIRECTORY docs examples potentials DESTINATION share/dptab PATTERN log.lammps EXCLUDE)
install(FILES LICENSE README.md DESTINATION share/dptab)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME dptab-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
include(CPack)
