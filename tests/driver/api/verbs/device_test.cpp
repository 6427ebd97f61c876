// What verbs shows of the device: its identity, its ports and its GIDs.
#include <fcntl.h>

#include "mrc/driver.hpp"
#include "mrc/gid.hpp"
#include "mrc/unix_socket.hpp"
#include "tests/driver/api/host.hpp"

// Newer than the header.
extern "C" int speed_of_port(ibv_context*, uint32_t, uint64_t*) __asm__("ibv_query_port_speed");

namespace mrc::test {
namespace {

class VerbsDevice : public Api {
 protected:
  void TearDown() override {
    unsetenv("MRC_ONE_PORT");
    Api::TearDown();
  }

  /// With its speed in Mb/s.
  static std::pair<ibv_port_state, uint64_t> port_state(const Host& host, uint8_t port) {
    ibv_port_attr attr{};
    uint64_t speed = 0;
    must(ibv_query_port(host.verbs, port, &attr) == 0 &&
         speed_of_port(host.verbs, port, &speed) == 0);
    return {attr.state, 100 * speed};
  }
};

TEST_F(VerbsDevice, ExtendedQueriesFillAStructureOfAnySize) {
  start(kTinyNics);
  const Host host{0};
  struct {
    ibv_device_attr_ex known;
    uint64_t newer = 1;
  } longer;
  verbs_context* const calls = must(verbs_get_ctx(host.verbs));
  ASSERT_EQ(calls->query_device_ex(host.verbs, nullptr, &longer.known, sizeof longer), 0);
  EXPECT_EQ(longer.newer, 0U);
  EXPECT_EQ(longer.known.phys_port_cnt_ex, 2U);
  EXPECT_EQ(longer.known.orig_attr.vendor_id >> 16, 2U);  // Local, and so nobody's.
  EXPECT_NE(longer.known.orig_attr.vendor_part_id, 0U);

  ibv_device_attr_ex shorter{.phys_port_cnt_ex = 99};
  ASSERT_EQ(calls->query_device_ex(host.verbs, nullptr, &shorter, sizeof shorter.orig_attr), 0);
  EXPECT_EQ(shorter.phys_port_cnt_ex, 99U);
  EXPECT_ERRNO(calls->query_device_ex(host.verbs, nullptr, &shorter, 8), EINVAL);

  EXPECT_EQ(port_state(host, 2), std::pair(IBV_PORT_ACTIVE, uint64_t{1000}));
  EXPECT_ERRNO(speed_of_port(host.verbs, 3, &longer.newer), EINVAL);
}

TEST_F(VerbsDevice, ItsDescriptorCanBeDuplicatedAndThenTheImportIsRefused) {
  start(kTinyNics);
  int original = -1;
  {
    const Host host{0};
    original = host.verbs->cmd_fd;
    EXPECT_EQ(fcntl(original, F_GETFD), FD_CLOEXEC);
    const protocol::Descriptor copy{dup(original)};
    ASSERT_GE(copy.get(), 0);
    EXPECT_FAILS(ibv_import_device(copy.get()), nullptr, EOPNOTSUPP);
    EXPECT_FAILS(::write(copy.get(), "a command", 8), -1, EBADF);
  }
  EXPECT_FAILS(fcntl(original, F_GETFD), -1, EBADF);
}

TEST_F(VerbsDevice, OnePortHasThePlanesSpeedAndIsUpWhileAnyIs) {
  start(kTinyNics);
  setenv("MRC_ONE_PORT", "1", 1);
  const Host host{0};
  ibv_device_attr device{};
  ibv_port_attr port{};
  std::array<ibv_gid_entry, 8> gids{};
  ASSERT_EQ(ibv_query_device(host.verbs, &device), 0);
  EXPECT_EQ(device.phys_port_cnt, 1);
  EXPECT_ERRNO(ibv_query_port(host.verbs, 2, &port), EINVAL);
  EXPECT_EQ(ibv_query_gid_table(host.verbs, gids.data(), gids.size(), 0), 4);

  EXPECT_EQ(port_state(host, 1), std::pair(IBV_PORT_ACTIVE, uint64_t{2000}));
  SocketDevice controller{socket(), 0};
  Nic nic{controller};
  nic.disable_port(0);
  EXPECT_EQ(port_state(host, 1), std::pair(IBV_PORT_ACTIVE, uint64_t{1000}));
  nic.disable_port(1);
  EXPECT_EQ(port_state(host, 1), std::pair(IBV_PORT_DOWN, uint64_t{0}));
}

TEST_F(VerbsDevice, OnePortFailsWithItsLastLinkAndReturnsWithItsFirst) {
  const auto outage = [](const char* rest) {
    return std::string{"[[fault]]\nkind = 'down'\nhost = 0\n"} + rest;
  };
  start(kTinyNics + outage("plane = 0\nat = '100us'\nuntil = '300us'\n") +
        outage("plane = 1\nat = '200us'\nuntil = '400us'\n"));
  setenv("MRC_ONE_PORT", "1", 1);
  const Host watcher{0};
  const Host a{1};
  const Host b{2};
  const Link link{a, b};
  for (uint64_t now = 0; now < 500'000; must(mrc_ext_simulated_time(a.verbs, &now) == 0)) {
    must(Write{a, b, 16'384}.post(link.from) == 0 && completion(a.cq).status == IBV_WC_SUCCESS);
  }
  for (const ibv_event_type type : {IBV_EVENT_PORT_ERR, IBV_EVENT_PORT_ACTIVE}) {
    const mrc_async_event event = watcher.next_event();
    EXPECT_EQ(std::pair(event.event_type, event.element.port_num), std::pair(type, 1));
  }
  EXPECT_FALSE(readable(watcher.async_fd(), 200));
}

TEST_F(VerbsDevice, OnlyAnAddressWithAnEmptyLowHalfDiffersFromItsGid) {
  start();
  const auto gid_on = [](int number) { return std::to_array(Host{number}.gid.raw); };
  EXPECT_EQ(gid_on(0), parse_ip_address("fd00:6d72:6300:0:6d72:6300::"));
  EXPECT_EQ(gid_on(1), parse_ip_address("fd00:6d72:6300::1"));
  for (const char* text : {"fd00:6d72:6300::", "fd00:6d72:6300::1000", "10.0.0.0"}) {
    const IpAddress address = parse_ip_address(text);
    EXPECT_EQ(address_of_gid(gid_of(address)), address);
    EXPECT_EQ(address_of_gid(address), address);
  }
}

TEST_F(VerbsDevice, HostZeroIsReachedByItsGidOrItsAddressAndAlsoFromTheDriver) {
  start();
  const Host zero{0};
  const Host peer{2};
  const IpAddress address = parse_ip_address("fd00:6d72:6300::");
  uint32_t offset = 0;
  for (const ibv_gid& name : {zero.gid, std::bit_cast<ibv_gid>(address)}) {
    mrc_qp* const from = peer.make_qp();
    mrc_qp* const to = zero.make_qp();
    connect(from, towards(name, number_of(to)));
    connect(to, peer, from);
    must(Write{peer, zero, 100, offset += 100}.post(from) == 0);
    EXPECT_EQ(completion(peer.cq).status, IBV_WC_SUCCESS);
    EXPECT_TRUE(zero.holds(peer, offset, 100));
  }

  SocketDevice device{socket(), 2};
  Nic nic{device};
  const std::array probes{EndpointRequest{.peer = std::to_array(zero.gid.raw)}};
  EXPECT_EQ(Controller{nic}.exchange(probes, std::chrono::microseconds{100}).size(), 1U);
  ProtectionDomain domain{nic};
  CompletionQueue cq{nic, 4};
  QueuePair qp{domain, cq, cq};
  qp.connect({.peer_address = std::to_array(zero.gid.raw), .peer_qpn = 5000});
  EXPECT_EQ(Controller{nic}.queue_pairs().back().peer, address);
}

}  // namespace
}  // namespace mrc::test
