# mrcbench reads every target and every experiment's scenario before it chooses what to run.
add_test(NAME Benchmarks.TargetsAndExperimentsLoad COMMAND mrcbench tail "no such title")
set_tests_properties(Benchmarks.TargetsAndExperimentsLoad PROPERTIES
  PASS_REGULAR_EXPRESSION "no experiment has \"no such title\" in its title")

add_test(NAME Benchmarks.ShortRatesHold COMMAND mrcbench short)
set_tests_properties(Benchmarks.ShortRatesHold PROPERTIES ENVIRONMENT MRC_JOBS=1)

mrc_add_test(short_record_test
  SOURCES short_record_test.cpp ${PROJECT_SOURCE_DIR}/bench/short_record.cpp)
