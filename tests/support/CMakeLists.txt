find_package(nlohmann_json REQUIRED)

add_library(mrc_test_support INTERFACE)
target_include_directories(mrc_test_support INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(mrc_test_support INTERFACE nlohmann_json::nlohmann_json)

# mrc_verilate_engine(<name>)
# Makes the library <name>_bench from mrc_<name>_bench.sv, which may use any module of the NIC.
# Such a wrapper takes the engine's structs apart by name. Its numbers are all 32 bits wide, so that
# a bench need not know their widths.
function(mrc_verilate_engine name)
  mrc_read_file_lists(sources mrc_nic.f)
  set(support ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  mrc_verilate(${name}_bench TOP mrc_${name}_bench ARGS -Wno-UNUSEDPARAM
    SOURCES ${sources} ${support}/mrc_bench_pkg.sv ${support}/mrc_bench_firmware.sv
            mrc_${name}_bench.sv)
endfunction()
