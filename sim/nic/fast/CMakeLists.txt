add_library(mrc_fast_nic STATIC
  parts/dma.cpp parts/route.cpp policy/nscc.cpp policy/rotation.cpp
  completions.cpp fast_nic.cpp feedback.cpp fetching.cpp frames.cpp path_health.cpp receiver.cpp
  recovery.cpp register_bus.cpp registers.cpp replies.cpp resending.cpp responder.cpp sending.cpp
  signals.cpp transmitter.cpp turns.cpp)
target_link_libraries(mrc_fast_nic
  PUBLIC mrc_host_memory PRIVATE mrc_driver mrc_wire fmt::fmt mrc_warnings)
