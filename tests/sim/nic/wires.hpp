// Storage for a NIC's pins, so that a test can play the NIC.
#pragma once

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "sim/nic/rtl/ethernet_port.hpp"
#include "sim/nic/rtl/pins.hpp"

namespace mrc::sim {

using BusWord = std::array<uint8_t, kMaxBusBytes>;

struct AxiWires {
  struct Address {
    uint64_t addr = 0;
    uint8_t len = 0, valid = 0, ready = 0;
    AxiAddressPins pins() { return {NumberPin{&addr}, &len, &valid, &ready}; }
  };

  Address ar, aw;
  BusWord rdata{}, wdata{};
  ByteMask wstrb;
  uint8_t rresp = 0, rlast = 0, rvalid = 0, rready = 1;
  uint8_t wlast = 0, wvalid = 0, wready = 0;
  uint8_t bresp = 0, bvalid = 0, bready = 1;

  AxiPins pins(size_t bus_bytes) {
    return {bus_bytes, ar.pins(), aw.pins(),    rdata.data(),    &rresp, &rlast,
            &rvalid,   &rready,   wdata.data(), MaskPin{&wstrb}, &wlast, &wvalid,
            &wready,   &bresp,    &bvalid,      &bready};
  }
};

struct AxiLiteWires {
  uint32_t awaddr = 0, wdata = 0, araddr = 0, rdata = 0;
  uint8_t awvalid = 0, awready = 1, wvalid = 0, wready = 1, bresp = 0, bvalid = 0, bready = 0;
  uint8_t arvalid = 0, arready = 1, rresp = 0, rvalid = 0, rready = 0;

  AxiLitePins pins() {
    return {&awaddr, &wdata,  &araddr, &rdata,   &awvalid, &awready, &wvalid, &wready,
            &bresp,  &bvalid, &bready, &arvalid, &arready, &rresp,   &rvalid, &rready};
  }
};

struct EthernetWires {
  struct Stream {
    BusWord data{};
    ByteMask keep;
    uint8_t last = 0, valid = 0;
    StreamPins pins() { return {data.data(), MaskPin{&keep}, &last, &valid}; }
  };

  Stream tx, rx;
  uint8_t tx_ready = 0, rx_bad_fcs = 0, link_up = 0;

  EthernetPins pins(size_t bus_bytes) {
    return {bus_bytes, tx.pins(), rx.pins(), &tx_ready, &rx_bad_fcs, &link_up};
  }
};

/// Keeps what a port hands over.
struct RecordingCables final : Cables {
  [[nodiscard]] uint32_t mbps(uint32_t /*port*/, Time /*now*/) const override { return rate; }
  void sent(uint32_t /*port*/, Frame frame, Time /*now*/, Time last_bit) override {
    frames.push_back({last_bit, std::move(frame)});
  }
  void receiving(uint32_t /*port*/, const Arrival& arrival, Time /*now*/) override {
    arrivals.push_back(arrival.last_bit);
  }

  uint32_t rate = 100'000;
  std::vector<Arrival> frames;
  std::vector<Time> arrivals;
};

}  // namespace mrc::sim
