#include "driver/core/port_config.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <span>

#include "mrc/error.hpp"

namespace mrc {
namespace {

std::optional<MacAddress> mac_in(std::string_view text) {
  MacAddress mac{};
  if (text.size() != 3 * mac.size() - 1) return std::nullopt;
  for (size_t i = 0; i < mac.size(); ++i) {
    const char* const pair = &text[3 * i];
    if (std::from_chars(pair, pair + 2, mac[i], 16).ptr != pair + 2) return std::nullopt;
    if (i != 0 && pair[-1] != ':' && pair[-1] != '-') return std::nullopt;
  }
  return mac;
}

}  // namespace

MacAddress parse_mac_address(std::string_view text) {
  if (const std::optional<MacAddress> mac = mac_in(text)) return *mac;
  throw Error{fmt::format("'{}' is not a MAC address", text)};
}

PortConfig port_towards(std::string_view next_hop, const IpAddress& address, size_t port) {
  // Locally administered, and as distinct as the ends of the NICs' addresses.
  PortConfig config{.mac = {2, static_cast<uint8_t>(port)}};
  std::ranges::copy(std::span{address}.last<4>(), config.mac.begin() + 2);
  if (const std::optional<MacAddress> mac = mac_in(next_hop)) {
    config.next_hop = *mac;
  } else {
    config.next_hop_address = parse_ip_address(std::string{next_hop});
  }
  return config;
}

}  // namespace mrc
