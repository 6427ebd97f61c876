add_library(mrc_pci STATIC
  config_space.cpp driver_rules.cpp function.cpp guest_memory.cpp hosted_nic.cpp interrupts.cpp
  pci_socket.cpp vfio_user.cpp)
target_link_libraries(mrc_pci PUBLIC mrc_serve PRIVATE fmt::fmt mrc_warnings)
