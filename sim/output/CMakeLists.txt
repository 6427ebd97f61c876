add_library(mrc_output STATIC destination.cpp draft.cpp growing_file.cpp)
target_include_directories(mrc_output PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(mrc_output PRIVATE mrc_warnings)
