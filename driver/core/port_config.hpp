// A port's addresses, from the words in which a user gives them.
#pragma once

#include <cstddef>
#include <string_view>

#include "mrc/network.hpp"

namespace mrc {

/// Six pairs of digits, between colons or hyphens. Throws Error for anything else.
MacAddress parse_mac_address(std::string_view text);

/// `next_hop` is an IP or MAC address. The port's own MAC address is made from the NIC's `address`.
PortConfig port_towards(std::string_view next_hop, const IpAddress& address, size_t port);

}  // namespace mrc
