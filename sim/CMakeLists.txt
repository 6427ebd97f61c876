foreach(part wire scenario output fabric report host run serve plan sweep cli)
  add_subdirectory(${part})
endforeach()
add_subdirectory(board)
