if(NOT TARGET mrc_boards)
  return()
endif()

mrc_add_test(board_test SOURCES bridge_test.cpp session_test.cpp traffic_test.cpp
  LIBRARIES mrc_boards mrc_check)
target_compile_definitions(board_test PRIVATE
  MRC_MRCCTL="$<TARGET_FILE:mrcctl>" MRC_MRCBOARDS="$<TARGET_FILE:mrcboards>")
add_dependencies(board_test mrcctl mrcboards)

mrc_add_test(instrument_test SOURCES instrument_test.cpp
  LIBRARIES mrc_boards mrc_instrument mrc_wire)
