# A bench for each block that is worth testing by itself.
foreach(block board congestion lane/rx lane/tx)
  add_subdirectory(${block})
endforeach()
