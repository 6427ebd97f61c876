// Reads the file that tells a card its place in the network.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <filesystem>
#include <map>

#include "driver/core/port_config.hpp"
#include "driver/core/word_lines.hpp"
#include "mrc/error.hpp"
#include "mrc/vfio_device.hpp"

namespace mrc {
namespace {

class SettingsReader {
 public:
  explicit SettingsReader(std::filesystem::path path) : path_{std::move(path)} {}

  void take(const Words& words, size_t line) {
    const std::string keyword = lower_case(words[0]);
    values_ = {words.begin() + 1, words.end()};
    take_values(keyword);
    if (const auto [earlier, fresh] = lines_.emplace(keyword, line); !fresh) {
      throw Error{fmt::format("`{}` is on line {} already", keyword, earlier->second)};
    }
  }

  DeviceInfo finish() {
    if (!lines_.contains("address")) refuse("there is no line such as `address fd00::1`");
    if (next_hops_.empty()) refuse("there is no `next-hop` line, with an address for each port");
    if (!macs_.empty() && macs_.size() != next_hops_.size()) {
      refuse("`mac` and `next-hop` must have as many addresses, one for each port");
    }
    for (size_t port = 0; port < next_hops_.size(); ++port) {
      PortConfig config = port_towards(next_hops_[port], info_.address(), port);
      if (!macs_.empty()) config.mac = macs_[port];
      info_.network.ports.push_back(config);
    }
    info_.connection.routing =
        routing_.value_or(info_.network.plan ? Routing::kSrv6 : Routing::kEcmp);
    return info_;
  }

 private:
  void take_values(const std::string& keyword) {
    constexpr uint32_t kLongestRoundTripNs = 1'000'000'000;
    if (keyword == "address") {
      take_addresses();
    } else if (keyword == "next-hop") {
      next_hops_ = one_for_each_port();
      for (const std::string_view next_hop : next_hops_) port_towards(next_hop, {}, 0);
    } else if (keyword == "mac") {
      for (const std::string_view mac : one_for_each_port())
        macs_.push_back(parse_mac_address(mac));
    } else if (keyword == "plan") {
      info_.network.plan = AddressPlan::read(path_.parent_path() / only_value());
    } else if (keyword == "routing") {
      take_routing(lower_case(only_value()));
    } else if (keyword == "uplinks") {
      info_.network.uplinks = number_from(1, address_plan::kIndexCount);
    } else if (keyword == "udp-port") {
      info_.network.options.udp_port = number_from(1, UINT16_MAX);
    } else if (keyword == "mtu") {
      info_.connection.mtu = number_from(256, 4096);
      if (!std::has_single_bit(info_.connection.mtu)) throw Error{"the MTU is not a power of two"};
    } else if (keyword == "base-rtt-ns") {
      info_.connection.base_rtt = std::chrono::nanoseconds{number_from(1, kLongestRoundTripNs)};
    } else {
      throw Error{
          fmt::format("'{}' is not address, next-hop, mac, plan, routing, uplinks, udp-port, mtu "
                      "or base-rtt-ns",
                      keyword)};
    }
  }

  // The first is the one that peers are told.
  void take_addresses() {
    std::map<uint32_t, IpAddress> by_version;
    for (const std::string_view text : values_) {
      const IpAddress address = parse_ip_address(std::string{text});
      const uint32_t version = unmap_ipv4(address) ? 4 : 6;
      if (by_version.empty()) info_.ip_version = version;
      by_version.emplace(version, address);
    }
    if (values_.empty() || by_version.size() != values_.size()) {
      throw Error{"`address` takes an IPv6 address, an IPv4 address, or one of each"};
    }
    info_.network.address = by_version[6];
    info_.network.ipv4_address = unmap_ipv4(by_version[4]).value_or(0);
  }

  void take_routing(const std::string& name) {
    constexpr std::array<std::string_view, 4> kNames{"ecmp", "structured", "srv6", "srv6-srh"};
    const auto* const found = std::ranges::find(kNames, name);
    if (found == kNames.end()) {
      throw Error{fmt::format("'{}' is not ecmp, structured, srv6 or srv6-srh", name)};
    }
    routing_ = static_cast<Routing>(found - kNames.begin());
  }

  [[nodiscard]] Words one_for_each_port() const {
    if (!values_.empty() && values_.size() <= layout::kControlPortCount) return values_;
    throw Error{
        fmt::format("it takes 1 to {} addresses, between spaces", layout::kControlPortCount)};
  }

  [[nodiscard]] std::string_view only_value() const {
    if (values_.size() != 1) throw Error{"it takes one value, after a space"};
    return values_[0];
  }

  [[nodiscard]] uint32_t number_from(uint32_t least, uint32_t most) const {
    const std::optional<uint32_t> number = number_in(only_value(), most);
    if (number >= least) return *number;
    throw Error{fmt::format("'{}' is not a number from {} to {}", only_value(), least, most)};
  }

  [[noreturn]] void refuse(std::string_view why) const {
    throw Error{fmt::format("{}: {}", path_.native(), why)};
  }

  std::filesystem::path path_;
  DeviceInfo info_;
  std::map<std::string, size_t> lines_;  // By keyword.
  Words values_;                         // Of the line in hand.
  Words next_hops_;
  std::vector<MacAddress> macs_;
  std::optional<Routing> routing_;
};

}  // namespace

DeviceInfo read_settings(const std::string& path) {
  const std::string text = read_small_file(path, "a file of settings");
  SettingsReader reader{path};
  for_each_line(text, path, [&](const Words& words, size_t line) { reader.take(words, line); });
  return reader.finish();
}

}  // namespace mrc
