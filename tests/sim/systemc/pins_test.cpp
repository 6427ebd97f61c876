// Reads the identity register through the pins of Verilator's SystemC module.
#include <cstdint>
#include <iostream>
#include <map>
#include <systemc>

#include "Vmrc_pins_2x1g.h"
#include "mrc/layout/registers.hpp"

namespace {

constexpr uint32_t kIdentity = 0x4D52'4331;
constexpr int kResetCycles = 8;
constexpr int kMostCycles = 10'000;

/// A signal for each of a module's ports of one type.
template <typename Value>
class Wires {
 public:
  explicit Wires(const sc_core::sc_module& module) {
    for (sc_core::sc_object* child : module.get_child_objects()) {
      if (auto* in = dynamic_cast<sc_core::sc_in<Value>*>(child)) in->bind(signals_[child]);
      if (auto* out = dynamic_cast<sc_core::sc_out<Value>*>(child)) out->bind(signals_[child]);
    }
  }

  sc_core::sc_signal<Value>& operator[](const sc_core::sc_object& port) {
    return signals_.at(&port);
  }

 private:
  std::map<const sc_core::sc_object*, sc_core::sc_signal<Value>> signals_;
};

}  // namespace

int sc_main(int /*argc*/, char** /*argv*/) {
  Vmrc_pins_2x1g nic{"nic"};
  Wires<bool> bits{nic};
  Wires<uint32_t> words{nic};
  const auto cycle = [&] {
    for (const bool level : {false, true}) {
      bits[nic.clk_i].write(level);
      sc_core::sc_start(5, sc_core::SC_NS);
    }
  };

  bits[nic.rst_i].write(true);
  for (int count = 0; count < kResetCycles; ++count) cycle();
  bits[nic.rst_i].write(false);

  words[nic.reg_araddr_i[0]].write(mrc::layout::kDeviceIdentityAddr);
  bits[nic.reg_arvalid_i[0]].write(true);
  for (int count = 0; count < kMostCycles && !bits[nic.reg_rvalid_o[0]].read(); ++count) {
    const bool taken = bits[nic.reg_arready_o[0]].read();
    cycle();
    if (taken) bits[nic.reg_arvalid_i[0]].write(false);
  }

  const uint32_t identity = words[nic.reg_rdata_o[0]].read();
  std::cout << "The identity is 0x" << std::hex << identity << '\n';
  return bits[nic.reg_rvalid_o[0]].read() && identity == kIdentity ? 0 : 1;
}
