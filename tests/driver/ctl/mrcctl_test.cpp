// mrcctl as a person or a script runs it, beside programs that use the same NIC.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/sim/serve/served_end.hpp"
#include "tests/sim/serve/served_fabric.hpp"

namespace mrc::sim {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;
using Words = std::vector<std::string>;
using enum layout::ProfileState;

constexpr const char* kFabric =
    "nic.profile = '1x100g'\nfabric = {leaves = 2, hosts_per_leaf = 1, spines = 3}\n";
constexpr const char* kPeer = "fd00:6d72:6300::1000";

class Mrcctl : public ServedFabric {
 protected:
  int run(Words words) {
    words.insert(words.begin(), {MRC_MRCCTL, "--socket", socket()});
    return Process{words, path("out")}.wait();
  }
  /// One column of a command's answer, with numbers as their text.
  Words column(const std::string& name, Words words, int status = 0) {
    words.emplace_back("--json");
    EXPECT_EQ(run(words), status) << read("out");
    Words cells;
    for (const json& row : json::parse(read("out"))) {
      const json& cell = row.at(name);
      cells.push_back(cell.is_string() ? cell.get<std::string>() : cell.dump());
    }
    return cells;
  }

  /// Profile 16, with an EV across each spine.
  static void make_profile(Nic& nic) {
    Controller controller{nic};
    controller.modify(1, FormatProfile{kOffline, EvFormat::kSrv6, {{32, 16, 16, 16, 16}}});
    controller.modify(1, FormatProfile{kOnline});
    const std::vector<EvField> fields{
        {32, 0xFCBB'BB00}, {16, 0x4000}, {16, 0x8000, 0, 2, 0x7FF}, {16, 0x4001}, {16, 0xC000}};
    controller.modify(16, EvProfile{kOffline, EvMode::kGenerated, 1, 3, fields, 1, {{true, true}}});
    controller.modify(16, EvProfile{kOnline});
  }

  /// An offline explicit profile of `count` places, with a format of the same id.
  static void make_list(Nic& nic, uint64_t id, EvFormat format, uint32_t count,
                        const std::vector<EvValue>& values) {
    Controller controller{nic};
    controller.modify(id, FormatProfile{kOffline, format});
    controller.modify(id, EvProfile{kOffline, EvMode::kExplicitList, id, count});
    for (const EvValue& value : values) {
      controller.replace_evs(id, std::array{EvReplacement{.new_ev = {value}}});
    }
  }

  /// Profile 1, with three EVs.
  static void make_automatic(Nic& nic, EvFormat format) {
    Controller controller{nic};
    controller.modify(1, FormatProfile{kOffline, format, {{16}}});
    controller.modify(1, FormatProfile{kOnline});
    controller.modify(1, EvProfile{kOffline, EvMode::kAutomatic, 1, 3, {}, 1, {{true, true}}});
    controller.modify(1, EvProfile{kOnline});
  }
};

TEST_F(Mrcctl, FailsIfItsAnswerCannotBePrinted) {
  serve(kFabric);
  const Words shell{"/bin/sh", "-c", R"("$0" --socket "$1" ports >&-)", MRC_MRCCTL, socket()};
  EXPECT_EQ(Process(shell, path("out")).wait(), 1);
  EXPECT_THAT(read("out"), HasSubstr("standard output: cannot write it"));
}

TEST_F(Mrcctl, ShowsTheNicAndDeniesItsPaths) {
  serve(kFabric);
  ServedEnd a{socket(), 0};
  ServedEnd b{socket(), 1};
  a.pair_with(b);
  ASSERT_EQ(a.write(100), CompletionStatus::kSuccess);

  EXPECT_EQ(run({"devices", "--host", "1"}), 0);
  EXPECT_EQ(read("out"),
            "address               ports  port_mbps  uplinks  qps   pool_evs  free_evs\n"
            "fd00:6d72:6300::1000  1      100000     3        1024  1024      1024\n");
  EXPECT_EQ(run({"counters"}), 0);
  EXPECT_THAT(read("out"), testing::ContainsRegex("\ntx_data +1\n"));
  EXPECT_THAT(column("counter", {"counters", "--port", "1"}), testing::Contains("rx_bad_icrc"));
  EXPECT_THAT(column("peer", {"qps"}), ElementsAre(kPeer));

  const Words evs{"evs", "--qp", std::to_string(a.qp.number())};
  EXPECT_EQ(run({"deny", "--port", "1", "--uplink", "2"}), 0);
  Words rows = column("link", evs);
  const Words states = column("state", evs);
  for (size_t i = 0; i < rows.size(); ++i) rows[i] += " " + states.at(i);
  EXPECT_THAT(rows,
              UnorderedElementsAre("plane 0 leaf 0 spine 0 good", "plane 0 leaf 0 spine 1 good",
                                   "plane 0 leaf 0 spine 2 denied"));
  EXPECT_EQ(run({"allow", "--port", "1", "--uplink", "2"}), 0);
  EXPECT_THAT(column("state", evs), testing::Each("good"));

  for (const auto& [command, state] : {std::pair{"deny", "denied"},
                                       {"disable", "disabled"},
                                       {"allow", "disabled"},
                                       {"enable", "enabled"}}) {
    EXPECT_EQ(run({command, "--port", "1"}), 0);
    EXPECT_THAT(column("admin", {"ports"}), ElementsAre(state));
  }
}

TEST_F(Mrcctl, FindsADeadSpineByProbeByEventAndByState) {
  serve(std::string{kFabric} + "[[fault]]\nspine = 1\n");
  ServedEnd a{socket(), 0};
  ServedEnd b{socket(), 1};
  make_profile(a.nic);
  const auto one_silent = ElementsAre(testing::Ne("null"), "null", testing::Ne("null"));
  EXPECT_THAT(column("rtt_ns", {"probe", kPeer, "--timeout-us", "40"}, 1), one_silent);
  EXPECT_THAT(column("rtt_ns", {"probe", kPeer, "--profile", "0x10", "--timeout-us", "40"}, 1),
              one_silent);
  EXPECT_EQ(run({"probe", kPeer, "--uplink", "2"}), 0);

  Process watcher = exec(0, {MRC_MRCCTL, "watch", "--count", "1", "--json"}, "events");
  ASSERT_TRUE(
      eventually([&] { return watcher.ended() || read("events").starts_with("Watching\n"); }));
  EXPECT_EQ(run({"deny", "--profile", "16", "--ev", "0"}), 0);
  a.settings.ev_profile_id = 16;
  a.pair_with(b);
  for (int round = 0; round < 50 && a.nic.counter("evs_failed") == 0; ++round) {
    ASSERT_EQ(a.write(32 * 1024), CompletionStatus::kSuccess);
  }
  EXPECT_EQ(watcher.wait(), 0);
  EXPECT_EQ(
      read("events"),
      "Watching\n"
      R"({"event":"ev_failed","port":1,"profile":16,"value":"fcbb:bb00:4000:8001:4001:c000::",)"
      R"("link":"plane 0 leaf 0 spine 1","dropped":0})"
      "\n");
  const auto states = ElementsAre("denied", "assumed_bad", "good");
  EXPECT_THAT(column("state", {"evs", "--profile", "16"}), states);
  EXPECT_THAT(column("state", {"evs", "--qp", std::to_string(a.qp.number())}), states);
  EXPECT_THAT(column("details", {"profiles"}),
              ElementsAre("srv6 32+16+16+16+16", "generated, format 1, 3 EVs, at least 1 active"));
  EXPECT_THAT(column("ev_profile", {"qps"}), ElementsAre("16"));
}

TEST_F(Mrcctl, SaysWhatIsWrong) {
  EXPECT_EQ(run({"ports"}), 1);
  serve(kFabric);
  const std::vector<std::tuple<Words, int, std::string>> cases{
      {{"deny"}, 2, "option"},
      {{"deny", "--uplink", "1"}, 2, "--port"},
      {{"deny", "--profile", "1"}, 2, "--ev"},
      {{"evs", "--profile", "-1"}, 2, "64 bits"},
      {{"deny", "--port", "2"}, 1, "must be from 1 to 1"},
      {{"deny", "--port", "1", "--uplink", "3"}, 1, "no such uplink"},
      {{"evs", "--qp", "5"}, 1, "no connected QP"},
      {{"evs", "--profile", "5"}, 1, "list of EVs"},
      {{"probe", "{nowhere}"}, 1, "'{nowhere}' is not"}};
  for (const auto& [words, status, message] : cases) {
    EXPECT_EQ(run(words), status) << read("out");
    EXPECT_THAT(read("out"), HasSubstr(message));
  }
  EXPECT_EQ(exec(0, {"env", "MRC_CONTROLLER=0", MRC_MRCCTL, "ports"}).wait(), 0);
  EXPECT_EQ(exec(0, {"env", "MRC_CONTROLLER=0", MRC_MRCCTL, "deny", "--port", "1"}).wait(), 1);
  EXPECT_THAT(read("out"), HasSubstr("controller"));
}

TEST_F(Mrcctl, NeedsANicExceptForItsHelp) {
  const auto alone = [&](const char* word) {
    return Process{{"env", "-u", "MRC_SOCKET", MRC_MRCCTL, word}, path("out")}.wait();
  };
  EXPECT_EQ(alone("ports"), 2);
  EXPECT_THAT(read("out"), HasSubstr("--socket, --device or --uart is required"));
  EXPECT_EQ(alone("prots"), 2);
  EXPECT_THAT(read("out"), HasSubstr("'prots' is not a command. First give one of: devices, "));
  EXPECT_EQ(run({"deny", "--plane", "1"}), 2);
  EXPECT_THAT(read("out"), HasSubstr("`deny` has no option --plane."));
  EXPECT_EQ(alone("--help"), 0);
  EXPECT_THAT(read("out"), HasSubstr("Time each path to a peer"));
  EXPECT_EQ(run({"evs", "--profile", "16k"}), 2);
  EXPECT_THAT(read("out"), HasSubstr("an id is a decimal or 0x number of 64 bits"));
}

TEST_F(Mrcctl, DescribesProfilesOfEveryKindHoweverFarTheyAreMade) {
  serve(kFabric);
  ServedEnd a{socket(), 0};
  Controller controller{a.nic};
  controller.modify(1, FormatProfile{.widths = {{8, 8}}});
  controller.modify(1, EvProfile{.count = 4});
  controller.modify(2, EvProfile{.mode = EvMode::kAutomatic});
  controller.modify(1, CcProfile{kOffline, Congestion::kFixedWindow});
  controller.modify(2, CcProfile{kOffline, Congestion::kNscc});
  NsccParameters nscc = NsccParameters::defaults({.mbps = 100'000, .base_rtt = 8us});
  nscc.target_delay = 6us;
  nscc.max_cwnd = 50'000;
  controller.modify(3, CcProfile{kOffline, Congestion::kNscc, nscc});
  controller.modify(4, CcProfile{.nscc = nscc});

  EXPECT_EQ(run({"profiles"}), 0);
  EXPECT_EQ(read("out"),
            "kind    id  state    users  details\n"
            "format  1   init     0      - 8+8\n"
            "ev      1   init     0      -\n"
            "ev      2   init     0      -\n"
            "cc      1   offline  0      fixed window\n"
            "cc      2   offline  0      nscc\n"
            "cc      3   offline  0      nscc, base RTT 8000 ns, target delay 6000 ns, at most "
            "50000 bytes\n"
            "cc      4   init     0      -\n");
}

TEST_F(Mrcctl, ShowsAListedEvInItsFormatWithTheLinkThatItNames) {
  serve(kFabric);
  ServedEnd a{socket(), 0};
  make_list(a.nic, 1, EvFormat::kUdp, 2, {{0xC0, 0x01}});
  EXPECT_EQ(run({"evs", "--profile", "1"}), 0);
  EXPECT_EQ(read("out"),
            "ev  port  state        value  link\n"
            "0   1     good         49153  plane 0 hashed\n"
            "1   -     unpopulated  -      -\n");

  // The second names spine 3, which the fabric does not have.
  make_list(a.nic, 2, EvFormat::kStructured, 2, {{0x00, 0x80, 0, 1}, {0x00, 0xC0, 0, 1}});
  EXPECT_EQ(run({"evs", "--profile", "2"}), 0);
  EXPECT_EQ(read("out"),
            "ev  port  state  value       link\n"
            "0   1     good   0x00800001  plane 0 leaf 0 spine 2\n"
            "1   1     good   0x00c00001  -\n");

  EvValue with_segment{0x20, 0x01};
  with_segment.back() = 5;
  make_list(a.nic, 3, EvFormat::kSrv6, 1, {with_segment});
  EXPECT_EQ(run({"evs", "--profile", "3"}), 0);
  EXPECT_EQ(read("out"),
            "ev  port  state  value       link\n"
            "0   1     good   2001::,::5  -\n");
}

TEST_F(Mrcctl, NeitherProbesNorDeniesAnEvThatIsNotThere) {
  serve(kFabric);
  ServedEnd a{socket(), 0};
  ServedEnd b{socket(), 1};
  make_list(a.nic, 1, EvFormat::kUdp, 2, {{0xC0, 0x01}});
  EXPECT_THAT(column("value", {"probe", kPeer, "--profile", "1"}), ElementsAre("49153"));
  for (const std::string ev : {"1", "2"}) {
    EXPECT_EQ(run({"deny", "--profile", "1", "--ev", ev}), 1);
    EXPECT_EQ(read("out"), "mrcctl: the profile has no EV " + ev + "\n");
  }
}

TEST_F(Mrcctl, APeerOnTheSameLeafHasOnePath) {
  serve();
  ServedEnd b{socket(), 1};
  const char* const neighbour = "fd00:6d72:6300::1";
  EXPECT_THAT(column("link", {"probe", neighbour, "--port", "1"}), ElementsAre("plane 0 leaf 0"));
  EXPECT_EQ(run({"probe", neighbour, "--uplink", "1"}), 1);
  EXPECT_EQ(read("out"), "mrcctl: no path to the peer takes that uplink\n");
  EXPECT_EQ(run({"probe", neighbour, "--port", "0"}), 1);
  EXPECT_EQ(read("out"), "mrcctl: the port is 0, but must be from 1 to 1\n");
}

TEST_F(Mrcctl, ShowsAQpsPathsOnlyOnceItIsConnected) {
  serve(kFabric);
  ServedEnd a{socket(), 0};
  ServedEnd b{socket(), 1};
  const Words evs{"evs", "--qp", std::to_string(a.qp.number())};
  EXPECT_THAT(column("routing", {"qps"}), ElementsAre("null"));
  EXPECT_EQ(run(evs), 1);
  EXPECT_EQ(read("out"), "mrcctl: no connected QP has the number " + evs.back() + "\n");

  make_automatic(a.nic, EvFormat::kUdp);
  Controller{a.nic}.modify(5, CcProfile{kOffline, Congestion::kFixedWindow});
  Controller{a.nic}.modify(5, CcProfile{kOnline});
  a.settings.ev_profile_id = 1;
  a.settings.cc_profile_id = 5;
  a.pair_with(b);
  EXPECT_THAT(column("routing", {"qps"}), ElementsAre("ecmp"));
  EXPECT_THAT(column("cc_profile", {"qps"}), ElementsAre("5"));
  EXPECT_THAT(column("link", evs),
              ElementsAre("plane 0 hashed", "plane 0 hashed", "plane 0 hashed"));
}

TEST_F(Mrcctl, ShowsThePathsOfAQpThatOnlyReceives) {
  serve(kFabric);
  ServedEnd a{socket(), 0};
  a.qp.ready_to_receive({.peer_address = parse_ip_address(kPeer), .peer_qpn = 5});
  EXPECT_THAT(column("state", {"qps"}), ElementsAre("ready_to_receive"));
  EXPECT_THAT(column("state", {"evs", "--qp", std::to_string(a.qp.number())}),
              ElementsAre("good", "good", "good"));
}

TEST_F(Mrcctl, NamesTheUplinkOfAnAutomaticProfilesFailedEv) {
  serve(std::string{kFabric} + "[[fault]]\nspine = 1\n");
  ServedEnd a{socket(), 0};
  ServedEnd b{socket(), 1};
  make_automatic(a.nic, EvFormat::kSrv6);
  Process watcher = exec(0, {MRC_MRCCTL, "watch", "--count", "1"}, "events");
  ASSERT_TRUE(
      eventually([&] { return watcher.ended() || read("events").starts_with("Watching\n"); }));
  a.settings.ev_profile_id = 1;
  a.pair_with(b);
  for (int round = 0; round < 50 && a.nic.counter("evs_failed") == 0; ++round) {
    ASSERT_EQ(a.write(32 * 1024), CompletionStatus::kSuccess);
  }
  EXPECT_EQ(watcher.wait(), 0);
  EXPECT_EQ(read("events"),
            "Watching\n"
            "event=ev_failed  port=1  profile=1  value=uplink 1  link=plane 0 leaf 0 spine 1  "
            "dropped=0\n");
}

}  // namespace
}  // namespace mrc::sim
