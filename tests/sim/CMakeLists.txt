foreach(part check cli fast host job network nic pci report run scenario serve wire wireshark
    workload)
  add_subdirectory(${part})
endforeach()
if(TARGET mrc_systemc)
  add_subdirectory(systemc)
endif()

# Parts with one file of tests share a program.
find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)
mrc_add_test(tools_test
  SOURCES capture/capture_test.cpp output/output_files_test.cpp output/progress_test.cpp
    plan/plan_test.cpp sweep/sweep_test.cpp
  LIBRARIES mrc_capture mrc_plan mrc_sweep nlohmann_json::nlohmann_json ZLIB::ZLIB)
