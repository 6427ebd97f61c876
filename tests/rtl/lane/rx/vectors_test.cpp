// The lane against frames that other implementations made.
#include "tests/support/vectors.hpp"

#include <map>

#include "tests/rtl/lane/rx/lane_test.hpp"

namespace mrc::test {
namespace {

using Vectors = LaneTest;

/// Where a field stands in a descriptor's BTH followed by its body.
struct Field {
  std::size_t byte, bytes, low_bit = 0, bits = 8 * bytes;
};

const std::map<std::string, Field> kFields{
    {"bth.opcode", {0, 1}},
    {"bth.se", {1, 1, 7, 1}},
    {"bth.pad", {1, 1, 4, 2}},
    {"bth.tver", {1, 1, 0, 4}},
    {"bth.pkey", {2, 2}},
    {"bth.var_res", {4, 1}},
    {"bth.dqp", {5, 3}},
    {"bth.ar", {8, 1, 7, 1}},
    {"bth.rtx", {8, 1, 5, 1}},
    {"bth.psn", {9, 3}},
    {"meth.rqmsn", {12, 2}},
    {"meth.msn", {14, 2}},
    {"tseth.tx_timestamp", {16, 2}},
    {"tseth.tsr", {18, 2, 15, 1}},
    {"tseth.ftype", {18, 2, 0, 4}},
    {"reth.va", {20, 8}},
    {"reth.rkey", {28, 4}},
    {"reth.dmalen", {32, 4}},
    {"immdt.value", {36, 4}},
};

std::uint64_t number(const nlohmann::json& value) {
  return value.is_string() ? big_endian(from_hex(value)) : value.get<std::uint64_t>();
}

std::uint64_t number(const Vector& vector, const char* key, std::uint64_t otherwise) {
  return vector.fields.contains(key) ? number(vector.fields.at(key)) : otherwise;
}

/// Some vectors list few fields, so the addresses come from the frame itself.
Envelope envelope_of(const Bytes& frame) {
  if (frame[12] == 0x08) return kIpv4;
  if (frame[20] == 43) return {.ipv4 = frame[54] == 4, .srv6 = true, .srh_length = frame[55]};
  return {.ipv4 = frame[20] == 4, .srv6 = frame[20] != 17};
}

Network receiver_of(const Vector& vector, const Envelope& envelope) {
  const std::span frame{vector.bytes};
  const auto unused_dscp = std::uint8_t{63};
  Network network{
      .mac = big_endian(frame.first(6)),
      .ipv4_address =
          static_cast<std::uint32_t>(big_endian(frame.subspan(envelope.udp_offset() - 4, 4))),
      .outer_prefix = big_endian(frame.subspan(38, 8)),
      .outer_prefix_mask = ~std::uint64_t{0},
      .udp_port =
          static_cast<std::uint16_t>(big_endian(frame.subspan(envelope.udp_offset() + 2, 2))),
      .dscp_trimmed = static_cast<std::uint8_t>(number(vector, "trim_dscp", unused_dscp)),
      .dscp_trimmed_last_hop = unused_dscp};
  std::ranges::copy(frame.subspan(envelope.udp_offset() - 16, 16), network.address.begin());
  return network;
}

Outcome outcome_of(const Vector& vector) {
  const std::string kind = vector.fields.at("kind");
  if (kind == "bad_icrc") return Outcome::kBadIcrc;
  if (kind == "in_transit") return Outcome::kNotOurs;
  return number(vector.fields.at("bth.opcode")) >> 5 == 0b110 ? Outcome::kDelivered
                                                              : Outcome::kNotOurs;
}

void expect_addresses(const Descriptor& descriptor, const Vector& vector, bool ipv4) {
  if (const char* key = ipv4 ? "ipv4.src" : "ipv6.src"; vector.fields.contains(key)) {
    const std::string prefix = ipv4 ? "00000000000000000000ffff" : "";
    EXPECT_EQ(Bytes(descriptor.source.begin(), descriptor.source.end()),
              from_hex(prefix + vector.fields.at(key).get<std::string>()));
  }
  const std::map<std::string, std::uint64_t> values{
      {"udp.sport", descriptor.source_port},
      {"udp.length", descriptor.udp_length},
      {"ev", std::uint64_t{descriptor.flow_label} << 16 | descriptor.source_port}};
  for (const auto& [key, value] : values) {
    if (vector.fields.contains(key)) {
      EXPECT_EQ(value, number(vector.fields.at(key))) << key;
    }
  }
  EXPECT_EQ(descriptor.congested, number(vector, ipv4 ? "ipv4.ecn" : "ipv6.ecn", 0) == 3 ||
                                      number(vector, "outer.ecn", 0) == 3);
}

void expect_headers(const Descriptor& descriptor, const Vector& vector, const Envelope& envelope) {
  Bytes headers(descriptor.bth.size() + descriptor.body.size());
  std::ranges::copy(descriptor.body, std::ranges::copy(descriptor.bth, headers.begin()).out);
  const bool ts = (descriptor.bth[8] & 0x10) != 0;
  EXPECT_EQ(ts,
            number(vector, "bth.ts", 0) == 1 && vector.bytes.size() >= envelope.body_offset() + 8);

  for (const auto& [key, field] : kFields) {
    const bool survived = key.starts_with("bth") || (ts && key.starts_with("tseth"));
    if (!vector.fields.contains(key) || (descriptor.trimmed && !survived)) continue;
    const std::uint64_t bytes = big_endian(std::span{headers}.subspan(field.byte, field.bytes));
    EXPECT_EQ((bytes >> field.low_bit) & (~std::uint64_t{0} >> (64 - field.bits)),
              number(vector.fields.at(key)))
        << key;
  }
  // The lane passes on a control packet's body as it stands.
  if (!is_write(descriptor.bth[0])) {
    const auto offset = static_cast<std::ptrdiff_t>(envelope.body_offset());
    const Bytes body{vector.bytes.begin() + offset, vector.bytes.end() - 4};
    EXPECT_EQ(wire_body(descriptor, body.size()), body);
  }
}

TEST_P(Vectors, AgreesWithEveryReferenceFrame) {
  const auto vectors = load_vectors();
  if (!vectors) GTEST_SKIP() << "MRC_REFERENCE_DIR is not set";

  for (const Vector& vector : *vectors) {
    if (vector.fields.at("kind") == "sack_body") continue;
    SCOPED_TRACE(vector.name);
    const Envelope envelope = envelope_of(vector.bytes);
    bench.configure(receiver_of(vector, envelope));
    const Outcome outcome = bench.outcome_of(vector.bytes);
    EXPECT_EQ(outcome, outcome_of(vector));
    if (outcome != Outcome::kDelivered) continue;

    const Descriptor& descriptor = bench.descriptors.back();
    EXPECT_EQ(descriptor.trimmed, vector.fields.at("kind") == "trimmed");
    expect_addresses(descriptor, vector, envelope.ipv4);
    expect_headers(descriptor, vector, envelope);
    if (is_write(descriptor.bth[0]) && !descriptor.trimmed) {
      const std::size_t length = number(vector.fields.at("payload_len"));
      const std::size_t before_icrc = vector.bytes.size() - 4 - length - (-length % 4);
      const auto* payload = vector.bytes.data() + number(vector, "payload_offset", before_icrc);
      ASSERT_TRUE(descriptor.held);
      EXPECT_EQ(bench.commits.back().placed, Bytes(payload, payload + length));
    }
  }
  EXPECT_FALSE(bench.commits.empty());
}

INSTANTIATE_TEST_SUITE_P(LaneRx, Vectors, testing::ValuesIn(kProfiles));

}  // namespace
}  // namespace mrc::test
