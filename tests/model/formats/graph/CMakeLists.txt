add_library(dptab_graph_draft STATIC draft.cpp)
target_link_libraries(dptab_graph_draft PUBLIC dptab_graph)
target_compile_options(dptab_graph_draft PRIVATE -O1)

dptab_test(graph SOURCES graph_test.cpp LIBRARIES dptab_graph_draft dptab_samples)
