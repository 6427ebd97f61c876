# bitstream-<board> and flash-<board> for each constraints/<board>/board.toml, and synth-xilinx.
set(synth ${PROJECT_SOURCE_DIR}/scripts/synth)
add_custom_target(synth-xilinx COMMAND ${synth} xilinx COMMAND ${synth} card USES_TERMINAL VERBATIM)

if(NOT TARGET mrc_firmware_rv32)
  return()
endif()

file(GLOB descriptions CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/constraints/*/board.toml)
file(GLOB_RECURSE rtl CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/rtl/*.sv ${PROJECT_SOURCE_DIR}/rtl/*.svh ${PROJECT_SOURCE_DIR}/rtl/*.f
  ${PROJECT_SOURCE_DIR}/abi/*.sv)

foreach(description IN LISTS descriptions)
  cmake_path(GET description PARENT_PATH constraints)
  cmake_path(GET constraints FILENAME board)
  # A step of its own, so that new firmware takes seconds and not another place and route.
  set(routed ${PROJECT_SOURCE_DIR}/build/fpga/${board}/routed.config)
  add_custom_command(OUTPUT ${routed} COMMAND ${synth} route ${board}
    DEPENDS ${rtl} ${description} ${constraints}/pins.lpf USES_TERMINAL VERBATIM)
  add_custom_target(bitstream-${board}
    COMMAND ${synth} pack ${board} ${PROJECT_BINARY_DIR}/firmware/mrc_firmware.hex
    DEPENDS ${routed} USES_TERMINAL VERBATIM)
  add_dependencies(bitstream-${board} mrc_firmware_rv32)
  add_custom_target(flash-${board} COMMAND ${synth} flash ${board} USES_TERMINAL VERBATIM)
  add_dependencies(flash-${board} bitstream-${board})
endforeach()
