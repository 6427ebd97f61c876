// What a test asks a transmit lane to send.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "sim/wire/packet.hpp"

namespace mrc::test::lane_tx {

namespace wire = sim::wire;

enum class Outcome : std::uint8_t {
  kSent,
  kCancelled,
  kBadRequest,
  kBadLength,
  kBadKey,
  kBusError
};

inline constexpr std::size_t kRowBytes = 32;

struct Fragment {
  std::size_t length = 0;
  std::size_t page_offset = 0;
  Outcome outcome = Outcome::kSent;
  std::optional<std::size_t> faulty_byte;  ///< The beat that holds it is answered with an error.
  bool is_inline = false;                  ///< At most kRowBytes, and never faulty.
};

/// Something to send. The lane's inputs are worked back from the packet that should come out.
struct Job {
  wire::Packet packet;
  std::vector<Fragment> fragments;  ///< Of a write.
  bool trimmable = true;
  bool add_time = false;

  [[nodiscard]] bool is_write() const { return wire::is_write(packet.bth.opcode); }
  [[nodiscard]] Outcome outcome() const;
};

std::uint16_t local_qpn_of(const wire::Packet& packet);

/// The body as the transport gives it: without PDC ids or the time, and with litter behind it.
wire::Bytes control_body(const Job& job, std::uint16_t time);

}  // namespace mrc::test::lane_tx
