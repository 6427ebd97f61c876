// The module of a model that cannot be traced. Each NIC has a context, so any thread may run it.
#include "sim/nic/rtl/module/verilated_nic.hpp"

extern "C" mrc::sim::NicModel* mrc_make_model(const char* name) {
  auto* const nic = new mrc::sim::VerilatedNic{mrc::sim::make_verilated_context(), name};
  nic->settle();  // The first evaluation makes the lanes' halves.
  return nic;
}
