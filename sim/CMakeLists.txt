# Headers cost more than the code that includes them, so a library's files share one unit.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# Each part may use those before it.
foreach(part kernel wire network job scenario output capture check report nic host run workload
    serve live pci plan sweep cli board card systemc)
  add_subdirectory(${part})
endforeach()

# Every packet passes through these. Without the first option, position-independent code inlines no
# call of a function that another file could call too. The second unrolls the loops over fields.
foreach(library mrc_wire mrc_fabric mrc_check mrc_bottleneck mrc_host_memory mrc_fast_nic
    mrc_traffic)
  target_compile_options(${library} PRIVATE -fno-semantic-interposition
    $<$<CXX_COMPILER_ID:GNU>:-fpeel-loops>)
endforeach()
