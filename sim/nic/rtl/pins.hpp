// Where a NIC's ports are. The bus models see only these, so one copy serves every profile.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "sim/kernel/bits.hpp"

namespace mrc::sim {

static_assert(std::endian::native == std::endian::little, "Bus words are copied as bytes");

inline constexpr size_t kMaxBusBytes = 128;

/// A bit for each byte of a bus word.
struct ByteMask {
  static constexpr size_t kPartBytes = 64;

  static constexpr ByteMask low(size_t count) {
    return {{low_bits(count), low_bits(count - std::min(count, kPartBytes))}};
  }
  [[nodiscard]] size_t count() const { return std::popcount(parts[0]) + std::popcount(parts[1]); }
  /// The lowest byte that is set, or kMaxBusBytes.
  [[nodiscard]] size_t first() const {
    return parts[0] != 0 ? std::countr_zero(parts[0]) : kPartBytes + std::countr_zero(parts[1]);
  }
  bool operator==(const ByteMask&) const = default;

  std::array<uint64_t, kMaxBusBytes / kPartBytes> parts{};
};

/// A port that carries a ByteMask.
class MaskPin {
 public:
  MaskPin() = default;
  template <typename Port>
  explicit MaskPin(Port* port) : port_{port}, bytes_{sizeof(Port)} {
    static_assert(sizeof(Port) <= sizeof(ByteMask));
  }

  [[nodiscard]] ByteMask get() const {
    ByteMask mask;
    copy(mask.parts.data(), port_);
    return mask;
  }
  void set(const ByteMask& mask) const { copy(port_, mask.parts.data()); }

 private:
  // The usual size is spelt out, which saves a call for every beat.
  void copy(void* to, const void* from) const {
    if (bytes_ == sizeof(uint64_t)) {
      std::memcpy(to, from, sizeof(uint64_t));
    } else {
      std::memcpy(to, from, bytes_);
    }
  }

  void* port_ = nullptr;
  size_t bytes_ = 0;
};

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
  MaskPin wstrb;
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
  MaskPin keep;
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
  uint8_t *host_interrupt, *firmware_interrupt, *vectors;
  AxiPins ring;
  std::vector<AxiPins> dma;
  std::vector<EthernetPins> ports;
};

}  // namespace mrc::sim
