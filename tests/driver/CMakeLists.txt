mrc_add_test(driver_test
  SOURCES core/address_plan_test.cpp
    core/control_test.cpp core/controller_test.cpp core/defaults_test.cpp core/names_test.cpp
    core/paths_test.cpp core/profile_rules_test.cpp core/refusals_test.cpp core/rings_test.cpp
    devices/serial_port_test.cpp devices/socket_device_test.cpp devices/vfio_test.cpp
  LIBRARIES mrc_driver mrc_fake_hardware)
target_compile_definitions(driver_test PRIVATE
  MRC_REGISTERS_PAGE="${PROJECT_SOURCE_DIR}/docs/reference/registers.md")

mrc_add_test(vfio_function_test
  SOURCES devices/fake_vfio.cpp devices/vfio_function_test.cpp LIBRARIES mrc_driver)
set(read_symlink _ZNSt10filesystem12read_symlinkERKNS_7__cxx114pathERSt10error_code)
target_compile_definitions(vfio_function_test PRIVATE MRC_READ_SYMLINK="${read_symlink}")
foreach(call open ioctl pread pwrite mmap ${read_symlink})
  target_link_options(vfio_function_test PRIVATE LINKER:--wrap=${call})
endforeach()

add_subdirectory(api)
if(MRC_SIMULATOR)
  add_subdirectory(ctl)
endif()
