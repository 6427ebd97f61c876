#pragma once

#include <cstdint>
#include <deque>
#include <map>

#include "tests/sim/nic/wires.hpp"

namespace mrc::sim {

/// An AXI4-Lite slave that is always ready, and stores words.
struct RegisterFile {
  /// The rising edge.
  void clock() {
    if (wires.bvalid != 0 && wires.bready != 0) --responses;
    if (wires.rready != 0) wires.rvalid = 0;
    if (wires.arvalid != 0) {
      wires.rdata = words[wires.araddr];
      wires.rvalid = 1;
    }
    if (wires.awvalid != 0) addresses.push_back(wires.awaddr);
    if (wires.wvalid != 0) values.push_back(wires.wdata);
    if (!addresses.empty() && !values.empty()) {
      words[addresses.front()] = values.front();
      addresses.pop_front();
      values.pop_front();
      ++responses;
    }
    wires.bvalid = responses > 0;
  }

  AxiLiteWires wires;
  std::map<uint32_t, uint32_t> words;
  std::deque<uint32_t> addresses, values;
  int responses = 0;
};

}  // namespace mrc::sim
