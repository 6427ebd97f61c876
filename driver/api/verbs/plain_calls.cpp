// libibverbs' calls that take no device or object. They answer as the real library does.
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>

#include "driver/api/guard.hpp"

namespace {

template <typename Enum, size_t Count>
const char* text_of(const Enum& value, const std::array<const char*, Count>& texts) {
  const uint32_t number = mrc::api::number_in(value);
  return number < Count ? texts[number] : "unknown";
}

struct LinkRate {
  int multiple = -1;  // Of 2.5 Gb/s.
  int mbps = -1;
};

/// By ibv_rate.
constexpr std::array<LinkRate, 25> kLinkRates{{{},
                                               {},
                                               {1, 2500},
                                               {4, 10'000},
                                               {12, 30'000},
                                               {2, 5000},
                                               {8, 20'000},
                                               {16, 40'000},
                                               {24, 60'000},
                                               {32, 80'000},
                                               {48, 120'000},
                                               {-1, 14'062},
                                               {-1, 56'250},
                                               {-1, 112'500},
                                               {-1, 168'750},
                                               {-1, 25'781},
                                               {-1, 103'125},
                                               {-1, 206'250},
                                               {-1, 309'375},
                                               {11, 28'125},
                                               {20, 53'125},
                                               {160, 425'000},
                                               {240, 637'500},
                                               {320, 850'000},
                                               {480, 1'275'000}}};

LinkRate link_rate(const ibv_rate& rate) {
  const uint32_t number = mrc::api::number_in(rate);
  return number < kLinkRates.size() ? kLinkRates[number] : LinkRate{};
}

ibv_rate rate_with(int LinkRate::*unit, int value) {
  const auto* const found = std::ranges::find(kLinkRates, value, unit);
  return found == kLinkRates.end() ? IBV_RATE_MAX
                                   : static_cast<ibv_rate>(found - kLinkRates.begin());
}

}  // namespace

const char* ibv_wc_status_str(ibv_wc_status status) {
  static constexpr std::array kTexts{"success",
                                     "local length error",
                                     "local QP operation error",
                                     "local EE context operation error",
                                     "local protection error",
                                     "Work Request Flushed Error",
                                     "memory management operation error",
                                     "bad response error",
                                     "local access error",
                                     "remote invalid request error",
                                     "remote access error",
                                     "remote operation error",
                                     "transport retry counter exceeded",
                                     "RNR retry counter exceeded",
                                     "local RDD violation error",
                                     "remote invalid RD request",
                                     "aborted error",
                                     "invalid EE context number",
                                     "invalid EE context state",
                                     "fatal error",
                                     "response timeout error",
                                     "general error",
                                     "TM error",
                                     "TM software rendezvous"};
  return text_of(status, kTexts);
}

const char* ibv_event_type_str(ibv_event_type event) {
  static constexpr std::array kTexts{"CQ error",
                                     "local work queue catastrophic error",
                                     "invalid request local work queue error",
                                     "local access violation work queue error",
                                     "communication established",
                                     "send queue drained",
                                     "path migrated",
                                     "path migration request error",
                                     "local catastrophic error",
                                     "port active",
                                     "port error",
                                     "LID change",
                                     "P_Key change",
                                     "SM change",
                                     "SRQ catastrophic error",
                                     "SRQ limit reached",
                                     "last WQE reached",
                                     "client reregistration",
                                     "GID table change",
                                     "WQ fatal"};
  return text_of(event, kTexts);
}

const char* ibv_node_type_str(ibv_node_type node_type) {
  static constexpr std::array kTexts{"unknown",           "InfiniBand channel adapter",
                                     "InfiniBand switch", "InfiniBand router",
                                     "iWARP NIC",         "usNIC",
                                     "usNIC UDP",         "unspecified"};
  return text_of(node_type, kTexts);
}

const char* ibv_port_state_str(ibv_port_state port_state) {
  static constexpr std::array kTexts{"no state change (NOP)", "down", "init", "armed", "active",
                                     "active defer"};
  return text_of(port_state, kTexts);
}

int ibv_rate_to_mult(ibv_rate rate) { return link_rate(rate).multiple; }
int ibv_rate_to_mbps(ibv_rate rate) { return link_rate(rate).mbps; }
ibv_rate mult_to_ibv_rate(int mult) { return rate_with(&LinkRate::multiple, mult); }
ibv_rate mbps_to_ibv_rate(int mbps) { return rate_with(&LinkRate::mbps, mbps); }

// The NIC reaches memory through the process's own addresses, so a fork takes nothing from it.
int ibv_fork_init() { return 0; }
ibv_fork_status ibv_is_fork_initialized() { return IBV_FORK_UNNEEDED; }

// The header does not declare the rest, which are for rdma-core's other libraries.
extern "C" {

int ibv_dontfork_range(void* /*base*/, size_t /*size*/) { return 0; }
int ibv_dofork_range(void* /*base*/, size_t /*size*/) { return 0; }

const char* ibv_get_sysfs_path() { return "/sys"; }

/// Gives the length of the text, which loses its newline and gains a NUL, or -1.
int ibv_read_sysfs_file(const char* folder, const char* file, char* text, size_t size) {
  std::array<char, PATH_MAX> path;
  std::snprintf(path.data(), path.size(), "%s/%s", folder, file);
  const int fd = open(path.data(), O_RDONLY | O_CLOEXEC);
  if (fd < 0) return -1;
  ssize_t length = read(fd, text, size);
  close(fd);
  if (length < 0) return -1;
  if (length > 0 && text[length - 1] == '\n') --length;
  if (static_cast<size_t>(length) == size) {
    errno = EOVERFLOW;
    return -1;
  }
  text[length] = '\0';
  return static_cast<int>(length);
}
}
