// Where a NIC's ports are. The bus models see only these, so one copy serves every profile.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "sim/kernel/bits.hpp"

namespace mrc::sim {

static_assert(std::endian::native == std::endian::little, "Bus words are copied as bytes");

inline constexpr size_t kMaxBusBytes = 64;

/// A port of up to 64 bits whose width depends on the profile.
class NumberPin {
 public:
  NumberPin() = default;
  explicit NumberPin(uint8_t* port) : port_{port}, bytes_{1} {}
  explicit NumberPin(uint16_t* port) : port_{port}, bytes_{2} {}
  explicit NumberPin(uint32_t* port) : port_{port}, bytes_{4} {}
  explicit NumberPin(uint64_t* port) : port_{port}, bytes_{8} {}

  [[nodiscard]] uint64_t get() const {
    if (bytes_ == 8) return *static_cast<uint64_t*>(port_);
    if (bytes_ == 4) return *static_cast<uint32_t*>(port_);
    if (bytes_ == 2) return *static_cast<uint16_t*>(port_);
    return *static_cast<uint8_t*>(port_);
  }
  void set(uint64_t value) const {
    if (bytes_ == 8) {
      *static_cast<uint64_t*>(port_) = value;
    } else {
      std::memcpy(port_, &value, bytes_);
    }
  }

 private:
  void* port_ = nullptr;
  size_t bytes_ = 0;
};

struct AxiAddressPins {
  NumberPin addr;
  uint8_t *len, *valid, *ready;
};

struct AxiPins {
  size_t bus_bytes;
  AxiAddressPins ar, aw;
  uint8_t *rdata, *rresp, *rlast, *rvalid, *rready;
  uint8_t* wdata;
  NumberPin wstrb;
  uint8_t *wlast, *wvalid, *wready;
  uint8_t *bresp, *bvalid, *bready;
};

struct AxiLitePins {
  uint32_t *awaddr, *wdata, *araddr, *rdata;
  uint8_t *awvalid, *awready, *wvalid, *wready, *bresp, *bvalid, *bready;
  uint8_t *arvalid, *arready, *rresp, *rvalid, *rready;
};

struct StreamPins {
  uint8_t* data;
  NumberPin keep;
  uint8_t *last, *valid;
};

struct EthernetPins {
  size_t bus_bytes;
  StreamPins tx, rx;
  uint8_t *tx_ready, *rx_bad_fcs, *link_up;
};

struct NicPins {
  uint8_t *reset, *idle, *deadline_valid;
  uint32_t *time, *deadline;
  AxiLitePins host_registers, firmware_registers;
  uint8_t *host_interrupt, *firmware_interrupt;
  AxiPins ring;
  std::vector<AxiPins> dma;
  std::vector<EthernetPins> ports;
};

}  // namespace mrc::sim
