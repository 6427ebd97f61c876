// mrcctl as a person or a script runs it, beside programs that use the same NIC.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/serve/served_end.hpp"
#include "tests/serve/served_fabric.hpp"

namespace mrc::sim {
namespace {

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
};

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

}  // namespace
}  // namespace mrc::sim
