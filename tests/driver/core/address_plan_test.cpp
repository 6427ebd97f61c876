// Address plans, from their text through firmware to the NIC's registers.
#include <fmt/core.h>

#include "tests/driver/core/fake_device.hpp"

namespace mrc::test {
namespace {

using namespace layout;

constexpr const char* kPlanText = R"(# A host on leaf 1.
block   2001:db8:f::/48
uplinks 3
planes  0 1000

route fd00:0:1::/64     0101+plane 0e00+peer[7:0]
route fd00::/32         0101+plane 0200+plane+uplink 0100+peer[87:80]+plane 0e00+peer[7:0]
route fd00:0:2::99      0777     # One host.
route 192.168.0.0/16    0101 0200+uplink 8000+peer[15:2]
)";

class AddressPlans : public DriverTest {
 protected:
  std::string route_to(const std::string& peer, uint32_t plane = 0, uint32_t uplink = 0) {
    const std::optional<PeerRoute> route = nic.find_route(parse_ip_address(peer));
    return route ? format_ip_address(route->destination(plane, uplink)) : "none";
  }
  Connection to(const std::string& peer, Routing routing = Routing::kSrv6) {
    return {.peer_address = parse_ip_address(peer), .peer_qpn = 33, .routing = routing};
  }
  uint32_t word(uint32_t address) { return device.nic.qp_word(qp.number(), address); }

  const AddressPlan plan = AddressPlan::parse(kPlanText);
  QueuePair qp{domain, cq, cq};
};

TEST_F(AddressPlans, TheBuiltInOneLeadsOnlyToItsOwnPrefix) {
  EXPECT_EQ(route_to("fd00:6d72:6300::3001", 1, 2), "fcbb:bb00:4801:8802:4803:c801::");
  EXPECT_EQ(route_to("fd00:6d72:6300::1007"), "fcbb:bb00:4001:c007::");
  for (const char* foreign : {"fd00:6d72:6301::3001", "fd00:6d72:6300::1:0:3001",
                              "fd00:6d72:6300::80:3001", "fd00:6d72:6300::3801", "10.0.48.1"}) {
    EXPECT_EQ(route_to(foreign), "none") << foreign;
    EXPECT_THAT([&] { qp.connect(to(foreign)); }, fails_with("no SRv6 route to the peer"));
  }
  qp.connect(connection);
}

TEST_F(AddressPlans, TheLongestPrefixGivesTheTemplate) {
  nic.set_address_plan(plan);
  EXPECT_EQ(route_to("fd00:0:1::2a"), "2001:db8:f:101:e2a::");
  EXPECT_EQ(route_to("fd00:0:2::2a", 0, 2), "2001:db8:f:101:202:102:e2a:0");
  EXPECT_EQ(route_to("fd00:0:7f::1", 1, 1), "2001:db8:f:1101:1201:117f:e01:0");
  EXPECT_EQ(route_to("fd00:0:2::99", 1, 1), "2001:db8:f:777::");
  EXPECT_EQ(route_to("192.168.1.7"), "2001:db8:f:101:200:8041::");
  EXPECT_EQ(route_to("192.169.1.7"), "none");
  EXPECT_EQ(route_to("fd00:6d72:6300::3001"), "none");
}

TEST_F(AddressPlans, ReachTheRegisters) {
  nic.configure_network({.ports = std::vector<PortConfig>(2), .plan = plan});
  qp.connect(to("fd00:0:2::2a"));
  EXPECT_THAT((std::array{word(kQpsContainerAddr), word(kQpsContainerAddr + 4),
                          word(kQpsContainerAddr + 8), word(kQpsContainerAddr + 12)}),
              testing::ElementsAre(0x2001'0DB8, 0x000F'0101, 0x0200'0102, 0x0E2A'0000));
  EXPECT_EQ(word(kQpsUsidGroupsAddr), (UsidGroups{.plane = 0b11'1000, .uplink = 0b1'0000}.pack()));
  EXPECT_EQ(qp.query().evs, 2U * 3);
  EXPECT_EQ(device.nic[kControlPortUsidBitsAddr + kControlPortStride], 0x1000U);
  EXPECT_EQ(device.nic[kControlOuterPrefixAddr + 4], 0x000F'0000U);
  EXPECT_EQ(device.nic[kControlOuterPrefixMaskAddr + 4], 0xFFFF'0000U);
}

TEST_F(AddressPlans, OnlySrv6NeedsARoute) {
  nic.set_address_plan(plan);
  EXPECT_THAT([&] { qp.connect(to("fd01::1", Routing::kSrv6Srh)); }, fails_with("no SRv6 route"));
  const std::array probe{EndpointRequest{parse_ip_address("fd01::1"), Routing::kSrv6}};
  EXPECT_THAT([&] { Controller{nic}.exchange(probe, std::chrono::nanoseconds{0}); },
              fails_with("no SRv6 route"));
  qp.connect(to("fd01::1", Routing::kEcmp));
  QueuePair structured{domain, cq, cq};
  structured.connect(to("fd01::1", Routing::kStructured));
  EXPECT_EQ(structured.query().evs, nic.limits().ports * 3);
}

TEST_F(AddressPlans, ARefusedPlanLeavesTheOldOne) {
  nic.set_address_plan(plan);
  AddressPlan large = plan;
  large.routes.resize(513, plan.routes[0]);
  EXPECT_THAT([&] { nic.set_address_plan(large); },
              fails_with("is 513, but must be from 0 to 512"));
  qp.connect(to("fd00:0:2::1"));
  EXPECT_THAT([&] { nic.set_address_plan(AddressPlan::parse("block 1::/16\nroute ::/0 1")); },
              fails_with("still depend"));
  EXPECT_EQ(route_to("fd00:0:2::99"), "2001:db8:f:777::");
}

TEST_F(AddressPlans, ConfiguringAgainRestoresTheBuiltInOne) {
  nic.set_address_plan(plan);
  nic.configure_network({.address = connection.peer_address, .ports = {{}, {}}});
  EXPECT_EQ(route_to("fd00:6d72:6300::3002", 1), "fcbb:bb00:4803:c802::");
  EXPECT_EQ(device.nic[kControlPortUsidBitsAddr + kControlPortStride], 0x0800U);
}

TEST_F(AddressPlans, MayComeFromAnyEditorAndInAnyOrder) {
  for (const char* text : {"\xEF\xBB\xBFRoute FD00::/16\t0xE0+Uplink \r\nUPLINKS 2\r\nblock 1::/16",
                           "block 1::/16 # B\xE4r\ruplinks 2\rroute fd00::/16 e0+uplink\r"}) {
    nic.set_address_plan(AddressPlan::parse(text));
    EXPECT_EQ(route_to("fd00::1", 0, 1), "1:e1::");
  }
}

TEST(AddressPlanText, AMistakeIsNamedWithItsLine) {
  const std::pair<const char*, const char*> cases[] = {
      {"rout ::/0 1", "'rout' is not block"},
      {"uplinks 2", "line 2 gives this already"},
      {"accept 10.0.0.0/8", "IPv6 prefix of at most 64 bits"},
      {"planes", "a value for each port"},
      {"route fd00::/8", "1 to 6 uSIDs"},
      {"route fd00::/8 1 2 3 4 5 6 7", "1 to 6 uSIDs"},
      {"route fd00::1/64 1", "the prefix is fd00::/64"},
      {"route 10.0.0.0/33 1", "from 0 to 32"},
      {"route leaf2 1", "not an IPv6 or IPv4 address"},
      {"route fd00::/16 10000", "not a hexadecimal number of 16 bits"},
      {"route fd00::/16 0", "would end the route"},
      {"route fd00::/16 202+uplink", "uplink needs the bits 0003"},
      {"route fd00::/16 800+plane", "plane needs the bits 3800"},
      {"route fd00::/16 100+peer[8:0]", "needs the bits 01ff"},
      {"route fd00::/16 1+spine", "is not +plane, +uplink or +peer"},
      {"route fd00::/16 0+peer[16:0]", "1 to 16 of the bits"},
      {"route 10.0.0.0/8 0+peer[32:30]", "from 31 down to 0"},
      {"route ::/0 2+peer[0:0] 2+peer[1:1] 2+peer[2:2]", "only two fields"},
      {"route\xC2\xA0::/0 1", "plain ASCII"}};
  for (const auto& [line, words] : cases) {
    const auto parse = [text = fmt::format("block 1::/32\nuplinks 3\n{}\n", line)] {
      AddressPlan::parse(text, "a.plan");
    };
    EXPECT_THAT(parse, fails_with("a.plan:3: ")) << line;
    EXPECT_THAT(parse, fails_with(words)) << line;
  }
  const auto parsing = [](const char* text) { return [text] { AddressPlan::parse(text); }; };
  EXPECT_THAT(parsing(""), fails_with("no `route` line"));
  EXPECT_THAT(parsing("route ::/0 1"), fails_with("needs a line such as `block"));
  EXPECT_THAT(parsing("block 1::/24"), fails_with("multiple of 16"));
  EXPECT_THAT(parsing("block 1::/16\nroute ::/0 2+uplink"), fails_with("such as `uplinks"));
  EXPECT_THAT(parsing("block 1::/16\nroute ::/0 1\nroute ::0/0 2"), fails_with("line 2 gives"));
  EXPECT_THAT([] { AddressPlan::read("no such.plan"); }, fails_with("cannot read no such.plan"));
}

}  // namespace
}  // namespace mrc::test
