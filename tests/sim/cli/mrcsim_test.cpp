// The programs, run from a shell as a user would.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "sim/capture/capture_reader.hpp"
#include "sim/capture/pcapng_writer.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/wire/codec.hpp"
#include "tests/support/scratch_folder.hpp"

namespace mrc::sim {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

class Mrcsim : public InScratchFolder {
 protected:
  Mrcsim() {
    std::filesystem::copy(MRC_EXAMPLES, path("examples"), std::filesystem::copy_options::recursive);
    write("small.toml", "nic.profile = '1x100g'\ntraffic.size = 9000\n");
  }

  /// Gives the exit status, and leaves what it printed in the files "out" and "err".
  [[nodiscard]] int run(std::string_view arguments, std::string_view program = MRC_MRCSIM) const {
    const std::string command =
        fmt::format("cd '{}' && '{}' {} >out 2>err", path("").string(), program, arguments);
    // NOLINTNEXTLINE(bugprone-command-processor): the command needs a shell's redirections.
    const int status = std::system(command.c_str());
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  [[nodiscard]] nlohmann::json result() const { return nlohmann::json::parse(read("r.json")); }

  [[nodiscard]] std::vector<wire::Packet> packets(std::string_view name) const {
    std::vector<wire::Packet> all;
    for (const CapturedFrame& frame : read_capture(path(name))) {
      all.push_back(wire::decode(frame.bytes));
      EXPECT_EQ(all.back().outcome, wire::Outcome::kOk);
    }
    return all;
  }

  /// Replays two writes with immediate, the second one first, in the envelope of `packet`.
  void expect_replay(wire::Packet packet, std::string_view settings) const {
    const Endpoint endpoint;
    packet.eth = {endpoint.mac, endpoint.peer_mac};
    packet.udp.sport = 50'000;
    PcapngWriter capture{path("in.pcapng")};
    std::string memory(endpoint.length, '\0');
    for (uint16_t message = 2; message > 0; --message) {
      const uint32_t bytes = 50U * message + 1;
      const size_t offset = size_t{1001} * message;
      packet.bth = {.opcode = wire::Opcode::kWriteOnlyImmediate,
                    .dqp = endpoint.qpn,
                    .ar = true,
                    .psn = message - 1U};
      packet.meth = {message, message};
      packet.reth = {endpoint.va + offset, endpoint.rkey, bytes};
      packet.immediate = 0xF00D'0000 + message;
      packet.payload.assign(bytes, static_cast<uint8_t>(message));
      memory.replace(offset, bytes, bytes, static_cast<char>(message));
      capture.write(0, 0, PcapngWriter::Direction::kInbound, (3 - message) * kMicrosecond,
                    wire::encode(packet));
    }
    capture.close();

    ASSERT_EQ(run(fmt::format("replay in.pcapng examples/endpoint.toml --dump memory --pcap "
                              "out.pcapng --json r.json {}",
                              settings)),
              0)
        << read("out") << read("err");
    EXPECT_TRUE(read("memory") == memory) << read("out");
    EXPECT_EQ(result().at("receives").dump(),
              R"([{"bytes":51,"immediate":4027383809},{"bytes":101,"immediate":4027383810}])");
    uint32_t acknowledged = 0;
    for (const wire::Packet& answer : packets("out.pcapng")) {
      if (answer.bth.opcode != wire::Opcode::kAck) continue;
      acknowledged = answer.aeth.msn;
      EXPECT_EQ(answer.bth.dqp, endpoint.peer_qpn);
      EXPECT_EQ(answer.ip.dst, packet.ip.src);
      EXPECT_EQ(answer.outer.has_value(), packet.outer.has_value());
    }
    EXPECT_EQ(acknowledged, 2);
  }
};

TEST_F(Mrcsim, ARunWritesItsResultCaptureAndTrace) {
  ASSERT_EQ(run("run small.toml --json r.json --pcap c.pcapng --trace t.fst"), 0) << read("err");
  EXPECT_THAT(read("out"), HasSubstr("OK: every flow finished"));
  const nlohmann::json json = result();
  EXPECT_EQ(json.at("verified"), true);
  EXPECT_GT(json.at("completion_ns"), json.at("ideal_ns"));
  EXPECT_EQ(json.at("trigger_latency_ns"), 500);
  EXPECT_EQ(json.at("goodput_series").at("interval_ns"), 1000);

  size_t payload = 0;
  for (const wire::Packet& packet : packets("c.pcapng")) payload += packet.payload.size();
  EXPECT_EQ(payload, 2 * 9000);  // At the sender and at the receiver.

  // An FST file starts with a block of type 0, whose length is 329.
  const std::string trace = read("t.fst");
  EXPECT_EQ(trace.substr(0, 9), (std::string{"\0\0\0\0\0\0\0\x01\x49", 9}));
  ASSERT_GT(trace.size(), 1000);
  EXPECT_EQ(static_cast<int8_t>(trace[73]), -12) << "the unit of time, as a power of ten";

  ASSERT_EQ(run("run small.toml --json r.json"), 0);
  EXPECT_EQ(result().at("flows"), json.at("flows"));
}

TEST_F(Mrcsim, ADeadFabricUsesUpTheRetries) {
  EXPECT_EQ(
      run("run small.toml --set fault.kind=blackhole --set transport.retries=2 --json r.json"), 1);
  EXPECT_THAT(result().at("flows").at(0).at("status").get<std::string>(),
              HasSubstr("RETRY_EXC_ERR"));
  EXPECT_EQ(result().at("verified"), false);
  EXPECT_THAT(read("out"), HasSubstr("base RTTs later"));
}

TEST_F(Mrcsim, TheDemosFaultStallsOnlyTheBaseline) {
  ASSERT_EQ(run("run examples/demo.toml --baseline --set traffic.size=128KiB --set fault.at=0"), 0)
      << read("out");
  // If other random choices take every single path off the failed link, the demo needs a new one.
  EXPECT_THAT(read("out"), ContainsRegex("with the faults +[0-9]{2}\\.. us +[0-9]{4}\\.. us"));
  EXPECT_THAT(read("out"), ContainsRegex("Flows finished +16 of 16 +16 of 16"));
}

TEST_F(Mrcsim, ABaselineThatNeverFinishesDoesNotFailTheRun) {
  int stuck = 0;
  for (int spine = 0; spine < 2; ++spine) {
    const std::string settings = fmt::format("--set fabric.spines=2 --set fault.spine={}", spine);
    EXPECT_EQ(run("run small.toml --baseline " + settings), 0) << read("out");
    stuck += read("out").find(" never\n") != std::string::npos ? 1 : 0;
  }
  EXPECT_GT(stuck, 0);
}

TEST_F(Mrcsim, AFlowThatNeverStartsFailsTheRun) {
  write("m.cm",
        "Nodes 2\nConnections 1\nTriggers 1\n0->1 id 7 trigger 1 size 1\ntrigger id 1 oneshot");
  EXPECT_EQ(run("run examples/matrix.toml --set traffic.file=m.cm --json r.json"), 1);
  EXPECT_THAT(read("out"), HasSubstr("flow 7, 0->1: never started"));
  EXPECT_TRUE(result().at("flows").at(0).at("start_ns").is_null());
}

TEST_F(Mrcsim, BadInputChangesNoFile) {
  write("r.json", "kept");
  write("m.cm", "Nodes 2\nConnections 1\n0->2 start 0 size 1\n");
  for (const auto& [arguments, cause] : std::vector<std::pair<std::string, std::string>>{
           {"run absent.toml", "absent.toml: cannot read it"},
           {"run --set fabric.leafs=2", "did you mean fabric.leaves?"},
           {"run --pcap -", "/dev/stdout"},
           {"run --nonsense", "--nonsense"},
           {"run examples/matrix.toml --set traffic.file=m.cm", "m.cm:3: host 2 is out of range"},
           {"run examples/matrix.toml --pcap examples/gather-scatter.cm", "it is also an input"},
           {"replay small.toml examples/endpoint.toml", "small.toml"}}) {
    EXPECT_EQ(run(arguments + " --json r.json"), 2) << arguments;
    EXPECT_THAT(read("err"), HasSubstr(cause));
    EXPECT_EQ(read("r.json"), "kept");
  }
}

TEST_F(Mrcsim, ReplaysIpv6) {
  expect_replay({.ip = {.src = Endpoint{}.peer_address, .dst = Endpoint{}.address}}, "");
}

TEST_F(Mrcsim, ReplaysIpv4) {
  expect_replay({.ip = {.src = wire::map_ipv4(0xC000'0201), .dst = wire::map_ipv4(0xC000'0202)}},
                "--set endpoint.address=192.0.2.2 --set endpoint.peer_address=192.0.2.1 --set "
                "nic.profile=2x1g");
}

TEST_F(Mrcsim, ReplaysSrv6) {
  const Endpoint endpoint;
  expect_replay({.outer = wire::IpHeader{.src = endpoint.peer_address, .dst = {0xfc, 0, 1, 2}},
                 .ip = {.src = endpoint.peer_address, .dst = endpoint.address}},
                "--set transport.routing=srv6 --set nic.profile=1x100g");
}

TEST_F(Mrcsim, AReplayOfAnotherHostsFramesSaysSo) {
  ASSERT_EQ(run("run small.toml --pcap in.pcapng"), 0);
  ASSERT_EQ(run("replay in.pcapng examples/endpoint.toml"), 0);
  EXPECT_THAT(read("out") + read("err"), HasSubstr("no frame was for the endpoint"));
}

TEST_F(Mrcsim, ItsPeakMemoryIsNotThatOfItsParent) {
  const std::string ballast(256 << 20, 'x');
  // With `exec` the shell does not fork, so its program inherits this one's resource usage.
  ASSERT_EQ(run(fmt::format("'{}' run small.toml --json r.json", MRC_MRCSIM), "exec"), 0);
  const size_t peak = result().at("simulator").at("peak_rss_bytes");
  EXPECT_GT(peak, 0);
  EXPECT_LT(peak, ballast.size());
}

TEST_F(Mrcsim, FindsAMatrixBesideItsScenario) {
  ASSERT_EQ(run("run examples/matrix.toml --json r.json"), 0) << read("out") << read("err");
  EXPECT_EQ(result().at("flows").at(5).at("id"), 23);
}

TEST_F(Mrcsim, AMatrixNeedsOnlyItsFile) {
  write("m.cm", "Nodes 4\nConnections 2\n0->1 start 0 size 7\n3->2 start 0 size 8\n");
  ASSERT_EQ(run("run --set nic.profile=2x1g --set traffic.file=m.cm --json r.json"), 0);
  EXPECT_EQ(result().at("flows").at(1).at("bytes"), 8);
  EXPECT_EQ(result().at("warnings").size(), 0);
}

TEST_F(Mrcsim, AReplayWarnsOfWhatItsCaptureLacks) {
  ASSERT_EQ(run("run small.toml --pcap in.pcapng"), 0);
  std::filesystem::resize_file(path("in.pcapng"), read("in.pcapng").size() - 20);
  ASSERT_EQ(run("in.pcapng", "gzip"), 0);
  ASSERT_EQ(run("replay in.pcapng.gz small.toml --json r.json"), 0) << read("err");
  EXPECT_THAT(read("err"), HasSubstr("warning: in.pcapng.gz: skipped 1 frame"));
  EXPECT_THAT(result().at("warnings").dump(), HasSubstr("skipped 1 frame"));
}

TEST_F(Mrcsim, EveryExampleLoadsWithoutAWarning) {
  int loaded = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator{MRC_EXAMPLES}) {
    if (entry.path().extension() != ".toml") continue;
    EXPECT_THAT(load_scenario(entry.path()).warnings, testing::IsEmpty()) << entry.path();
    ++loaded;
  }
  EXPECT_GT(loaded, 0);
}

TEST_F(Mrcsim, TheExampleProgramDeliversItsGreeting) {
  EXPECT_EQ(run("", MRC_EXAMPLE_PROGRAM), 0) << read("err");
  EXPECT_THAT(read("out"), HasSubstr("Received"));
}

}  // namespace
}  // namespace mrc::sim
