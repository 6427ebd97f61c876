# The models at a card's pins. They need no RTL.
add_library(mrc_card_pins STATIC bridge_memory.cpp bridge_registers.cpp mac_model.cpp)
target_link_libraries(mrc_card_pins PUBLIC mrc_host_memory PRIVATE mrc_warnings)

# The whole card, like a board, needs the firmware's image and PicoRV32.
if(NOT TARGET mrc_boards)
  return()
endif()

mrc_read_file_lists(sources mrc_nic.f system/files.f card/files.f)
# The search for next hops runs faster than on a real card, to keep simulations short.
mrc_verilate(mrc_card TOP mrc_card
  SOURCES ${PROJECT_SOURCE_DIR}/rtl/system/picorv32.vlt ${sources} ${MRC_PICORV32}
  PARAMETERS ${MRC_PROFILE_2x100g} SearchLog=11
    "FirmwareFile=\"${PROJECT_BINARY_DIR}/firmware/mrc_card_firmware.hex\""
  OPTIMISE ${MRC_MODEL_OPTIMISE} ARGS --x-assign fast)

add_library(mrc_simulated_card STATIC simulated_card.cpp)
target_link_libraries(mrc_simulated_card
  PUBLIC mrc_card_pins mrc_driver PRIVATE mrc_card mrc_warnings)
add_dependencies(mrc_simulated_card mrc_card_firmware_rv32)
