// Explicit and generated EV profiles, and endpoint operations, as the frames show them.
#include <gmock/gmock.h>

#include <map>
#include <set>

#include "mrc/ev_values.hpp"
#include "sim/network/clos/address_plan.hpp"
#include "sim/wire/codec.hpp"
#include "tests/sim/run/two_hosts.hpp"

namespace mrc::sim {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::FieldsAre;
using enum layout::ProfileState;

constexpr uint64_t kId = 9;
constexpr uint32_t kSender = 0;
constexpr uint32_t kReceiver = 5;

using Path = std::pair<uint32_t, EvValue>;  // Plane and wire bits.
Path path_of(const ListedEv& ev) { return {ev.plane, ev.value}; }

struct Setting {
  std::string name;
  std::string profile;
  std::string routing;
  bool swapped = false;
};

class Profiles : public testing::TestWithParam<Setting> {
 protected:
  Profiles() {
    for (size_t i = 0; i < End::kBytes; ++i) sender_.bytes[i] = std::byte(1 + i % 251);
    cluster_.set_tap([this](const TappedFrame& frame) { return tap(frame); });
  }
  void TearDown() override { EXPECT_EQ(cluster_.violations(), std::vector<std::string>{}); }

  static Scenario scenario() {
    return parse_scenario(
        "", {"nic.profile=" + GetParam().profile, "transport.routing=" + GetParam().routing,
             "transport.mtu=1024", fmt::format("transport.swap_entropy={}", GetParam().swapped)});
  }
  static EvFormat format() {
    if (GetParam().routing == "ecmp") return EvFormat::kUdp;
    return GetParam().routing == "structured" ? EvFormat::kStructured : EvFormat::kSrv6;
  }
  [[nodiscard]] uint32_t last_plane() const { return cluster_.scenario().fabric.planes - 1; }

  /// Its bits have nothing of the plane or of the EV's place in the profile.
  static ListedEv ev(uint32_t plane, uint8_t spine, uint32_t from = kSender) {
    const auto salt = static_cast<uint8_t>(201 - 37 * spine);
    if (format() == EvFormat::kUdp) return {{salt, 0x77}, plane};
    if (format() == EvFormat::kStructured) {
      return {{0, static_cast<uint8_t>(spine << 6 | 5), salt, 0x77}, plane};
    }
    const uint32_t to = kSender + kReceiver - from;
    ListedEv route{{0xfc, 0xbb, 0xbb, 0}, plane};
    size_t at = 4;
    for (const uint16_t usid :
         {make_usid(UsidRole::kLeaf, plane, from / 4), make_usid(UsidRole::kSpine, plane, spine),
          make_usid(UsidRole::kLeaf, plane, to / 4),
          make_usid(UsidRole::kDownlink, plane, to % 4)}) {
      // With an SRH, the way down is in the segment.
      if (at == 8 && GetParam().routing == "srv6-srh") {
        std::copy_n(route.value.begin(), 4, route.value.begin() + 16);
        std::copy_n(route.value.begin() + 6, 2, route.value.begin() + 20);
        at = 22;
      }
      route.value[at++] = static_cast<uint8_t>(usid >> 8);
      route.value[at++] = static_cast<uint8_t>(usid);
    }
    return route;
  }

  static void make_profile(Controller& controller, const std::vector<ListedEv>& evs) {
    controller.modify(kId, FormatProfile{kOffline, format(), std::vector<uint8_t>{16}});
    controller.modify(kId, FormatProfile{kOnline});
    controller.modify(kId, EvProfile{.state = kOffline,
                                     .mode = EvMode::kExplicitList,
                                     .format_id = kId,
                                     .count = evs.size(),
                                     .events = EvEventMask{true, true}});
    for (const ListedEv& listed : evs) {
      controller.replace_evs(kId, std::array{EvReplacement{.new_ev = listed}});
    }
    controller.modify(kId, EvProfile{kOnline});
  }

  void connect(bool receiver_too = false) {
    cluster_.connect({kSender, *sender_.qp}, {kReceiver, *receiver_.qp},
                     [&](Connection& sender, Connection& receiver) {
                       sender.ev_profile_id = kId;
                       if (receiver_too) receiver.ev_profile_id = kId;
                     });
    cluster_.start();
  }

  void transfer(uint32_t packets) {
    sent_.clear();
    const uint32_t length = 1024 * packets;
    std::ranges::fill(receiver_.bytes, std::byte{});
    // NOLINTBEGIN(bugprone-unchecked-optional-access)
    const GatherEntry target = receiver_.region->slice(0, length);
    ASSERT_TRUE(sender_.qp->post_send({.gather = {sender_.region->slice(0, length)},
                                       .remote_address = target.address,
                                       .remote_key = target.key}));
    // NOLINTEND(bugprone-unchecked-optional-access)
    Completion done;
    ASSERT_TRUE(cluster_.run_until([&] { return sender_.cq.poll({&done, 1}) == 1; }, kMillisecond));
    EXPECT_EQ(done.status, CompletionStatus::kSuccess);
    EXPECT_TRUE(
        std::equal(sender_.bytes.begin(), sender_.bytes.begin() + length, receiver_.bytes.begin()));
  }

  static EvValue value_in(const wire::Packet& packet) {
    EvValue value{};
    if (packet.outer) std::ranges::copy(packet.outer->dst, value.begin());
    if (packet.srh) std::ranges::copy(packet.srh->segments.at(0), value.begin() + 16);
    if (packet.outer) return value;
    const bool port_first = format() == EvFormat::kUdp || GetParam().swapped;
    const uint32_t bits = port_first ? uint32_t{packet.udp.sport} << 16 | packet.ip.flow_label
                                     : packet.ip.flow_label << 16 | packet.udp.sport;
    for (size_t i = 0; i < 4; ++i) value[i] = static_cast<uint8_t>(bits >> 8 * (3 - i));
    return value;
  }

  bool tap(const TappedFrame& frame) {
    if (!frame.outbound) return true;
    const wire::Packet packet = wire::decode(frame.bytes);
    const Path path{frame.port, value_in(packet)};
    if (frame.host == kReceiver) {
      replied_.insert(path);
      return true;
    }
    last_dscp_ = packet.ip.dscp;
    if (wire::is_write(packet.bth.opcode)) ++sent_[path];
    if (path == marked_) wire::mark_congested(frame.bytes);
    return path != blackholed_;
  }

  [[nodiscard]] std::set<Path> paths_used() const {
    std::set<Path> paths;
    for (const auto& [path, packets] : sent_) paths.insert(path);
    return paths;
  }
  static std::set<Path> paths_of(const std::vector<ListedEv>& evs) {
    std::set<Path> paths;
    for (const ListedEv& listed : evs) paths.insert(path_of(listed));
    return paths;
  }

  std::map<Path, uint32_t> sent_;
  std::set<Path> replied_;
  Path marked_;
  Path blackholed_;
  uint32_t last_dscp_ = 0;
  Cluster cluster_{scenario()};
  End sender_{cluster_, kSender, 16};
  End receiver_{cluster_, kReceiver, 16};
  Controller controller_{cluster_.driver(kSender)};
};

const auto kNameOf = [](const auto& setting) { return setting.param.name; };
INSTANTIATE_TEST_SUITE_P(Formats, Profiles,
                         testing::Values(Setting{"Udp", "8x100g", "ecmp"},
                                         Setting{"SwappedUdp", "1x100g", "ecmp", true},
                                         Setting{"Structured", "1x100g", "structured"},
                                         Setting{"SwappedStructured", "1x100g", "structured", true},
                                         Setting{"Srv6", "8x100g", "srv6"},
                                         Setting{"Srh", "1x100g", "srv6-srh"}),
                         kNameOf);

TEST_P(Profiles, FramesCarryTheAllowedEvsAndNoOthers) {
  std::vector<ListedEv> evs{ev(0, 0), ev(0, 1), ev(0, 2), ev(last_plane(), 3)};
  const std::vector<ListedEv> back{ev(last_plane(), 1, kReceiver), ev(last_plane(), 2, kReceiver)};
  Controller far_controller{cluster_.driver(kReceiver)};
  make_profile(controller_, evs);
  make_profile(far_controller, back);
  connect(true);
  transfer(48);
  EXPECT_EQ(paths_used(), paths_of(evs));

  controller_.deny_evs(kId, std::array{EvDenial{evs[0]}, EvDenial{evs[3]}});
  controller_.replace_evs(kId, std::array{EvReplacement{evs[1], ev(0, 3)}});
  transfer(24);
  EXPECT_EQ(paths_used(), paths_of({ev(0, 3), ev(0, 2)}));
  EXPECT_EQ(replied_, paths_of(back));
}

TEST_P(Profiles, ABlackholedEvIsFoundAvoidedReportedAndRevived) {
  // Its bits are also in another plane, if there is one, and it has a copy.
  const ListedEv victim = ev(last_plane(), 2);
  std::vector<ListedEv> evs{victim, ev(last_plane(), 0), victim, ev(last_plane(), 3)};
  if (last_plane() != 0) evs.push_back(ev(0, 2));
  make_profile(controller_, evs);
  connect();
  const auto states = [&] {
    std::string letters;
    for (const EvEntry& entry : controller_.evs(kId)) letters += name_of(entry.state)[0];
    return letters.substr(0, 4) + (letters.ends_with('g') ? "" : "!");
  };
  const Time timeout = 20 * cluster_.scenario().base_rtt;

  blackholed_ = path_of(victim);
  transfer(48);
  for (int round = 0; round < 20 && states() != "agag"; ++round) transfer(8);
  EXPECT_EQ(states(), "agag");
  EXPECT_THAT(controller_.next_ev_event(), testing::Optional(FieldsAre(kId, victim, false, 0U)));
  transfer(16);
  EXPECT_FALSE(paths_used().contains(path_of(victim)));

  blackholed_ = {};
  for (const Time end = cluster_.now() + timeout; cluster_.now() < end && states() != "gggg";)
    transfer(8);
  EXPECT_EQ(states(), "gggg");
  std::optional<EvEvent> last;
  while (const auto event = controller_.next_ev_event()) last = event;
  EXPECT_THAT(last, testing::Optional(FieldsAre(kId, victim, true, 0U)));
}

TEST_P(Profiles, AMarkedEvCarriesLess) {
  const std::vector<ListedEv> evs{ev(0, 0), ev(0, 1), ev(0, 2), ev(0, 3)};
  make_profile(controller_, evs);
  connect();
  marked_ = path_of(evs[1]);
  std::map<Path, uint32_t> total;
  for (int round = 0; round < 6; ++round) {
    transfer(16);
    for (const auto& [path, packets] : sent_) total[path] += packets;
  }
  for (const size_t other : {0, 2, 3}) EXPECT_LT(total[marked_] + 1, total[path_of(evs[other])]);
}

class Generated : public Profiles {};
INSTANTIATE_TEST_SUITE_P(Formats, Generated,
                         testing::Values(Setting{"Udp", "1x100g", "ecmp"},
                                         Setting{"Srv6", "8x100g", "srv6"}),
                         kNameOf);

TEST_P(Generated, EveryEvIsUsed) {
  const bool udp = format() == EvFormat::kUdp;
  const uint32_t count = udp ? 101 : 30;
  const std::vector<EvField> usids{
      {32, kUsidBlock}, {16, 0x4000}, {16, 0x8000, 0, 3, 0x7FF}, {16, 0x4001}, {16, 0xC001}};
  controller_.modify(kId, FormatProfile{kOffline, format(),
                                        udp ? std::vector<uint8_t>{16}
                                            : std::vector<uint8_t>{32, 16, 16, 16, 16}});
  controller_.modify(kId, FormatProfile{kOnline});
  controller_.modify(kId,
                     EvProfile{kOffline, EvMode::kGenerated, kId, count,
                               udp ? std::vector<EvField>{{16, 0xD000, 0, 255, 0x0FF0}} : usids});
  controller_.modify(kId, EvProfile{kOnline});
  std::vector<ListedEv> evs;
  for (const EvEntry& entry : controller_.evs(kId)) evs.push_back(entry.ev.value_or(ListedEv{}));
  connect();
  transfer(udp ? 128 : 64);
  EXPECT_EQ(paths_used(), paths_of(evs));
  EXPECT_EQ(sent_.size(), count);
  EXPECT_EQ(cluster_.driver(kSender).counter("tx_resent"), 0U);
}

class Endpoint : public Profiles {};
INSTANTIATE_TEST_SUITE_P(Formats, Endpoint,
                         testing::Values(Setting{"Udp", "2x1g", "ecmp"},
                                         Setting{"Structured", "1x100g", "structured"},
                                         Setting{"Srh", "2x1g", "srv6-srh"}),
                         kNameOf);

TEST_P(Endpoint, ProbesNeedNoQp) {
  cluster_.start();
  std::vector<EndpointRequest> requests;
  requests.reserve(3);
  for (uint8_t spine = 0; spine < 3; ++spine) {
    requests.push_back({.peer = host_address(cluster_.scenario().fabric, kReceiver, 6),
                        .routing = static_cast<Routing>(cluster_.scenario().transport.routing),
                        .plane = last_plane(),
                        .value = ev(last_plane(), spine).value,
                        .dscp = 13});
  }
  blackholed_ = path_of(ev(last_plane(), 0));
  const auto plausible = testing::AllOf(testing::Gt(4us), testing::Lt(50us));
  EXPECT_THAT(
      controller_.exchange(requests, 100us),
      ElementsAre(FieldsAre(1U, last_plane(), plausible), FieldsAre(2U, last_plane(), plausible)));
  EXPECT_EQ(last_dscp_, 13U);
}

}  // namespace
}  // namespace mrc::sim
