# dptab_fuzzer(NAME SOURCES ... LIBRARIES ... SEEDS ...) builds NAME_fuzzer from a libFuzzer entry point, and a
# test that runs it once on each seed and on each file in findings/NAME. Seeds are patterns under tests/data.
# Without DPTAB_FUZZ the program can only replay files, and any compiler will do.
add_library(dptab_replay OBJECT EXCLUDE_FROM_ALL replay.cpp)

function(dptab_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "SOURCES;LIBRARIES;SEEDS")
  add_executable(${name}_fuzzer ${ARG_SOURCES})
  if(DPTAB_FUZZ)
    target_link_libraries(${name}_fuzzer PRIVATE ${ARG_LIBRARIES} -fsanitize=fuzzer)
  else()
    target_link_libraries(${name}_fuzzer PRIVATE ${ARG_LIBRARIES} dptab_replay)
  endif()
  list(TRANSFORM ARG_SEEDS PREPEND ${PROJECT_SOURCE_DIR}/tests/data/)
  file(GLOB inputs CONFIGURE_DEPENDS ${ARG_SEEDS} findings/${name}/*)
  add_test(NAME ${name}_replay COMMAND ${name}_fuzzer ${inputs})
endfunction()

dptab_fuzzer(graph SOURCES graph_fuzzer.cpp LIBRARIES dptab_graph_draft SEEDS graphs/*.pb damaged/*.pb)

add_library(dptab_file_fuzzer OBJECT file_fuzzer.cpp)
target_link_libraries(dptab_file_fuzzer PUBLIC dptab_formats)
dptab_fuzzer(yaml LIBRARIES dptab_file_fuzzer SEEDS damaged/*.yaml)
dptab_fuzzer(hdf5 LIBRARIES dptab_file_fuzzer SEEDS random/*.dp)
dptab_fuzzer(archive LIBRARIES dptab_file_fuzzer SEEDS random/*.pt*)

dptab_fuzzer(entry SOURCES entry_fuzzer.cpp LIBRARIES dptab_formats SEEDS random/linear.pth random/*.pte)
target_compile_definitions(entry_fuzzer PRIVATE DPTAB_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
