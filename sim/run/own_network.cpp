#include "sim/run/own_network.hpp"

#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <fstream>

namespace mrc::sim {
namespace {

/// It gives the right to make a network. The user and the group keep their numbers.
bool enter_own_user_namespace() {
  const uid_t user = geteuid();
  const gid_t group = getegid();
  if (unshare(CLONE_NEWUSER) != 0) return false;
  std::ofstream{"/proc/self/setgroups"} << "deny";
  std::ofstream{"/proc/self/uid_map"} << user << ' ' << user << " 1";
  std::ofstream{"/proc/self/gid_map"} << group << ' ' << group << " 1";
  return true;
}

}  // namespace

bool enter_own_network() {
  if (unshare(CLONE_NEWNET) != 0 && (!enter_own_user_namespace() || unshare(CLONE_NEWNET) != 0)) {
    return false;
  }
  ifreq loopback{.ifr_ifrn = {"lo"}};
  loopback.ifr_flags = IFF_UP;
  const int handle = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  const bool is_up = ioctl(handle, SIOCSIFFLAGS, &loopback) == 0;
  close(handle);
  return is_up;
}

}  // namespace mrc::sim
