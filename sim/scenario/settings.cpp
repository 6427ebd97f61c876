#include "sim/scenario/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "sim/scenario/limits.hpp"
#include "sim/scenario/text.hpp"
#include "sim/scenario/timing.hpp"

namespace mrc::sim {
namespace {

constexpr std::array<std::string_view, 4> kRoutingNames{"ecmp", "structured", "srv6", "srv6-srh"};
constexpr std::array<std::string_view, 2> kCongestionNames{"none", "nscc"};
constexpr std::array<std::string_view, 2> kIpVersions{"4", "6"};

constexpr std::uint32_t kMinMtu = 256;
constexpr std::uint32_t kMaxMtu = 4096;
constexpr std::uint32_t kMinTrimBytes = 60;
constexpr std::uint32_t kMaxTrimBytes = 1024;
constexpr std::uint32_t kBthBytes = 12;
constexpr std::uint32_t k16Bits = 0xFFFF;
constexpr std::uint32_t kMaxDscp = layout::HeaderMarks::kMaxDscp;
constexpr std::uint32_t kMaxHopLimit = layout::NetworkOptions::kMaxHopLimit;
constexpr std::uint32_t kUsidBlockBits = 8 * address_plan::kBlockBytes;
constexpr std::uint32_t kMaxOuterPrefixBits = 64;
constexpr double kMinTrimmedShare = 0.01;

struct DscpKey {
  enum class Kind : std::uint8_t { kData, kControl, kTrimmed };

  std::string_view name;
  std::uint8_t DscpSettings::*field;
  Kind kind;
};

constexpr std::array<DscpKey, 6> kDscpKeys{
    {{"dscp_no_trim", &DscpSettings::no_trim, DscpKey::Kind::kData},
     {"dscp_trimmable", &DscpSettings::trimmable, DscpKey::Kind::kData},
     {"dscp_resend", &DscpSettings::resend, DscpKey::Kind::kData},
     {"dscp_control", &DscpSettings::control, DscpKey::Kind::kControl},
     {"dscp_trimmed", &DscpSettings::trimmed, DscpKey::Kind::kTrimmed},
     {"dscp_trimmed_last_hop", &DscpSettings::trimmed_last_hop, DscpKey::Kind::kTrimmed}}};

/// A NIC knows a trimmed packet by its DSCP alone, and a switch a control packet too.
bool must_differ(const DscpKey& one, const DscpKey& other, Purpose purpose) {
  const bool trimmed = one.kind == DscpKey::Kind::kTrimmed || other.kind == DscpKey::Kind::kTrimmed;
  return one.kind != other.kind && (trimmed || purpose != Purpose::kReplay);
}

template <typename Field, typename Given>
void take(Field& field, const std::optional<Given>& given) {
  if (given) field = static_cast<Field>(*given);
}

std::uint32_t ip_version_of(const IpAddress& address) {
  constexpr std::array<std::uint8_t, 12> kMapped{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  return std::equal(kMapped.begin(), kMapped.end(), address.begin()) ? 4 : 6;
}

NsccSettings read_nscc(TableReader& table) {
  constexpr Time kLongest = k16Bits * limits::kTick;
  constexpr double kMostBytes = 1'000'000;
  return {.target_delay = table.time("target_delay", limits::kTick, kLongest),
          .qa_threshold = table.time("qa_threshold", 0, kLongest),
          .adjust_period_threshold = table.time("adjust_period_threshold", 0, kLongest),
          .no_delay = table.time("no_delay", 0, kLongest),
          .fi = table.fraction("fi", 0, kMostBytes),
          .fi_scale = table.fraction("fi_scale", 0, 16),
          .alpha_scale = table.fraction("alpha_scale", 0, 64),
          .eta = table.fraction("eta", 0, kMostBytes),
          .gamma = table.fraction("gamma", 0, 1),
          .max_md_jump = table.fraction("max_md_jump", 0, 1),
          .first_window = table.size("first_window", 1, limits::kNsccWindow),
          .adjust_bytes_threshold =
              table.size("adjust_bytes_threshold", 0, layout::CcBatch::kMaxAdjustBytesThreshold),
          .qa_gate = table.integer("qa_gate", 0, 15),
          .disable_qa = table.flag("disable_qa")};
}

void read_path_keys(TableReader& table, TransportSettings& transport) {
  constexpr Time kLongest = k16Bits / 2 * limits::kTick;
  if (table.has("reorder")) {
    transport.reorder = table.time_or("off", "reorder", limits::kTick, kLongest).value_or(0);
  }
  transport.calm = table.time("calm", 0, kLongest);
  transport.probe_interval = table.time("probe_interval", limits::kTick, k16Bits * limits::kTick);
  transport.ecn_step = table.integer("ecn_step", 0, 15);
  take(transport.min_active, table.integer("min_active", 0, 256));
  take(transport.blame, table.flag("blame"));
  take(transport.dynamic_mpr, table.flag("dynamic_mpr"));
}

}  // namespace

std::string_view name_of(RoutingMode routing) {
  return kRoutingNames.at(static_cast<std::size_t>(routing));
}

FabricKeys::FabricKeys(TableReader table, FabricSettings& fabric)
    : table_{table},
      planes_{table.integer("planes", 1, 8)},
      cores_{table.integer("cores", 1, limits::kRadix)},
      queue_{table.size("queue", 1, limits::kQueueBytes)},
      priority_queue_{table.size("priority_queue", kMaxTrimBytes, limits::kQueueBytes)},
      ecn_{table.size_pair("ecn")} {
  take(fabric.leaves, table.integer("leaves", 1, limits::kRadix));
  take(fabric.hosts_per_leaf, table.integer("hosts_per_leaf", 1, limits::kRadix));
  take(fabric.spines, table.integer("spines", 1, limits::kRadix));
  take(fabric.pods, table.integer("pods", 1, limits::kRadix));
  take(fabric.convergence, table.time_or("never", "convergence", 0, limits::kTime));
  take(fabric.link_latency, table.time("link_latency", 0, limits::kLatency));
  take(fabric.switch_latency, table.time("switch_latency", 0, limits::kLatency));
  take(fabric.ecn_last_hop, table.flag("ecn_last_hop"));
  take(fabric.trimming, table.flag("trimming"));
  take(fabric.trimmed_share, table.fraction("trimmed_share", kMinTrimmedShare, 1));
  take(fabric.trim_bytes, table.size("trim_size", kMinTrimBytes, kMaxTrimBytes));
}

void FabricKeys::resolve_shape(Scenario& scenario) const {
  FabricSettings& fabric = scenario.fabric;
  const Profile& profile = scenario.profile;
  fabric.planes = planes_.value_or(profile.ports);
  if (fabric.planes > profile.ports) {
    table_.refuse("planes", fmt::format("each plane needs a port, and profile {} has {}",
                                        profile.name, profile.ports));
  }
  if (fabric.hosts() > limits::kHosts) {
    table_.refuse("leaves",
                  fmt::format("{} leaves of {} make {} hosts, and the limit is {}", fabric.leaves,
                              fabric.hosts_per_leaf, fabric.hosts(), limits::kHosts));
  }
  resolve_cores(scenario);
}

void FabricKeys::resolve_cores(Scenario& scenario) const {
  FabricSettings& fabric = scenario.fabric;
  if (fabric.pods == 1) {
    if (cores_) scenario.warnings.push_back(table_.describe("cores", "ignored with one pod"));
    return;
  }
  if (fabric.leaves % fabric.pods != 0) {
    table_.refuse("pods", fmt::format("they must share the {} leaves equally", fabric.leaves));
  }
  fabric.cores = cores_.value_or(fabric.leaves / fabric.pods * fabric.spines);
  if (fabric.cores > limits::kRadix) {
    table_.refuse("cores",
                  fmt::format("full bandwidth needs {}, and the limit is {}; give a number",
                              fabric.cores, limits::kRadix));
  }
  if (fabric.cores % fabric.spines != 0) {
    table_.refuse("cores", fmt::format("expected a multiple of a pod's {} spines", fabric.spines));
  }
}

void FabricKeys::resolve_queues(Scenario& scenario) const {
  FabricSettings& fabric = scenario.fabric;
  const std::uint32_t frame = write_frame_bytes(scenario.transport, scenario.transport.mtu, true);
  fabric.queue_bytes = queue_ ? *queue_ : default_queue_bytes(scenario);
  if (fabric.queue_bytes < frame) {
    table_.refuse("queue", fmt::format("it must hold a full packet, {} bytes", frame));
  }
  fabric.priority_queue_bytes = priority_queue_ ? *priority_queue_ : 2 * fabric.queue_bytes;

  std::tie(fabric.ecn_min_bytes, fabric.ecn_max_bytes) =
      ecn_.value_or(std::pair{fabric.queue_bytes / 5, fabric.queue_bytes * 4 / 5});
  if (fabric.ecn_min_bytes > fabric.ecn_max_bytes) {
    table_.refuse("ecn", "the lower threshold comes first");
  }
  if (fabric.ecn_max_bytes > fabric.queue_bytes) {
    scenario.warnings.push_back(table_.describe(
        "ecn", fmt::format("the queue holds only {} bytes, so it never reaches the upper threshold",
                           fabric.queue_bytes)));
  }

  const std::uint32_t through_bth = envelope_bytes(scenario.transport) + kBthBytes;
  if (fabric.trimming && fabric.trim_bytes < through_bth) {
    scenario.warnings.push_back(table_.describe(
        "trim_size",
        fmt::format("the BTH ends at byte {}, so trimmed packets will draw no NACK", through_bth)));
  }
}

TransportKeys::TransportKeys(TableReader table, TransportSettings& transport)
    : table_{table},
      nscc_{read_nscc(table)},
      window_{table.integer("window", limits::kMinWindow, limits::kMaxWindow)},
      max_wimm_{table.integer("max_wimm", 1, limits::kWimm)},
      congestion_window_{table.size("congestion_window", 1, limits::kCongestionWindow)},
      // The longest step is 17.18 s.
      timeout_{table.time("timeout", kNanosecond, 17'200 * kMillisecond)},
      fast_loss_{table.time("fast_loss", limits::kTick, limits::kFastLoss)} {
  if (const auto index = table.choice("ip_version", kIpVersions)) ip_version_ = *index == 0 ? 4 : 6;
  if (const auto index = table.choice("congestion", kCongestionNames)) runs_nscc_ = *index == 1;
  read_path_keys(table, transport);
  take(transport.routing, table.choice("routing", kRoutingNames));
  take(transport.paths, table.integer("paths", 1, limits::kPaths));
  take(transport.mtu, table.size("mtu", kMinMtu, kMaxMtu));
  take(transport.sack_bytes, table.size("sack_bytes", 0, layout::FeedbackSettings::kMaxSackBytes));
  take(transport.timestamps, table.flag("timestamps"));
  take(transport.udp_port, table.integer("udp_port", 1, k16Bits));
  take(transport.hop_limit, table.integer("hop_limit", 1, kMaxHopLimit));
  for (const DscpKey& key : kDscpKeys) {
    take(transport.dscp.*key.field, table.integer(key.name, 0, kMaxDscp));
    if (table.has(key.name)) given_classes_.push_back(key.name);
  }
  take(transport.swap_entropy, table.flag("swap_entropy"));
  take(transport.swap_pdcids, table.flag("swap_pdcids"));
  take(transport.control_pkey, table.integer("control_pkey", 0, k16Bits));
  take(transport.send_control_pkey, table.flag("send_control_pkey"));
  take(transport.ports_from_one, table.flag("ports_from_one"));
  take(transport.nack_beyond_window, table.flag("nack_beyond_window"));
  if (table.has("give_up")) {
    transport.give_up =
        table.time_or("never", "give_up", kMicrosecond, limits::kTime).value_or(kNever);
  }
  transport.first_psn = table.integer_or("random", "first_psn", limits::kPsn);
  if (const auto retries = table.integer_or("infinite", "retries",
                                            limits::kLinearRetries + limits::kExponentialRetries)) {
    transport.linear_retries = std::min(*retries, limits::kLinearRetries);
    transport.exponential_retries = *retries - transport.linear_retries;
  }
}

void TransportKeys::resolve_envelope(Scenario& scenario,
                                     std::optional<std::uint32_t> required_ip_version) const {
  TransportSettings& transport = scenario.transport;
  if (!std::has_single_bit(transport.mtu)) {
    table_.refuse("mtu", "expected 256, 512, 1024, 2048 or 4096");
  }
  transport.ip_version = ip_version_.value_or(required_ip_version.value_or(6));
  if (required_ip_version && transport.ip_version != *required_ip_version) {
    table_.refuse("ip_version",
                  fmt::format("the endpoint's addresses are IPv{}", *required_ip_version));
  }
  if (transport.routing == RoutingMode::kStructured && transport.ip_version == 4) {
    table_.refuse("routing", "a structured EV needs the flow label of IPv6");
  }
  if (runs_nscc_.value_or(transport.timestamps)) {
    if (!transport.timestamps) table_.refuse("congestion", "NSCC needs timestamps");
    transport.nscc = nscc_;
    transport.nscc->max_cwnd = congestion_window_;
  }
  if (transport.reorder > 0 && !transport.timestamps) {
    table_.refuse("reorder", "it needs timestamps");
  }
}

void TransportKeys::check_classes(Scenario& scenario, Purpose purpose) const {
  const TransportSettings& transport = scenario.transport;
  for (const DscpKey& key : kDscpKeys) {
    if (std::ranges::count(given_classes_, key.name) == 0) continue;
    for (const DscpKey& other : kDscpKeys) {
      const bool shared = transport.dscp.*other.field == transport.dscp.*key.field;
      if (shared && must_differ(key, other, purpose)) {
        table_.refuse(key.name, fmt::format("it must differ from transport.{}", other.name));
      }
    }
  }

  const std::uint32_t links = scenario.fabric.links_between(0, scenario.fabric.hosts() - 1);
  if (purpose != Purpose::kReplay && transport.hop_limit < links) {
    scenario.warnings.push_back(table_.describe(
        "hop_limit",
        fmt::format("the longest path needs {}, so switches will drop its packets", links)));
  }
}

void TransportKeys::resolve_pools(Scenario& scenario, std::uint32_t qps) const {
  // Firmware carves the pools in powers of two.
  const auto share = [&](std::string_view key, std::optional<std::uint32_t> given,
                         std::uint32_t pool, std::uint32_t otherwise) {
    const std::uint32_t each = std::bit_floor(pool / qps);
    if (given > each) {
      table_.refuse(key, fmt::format("the busiest NIC has {} QP{}, and the pool of profile {} "
                                     "then has room for {} each",
                                     qps, qps == 1 ? "" : "s", scenario.profile.name, each));
    }
    return given.value_or(otherwise);
  };
  if (window_.value_or(0) % limits::kMinWindow != 0) {
    table_.refuse("window", fmt::format("expected a multiple of {}", limits::kMinWindow));
  }
  const Profile& profile = scenario.profile;
  const Direction usual = equal_windows(
      {.window_slots = profile.window_slots, .stash_entries = profile.stash_entries}, qps);
  scenario.transport.window =
      share("window", window_, profile.window_slots, usual.mpr * Limits::kPacketsPerMpr);
  scenario.transport.max_wimm = share("max_wimm", max_wimm_, profile.stash_entries, usual.max_wimm);
}

void TransportKeys::resolve_timers(Scenario& scenario) const {
  TransportSettings& transport = scenario.transport;
  const TransportDefaults usual = transport_defaults(scenario);
  transport.congestion_window = congestion_window_.value_or(usual.fixed_window);
  if (transport.congestion_window < full_frame_bytes(transport)) {
    table_.refuse("congestion_window",
                  fmt::format("it must hold a full packet, {} bytes", full_frame_bytes(transport)));
  }
  if (transport.nscc && !usual.nscc_can_run) {
    if (runs_nscc_) table_.refuse("congestion", "the base RTT is longer than NSCC can measure");
    transport.nscc.reset();
  }
  transport.fast_loss = fast_loss_.value_or(usual.fast_loss);
  transport.timeout_exponent = timeout_ ? timeout_exponent_for(*timeout_) : usual.timeout_exponent;
  if (transport.timeout() < scenario.base_rtt) {
    scenario.warnings.push_back(table_.describe(
        "timeout",
        fmt::format("shorter than the base RTT, {}, so packets will be resent needlessly",
                    format_time(scenario.base_rtt))));
  }
  if (transport.give_up < scenario.base_rtt) {
    scenario.warnings.push_back(table_.describe(
        "give_up", fmt::format("shorter than the base RTT, {}, so QPs may fail with no fault",
                               format_time(scenario.base_rtt))));
  }
}

EndpointKeys::EndpointKeys(TableReader table, Endpoint& endpoint) : table_{table} {
  take(endpoint.mac, table.mac("mac"));
  take(endpoint.peer_mac, table.mac("peer_mac"));
  take(endpoint.address, table.ip("address"));
  take(endpoint.peer_address, table.ip("peer_address"));
  endpoint.outer_address = table.ip("outer_address");
  endpoint.peer_outer_address = table.ip("peer_outer_address");
  take(endpoint.outer_prefix, table.ip("outer_prefix"));
  endpoint.outer_prefix_bits = table.integer("outer_prefix_bits", 0, kMaxOuterPrefixBits)
                                   .value_or(table.has("outer_prefix") ? kUsidBlockBits : 0);
  take(endpoint.qpn, table.integer("qpn", 0, limits::kQpn));
  take(endpoint.peer_qpn, table.integer("peer_qpn", 0, limits::kQpn));
  take(endpoint.first_psn, table.integer("first_psn", 0, limits::kPsn));
  take(endpoint.rkey, table.integer("rkey", 0, std::numeric_limits<std::uint32_t>::max()));
  take(endpoint.va, table.wide_integer("va"));
  take(endpoint.length, table.size("length", 1, limits::kMessageBytes));
  take(endpoint.receives, table.integer("receives", 0, limits::kRingEntries));
  take(endpoint.service_time, table.flag("service_time"));
  take(endpoint.max_wimm, table.integer("max_wimm", 0, limits::kWimm));
  take(endpoint.pkey, table.integer("pkey", 0, k16Bits));
}

std::uint32_t EndpointKeys::resolve(const Scenario& scenario) const {
  const Endpoint& endpoint = scenario.endpoint;
  const std::uint32_t version = ip_version_of(endpoint.address);
  if (ip_version_of(endpoint.peer_address) != version) {
    table_.refuse("peer_address", fmt::format("it must be IPv{}, as `address` is", version));
  }
  if (endpoint.length - 1 > std::numeric_limits<std::uint64_t>::max() - endpoint.va) {
    table_.refuse("va", "the region would end beyond 2^64");
  }
  if (endpoint.max_wimm > scenario.profile.stash_entries) {
    table_.refuse("max_wimm", fmt::format("profile {} holds at most {}", scenario.profile.name,
                                          scenario.profile.stash_entries));
  }
  check_outer_addresses(scenario);
  return version;
}

void EndpointKeys::check_outer_addresses(const Scenario& scenario) const {
  const Endpoint& endpoint = scenario.endpoint;
  const auto require_ipv6 = [&](std::string_view key, const std::optional<IpAddress>& address) {
    if (address && ip_version_of(*address) != 6) table_.refuse(key, "an outer header is IPv6");
  };
  require_ipv6("outer_address", endpoint.outer_address);
  require_ipv6("peer_outer_address", endpoint.peer_outer_address);
  require_ipv6("outer_prefix", endpoint.outer_prefix);
  if (endpoint.outer_prefix_bits != 0 && endpoint.outer_prefix == IpAddress{}) {
    table_.refuse("outer_prefix_bits", "it needs endpoint.outer_prefix");
  }
  if (!endpoint.peer_outer_address) return;

  const RoutingMode routing = scenario.transport.routing;
  if (routing != RoutingMode::kSrv6 && routing != RoutingMode::kSrv6Srh) {
    table_.refuse(
        "peer_outer_address",
        fmt::format("with routing \"{}\" answers have no outer header", name_of(routing)));
  }
  if (scenario.profile.pool_evs == 0) {
    table_.refuse("peer_outer_address",
                  fmt::format("profile {} holds no explicit EVs", scenario.profile.name));
  }
}

}  // namespace mrc::sim
