// What a QP gets when its program gives only the peer.
#include <deque>

#include "tests/driver/core/fake_device.hpp"

namespace mrc::test {
namespace {

using namespace std::chrono_literals;
using testing::FieldsAre;

class DescribedFabric : public DriverTest {
 protected:
  DescribedFabric() : DriverTest{kLargeNic} { describe({.dynamic_mpr = true}); }

  void describe(Connection settings, std::chrono::nanoseconds base_rtt = 7us) {
    const FabricEstimate fabric{
        .port_mbps = 100'000, .planes = 8, .base_rtt = base_rtt, .queueing = base_rtt};
    settings.send = settings.receive = equal_windows(nic.limits(), 1);
    settings.inherits = false;
    device.info = DeviceInfo{.connection = derive_settings(settings, fabric), .fabric = fabric};
  }

  /// Makes and connects one QP after another, until the NIC refuses one.
  size_t connect_all() {
    std::deque<QueuePair> qps;
    for (size_t count = 0;; ++count) {
      try {
        qps.emplace_back(domain, cq, cq).connect(connection);
      } catch (const CommandError&) {
        return count;
      }
    }
  }
};

TEST_F(DescribedFabric, AThousandQpsConnectAtTheDefaultsAndAllOfThemIfTheProgramSaysSo) {
  connection.peer_qpn = 1024;  // Each peer is its NIC's first QP, and so offers the most.
  EXPECT_EQ(connect_all(), 1000U);
  EXPECT_EQ(nic.window_plan().capacity(), 1000U);
  connection.expected_qps = 1024;
  EXPECT_EQ(connect_all(), 1024U);
  connection.expected_qps.reset();
  connection.send.mpr = connection.receive.mpr = nic.limits().largest_mpr(1024);
  EXPECT_EQ(connect_all(), 1024U);
}

TEST_F(DescribedFabric, EveryQpConnectsIfAllAreMadeFirst) {
  std::deque<QueuePair> qps;
  while (qps.size() < nic.limits().qps) qps.emplace_back(domain, cq, cq);
  for (QueuePair& qp : qps) ASSERT_NO_THROW(qp.connect(connection));
}

TEST_F(DescribedFabric, AProgramsFirstQpHasALargeWindowWhateverRanBefore) {
  connection.peer_qpn = 5 * 1024;
  for (int program = 0; program < 3; ++program) {
    QueuePair qp{domain, cq, cq};
    qp.connect(connection);
    EXPECT_EQ(qp.query().send_mpr, 16U);
    EXPECT_EQ(qp.query().receive_mpr, 16U);
  }
}

TEST_F(DescribedFabric, TheFirstQpCanFillALongPath) {
  describe({}, 100us);
  EXPECT_EQ(nic.settings_for(1024, {.peer_qpn = 1024}).send.mpr, 32U);
}

TEST_F(DescribedFabric, NoQpSendsMoreThanItsPeerCanTake) {
  for (const std::optional<uint32_t> expected : {std::optional<uint32_t>{}, {1}, {128}, {300}}) {
    for (const uint32_t own : {0, 1, 2, 3, 17, 18, 41, 42, 127, 999}) {
      for (const uint32_t peer : {0, 1, 2, 3, 17, 18, 41, 42, 127, 999}) {
        const Direction sent =
            nic.settings_for(1024 + own, {.peer_qpn = 2048 + peer, .expected_qps = expected}).send;
        const Direction taken =
            nic.settings_for(2048 + peer, {.peer_qpn = 1024 + own, .expected_qps = expected})
                .receive;
        EXPECT_LE(sent.mpr, taken.mpr);
        EXPECT_LE(sent.max_wimm, taken.max_wimm);
      }
    }
  }
}

TEST_F(DescribedFabric, TheWindowsLeaveRoomForAnyExpectedCount) {
  for (uint32_t qps = 1; qps <= nic.limits().qps; ++qps) {
    ASSERT_GE(nic.window_plan(qps).capacity(), qps);
  }
}

TEST_F(DescribedFabric, AProgramsOwnSettingsComeBeforeTheFabrics) {
  describe({.mtu = 1024, .routing = Routing::kEcmp, .timeout = 1ms, .sack_bytes = 99});
  const Connection plain = nic.settings_for(0);
  EXPECT_THAT(std::tuple(plain.mtu, plain.routing, plain.timeout, plain.sack_bytes),
              FieldsAre(1024U, Routing::kEcmp, 1ms, 99U));
  EXPECT_EQ(plain.nscc, device.info.value_or(DeviceInfo{}).connection.nscc);

  const Connection own = nic.settings_for(0, {.receive = {.mpr = 1}, .mtu = 512});
  EXPECT_THAT(std::tuple(own.receive.mpr, own.mtu, own.timeout), FieldsAre(1U, 512U, 1ms));
  EXPECT_EQ(own.nscc.value_or(NsccParameters{}).packet_bytes, 512U + 88);

  EXPECT_EQ(nic.settings_for(0, {.base_rtt = 100us}).fast_loss, 275us);
  EXPECT_EQ(nic.settings_for(0, {.timestamps = false}).congestion, Congestion::kFixedWindow);
  EXPECT_EQ(nic.settings_for(0, {.inherits = false}).mtu, 4096U);
}

TEST_F(DescribedFabric, WithoutADescriptionTheWindowsSuitAnyPeer) {
  device.info.reset();
  const Connection settings = nic.settings_for(1024, {.peer_qpn = 1024});
  EXPECT_THAT(std::tuple(settings.send.mpr, settings.send.max_wimm, settings.dynamic_mpr),
              FieldsAre(1U, 16U, false));
  EXPECT_EQ(connect_all(), 1024U);
  EXPECT_EQ(nic.settings_for(1024, {.peer_qpn = 1024, .expected_qps = 8}).send.mpr, 32U);
  EXPECT_EQ(nic.settings_for(0, {.base_rtt = 9ms}).congestion, Congestion::kFixedWindow);
}

TEST_F(DescribedFabric, AnEndpointRequestHasTheNetworksControlClass) {
  nic.configure_network(
      {.address = connection.peer_address, .ports = {{}}, .priority_dscp = {.control = 40}});
  device.while_driver_sleeps = [this] { device.nic.advance(100); };
  Controller{nic}.exchange(std::array{EndpointRequest{.peer = connection.peer_address}}, 0ns);
  const uint32_t lent = device.nic.sent.back().how.qp;
  EXPECT_EQ(layout::LocalQp::unpack(device.nic.qp_word(lent, layout::kQpsLocalQpAddr)).dscp, 40U);
}

}  // namespace
}  // namespace mrc::test
