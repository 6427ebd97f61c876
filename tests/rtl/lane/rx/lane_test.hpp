// The fixture that runs a test on each width of lane.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <list>
#include <utility>

#include "tests/rtl/lane/rx/bench.hpp"

namespace mrc::test {

/// The descriptor's body without the gap that it leaves for a missing TSETH.
inline Bytes wire_body(const Descriptor& descriptor, std::size_t size) {
  Bytes body{descriptor.body.begin(), descriptor.body.end()};
  if (is_write(descriptor.bth[0]) && (descriptor.bth[8] & 0x10) == 0) {
    body.erase(body.begin() + 4, body.begin() + 8);
  }
  body.resize(size);
  return body;
}

inline void expect_describes(const Descriptor& descriptor, const Packet& packet) {
  EXPECT_EQ(descriptor.source, packet.source);
  EXPECT_EQ(descriptor.flow_label, packet.envelope.ipv4 ? 0 : packet.flow_label);
  EXPECT_EQ(descriptor.source_port, packet.source_port);
  EXPECT_EQ(descriptor.congested,
            packet.ecn == 3 || (packet.envelope.srv6 && packet.outer_ecn == 3));
  EXPECT_FALSE(descriptor.trimmed);
  EXPECT_EQ(descriptor.bth, packet.bth);
  EXPECT_EQ(wire_body(descriptor, packet.headers.size()), packet.headers);
  EXPECT_EQ(descriptor.payload_length, packet.payload.size());
}

inline Packet of_qp(int qp, Packet packet) {
  packet.bth[7] = static_cast<std::uint8_t>(qp);
  return packet;
}

class LaneTest : public testing::TestWithParam<Profile> {
 protected:
  void send(const Packet& packet) {
    sent.push_back(packet);
    bench.send(encode(packet));
  }

  /// Each packet given to send() was described or overflowed, and memory got the payloads of the
  /// held ones and nothing else. The held ones keep their order.
  void expect_all_accounted_for() {
    ASSERT_EQ(bench.descriptors.size() + count(Outcome::kOverflow), sent.size());
    std::list<const Packet*> waiting;
    auto next = sent.begin();
    for (const Outcome outcome : bench.outcomes) {
      if (outcome == Outcome::kDelivered) waiting.push_back(&*next);
      if (outcome == Outcome::kDelivered || outcome == Outcome::kOverflow) ++next;
    }
    const Packet* last_held = sent.data();
    std::size_t held = 0;
    std::size_t bytes = 0;
    for (const Descriptor& descriptor : bench.descriptors) {
      const auto found = std::ranges::find(waiting, descriptor.bth, &Packet::bth);
      ASSERT_NE(found, waiting.end());
      const Packet* const packet = *found;
      waiting.erase(found);
      SCOPED_TRACE(packet - sent.data());
      expect_describes(descriptor, *packet);
      if (descriptor.held) {
        EXPECT_LE(std::exchange(last_held, packet), packet);
        const Commit& commit = bench.commits.at(held);
        EXPECT_FALSE(commit.error);
        EXPECT_EQ(commit.placed, discarded(held) ? Bytes{} : packet->payload);
        bytes += commit.placed.size();
        ++held;
      }
      if (HasFailure()) return;
    }
    EXPECT_EQ(bench.commits.size(), held);
    EXPECT_EQ(bench.bytes_written, bytes);
  }

  [[nodiscard]] std::size_t count(Outcome outcome) const {
    return std::ranges::count(bench.outcomes, outcome);
  }

  [[nodiscard]] std::size_t count_held() const {
    return std::ranges::count(bench.descriptors, true, &Descriptor::held);
  }

  const Profile& profile = GetParam();
  Bench bench{profile};
  Random& random = bench.random;
  std::vector<Packet> sent;
  /// Whether the test discards the nth held packet.
  std::function<bool(std::size_t)> discarded = [](std::size_t) { return false; };
};

}  // namespace mrc::test
