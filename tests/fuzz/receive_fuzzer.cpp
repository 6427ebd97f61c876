// A byte of options, then a frame for the RTL's receive lane. The simulator's own decoder is the
// judge of what the lane makes of it, and a sound frame right behind it must come through unharmed.
#include <stdexcept>

#include "sim/wire/codec.hpp"
#include "tests/fuzz/harness.hpp"
#include "tests/rtl/lane/rx/bench.hpp"

namespace mrc::fuzz {
namespace {

namespace wire = sim::wire;

constexpr std::uint8_t kMendIcrc = 1, kStall = 2, kWideLane = 4;
constexpr std::size_t kLongestPayload = 4096, kAfterEthernet = 14, kAfterIpv6 = 54;

std::size_t inner_start(const wire::Packet& packet) {
  const std::size_t srh =
      packet.srh ? 8 + 16 * packet.srh->segments.size() + packet.srh->tlvs.size() : 0;
  return (packet.outer ? kAfterIpv6 + srh : kAfterEthernet) + (packet.eth.vlan ? 4 : 0);
}

bool is_ipv4(const Bytes& frame, const wire::Packet& packet) {
  return frame.at(inner_start(packet)) >> 4 == 4;
}

bool is_for_us(const Bytes& frame, const wire::Packet& packet) {
  constexpr test::Network kUs;
  const std::uint64_t outer = test::big_endian(std::span{packet.outermost().dst}.first(8));
  return test::big_endian(packet.eth.dst) == kUs.mac &&
         packet.ip.dst ==
             (is_ipv4(frame, packet) ? wire::map_ipv4(kUs.ipv4_address) : kUs.address) &&
         (!packet.outer || (outer & kUs.outer_prefix_mask) == kUs.outer_prefix);
}

/// Returns how many bytes the lane should have written.
std::size_t check_delivery(const test::Bench& bench, const wire::Packet& packet) {
  const test::Descriptor& got = bench.descriptors.front();
  require(got.source == packet.ip.src && got.source_port == packet.udp.sport &&
              got.congested == packet.congested() &&
              got.bth[0] == static_cast<std::uint8_t>(packet.bth.opcode) &&
              test::big_endian(std::span{got.bth}.last(3)) == packet.bth.psn,
          "a descriptor has its frame's fields");
  require(got.trimmed == (packet.outcome == wire::Outcome::kTrimmed), "a trim is recognised");
  if (got.trimmed) {
    require(got.held == (got.bth[0] == test::kProbe), "of trimmed packets only a probe is held");
    return 0;
  }
  // The transport answers these two with a NAK.
  const bool too_short = test::is_write(got.bth[0]) && got.payload_length == UINT16_MAX;
  if (packet.outcome == wire::Outcome::kBadOpcode || too_short) {
    require(packet.outcome == wire::Outcome::kBadOpcode ||
                packet.problem == std::string_view{"it is too short for its opcode"},
            "its envelope and iCRC are good");
    return 0;
  }
  if (packet.outcome != wire::Outcome::kOk) {
    throw std::logic_error{"only sound frames are delivered, but " + std::string{packet.problem}};
  }
  if (!test::is_write(got.bth[0])) return 0;
  require(got.payload_length == packet.payload.size(), "the payload's length is right");
  if (got.payload_length > kLongestPayload) return 0;
  require(got.held && bench.commits.front().placed == packet.payload, "the payload is placed");
  return packet.payload.size();
}

}  // namespace

bool run(ByteView input) {
  if (input.size() < 2) return false;
  const std::uint8_t options = input[0];
  Bytes frame{input.begin() + 1, input.end()};
  bool mended = false;
  try {
    if ((options & kMendIcrc) != 0) {
      wire::reseal(frame);
      mended = true;
    }
  } catch (const std::invalid_argument&) {  // NOLINT(bugprone-empty-catch)
    // It has no IP header, and goes as it is.
  }

  test::Bench bench{test::kProfiles[(options & kWideLane) != 0 ? 1 : 0]};
  if ((options & kStall) != 0) bench.stalls = {30, 30, 30, 30, 30, 30, 30};
  bench.place = [place = bench.place](const test::Descriptor& got) {
    return test::is_write(got.bth[0]) ? place(got) : std::nullopt;
  };
  const test::Packet follower = test::make_write(bench.random, test::kSrv6Srh, 21);
  bench.send(frame);
  bench.send(test::encode(follower));
  bench.drain();

  const wire::Packet packet = wire::decode(frame);
  const bool delivered = bench.outcomes.front() == test::Outcome::kDelivered;
  require(bench.descriptors.size() == (delivered ? 2 : 1) && !bench.commits.empty() &&
              bench.commits.back().placed == follower.payload,
          "the next frame is unharmed");
  const std::size_t placed = delivered ? check_delivery(bench, packet) : 0;
  require(bench.bytes_written == placed + follower.payload.size(), "nothing else is written");
  // Mending also sets the IPv4 checksum, which the decoder does not check.
  const bool sound = mended && packet.outcome == wire::Outcome::kOk && packet.ip.length % 4 == 0;
  if (delivered || sound) {
    require(delivered == is_for_us(frame, packet), "our own frames are delivered, and no others");
  }
  return delivered;
}

std::vector<Bytes> seeds() {
  test::Random random{1};
  std::vector<Bytes> all;
  const auto add = [&](Bytes frame, std::uint8_t options) {
    frame.insert(frame.begin(), static_cast<std::uint8_t>(options | all.size() % 4 * kStall));
    all.push_back(std::move(frame));
  };
  for (const test::Envelope& envelope : test::kEnvelopes) {
    add(test::encode(test::make_write(random, envelope, 70)), kMendIcrc);
    add(test::encode(test::make_write(random, envelope, 0)), kMendIcrc);
    add(wire::trim(test::encode(test::make_write(random, envelope, 200)), 146,
                   test::Network{}.dscp_trimmed),
        0);
    for (const std::uint8_t opcode : {test::kAck, test::kSack, test::kNack, test::kProbe}) {
      add(test::encode(test::make_control(random, envelope, opcode)), kMendIcrc);
    }
  }
  return all;
}

}  // namespace mrc::fuzz
