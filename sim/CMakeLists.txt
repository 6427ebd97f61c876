foreach(part wire scenario fabric report host run cli)
  add_subdirectory(${part})
endforeach()
