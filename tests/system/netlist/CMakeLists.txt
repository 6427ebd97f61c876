# `check-netlist`: the 2x1g profile as Yosys builds it for the ECP5 must send, through loss, the very
# frames that its RTL sends. It takes too long to be one of the tests.
set(netlist ${PROJECT_SOURCE_DIR}/build/synth/2x1g-netlist/mrc_nic.sv)
mrc_read_file_lists(rtl mrc_nic.f)
add_custom_command(OUTPUT ${netlist} COMMAND ${PROJECT_SOURCE_DIR}/scripts/synth netlist
  DEPENDS ${rtl} USES_TERMINAL VERBATIM)

mrc_verilate(mrc_netlist ON_DEMAND TOP mrc_nic SOURCES ${netlist} PARAMETERS ${MRC_PROFILE_2x1g}
  OPTIMISE -O0 ARGS -Wno-lint -Wno-style -O0 --output-split-cfuncs 2000)

# A copy of mrcsim takes the models beside it, as an installed one does.
set(copy ${CMAKE_CURRENT_BINARY_DIR}/prefix)
mrc_add_model_module(mrc_netlist_module untraced mrc_netlist 2x1g)
set_target_properties(mrc_netlist_module PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${copy}/mrc-models EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)

set(scenario ${CMAKE_CURRENT_SOURCE_DIR}/lossy_writes.toml)
add_custom_target(check-netlist
  COMMAND mrcsim run ${scenario} --pcap rtl.pcapng
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:mrcsim> ${copy}/mrcsim
  COMMAND ${copy}/mrcsim run ${scenario} --pcap netlist.pcapng
  COMMAND ${CMAKE_COMMAND} -E compare_files rtl.pcapng netlist.pcapng
  COMMAND ${CMAKE_COMMAND} -E echo "The netlist sent the same frames at the same times."
  USES_TERMINAL VERBATIM)
add_dependencies(check-netlist mrc_model_2x1g mrc_netlist_module)
