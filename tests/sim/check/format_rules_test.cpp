#include "tests/sim/check/exchange.hpp"

namespace mrc::sim::wire {
namespace {

class FormatChecks : public Exchange {
 protected:
  void expect_each_flagged(const Packet& sound, std::initializer_list<Fault> faults) {
    for (const Fault& fault : faults) {
      connect();
      Packet packet = sound;
      fault.plant(packet);
      send(packet);
      EXPECT_TRUE(flags(fault.words));
    }
  }

  testing::AssertionResult flags_frame(const Bytes& frame, const char* words) {
    connect();
    checker_.on_send(kRequester, 0, 0, frame);
    return flags(words);
  }

  Packet write_ = message(5).front();
};

IpHeader& outer(Packet& packet) { return packet.outer ? *packet.outer : packet.ip; }

TEST_F(FormatChecks, FaultsInAWriteAreFlagged) {
  expect_each_flagged(
      write_, {
                  {"another UDP port", [](Packet& p) { p.udp.dport = 4791; }},
                  {"transport version", [](Packet& p) { p.bth.tver = 1; }},
                  {"no such opcode", [](Packet& p) { p.bth.opcode = Opcode{0xC5}; }},
                  {"VLAN tag", [](Packet& p) { p.eth.vlan = 7; }},
                  {"top four bits", [](Packet& p) { p.ip.flow_label |= 0x1'0000; }},
                  {"hop limit", [](Packet& p) { outer(p).hop_limit = 0; }},
                  {"UDP checksum", [](Packet& p) { p.udp.checksum = 1; }},
                  {"variant byte", [](Packet& p) { p.bth.var_res = 1; }},
                  {"differ in DSCP or ECN", [](Packet& p) { outer(p).dscp = 0; }},
                  {"flow labels differ", [](Packet& p) { outer(p).flow_label ^= 1; }},
                  {"not of one segment",
                   [](Packet& p) {
                     p.srh = Srh{.segments = {{}, {}}};
                   }},
                  {"records another path", [](Packet& p) { outer(p).dst[5] = 1; }},
                  {"DSCP is not one for", [](Packet& p) { p.ip.dscp = outer(p).dscp = 34; }},
                  {"DSCP is not one for", [](Packet& p) { p.ip.dscp = outer(p).dscp = 49; }},
                  {"not ECT(0)", [](Packet& p) { p.ip.ecn = outer(p).ecn = Ecn::kEct1; }},
                  {"se is set", [](Packet& p) { p.bth.se = true; }},
                  {"no timestamp", [](Packet& p) { p.bth.ts = true; }},
                  {"2 GiB", [](Packet& p) { p.reth.dmalen = 0x8000'0001; }},
                  {"source is not", [](Packet& p) { p.ip.src[9] = 1; }},
                  {"no connection", [](Packet& p) { p.ip.dst[9] = 1; }},
                  {"no connection", [](Packet& p) { ++p.bth.dqp; }},
                  {"P_Key", [](Packet& p) { p.bth.pkey = 1; }},
                  {"envelope", [](Packet& p) { p.srh.reset(); }},
              });
}

TEST_F(FormatChecks, FaultsInControlPacketsAreFlagged) {
  expect_each_flagged(responder_.sack(write_, kFirst),
                      {
                          {"control class", [](Packet& p) { p.ip.dscp = 26; }},
                          {"ECN-capable", [](Packet& p) { p.ip.ecn = Ecn::kEct0; }},
                          {"too long", [](Packet& p) { p.payload.resize(4); }},
                          {"outside a write", [](Packet& p) { p.bth.ar = true; }},
                          {"outside a write", [](Packet& p) { p.bth.pad = 1; }},
                          {"cc_type", [](Packet& p) { p.seth.cc_type = 2; }},
                          {"reserved value", [](Packet& p) { p.seth.m = 3; }},
                          {"not cack_psn", [](Packet& p) { p.bth.psn = 1; }},
                          {"probe has a PSN", [](Packet& p) { p.seth.pr = true; }},
                          {"PDC ids", [](Packet& p) { std::swap(p.seth.spdcid, p.seth.dpdcid); }},
                      });
  expect_each_flagged(responder_.nack(write_, NackReason::kNoBuffer),
                      {
                          {"cc_type", [](Packet& p) { p.neth.cc_type = 0; }},
                          {"not nack_psn", [](Packet& p) { p.bth.psn = 1; }},
                          {"not 44", [](Packet& p) { p.udp.length = 300; }},
                          {"reason", [](Packet& p) { p.neth.reason = NackReason{3}; }},
                          {"PDC ids", [](Packet& p) { p.neth.dpdcid = 0; }},
                      });
  expect_each_flagged(responder_.ack(kFirst, 1),
                      {
                          {"rtx is set", [](Packet& p) { p.bth.rtx = true; }},
                          {"syndrome", [](Packet& p) { p.aeth.syndrome = Syndrome{0x60}; }},
                      });
  expect_each_flagged(requester_.probe(1), {
                                               {"has a PSN", [](Packet& p) { p.bth.psn = 1; }},
                                               {"PDC ids", [](Packet& p) { p.peth.spdcid = 0; }},
                                           });
}

TEST_F(FormatChecks, FaultsInTheBytesAreFlagged) {
  constexpr std::size_t kSrh = 54;
  constexpr std::size_t kBth = 126;
  const auto flipped = [&](std::size_t byte, std::uint8_t bits) {
    Bytes frame = encode(write_);
    frame[byte] ^= bits;
    reseal(frame);
    return frame;
  };
  Bytes frame = encode(write_);
  EXPECT_TRUE(flags_frame(flipped(kSrh + 5, 0x01), "byte 59 is 0x01"));
  EXPECT_TRUE(flags_frame(flipped(kBth + 1, 0x40), "reserved bit"));
  EXPECT_TRUE(flags_frame(flipped(kBth + 8, 0x01), "reserved bit"));
  EXPECT_TRUE(flags_frame(flipped(kBth - 3, 0x04), "UDP and IP lengths"));
  EXPECT_TRUE(flags_frame(flipped(19, 0x04), "two IP lengths"));
  EXPECT_TRUE(flags_frame(flipped(frame.size() - 5, 0x01), "pad is not zero"));
  frame.push_back(0);
  EXPECT_TRUE(flags_frame(frame, "follow the iCRC"));
  frame[frame.size() - 2] ^= 1;
  EXPECT_TRUE(flags_frame(frame, "iCRC is wrong"));
}

TEST_F(FormatChecks, TheIpv4HeaderIsChecked) {
  connection_.a = {.host = kRequester, .address = map_ipv4(1), .routing = Routing::kEcmp};
  connection_.b.address = map_ipv4(2);
  connect();
  Packet packet = message(5).front();
  Bytes frame = encode(packet);
  checker_.on_send(kRequester, 0, 0, frame);
  EXPECT_TRUE(clean());

  frame[25] ^= 1;
  EXPECT_TRUE(flags_frame(frame, "IPv4 checksum"));
  packet.ip.id = 1;
  EXPECT_TRUE(flags_frame(encode(packet), "IPv4 id"));
}

TEST_F(FormatChecks, AQpsOwnDscpReplacesThoseOfData) {
  connection_.a.dscp = 11;
  EXPECT_TRUE(flags_frame(encode(write_), "DSCP"));
  connect();
  write_.ip.dscp = outer(write_).dscp = 11;
  send(write_);
  EXPECT_TRUE(clean());
}

TEST_F(FormatChecks, AnswersFollowTheNetworksPdcIdOrderAndControlPkey) {
  const auto answer = [&](bool swapped, std::uint16_t pkey) {
    connect({.control_pkey = 0x8123, .sends_control_pkey = true, .swap_pdcids = true});
    deliver(write_);
    Packet sack = responder_.sack(write_, kFirst);
    if (swapped) std::swap(sack.seth.spdcid, sack.seth.dpdcid);
    sack.bth.pkey = pkey;
    send(sack);
  };
  answer(true, 0x8123);
  EXPECT_TRUE(clean());
  answer(false, 0x8123);
  EXPECT_TRUE(flags("PDC ids"));
  answer(true, 0xFFFF);
  EXPECT_TRUE(flags("P_Key"));
}

TEST_F(FormatChecks, ARouteMayGoOnInTheSrh) {
  write_.srh = Srh{.segments_left = 1, .segments = {IpAddress{0xFC, 0xBB, 0xBB, 0, 1}}};
  send(write_);
  EXPECT_TRUE(clean());
}

}  // namespace
}  // namespace mrc::sim::wire
