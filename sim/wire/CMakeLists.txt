find_package(PkgConfig REQUIRED)
find_package(ZLIB REQUIRED)
# ISA-L's CRC is many times as fast as zlib's, and each frame is summed at least twice.
pkg_check_modules(libisal REQUIRED IMPORTED_TARGET GLOBAL libisal)

add_library(mrc_wire STATIC checksums.cpp decode.cpp describe.cpp edit.cpp encode.cpp)
target_include_directories(mrc_wire PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(mrc_wire
  PUBLIC mrc_abi PRIVATE mrc_warnings fmt::fmt PkgConfig::libisal ZLIB::ZLIB)
