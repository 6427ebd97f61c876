// Which frames a lane delivers, what it says of them, and why it drops the others.
#include "tests/rtl/lane/rx/lane_test.hpp"

namespace mrc::test {
namespace {

using enum Outcome;
using Parsing = LaneTest;

constexpr std::array kControlOpcodes{kAck,  kEndpointRequest, kEndpointResponse, kSack, kNack,
                                     kProbe};

TEST_P(Parsing, DescribesEveryOpcodeInEveryEnvelope) {
  for (const Envelope& envelope : kEnvelopes) {
    for (unsigned opcode = 0xC0; opcode <= 0xDF; ++opcode) {
      const auto code = static_cast<std::uint8_t>(opcode);
      for (const bool ts : {false, true}) {
        send(is_write(code) ? make_write(random, envelope, 33, code, ts)
                            : make_control(random, envelope, code));
        bench.drain();
        const bool reply = code != kProbe && std::ranges::count(kControlOpcodes, code) != 0;
        EXPECT_EQ(bench.descriptors.back().held, !reply) << opcode;
      }
    }
  }
  expect_all_accounted_for();
}

TEST_P(Parsing, SkipsAnSrhOfAnyLength) {
  for (unsigned length = 0; length < 256; ++length) {
    for (const bool ipv4 : {false, true}) {
      Envelope envelope{ipv4, true, static_cast<std::uint8_t>(length)};
      send(make_write(random, envelope, random() % 80));
      envelope.vlan = static_cast<std::uint16_t>(random());
      send(make_write(random, envelope, random() % 80));
    }
  }
  bench.drain();
  EXPECT_EQ(count_held(), sent.size());
  expect_all_accounted_for();
}

TEST_P(Parsing, IgnoresPaddingAfterThePacket) {
  for (const Envelope& envelope : kEnvelopes) {
    for (std::size_t padding = 1; padding < 140; ++padding) {
      sent.push_back(make_write(random, envelope, random() % 80));
      Bytes frame = encode(sent.back());
      frame.resize(frame.size() + padding, static_cast<std::uint8_t>(random()));
      bench.send(frame);
    }
  }
  bench.drain();
  EXPECT_EQ(count_held(), sent.size());
  expect_all_accounted_for();
}

TEST_P(Parsing, DropsAFrameCutAtAnyLengthAndTakesTheNext) {
  std::vector<Outcome> expected;
  for (const Envelope& envelope : kEnvelopes) {
    const Bytes frame = encode(make_write(random, envelope, 70));
    for (std::ptrdiff_t size = 1; size < std::ssize(frame); ++size) {
      bench.send({frame.begin(), frame.begin() + size});
      send(make_write(random, kEnvelopes[random() % kEnvelopes.size()], random() % 80));
      expected.insert(expected.end(), {kMalformed, kDelivered});
    }
  }
  bench.drain();
  EXPECT_EQ(bench.outcomes, expected);
  expect_all_accounted_for();
}

TEST_P(Parsing, CountsEachOfARunOfOneBeatFrames) {
  for (int i = 0; i < 100; ++i) bench.send({0x02});
  for (int i = 0; i < 100; ++i) send(make_control(random, kIpv4, kAck));
  bench.drain();
  EXPECT_EQ(count(kMalformed), 100);
  EXPECT_EQ(count(kDelivered), 100);
  expect_all_accounted_for();
}

TEST_P(Parsing, NoCorruptBitReachesMemory) {
  for (const Envelope& envelope : kEnvelopes) {
    const Bytes frame = encode(make_write(random, envelope, 70));
    for (std::size_t bit = 8 * envelope.udp_offset(); bit < 8 * frame.size(); ++bit) {
      const std::size_t byte = bit / 8 - envelope.udp_offset();
      if (byte == 6 || byte == 7 || byte == 12) continue;  // Outside the iCRC.
      Bytes corrupt = frame;
      corrupt[bit / 8] ^= 1U << (bit % 8);
      const Outcome expected = byte / 2 == 1 ? kNotOurs : byte / 2 == 2 ? kMalformed : kBadIcrc;
      ASSERT_EQ(bench.outcome_of(corrupt), expected) << "bit " << bit;
    }
    EXPECT_EQ(bench.outcome_of(frame, true), kBadFcs);
  }
  EXPECT_TRUE(bench.descriptors.empty());
  EXPECT_EQ(bench.bytes_written, 0);
}

TEST_P(Parsing, NamesTheFaultInAnEthernetOrIpHeader) {
  struct Fault {
    Envelope envelope;
    std::size_t first, last;  // Each of these bytes is tried.
    std::uint8_t flip;
    Outcome outcome;
  };
  const std::vector<Fault> faults{
      {kIpv6, 0, 5, 0x01, kNotOurs},          // Destination MAC.
      {kIpv6, 6, 11, 0x01, kDelivered},       // Source MAC.
      {kIpv6, 12, 13, 0x01, kNotOurs},        // Type.
      {kIpv6, 14, 14, 0x10, kMalformed},      // Version.
      {kIpv6, 14, 17, 0x01, kDelivered},      // DSCP and flow label.
      {kIpv6, 18, 19, 0x01, kMalformed},      // Length.
      {kIpv6, 20, 20, 0x01, kNotOurs},        // Next header.
      {kIpv6, 21, 21, 0xFF, kDelivered},      // Hop limit.
      {kIpv6, 22, 37, 0x80, kBadIcrc},        // Source.
      {kIpv6, 38, 53, 0x80, kNotOurs},        // Destination.
      {kIpv6, 60, 61, 0xFF, kDelivered},      // UDP checksum.
      {kIpv6, 66, 66, 0xFF, kDelivered},      // The BTH's variant byte.
      {kIpv4, 14, 14, 0x10, kMalformed},      // Version.
      {kIpv4, 14, 14, 0x03, kMalformed},      // Header length.
      {kIpv4, 16, 17, 0x01, kMalformed},      // Length.
      {kIpv4, 20, 21, 0x20, kMalformed},      // More fragments, and an offset.
      {kIpv4, 22, 22, 0xFF, kDelivered},      // Time to live.
      {kIpv4, 23, 23, 0x01, kNotOurs},        // Protocol.
      {kIpv4, 30, 33, 0x01, kNotOurs},        // Destination.
      {kSrv6Srh, 14, 14, 0x10, kMalformed},   // Outer version.
      {kSrv6Srh, 19, 19, 0x80, kMalformed},   // An outer length that cuts the inner packet.
      {kSrv6Srh, 21, 37, 0x01, kDelivered},   // Outer hop limit and source.
      {kSrv6Srh, 38, 42, 0x01, kNotOurs},     // Outer prefix.
      {kSrv6Srh, 43, 53, 0x80, kDelivered},   // Beyond the prefix.
      {kSrv6Srh, 54, 54, 0x01, kNotOurs},     // The SRH's next header.
      {kSrv6Srh, 56, 57, 0x01, kNotOurs},     // Routing type and segments left.
      {kSrv6Srh, 58, 77, 0x01, kDelivered},   // The rest of the SRH.
      {kSrv6Srh, 102, 117, 0x01, kNotOurs}};  // Inner destination.
  for (const Fault& fault : faults) {
    for (std::size_t byte = fault.first; byte <= fault.last; ++byte) {
      Bytes frame = encode(make_write(random, fault.envelope, 32));
      frame[byte] ^= fault.flip;
      redo_checksum(frame, fault.envelope);
      EXPECT_EQ(bench.outcome_of(frame), fault.outcome)
          << "byte " << byte << ", UDP at " << fault.envelope.udp_offset();
    }
  }
}

TEST_P(Parsing, ATagChangesNoJudgementOfAHeader) {
  for (const Envelope& envelope : kEnvelopes) {
    if (envelope.vlan) continue;
    const Bytes frame = encode(make_write(random, envelope, 8));
    for (std::size_t byte = 0; byte < envelope.udp_offset(); ++byte) {
      Bytes edited = frame;
      edited[byte] ^= static_cast<std::uint8_t>(1U << (random() % 8));
      const Outcome untagged = bench.outcome_of(edited);
      edited.insert(edited.begin() + 12, {0x81, 0x00, 0x60, 0x07});
      EXPECT_EQ(bench.outcome_of(edited), untagged)
          << "byte " << byte << ", UDP at " << envelope.udp_offset();
    }
  }
}

TEST_P(Parsing, TakesOneTagAndOnlyOf8021Q) {
  Bytes frame = encode(make_write(random, {.vlan = 7}, 8));
  for (unsigned bit = 0; bit < 16; ++bit) {
    Bytes edited = frame;
    edited[12 + bit / 8] ^= 1U << (bit % 8);
    EXPECT_EQ(bench.outcome_of(edited), kNotOurs) << bit;
  }
  frame.insert(frame.begin() + 12, {0x81, 0x00, 0x00, 0x07});
  EXPECT_EQ(bench.outcome_of(frame), kNotOurs);
}

TEST_P(Parsing, ChecksTheIpv4Checksum) {
  for (const Envelope& envelope : kEnvelopes) {
    for (unsigned bit = 0; envelope.ipv4 && bit < 16; ++bit) {
      Bytes frame = encode(make_write(random, envelope, 8));
      frame[envelope.ip_offset() + 10 + bit / 8] ^= 1U << (bit % 8);
      EXPECT_EQ(bench.outcome_of(frame), kMalformed);
    }
  }
}

TEST_P(Parsing, DropsEveryIpLengthButTheTrueOne) {
  for (const Envelope& envelope : kEnvelopes) {
    const Bytes frame = encode(make_write(random, envelope, 40));
    const std::size_t zero =
        envelope.outermost_offset() + (envelope.ipv4 && !envelope.srv6 ? 0 : 40);
    for (std::size_t size = zero; size < zero + 0x10000; size += size < 300 ? 1 : 997) {
      Bytes edited = frame;
      edited.resize(frame.size() + 64);
      set_outermost_length(edited, envelope, size);
      EXPECT_EQ(bench.outcome_of(edited), size == frame.size() ? kDelivered : kMalformed) << size;
    }
  }
}

TEST_P(Parsing, OnlyANackMayMisstateItsUdpLength) {
  for (const std::uint8_t opcode : kControlOpcodes) {
    Packet packet = make_control(random, kSrv6Srh, opcode);
    packet.udp_length = 4140;
    EXPECT_EQ(bench.outcome_of(encode(packet)), opcode == kNack ? kDelivered : kMalformed);
  }
  ASSERT_EQ(bench.descriptors.size(), 1);
  EXPECT_EQ(bench.descriptors[0].udp_length, 4140);
}

TEST_P(Parsing, DropsAControlPacketWithAShortBody) {
  for (const Envelope& envelope : kEnvelopes) {
    for (const std::uint8_t opcode : kControlOpcodes) {
      Packet packet = make_control(random, envelope, opcode);
      packet.headers.resize(packet.headers.size() - 4);
      EXPECT_EQ(bench.outcome_of(encode(packet)), kMalformed);
    }
  }
}

TEST_P(Parsing, DropsOtherTransportsAndVersions) {
  for (const std::uint8_t opcode : Bytes{0x0A, 0x4A, 0x81, 0xEA}) {
    EXPECT_EQ(bench.outcome_of(encode(make_control(random, kIpv6, opcode))), kNotOurs);
  }
  for (const std::uint8_t version : Bytes{1, 2, 4, 8}) {
    Packet packet = make_write(random, kIpv6, 8);
    packet.bth[1] |= version;
    EXPECT_EQ(bench.outcome_of(encode(packet)), kMalformed);
  }
}

TEST_P(Parsing, HoldsAWriteOfImpossibleLengthWithoutItsPayload) {
  for (const std::size_t length : {4097, 9000, 65000}) {
    ASSERT_EQ(bench.outcome_of(encode(make_write(random, kIpv6, length))), kDelivered);
    EXPECT_EQ(bench.descriptors.back().payload_length, length);
  }
  Packet packet = make_write(random, kIpv4, 0, kWriteOnlyImm, true);
  packet.bth[1] |= 0x10;  // A pad byte that is not there.
  for (;; packet.headers.resize(packet.headers.size() - 4)) {
    ASSERT_EQ(bench.outcome_of(encode(packet)), kDelivered);
    EXPECT_EQ(bench.descriptors.back().payload_length, 0xFFFF);
    if (packet.headers.empty()) break;
  }
  EXPECT_EQ(bench.commits.size(), bench.descriptors.size());
  EXPECT_EQ(bench.bytes_written, 0);

  packet = make_write(random, kIpv6, 4096);
  bench.outcome_of(encode(packet));
  EXPECT_EQ(bench.commits.back().placed, packet.payload);
}

TEST_P(Parsing, DescribesWhatTrimmingLeft) {
  // A cut length alone stands for a padded frame.
  enum Cut : std::uint8_t { kFrame, kLength, kBoth };
  for (const Envelope& envelope : kEnvelopes) {
    Packet packet = make_write(random, envelope, 16, kWriteOnly, true);
    const std::size_t whole = encode(packet).size();
    for (std::size_t size = envelope.udp_offset(); size <= whole; ++size) {
      for (const Cut cut : {kFrame, kLength, kBoth}) {
        SCOPED_TRACE(testing::Message() << size << " of " << whole << " bytes, cut " << cut);
        packet.dscp = 49 + random() % 2;
        Bytes frame = encode(packet);
        frame.back() ^= 1;
        if (cut != kFrame) set_outermost_length(frame, envelope, size);
        if (cut != kLength) frame.resize(size);

        const bool kept_bth = size >= envelope.body_offset();
        ASSERT_EQ(bench.outcome_of(frame), kept_bth ? kDelivered : kMalformed);
        if (!kept_bth) continue;
        const Descriptor& descriptor = bench.descriptors.back();
        auto bth = packet.bth;
        if (size < envelope.body_offset() + 8) {
          bth[8] &= 0xEF;
        } else {
          EXPECT_EQ(wire_body(descriptor, 8), Bytes(&packet.headers[0], &packet.headers[8]));
        }
        EXPECT_EQ(descriptor.bth, bth);
        EXPECT_TRUE(descriptor.trimmed);
        EXPECT_EQ(descriptor.last_hop, packet.dscp == 50);
        EXPECT_EQ(descriptor.udp_length, whole - envelope.udp_offset());
      }
    }
  }
  EXPECT_EQ(count_held(), 0);
}

TEST_P(Parsing, ATrimmedProbeOrEndpointRequestNeedsTwoWordsOfItsBody) {
  for (const Envelope& envelope : kEnvelopes) {
    for (const std::uint8_t opcode : {kProbe, kEndpointRequest}) {
      Packet packet = make_control(random, envelope, opcode);
      packet.dscp = 49;
      packet.headers[15] = 1;  // The type of its timestamp.
      for (std::size_t kept = 0; kept <= 20; ++kept) {
        for (const bool padded : {false, true}) {
          SCOPED_TRACE(testing::Message() << kept << " bytes, padded " << padded);
          Bytes frame = encode(packet);
          if (padded) {
            set_outermost_length(frame, envelope, envelope.body_offset() + kept);
          } else {
            frame.resize(envelope.body_offset() + kept);
          }
          ASSERT_EQ(bench.outcome_of(frame), kept < 8 ? kMalformed : kDelivered);
          if (kept < 8) continue;

          const Descriptor& descriptor = bench.descriptors.back();
          const std::size_t valid = kept < 16 ? 8 : 16;
          EXPECT_TRUE(descriptor.trimmed);
          EXPECT_EQ(descriptor.held, opcode == kProbe);
          EXPECT_EQ(wire_body(descriptor, valid),
                    Bytes(packet.headers.begin(), packet.headers.begin() + valid));
          EXPECT_EQ((descriptor.body[15] & 0xF) == 1, kept >= 16);
        }
      }
    }
  }
  EXPECT_EQ(bench.commits.size(), count_held());
  EXPECT_EQ(bench.bytes_written, 0);
}

TEST_P(Parsing, EveryTrimmedRequestIsDescribedAndNoTrimmedAnswer) {
  for (std::uint8_t opcode = 0xC0; opcode <= 0xDF; ++opcode) {
    Packet packet = make_control(random, kIpv6, opcode);
    packet.dscp = 50;
    const bool answer =
        opcode == kAck || opcode == kSack || opcode == kNack || opcode == kEndpointResponse;
    EXPECT_EQ(bench.outcome_of(encode(packet)), answer ? kMalformed : kDelivered) << +opcode;
  }
  EXPECT_EQ(count_held(), 1);
}

TEST_P(Parsing, OnlyTheOutermostHeaderMarksATrim) {
  Packet write = make_write(random, kSrv6Srh, 8);
  Bytes frame = encode(write);
  frame[kSrv6Srh.ip_offset()] = 0x6C;  // DSCP 50, given the low bits of 26.
  ASSERT_EQ(bench.outcome_of(frame), kDelivered);
  expect_describes(bench.descriptors.back(), write);
}

INSTANTIATE_TEST_SUITE_P(LaneRx, Parsing, testing::ValuesIn(kProfiles));

}  // namespace
}  // namespace mrc::test
