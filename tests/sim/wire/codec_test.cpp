#include "sim/wire/codec.hpp"

#include <gtest/gtest.h>

#include <stdexcept>

#include "sim/wire/checksums.hpp"
#include "tests/sim/wire/packet_maker.hpp"

namespace mrc::sim::wire {
namespace {

struct Envelope {
  const char* name;
  Routing routing;
  bool ipv4;
  std::size_t bth_start;
};

std::ostream& operator<<(std::ostream& out, const Envelope& envelope) {
  return out << envelope.name;
}

class Codec : public testing::TestWithParam<Envelope> {
 protected:
  static Endpoint endpoint(std::uint8_t n) {
    return {.address = GetParam().ipv4 ? map_ipv4(0x0A00'0000 + n) : IpAddress{0xFD, n},
            .qpn = n,
            .routing = GetParam().routing};
  }

  PacketMaker maker_{endpoint(1), endpoint(2), 256};
  Packet write_ = stamped(maker_.message(random_bytes(61, 1), 0x1000, 7, 0xF00D).front(), 99);
  Bytes frame_ = encode(write_);
  std::size_t bth_ = GetParam().bth_start;
};

TEST_P(Codec, AWriteComesBackAsItWent) {
  const Packet packet = decode(frame_);
  EXPECT_EQ(packet.outcome, Outcome::kOk);
  EXPECT_EQ(frame_[bth_], 0xCB);
  EXPECT_EQ(packet.udp.length, 52 + 64);
  EXPECT_EQ(packet.bth.pad, 3);
  EXPECT_EQ(packet.reth, write_.reth);
  EXPECT_EQ(packet.immediate, 0xF00D);
  EXPECT_EQ(packet.payload, write_.payload);
  EXPECT_EQ(encode(packet), frame_);
}

TEST_P(Codec, TheFingerprintIsThePayloadsCrcWhateverTheHeaders) {
  PacketMaker maker{endpoint(1), endpoint(2), 4096};
  for (const std::uint32_t size : {0, 4, 2044, 2048, 3000, 4096}) {
    const Bytes data = random_bytes(size, size);
    Bytes frame = encode(stamped(maker.message(data, size, 7).front(), 99));
    EXPECT_EQ(decode(frame).data_crc, crc_of(data)) << size;
    EXPECT_EQ(decode(frame, {.sum_icrc = false}).data_crc, crc_of(data)) << size;
    frame.back() ^= 1;
    EXPECT_EQ(decode(frame).data_crc, crc_of(data)) << size;
  }
}

TEST_P(Codec, OneVlanTagIsReadAndEveryEditLooksPastIt) {
  const auto with_tag = [](Bytes frame) {
    frame.insert(frame.begin() + 12, {0x81, 0x00, 0x60, 0x07});
    return frame;
  };
  Bytes tagged = with_tag(frame_);
  EXPECT_EQ(decode(tagged).outcome, Outcome::kOk);
  EXPECT_EQ(decode(tagged).eth.vlan, 0x6007);
  EXPECT_EQ(encode(decode(tagged)), tagged);
  EXPECT_EQ(decode(with_tag(tagged)).outcome, Outcome::kNotMrc);
  EXPECT_EQ(decode(ByteView{tagged}.first(17)).outcome, Outcome::kMalformed);
  EXPECT_EQ(trim(tagged, 150, 49), with_tag(trim(frame_, 146, 49)));

  for (Bytes* frame : {&frame_, &tagged}) {
    mark_congested(*frame);
    (*frame)[frame->size() - 10] ^= 1;
    reseal(*frame);
  }
  EXPECT_EQ(tagged, with_tag(frame_));
}

TEST_P(Codec, EveryShortenedFrameIsMalformed) {
  for (std::size_t size = 0; size < frame_.size(); ++size) {
    const Bytes cut(frame_.data(), frame_.data() + size);
    EXPECT_EQ(decode(cut).outcome, Outcome::kMalformed) << size;
  }
}

TEST_P(Codec, BytesAfterTheIpPacketAreIgnored) {
  frame_.resize(frame_.size() + 9, 0xAA);
  EXPECT_EQ(decode(frame_).outcome, Outcome::kOk);
  EXPECT_EQ(decode(frame_).payload, write_.payload);
}

TEST_P(Codec, NoFlippedBitInTheTransportGoesUnnoticedButInTheVariantFields) {
  for (std::size_t bit = 0; bit < 8 * frame_.size(); ++bit) {
    const std::size_t byte = bit / 8;
    Bytes spoilt = frame_;
    spoilt[byte] ^= 1 << bit % 8;
    const Outcome outcome = decode(spoilt).outcome;
    if (byte < bth_ - 8) continue;
    const bool variant = byte == bth_ - 2 || byte == bth_ - 1 || byte == bth_ + 4;
    EXPECT_EQ(outcome == Outcome::kOk, variant) << byte;
  }
}

TEST_P(Codec, ACongestionMarkLeavesTheIcrcGood) {
  EXPECT_FALSE(decode(frame_).congested());
  mark_congested(frame_);
  EXPECT_EQ(decode(frame_).outcome, Outcome::kOk);
  EXPECT_TRUE(decode(frame_).congested());
}

TEST_P(Codec, ATrimmedFrameGivesWhatSurvived) {
  for (const bool update_length : {false, true}) {
    const auto kept = [&](std::size_t size) {
      return decode(trim(frame_, size, CodePoints{}.trimmed, update_length));
    };
    // Behind a stale length, Ethernet's padding cannot be told from the end of a BTH.
    if (update_length || bth_ + 11 >= 60) {
      EXPECT_EQ(kept(bth_ + 11).outcome, Outcome::kMalformed);
    }
    EXPECT_EQ(kept(bth_ + 12).outcome, Outcome::kTrimmed);
    EXPECT_EQ(kept(bth_ + 12).udp.length, 52 + 64);
    EXPECT_EQ(kept(bth_ + 19).timestamp.ftype, 0);
    EXPECT_EQ(kept(bth_ + 20).timestamp.tx_timestamp, 99);
    EXPECT_EQ(kept(9000).outcome, Outcome::kTrimmed);
    EXPECT_TRUE(kept(9000).payload.empty());
  }
}

TEST_P(Codec, ATrimmedProbeNeedsItsIdAndATrimmedAnswerIsMalformed) {
  const Bytes probe = encode(stamped(maker_.probe(0x1234), 99));
  const auto kept = [&](const Bytes& frame, std::size_t body) {
    return decode(trim(frame, bth_ + 12 + body, CodePoints{}.trimmed));
  };
  EXPECT_EQ(kept(probe, 7).outcome, Outcome::kMalformed);
  EXPECT_EQ(kept(probe, 8).outcome, Outcome::kTrimmed);
  EXPECT_EQ(kept(probe, 8).peth.probe_id, 0x1234);
  EXPECT_EQ(kept(probe, 15).timestamp.tx_timestamp, 0);
  EXPECT_EQ(kept(probe, 16).timestamp.tx_timestamp, 99);
  EXPECT_EQ(kept(encode(maker_.sack(write_, 0)), 100).outcome, Outcome::kMalformed);
}

TEST_P(Codec, OnlyANackMayOverstateItsUdpLength) {
  const Packet nack = decode(encode(maker_.nack(decode(frame_), NackReason::kTrimmed)));
  EXPECT_EQ(nack.outcome, Outcome::kOk);
  EXPECT_EQ(nack.udp.length, 52 + 64);

  frame_[bth_ - 3] += 4;
  reseal(frame_);
  EXPECT_EQ(decode(frame_).outcome, Outcome::kMalformed);
}

TEST_P(Codec, AnotherPortOrVersionOrOpcodeIsToldApart) {
  EXPECT_EQ(decode(frame_, {.udp_port = 4791}).outcome, Outcome::kNotMrc);
  write_.bth.opcode = Opcode{0xC5};
  EXPECT_EQ(decode(encode(write_)).outcome, Outcome::kBadOpcode);
  write_.bth.tver = 1;
  EXPECT_EQ(decode(encode(write_)).outcome, Outcome::kMalformed);
}

TEST_P(Codec, WhatNoFrameCanHoldIsRefused) {
  write_.payload.resize(0x1'0000);
  EXPECT_THROW((void)encode(write_), std::invalid_argument);
  EXPECT_THROW((void)trim(frame_, 20, 1), std::invalid_argument);
  frame_.resize(bth_);
  EXPECT_THROW(reseal(frame_), std::invalid_argument);
}

INSTANTIATE_TEST_SUITE_P(Envelopes, Codec,
                         testing::Values(Envelope{"Ipv4", Routing::kEcmp, true, 42},
                                         Envelope{"Ipv6", Routing::kEcmp, false, 62},
                                         Envelope{"Srv6", Routing::kSrv6, false, 102},
                                         Envelope{"Srh", Routing::kSrv6Srh, false, 126},
                                         Envelope{"Srv6Ipv4", Routing::kSrv6, true, 82},
                                         Envelope{"SrhIpv4", Routing::kSrv6Srh, true, 106}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace mrc::sim::wire
