find_package(ZLIB REQUIRED)

add_library(mrc_wire STATIC checksums.cpp decode.cpp describe.cpp edit.cpp encode.cpp)
target_include_directories(mrc_wire PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(mrc_wire PUBLIC mrc_abi PRIVATE mrc_warnings fmt::fmt ZLIB::ZLIB)
