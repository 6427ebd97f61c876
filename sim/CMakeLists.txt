# Each part may use those before it.
foreach(part kernel wire scenario output capture check network report nic host run workload serve
    plan sweep cli board systemc)
  add_subdirectory(${part})
endforeach()
