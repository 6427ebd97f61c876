find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
find_package(nlohmann_json REQUIRED)

mrc_add_test(views_test
  SOURCES plan_test.cpp progress_test.cpp recorder_test.cpp series_test.cpp suspects_test.cpp
    sweep_test.cpp
  LIBRARIES mrc_console mrc_plan mrc_run mrc_sweep nlohmann_json::nlohmann_json)

foreach(part commands interrupts outputs pages traces)
  add_test(NAME Views.${part}
    COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${part}.py)
  set_tests_properties(Views.${part} PROPERTIES ENVIRONMENT MRC_MRCSIM=$<TARGET_FILE:mrcsim>)
endforeach()
