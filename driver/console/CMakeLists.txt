# What the command-line programs share: signals, exit statuses and files that appear only when whole.
add_library(mrc_console STATIC destination.cpp draft.cpp process.cpp)
target_include_directories(mrc_console PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(mrc_console PRIVATE fmt::fmt mrc_warnings)
