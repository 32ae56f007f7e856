# Packs the test and benchmark programs, their libraries and their data into dist/dptab-gpu.tar.xz.
# Takes SOURCE and BUILD, the two trees, and PROGRAMS.
cmake_minimum_required(VERSION 3.25...4.3)
set(bundle ${BUILD}/dptab-gpu)
file(REMOVE_RECURSE ${bundle})

file(GLOB modules ${BUILD}/dptab_cuda.so ${BUILD}/dptab_hip.so)
if(NOT modules)
  message(FATAL_ERROR "There is no GPU module to bundle. Install nvcc or hipcc, and configure again.")
endif()
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${PROGRAMS} RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^(ld-linux|lib(c|m|dl|rt|pthread)\\.so)")
file(COPY ${libraries} DESTINATION ${bundle}/lib FOLLOW_SYMLINK_CHAIN)
file(COPY ${PROGRAMS} ${modules} ${BUILD}/dptab_emulator.so ${CMAKE_CURRENT_LIST_DIR}/run DESTINATION ${bundle})
file(GLOB binaries ${bundle}/lib/* ${bundle}/*_test ${bundle}/*_benchmark)
execute_process(COMMAND ${STRIP} ${binaries} COMMAND_ERROR_IS_FATAL ANY)

# HDF5 would bring dozens of libraries, and other files hold the same models.
set(data ${SOURCE}/tests/data)
file(COPY ${data}/ DESTINATION ${bundle}/data REGEX "\\.(dp|pt2)$|/damaged$" EXCLUDE)
file(COPY ${data}/damaged/water.lmp DESTINATION ${bundle}/data/damaged)
file(STRINGS ${data}/recorded/index.txt recordings)
list(FILTER recordings EXCLUDE REGEX "^#|\\.(dp|pt2) ")
list(JOIN recordings "\n" recordings)
file(WRITE ${bundle}/data/recorded/index.txt "${recordings}\n")

file(MAKE_DIRECTORY ${SOURCE}/dist)
execute_process(COMMAND ${CMAKE_COMMAND} -E tar cJf ${SOURCE}/dist/dptab-gpu.tar.xz dptab-gpu
                WORKING_DIRECTORY ${BUILD} COMMAND_ERROR_IS_FATAL ANY)
file(SIZE ${SOURCE}/dist/dptab-gpu.tar.xz bytes)
message(NOTICE "Wrote dist/dptab-gpu.tar.xz (${bytes} bytes). On the GPU machine, unpack it and start dptab-gpu/run.")
