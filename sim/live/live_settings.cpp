#include "sim/live/live_settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "mrc/error.hpp"
#include "mrc/serve_protocol.hpp"
#include "sim/scenario/document.hpp"
#include "sim/scenario/limits.hpp"
#include "sim/scenario/text.hpp"
#include "sim/scenario/timing.hpp"

namespace mrc::sim {
namespace {

/// Each look at the timers wakes the server. This makes it once in 8 ms of the wall clock.
constexpr uint32_t kLiveSweepTicks = 64;

uint32_t version_of(const IpAddress& address) { return unmap_ipv4(address) ? 4 : 6; }

IpAddress host_address_in(std::string_view option, const std::string& text) {
  constexpr uint8_t kFirstIpv4Group = 224;
  const std::optional<IpAddress> address = parse_ip(text);
  if (!address) {
    const bool has_length = text.find('/') != std::string::npos;
    throw InputError{fmt::format("{}: '{}' is not an IPv6 or IPv4 address{}", option,
                                 printable(text), has_length ? ": leave out the /" : "")};
  }
  const bool is_group =
      unmap_ipv4(*address) ? (*address)[12] >= kFirstIpv4Group : (*address)[0] == 0xFF;
  if (is_group || *address == IpAddress{} || *address == map_ipv4(0)) {
    throw InputError{fmt::format("{}: {} is not the address of one host", option, text)};
  }
  return *address;
}

MacAddress port_mac_in(std::string_view option, const std::string& text) {
  const std::optional<MacAddress> mac = parse_mac(text);
  if (mac && ((*mac)[0] & 1) == 0 && *mac != MacAddress{}) return *mac;
  throw InputError{fmt::format("{}: '{}' is not the MAC address of one port, such as {}", option,
                               printable(text), "02:00:00:00:00:01")};
}

/// Locally administered, and the same in every run.
MacAddress mac_for(const IpAddress& address, size_t port) {
  MacAddress mac{2, static_cast<uint8_t>(port)};
  const uint64_t digest = protocol::digest(address);
  for (size_t byte = 0; byte < 4; ++byte) mac[5 - byte] = static_cast<uint8_t>(digest >> 8 * byte);
  return mac;
}

bool has_version(const LiveAddresses& addresses, uint32_t version) {
  return std::ranges::count(addresses.own, version, version_of) != 0;
}

PortConfig port_in(const LiveRequest& request, size_t port, const LiveAddresses& addresses) {
  PortConfig config{.mac = request.macs.empty() ? mac_for(addresses.own.front(), port)
                                                : port_mac_in("--mac", request.macs[port])};
  const std::string& text = request.next_hops[request.next_hops.size() == 1 ? 0 : port];
  if (parse_mac(text)) {
    config.next_hop = port_mac_in("--next-hop", text);
    return config;
  }
  const IpAddress next_hop = host_address_in("--next-hop", text);
  if (std::ranges::count(addresses.own, next_hop) != 0) {
    throw InputError{fmt::format(
        "--next-hop: {} is the NIC's own address: give that of its peer, or of a router", text)};
  }
  if (unmap_ipv4(next_hop) && !has_version(addresses, 4)) {
    throw InputError{
        fmt::format("--next-hop: to ask for {}, the NIC needs an IPv4 --address", text)};
  }
  config.next_hop_address = next_hop;
  return config;
}

/// The user's scenario, with defaults for the keys that it leaves out.
class LayeredScenario {
 public:
  LayeredScenario(const std::optional<std::filesystem::path>& file,
                  std::vector<std::string> overrides)
      : name_{file ? file->string() : "scenario"},
        text_{file ? read_text(*file, limits::kFileBytes) : ""},
        overrides_{std::move(overrides)} {
    (void)load();  // It refuses what parse_document() could not take.
    given_ = parse_document(text_, name_);
    for (const std::string& assignment : overrides_) apply_override(given_, assignment);
  }

  /// Replaces any earlier default.
  template <typename Given>
  void prefer(std::string_view table, std::string_view key, const Given& value) {
    const auto found = given_.tables.find(table);
    if (found != given_.tables.end() && found->second.front().values.contains(key)) return;
    overrides_.push_back(fmt::format("{}.{}={}", table, key, value));
  }

  [[nodiscard]] Scenario load() const {
    return parse_scenario(text_, overrides_, Purpose::kRun, name_);
  }

 private:
  std::string name_;
  std::string text_;
  std::vector<std::string> overrides_;
  Document given_;
};

uint32_t longest_packet(const TransportSettings& transport, uint32_t mtu) {
  constexpr uint32_t kEthernetHeader = 14;
  return write_frame_bytes(transport, mtu, true) - kEthernetHeader;
}

uint32_t largest_mtu(const TransportSettings& transport, std::span<const TapInterface> taps) {
  uint32_t mtu = 4096;
  for (const TapInterface& tap : taps) {
    while (mtu > 256 && longest_packet(transport, mtu) > tap.mtu()) mtu /= 2;
  }
  return mtu;
}

void make_room(const TransportSettings& transport, std::span<TapInterface> taps) {
  const uint32_t needed = longest_packet(transport, transport.mtu);
  for (TapInterface& tap : taps) {
    if (tap.mtu() >= needed || tap.raise_mtu(needed)) continue;
    throw InputError{fmt::format(
        "--tap {0}: its MTU is {1}, but packets with {2} bytes of payload need {3}. Run `ip link "
        "set {0} mtu {3}`{4}.",
        tap.name(), tap.mtu(), transport.mtu, needed,
        transport.mtu > 256 ? ", or lower transport.mtu" : "")};
  }
}

void check_fit(const Scenario& scenario, const LiveAddresses& addresses) {
  const TransportSettings& transport = scenario.transport;
  if (scenario.fabric.planes != addresses.ports.size()) {
    throw InputError{fmt::format("fabric.planes is {}, but --tap names {}: leave the key out",
                                 scenario.fabric.planes, addresses.ports.size())};
  }
  if (!scenario.faults.empty()) {
    throw InputError{"with --tap there is no simulated fabric to have a [[fault]]: use nft or tc"};
  }
  if (!has_version(addresses, transport.ip_version)) {
    throw InputError{fmt::format(
        "transport.ip_version is {0}, so the NIC needs an IPv{0} --address", transport.ip_version)};
  }
  if (transport.routing >= RoutingMode::kSrv6 && !has_version(addresses, 6)) {
    throw InputError{"SRv6 needs an IPv6 --address, as the source of its outer header"};
  }
}

}  // namespace

LiveAddresses::LiveAddresses(const LiveRequest& request) {
  for (const std::string& text : request.addresses) {
    const IpAddress address = host_address_in("--address", text);
    if (has_version(*this, version_of(address))) {
      throw InputError{"--address: the NIC has at most one IPv6 and one IPv4 address"};
    }
    own.push_back(address);
  }
  const size_t count = request.taps.size();
  if (own.empty()) throw InputError{"--tap needs --address"};
  if (request.next_hops.size() != 1 && request.next_hops.size() != count) {
    throw InputError{"--next-hop: give one for each interface, or one for all"};
  }
  if (!request.macs.empty() && request.macs.size() != count) {
    throw InputError{"--mac: give one for each interface"};
  }
  for (size_t port = 0; port < count; ++port) ports.push_back(port_in(request, port, *this));
  try {
    if (request.plan) plan = AddressPlan::read(*request.plan);
  } catch (const Error& error) {
    throw InputError{error.what()};
  }
}

void LiveAddresses::apply(NetworkConfig& config) const {
  config.address = {};
  config.ipv4_address = 0;
  for (const IpAddress& address : own) {
    if (const std::optional<uint32_t> ipv4 = unmap_ipv4(address)) {
      config.ipv4_address = *ipv4;
    } else {
      config.address = address;
    }
  }
  config.ports = ports;
  config.plan = plan;
  config.mirror_replies = false;  // The peer may be anyone's MRC.
  config.transport.sweep_ticks = kLiveSweepTicks;
}

Scenario live_scenario(const std::optional<std::filesystem::path>& file,
                       const std::vector<std::string>& overrides, const LiveAddresses& addresses,
                       std::span<TapInterface> taps) {
  LayeredScenario keys{file, overrides};
  if (const Profile profile = keys.load().profile; taps.size() > profile.ports) {
    throw InputError{fmt::format("--tap names {} interfaces, but profile {} has only {} port{}",
                                 taps.size(), profile.name, profile.ports,
                                 profile.ports == 1 ? "" : "s")};
  }
  keys.prefer("fabric", "planes", taps.size());
  keys.prefer("transport", "routing", addresses.plan ? "srv6" : "ecmp");
  keys.prefer("transport", "ip_version", version_of(addresses.own.front()));
  // Every peer can have these windows, with nothing agreed.
  keys.prefer("transport", "window", limits::kMinWindow);
  keys.prefer("transport", "max_wimm", 16);
  keys.prefer("transport", "dynamic_mpr", false);
  // A delay here measures how busy two processors are, and not a queue.
  keys.prefer("transport", "congestion", "none");
  // The timers follow from a round trip of about 50 us, which LiveClock makes 50 ms.
  keys.prefer("fabric", "link_latency", "6us");
  // Probes find losses, and a slow peer may take many seconds over the windows that it holds.
  keys.prefer("transport", "timeout", "268ms");

  const TransportSettings draft = keys.load().transport;
  keys.prefer("transport", "mtu", largest_mtu(draft, taps));
  keys.prefer("transport", "congestion_window", draft.window * full_frame_bytes(draft));

  Scenario scenario = keys.load();
  check_fit(scenario, addresses);
  make_room(scenario.transport, taps);
  // Each timeout resends a whole window, so they back off from the first.
  if (scenario.transport.exponential_retries == TransportSettings::kRetryForever) {
    scenario.transport.linear_retries = 0;
  }
  scenario.fabric.leaves = scenario.fabric.hosts_per_leaf = 1;
  return scenario;
}

}  // namespace mrc::sim
