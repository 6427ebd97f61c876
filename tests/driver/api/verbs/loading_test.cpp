// Under `mrcsim exec`, programs that were built for the real libibverbs find mrc0, and its sysfs.
#include <filesystem>

#include "tests/driver/api/host.hpp"

namespace mrc::test {
namespace {

class Loading : public Api {
 protected:
  static constexpr const char* kWrote = "mrc0: success\n";

  void SetUp() override {
    std::filesystem::create_directory(path("temporary"));
    setenv("TMPDIR", path("temporary").c_str(), 1);
  }
  void TearDown() override {
    unsetenv("TMPDIR");
    unsetenv("LD_LIBRARY_PATH");
    EXPECT_TRUE(std::filesystem::is_empty(path("temporary")));
    Api::TearDown();
  }

  std::string output_of(std::vector<std::string> program, int status = 0) {
    EXPECT_EQ(exec(0, std::move(program)).wait(), status) << read("out");
    return read("out");
  }
};

TEST_F(Loading, AProgramThatIsLinkedToLibibverbsWrites) {
  start();
  EXPECT_EQ(output_of({MRC_LINKED_CLIENT}), kWrote);
  const std::string preload = std::string{"LD_PRELOAD="} + MRC_LIBRARY;
  // The library path alone is enough, and so is preloading alone.
  EXPECT_EQ(output_of({"env", "-u", "LD_PRELOAD", MRC_LINKED_CLIENT}), kWrote);
  EXPECT_EQ(output_of({"env", "-u", "LD_LIBRARY_PATH", preload, MRC_LINKED_CLIENT}), kWrote);
}

TEST_F(Loading, AProgramThatLoadsItWritesWhateverNameAndLookUpItUses) {
  start();
  for (const char* library : {"libibverbs.so", "libibverbs.so.1", "lib_mrc.so"}) {
    for (const char* look_up : {"dlsym", "dlvsym"}) {
      EXPECT_EQ(output_of({MRC_LOADING_CLIENT, library, look_up}), kWrote) << library << look_up;
    }
  }
}

TEST_F(Loading, TheRealLibraryOnTheUsersPathDoesNotComeFirst) {
  start();
  setenv("LD_LIBRARY_PATH", std::filesystem::path{MRC_REAL_VERBS}.parent_path().c_str(), 1);
  EXPECT_EQ(output_of({MRC_LOADING_CLIENT, "libibverbs.so", "dlvsym"}), kWrote);
}

TEST_F(Loading, AVendorsLibraryLoadsAndDisownsTheDevice) {
  start();
  EXPECT_EQ(output_of({MRC_LOADING_CLIENT, "libibverbs.so.1", "dlvsym", "libefa.so.1"}), kWrote);
}

TEST_F(Loading, FiInfoRuns) {
  // Its providers open sockets, so it gets a network of its own.
  if (sim::Process{{"unshare", "-rn", "true"}, path("out")}.wait() != 0)
    GTEST_SKIP() << read("out");
  start();
  EXPECT_THAT(output_of({"unshare", "-rn", "fi_info"}), testing::HasSubstr("provider: "));
}

TEST_F(Loading, SysfsDescribesTheDeviceAndLeavesNoFiles) {
  start(std::string{kTinyNics} + "transport = {ip_version = 4, routing = 'ecmp'}\n");
  SocketDevice controller{socket(), 0};
  Nic{controller}.disable_port(1);
  const std::string device = "/sys/class/infiniband/mrc0";
  EXPECT_EQ(output_of({"sh", "-c", "echo /sys/class/infiniband/*/ports/*"}),
            device + "/ports/1 " + device + "/ports/2\n");
  EXPECT_EQ(output_of({"cat", device + "/ports/1/state", device + "/ports/2/state",
                       device + "/ports/2/gids/3", device + "/device/numa_node"}),
            "4: ACTIVE\n1: DOWN\n0000:0000:0000:0000:0000:ffff:0a00:0000\n-1\n");
  EXPECT_THAT(output_of({"find", device + "/", "-name", "node_guid"}), device + "/node_guid\n");
  const std::string function = "/sys/devices/virtual/mrc/0000:00:00.0\n";
  EXPECT_EQ(output_of({"realpath", "-e", device + "/device"}), function);
  // The C library's own realpath, which is what NCCL calls.
  EXPECT_EQ(output_of({"python3", "-c",
                       "import ctypes, sys; f = ctypes.CDLL(None).realpath; "
                       "f.restype = ctypes.c_char_p; print(f(sys.argv[1].encode(), None).decode())",
                       device + "/device"}),
            function);
  EXPECT_THAT(output_of({"cat", device + "/ports/3/state"}, 1), testing::HasSubstr("No such file"));
  EXPECT_THAT(output_of({"truncate", "-s0", device + "/node_desc"}, 1),
              testing::HasSubstr("Permission denied"));
}

TEST_F(Loading, ExecCanShowThePlanesAsOnePort) {
  start(kTinyNics);
  sim::Process listing{{MRC_MRCSIM, "exec", "--socket", socket(), "--host", "0", "--one-port", "--",
                        "ls", "/sys/class/infiniband/mrc0/ports"},
                       path("out")};
  EXPECT_EQ(listing.wait(), 0);
  EXPECT_EQ(read("out"), "1\n");
}

}  // namespace
}  // namespace mrc::test
