#include "sim/host/slow_path.hpp"

#include <algorithm>
#include <utility>

namespace mrc::sim {
namespace {

namespace slow = firmware::port;

constexpr size_t kEtherTypeAt = 12;
constexpr size_t kVlanTagBytes = 4;
constexpr size_t kShortestFrame = 60;
constexpr uint32_t kNews = slow::kLinkChanged | slow::kTick;

uint32_t half_at(std::span<const uint8_t> frame, size_t at) {
  return at + 1 < frame.size() ? frame[at] << 8 | frame[at + 1] : 0;
}

size_t tag_bytes(std::span<const uint8_t> frame) {
  return half_at(frame, kEtherTypeAt) == 0x8100 ? kVlanTagBytes : 0;
}

}  // namespace

bool SlowPath::is_for_firmware(std::span<const uint8_t> frame) {
  constexpr uint32_t kIcmp = 1, kIcmpv6 = 58;
  const size_t type_at = kEtherTypeAt + tag_bytes(frame);
  const uint32_t type = half_at(frame, type_at);
  return type == 0x0806 || (type == 0x0800 && (half_at(frame, type_at + 10) & 0xFF) == kIcmp) ||
         (type == 0x86DD && half_at(frame, type_at + 8) >> 8 == kIcmpv6);
}

void SlowPath::receive(uint32_t number, std::span<const uint8_t> frame) {
  Port& port = ports_.at(number);
  const size_t tag = tag_bytes(frame);
  if (frame.size() - tag > kLongestFrame || port.backlog.size() == kBacklog) {
    return port.count(slow::Counter::kRxCpuDropped);
  }
  std::vector<uint8_t>& bytes = port.backlog.emplace_back(frame.begin(), frame.end());
  bytes.erase(bytes.begin() + kEtherTypeAt, bytes.begin() + static_cast<long>(kEtherTypeAt + tag));
  port.count(slow::Counter::kRxCpu);
  port.fill_ring();
}

void SlowPath::Port::fill_ring() {
  const auto word = [this](size_t index) -> uint32_t& {
    return ring[(tail + index) % ring.size()];
  };
  for (; !backlog.empty(); backlog.pop_front()) {
    const std::vector<uint8_t>& bytes = backlog.front();
    const auto length = static_cast<uint32_t>(bytes.size());
    const uint32_t words = 1 + (length + 3) / 4;
    // One word stays free, or a full ring would look empty.
    if (words > (head - tail - 1) % slow::kBufferWords) return;
    for (uint32_t index = 1; index < words; ++index) word(index) = 0;
    word(0) = length;
    for (uint32_t at = 0; at < length; ++at) word(1 + at / 4) |= uint32_t{bytes[at]} << at % 4 * 8;
    tail = (tail + words) % slow::kBufferWords;
  }
}

std::vector<Frame> SlowPath::take_sent(uint32_t port) {
  return std::exchange(ports_.at(port).sent, {});
}

void SlowPath::set_links(uint32_t up) {
  for (Port& port : ports_) {
    if (((port.status & slow::kLinkUp) != 0) != ((up & 1) != 0)) {
      port.status = (port.status ^ slow::kLinkUp) | slow::kLinkChanged;
    }
    up >>= 1;
  }
}

uint32_t SlowPath::links_for_nic() const {
  uint32_t up = 0;
  for (uint32_t port = 0; port < ports(); ++port) {
    if ((ports_[port].status & (slow::kLinkUp | slow::kHeld)) == slow::kLinkUp) up |= 1U << port;
  }
  return up;
}

void SlowPath::tick() {
  for (Port& port : ports_) port.status |= slow::kTick;
}

bool SlowPath::interrupt() const {
  return std::ranges::any_of(
      ports_, [](const Port& port) { return port.waiting() || (port.status & kNews) != 0; });
}

uint32_t SlowPath::read_register(uint32_t address) {
  const uint32_t offset = address % slow::kStride;
  const Port& port = ports_.at(address / slow::kStride);
  if (offset >= slow::kBufferAddr) return port.ring[(offset - slow::kBufferAddr) / 4];
  const uint32_t counter = (offset - slow::kCountersAddr) / 4;
  if (counter < port.counters.size()) return port.counters[counter];
  return port.status | (port.waiting() ? slow::kWaiting : 0);
}

void SlowPath::write_register(uint32_t address, uint32_t value) {
  Port& port = ports_.at(address / slow::kStride);
  const uint32_t offset = address % slow::kStride;
  if (offset >= slow::kBufferAddr) {
    port.to_send[(offset - slow::kBufferAddr) / 4] = value;
  } else if (offset == slow::kStatusAddr) {
    port.status &= ~(value & kNews);
  } else if (offset == slow::kHoldAddr) {
    port.status = (value & 1) != 0 ? port.status | slow::kHeld : port.status & ~slow::kHeld;
  } else if (offset == slow::kHeadAddr) {
    port.head = value % slow::kBufferWords;
    port.fill_ring();
  } else if (offset == slow::kSendAddr) {
    std::vector<uint8_t> bytes(value % sizeof port.to_send + 1);
    for (size_t at = 0; at < bytes.size(); ++at) {
      bytes[at] = static_cast<uint8_t>(port.to_send[at / 4] >> at % 4 * 8);
    }
    bytes.resize(std::max(bytes.size(), kShortestFrame));
    port.sent.push_back({std::move(bytes)});
    port.count(slow::Counter::kTxFrames);
  }
}

}  // namespace mrc::sim
