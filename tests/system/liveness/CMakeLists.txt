# Random scenarios on the simulator's own fabric.
add_library(mrc_fabric_trial STATIC
  fabric_case.cpp fabric_drawing.cpp draw_settings.cpp draw_traffic.cpp draw_faults.cpp
  fabric_ideal.cpp fabric_run.cpp)
set_target_properties(mrc_fabric_trial PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(mrc_fabric_trial PRIVATE -O0)
target_link_libraries(mrc_fabric_trial
  PUBLIC mrc_run PRIVATE mrc_trial fmt::fmt mrc_warnings)

mrc_add_test(liveness_test
  SOURCES overload_test.cpp overrun_test.cpp outage_test.cpp seeds_test.cpp waiting_test.cpp
  LIBRARIES mrc_fabric_trial)
