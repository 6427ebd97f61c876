// mrcsim under mpirun, on this machine alone.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <sstream>
#include <thread>

#include "sim/run/own_network.hpp"
#include "tests/support/scratch_folder.hpp"

namespace mrc::sim {
namespace {

class Mpirun : public InScratchFolder {
 protected:
  void SetUp() override {
    if (std::string_view{MRC_MPIRUN}.empty()) GTEST_SKIP() << "built without MPI";
    if (!enter_own_network()) GTEST_SKIP() << "mpirun needs a network namespace";
    write("s.toml", R"(
      nic.profile = "1x100g"
      fabric = {leaves = 2, hosts_per_leaf = 2, spines = 2, link_latency = "200ns"}
      traffic = [{pattern = "permutation", size = "100KB"}, {pattern = "ring-allreduce", size = 4000}]
      fault = [{rate = "3%"}])");
  }

  /// Gives the exit status, and leaves what it printed in the files "out" and "err".
  [[nodiscard]] int run(int ranks, std::string_view arguments) const {
    const std::string launcher =
        ranks == 0 ? "" : fmt::format("'{}' {} -n {}", MRC_MPIRUN, MRC_MPIRUN_LOCAL_OPTIONS, ranks);
    const std::string command =
        fmt::format("cd '{}' && {} '{}' run s.toml {} </dev/null >out 2>err", path("").string(),
                    launcher, MRC_MRCSIM, arguments);
    // NOLINTNEXTLINE(bugprone-command-processor): the command needs a shell's redirections.
    const int status = std::system(command.c_str());
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  /// Less the lines that tell of wall time and memory.
  [[nodiscard]] std::string steady(std::string_view name) const {
    std::istringstream text{read(name)};
    std::string kept;
    for (std::string line; std::getline(text, line);) {
      const bool varies =
          line.find("wall") != std::string::npos || line.find("peak_rss") != std::string::npos;
      if (!varies) kept += line + '\n';
    }
    return kept;
  }

  [[nodiscard]] bool said_once(std::string_view what) const {
    const std::string text = read("err");
    return text.find(what) != std::string::npos && text.find(what) == text.rfind(what);
  }
};

TEST_F(Mpirun, GivesWhatOneProcessGives) {
  ASSERT_EQ(run(0, "--json 0.json --pcap 0.pcapng --report 0.html"), 0) << read("err");
  const std::string summary = steady("out");
  // With five, one rank has switches but no host.
  for (const int ranks : {2, 5}) {
    ASSERT_EQ(run(ranks, "--json n.json --pcap n.pcapng --report n.html --threads 2"), 0)
        << read("err");
    EXPECT_EQ(steady("out"), summary);
    EXPECT_EQ(steady("n.json"), steady("0.json"));
    EXPECT_TRUE(read("n.pcapng") == read("0.pcapng"));
    EXPECT_TRUE(read("n.html") == read("0.html"));
  }
}

TEST_F(Mpirun, KeepsTheExitStatusAndGivesEachErrorOnce) {
  EXPECT_EQ(run(2, "--set fault.rate=1 --set run.no_progress=10us"), 1);
  EXPECT_EQ(run(2, "--set fabric.leafs=2"), 2);
  EXPECT_TRUE(said_once("did you mean fabric.leaves?")) << read("err");
  EXPECT_EQ(run(2, "--trace t.fst"), 2);
  EXPECT_TRUE(said_once("need a run in one process")) << read("err");
  EXPECT_FALSE(std::filesystem::exists(path("t.fst")));
}

TEST_F(Mpirun, EndsEveryRankWhenOnlyOneFails) {
  EXPECT_EQ(run(3, "--json missing/r.json"), 2);
  EXPECT_TRUE(said_once("missing/r.json")) << read("err");
  // The capture's reader leaves after one byte.
  ASSERT_EQ(mkfifo(path("fifo").c_str(), S_IRWXU), 0);
  const std::jthread reader{[this] { std::ifstream{path("fifo")}.get(); }};
  EXPECT_EQ(run(3, "--pcap fifo"), 1);
  EXPECT_TRUE(said_once("mrcsim: ")) << read("err");
}

}  // namespace
}  // namespace mrc::sim
