#include "mrc/serve_protocol.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <map>
#include <type_traits>

namespace mrc::protocol {
namespace {

using std::chrono::nanoseconds;

constexpr uint32_t kMostPlanes = layout::kControlPortCount;

template <typename Visitor>
void visit(NsccParameters& nscc, Visitor& field) {
  field("nscc.base_rtt", nscc.base_rtt);
  field("nscc.target_delay", nscc.target_delay);
  field("nscc.max_cwnd", nscc.max_cwnd);
  field("nscc.alpha_scale", nscc.alpha_scale);
  field("nscc.first_window", nscc.first_window);
  field("nscc.fi", nscc.fi);
  field("nscc.fi_scale", nscc.fi_scale);
  field("nscc.eta", nscc.eta);
  field("nscc.gamma", nscc.gamma);
  field("nscc.max_md_jump", nscc.max_md_jump);
  field("nscc.adjust_bytes_threshold", nscc.adjust_bytes_threshold);
  field("nscc.adjust_period_threshold", nscc.adjust_period_threshold);
  field("nscc.qa_threshold", nscc.qa_threshold);
  field("nscc.qa_gate", nscc.qa_gate);
  field("nscc.disable_qa", nscc.disable_qa);
  field("nscc.packet_bytes", nscc.packet_bytes);
  field("nscc.mbps", nscc.mbps);
  field("nscc.no_delay", nscc.no_delay);
}

template <typename Visitor>
void visit(Connection& connection, Visitor& field) {
  field("send.mpr", connection.send.mpr);
  field("send.max_wimm", connection.send.max_wimm);
  field("receive.mpr", connection.receive.mpr);
  field("receive.max_wimm", connection.receive.max_wimm);
  field("mtu", connection.mtu);
  field("routing", connection.routing);
  field("paths", connection.paths);
  field("base_rtt", connection.base_rtt);
  field("congestion", connection.congestion);
  field("congestion_window", connection.congestion_window);
  field("reorder", connection.reorder);
  field("calm", connection.calm);
  field("probe_interval", connection.probe_interval);
  field("ecn_step", connection.ecn_step);
  field("min_active", connection.min_active);
  field("blame", connection.blame);
  field("dynamic_mpr", connection.dynamic_mpr);
  field("timeout", connection.timeout);
  field("fast_loss", connection.fast_loss);
  field("linear_retries", connection.linear_retries);
  field("exponential_retries", connection.exponential_retries);
  field("give_up", connection.give_up);
  field("sack_bytes", connection.sack_bytes);
  field("timestamps", connection.timestamps);
  field("inherits", connection.inherits);

  bool has_nscc = connection.nscc.has_value();
  field("nscc", has_nscc);
  if (has_nscc && !connection.nscc) connection.nscc.emplace();
  if (connection.nscc) visit(*connection.nscc, field);
}

template <typename Visitor>
void visit(FabricEstimate& fabric, Visitor& field) {
  field("fabric.port_mbps", fabric.port_mbps);
  field("fabric.planes", fabric.planes);
  field("fabric.base_rtt_ps", fabric.base_rtt);
  field("fabric.host_loop_ps", fabric.host_loop);
  field("fabric.queueing_ps", fabric.queueing);
  field("fabric.host_mbps", fabric.host_mbps);
  field("fabric.header_bytes", fabric.header_bytes);
  field("fabric.trimming", fabric.trimming);
}

template <typename Visitor>
void visit(DeviceInfo& info, Visitor& field) {
  NetworkConfig& network = info.network;
  field("host", info.host);
  field("hosts", info.hosts);
  field("ip_version", info.ip_version);
  field("address", network.address);
  field("ipv4_address", network.ipv4_address);
  field("uplinks", network.uplinks);
  field("path_seed", network.path_seed);
  field("stranger_routing", network.stranger_routing);
  field("usid_block", network.usid_block);
  field("udp_port", network.options.udp_port);
  field("swap_entropy", network.options.swap_entropy);
  field("nack_beyond_window", network.options.nack_beyond_window);
  field("hop_limit", network.options.hop_limit);
  field("swap_pdcids", network.options.swap_pdcids);
  field("mirror_replies", network.mirror_replies);
  field("ports_from_one", network.ports_from_one);
  field("data_dscp.no_trim", network.data_dscp.no_trim);
  field("data_dscp.trimmable", network.data_dscp.trimmable);
  field("data_dscp.resend", network.data_dscp.resend);
  field("priority_dscp.trimmed", network.priority_dscp.trimmed);
  field("priority_dscp.trimmed_last_hop", network.priority_dscp.trimmed_last_hop);
  field("priority_dscp.control", network.priority_dscp.control);
  field("priority_dscp.send_control_pkey", network.priority_dscp.send_control_pkey);
  field("transport.control_pkey", network.transport.control_pkey);

  auto planes = static_cast<uint32_t>(network.ports.size());
  field("planes", planes);
  network.ports.resize(std::min(planes, kMostPlanes));
  for (size_t port = 0; port < network.ports.size(); ++port) {
    field(fmt::format("port{}.mac", port), network.ports[port].mac);
    field(fmt::format("port{}.next_hop", port), network.ports[port].next_hop);
  }
  visit(info.connection, field);

  bool has_fabric = info.fabric.has_value();
  field("fabric", has_fabric);
  if (has_fabric && !info.fabric) info.fabric.emplace();
  if (info.fabric) visit(*info.fabric, field);
}

struct Encoder {
  template <typename T>
  void operator()(std::string_view name, const std::optional<T>& value) {
    if (value) (*this)(name, *value);
  }
  template <size_t Size>
  void operator()(std::string_view name, const std::array<uint8_t, Size>& value) {
    text += fmt::format("{}={:02x}\n", name, fmt::join(value, ""));
  }
  template <typename T>
  void operator()(std::string_view name, const T& value) {
    if constexpr (std::is_same_v<T, nanoseconds> || std::is_same_v<T, Picoseconds>) {
      (*this)(name, value.count());
    } else if constexpr (std::is_enum_v<T> || std::is_same_v<T, bool>) {
      (*this)(name, static_cast<uint32_t>(value));
    } else {
      text += fmt::format("{}={}\n", name, value);
    }
  }

  std::string text;
};

template <typename Number, typename... Base>
Number number_of(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base...);
  if (error != std::errc{} || end != text.end()) {
    throw MalformedMessage{fmt::format("'{}' is not a number", text)};
  }
  return number;
}

struct Decoder {
  template <typename T>
  void operator()(std::string_view name, T& value) const {
    if (const auto found = values.find(name); found != values.end()) parse(found->second, value);
  }

  template <typename T>
  static void parse(std::string_view text, std::optional<T>& value) {
    parse(text, value.emplace());
  }
  template <size_t Size>
  static void parse(std::string_view text, std::array<uint8_t, Size>& value) {
    if (text.size() != 2 * Size) throw MalformedMessage{"an address has the wrong length"};
    for (size_t i = 0; i < Size; ++i) value[i] = number_of<uint8_t>(text.substr(2 * i, 2), 16);
  }
  template <typename T>
  static void parse(std::string_view text, T& value) {
    if constexpr (std::is_same_v<T, nanoseconds> || std::is_same_v<T, Picoseconds>) {
      value = T{number_of<int64_t>(text)};
    } else if constexpr (std::is_enum_v<T> || std::is_same_v<T, bool>) {
      value = static_cast<T>(number_of<uint8_t>(text));
    } else {
      value = number_of<T>(text);
    }
  }

  std::map<std::string_view, std::string_view> values;
};

}  // namespace

void RequestParser::feed(std::span<const char> bytes) {
  held_.erase(0, taken_);
  taken_ = 0;
  held_.append(bytes.begin(), bytes.end());
}

std::optional<Request> RequestParser::next() {
  if (held_.size() - taken_ < sizeof(Request)) return std::nullopt;
  Request request;
  std::memcpy(&request, &held_[taken_], sizeof request);
  taken_ += sizeof request;

  if (request.operation < Operation::kOpen || request.operation > Operation::kAgreeFirstPsn) {
    throw MalformedMessage{
        fmt::format("there is no operation {:#x}", static_cast<uint32_t>(request.operation))};
  }
  const bool opens = request.operation <= Operation::kOpenAsController;
  if (opens == opened_) throw MalformedMessage{"a client must open a host once, and first"};
  if (opens && request.length != kVersion) {
    throw MalformedMessage{"the client and the server are of different versions"};
  }
  opened_ = true;
  return request;
}

uint64_t digest(const IpAddress& address) {
  uint64_t sum = 0;
  for (const uint8_t byte : address) sum = sum * 1'000'003 + byte;
  return sum;
}

std::string encode(DeviceInfo info) {
  Encoder encoder;
  visit(info, encoder);
  return encoder.text;
}

DeviceInfo decode_info(std::string_view text) {
  Decoder decoder;
  while (!text.empty()) {
    const size_t end = text.find('\n');
    const size_t equals = text.find('=');
    if (end == std::string_view::npos || equals > end) {
      throw MalformedMessage{"a line is not name=value"};
    }
    decoder.values[text.substr(0, equals)] = text.substr(equals + 1, end - equals - 1);
    text.remove_prefix(end + 1);
  }
  DeviceInfo info;
  visit(info, decoder);
  return info;
}

}  // namespace mrc::protocol
