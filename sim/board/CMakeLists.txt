# Whole board designs at their pins. They need the firmware's image and PicoRV32.
file(GLOB picorv32_folders
  ${PROJECT_SOURCE_DIR}/.venv/lib/python*/site-packages/pythondata_cpu_picorv32/verilog)
find_file(MRC_PICORV32 picorv32.v HINTS ${picorv32_folders})
if(NOT MRC_PICORV32 OR NOT TARGET mrc_firmware_rv32)
  message(STATUS "Boards are not simulated: that needs requirements/board.txt and a RISC-V g++")
  return()
endif()

mrc_read_file_lists(sources
  mrc_nic.f system/files.f board/ethernet/files.f board/ethernet/behavioural.f board/mrc_board.f)
list(PREPEND sources ${PROJECT_SOURCE_DIR}/rtl/system/picorv32.vlt)

# The UART and the PHYs' timers run faster than on a real board, to keep simulations short.
set(clock_khz 75000)
set(baud 18750000)
foreach(ports 1 2)
  mrc_verilate(mrc_board_${ports} TOP mrc_board SOURCES ${sources} ${MRC_PICORV32}
    PARAMETERS Ports=${ports} ClockKhz=${clock_khz} Baud=${baud} PhyResetUs=1 MdcKhz=12500
      TickUs=200 "FirmwareFile=\"${PROJECT_BINARY_DIR}/firmware/mrc_firmware.hex\""
    OPTIMISE ${MRC_MODEL_OPTIMISE} ARGS --x-assign fast)
endforeach()

set(CMAKE_UNITY_BUILD OFF)  # Only one file includes the models.
add_library(mrc_boards STATIC
  board_model.cpp board_pair.cpp cable.cpp clocked_board.cpp uart_line.cpp)
target_include_directories(mrc_boards PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(mrc_boards PRIVATE
  MRC_BOARD_CLOCK_KHZ=${clock_khz} MRC_BOARD_BAUD=${baud})
target_link_libraries(mrc_boards PUBLIC mrc_driver PRIVATE mrc_board_1 mrc_board_2 mrc_warnings)
add_dependencies(mrc_boards mrc_firmware_rv32)

add_executable(mrcboards mrcboards.cpp tap_board.cpp)
target_link_libraries(mrcboards PRIVATE mrc_boards mrc_tap mrc_warnings)
