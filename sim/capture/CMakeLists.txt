find_library(MRC_PCAP_LIBRARY pcap REQUIRED)
find_package(ZLIB REQUIRED)

add_library(mrc_capture STATIC capture_reader.cpp pcapng_writer.cpp)
target_link_libraries(mrc_capture
  PUBLIC mrc_output mrc_scenario PRIVATE fmt::fmt ${MRC_PCAP_LIBRARY} ZLIB::ZLIB mrc_warnings)
