#include "sim/workload/exchange_plan.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "mrc/driver.hpp"
#include "sim/check/pattern.hpp"
#include "sim/kernel/random.hpp"

namespace mrc::sim {
namespace {

constexpr uint64_t kSourceStream = 0x73'7263;  // "src"

uint64_t aligned(uint64_t bytes) {
  constexpr uint64_t kUnit = ExchangePlan::kGuardBytes;
  return (bytes + kUnit - 1) / kUnit * kUnit;
}

uint64_t message_bytes(const Flow& flow) { return std::min(flow.size, kMaxMessageBytes); }

template <size_t kExtent>
void replace_zeros(std::span<std::byte, kExtent> bytes) {
  for (std::byte& byte : bytes) byte = std::max(byte, std::byte{1});
}

}  // namespace

ExchangePlan::ExchangePlan(const Scenario& scenario) : places(scenario.flows.size()) {
  for (const Flow& flow : scenario.flows) {
    if (!flow.shares_qp) continue;
    Host& sender = hosts[flow.src];
    Host& receiver = hosts[flow.dst];
    Place& place = places[flow.id];
    place.source_offset = kGuardBytes * sender.flows_sent++;
    sender.pattern_bytes =
        std::max(sender.pattern_bytes, place.source_offset + aligned(flow.bytes()));
    place.landing_offset = receiver.landing_bytes + kGuardBytes;
    receiver.landing_bytes = place.landing_offset + aligned(flow.bytes()) + kGuardBytes;
    sender.peers[flow.dst].sends += message_count(flow);
    receiver.peers[flow.src].receives += flow.immediate ? message_count(flow) : 0;
  }
  constexpr uint64_t kPageBytes = 4096;
  uint64_t offset = 0;
  for (auto& [index, host] : hosts) {
    host.pattern_offset = offset;
    pattern_bytes = std::max(pattern_bytes, offset + host.pattern_bytes + kGuardBytes);
    offset += (kGuardBytes * host.flows_sent / kPageBytes + 1) * kPageBytes;
  }
  for (uint32_t index = 0; index < scenario.rings.size(); ++index) {
    const Ring& ring = scenario.rings[index];
    ring_offsets.push_back(ring_offsets.back() + aligned(2 * ring.bytes));
    for (uint32_t flow = 0; flow < ring.steps() * ring.places; ++flow) {
      places[ring.first_flow + flow].ring = index;
    }
  }
}

uint64_t message_count(const Flow& flow) {
  return flow.size == 0 ? flow.count : (flow.bytes() - 1) / message_bytes(flow) + 1;
}

uint64_t message_offset(const Flow& flow, uint32_t message) {
  return message * message_bytes(flow);
}

std::span<std::byte> message_part(std::span<std::byte> bytes, const Flow& flow, uint32_t message) {
  const std::span<std::byte> rest = bytes.subspan(message_offset(flow, message));
  return rest.first(std::min(rest.size(), message_bytes(flow)));
}

void fill_source(std::span<std::byte> bytes, uint64_t seed, uint64_t offset) {
  constexpr size_t kPartBytes = 4096;  // It stays in the cache between the two passes.
  const uint64_t key = RandomStream{seed, {kSourceStream}}.next();
  for (size_t done = 0; done < bytes.size(); done += kPartBytes) {
    const auto part = bytes.subspan(done, std::min(kPartBytes, bytes.size() - done));
    fill_pattern(part, key, offset + done);
    if (part.size() == kPartBytes) {
      replace_zeros(part.first<kPartBytes>());  // The compiler vectorises a fixed length.
    } else {
      replace_zeros(part);
    }
  }
}

std::optional<size_t> find_unlike_source(std::span<const std::byte> bytes, uint64_t seed,
                                         uint64_t offset) {
  std::array<std::byte, 4096> expected;
  for (size_t done = 0; done < bytes.size(); done += expected.size()) {
    const auto part = bytes.subspan(done, std::min(expected.size(), bytes.size() - done));
    fill_source({expected.data(), part.size()}, seed, offset + done);
    if (std::memcmp(part.data(), expected.data(), part.size()) != 0) {
      return done + (std::ranges::mismatch(part, expected).in1 - part.begin());
    }
  }
  return std::nullopt;
}

}  // namespace mrc::sim
