# mrcbench reads every target and every experiment's scenario before it chooses what to run.
add_test(NAME Benchmarks.TargetsAndExperimentsLoad COMMAND mrcbench tail "no such title")
set_tests_properties(Benchmarks.TargetsAndExperimentsLoad PROPERTIES
  PASS_REGULAR_EXPRESSION "no experiment has \"no such title\" in its title")
