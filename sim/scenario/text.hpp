// Numbers, quantities and addresses, as people write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/kernel/text.hpp"
#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::size_t edit_distance(std::string_view from, std::string_view to);

// Each parser gives nothing for text that is malformed, negative or too large for its type.

/// Decimal, or hexadecimal after "0x".
std::optional<std::uint64_t> parse_integer(std::string_view text);
/// Bytes, bare or with a unit: KB is 10^3 and KiB is 2^10.
std::optional<std::uint64_t> parse_size(std::string_view text);
/// Nanoseconds, bare or with a unit.
std::optional<Time> parse_time(std::string_view text);
/// "0.05" or "5%".
std::optional<double> parse_fraction(std::string_view text);
/// Bytes a second, from "450GB/s" or "3.6Tb/s".
std::optional<double> parse_rate(std::string_view text);
std::optional<MacAddress> parse_mac(std::string_view text);
std::optional<IpAddress> parse_ip(std::string_view text);

}  // namespace mrc::sim
