#include "sim/live/live_nic.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "sim/check/host_checkers.hpp"
#include "sim/kernel/bits.hpp"
#include "sim/nic/simulated_nic.hpp"
#include "sim/run/cluster.hpp"
#include "sim/serve/client.hpp"

namespace mrc::sim {
namespace {

constexpr uint32_t kOnlyHost = 0;
constexpr std::chrono::milliseconds kPortTick{500};
/// By then the user has had time to wire the interfaces up.
constexpr uint32_t kTickOfReminder = 10;
/// Long enough that looking at the interfaces between steps costs little.
constexpr Time kStepCycles = 64;

}  // namespace

LiveNic::LiveNic(const LiveRequest& request, const std::optional<std::filesystem::path>& file,
                 const std::vector<std::string>& overrides)
    : addresses_{request},
      taps_{TapInterface::open_all(request.taps)},
      scenario_{live_scenario(file, overrides, addresses_, taps_)},
      slow_path_{static_cast<uint32_t>(taps_.size())} {}

void LiveNic::adapt(ClusterOptions& options) {
  options.slow_path = &slow_path_;
  options.adjust_network = [this](uint32_t, NetworkConfig& config) { addresses_.apply(config); };
  options.make_network = [this] {
    TapPorts::Settings settings{.mbps = scenario_.profile.port_mbps,
                                .udp_port = scenario_.transport.udp_port,
                                .step = kStepCycles * scenario_.profile.cycle()};
    for (const PortConfig& port : addresses_.ports) settings.macs.push_back(port.mac);
    auto ports = std::make_unique<TapPorts>(taps_, slow_path_, std::move(settings));
    ports_ = ports.get();
    return ports;
  };
}

std::string LiveNic::describe() const {
  std::string text;
  for (size_t port = 0; port < taps_.size(); ++port) {
    text += fmt::format("Port {} is on {}, with the MAC address {:02x} and an MTU of {}\n",
                        port + 1, taps_[port].name(), fmt::join(addresses_.ports[port].mac, ":"),
                        scenario_.transport.mtu);
  }
  return text;
}

void LiveNic::add_watched(std::vector<pollfd>& watched) const {
  watched.push_back({interfaces_.fd(), POLLIN});
  for (const TapInterface& tap : taps_) watched.push_back({tap.fd(), POLLIN});
}

Outside::Clock::time_point LiveNic::advance(bool progressed) {
  const Clock::time_point wall = Clock::now();
  // Time passes first, so that a frame arrives when it came. But no timer fires before it is seen.
  if (!standing_ && !progressed && !working()) pass_idle_time(wall);
  const bool acknowledged = ports_->read();
  if (progressed || acknowledged || standing_) clock_.restart(cluster_->now(), wall);
  look_at_links(wall);
  step(wall);
  ports_->write_firmware_frames();
  follow_links();

  const Time next = cluster_->next_event();
  standing_ = next == kNever;
  if (working()) return wall;
  return standing_ ? next_tick_ : std::min(next_tick_, clock_.due(next));
}

bool LiveNic::working() const {
  return !cluster_->host(kOnlyHost).nic().idle() || ports_->next_event() != kNever;
}

void LiveNic::pass_idle_time(Clock::time_point wall) {
  const Time until = std::min(clock_.time_at(wall), cluster_->next_event() - 1);
  if (until > cluster_->now()) cluster_->run_for(until - cluster_->now());
}

void LiveNic::look_at_links(Clock::time_point wall) {
  const bool changed = interfaces_.changed();
  if (!changed && wall < next_tick_) return;
  // After a change a next hop may be in reach. Firmware asks for it whenever a link comes up.
  if (changed) slow_path_.set_links(slow_path_.links_for_nic());
  uint32_t up = 0;
  for (uint32_t port = 0; port < taps_.size(); ++port) up |= taps_[port].up() ? 1U << port : 0;
  slow_path_.set_links(up);
  if (wall < next_tick_) return;

  next_tick_ = wall + kPortTick;
  slow_path_.tick();
  if (++ticks_ != kTickOfReminder) return;
  for (uint32_t port = 0; port < taps_.size(); ++port) {
    if ((links_ >> port & 1) == 0) tell_of_port(port);
  }
}

void LiveNic::step(Clock::time_point wall) {
  SimulatedNic& nic = cluster_->host(kOnlyHost).nic();
  // Firmware has a turn after each of the NIC's events.
  if (slow_path_.interrupt()) nic.call_at(nic.now(), [] {});
  const Time next = cluster_->next_event();
  if (working()) {
    cluster_->run_for(next - cluster_->now() + ports_->latency() - 1);
  } else if (slow_path_.interrupt() || (next != kNever && clock_.due(next) <= wall)) {
    cluster_->run_for(next - cluster_->now());
  }
}

void LiveNic::follow_links() {
  const uint32_t before = std::exchange(links_, slow_path_.links_for_nic());
  if (links_ == before) return;
  cluster_->host(kOnlyHost).nic().set_links(links_);
  cluster_->checker().of(kOnlyHost).on_links(kOnlyHost, links_ != low_bits(slow_path_.ports()));
  for (uint32_t port = 0; port < taps_.size(); ++port) {
    if (((links_ ^ before) >> port & 1) != 0) tell_of_port(port);
  }
}

void LiveNic::tell_of_port(uint32_t port) const {
  const TapInterface& tap = taps_[port];
  std::string state = "up";
  if (tap.fd() < 0) {
    state = "down: its interface has been deleted";
  } else if (!tap.up()) {
    state = fmt::format("down: run `ip link set {} up`", tap.name());
  } else if ((links_ >> port & 1) == 0) {
    state = fmt::format(
        "down until its next hop, {}, answers",
        format_ip_address(addresses_.ports[port].next_hop_address.value_or(IpAddress{})));
  }
  tell_user(fmt::format("port {} ({}) is {}", port + 1, tap.name(), state));
}

}  // namespace mrc::sim
