#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sim/kernel/random.hpp"
#include "sim/network/frame.hpp"

namespace mrc::sim {

/// Reads and edits a frame's bytes as a switch does: by its outermost IP header. Every edit keeps
/// the IPv4 checksum right.
class IpFrame {
 public:
  enum class Sending : std::uint8_t { kNotAWrite, kFirst, kResend };
  /// What a frame is to the transport, whichever path it takes.
  struct Identity {
    std::uint64_t stream = 0;  ///< Hashed from the destination, its QP and the kind of packet.
    std::uint32_t psn = 0;
    bool is_write = false;
  };

  explicit IpFrame(std::vector<std::uint8_t>& bytes) : bytes_{&bytes} {}

  /// Whether it has a whole and sound IP header. No other method may be called unless it has.
  [[nodiscard]] bool valid() const;

  [[nodiscard]] bool is_for(const MacAddress& mac) const;
  [[nodiscard]] bool is_ipv4() const;
  [[nodiscard]] IpAddress destination() const;
  [[nodiscard]] std::uint8_t dscp() const;
  /// Each is 0 if the outermost header lacks it.
  [[nodiscard]] std::uint32_t flow_label() const;
  [[nodiscard]] std::uint32_t source_port() const;
  /// Of the addresses, protocol, ports and flow label.
  [[nodiscard]] std::uint64_t flow_hash(std::uint64_t salt) const;

  /// The uSID that leads the destination, or nothing if that is outside the fabric's block.
  [[nodiscard]] std::optional<std::uint16_t> active_usid() const;
  /// Shifts the active uSID out, or after the last one loads the SRH's next segment (RFC 9800).
  void consume_usid();

  /// False, and no change, if the frame may go no further.
  bool spend_hop();
  void set_macs(const MacAddress& source, const MacAddress& destination);
  /// Sets CE. False if the frame is not ECN-capable or already has it.
  bool mark_congestion();
  void trim(std::size_t most_bytes, std::uint8_t code_point);

  // Only statistics and faults look beneath the outermost header.

  [[nodiscard]] Sending sending() const;
  /// All zero if it ends before its BTH does.
  [[nodiscard]] Identity identity() const;
  /// Flips one bit that the iCRC protects. False, and no change, if it ends before its BTH does.
  bool flip_protected_bit(RandomStream& random);

 private:
  struct Inner {
    std::size_t ip = 0;
    std::size_t udp = 0;
    bool ipv4 = false;
  };

  [[nodiscard]] std::uint8_t at(std::size_t offset) const { return (*bytes_)[offset]; }
  [[nodiscard]] std::uint32_t word(std::size_t offset) const {
    return at(offset) << 8 | at(offset + 1);
  }
  void set_word(std::size_t offset, std::size_t value);
  [[nodiscard]] std::uint8_t traffic_class() const;
  void set_traffic_class(std::uint32_t value);
  [[nodiscard]] std::uint32_t ipv4_sum() const;
  void refresh_checksum();
  [[nodiscard]] std::optional<std::size_t> outermost_udp() const;
  /// Nothing unless the frame reaches to the end of a BTH.
  [[nodiscard]] std::optional<Inner> inner() const;

  std::vector<std::uint8_t>* bytes_;
};

}  // namespace mrc::sim
