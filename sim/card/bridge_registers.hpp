#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>

#include "sim/card/bridge_memory.hpp"

namespace mrc::sim {

struct CardRegisterPins {
  uint32_t *awaddr, *wdata, *araddr, *rdata;
  uint8_t *awvalid, *awready, *wstrb, *wvalid, *wready, *bresp, *bvalid, *bready;
  uint8_t *arvalid, *arready, *rresp, *rvalid, *rready;
  uint8_t *vector_request, *vector_acknowledge;
};

/// A PCIe bridge's AXI4-Lite master, which makes one access at a time, and its interrupt messages.
class BridgeRegisters {
 public:
  static constexpr size_t kVectors = 3;

  BridgeRegisters(const CardRegisterPins& pins, BridgeState& state) : pins_{pins}, state_{&state} {}

  void sample(Time now);
  void drive(Time now);
  void reset();

  void write(Time now, uint32_t address, uint32_t value);
  /// Its value comes from take_value().
  void read(Time now, uint32_t address);
  std::optional<uint32_t> take_value(Time now);

  [[nodiscard]] bool idle() const { return accesses_.empty(); }

  std::array<uint32_t, kVectors> messages{};  ///< That have reached the host.
  uint32_t errors = 0;                        ///< Accesses that the card refused.

 private:
  struct Access {
    Time arrives;
    uint32_t address;
    std::optional<uint32_t> value;  // Of a write.
  };
  struct Delivery {
    Time arrives;
    uint32_t word;
  };

  CardRegisterPins pins_;
  BridgeState* state_;
  std::deque<Access> accesses_;
  bool address_taken_ = false, data_taken_ = false;
  bool address_held_ = false, data_held_ = false;
  std::optional<Delivery> value_;
  std::deque<Delivery> interrupts_;
};

}  // namespace mrc::sim
