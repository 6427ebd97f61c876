add_test(NAME Profiles
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_profiles.py)
set_tests_properties(Profiles PROPERTIES ENVIRONMENT MRC_CMAKE=${CMAKE_COMMAND})
