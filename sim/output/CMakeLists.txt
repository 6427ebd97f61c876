add_library(mrc_output STATIC growing_file.cpp output_files.cpp progress_line.cpp text_table.cpp)
target_link_libraries(mrc_output PUBLIC mrc_console PRIVATE fmt::fmt mrc_warnings)
