add_library(mrc_serve STATIC
  address_space.cpp client.cpp client_memory.cpp first_psns.cpp listener.cpp
  mediator.cpp memory_map.cpp objects.cpp pace.cpp server.cpp session.cpp timeline.cpp
  virtual_registers.cpp watch/connection_watch.cpp watch/misuse.cpp watch/qp_record.cpp)
target_link_libraries(mrc_serve PUBLIC mrc_run PRIVATE fmt::fmt mrc_warnings)
