add_library(mrc_host_memory STATIC host_memory.cpp)
target_link_libraries(mrc_host_memory PUBLIC mrc_kernel PRIVATE fmt::fmt mrc_warnings)

add_subdirectory(fast)
add_subdirectory(rtl)
