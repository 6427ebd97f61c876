// `mrcsim serve` and `mrcsim exec` as programs: their arguments, files and exit statuses.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <poll.h>

#include "sim/capture/capture_reader.hpp"
#include "tests/sim/serve/served_end.hpp"
#include "tests/sim/serve/served_fabric.hpp"

namespace mrc::sim {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

class ServeProgram : public ServedFabric {
 protected:
  int mrcsim(std::vector<std::string> words) {
    words.insert(words.begin(), MRC_MRCSIM);
    return Process{words, path("out")}.wait();
  }
  void expect_bad_input(const std::vector<std::string>& words, const std::string& message) {
    EXPECT_EQ(mrcsim(words), 2) << message;
    EXPECT_THAT(read("out"), HasSubstr(message));
  }
};

TEST_F(ServeProgram, ExecGivesItsProgramTheHostAndItsArgumentsAndReturnsItsStatus) {
  serve();
  EXPECT_EQ(mrcsim({"exec", "--socket", "socket", "--host", "3", "--unprivileged", "--", "sh", "-c",
                    R"(echo "$MRC_SOCKET|$MRC_HOST|$MRC_CONTROLLER|$0|$1|$2"; exit 7)", "[a,b]",
                    "--", "--host"}),
            7);
  EXPECT_THAT(read("out"), HasSubstr(fs::canonical(socket()).string() + "|3|0|[a,b]|--|--host\n"));
  EXPECT_EQ(exec(0, {"./absent"}).wait(), 127);
}

TEST_F(ServeProgram, TheSocketInTheEnvironmentIsOnlyExecsDefault) {
  setenv("MRC_SOCKET", path("elsewhere").c_str(), 1);
  serve();
  EXPECT_FALSE(fs::exists(path("elsewhere")));
  EXPECT_EQ(mrcsim({"exec", "--socket", "socket", "--host", "0", "--", "true"}), 0);
  setenv("MRC_SOCKET", socket().c_str(), 1);
  EXPECT_EQ(mrcsim({"exec", "--host", "0", "--", "true"}), 0);
  unsetenv("MRC_SOCKET");
}

TEST_F(ServeProgram, ExecPreloadsTheLibraryBesideIt) {
  serve();
  fs::create_directories(path("prefix/bin"));
  fs::copy_file(MRC_MRCSIM, path("prefix/bin/mrcsim"));
  write("prefix/lib/lib_mrc.so", "");  // The loader complains of it, and goes on.
  Process env{{path("prefix/bin/mrcsim"), "exec", "--socket", "socket", "--host", "0", "--", "env"},
              path("out")};
  EXPECT_EQ(env.wait(), 0);
  EXPECT_THAT(read("out"), testing::ContainsRegex("LD_PRELOAD=[^\n]*lib_mrc.so\n"));
  EXPECT_THAT(read("out"), HasSubstr(fs::canonical(path("prefix/lib")).string() + "\n"));
}

TEST_F(ServeProgram, TheEnvironmentNamesTheDevice) {
  serve();
  Process child{[this] {
    unsetenv("MRC_SOCKET");
    if (SocketDevice::from_environment()) return 1;
    setenv("MRC_SOCKET", socket().c_str(), 1);
    setenv("MRC_HOST", "2", 1);
    setenv("MRC_CONTROLLER", "0", 1);
    const auto device = SocketDevice::from_environment();
    return device->info().host == 2 && !device->is_controller() ? 0 : 2;
  }};
  EXPECT_EQ(child.wait(), 0);
}

TEST_F(ServeProgram, RefusesBadInput) {
  const std::string long_path(200, 'x');
  expect_bad_input({"exec", "--socket", "socket", "--host", "0", "--", "true"}, "no server");
  expect_bad_input({"exec", "--socket", long_path, "--host", "0", "--", "true"}, "too long");
  expect_bad_input({"serve", "--socket", long_path}, "too long");
  expect_bad_input({"serve", "--socket", ""}, "empty");
  expect_bad_input({"serve", "--socket", "absent/socket"}, "No such file");
  expect_bad_input({"serve", "--socket", "socket", "--set", "fabric.leafs=2"}, "leaves");
  expect_bad_input({"serve", "--socket", "socket", "--log", "socket"}, "cannot create");
  EXPECT_FALSE(fs::exists(socket()));
  serve();
  expect_bad_input({"exec", "--socket", "socket", "--host", "4", "--", "true"}, "no host 4");
  expect_bad_input({"exec", "--socket", "socket", "--host", "-1", "--", "true"}, "--host");
  expect_bad_input({"exec", "--socket", "socket", "--host", "0"}, "needs a program");
}

TEST_F(ServeProgram, ReplacesOnlyAStaleSocket) {
  write("notes", "precious");
  expect_bad_input({"serve", "--socket", "notes"}, "other than a socket");
  serve();
  expect_bad_input({"serve", "--socket", "socket", "--pcap", "notes"}, "already listening");
  EXPECT_EQ(read("notes"), "precious");
  EXPECT_EQ(fs::status(socket()).permissions(), fs::perms::owner_read | fs::perms::owner_write);

  server().end(SIGKILL);
  ASSERT_TRUE(fs::is_socket(socket()));
  serve();
  EXPECT_EQ(SocketDevice(socket(), 1).info().host, 1);
}

TEST_F(ServeProgram, ASignalClosesTheFilesAndLosesTheDevice) {
  serve("nic.profile = '1x100g'\nfabric = {leaves = 1, hosts_per_leaf = 2}",
        {"--pcap", "c.pcapng", "--trace", "t.fst", "--log", "log"});
  ServedEnd sender{socket(), 0};
  ServedEnd receiver{socket(), 1};
  sender.pair_with(receiver);
  EXPECT_EQ(sender.write(100), CompletionStatus::kSuccess);
  EXPECT_EQ(server().end(SIGINT), 0);

  EXPECT_THROW(sender.nic.links_up(), DeviceLost);
  EXPECT_FALSE(fs::exists(socket()));
  EXPECT_FALSE(fs::exists(path("t.fst.hier")));  // Closing merges it into the trace.
  EXPECT_GT(fs::file_size(path("t.fst")), 1000);
  EXPECT_GE(read_capture(path("c.pcapng")).size(), 2);
  const std::string log = read("log");
  for (const char* line :
       {"client1: read device.identity = 0x4d524331", "client1: command create_cq of 0 [0x8 ",
        "client2: answer to ready_to_send: ok", "client1: map 65536 bytes",
        "client1: doorbell qp_doorbells[0].send = 0x2", "nic: dma write of 100 bytes",
        "ns nic: dma read of 128 bytes", "nic: completion of QP entry 0, send 1: success"}) {
    EXPECT_THAT(log, HasSubstr(line));
  }
}

TEST_F(ServeProgram, AKilledServerWakesItsClients) {
  serve();
  ServedEnd end{socket(), 0};
  std::jthread killer{[this] {
    std::this_thread::sleep_for(std::chrono::milliseconds{50});
    server().end(SIGKILL);
  }};
  EXPECT_THROW(end.nic.wait_for_event(std::chrono::hours{1}), DeviceLost);
  killer.join();
  pollfd interrupt{end.device.interrupt_fd(), POLLIN};
  EXPECT_EQ(poll(&interrupt, 1, 0), 1);
  EXPECT_NE(interrupt.revents & POLLIN, 0);
  EXPECT_THROW(ProtectionDomain{end.nic}, DeviceLost);
}

TEST_F(ServeProgram, RunLogsToo) {
  ASSERT_EQ(
      mrcsim({"run", "--set", "nic.profile=2x1g", "--set", "traffic.size=10", "--log", "log"}), 0);
  const std::string log = read("log");
  for (const char* line : {"driver: answer to configure_network: ok", "driver: command create_qp",
                           "driver: read port_counters[1].rx_frames.high = 0x0",
                           "nic: dma write of 10 bytes", "send 1: success"}) {
    EXPECT_THAT(log, HasSubstr(line));
  }
}

}  // namespace
}  // namespace mrc::sim
