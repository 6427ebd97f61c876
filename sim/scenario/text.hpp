// Numbers, quantities and addresses, as people write and read them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

/// Stops just past `limit` bytes, so that an endless file can be refused. Throws InputError.
std::string read_text(const std::filesystem::path& path, std::size_t limit);

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
/// The user's text for a message: on one line, and shortened if it is long.
std::string printable(std::string_view text);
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
std::optional<MacAddress> parse_mac(std::string_view text);
std::optional<IpAddress> parse_ip(std::string_view text);

std::string format_size(std::uint64_t bytes);
std::string format_time(Time time);

}  // namespace mrc::sim
