foreach(part wire scenario fabric report host run serve cli)
  add_subdirectory(${part})
endforeach()
