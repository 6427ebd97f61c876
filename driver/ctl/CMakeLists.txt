find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# The PC's side of a board's test instrument.
add_library(mrc_instrument STATIC instrument.cpp meter.cpp selftest.cpp stream.cpp)
target_include_directories(mrc_instrument PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(mrc_instrument PRIVATE -O0)  # Its time goes to the UART.
target_link_libraries(mrc_instrument PUBLIC mrc_driver PRIVATE fmt::fmt mrc_warnings)

add_executable(mrcctl board.cpp instrument_commands.cpp mrcctl.cpp node.cpp output.cpp)
target_compile_definitions(mrcctl PRIVATE MRC_VERSION="${PROJECT_VERSION}")
# CLI11 and JSON are slow to optimise, and the time goes to the NIC's answers.
target_compile_options(mrcctl PRIVATE -O0)
target_link_libraries(mrcctl PRIVATE
  mrc_console mrc_instrument CLI11::CLI11 nlohmann_json::nlohmann_json fmt::fmt mrc_warnings)
