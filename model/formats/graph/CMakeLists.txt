add_library(dptab_graph STATIC
  cells.cpp descriptor.cpp energy.cpp environment.cpp graph.cpp layers.cpp member.cpp
  nodes.cpp probe.cpp tensor.cpp wiring.cpp ../statistics.cpp)
target_link_libraries(dptab_graph PUBLIC dptab_model)
