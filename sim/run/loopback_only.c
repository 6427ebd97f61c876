/* Preloaded into perftest's server, which listens on every address whatever --source_ip says. */
#define _DEFAULT_SOURCE

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int fd, const struct sockaddr* address, socklen_t size) {
  struct sockaddr_in ipv4;
  struct sockaddr_in6 ipv6;
  if (address->sa_family == AF_INET) {
    ipv4 = *(const struct sockaddr_in*)address;
    ipv4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    address = (const struct sockaddr*)&ipv4;
  } else if (address->sa_family == AF_INET6) {
    ipv6 = *(const struct sockaddr_in6*)address;
    ipv6.sin6_addr = in6addr_loopback;
    address = (const struct sockaddr*)&ipv6;
  }
  return (int)syscall(SYS_bind, fd, address, size);
}
