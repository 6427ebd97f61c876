#include "driver/ctl/node.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "mrc/device_info.hpp"
#include "mrc/ev_values.hpp"

namespace mrc::ctl {
namespace {

using std::chrono::nanoseconds;

const std::vector<std::string_view> kEvColumns{"ev", "port", "state", "value", "link"};
constexpr std::array<const char*, 3> kFormatNames{"udp", "structured", "srv6"};

bool has(uint32_t mask, uint32_t plane) { return (mask >> plane & 1) != 0; }

uint32_t word_at(std::span<const uint8_t> bytes, size_t at) {
  return uint32_t{bytes[at]} << 24 | bytes[at + 1] << 16 | bytes[at + 2] << 8 | bytes[at + 3];
}

uint32_t leaf_in(const IpAddress& address) { return address_plan::leaf_of(word_at(address, 12)); }

std::string address_text(std::span<const uint8_t> address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(AF_INET6, address.data(), text.data(), text.size());
}

std::string value_text(const EvValue& value, EvFormat format) {
  if (format == EvFormat::kUdp) return std::to_string(word_at(value, 0) >> 16);
  if (format == EvFormat::kStructured) return fmt::format("{:#010x}", word_at(value, 0));
  const std::string segment = address_text(std::span{value}.subspan(16));
  return address_text(value) + (segment == "::" ? "" : "," + segment);
}

template <typename Value>
Cell cell_of(const std::optional<Value>& value) {
  if (!value) return {};
  if constexpr (std::is_enum_v<Value>) {
    return name_of(*value);
  } else {
    return uint64_t{*value};
  }
}

std::string details_of(const FormatProfile& profile) {
  return fmt::format("{} {}",
                     profile.format ? kFormatNames.at(static_cast<size_t>(*profile.format)) : "-",
                     fmt::join(profile.widths.value_or(std::vector<uint8_t>{}), "+"));
}

std::string details_of(const EvProfile& profile) {
  if (!profile.mode || !profile.format_id) return "-";
  return fmt::format("{}, format {}, {} EVs, at least {} active", name_of(*profile.mode),
                     *profile.format_id, profile.count.value_or(0), profile.min_active.value_or(0));
}

std::string details_of(const CcProfile& profile) {
  if (!profile.algorithm) return "-";
  if (profile.algorithm == Congestion::kFixedWindow) return "fixed window";
  if (!profile.nscc) return "nscc";
  return fmt::format("nscc, base RTT {} ns, target delay {} ns, at most {} bytes",
                     profile.nscc->base_rtt.count(), profile.nscc->target_delay.count(),
                     profile.nscc->max_cwnd);
}

}  // namespace

Node::Node(Device& device, nanoseconds command_timeout) : nic_{device, command_timeout} {
  if (const DeviceInfo* info = device.description()) {
    network_ = info->network;
    routing_ = info->connection.routing;
  } else {
    network_.ports.resize(nic_.limits().ports);
  }
}

void Node::configure(const NetworkConfig& network) {
  nic_.configure_network(network);
  network_ = network;
  report_ = controller_.device();
}

void Node::set_plan(const AddressPlan& plan) {
  nic_.set_address_plan(plan);
  report_ = controller_.device();
}

uint32_t Node::plane_of(uint32_t port) const {
  if (port < 1 || port > network_.ports.size()) {
    throw Error{
        fmt::format("the port is {}, but must be from 1 to {}", port, network_.ports.size())};
  }
  return port - 1;
}

bool Node::shares_leaf_with(const IpAddress& peer) {
  const std::optional<PeerRoute> route = nic_.find_route(peer);
  return route && !route->crosses_spine();
}

uint32_t Node::uplinks() const { return std::max(report_.plan.uplinks, 1U); }

// Only under the built-in plan does an address name its leaf.
std::string Node::own_leaf(uint32_t plane) const {
  if (report_.plan.replaced) return fmt::format("plane {}", plane);
  return fmt::format("plane {} leaf {}", plane, leaf_in(network_.address));
}

std::string Node::link_by(uint32_t plane, uint32_t spine) const {
  return fmt::format("{} spine {}", own_leaf(plane), spine);
}

Cell Node::link_by(const ListedEv& ev, EvFormat format) const {
  if (format == EvFormat::kUdp) return fmt::format("plane {} hashed", ev.plane);
  const std::optional<uint32_t> spine =
      format == EvFormat::kSrv6
          ? spine_of(ev.value, report_.usid_block)
          : word_at(ev.value, 0) >> network_.options.uplink_shift & address_plan::kIndexMask;
  return spine && *spine < uplinks() ? link_by(ev.plane, *spine) : Cell{};
}

std::string Node::link_by(uint32_t plane, uint32_t uplink, Routing routing,
                          bool within_leaf) const {
  if (within_leaf) return own_leaf(plane);
  return routing == Routing::kEcmp ? fmt::format("plane {} hashed", plane) : link_by(plane, uplink);
}

EvFormat Node::format_of(const EvProfile& profile) {
  return controller_.format_profile(profile.format_id.value_or(0)).format.value_or(EvFormat::kSrv6);
}

Table Node::devices() {
  const Limits& limits = nic_.limits();
  const layout::PoolReport pool = controller_.device().pool;
  return {
      {"address", "ports", "port_mbps", "uplinks", "qps", "pool_evs", "free_evs"},
      {{network_.address == IpAddress{} ? Cell{} : address_text(network_.address),
        network_.ports.size(), limits.port_mbps, uplinks(), limits.qps, pool.evs, pool.free_evs}}};
}

Table Node::ports() {
  Table table{{"port", "plane", "link", "admin", "mac", "tx_frames", "rx_frames"}};
  const layout::PlaneReport planes = controller_.device().planes;
  const uint32_t links = nic_.links_up();
  for (uint32_t plane = 0; plane < network_.ports.size(); ++plane) {
    const char* const allowed = has(planes.denied, plane) ? "denied" : "enabled";
    const MacAddress& mac = network_.ports[plane].mac;
    table.rows.push_back({plane + 1, plane, has(links, plane) ? "up" : "down",
                          has(planes.disabled, plane) ? "disabled" : allowed,
                          mac == MacAddress{} ? Cell{} : fmt::format("{:02x}", fmt::join(mac, ":")),
                          nic_.port_counter(plane, "tx_frames"),
                          nic_.port_counter(plane, "rx_frames")});
  }
  return table;
}

Table Node::counters(const Selection& selection) {
  Table table{{"counter", "value"}};
  for (const auto& [name, value] :
       selection.port ? nic_.port_counters(plane_of(*selection.port)) : nic_.counters()) {
    table.rows.push_back({std::string{name}, value});
  }
  return table;
}

Table Node::queue_pairs() {
  Table table{
      {"qp", "state", "peer", "routing", "send_mpr", "receive_mpr", "ev_profile", "cc_profile"}};
  for (const QpSummary& qp : controller_.queue_pairs()) {
    table.rows.push_back({qp.number, name_of(qp.report.state),
                          qp.peer ? address_text(*qp.peer) : Cell{},
                          qp.peer ? name_of(qp.routing) : Cell{}, qp.report.send_mpr,
                          qp.report.receive_mpr, cell_of(qp.ev_profile), cell_of(qp.cc_profile)});
  }
  return table;
}

Table Node::profiles() {
  Table table{{"kind", "id", "state", "users", "details"}};
  const auto add = [&](ProfileKind kind, auto query) {
    for (const uint64_t id : controller_.profile_ids(kind)) {
      const auto profile = (controller_.*query)(id);
      table.rows.push_back(
          {name_of(kind), id, cell_of(profile.state), profile.users, details_of(profile)});
    }
  };
  add(ProfileKind::kFormat, &Controller::format_profile);
  add(ProfileKind::kEv, &Controller::ev_profile);
  add(ProfileKind::kCc, &Controller::cc_profile);
  return table;
}

Table Node::evs(const Selection& selection) {
  return selection.qp ? evs_of_qp(*selection.qp)
                      : evs_of_profile(selection.profile.value_or(0), std::nullopt);
}

// With `qpn`, the states are that QP's own.
Table Node::evs_of_profile(uint64_t id, std::optional<uint32_t> qpn) {
  Table table{kEvColumns};
  const EvFormat format = format_of(controller_.ev_profile(id));
  std::vector<uint32_t> numbers(nic_.limits().ports);
  for (const auto& [ev, worst] : controller_.evs(id)) {
    const uint64_t index = table.rows.size();
    if (!ev) {
      table.rows.push_back({index, {}, "unpopulated", {}, {}});
      continue;
    }
    const EvState state =
        qpn ? controller_.query_ev(*qpn, {ev->plane, numbers.at(ev->plane)++}).state : worst;
    table.rows.push_back({index, ev->plane + 1, name_of(state), value_text(ev->value, format),
                          link_by(*ev, format)});
  }
  return table;
}

Table Node::evs_of_qp(uint32_t qpn) {
  const std::vector<QpSummary> qps = controller_.queue_pairs();
  const auto qp = std::ranges::find(qps, qpn, &QpSummary::number);
  const std::optional<IpAddress> peer = qp == qps.end() ? std::nullopt : qp->peer;
  if (!peer) throw Error{fmt::format("no connected QP has the number {}", qpn)};
  if (const auto id = qp->ev_profile;
      id && controller_.ev_profile(*id).mode != EvMode::kAutomatic) {
    return evs_of_profile(*id, qpn);
  }

  Table table{kEvColumns};
  const bool within_leaf = shares_leaf_with(*peer);
  const uint32_t in_each_plane = qp->report.evs / std::popcount(qp->report.planes);
  for (uint32_t plane = 0; plane < network_.ports.size(); ++plane) {
    for (uint32_t number = 0; has(qp->report.planes, plane) && number < in_each_plane; ++number) {
      const EvStatus status = controller_.query_ev(qpn, {plane, number});
      table.rows.push_back({number, plane + 1, name_of(status.state),
                            fmt::format("uplink {}", status.uplink),
                            link_by(plane, status.uplink, qp->routing, within_leaf)});
    }
  }
  return table;
}

Table Node::routes(const IpAddress& peer) {
  const std::optional<PeerRoute> route = nic_.find_route(peer);
  if (!route) {
    throw Error{fmt::format("the address plan has no SRv6 route to {}", format_ip_address(peer))};
  }
  Table table{{"port", "uplink", "route"}};
  const bool crosses_spine = route->crosses_spine();
  for (uint32_t plane = 0; has(report_.planes.in_use, plane); ++plane) {
    for (uint32_t uplink = 0; uplink < (crosses_spine ? uplinks() : 1); ++uplink) {
      table.rows.push_back({plane + 1, crosses_spine ? Cell{uplink} : Cell{},
                            address_text(route->destination(plane, uplink))});
    }
  }
  return table;
}

void Node::set_denied(const Selection& selection, bool denied) {
  if (selection.profile) {
    const std::vector<EvEntry> list = controller_.evs(*selection.profile);
    const uint32_t index = selection.ev.value_or(0);
    const std::optional<ListedEv> ev = index < list.size() ? list[index].ev : std::nullopt;
    if (!ev) throw Error{fmt::format("the profile has no EV {}", index)};
    return controller_.deny_evs(*selection.profile, std::array{EvDenial{*ev, denied}});
  }
  const uint32_t plane = plane_of(selection.port.value_or(0));
  if (!selection.uplink) return denied ? nic_.deny_plane(plane) : nic_.allow_plane(plane);
  const Uplink uplink{plane, *selection.uplink};
  denied ? nic_.deny_uplink(uplink) : nic_.allow_uplink(uplink);
}

void Node::set_enabled(uint32_t port, bool enabled) {
  enabled ? nic_.enable_port(plane_of(port)) : nic_.disable_port(plane_of(port));
}

Table Node::probe(const IpAddress& peer, const Selection& selection, nanoseconds timeout) {
  Table table{{"port", "value", "link", "rtt_ns"}};
  std::vector<EndpointRequest> requests;
  const auto add = [&](const EndpointRequest& request, std::string value, Cell link) {
    if (selection.port && plane_of(*selection.port) != request.plane) return;
    requests.push_back(request);
    table.rows.push_back({request.plane + 1, std::move(value), std::move(link), {}});
  };

  if (selection.profile) {
    const EvFormat format = format_of(controller_.ev_profile(*selection.profile));
    for (const EvEntry& entry : controller_.evs(*selection.profile)) {
      if (!entry.ev) continue;
      add({peer, routing_of(format), entry.ev->plane, entry.ev->value},
          value_text(entry.ev->value, format), link_by(*entry.ev, format));
    }
  } else {
    const bool within_leaf = shares_leaf_with(peer);
    const uint32_t uplinks = within_leaf ? 1 : this->uplinks();
    if (selection.uplink >= uplinks) throw Error{"no path to the peer takes that uplink"};
    for (uint32_t path = 0; path < network_.ports.size() * uplinks; ++path) {
      const auto [plane, uplink] = std::pair{path / uplinks, path % uplinks};
      if (selection.uplink.value_or(uplink) != uplink) continue;
      add({.peer = peer, .routing = routing_, .plane = plane, .uplink = uplink},
          fmt::format("uplink {}", uplink), link_by(plane, uplink, routing_, within_leaf));
    }
  }

  const size_t most = controller_.device().endpoint.requests;
  for (size_t first = 0; first < requests.size(); first += most) {
    const auto batch = std::span{requests}.subspan(first, std::min(most, requests.size() - first));
    for (const EndpointResponse& response : controller_.exchange(batch, timeout)) {
      table.rows[first + response.request].back() =
          static_cast<uint64_t>(response.round_trip.count());
    }
  }
  return table;
}

Row Node::describe(const EvEvent& event) {
  const EvProfile profile = controller_.ev_profile(event.profile_id);
  const EvFormat format = format_of(profile);
  Row row{event.good ? "ev_recovered" : "ev_failed", event.ev.plane + 1,        event.profile_id,
          value_text(event.ev.value, format),        link_by(event.ev, format), event.dropped};
  if (profile.mode == EvMode::kAutomatic) {
    const uint32_t uplink = word_at(event.ev.value, 0);
    row[3] = fmt::format("uplink {}", uplink);
    if (format != EvFormat::kUdp) row[4] = link_by(event.ev.plane, uplink);
  }
  return row;
}

Table Node::events() {
  Table table{{"event", "port", "profile", "value", "link", "dropped"}};
  // Reading the log to its end also asks firmware to announce the next entry.
  while (const auto event = controller_.next_ev_event()) table.rows.push_back(describe(*event));
  if (table.rows.empty()) nic_.wait_for_event(std::chrono::hours{1});
  while (const auto event = nic_.next_async_event()) {
    if (event->kind != EventKind::kPortDown && event->kind != EventKind::kPortUp) continue;
    table.rows.push_back({name_of(event->kind), event->subject + 1, {}, {}, {}, {}});
  }
  return table;
}

}  // namespace mrc::ctl
