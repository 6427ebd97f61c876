#include "sim/network/tap/tap_interface.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <unistd.h>

// These must follow net/if.h.
#include <linux/if_tun.h>
#include <linux/rtnetlink.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <optional>
#include <system_error>
#include <utility>

#include "sim/kernel/input_error.hpp"
#include "sim/kernel/text.hpp"

namespace mrc::sim {
namespace {

using protocol::Descriptor;

constexpr const char* kTunDevice = "/dev/net/tun";
constexpr size_t kShortestTapFrame = 60;
/// The largest MTU, with an Ethernet header and a VLAN tag.
constexpr size_t kLongestTapFrame = 65'535 + 18;

// The kernel would take a name with % for a pattern.
void check_name(const std::string& name) {
  const auto is_allowed = [](char letter) {
    return letter > ' ' && letter <= '~' && letter != '/' && letter != ':' && letter != '%';
  };
  if (!name.empty() && name.size() < IFNAMSIZ && name != "." && name != ".." &&
      std::ranges::all_of(name, is_allowed)) {
    return;
  }
  throw InputError{fmt::format(
      "--tap: '{}' cannot name an interface: use 1 to {} letters, digits or hyphens, as in tap0",
      printable(name), IFNAMSIZ - 1)};
}

Descriptor open_tun_device() {
  Descriptor device{open(kTunDevice, O_RDWR | O_NONBLOCK | O_CLOEXEC)};
  if (device) return device;
  const int error = errno;
  const char* const cure =
      error == EACCES ? "Run as root, or let users open it with `sudo chmod 666 /dev/net/tun`."
                      : "Run `sudo modprobe tun`, or give a container `--device /dev/net/tun`.";
  throw InputError{
      fmt::format("--tap: cannot open {}: {}. {}", kTunDevice, std::strerror(error), cure)};
}

std::string why_not_attached(const std::string& name, bool exists, int error) {
  const std::string make = fmt::format("`sudo ip tuntap add {} mode tap user $USER`", name);
  if (error == EPERM && exists) {
    return fmt::format("it belongs to another user. Run as root, or delete it and run {}.", make);
  }
  if (error == EPERM) {
    return fmt::format(
        "making an interface needs CAP_NET_ADMIN. Make it first with {} and `sudo ip link set {} "
        "up`, or work in a network of your own, under `unshare -rn`.",
        make, name);
  }
  if (error == EBUSY) return "another program has it open. End that one, or choose another name.";
  if (error == EINVAL && exists) {
    return fmt::format(
        "it is not a TAP interface with one queue. Choose a new name, and to reach {0}, put both "
        "on a bridge with `ip link set {0} master BRIDGE`.",
        name);
  }
  return std::strerror(error);
}

/// Nothing if the interface has left this namespace, or the call fails. It may have a new name.
std::optional<ifreq> ask(const Descriptor& control, unsigned index, unsigned long call,
                         ifreq request = {}) {
  ifreq named{};
  named.ifr_ifindex = static_cast<int>(index);
  if (ioctl(control.get(), SIOCGIFNAME, &named) != 0) return std::nullopt;
  std::ranges::copy(named.ifr_name, request.ifr_name);
  return ioctl(control.get(), call, &request) == 0 ? std::optional{request} : std::nullopt;
}

}  // namespace

TapInterface::TapInterface(std::string name) : name_{std::move(name)}, buffer_(kLongestTapFrame) {
  check_name(name_);
  device_ = open_tun_device();
  made_ = if_nametoindex(name_.c_str()) == 0;
  ifreq request{};
  name_.copy(request.ifr_name, IFNAMSIZ - 1);
  request.ifr_flags = IFF_TAP | IFF_NO_PI;
  if (ioctl(fd(), TUNSETIFF, &request) != 0) {
    throw InputError{fmt::format("--tap {}: {}", name_, why_not_attached(name_, !made_, errno))};
  }
  index_ = if_nametoindex(name_.c_str());
  control_ = Descriptor{socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  if (std::optional<ifreq> state = ask(control_, index_, SIOCGIFFLAGS)) {
    state->ifr_flags |= IFF_UP;
    ask(control_, index_, SIOCSIFFLAGS, *state);
  }
}

std::vector<TapInterface> TapInterface::open_all(std::span<const std::string> names) {
  std::vector<TapInterface> taps;
  for (const std::string& name : names) {
    if (std::ranges::count(names, name) > 1) {
      throw InputError{
          fmt::format("--tap: '{}' comes twice, but each port needs an interface of "
                      "its own",
                      printable(name))};
    }
    taps.emplace_back(name);
  }
  return taps;
}

bool TapInterface::up() const {
  const std::optional<ifreq> state = ask(control_, index_, SIOCGIFFLAGS);
  return device_ && (!state || (state->ifr_flags & IFF_UP) != 0);
}

uint32_t TapInterface::mtu() const {
  constexpr uint32_t kEthernetMtu = 1500;
  const std::optional<ifreq> state = ask(control_, index_, SIOCGIFMTU);
  return state ? state->ifr_mtu : kEthernetMtu;
}

bool TapInterface::raise_mtu(uint32_t bytes) {
  ifreq request{};
  request.ifr_mtu = static_cast<int>(bytes);
  return made_ && ask(control_, index_, SIOCSIFMTU, request);
}

std::span<const uint8_t> TapInterface::read() {
  if (!device_) return {};
  std::fill_n(buffer_.begin(), kShortestTapFrame, 0);
  const ssize_t bytes = ::read(fd(), buffer_.data(), buffer_.size());
  if (bytes < 0 && errno == EBADFD) device_ = {};
  if (bytes <= 0) return {};
  return {buffer_.data(), std::clamp<size_t>(bytes, kShortestTapFrame, buffer_.size())};
}

void TapInterface::write(std::span<const uint8_t> frame) {
  [[maybe_unused]] const ssize_t written = ::write(fd(), frame.data(), frame.size());
}

InterfaceWatch::InterfaceWatch()
    : socket_{socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_ROUTE)} {
  const sockaddr_nl groups{.nl_family = AF_NETLINK,
                           .nl_groups = RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR};
  if (!socket_ || bind(fd(), reinterpret_cast<const sockaddr*>(&groups), sizeof groups) != 0) {
    throw std::system_error{errno, std::generic_category(), "cannot watch the network interfaces"};
  }
}

bool InterfaceWatch::changed() {
  bool any = false;
  while (recv(fd(), nullptr, 0, MSG_TRUNC) > 0 || errno == ENOBUFS) {
    any = true;
    errno = 0;
  }
  return any;
}

}  // namespace mrc::sim
