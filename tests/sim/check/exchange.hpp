// Two imagined NICs, a requester and a responder, whose frames a WireChecker is shown.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "sim/check/wire_checker.hpp"
#include "sim/wire/codec.hpp"
#include "tests/sim/wire/packet_maker.hpp"

namespace mrc::sim::wire {

class Exchange : public testing::Test {
 protected:
  static constexpr std::uint32_t kRequester = 3;
  static constexpr std::uint32_t kResponder = 8;
  static constexpr std::uint32_t kMtu = 256;
  static constexpr std::uint32_t kFirst = 0xFF'FFFE;  // Every test crosses the PSN wrap.

  Exchange() { connect(); }

  /// Starts again from `connection_`, which a test may have changed.
  void connect(const Network& network = {}) {
    checker_ = WireChecker{network};
    checker_.add_connection(connection_);
    requester_ = {connection_.a, connection_.b, kMtu};
    responder_ = {connection_.b, connection_.a, kMtu};
  }

  std::vector<Packet> message(std::size_t size, std::optional<std::uint32_t> immediate = {}) {
    return requester_.message(random_bytes(size, 5), 0x7000, 0x42, immediate);
  }

  static bool is_request(const Packet& packet) { return packet.ip.src[1] == kRequester; }

  void send(const Packet& packet) {
    checker_.on_send(is_request(packet) ? kRequester : kResponder, 0, now_ps_, encode(packet));
  }
  void receive(const Packet& packet) {
    checker_.on_receive(is_request(packet) ? kResponder : kRequester, 0, now_ps_, encode(packet));
  }
  void deliver(const Packet& packet) {
    send(packet);
    receive(packet);
  }
  void deliver(const std::vector<Packet>& packets) {
    for (const Packet& packet : packets) deliver(packet);
  }
  Packet receive_trimmed(const Packet& packet, std::uint8_t dscp = CodePoints{}.trimmed) {
    const Bytes frame = trim(encode(packet), 146, dscp);
    checker_.on_receive(kResponder, 0, now_ps_, frame);
    return decode(frame);
  }

  [[nodiscard]] testing::AssertionResult clean() const {
    if (checker_.violation_count() == 0) return testing::AssertionSuccess();
    return testing::AssertionFailure() << testing::PrintToString(checker_.violations());
  }
  /// Whether the first violation has these words, so that no earlier step is to blame.
  [[nodiscard]] testing::AssertionResult flags(const std::string& words) const {
    const std::vector<std::string>& seen = checker_.violations();
    if (!seen.empty() && seen[0].find(words) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << "no \"" << words << "\" first in " << testing::PrintToString(seen);
  }

  Connection connection_{.a = {.host = kRequester,
                               .address = {0xFD, kRequester},
                               .qpn = 0x1'0011,
                               .first_psn = kFirst,
                               .routing = Routing::kSrv6Srh},
                         .b = {.host = kResponder,
                               .address = {0xFD, kResponder},
                               .qpn = 0x22,
                               .routing = Routing::kEcmp,
                               .mpr = 1,
                               .max_wimm = 2},
                         .mtu = kMtu};
  WireChecker checker_;
  PacketMaker requester_{connection_.a, connection_.b, kMtu};
  PacketMaker responder_{connection_.b, connection_.a, kMtu};
  std::uint64_t now_ps_ = 0;
};

/// A change that makes a packet break one rule, and the words that the checker should use for it.
struct Fault {
  const char* words;
  void (*plant)(Packet&);
};

}  // namespace mrc::sim::wire
