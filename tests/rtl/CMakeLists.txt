# A bench for each block that is worth testing by itself.
foreach(block board card congestion host lane/rx lane/tx registers requester responder spray)
  add_subdirectory(${block})
endforeach()
