set(sources
  commands/firmware.cpp network/ev_template.cpp network/neighbours.cpp network/network.cpp
  network/route_table.cpp network/slow_frame.cpp
  objects/completion_queues.cpp objects/protection.cpp
  objects/queue_pair_settings.cpp objects/queue_pairs.cpp paths/denylist.cpp paths/endpoint.cpp
  paths/ev_log.cpp paths/listed_paths.cpp paths/lossy_planes.cpp paths/path_policy.cpp
  paths/peers.cpp paths/port_status.cpp platform/clock.cpp platform/events.cpp
  platform/registers.cpp profiles/cc_profiles.cpp profiles/ev_pool.cpp profiles/named_profiles.cpp)

# For this machine: the tests and the simulator run it.
add_library(mrc_firmware STATIC ${sources})
target_include_directories(mrc_firmware PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(mrc_firmware PUBLIC mrc_abi PRIVATE mrc_warnings)

# For the RISC-V core of a board or a card, with tables the size of one profile's.
find_program(MRC_RISCV_CXX riscv64-unknown-elf-g++)
if(NOT MRC_RISCV_CXX)
  return()
endif()

find_program(MRC_RISCV_OBJCOPY riscv64-unknown-elf-objcopy REQUIRED)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS *.hpp ${PROJECT_SOURCE_DIR}/abi/*.hpp)

# mrc_firmware_image(<name> PROFILE <profile> BYTES <n> BLANK_BYTES <n> [SOURCES <file>...]
#                    [OPTIONS <flag>...])
# Makes <name>.elf and <name>.hex with the target <name>_rv32. The sizes are those of mrc_cpu.
function(mrc_firmware_image name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PROFILE;BYTES;BLANK_BYTES" "SOURCES;OPTIONS")
  mrc_require_profile(${arg_PROFILE})
  set(capacity ${MRC_PROFILE_${arg_PROFILE}})
  list(FILTER capacity INCLUDE REGEX "^(Lanes|Qps|Cqs|Keys|WindowSlots|PoolEvs)=")
  string(REPLACE WindowSlots Window_Slots capacity "${capacity}")
  string(REPLACE PoolEvs Pool_Evs capacity "${capacity}")
  string(TOUPPER "${capacity}" capacity)
  list(TRANSFORM capacity PREPEND -DMRC_FIRMWARE_)

  # The core has no divider.
  set(flags
    -std=c++20 -march=rv32imc -mno-div -mabi=ilp32 -Os -ffreestanding -fno-exceptions -fno-rtti
    -fno-threadsafe-statics -ffunction-sections -fdata-sections -nostdlib -flto -msave-restore
    -Wl,--gc-sections,--defsym=ram_bytes=${arg_BYTES},--defsym=blank_bytes=${arg_BLANK_BYTES})
  set(files rv32/start.S rv32/main.cpp ${sources} ${arg_SOURCES})
  set(image ${PROJECT_BINARY_DIR}/firmware/${name})
  add_custom_command(
    OUTPUT ${image}.elf
    COMMAND ${MRC_RISCV_CXX} ${flags} ${capacity} ${arg_OPTIONS}
      "$<TARGET_PROPERTY:mrc_warnings,INTERFACE_COMPILE_OPTIONS>"
      -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/abi/include
      -T rv32/link.ld ${files} -lgcc -o ${image}.elf
    DEPENDS rv32/link.ld ${files} ${headers}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMENT "Building ${name} for rv32imc"
    COMMAND_EXPAND_LISTS VERBATIM)

  # The whole of the first RAM for $readmemh, one word a line.
  add_custom_command(
    OUTPUT ${image}.hex
    COMMAND ${MRC_RISCV_OBJCOPY} -O binary --pad-to ${arg_BYTES} ${image}.elf ${image}.bin
    COMMAND od -An -v -tx4 -w4 --endian=little ${image}.bin | tr -d " " > ${image}.hex
    DEPENDS ${image}.elf
    VERBATIM)
  add_custom_target(${name}_rv32 ALL DEPENDS ${image}.hex)
endfunction()

set(MRC_FIRMWARE_PROFILE 2x1g CACHE STRING "The profile whose sizes the RISC-V image holds")
set(MRC_FIRMWARE_BYTES 49152 CACHE STRING "The RAM that the RISC-V image must fit in")
# That is too small, and was once the default.
if(MRC_FIRMWARE_BYTES EQUAL 32768 AND MRC_FIRMWARE_PROFILE STREQUAL 2x1g)
  set_property(CACHE MRC_FIRMWARE_BYTES PROPERTY VALUE 49152)
endif()
mrc_firmware_image(mrc_firmware
  PROFILE ${MRC_FIRMWARE_PROFILE} BYTES ${MRC_FIRMWARE_BYTES} BLANK_BYTES 0
  SOURCES board/instrument.cpp board/phy.cpp board/stream.cpp OPTIONS -DMRC_FIRMWARE_BOARD)

# The sizes are mrc_card's defaults.
mrc_firmware_image(mrc_card_firmware PROFILE 2x100g BYTES 49152 BLANK_BYTES 131072)
