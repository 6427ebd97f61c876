# Time, threads, memory and text. Nothing here knows of MRC.
add_library(mrc_kernel STATIC fiber.cpp lazy_memory.cpp text.cpp thread_team.cpp zero_pages.cpp)
target_include_directories(mrc_kernel PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(mrc_kernel PRIVATE Threads::Threads fmt::fmt mrc_warnings)
