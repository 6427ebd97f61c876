// The codec against frames that other implementations made.
#include "tests/support/vectors.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "sim/wire/codec.hpp"

namespace mrc::sim::wire {
namespace {

using nlohmann::json;
using test::Vector;

std::string hex(ByteView bytes) { return fmt::format("{:02x}", fmt::join(bytes, "")); }

/// A packet's fields under the names that the vectors use.
class Fields {
 public:
  explicit Fields(const Packet& p) {
    constexpr std::array kKinds{"ok",         "trimmed", "bad_icrc", "bad_opcode",
                                "in_transit", "not_mrc", "malformed"};
    text("kind", kKinds.at(static_cast<std::size_t>(p.outcome)));
    add_envelope(p);
    add_seth(p.seth);
    add("udp.", {{"sport", p.udp.sport}, {"dport", p.udp.dport}, {"length", p.udp.length}});
    add("udp.", {{"checksum", p.udp.checksum}});
    add("bth.", {{"opcode", p.bth.opcode}, {"se", p.bth.se}, {"pad", p.bth.pad}});
    add("bth.", {{"tver", p.bth.tver}, {"pkey", p.bth.pkey}, {"var_res", p.bth.var_res}});
    add("bth.", {{"dqp", p.bth.dqp}, {"ar", p.bth.ar}, {"rtx", p.bth.rtx}, {"ts", p.bth.ts}});
    add("bth.", {{"psn", p.bth.psn}});
    add("meth.", {{"rqmsn", p.meth.rqmsn}, {"msn", p.meth.msn}});
    for (const char* header : {"tseth.", "peth.", "erth."}) {
      add(header, {{"tx_timestamp", p.timestamp.tx_timestamp}});
      add(header, {{"tsr", p.timestamp.tsr}, {"ftype", p.timestamp.ftype}});
    }
    text("reth.va", fmt::format("{:016x}", p.reth.va));
    add("reth.", {{"rkey", p.reth.rkey}, {"dmalen", p.reth.dmalen}});
    add("immdt.", {{"value", p.immediate}});
    add("aeth.", {{"syndrome", p.aeth.syndrome}, {"msn", p.aeth.msn}});
    add("neth.", {{"reason", p.neth.reason}, {"vendor_info", p.neth.vendor_info}});
    add("neth.", {{"entropy", p.neth.entropy}, {"nack_psn", p.neth.nack_psn}});
    add("neth.", {{"spdcid", p.neth.spdcid}, {"dpdcid", p.neth.dpdcid}});
    add("neth.", {{"cc_type", p.neth.cc_type}, {"tx_timestamp", p.neth.tx_timestamp}});
    add("peth.", {{"vendor_info", p.peth.vendor_info}, {"probe_id", p.peth.probe_id}});
    add("peth.", {{"spdcid", p.peth.spdcid}, {"dpdcid", p.peth.dpdcid}});
    add("erth.", {{"op", p.erth.op}, {"vendor_info", p.erth.vendor_info}});
    add("erth.", {{"port_status_mask", p.erth.port_status_mask}});
    add("eeth.", {{"op", p.eeth.op}, {"tx_timestamp", p.eeth.tx_timestamp}});
    add("", {{"payload_offset", p.payload_offset}, {"payload_len", p.payload.size()}});
    add("", {{"icrc", p.icrc}, {"ev", p.entropy()}});
  }

  [[nodiscard]] json at(const std::string& name) const { return all_.value(name, json{}); }

 private:
  struct Number {
    template <class Value>
    Number(const char* field, Value number)
        : name{field}, value{static_cast<std::int64_t>(number)} {}
    const char* name;
    std::int64_t value;
  };

  void text(const std::string& name, const std::string& value) { all_[name] = value; }
  void add(const std::string& header, std::initializer_list<Number> numbers) {
    for (const Number& number : numbers) all_[header + number.name] = number.value;
  }

  void add_ip(const std::string& header, const IpHeader& ip, std::size_t address_bytes) {
    text(header + "src", hex(ByteView{ip.src}.last(address_bytes)));
    text(header + "dst", hex(ByteView{ip.dst}.last(address_bytes)));
    add(header, {{"dscp", ip.dscp}, {"ecn", ip.ecn}, {"flow_label", ip.flow_label}, {"id", ip.id}});
    add(header, {{"hop_limit", ip.hop_limit}, {"ttl", ip.hop_limit}});
    add(header, {{"payload_len", ip.length}, {"total_len", ip.length}});
  }

  void add_envelope(const Packet& p) {
    const bool ipv4 = is_ipv4(p.ip.dst);
    const int inner = ipv4 ? 4 : 41;
    text("eth.dst", hex(p.eth.dst));
    text("eth.src", hex(p.eth.src));
    add("eth.", {{"type", ipv4 && !p.outer ? 0x0800 : 0x86DD}});
    add_ip(ipv4 ? "ipv4." : "ipv6.", p.ip, ipv4 ? 4 : 16);
    if (p.outer) {
      add_ip("outer.", *p.outer, 16);
      add("outer.", {{"next_header", p.srh ? 43 : inner}});
    }
    if (!p.srh) return;
    const Srh& srh = *p.srh;
    for (const IpAddress& segment : srh.segments) all_["srh.segments"].push_back(hex(segment));
    add("srh.", {{"next_header", inner}, {"routing_type", 4}});
    add("srh.", {{"segments_left", srh.segments_left}, {"last_entry", srh.segments.size() - 1}});
    add("srh.", {{"ext_len", 2 * srh.segments.size() + srh.tlvs.size() / 8}});
  }

  void add_seth(const Seth& s) {
    add("seth.", {{"m", s.m}, {"pr", s.pr}, {"entropy", s.entropy}, {"cack_psn", s.cack_psn}});
    add("seth.", {{"ack_psn_offset", s.pr ? s.ack_psn_offset & 0xFFFF : s.ack_psn_offset}});
    add("seth.", {{"spdcid", s.spdcid}, {"dpdcid", s.dpdcid}, {"cc_type", s.cc_type}});
    add("seth.", {{"mpr", s.mpr}, {"sack_offset", s.sack_offset}});
    text("seth.bitmap", fmt::format("{:016x}", s.bitmap));
    add("cc.", {{"tx_timestamp", s.tx_timestamp}, {"ooo_count", s.ooo_count}});
    add("cc.", {{"restore_cwnd", s.restore_cwnd}, {"rcv_cwnd_pen", s.rcv_cwnd_pen}});
    add("cc.", {{"rcvd_bytes", s.rcvd_bytes}});
  }

  json all_ = json::object();
};

bool is_kind(const Vector& vector, const char* kind) { return vector.fields.at("kind") == kind; }

Packet decode_vector(const Vector& vector) {
  if (is_kind(vector, "sack_body")) return {.seth = decode_seth(vector.bytes).value_or(Seth{})};
  DecodeOptions options{vector.fields.at("udp.dport"), std::nullopt, std::nullopt};
  if (vector.fields.contains("trim_dscp")) {
    options.trimmed_dscp = vector.fields.at("trim_dscp").get<std::uint8_t>();
  }
  return decode(vector.bytes, options);
}

class Vectors : public testing::Test {
 protected:
  void SetUp() override {
    vectors_ = test::load_vectors().value_or(std::vector<Vector>{});
    if (std::getenv("MRC_REFERENCE_DIR") == nullptr) GTEST_SKIP() << "MRC_REFERENCE_DIR is not set";
    ASSERT_FALSE(vectors_.empty());
  }

  std::vector<Vector> vectors_;
};

TEST_F(Vectors, DecodingGivesEveryListedField) {
  for (const Vector& vector : vectors_) {
    const Fields decoded{decode_vector(vector)};
    for (const auto& [name, value] : vector.fields.items()) {
      if (name == "trim_dscp" || value == "sack_body") continue;
      EXPECT_EQ(decoded.at(name).dump(), value.dump()) << vector.name << ": " << name;
    }
  }
}

TEST_F(Vectors, EncodingGivesBackEveryWholeFrame) {
  for (const Vector& vector : vectors_) {
    if (is_kind(vector, "trimmed") || is_kind(vector, "sack_body")) continue;
    Bytes expected = vector.bytes;
    if (is_kind(vector, "bad_icrc")) {
      reseal(expected);
      EXPECT_NE(expected, vector.bytes) << vector.name;
    }
    EXPECT_EQ(hex(encode(decode_vector(vector))), hex(expected)) << vector.name;
  }
}

TEST_F(Vectors, EncodingGivesBackEverySackBodyWithoutItsReservedBits) {
  const Bytes defined =
      test::from_hex("0062ffffffffffffffffffff00fffffff0ffffffffffffffffffffffffff7fffffffffff");
  for (const Vector& vector : vectors_) {
    if (!is_kind(vector, "sack_body")) continue;
    Bytes expected = vector.bytes;
    std::ranges::transform(expected, defined, expected.begin(), std::bit_and<std::uint8_t>{});
    EXPECT_EQ(hex(encode_seth(decode_vector(vector).seth)), hex(expected)) << vector.name;
  }
}

TEST_F(Vectors, EncodingAndTrimmingGivesBackEveryTrimmedFrameThroughItsBth) {
  for (const Vector& vector : vectors_) {
    if (!is_kind(vector, "trimmed")) continue;
    Packet packet = decode_vector(vector);
    const std::uint16_t length = packet.outermost().length;
    const std::size_t without_payload =
        44 + (packet.bth.ts ? 4 : 0) + (has_immediate(packet.bth.opcode) ? 4 : 0);
    packet.payload.resize(packet.udp.length - without_payload - packet.bth.pad);
    const Bytes whole = encode(packet);

    const bool stale = decode(whole, {packet.udp.dport}).outermost().length == length;
    // The frame may have been padded, so take the size from the IP length where that was renewed.
    const std::size_t kept =
        stale ? vector.bytes.size() : length + (is_ipv4(packet.outermost().dst) ? 14 : 54);
    const Bytes trimmed = trim(whole, kept, packet.outermost().dscp, !stale);
    const std::size_t through_bth = whole.size() - packet.udp.length + 20;
    EXPECT_EQ(trimmed.size(), vector.bytes.size()) << vector.name;
    EXPECT_EQ(hex(ByteView{trimmed}.first(through_bth)),
              hex(ByteView{vector.bytes}.first(through_bth)))
        << vector.name;
  }
}

}  // namespace
}  // namespace mrc::sim::wire
