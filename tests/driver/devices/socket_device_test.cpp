// SocketDevice against a server that the test plays, and the description that a server sends.
#include "mrc/socket_device.hpp"

#include <gmock/gmock.h>
#include <sys/eventfd.h>

#include <cstdlib>
#include <future>

#include "mrc/serve_protocol.hpp"
#include "mrc/unix_socket.hpp"
#include "tests/support/process.hpp"
#include "tests/support/scratch_folder.hpp"

namespace mrc::protocol {
namespace {

using testing::EndsWith;
using testing::StrEq;
using testing::ThrowsMessage;

class PlayedServer : public sim::InScratchFolder {
 protected:
  void SetUp() override {
    const sockaddr_un address = socket_address(path("socket"));
    ASSERT_EQ(bind(listener_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
              0);
    ASSERT_EQ(listen(listener_.get(), 1), 0);
  }
  // A device waits for its server to close.
  void TearDown() override {
    client = {};
    device.reset();
    for (const char* name : {"MRC_SOCKET", "MRC_HOST", "MRC_CONTROLLER"}) unsetenv(name);
  }

  /// Runs `make` while the server answers its first request, which is returned.
  Request open_by(const std::function<std::unique_ptr<SocketDevice>()>& make) {
    auto made = std::async(std::launch::async, make);
    client = Descriptor{accept(listener_.get(), nullptr, nullptr)};
    const Request request = next_request();
    reply({}, interrupt.get());
    if (!interrupt) client = {};
    device = made.get();
    EXPECT_EQ(next_request().operation, Operation::kGiveMemoryMap);
    EXPECT_EQ(next_request().operation, Operation::kWatchMemory);
    return request;
  }
  void open() {
    open_by([this] { return std::make_unique<SocketDevice>(path("socket"), 0); });
  }
  Request next_request(int flags = MSG_WAITALL) {
    Request request;
    recv(client.get(), &request, sizeof request, flags);
    return request;
  }
  void reply(Reply answer, int passed = -1) {
    EXPECT_TRUE(send_all(client, bytes_of(answer), passed));
  }

  Descriptor interrupt{eventfd(0, EFD_CLOEXEC)};
  Descriptor client;
  std::unique_ptr<SocketDevice> device;

 private:
  Descriptor listener_{socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
};

TEST_F(PlayedServer, EmptyVariablesCountAsUnset) {
  for (const char* name : {"MRC_SOCKET", "MRC_HOST", "MRC_CONTROLLER"}) setenv(name, "", 1);
  EXPECT_EQ(SocketDevice::from_environment(), nullptr);
  setenv("MRC_SOCKET", path("socket").c_str(), 1);
  const Request request = open_by(SocketDevice::from_environment);
  EXPECT_EQ(request.operation, Operation::kOpenAsController);
  EXPECT_EQ(request.value, 0U);
}

TEST_F(PlayedServer, TheHostMustBeANumber) {
  setenv("MRC_SOCKET", path("absent").c_str(), 1);
  for (const std::string host : {"one", "1x", "-1", "4294967296"}) {
    setenv("MRC_HOST", host.c_str(), 1);
    EXPECT_THAT(
        [] { SocketDevice::from_environment(); },
        ThrowsMessage<Error>(StrEq("MRC_HOST is '" + host + "', which is not a host's number")));
  }
}

TEST_F(PlayedServer, ADeviceDoesNotOpenWithoutItsInterrupt) {
  interrupt = {};
  std::string message;
  try {
    open();
  } catch (const Error& error) {
    message = error.what();
  }
  EXPECT_EQ(message, "no descriptor is left for the NIC's interrupt");
}

TEST_F(PlayedServer, AnOverlongReplyLosesTheDeviceForGood) {
  open();
  reply({.bytes = UINT32_MAX});
  reply({.value = 7});
  const auto lost = ThrowsMessage<DeviceLost>(EndsWith("socket: the server has gone"));
  EXPECT_THAT([&] { device->read_register(0); }, lost);
  EXPECT_THAT([&] { device->read_register(0); }, lost);
}

TEST_F(PlayedServer, MailboxWritesAreHeldBackButNotWithoutLimit) {
  open();
  device->write_register(layout::kMailboxAddr, 0);
  EXPECT_EQ(next_request(MSG_DONTWAIT).operation, Request{}.operation);
  for (uint32_t value = 1; value < 200; ++value) {
    device->write_register(layout::kMailboxAddr, value);
  }
  for (uint32_t value = 0; value < 4096 / sizeof(Request); ++value) {
    ASSERT_THAT(next_request(MSG_DONTWAIT),
                testing::FieldsAre(Operation::kWrite, value, layout::kMailboxAddr, 0U));
  }
}

TEST_F(PlayedServer, WatchingEventsIsSwitchedOnAndOff) {
  open();
  for (const bool watch : {true, false}) {
    reply({});
    device->watch_ev_events(watch);
    EXPECT_THAT(next_request(),
                testing::FieldsAre(Operation::kWatchEvEvents, watch ? 1U : 0U, 0U, 0U));
  }
}

TEST_F(PlayedServer, TheChildOfAForkCannotUseTheDeviceOrCloseIt) {
  open();
  sim::Process child{[&] {
    try {
      device->write_register(0, 0);
    } catch (const Error& error) {
      device.reset();
      return std::string_view{error.what()}.starts_with("the child of a fork") ? 0 : 1;
    }
    return 2;
  }};
  EXPECT_EQ(child.wait(), 0);
  reply({.value = 7});
  EXPECT_EQ(device->read_register(0), 7U);
  EXPECT_EQ(next_request().operation, Operation::kRead);
}

TEST(Description, CarriesTheSettingsThatAreOptional) {
  DeviceInfo info;
  info.connection.congestion = Congestion::kNscc;
  info.connection.nscc =
      NsccParameters::defaults({.mbps = 100'000, .base_rtt = std::chrono::microseconds{8}});
  const DeviceInfo copy = decode_info(encode(info));
  EXPECT_EQ(copy.connection.congestion, Congestion::kNscc);
  EXPECT_EQ(copy.connection.nscc, info.connection.nscc);
  EXPECT_EQ(copy.connection.base_rtt, std::nullopt);
}

TEST(Description, IgnoresUnknownNamesAndKeepsTheDefaultsOfAbsentOnes) {
  const DeviceInfo info = decode_info("colour=blue\nhost=3\n");
  EXPECT_EQ(info.host, 3U);
  EXPECT_EQ(encode(info), encode({.host = 3}));
}

TEST(Description, SaysWhatIsMalformed) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"host=3", "a line is not name=value"},
      {"host\nmtu=256\n", "a line is not name=value"},
      {"host=3x\n", "'3x' is not a number"},
      {"routing=256\n", "'256' is not a number"},
      {"base_rtt=8us\n", "'8us' is not a number"},
      {"nscc=1\nnscc.gamma=0,8\n", "'0,8' is not a number"},
      {"address=fd00\n", "an address has the wrong length"},
      {"planes=1\nport0.mac=02\n", "an address has the wrong length"},
      {"planes=1\nport0.mac=02000000000g\n", "'0g' is not a number"}};
  for (const auto& bad : cases) {
    EXPECT_THAT([&] { decode_info(bad.first); },
                ThrowsMessage<MalformedMessage>(StrEq(bad.second)));
  }
}

TEST(Description, GivesPeersTheAddressOfTheScenariosIpVersion) {
  DeviceInfo info{.network = {.address = parse_ip_address("fd00::1")}};
  info.network.ipv4_address = 0x0A00'0001;
  EXPECT_EQ(info.address(), parse_ip_address("fd00::1"));
  info.ip_version = 4;
  EXPECT_EQ(info.address(), parse_ip_address("10.0.0.1"));
}

}  // namespace
}  // namespace mrc::protocol
