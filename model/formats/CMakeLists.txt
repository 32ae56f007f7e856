add_library(dptab_formats STATIC read.cpp)
target_link_libraries(dptab_formats PUBLIC dptab_model)
