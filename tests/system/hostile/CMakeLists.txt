add_library(mrc_victim STATIC victim.cpp)
target_compile_options(mrc_victim PRIVATE -Og)
target_link_libraries(mrc_victim PUBLIC mrc_trial GTest::gmock PRIVATE mrc_warnings)

mrc_add_test(hostile_test SOURCES feedback_test.cpp requests_test.cpp LIBRARIES mrc_victim)
