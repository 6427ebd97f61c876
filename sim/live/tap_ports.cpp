#include "sim/live/tap_ports.hpp"

#include <algorithm>
#include <utility>

#include "sim/wire/codec.hpp"

namespace mrc::sim {
namespace {

/// Of one port at a time, so that a flood cannot stop the simulation.
constexpr int kMostReads = 1024;
/// The windows of 16 QPs, or a few seconds' work for the slowest model.
constexpr size_t kMostWaiting = 2048;

bool acknowledges_data(const wire::Packet& packet) {
  const wire::Opcode opcode = packet.bth.opcode;
  return packet.outcome == wire::Outcome::kOk &&
         (opcode == wire::Opcode::kAck || (opcode == wire::Opcode::kSack && !packet.seth.pr));
}

}  // namespace

TapPorts::TapPorts(std::span<TapInterface> taps, SlowPath& slow_path, Settings settings)
    : taps_{taps}, slow_path_{&slow_path}, settings_{std::move(settings)}, inlets_(taps.size()) {}

bool TapPorts::read() {
  bool acknowledged = false;
  for (uint32_t port = 0; port < taps_.size(); ++port) {
    for (int count = 0; count < kMostReads; ++count) {
      const std::span<const uint8_t> frame = taps_[port].read();
      if (frame.empty()) break;
      acknowledged |= take(port, frame);
    }
  }
  return acknowledged;
}

bool TapPorts::take(uint32_t port, std::span<const uint8_t> frame) {
  const bool to_port = std::ranges::equal(frame.first<sizeof(MacAddress)>(), settings_.macs[port]);
  if (SlowPath::is_for_firmware(frame)) {
    const bool to_group = (frame[0] & 1) != 0;
    if (to_port || to_group) slow_path_->receive(port, frame);
    return false;
  }
  std::deque<Frame>& waiting = inlets_[port].waiting;
  if (!to_port || waiting.size() == kMostWaiting) return false;
  const wire::Packet packet =
      wire::decode(frame, {.udp_port = settings_.udp_port, .copy_payload = false});
  if (packet.outcome == wire::Outcome::kNotMrc) return false;
  waiting.push_back({{frame.begin(), frame.end()}});
  return acknowledges_data(packet);
}

void TapPorts::write_firmware_frames() {
  for (uint32_t port = 0; port < taps_.size(); ++port) {
    for (const Frame& frame : slow_path_->take_sent(port)) taps_[port].write(frame.bytes);
  }
}

void TapPorts::send(uint32_t /*host*/, uint32_t plane, Frame frame, Time /*sent*/) {
  taps_[plane].write(frame.bytes);
}

Time TapPorts::next_event() const {
  Time next = kNever;
  for (const Inlet& inlet : inlets_) {
    if (!inlet.waiting.empty()) next = std::min(next, std::max(now_, inlet.free_from));
  }
  return next;
}

void TapPorts::run_until(Time time, std::vector<Delivery>& deliveries) {
  for (uint32_t port = 0; port < inlets_.size(); ++port) {
    auto& [waiting, free_from] = inlets_[port];
    for (; !waiting.empty() && free_from <= time; waiting.pop_front()) {
      Frame& frame = waiting.front();
      free_from = std::max(now_, free_from) + wire_time(frame.bytes.size(), settings_.mbps);
      deliveries.push_back({.plane = port, .arrival = free_from, .frame = std::move(frame)});
    }
  }
  now_ = time;
}

}  // namespace mrc::sim
