// What a user may write, and what they are told when it is wrong.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "sim/kernel/random.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/scenario/text.hpp"

namespace mrc::sim {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Overrides = std::vector<std::string>;

std::string refusal(std::string_view text, const Overrides& overrides = {},
                    Purpose purpose = Purpose::kRun) {
  try {
    parse_scenario(text, overrides, purpose, "in.toml");
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Units, SizesInAnyCaseAndSpacing) {
  for (const char* text : {"4MiB", "4 mib", " 4MIB ", "4096KiB", "4194304", "4_194_304", "0x400000",
                           "4.0 MiB", "4\u00a0MiB", "4194304 bytes"}) {
    EXPECT_EQ(parse_size(text), 4U << 20) << text;
  }
  EXPECT_EQ(parse_size("2 MB"), 2'000'000);
  EXPECT_EQ(parse_size("1.1kb"), 1100);
  for (const char* text : {"", "MiB", "4M", "-1", "1.5", "4,096", "4 MiB each", "nan", "inf",
                           "1e30GB", "18446744073709551616", "4us"}) {
    EXPECT_FALSE(parse_size(text)) << text;
  }
}

TEST(Units, TimesInAnyCaseAndSpacing) {
  for (const char* text :
       {"1.5us", "1.5US", "1.5 \u00b5s", "1.5\u03bcs", "1500", "1500 ns", "0.0015ms", "1.5e-6s"}) {
    EXPECT_EQ(parse_time(text), 1'500'000) << text;
  }
  for (const char* text : {"", "-1us", "1,5us", "1m", "1e10s", "5KB"}) {
    EXPECT_FALSE(parse_time(text)) << text;
  }
}

TEST(Units, FractionsAndAddresses) {
  EXPECT_EQ(parse_fraction("35 %"), 0.35);
  EXPECT_EQ(parse_fraction("1e-3"), 0.001);
  EXPECT_EQ(parse_mac("02-AB-00-00-00-0f"), (MacAddress{2, 0xAB, 0, 0, 0, 15}));
  EXPECT_FALSE(parse_mac("02:00:00:00:00"));
  EXPECT_FALSE(parse_mac("02:00:00:00:00:100"));
  EXPECT_EQ(parse_ip("10.0.0.7"), parse_ip("::ffff:a00:7"));
  EXPECT_FALSE(parse_ip("10.0.7"));
}

TEST(Input, TakesAFileAsWindowsSavesIt) {
  const Scenario scenario = parse_scenario(
      "\xEF\xBB\xBFseed = 9\r\n[transport]\r\nrouting = \"SRv6-SRH\"\r\nmtu = \"1 kib\"\r\n"
      "[traffic]\r\nsize = \"4 mib\"\r\ncount = 2.0\r\n[[fault]]\r\nkind = \"Loss\"\r\nrate = "
      "1\r\n");
  EXPECT_EQ(scenario.seed, 9);
  EXPECT_EQ(scenario.transport.routing, RoutingMode::kSrv6Srh);
  EXPECT_EQ(scenario.transport.mtu, 1024);
  EXPECT_EQ(scenario.flows.at(0).bytes(), 8U << 20);
  EXPECT_EQ(scenario.faults.at(0).rate, 1.0);
}

TEST(Input, OverridesAreTypedAsAtAShell) {
  for (const char* ecn :
       {"fabric.ecn=[\"24KB\", \"48KB\"]", "fabric.ecn=[24KB,48KB]", "fabric.ecn=24000,48000"}) {
    EXPECT_EQ(parse_scenario("", {ecn}).fabric.ecn_max_bytes, 48'000) << ecn;
  }
  const Scenario scenario =
      parse_scenario("seed = 2\n[[traffic]]\nsize = 1\n[[traffic]]\nsrc = 3\n",
                     {"seed=3", "nic.profile=\"1x100g\"", "fabric.trimming = False",
                      "traffic.count=7", "traffic.1.size=2KB", "traffic[2].dst=9", "fault.rate=5%",
                      "endpoint.va=0xFFFF800000000000"});
  EXPECT_EQ(scenario.seed, 3);
  EXPECT_EQ(scenario.profile.name, "1x100g");
  EXPECT_FALSE(scenario.fabric.trimming);
  ASSERT_EQ(scenario.flows.size(), 3);
  EXPECT_EQ(scenario.flows[0].bytes(), 7);
  EXPECT_EQ(scenario.flows[1].bytes(), 14'000);
  EXPECT_EQ(scenario.flows[2].dst, 9);
  EXPECT_EQ(scenario.faults.at(0).kind, FaultKind::kLoss);
  EXPECT_EQ(scenario.endpoint.va, 0xFFFF'8000'0000'0000);
}

TEST(Input, AnUnknownKeyNamesItsLineAndTheNearestKey) {
  EXPECT_EQ(refusal("[fabric]\n\nleafs = 2\n"),
            "in.toml:3: unknown key fabric.leafs; did you mean fabric.leaves?");
  EXPECT_THAT(refusal("[fabrik]\nleaves = 2\n"), HasSubstr("did you mean fabric?"));
  EXPECT_THAT(refusal("[[faults]]\nrate = 1\n"), HasSubstr("did you mean fault?"));
  EXPECT_THAT(refusal("[fabric]\nmtu = 512\n"), HasSubstr("did you mean transport.mtu?"));
  EXPECT_THAT(refusal("", {"fault.rat=1"}), HasSubstr("did you mean fault.rate?"));
  EXPECT_THAT(refusal("", {"size=1"}), HasSubstr("did you mean traffic.size?"));
}

TEST(Input, AKeyThatIsNearNoneGetsItsTablesKeysInsteadOfAGuess) {
  for (const char* key : {"fabric.speed", "fabric.rate_gbps", "transport.size_limit", "fault.link",
                          "nic.ports", "traffic.speed", "host.x", "bandwidth"}) {
    EXPECT_THAT(refusal("", {std::string{key} + "=400"}),
                AllOf(HasSubstr("unknown key"), testing::Not(HasSubstr("did you mean"))));
  }
  EXPECT_THAT(refusal("", {"fabric.speed=400"}), testing::ContainsRegex("fabric has .*leaves"));
  EXPECT_THAT(refusal("", {"traffic.szie=1"}), HasSubstr("did you mean traffic.size?"));
  EXPECT_THAT(refusal("", {"fabric.latency=1"}), HasSubstr("did you mean fabric.link_latency?"));
}

TEST(Input, AKeyOfOnePatternImpliesIt) {
  EXPECT_EQ(parse_scenario("", {"traffic.senders=3"}).flows.size(), 3);
  EXPECT_EQ(parse_scenario("", {"traffic.open=2"}).flows.size(), 16 * 15);
  EXPECT_THAT(parse_scenario("", {"traffic.pattern=write", "traffic.file=x.cm"}).warnings,
              ElementsAre(HasSubstr("ignored by pattern write")));
}

TEST(Input, NoDepthOfNestingEndsTheStack) {
  const auto repeated = [](std::string_view text, int times) {
    std::string all;
    while (times-- > 0) all += text;
    return all;
  };
  for (const char* part : {"a.", "\"a\" . ", "'#'.", "\"\\\"\"."}) {
    const std::string key = repeated(part, 2500) + "z";
    const std::string nested = repeated(key + " = [\n{", 60) + repeated("}]", 60);
    for (const std::string& text :
         {nested, "[" + key + "]", "[[" + key + "]]", "s = '''a'''' # '\n" + nested,
          "s = \"\"\"\\\"\"\"\n\"\"\"\n" + nested}) {
      EXPECT_THAT(refusal(text), HasSubstr("more than 8 dotted parts")) << text.substr(0, 20);
    }
  }
  const std::string key = repeated("a.", 7) + "z";
  EXPECT_THAT(refusal(repeated(key + " = [\n{", 120) + repeated("}]", 120)),
              HasSubstr("unknown key a"));
  EXPECT_THAT(refusal("a = " + repeated("[\n", 100'000)), HasSubstr("this is not TOML"));
  EXPECT_THAT(refusal("", {repeated("a.", 50'000) + "z=1"}), HasSubstr("expected table.key"));
  EXPECT_THAT(refusal("", {"fabric.ecn=" + repeated("[", 100'000)}), HasSubstr("two sizes"));
  EXPECT_EQ(refusal("# .........\ntraffic = {pattern = 'write', file = '../../../../../x.cm'}"),
            "accepted");
}

TEST(Input, AllWrongKeysAreReportedTogether) {
  EXPECT_THAT(refusal("sed = 1\n[fabric]\nleaves = \"four\"\ntrimming = 3\nspines = [1]\n"),
              AllOf(HasSubstr("in.toml:1: unknown key sed"),
                    HasSubstr("in.toml:3: fabric.leaves = four: expected a whole number"),
                    HasSubstr("in.toml:4: fabric.trimming = 3"),
                    HasSubstr("in.toml:5: fabric.spines = [1]")));
}

TEST(Input, MalformedFilesAreRefused) {
  EXPECT_THAT(refusal("[traffic]\nsize = 4MiB\n"), HasSubstr("unit needs quotes"));
  EXPECT_THAT(refusal("Nodes 2\nConnections 1\n"), HasSubstr("traffic.file"));
  EXPECT_THAT(refusal("seed = 1\n[fabric\n"), HasSubstr("in.toml:2: this is not TOML"));
  EXPECT_THAT(refusal("seed = 99999999999999999999\n"), HasSubstr("in.toml:1:"));
  EXPECT_THAT(refusal("fabric = 3\n"), HasSubstr("expected a table"));
  EXPECT_THAT(refusal("[[fabric]]\n[[fabric]]\n"),
              HasSubstr("in.toml:2: a scenario has at most 1"));
  EXPECT_THAT(refusal("[seed]\n"), HasSubstr("expected a whole number"));
  EXPECT_THAT(refusal(std::string(20'000, 'a')), HasSubstr("line is longer"));
  EXPECT_THAT(refusal(std::string(2 << 20, '\n')), HasSubstr("at most 1 MiB"));
  EXPECT_THAT(refusal("[nic]\nprofile = \"a\\u001b[2J\\nb\"\n"), HasSubstr("a\\x1b[2J\\x0ab"));
  EXPECT_THROW(load_scenario("no-such-file.toml"), InputError);
  EXPECT_THROW(load_scenario(std::filesystem::temp_directory_path()), InputError);
}

TEST(Input, ImpossibleValuesAreRefusedWithTheirCause) {
  const std::vector<std::pair<Overrides, std::string>> cases{
      {{"seed"}, "expected table.key=value"},
      {{"traffic.2.size=1"}, "the next new one of traffic is 0"},
      {{"nic.profile=4x50g"}, "one of 1x100g, 2x100g, 2x1g, 4x200g, 8x100g"},
      {{"host.bus=pcie"}, "one of ideal, pcie3x16, pcie4x16, pcie5x16, pcie6x16"},
      {{"host.reads=0"}, "from 1 to 1024"},
      {{"host.stall=0.95"}, "from 0 to 0.9"},
      {{"nic.profile=2x1g", "fabric.planes=3"}, "profile 2x1g has 2"},
      {{"fabric.spines=0"}, "from 1 to 2048"},
      {{"fabric.leaves=2048", "fabric.hosts_per_leaf=65"}, "the limit is 131072"},
      {{"fabric.leaves=1", "fabric.hosts_per_leaf=1"}, "two hosts or more"},
      {{"fabric.queue=4096"}, "hold a full packet"},
      {{"fabric.ecn=9KB,3KB"}, "lower threshold comes first"},
      {{"fabric.ecn=9KB"}, "expected two sizes"},
      {{"fabric.trimmed_share=0"}, "from 0.01 to 1"},
      {{"transport.give_up=0"}, "\"never\" or a time"},
      {{"transport.hop_limit=0"}, "from 1 to 255"},
      {{"transport.dscp_control=64"}, "from 0 to 63"},
      {{"transport.dscp_resend=50"}, "differ from transport.dscp_trimmed_last_hop"},
      {{"transport.dscp_trimmed=0"}, "differ from transport.dscp_no_trim"},
      {{"transport.dscp_control=26"}, "differ from transport.dscp_trimmable"},
      {{"transport.mtu=1500"}, "256, 512, 1024, 2048 or 4096"},
      {{"transport.routing=structured", "transport.ip_version=4"}, "flow label"},
      {{"transport.window=200"}, "multiple of 128"},
      {{"transport.window=4096", "traffic.qps=33"}, "room for 2048 each"},
      {{"transport.window=384", "traffic.qps=300"}, "room for 256 each"},
      {{"transport.retries=32"}, "\"infinite\" or a whole number from 0 to 31"},
      {{"transport.first_psn=0x1000000"}, "0 to 16777215"},
      {{"transport.congestion_window=1KB"}, "hold a full packet"},
      {{"transport.congestion=nscc", "transport.timestamps=false"}, "NSCC needs timestamps"},
      {{"transport.congestion=nscc", "fabric.link_latency=1ms", "fabric.switch_latency=1ms"},
       "NSCC can measure"},
      {{"transport.reorder=1us", "transport.timestamps=false"}, "needs timestamps"},
      {{"transport.reorder=never"}, "\"off\" or a time"},
      {{"traffic.dst=16"}, "the hosts are 0 to 15"},
      {{"traffic.src=3", "traffic.dst=3"}, "different hosts"},
      {{"traffic.size=2147483649"}, "0 B to 2 GiB"},
      {{"traffic.size=2GiB", "traffic.count=9"}, "at most 16 GiB"},
      {{"traffic.size=1", "traffic.count=2000000", "traffic.pattern=permutation"},
       "messages in all"},
      {{"traffic.count=4294967297"}, "from 1 to 16777216"},
      {{"traffic.size=97", "traffic.inline=true"}, "at most 96 bytes"},
      {{"traffic.signal_every=9", "traffic.depth=8"}, "before any message was signalled"},
      {{"traffic.qps=1025"}, "profile 8x100g has 1024"},
      {{"nic.profile=2x1g", "traffic.pattern=incast", "traffic.qps=2"}, "profile 2x1g has 16"},
      {{"nic.profile=2x1g", "traffic.size=2GiB", "traffic.pattern=incast"}, "DMA address space"},
      {{"traffic.pattern=incast", "traffic.senders=16"}, "only 15 other hosts"},
      {{"traffic.pattern=permutation", "fabric.leaves=257"},
       R"(at most 1024 hosts may be active, or 16384 with nic.model = "fast")"},
      {{"traffic.pattern=incast", "fabric.leaves=2048"}, "at most 1024 hosts may be active"},
      {{"traffic.pattern=all-to-all", "nic.profile=2x1g", "fabric.leaves=5", "traffic.size=1"},
       "needs 17 QPs"},
      {{"traffic.pattern=ring-allreduce", "traffic.size=10"}, "a multiple of 4"},
      {{"traffic.pattern=matrix"}, "needs the key traffic.file"},
      {{"traffic.pattern=matrix", "traffic.file=a.cm"}, "a.cm: cannot read it"},
      {{"fault.rate=5"}, "from 0 to 1"},
      {{"fault.factor=0"}, "from 0.001 to 1"},
      {{"fault.plane=8"}, "the planes are 0 to 7"},
      {{"fault.leaf=4"}, "the leaves are 0 to 3"},
      {{"fault.spine=4"}, "the spines are 0 to 3"},
      {{"fault.host=16"}, "the hosts are 0 to 15"},
      {{"fault.host=1", "fault.leaf=0"}, "but not both"},
      {{"fault.at=5us", "fault.until=5us"}, "later than"},
      {{"fault.every=5us"}, "needs `until`"},
      {{"fault.until=5us", "fault.every=5us"}, "longer than the outage"}};
  for (const auto& [overrides, cause] : cases) {
    EXPECT_THAT(refusal("", overrides), HasSubstr(cause)) << overrides.back();
  }
  EXPECT_EQ(refusal("[[traffic]]\nsrc = 0\ndst = 99\n"),
            "in.toml:3: traffic.dst = 99: out of range: the hosts are 0 to 15");
}

TEST(Input, AStreamMayMoveMoreThanItsNicCanAddress) {
  const Scenario scenario = parse_scenario(
      "", {"nic.profile=2x1g", "traffic.size=1MiB", "traffic.count=5000", "fault.until=never"});
  EXPECT_EQ(scenario.flows.at(0).bytes(), 5000ULL << 20);
  EXPECT_EQ(scenario.faults.at(0).until, kNever);
}

TEST(Input, TheLimitsThemselvesAreAllowed) {
  EXPECT_EQ(refusal("", {"traffic.size=0", "traffic.qps=1024"}), "accepted");
  EXPECT_EQ(refusal("", {"nic.profile=2x1g", "traffic.size=2GiB"}), "accepted");
  EXPECT_EQ(refusal("", {"traffic.pattern=permutation", "fabric.leaves=256"}), "accepted");
  EXPECT_EQ(refusal("", {"fabric.link_latency=0", "host.dma_latency=0"}), "accepted");
}

TEST(Input, KeysWithNoEffectDrawAWarning) {
  const auto warnings = [](const Overrides& overrides) {
    return parse_scenario("", overrides).warnings;
  };
  EXPECT_THAT(warnings({}), ElementsAre());
  EXPECT_THAT(warnings({"transport.congestion=NSCC"}), ElementsAre());
  EXPECT_THAT(warnings({"traffic.pattern=permutation", "traffic.src=99"}),
              ElementsAre(HasSubstr("ignored by pattern permutation")));
  EXPECT_THAT(warnings({"fault.kind=down", "fault.rate=1"}), ElementsAre(HasSubstr("ignored")));
  EXPECT_THAT(warnings({"transport.give_up=2us"}), ElementsAre(HasSubstr("base RTT")));
  EXPECT_THAT(warnings({"transport.routing=srv6-srh", "fabric.trim_size=128"}),
              ElementsAre(HasSubstr("no NACK")));
}

TEST(Input, AReplayTakesItsIpVersionFromTheEndpoint) {
  const Scenario scenario = parse_scenario(
      "[endpoint]\naddress = \"192.0.2.2\"\npeer_address = \"192.0.2.1\"\nrkey = 0xFFFFFFFF\n", {},
      Purpose::kReplay);
  EXPECT_EQ(scenario.transport.ip_version, 4);
  EXPECT_EQ(scenario.endpoint.rkey, 0xFFFF'FFFF);
  EXPECT_TRUE(scenario.flows.empty());
  EXPECT_THAT(refusal("", {"endpoint.address=192.0.2.2"}, Purpose::kReplay), HasSubstr("IPv4"));
  EXPECT_THAT(refusal("", {"endpoint.va=0xFFFFFFFFFFFFFFFF"}, Purpose::kReplay), HasSubstr("2^64"));
}

TEST(Input, CodePointsOfOneClassMayBeEqual) {
  EXPECT_EQ(refusal("", {"transport.dscp_resend=26", "transport.dscp_trimmed=50"}), "accepted");
  // A replay has no switch that must tell control packets from data.
  EXPECT_EQ(refusal("", {"transport.dscp_control=0"}, Purpose::kReplay), "accepted");
}

TEST(Input, OuterAddressesThatCannotBeUsedAreRefused) {
  const std::vector<std::pair<Overrides, std::string>> cases{
      {{"endpoint.outer_address=10.0.0.1"}, "is IPv6"},
      {{"endpoint.outer_prefix_bits=8"}, "needs endpoint.outer_prefix"},
      {{"endpoint.peer_outer_address=fc00::1", "transport.routing=ecmp"}, "no outer header"},
      {{"endpoint.peer_outer_address=fc00::1", "nic.profile=2x1g"}, "no explicit EVs"}};
  for (const auto& [overrides, cause] : cases) {
    EXPECT_THAT(refusal("", overrides, Purpose::kReplay), HasSubstr(cause));
  }
}

TEST(Input, AnyMixOfExtremesIsRefusedOrResolvesToSoundValues) {
  const Overrides keys{
      "host.dma_latency",      "host.stall",    "fabric.planes",       "fabric.leaves",
      "fabric.hosts_per_leaf", "fabric.spines", "fabric.link_latency", "fabric.switch_latency",
      "fabric.queue",          "transport.mtu", "transport.timeout",   "transport.retries",
      "traffic.size",          "traffic.count", "traffic.qps",         "traffic.start",
      "fault.factor",          "fault.until",   "fault.every",         "host.reads"};
  const Overrides values{"0",     "1",   "2",   "31",  "256",  "2048",
                         "0.001", "0.9", "1ms", "17s", "100s", "1GiB"};
  RandomStream random{1, {}};
  int accepted = 0;
  for (int round = 0; round < 1000; ++round) {
    Overrides overrides{
        fmt::format("nic.profile={}", profiles()[random.below(profiles().size())].name),
        fmt::format("host.bus={}", kHostBusNames[round % kHostBusNames.size()])};
    // Keep each change that is accepted, so that extremes pile up.
    for (int change = 0; change < 8; ++change) {
      overrides.push_back(keys[random.below(keys.size())] + "=" +
                          values[random.below(values.size())]);
      if (refusal("", overrides) != "accepted") overrides.pop_back();
    }
    accepted += static_cast<int>(overrides.size()) - 1;
    const Scenario scenario = parse_scenario("", overrides);
    SCOPED_TRACE(::testing::PrintToString(overrides));
    ASSERT_GT(scenario.ideal, 0);
    ASSERT_GT(scenario.transport.fast_loss, scenario.base_rtt);
    ASSERT_GT(scenario.run.no_progress, scenario.transport.timeout());
    ASSERT_GE(scenario.transport.window, 128);
  }
  EXPECT_GT(accepted, 2000);
}

}  // namespace
}  // namespace mrc::sim
