// The parts of VfioDevice that need no kernel. vfio_function_test.cpp and tests/guest have the
// rest.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "driver/devices/vfio/address_pool.hpp"
#include "mrc/open_device.hpp"
#include "mrc/vfio_device.hpp"
#include "tests/support/scratch_folder.hpp"

namespace mrc {
namespace {

constexpr uint64_t kIommuPage = 4096;

TEST(IommuAddresses, BlocksHaveAGapAndComeRoundLate) {
  vfio::AddressPool pool{{{0, 8 * kIommuPage - 1}}, 48, kIommuPage};
  EXPECT_EQ(pool.take(kIommuPage), 1 * kIommuPage) << "address 0 stays unmapped";
  EXPECT_EQ(pool.take(2 * kIommuPage), 3 * kIommuPage);
  EXPECT_EQ(pool.size_at(3 * kIommuPage), 2 * kIommuPage);
  EXPECT_EQ(pool.size_at(4 * kIommuPage), 0U);
  pool.give_back(1 * kIommuPage);
  EXPECT_EQ(pool.take(2 * kIommuPage), 6 * kIommuPage);
  EXPECT_EQ(pool.take(2 * kIommuPage), std::nullopt) << "it would touch its neighbour";
  EXPECT_EQ(pool.take(kIommuPage), 1 * kIommuPage);
}

TEST(IommuAddresses, StayOutOfHolesAndWithinTheNicsReach) {
  constexpr uint64_t kGiB = uint64_t{1} << 30;
  vfio::AddressPool pool{{{0xFEF0'0000, UINT64_MAX}, {0, 0xFEDF'FFFF}}, 33, kIommuPage};
  EXPECT_EQ(pool.take(3 * kGiB, 0x7F00'0023'4000), 0x3'4000) << "huge pages line up";
  EXPECT_EQ(pool.take(kGiB), 0xFF00'0000);
  EXPECT_EQ(pool.take(4 * kGiB), std::nullopt);
  EXPECT_EQ(pool.take(-kIommuPage), std::nullopt);
}

TEST(VfioChoice, AMalformedNameIsExplained) {
  for (const auto& [name, complaint] : std::vector<std::pair<std::string, std::string>>{
           {"0000:00:05.0", "must be as in vfio:0000:00:05.0"},
           {"vfio:", "is not a PCI address"},
           {"vfio:../../../dev", "is not a PCI address"},
           {"vfio:0000:00:05.0 ", "is not a PCI address"}}) {
    const DeviceChoice choice{.device = name};
    EXPECT_THAT([&] { find_device(choice); },
                testing::ThrowsMessage<Error>(testing::HasSubstr(complaint)));
  }
}

class SettingsFile : public sim::InScratchFolder {
 protected:
  DeviceInfo settings(std::string_view text) {
    write("nic.conf", text);
    return read_settings(path("nic.conf"));
  }
};

TEST_F(SettingsFile, TwoLinesAreEnough) {
  const DeviceInfo info = settings("address fd00::102\nnext-hop fe80::1 02:00:00:00:00:09");
  EXPECT_EQ(info.address(), parse_ip_address("fd00::102"));
  ASSERT_EQ(info.network.ports.size(), 2U);
  EXPECT_EQ(info.network.ports[0].next_hop_address, parse_ip_address("fe80::1"));
  EXPECT_EQ(info.network.ports[1].next_hop, (MacAddress{2, 0, 0, 0, 0, 9}));
  EXPECT_EQ(info.network.ports[1].mac, (MacAddress{2, 1, 0, 0, 1, 2}));
  EXPECT_EQ(info.connection.routing, Routing::kEcmp);
}

TEST_F(SettingsFile, EveryKeywordTakesEffect) {
  write("My.plan", "block fcbb:bb00::/32\nroute fd00::/64 1\n");
  const DeviceInfo info = settings(
      "\xEF\xBB\xBF# A card\r\nADDRESS 10.0.0.1 fd00::1\r\n\r\nnext-hop\t10.0.0.254 # A leaf\r\n"
      "mac 02-00-00-00-00-AB\r\nplan My.plan\r\nuplinks 4\r\nudp-port 5000\r\nmtu 1024\r\n"
      "base-rtt-ns 9000\r\n");
  EXPECT_EQ(info.address(), parse_ip_address("10.0.0.1"));
  EXPECT_EQ(info.network.address, parse_ip_address("fd00::1"));
  EXPECT_EQ(info.network.ports.at(0).mac, (MacAddress{2, 0, 0, 0, 0, 0xAB}));
  EXPECT_EQ(info.network.plan.value().routes.size(), 1U);
  EXPECT_EQ(info.connection.routing, Routing::kSrv6);
  EXPECT_EQ(info.network.uplinks, 4U);
  EXPECT_EQ(info.network.options.udp_port, 5000U);
  EXPECT_EQ(info.connection.mtu, 1024U);
  EXPECT_EQ(info.connection.base_rtt, std::chrono::microseconds{9});
  EXPECT_EQ(settings("address ::1\nnext-hop ::2\nrouting SRv6-SRH").connection.routing,
            Routing::kSrv6Srh);
}

TEST_F(SettingsFile, AMistakeIsNamedWithItsLine) {
  for (const auto& mistake : std::vector<std::pair<std::string, std::string>>{
           {"", "nic.conf: there is no line such as `address"},
           {"address ::1", "no `next-hop` line"},
           {"address ::1 ::2", "nic.conf:1: `address` takes"},
           {"address = ::1", "nic.conf:1: '=' is not an IPv6 or IPv4 address"},
           {"address ::1\n\naddress ::2", "nic.conf:3: `address` is on line 1 already"},
           {"next-hop ::1,::2", "nic.conf:1: '::1,::2' is not"},
           {"address ::1\nnext-hop ::2 ::3\nmac 02:00:00:00:00:01", "as many addresses"},
           {"mtu 1500", "not a power of two"},
           {"uplinks 0", "'0' is not a number from 1 to 2048"},
           {"plan absent", "nic.conf:1: cannot read"},
           {"gateway ::1", "'gateway' is not address, next-hop"}}) {
    EXPECT_THAT([&] { settings(mistake.first); },
                testing::ThrowsMessage<Error>(testing::HasSubstr(mistake.second)));
  }
}

}  // namespace
}  // namespace mrc
