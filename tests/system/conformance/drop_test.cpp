// What a responder takes in, and what it drops without a trace (OCP MRC 1.0, section 6.3.1).
#include "tests/system/conformance/conformance.hpp"

namespace mrc::sim::wire {
namespace {

class Drop : public Conformance {
 protected:
  static constexpr Extent kExtent{3, 50};

  /// The frame draws no answer, touches no memory, and raises `counter`, if one is named, by one.
  void expect_dropped(const char* what, const Bytes& bytes, std::string_view counter = {},
                      bool bad_fcs = false) {
    SCOPED_TRACE(what);
    const std::uint64_t before = count(counter);
    EXPECT_THAT(exchange(bytes, bad_fcs), IsEmpty());
    EXPECT_TRUE(written({}));
    EXPECT_EQ(count(counter) - before, counter.empty() ? 0 : 1);
  }

  void expect_dropped(const char* what, void (*spoil)(Packet&), std::string_view counter = {}) {
    Packet packet = sound_;
    spoil(packet);
    expect_dropped(what, frame(packet), counter);
  }

  /// Nothing dropped has left a mark on the QP's state.
  void expect_sound_packet_is_new() {
    const Traffic traffic = exchange(sound_);
    EXPECT_EQ(only(traffic.acks).bth.psn, peer_psn(0));
    EXPECT_EQ(only(traffic.sacks).seth.rcvd_bytes, 1);
    EXPECT_TRUE(written({kExtent}));
  }

  void start() {
    connect();
    sound_ = write(kExtent);
  }

  Packet sound_;

 private:
  std::uint64_t count(std::string_view counter) {
    if (counter.empty()) return 0;
    return counter == "rx_no_qp" ? nic_->counter(counter) : nic_->port_counter(0, counter);
  }
};

TEST_P(Drop, AFrameForSomeoneElse) {
  peer_routing_ = Routing::kSrv6Srh;
  start();
  Bytes other_mac = frame(sound_);
  other_mac[5] ^= 0x80;
  expect_dropped("MAC address", other_mac, "rx_not_ours");
  Bytes other_prefix = frame(sound_);
  other_prefix[14 + 24 + 3] ^= 1;
  expect_dropped("outer destination", other_prefix, "rx_not_ours");
  expect_dropped(
      "IP address", [](Packet& p) { p.ip.dst[7] ^= 1; }, "rx_not_ours");
  expect_dropped(
      "UDP port", [](Packet& p) { p.udp.dport = 4791; }, "rx_not_ours");
  expect_dropped(
      "unfinished route",
      [](Packet& p) {
        p.srh = Srh{1, {IpAddress{}}};
      },
      "rx_not_ours");
  expect_sound_packet_is_new();
}

TEST_P(Drop, ADamagedFrame) {
  peer_routing_ = Routing::kEcmp;
  start();
  constexpr std::size_t kUdp = 54;
  const Bytes whole = frame(sound_);
  const auto flipped = [&](std::size_t at, std::uint8_t bits) {
    Bytes bytes = whole;
    bytes[at] ^= bits;
    return bytes;
  };
  expect_dropped("FCS", whole, "rx_bad_fcs", true);
  expect_dropped("payload", flipped(whole.size() - 10, 0x10), "rx_bad_icrc");
  expect_dropped("source port", flipped(kUdp, 1), "rx_bad_icrc");
  expect_dropped("iCRC", flipped(whole.size() - 1, 0x80), "rx_bad_icrc");
  expect_dropped(
      "transport version", [](Packet& p) { p.bth.tver = 1; }, "rx_malformed");
  expect_dropped("cut short", Bytes(whole.begin(), whole.end() - 8), "rx_malformed");
  Bytes udp_length = flipped(kUdp + 5, 4);
  reseal(udp_length);
  expect_dropped("UDP length", udp_length, "rx_malformed");
  expect_sound_packet_is_new();
}

TEST_P(Drop, AnIpv4FragmentOrOptions) {
  connection_.peer_address = map_ipv4(0x0A00'0000 | kPeerPlace);
  connection_.routing = mrc::Routing::kEcmp;
  peer_routing_ = Routing::kEcmp;
  start();
  const auto with = [&](std::size_t at, std::uint8_t value) {
    Bytes bytes = frame(sound_);
    bytes[14 + at] = value;
    reseal(bytes);
    return bytes;
  };
  expect_dropped("more fragments", with(6, 0x20));
  expect_dropped("fragment offset", with(7, 1));
  expect_dropped("options", with(0, 0x46));
  expect_sound_packet_is_new();
}

TEST_P(Drop, APacketOfAnotherConnection) {
  connection_.pkey = 0x8001;
  start();
  sound_.bth.pkey = 0x8001;
  expect_dropped("RoCE's opcode", [](Packet& p) { p.bth.opcode = Opcode{0x0A}; });
  expect_dropped(
      "unknown QP", [](Packet& p) { p.bth.dqp ^= 1; }, "rx_no_qp");
  expect_dropped(
      "QP of the same low bits", [](Packet& p) { p.bth.dqp ^= 0x80'0000; }, "rx_no_qp");
  expect_dropped(
      "P_Key", [](Packet& p) { p.bth.pkey = 0x8002; }, "rx_no_qp");
  expect_dropped(
      "control P_Key", [](Packet& p) { p.bth.pkey = 0xFFFF; }, "rx_no_qp");
  expect_dropped(
      "source's first byte", [](Packet& p) { p.ip.src[0] ^= 1; }, "rx_no_qp");
  expect_dropped(
      "source's last byte", [](Packet& p) { p.ip.src[15] ^= 1; }, "rx_no_qp");
  expect_sound_packet_is_new();
}

TEST_P(Drop, APacketForAQpThatIsNotReady) {
  start();
  qp_->reset();
  expect_dropped("RESET", frame(sound_), "rx_no_qp");
  qp_->init();
  expect_dropped("INIT", frame(sound_), "rx_no_qp");
  qp_->ready_to_receive(connection_);
  expect_sound_packet_is_new();
}

TEST_P(Drop, APsnBeyondTheWindow) {
  start();
  for (const int distance : {128, 129, 1 << 23}) {
    Packet beyond = sound_;
    beyond.bth.psn = peer_psn(distance);
    expect_dropped("whole", frame(beyond));
    expect_dropped("trimmed", trim(frame(beyond), 146, CodePoints{}.trimmed));
  }
  EXPECT_EQ(nic_->counter("rx_beyond_window"), 6);

  Packet last = sound_;
  last.bth.psn = peer_psn(127);
  EXPECT_EQ(only(exchange(last).sacks).seth.ack_psn_offset, 128);
  EXPECT_TRUE(written({kExtent}));
}

TEST_P(Drop, APsnBeyondTheWindowIsNackedIfSoConfigured) {
  network_.options.nack_beyond_window = true;
  connection_.receive.mpr = 3;
  start();
  Packet beyond = sound_;
  beyond.bth.psn = peer_psn(3 * 128);
  const Traffic traffic = exchange(beyond);
  EXPECT_THAT(traffic, SizeIs(1));
  EXPECT_EQ(only(traffic.nacks).neth.reason, NackReason::kBeyondWindow);
  EXPECT_EQ(only(traffic.nacks).neth.nack_psn, beyond.bth.psn);
  EXPECT_TRUE(written({}));

  // The window moves with cack_psn.
  expect_sound_packet_is_new();
  EXPECT_EQ(only(exchange(beyond).sacks).seth.ack_psn_offset, 3 * 128);
}

MRC_CONFORMANCE_SUITE(Drop);

}  // namespace
}  // namespace mrc::sim::wire
