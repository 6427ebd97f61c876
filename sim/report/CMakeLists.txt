find_package(nlohmann_json REQUIRED)
find_library(MRC_PCAP_LIBRARY pcap REQUIRED)

add_library(mrc_report STATIC
  capture_reader.cpp comparison.cpp json.cpp pcapng_writer.cpp result.cpp summary.cpp)
target_link_libraries(mrc_report
  PUBLIC mrc_scenario
  PRIVATE fmt::fmt nlohmann_json::nlohmann_json ${MRC_PCAP_LIBRARY} mrc_warnings)
