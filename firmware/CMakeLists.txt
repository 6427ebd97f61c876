set(sources
  commands/firmware.cpp network/ev_template.cpp network/neighbours.cpp network/network.cpp
  network/slow_frame.cpp objects/completion_queues.cpp objects/protection.cpp
  objects/queue_pair_settings.cpp objects/queue_pairs.cpp paths/denylist.cpp paths/endpoint.cpp
  paths/ev_log.cpp paths/listed_paths.cpp paths/lossy_planes.cpp paths/path_policy.cpp
  paths/peers.cpp paths/port_status.cpp platform/clock.cpp platform/events.cpp
  platform/registers.cpp profiles/cc_profiles.cpp profiles/ev_pool.cpp profiles/named_profiles.cpp)

# For this machine: the tests and the simulator run it.
add_library(mrc_firmware STATIC ${sources})
target_include_directories(mrc_firmware PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(mrc_firmware PUBLIC mrc_abi PRIVATE mrc_warnings)

# For a board's RISC-V core, with tables the size of one profile's.
find_program(MRC_RISCV_CXX riscv64-unknown-elf-g++)
if(NOT MRC_RISCV_CXX)
  return()
endif()

set(MRC_FIRMWARE_PROFILE 2x1g CACHE STRING "The profile whose sizes the RISC-V image holds")
mrc_require_profile(${MRC_FIRMWARE_PROFILE})
set(capacity ${MRC_PROFILE_${MRC_FIRMWARE_PROFILE}})
list(FILTER capacity INCLUDE REGEX "^(Lanes|Qps|Cqs|Keys|WindowSlots|PoolEvs)=")
string(REPLACE WindowSlots Window_Slots capacity "${capacity}")
string(REPLACE PoolEvs Pool_Evs capacity "${capacity}")
string(TOUPPER "${capacity}" capacity)
list(TRANSFORM capacity PREPEND -DMRC_FIRMWARE_)
set(MRC_FIRMWARE_BYTES 49152 CACHE STRING "The RAM that the RISC-V image must fit in")
if(MRC_FIRMWARE_BYTES EQUAL 32768 AND MRC_FIRMWARE_PROFILE STREQUAL 2x1g)  # Too small, and once the default.
  set_property(CACHE MRC_FIRMWARE_BYTES PROPERTY VALUE 49152)
endif()
find_program(MRC_RISCV_OBJCOPY riscv64-unknown-elf-objcopy REQUIRED)

# The core has no divider.
set(flags
  -std=c++20 -march=rv32imc -mno-div -mabi=ilp32 -Os -ffreestanding -fno-exceptions -fno-rtti
  -fno-threadsafe-statics -ffunction-sections -fdata-sections -nostdlib -flto -msave-restore
  -Wl,--gc-sections,--defsym=ram_bytes=${MRC_FIRMWARE_BYTES})
file(GLOB_RECURSE headers CONFIGURE_DEPENDS *.hpp ${PROJECT_SOURCE_DIR}/abi/*.hpp)
set(image ${PROJECT_BINARY_DIR}/firmware/mrc_firmware.elf)
add_custom_command(
  OUTPUT ${image}
  COMMAND ${MRC_RISCV_CXX} ${flags} ${capacity}
    "$<TARGET_PROPERTY:mrc_warnings,INTERFACE_COMPILE_OPTIONS>"
    -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/abi/include
    -T rv32/link.ld rv32/start.S rv32/main.cpp ${sources} -lgcc -o ${image}
  DEPENDS rv32/link.ld rv32/start.S rv32/main.cpp ${sources} ${headers}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Building the firmware for rv32imc"
  COMMAND_EXPAND_LISTS VERBATIM)

# The whole RAM for $readmemh, one word a line.
set(hex ${PROJECT_BINARY_DIR}/firmware/mrc_firmware.hex)
add_custom_command(
  OUTPUT ${hex}
  COMMAND ${MRC_RISCV_OBJCOPY} -O binary --pad-to ${MRC_FIRMWARE_BYTES} ${image} mrc_firmware.bin
  COMMAND od -An -v -tx4 -w4 --endian=little mrc_firmware.bin | tr -d " " > ${hex}
  DEPENDS ${image}
  VERBATIM)
add_custom_target(mrc_firmware_rv32 ALL DEPENDS ${hex})
