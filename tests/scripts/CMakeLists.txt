add_test(NAME Scripts
  COMMAND Python3::Interpreter -B -m unittest discover ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(Scripts PROPERTIES
  ENVIRONMENT PYTHONPATH=${PROJECT_SOURCE_DIR}/scripts)
