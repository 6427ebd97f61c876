#include "Vmrc_nic_8x100g.h"
#include "Vmrc_nic_8x100g___024root.h"
#include "sim/nic/rtl/verilated_nic.hpp"

namespace mrc::sim {

std::unique_ptr<NicModel> make_nic_8x100g(const std::string& name, Trace* trace) {
  return std::make_unique<VerilatedNic<Vmrc_nic_8x100g>>(name, trace);
}

}  // namespace mrc::sim
