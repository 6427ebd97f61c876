#include "sim/scenario/text.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numeric>
#include <span>

namespace mrc::sim {
namespace {

struct Unit {
  std::string_view name;  ///< In lower case.
  double scale;
};

constexpr std::array<Unit, 12> kSizeUnits{{{"", 1},
                                           {"b", 1},
                                           {"byte", 1},
                                           {"bytes", 1},
                                           {"kb", 1e3},
                                           {"mb", 1e6},
                                           {"gb", 1e9},
                                           {"tb", 1e12},
                                           {"kib", 0x1p10},
                                           {"mib", 0x1p20},
                                           {"gib", 0x1p30},
                                           {"tib", 0x1p40}}};

// Micro is also written with the micro sign, and with Greek mu in either case.
constexpr std::array<Unit, 9> kTimeUnits{{{"", 1e3},
                                          {"ps", 1},
                                          {"ns", 1e3},
                                          {"us", 1e6},
                                          {"\u00b5s", 1e6},
                                          {"\u03bcs", 1e6},
                                          {"\u039cs", 1e6},
                                          {"ms", 1e9},
                                          {"s", 1e12}}};

constexpr std::array<Unit, 2> kFractionUnits{{{"", 1}, {"%", 0.01}}};

// Rates are quoted in bits as often as in bytes, so here the case of the B counts.
constexpr std::array<Unit, 4> kRateUnits{
    {{"B/s", 1}, {"b/s", 0.125}, {"bit/s", 0.125}, {"bps", 0.125}}};
constexpr std::array<Unit, 4> kPrefixes{{{"m", 1e6}, {"g", 1e9}, {"t", 1e12}, {"gi", 0x1p30}}};

// No-break spaces come with text that was pasted from a document.
constexpr std::array<std::string_view, 6> kSpaces{" ", "\t", "\r", "\n", "\u00a0", "\u202f"};

constexpr double kTooLarge = 0x1p63;

struct Quantity {
  double number = 0;
  double scale = 1;

  [[nodiscard]] double value() const { return number * scale; }
};

/// Lower case, and without the plus sign and digit separators that TOML allows in a number.
std::string plain_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  std::string plain = lower_case(text);
  std::erase(plain, '_');
  return plain;
}

std::optional<std::uint64_t> parse_digits(std::string_view text, int base) {
  std::uint64_t number = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (error != std::errc{} || rest != text.data() + text.size()) return std::nullopt;
  return number;
}

std::optional<Quantity> parse_quantity(std::string_view text, std::span<const Unit> units) {
  const std::string plain = plain_number(text);
  const char* end = plain.data() + plain.size();
  double number = 0;
  const auto [rest, error] = std::from_chars(plain.data(), end, number);
  if (error != std::errc{} || !std::isfinite(number) || number < 0) return std::nullopt;

  const auto unit = std::ranges::find(units, trim({rest, end}), &Unit::name);
  if (unit == units.end() || number * unit->scale >= kTooLarge) return std::nullopt;
  return Quantity{number, unit->scale};
}

}  // namespace

std::string_view trim(std::string_view text) {
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : kSpaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower{text};
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (;;) {
    const std::size_t end = text.find(separator);
    parts.push_back(text.substr(0, end));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

std::optional<std::uint64_t> parse_integer(std::string_view text) {
  const std::string plain = plain_number(text);
  if (plain.starts_with("0x")) return parse_digits(std::string_view{plain}.substr(2), 16);
  if (const auto number = parse_digits(plain, 10)) return number;

  // "4.0" and "1e6" are whole numbers too, as far as a double holds them exactly.
  constexpr std::array<Unit, 1> kNoUnit{{{"", 1}}};
  const auto real = parse_quantity(plain, kNoUnit);
  if (!real || real->number != std::floor(real->number) || real->number > 0x1p53) {
    return std::nullopt;
  }
  return static_cast<std::uint64_t>(real->number);
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  if (const auto bytes = parse_integer(text)) return bytes;
  const auto size = parse_quantity(text, kSizeUnits);
  if (!size || (size->scale == 1 && size->number != std::floor(size->number))) return std::nullopt;
  return static_cast<std::uint64_t>(std::llround(size->value()));
}

std::optional<Time> parse_time(std::string_view text) {
  const auto time = parse_quantity(text, kTimeUnits);
  if (!time) return std::nullopt;
  return std::llround(time->value());
}

std::optional<double> parse_fraction(std::string_view text) {
  const auto fraction = parse_quantity(text, kFractionUnits);
  if (!fraction) return std::nullopt;
  // Dividing makes "35%" the very same double as "0.35".
  return fraction->scale == 1 ? fraction->number : fraction->number / 100;
}

std::optional<double> parse_rate(std::string_view text) {
  text = trim(text);
  for (const Unit& unit : kRateUnits) {
    if (!text.ends_with(unit.name)) continue;
    const std::string_view amount = text.substr(0, text.size() - unit.name.size());
    const auto rate = parse_quantity(amount, kPrefixes);
    // One who writes "gb/s" may mean either.
    if (rate && amount != lower_case(amount)) return rate->value() * unit.scale;
  }
  return std::nullopt;
}

std::optional<MacAddress> parse_mac(std::string_view text) {
  text = trim(text);
  const auto parts = split(text, text.find('-') == std::string_view::npos ? ':' : '-');
  MacAddress mac{};
  if (parts.size() != mac.size()) return std::nullopt;
  for (std::size_t i = 0; i < mac.size(); ++i) {
    const auto byte = parse_digits(parts[i], 16);
    if (!byte || parts[i].size() > 2) return std::nullopt;
    mac[i] = static_cast<std::uint8_t>(*byte);
  }
  return mac;
}

std::optional<IpAddress> parse_ip(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) return std::nullopt;
  const std::string spelled{trim(text)};
  IpAddress address{};
  if (inet_pton(AF_INET6, spelled.c_str(), address.data()) == 1) return address;
  address = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  if (inet_pton(AF_INET, spelled.c_str(), &address[12]) != 1) return std::nullopt;
  return address;
}

}  // namespace mrc::sim
