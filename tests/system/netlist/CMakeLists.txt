# `check-netlist`: the 2x1g profile as Yosys builds it for the ECP5 must send, through loss, the very
# frames that its RTL sends. It takes too long to be one of the tests.
set(netlist ${PROJECT_SOURCE_DIR}/build/synth/2x1g-netlist/mrc_nic.sv)
mrc_read_file_lists(rtl mrc_nic.f)
add_custom_command(OUTPUT ${netlist} COMMAND ${PROJECT_SOURCE_DIR}/scripts/synth netlist
  DEPENDS ${rtl} USES_TERMINAL VERBATIM)

file(STRINGS ${PROJECT_SOURCE_DIR}/rtl/profiles/2x1g.params parameters)
mrc_verilate(mrc_nic_netlist ON_DEMAND TOP mrc_nic SOURCES ${netlist} PARAMETERS ${parameters}
  OPTIMISE -O0 ARGS -Wno-lint -Wno-style --trace-fst -O0 --output-split-cfuncs 2000)

# mrcsim again. The linker takes these objects' make_nic_2x1g() and never the library's.
find_package(CLI11 REQUIRED)
add_executable(mrcsim_netlist EXCLUDE_FROM_ALL
  $<TARGET_OBJECTS:mrcsim> ${PROJECT_SOURCE_DIR}/sim/nic/rtl/nic_2x1g.cpp)
set(renamed ${CMAKE_CURRENT_BINARY_DIR}/include)
file(CONFIGURE OUTPUT ${renamed}/Vmrc_nic_2x1g.h CONTENT
  "#include \"Vmrc_nic_netlist.h\"\nusing Vmrc_nic_2x1g = Vmrc_nic_netlist;\n")
file(CONFIGURE OUTPUT ${renamed}/Vmrc_nic_2x1g___024root.h CONTENT
  "#include \"Vmrc_nic_netlist___024root.h\"\n")
target_include_directories(mrcsim_netlist BEFORE PRIVATE ${renamed})
target_link_libraries(mrcsim_netlist PRIVATE
  mrc_nic_netlist $<TARGET_PROPERTY:mrcsim,LINK_LIBRARIES>)
set_target_properties(mrcsim_netlist PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

set(scenario ${CMAKE_CURRENT_SOURCE_DIR}/lossy_writes.toml)
add_custom_target(check-netlist
  COMMAND mrcsim run ${scenario} --pcap rtl.pcapng
  COMMAND mrcsim_netlist run ${scenario} --pcap netlist.pcapng
  COMMAND ${CMAKE_COMMAND} -E compare_files rtl.pcapng netlist.pcapng
  COMMAND ${CMAKE_COMMAND} -E echo "The netlist sent the same frames at the same times."
  USES_TERMINAL VERBATIM)
