# A model of another implementation, and the runs of a NIC against it.
add_library(mrc_peer_trial STATIC
  draw_peer_plan.cpp model_requester.cpp model_responder.cpp peer_link.cpp peer_plan.cpp
  peer_run.cpp)
target_compile_options(mrc_peer_trial PRIVATE -O1)
set_target_properties(mrc_peer_trial PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(mrc_peer_trial PUBLIC mrc_trial PRIVATE fmt::fmt mrc_warnings)

mrc_add_test(peer_test SOURCES peer_test.cpp LIBRARIES mrc_peer_trial)
