option(MRC_FUZZ "Link the fuzzers with libFuzzer, as scripts/fuzz does" OFF)

add_library(mrc_fuzz INTERFACE)
target_include_directories(mrc_fuzz INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(mrc_fuzz INTERFACE MRC_EXAMPLES="${PROJECT_SOURCE_DIR}/examples")
target_link_libraries(mrc_fuzz INTERFACE mrc_layout mrc_warnings fmt::fmt)
foreach(driver libfuzzer replay)
  add_library(mrc_fuzz_${driver} OBJECT ${driver}.cpp)
  target_link_libraries(mrc_fuzz_${driver} PUBLIC mrc_fuzz)
endforeach()

# mrc_add_fuzzer(<name> LIBRARIES <target>... [PARTS <file>...])
# Under libFuzzer, PARTS stand in for libraries that would take minutes to build with sanitizers.
function(mrc_add_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LIBRARIES;PARTS")
  set(target fuzz_${name})
  add_executable(${target} ${name}_fuzzer.cpp)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  if(NOT MRC_FUZZ)
    target_compile_options(${target} PRIVATE -Og)
    target_link_libraries(${target} PRIVATE mrc_fuzz_replay ${arg_LIBRARIES})
    add_test(NAME FuzzSeeds.${name} COMMAND ${target})
    file(GLOB found CONFIGURE_DEPENDS found/${name}/*)
    if(found)
      add_test(NAME FuzzFindings.${name} COMMAND ${target} ${found})
    endif()
    return()
  endif()
  target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(${target} PRIVATE mrc_fuzz_libfuzzer)
  if(arg_PARTS)
    list(TRANSFORM arg_PARTS PREPEND ${PROJECT_SOURCE_DIR}/)
    target_sources(${target} PRIVATE ${arg_PARTS})
  else()
    target_link_libraries(${target} PRIVATE ${arg_LIBRARIES})
  endif()
endfunction()

mrc_add_fuzzer(scenario LIBRARIES mrc_scenario)
mrc_add_fuzzer(matrix LIBRARIES mrc_scenario)
mrc_add_fuzzer(goal LIBRARIES mrc_job)
mrc_add_fuzzer(chakra LIBRARIES mrc_job)
mrc_add_fuzzer(firmware LIBRARIES mrc_fake_hardware GTest::gmock)
mrc_add_fuzzer(serve LIBRARIES mrc_serve
  PARTS driver/devices/serve_protocol.cpp sim/serve/virtual_registers.cpp)
mrc_add_fuzzer(pci LIBRARIES mrc_pci
  PARTS driver/devices/unix_socket.cpp sim/host/register_name.cpp sim/pci/config_space.cpp
        sim/pci/driver_rules.cpp sim/pci/function.cpp sim/pci/guest_memory.cpp
        sim/pci/interrupts.cpp sim/pci/vfio_user.cpp sim/serve/watch/qp_record.cpp)
mrc_add_fuzzer(uart LIBRARIES mrc_driver
  PARTS driver/devices/board_link.cpp driver/devices/uart_device.cpp)

# clang-tidy has these files already.
add_library(mrc_fuzz_lane_bench STATIC ../rtl/lane/rx/bench.cpp ../rtl/lane/rx/frames.cpp)
set_target_properties(mrc_fuzz_lane_bench PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_compile_options(mrc_fuzz_lane_bench PRIVATE -Og)
target_link_libraries(mrc_fuzz_lane_bench PRIVATE
  mrc_fuzz lane_rx_narrow lane_rx_wide lane_rx_widest ZLIB::ZLIB)
mrc_add_fuzzer(receive LIBRARIES mrc_fuzz_lane_bench mrc_wire)
