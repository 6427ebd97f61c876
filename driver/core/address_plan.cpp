// Reads an address plan's file.
#include "mrc/address_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <map>
#include <optional>

#include "driver/core/word_lines.hpp"
#include "driver/core/words.hpp"
#include "mrc/network.hpp"

namespace mrc {
namespace {

constexpr uint32_t kContainerGroups = 8;
constexpr uint32_t kGroupBits = 16;
constexpr uint32_t kIpv6Bits = 128;
constexpr uint32_t kIpv4Bits = 32;
constexpr uint32_t kMostAcceptedBits = 64;

uint32_t usid_in(std::string_view text) {
  const auto usid = number_in(text.substr(text.starts_with("0x") ? 2 : 0), UINT16_MAX, 16);
  if (!usid) throw Error{fmt::format("'{}' is not a hexadecimal number of 16 bits", text)};
  return *usid;
}

/// An IPv4 prefix is held IPv4-mapped.
struct Prefix {
  explicit Prefix(std::string_view text) {
    const Words parts = split_at(text, "/");
    address = parse_ip_address(std::string{parts[0]});
    ipv4 = text.find(':') == std::string_view::npos;
    const uint32_t most = ipv4 ? kIpv4Bits : kIpv6Bits;
    const auto length = parts.size() == 1 ? most : number_in(parts[1], most);
    if (!length || parts.size() > 2) {
      throw Error{fmt::format("the length of '{}' must be from 0 to {}", text, most)};
    }
    bits = kIpv6Bits - most + *length;
    IpAddress cut = address;
    for (uint32_t bit = bits; bit < kIpv6Bits; ++bit) {
      cut[bit / 8] &= static_cast<uint8_t>(~(0x80 >> bit % 8));
    }
    if (cut != address) {
      throw Error{fmt::format("'{}' has bits beyond its length: the prefix is {}/{}", text,
                              format_ip_address(cut), *length)};
    }
  }

  IpAddress address{};
  uint32_t bits = 0;
  bool ipv4 = false;
};

/// Takes a plan's lines: first the settings, and then the routes that depend on them.
class PlanReader {
 public:
  PlanReader() {
    for (uint32_t port = 0; port < layout::PlanArguments::kPlaneBitsCount; ++port) {
      plan_.settings.plane_bits[port] = address_plan::plane_bits(port);
    }
  }

  void take_setting(const Words& words, size_t line) {
    const std::string_view keyword = words[0];
    if (keyword == "route") return;
    if (keyword == "planes") {
      take_planes(words);
    } else if (keyword != "block" && keyword != "accept" && keyword != "uplinks") {
      throw Error{fmt::format("'{}' is not block, uplinks, planes, accept or route", keyword)};
    } else if (words.size() != 2) {
      throw Error{fmt::format("`{}` takes one value, after a space", keyword)};
    } else if (keyword == "uplinks") {
      take_uplinks(words[1]);
    } else {
      take_outer_prefix(Prefix{words[1]}, keyword == "block");
    }
    take_once(std::string{keyword}, line);
  }

  void take_route(const Words& words, size_t line) {
    if (words[0] != "route") return;
    if (!block_) throw Error{"a route needs a line such as `block fcbb:bb00::/32`"};
    const uint32_t first_group = block_->bits / kGroupBits;
    if (words.size() < 3 || words.size() - 2 > kContainerGroups - first_group) {
      throw Error{fmt::format("`route` takes a prefix and 1 to {} uSIDs, between spaces",
                              kContainerGroups - first_group)};
    }
    const Prefix prefix{words[1]};
    layout::RouteRecord route{.shape = {.prefix_bits = prefix.bits}};
    copy_address(prefix.address, route.prefix);
    copy_address(block_->address, route.container);
    uint32_t group = first_group;
    for (const std::string_view usid : std::span{words}.subspan(2)) {
      take_usid(usid, group++, prefix.ipv4 ? kIpv4Bits : kIpv6Bits, route);
    }
    take_once(fmt::format("route {} {}", format_ip_address(prefix.address), prefix.bits), line);
    plan_.routes.push_back(route);
  }

  /// Nothing if there are no routes.
  std::optional<AddressPlan> finish() {
    if (!block_ || plan_.routes.empty()) return std::nullopt;
    const Prefix& accepted = accepted_ ? *accepted_ : *block_;
    copy_address(accepted.address, plan_.settings.outer_prefix);
    plan_.settings.shape.prefix_bits = accepted.bits;
    return plan_;
  }

 private:
  void take_once(const std::string& subject, size_t line) {
    const auto [first, added] = lines_.try_emplace(subject, line);
    if (!added) throw Error{fmt::format("line {} gives this already", first->second)};
  }

  void take_uplinks(std::string_view text) {
    plan_.settings.shape.uplinks = number_in(text, address_plan::kIndexCount).value_or(0);
    if (plan_.settings.shape.uplinks != 0) return;
    throw Error{
        fmt::format("a leaf has 1 to {} uplinks, not '{}'", address_plan::kIndexCount, text)};
  }

  void take_planes(const Words& words) {
    auto& bits = plan_.settings.plane_bits;
    if (words.size() < 2 || words.size() - 1 > std::size(bits)) {
      throw Error{fmt::format("`planes` takes a value for each port, 1 to {}", std::size(bits))};
    }
    std::ranges::fill(bits, 0);
    std::ranges::transform(std::span{words}.subspan(1), bits, usid_in);
  }

  void take_outer_prefix(const Prefix& prefix, bool is_block) {
    if (prefix.bits > kMostAcceptedBits) {
      throw Error{"it must be an IPv6 prefix of at most 64 bits, such as fcbb:bb00::/32"};
    }
    if (is_block && prefix.bits % kGroupBits != 0) {
      throw Error{"the block's length must be a multiple of 16"};
    }
    (is_block ? block_ : accepted_) = prefix;
  }

  /// The NIC ORs the parts together, so they add up only if no two can have the same bit.
  void take_usid(std::string_view text, uint32_t group, uint32_t address_bits,
                 layout::RouteRecord& route) const {
    const Words parts = split_at(text, "+");
    uint32_t used = usid_in(parts[0]);
    route.container[group / 2] |= used << (group % 2 == 0 ? kGroupBits : 0);
    for (const std::string_view part : std::span{parts}.subspan(1)) {
      const uint32_t bits = take_part(part, group, address_bits, route);
      if ((used & bits) != 0) {
        throw Error{fmt::format("in '{}', {} needs the bits {:04x}, and the rest uses some of them",
                                text, part, bits)};
      }
      used |= bits;
    }
    if (used == 0) throw Error{"a uSID of 0 would end the route"};
  }

  /// Returns the bits that the part may set.
  uint32_t take_part(std::string_view part, uint32_t group, uint32_t address_bits,
                     layout::RouteRecord& route) const {
    if (part == "uplink") {
      const uint32_t uplinks = plan_.settings.shape.uplinks;
      if (uplinks == 0) throw Error{"+uplink needs a line such as `uplinks 4`"};
      route.shape.uplink_groups |= 1U << group;
      return std::bit_ceil(uplinks) - 1;
    }
    if (part == "plane") {
      route.shape.plane_groups |= 1U << group;
      uint32_t bits = 0;
      for (const uint32_t of_port : plan_.settings.plane_bits) bits |= of_port;
      return bits;
    }
    if (route.second_field.width != 0 && part.starts_with("peer")) {
      throw Error{"a route can take only two fields from the peer's address"};
    }
    layout::AddressField& field =
        route.first_field.width == 0 ? route.first_field : route.second_field;
    field = field_in(part, group, address_bits);
    return (1U << field.width) - 1;
  }

  static layout::AddressField field_in(std::string_view part, uint32_t group,
                                       uint32_t address_bits) {
    const Words words = split_at(part, "[:]");
    if (words.size() != 4 || part != fmt::format("peer[{}:{}]", words[1], words[2])) {
      throw Error{fmt::format("'+{}' is not +plane, +uplink or +peer[HIGH:LOW]", part)};
    }
    const auto high = number_in(words[1], address_bits - 1);
    const auto low = number_in(words[2], address_bits - 1);
    if (!high || !low || *high < *low || *high - *low >= kGroupBits) {
      throw Error{fmt::format("'{}' must name 1 to 16 of the bits from {} down to 0", part,
                              address_bits - 1)};
    }
    return {.width = *high - *low + 1, .lowest = *low, .group = group};
  }

  AddressPlan plan_;
  std::optional<Prefix> block_;
  std::optional<Prefix> accepted_;
  std::map<std::string, size_t> lines_;
};

}  // namespace

AddressPlan AddressPlan::parse(std::string_view text, std::string_view name) {
  const std::string lower = lower_case(text);
  PlanReader reader;
  for (const auto pass : {&PlanReader::take_setting, &PlanReader::take_route}) {
    for_each_line(lower, name, std::bind_front(pass, &reader));
  }
  if (std::optional<AddressPlan> plan = reader.finish()) return *plan;
  throw Error{fmt::format("{}: the plan has no `route` line", name)};
}

AddressPlan AddressPlan::read(const std::string& path) {
  return parse(read_small_file(path, "an address plan"), path);
}

}  // namespace mrc
