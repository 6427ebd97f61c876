// Whole programs under `mrcsim exec`, on the library as it is built: the example, and Debian's.
#include <fmt/core.h>

#include <fstream>
#include <sstream>

#include "sim/run/own_network.hpp"
#include "tests/driver/api/host.hpp"

namespace mrc::test {
namespace {

namespace fs = std::filesystem;
using sim::Process;
using testing::ContainsRegex;
using testing::HasSubstr;
using Words = std::vector<std::string>;

constexpr uid_t kNobody = 65534;

// On perftest's port, 18515. Connecting to find out would use up its only accept.
bool perftest_listens() {
  std::ostringstream table;
  table << std::ifstream{"/proc/net/tcp"}.rdbuf();
  return table.str().find(":4853 00000000:0000 0A") != std::string::npos;
}

/// The parameter says whether everything runs as `nobody`, from copies that it can read.
class Programs : public sim::InScratchFolder, public testing::WithParamInterface<bool> {
 protected:
  void SetUp() override {
    if (GetParam()) {
      if (geteuid() != 0) GTEST_SKIP() << "the other variant has already run without root";
      for (const fs::path built : {MRC_MRCSIM, MRC_WRITE_SWEEP, MRC_SRV6_CONTROLLER, MRC_LIBRARY}) {
        const fs::path folder = path(built.parent_path().filename().native());
        fs::create_directories(folder);
        fs::copy(built, folder);
      }
      fs::copy(fs::path{MRC_LIBRARY}.replace_filename("mrc-verbs"), path("lib/mrc-verbs"),
               fs::copy_options::recursive | fs::copy_options::copy_symlinks);
      fs::permissions(path(""), fs::perms::owner_all);
      must(chown(path("").c_str(), kNobody, kNobody) == 0);
    }
    write("served.toml",
          "nic.profile = '1x100g'\nfabric = {leaves = 2, hosts_per_leaf = 1}\n" + faults());
    server_.emplace(as_user({program(MRC_MRCSIM), "serve", "served.toml", "--socket", "socket"}),
                    path("server.out"));
    ASSERT_TRUE(sim::eventually([&] { return server_->ended() || said("server.out", "Serving"); }));
  }

  [[nodiscard]] virtual std::string faults() const { return {}; }

  void TearDown() override {
    if (!server_) return;
    EXPECT_EQ(server_->end(SIGTERM), 0);
    EXPECT_FALSE(said("server.out", "violation") || said("server.out", "misuse"))
        << read("server.out");
  }

  [[nodiscard]] bool said(std::string_view file, std::string_view text) const {
    return read(file).find(text) != std::string::npos;
  }
  [[nodiscard]] std::string program(const fs::path& built) const {
    return GetParam() ? path("bin") / built.filename() : built;
  }
  static Words as_user(Words words) {
    const std::string id = std::to_string(kNobody);
    const Words drop{"setpriv",        "--reuid",     id,    "--regid", id,
                     "--clear-groups", "--pdeathsig", "KILL"};
    if (GetParam()) words.insert(words.begin(), drop.begin(), drop.end());
    return words;
  }
  /// What it prints goes to the file that is named, by default, by the host's number.
  [[nodiscard]] Process on_host(const std::string& host, Words words,
                                const char* output = nullptr) const {
    words.insert(words.begin(),
                 {program(MRC_MRCSIM), "exec", "--socket", "socket", "--host", host, "--"});
    return {as_user(std::move(words)), path(output != nullptr ? output : host)};
  }

  /// Returns what the client printed.
  std::string perftest(Words words) {
    Process listener = on_host("0", words);
    sim::eventually([&] { return listener.ended() || perftest_listens(); });
    words.insert(words.begin(), {"env", "MRC_REPORT=1"});
    words.emplace_back("127.0.0.1");
    EXPECT_EQ(on_host("1", words).wait(), 0) << read("1");
    EXPECT_EQ(listener.wait(), 0) << read("0");
    return read("1");
  }

 private:
  std::optional<Process> server_;
};

TEST_P(Programs, TheExampleSweepsToOneMebibyte) {
  Process listener = on_host("0", {program(MRC_WRITE_SWEEP), "listen", "sweep"});
  EXPECT_EQ(on_host("1", {program(MRC_WRITE_SWEEP), "connect", "sweep"}).wait(), 0) << read("1");
  EXPECT_EQ(listener.wait(), 0) << read("0");
  std::string expected;
  for (int log = 0; log <= 20; ++log) expected += fmt::format("{:7} bytes: intact\n", 1 << log);
  EXPECT_EQ(read("0"), expected + "4194304 bytes: intact\n");
  EXPECT_THAT(read("1"), testing::StartsWith(expected + "4194304 bytes at a simulated "));
}

TEST_P(Programs, IbvDevicesAndDevinfoShowTheNic) {
  EXPECT_EQ(on_host("0", {"ibv_devices"}).wait(), 0);
  EXPECT_THAT(read("0"), ContainsRegex("mrc0\\s+[0-9a-f]{6}fffe[0-9a-f]{6}"));
  EXPECT_EQ(on_host("1", {"ibv_devinfo", "-v"}).wait(), 0);
  for (const char* line : {"hca_id:\\s+mrc0", "max_qp:\\s+128", "state:\\s+PORT_ACTIVE",
                           "active_mtu:\\s+4096", "GID\\[  3\\]:\\s+fd00:.*RoCE v2"}) {
    EXPECT_THAT(read("1"), ContainsRegex(line));
  }
}

TEST_P(Programs, SysfsShowsTheNic) {
  const Words cat{"cat", "/sys/class/infiniband/mrc0/ports/1/gid_attrs/types/3"};
  EXPECT_EQ(on_host("0", cat).wait(), 0);
  EXPECT_EQ(read("0"), "RoCE v2\n");
}

TEST_P(Programs, IbWriteBwRuns) {
  if (!sim::enter_own_network()) GTEST_SKIP() << "perftest needs a network namespace";
  const std::string output = perftest({"ib_write_bw", "--size", "4096", "--iters", "200"});
  EXPECT_THAT(output, ContainsRegex("\n 4096\\s+200\\s+[0-9.]+"));
  // One port of 100 Gb/s.
  EXPECT_THAT(output, ContainsRegex(
                          "simulated: 200 writes of about 4096 bytes.*: [0-9]{1,2}\\.[0-9]+ Gb/s"));
}

TEST_P(Programs, IbWriteLatRuns) {
  if (!sim::enter_own_network()) GTEST_SKIP() << "perftest needs a network namespace";
  const std::string output = perftest({"ib_write_lat", "--size", "8", "--iters", "10"});
  EXPECT_THAT(output, ContainsRegex("\n 8\\s+10\\s+[0-9.]+"));
  EXPECT_THAT(output, HasSubstr("simulated: 10 writes of about 8 bytes"));
}

class ProgramsWithADeadSpine : public Programs {
  [[nodiscard]] std::string faults() const override { return "[fault]\nspine = 2\n"; }
};

TEST_P(ProgramsWithADeadSpine, TheControllerExampleHearsOfIt) {
  Process controller = on_host("0", {program(MRC_SRV6_CONTROLLER), "0", "1", "0"}, "controller");
  ASSERT_TRUE(sim::eventually([&] { return controller.ended() || said("controller", "online"); }));
  const Process listener = on_host("1", {program(MRC_WRITE_SWEEP), "listen", "sweep"});
  const Process sender = on_host("0", {program(MRC_WRITE_SWEEP), "connect", "sweep", "1"});
  EXPECT_EQ(controller.wait(), 0) << read("0");
  EXPECT_EQ(read("controller"),
            "Profile 1 is online, and spine 0 is denied\n"
            "The path by port 1 and spine 2 has failed\n");
}

const auto kUser = [](const auto& variant) { return variant.param ? "AsNobody" : "AsCaller"; };
INSTANTIATE_TEST_SUITE_P(Api, Programs, testing::Bool(), kUser);
INSTANTIATE_TEST_SUITE_P(Api, ProgramsWithADeadSpine, testing::Bool(), kUser);

}  // namespace
}  // namespace mrc::test
