// Seeded jobs that a lane with a given configuration can send exactly.
#pragma once

#include <cstddef>
#include <cstdint>
#include <random>

#include "tests/rtl/lane/tx/bench.hpp"

namespace mrc::test::lane_tx {

enum class Envelope : std::uint8_t { kIpv4, kIpv6, kSrv6, kSrv6Srh, kSrv6Ipv4, kSrv6SrhIpv4 };
constexpr std::size_t kEnvelopes = 6;

Envelope envelope_of(const wire::Packet& packet);

class Traffic {
 public:
  explicit Traffic(std::uint64_t seed);

  [[nodiscard]] const Network& network() const { return network_; }
  /// What the lane's clock must show for time stamps to come out as the jobs say.
  [[nodiscard]] std::uint16_t time() const { return time_; }

  /// A write whose payload is one fragment at the start of a page.
  Job write(Envelope envelope, std::size_t length);
  Job control(Envelope envelope, wire::Opcode opcode);
  /// Splits a write's payload into one to four fragments, at any address.
  Job scatter(Job job);

  /// A write of at most three rows, all inline.
  Job inline_write(Envelope envelope, std::size_t length);

  Job any_write();
  Job any_control();
  std::size_t below(std::size_t limit) { return random_() % limit; }

 private:
  template <typename T>
  T any() {
    return static_cast<T>(random_());
  }
  bool coin() { return below(2) == 0; }
  wire::IpAddress any_address();
  Job addressed(Envelope envelope, wire::Opcode opcode, bool rtx);

  std::mt19937_64 random_;
  Network network_;
  std::uint16_t time_;
};

}  // namespace mrc::test::lane_tx
