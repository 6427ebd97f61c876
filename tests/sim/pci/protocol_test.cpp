#include <gmock/gmock.h>

#include "tests/sim/pci/user_client.hpp"

namespace mrc::sim {
namespace {

using testing::HasSubstr;
using vfio_user::DmaMap;
using vfio_user::DmaUnmap;
using vfio_user::RegionAccess;
using vfio_user::SetIrqs;

class PciProtocol : public PciFabric {
  void SetUp() override { serve_functions(); }
};

TEST_F(PciProtocol, TheFunctionDescribesItself) {
  const UserClient client{a(), false};
  const auto greeting = client.call(Operation::kVersion, text_of(vfio_user::Version{0, 9}));
  EXPECT_EQ(greeting.as<vfio_user::Version>().minor, 1);
  EXPECT_THAT(greeting.body, HasSubstr(R"({"capabilities":{"max_msg_fds":8,)"));
  EXPECT_EQ(greeting.body.back(), '\0');
  EXPECT_EQ(client.call(Operation::kDeviceInfo, text_of(vfio_user::DeviceSizes{})).body,
            text_of(vfio_user::DeviceSizes{16, 3, 9, 5}));

  const std::array<uint64_t, 9> sizes{1 << 20, 0, 4096, 0, 16384, 0, 0, 4096, 0};
  for (uint32_t index = 0; index < sizes.size(); ++index) {
    const auto reply =
        client.call(Operation::kRegionInfo, text_of(vfio_region_info{.index = index}));
    EXPECT_EQ(reply.as<vfio_region_info>().size, sizes[index]);
  }
  const std::array<uint32_t, 5> vectors{0, 4, 3, 1, 0};
  for (uint32_t index = 0; index < vectors.size(); ++index) {
    const auto reply = client.call(Operation::kIrqInfo, text_of(vfio_irq_info{.index = index}));
    EXPECT_EQ(reply.as<vfio_irq_info>().count, vectors[index]);
  }
  EXPECT_EQ(client.read_bytes(0, layout::kDeviceIdentityAddr, 8), std::string("1CRM\2\0\0\0", 8));
  EXPECT_EQ(Guest{b()}.info.host, 2U);
}

TEST_F(PciProtocol, ConfigurationSpaceIsAsABusExpects) {
  const UserClient client{a()};
  const auto after_ones = [&](uint32_t offset) {
    client.write(kConfig, offset, ~0U);
    return client.read(kConfig, offset);
  };
  EXPECT_EQ(after_ones(PCI_VENDOR_ID), 0x4D52'1234U);
  EXPECT_EQ(after_ones(PCI_BASE_ADDRESS_0), 0xFFF0'0004U);
  EXPECT_EQ(after_ones(PCI_BASE_ADDRESS_1), 0xFFFF'FFFFU);
  EXPECT_EQ(after_ones(PCI_BASE_ADDRESS_4), 0xFFFF'C004U);
  EXPECT_EQ(after_ones(PCI_ROM_ADDRESS), 0U);
  EXPECT_EQ(after_ones(PCI_COMMAND), 0x0010'0406U);
  EXPECT_EQ(after_ones(client.capability(PCI_CAP_ID_MSIX)) >> 16, 0xC002U);
  EXPECT_NE(client.capability(PCI_CAP_ID_MSI), 0U);

  const uint32_t express = client.capability(PCI_CAP_ID_EXP);
  ASSERT_NE(client.read(kConfig, express + PCI_EXP_DEVCAP) & PCI_EXP_DEVCAP_FLR, 0U);
  client.write(0, layout::kDeviceInterruptEnableAddr, 7);
  client.write(kConfig, express + PCI_EXP_DEVCTL, PCI_EXP_DEVCTL_BCR_FLR);
  EXPECT_EQ(client.read(kConfig, PCI_COMMAND), 0x0010'0000U);
  EXPECT_EQ(client.read(0, layout::kDeviceInterruptEnableAddr), 0U);
  EXPECT_FALSE(server_said("misuse")) << server_output();
}

TEST_F(PciProtocol, ABadRequestGetsAnErrorAndTheClientGoesOn) {
  const Guest guest{a()};
  const int file = guest.file.get();
  const Descriptor event{eventfd(0, 0)};
  const auto map = [](uint64_t address, uint64_t size, uint64_t offset = 0) {
    return text_of(DmaMap{.flags = 3, .file_offset = offset, .address = address, .size = size});
  };
  const auto attach = [](uint32_t index, uint32_t start, uint32_t count) {
    return text_of(SetIrqs{.flags = 0x24, .index = index, .start = start, .count = count});
  };
  ASSERT_EQ(guest.call(Operation::kDmaMap, map(0x10000, 0x2000), {file}).error, 0U);

  struct Case {
    Operation operation;
    std::string body;
    std::vector<int> passed;
    uint32_t error;
  };
  size_t number = 0;
  for (const Case& bad : std::vector<Case>{
           {Operation{99}, "", {}, ENOTSUP},
           {Operation::kDmaMap, "short", {}, EINVAL},
           {Operation::kDmaMap, map(0x11000, 0x2000), {file}, EEXIST},
           {Operation::kDmaMap, map(0, 0), {file}, EINVAL},
           {Operation::kDmaMap, map(-uint64_t{0x1000}, 0x2000), {file}, EINVAL},
           {Operation::kDmaMap, map(0, 0x1000, Guest::kFileBytes), {file}, EINVAL},
           {Operation::kDmaMap, map(0, 0x1000), {event.get()}, EINVAL},
           {Operation::kDmaMap, map(0, 0x1000), {file, file}, EINVAL},
           {Operation::kDmaUnmap,
            text_of(DmaUnmap{.address = 0x11000, .size = 0x1000}),
            {},
            EINVAL},
           {Operation::kDmaUnmap, text_of(DmaUnmap{.flags = 1, .size = 0x1000}), {}, ENOTSUP},
           {Operation::kRegionInfo, text_of(vfio_region_info{.index = 9}), {}, EINVAL},
           {Operation::kSetIrqs, attach(2, 3, 1), {event.get()}, EINVAL},
           {Operation::kSetIrqs, attach(2, ~0U, 2), {}, EINVAL},
           {Operation::kSetIrqs, attach(2, 0, 2), {event.get()}, EINVAL},
           {Operation::kSetIrqs, attach(2, 0, 1), {file}, EINVAL},
           {Operation::kRegionRead, text_of(RegionAccess{1 << 20, 0, 4}), {}, EINVAL},
           {Operation::kRegionRead, text_of(RegionAccess{~uint64_t{1}, kConfig, 4}), {}, EINVAL},
           {Operation::kRegionRead, text_of(RegionAccess{0, 1, 4}), {}, EINVAL},
           {Operation::kRegionRead, text_of(RegionAccess{0, 0, ~0U}), {}, EINVAL},
           {Operation::kRegionWrite, text_of(RegionAccess{0, 0, 4}) + "ab", {}, EINVAL}}) {
    EXPECT_EQ(guest.call(bad.operation, bad.body, bad.passed).error, bad.error) << number++;
  }
  EXPECT_EQ(guest.read_bytes(0, 1, 2), "\xFF\xFF");
  EXPECT_TRUE(server_said("misuse by the guest on host0"));
  EXPECT_EQ(guest.call(Operation::kDmaUnmap, text_of(DmaUnmap{.size = 1 << 20})).error, 0U);
  EXPECT_EQ(guest.call(Operation::kDmaMap, map(0x11000, 0x2000), {file}).error, 0U);
}

TEST_F(PciProtocol, AMalformedStreamEndsOnlyItsOwnConnection) {
  const std::string version =
      UserClient::message(Operation::kVersion, text_of(vfio_user::Version{}));
  const std::string reset = UserClient::message(Operation::kReset, "");
  const Descriptor event{eventfd(0, 0)};
  const UserClient other{b()};
  for (const auto& [greets, bytes] : std::vector<std::pair<bool, std::string>>{
           {false, reset},
           {false, "GET / HTTP/1.1\r\n\r\n"},
           {false, UserClient::message(Operation::kVersion, text_of(vfio_user::Version{1, 0}))},
           {true, version},
           {true, text_of(Header{.operation = Operation::kReset, .size = 15})},
           {true, text_of(Header{.operation = Operation::kReset, .size = ~0U})},
           {true, UserClient::message(Operation::kReset, "", Header::kReply)}}) {
    const UserClient client{a(), greets};
    client.send(bytes);
    EXPECT_THROW(std::ignore = client.receive(), DeviceLost) << testing::PrintToString(bytes);
  }
  EXPECT_THROW(UserClient{a()}.call(Operation::kReset, "", std::vector(9, event.get())),
               DeviceLost);
  UserClient{a()}.send(reset.substr(0, 5));
  EXPECT_EQ(UserClient{a()}.read(0, layout::kDeviceVersionAddr), 2U);
  EXPECT_EQ(other.read(0, layout::kDeviceVersionAddr), 2U);
  EXPECT_TRUE(server_said("dropped the guest of host0: a message's size is 15"));
}

TEST_F(PciProtocol, UnreadRepliesHoldUpOnlyTheirOwnClient) {
  constexpr size_t kRequests = 500;  // Their replies are ten times what a socket holds.
  const UserClient slow{a()};
  std::string requests;
  for (size_t i = 0; i < kRequests; ++i) {
    requests +=
        UserClient::message(Operation::kRegionRead, text_of(RegionAccess{0, kConfig, 4096}));
  }
  slow.send(requests);
  EXPECT_EQ(UserClient{b()}.read(0, layout::kDeviceVersionAddr), 2U);
  for (size_t i = 0; i < kRequests; ++i) ASSERT_EQ(slow.receive().body.size(), 16U + 4096);
}

TEST_F(PciProtocol, AFunctionHasOneUser) {
  const UserClient first{a()};
  EXPECT_THROW(UserClient{a()}, DeviceLost);
  EXPECT_TRUE(server_said("refused a second guest for host0"));
  EXPECT_THAT([&] { SocketDevice(socket(), 0); },
              testing::ThrowsMessage<Error>(HasSubstr("host 0's NIC is a PCI function")));
  EXPECT_EQ(first.read(0, layout::kDeviceVersionAddr), 2U);
}

TEST_F(PciFabric, ABadOptionIsRefusedAndLeavesNoSocket) {
  write("file", "kept");
  for (const auto& [choice, complaint] : std::vector<std::pair<std::string, std::string>>{
           {"b", "it must be HOST=SOCKET"},
           {"1=", "it must be HOST=SOCKET"},
           {"-1=b", "it must be HOST=SOCKET"},
           {"4=b", "the fabric has hosts 0 to 3"},
           {"0=b", "that host has a socket already"},
           {"1=a", "a server is already listening there"},
           {"1=socket", "a server is already listening there"},
           {"1=file", "something other than a socket is there"}}) {
    EXPECT_THROW(serve(kSmallFabric, {"--pci", "0=a", "--pci=" + choice}), std::runtime_error);
    EXPECT_EQ(server().wait(), 2);
    EXPECT_THAT(server_output(), HasSubstr(complaint));
    EXPECT_FALSE(std::filesystem::exists(a()));
  }
  EXPECT_EQ(read("file"), "kept");
}

}  // namespace
}  // namespace mrc::sim
