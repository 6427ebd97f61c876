// What each state of a named profile needs and lets change, as docs/guides/controller.md lists it.
#include "tests/driver/core/fake_device.hpp"

namespace mrc::test {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;
using enum layout::ProfileState;
using Widths = std::vector<uint8_t>;
using Fields = std::vector<EvField>;

constexpr uint64_t kFormat = 1;
constexpr uint64_t kProfile = 2;

class ProfileRules : public DriverTest {
 protected:
  ProfileRules() : DriverTest{kLargeNic} {
    controller.modify(kFormat, FormatProfile{kOffline, EvFormat::kUdp, Widths{16}});
    controller.modify(kFormat, FormatProfile{kOnline});
  }

  template <typename Profile>
  void expect_refusal(uint64_t id, const Profile& change, const std::string& message) {
    EXPECT_THAT([&] { controller.modify(id, change); }, fails_with(message));
  }
  std::vector<int> source_ports() {
    std::vector<int> ports;
    for (const EvEntry& entry : controller.evs(kProfile)) {
      const EvValue value = entry.ev.value_or(ListedEv{}).value;
      ports.push_back(value[0] << 8 | value[1]);
    }
    return ports;
  }

  Controller controller{nic};
};

TEST_F(ProfileRules, AFormatNeedsAModeAndThenWidths) {
  expect_refusal(kProfile, FormatProfile{kOffline}, "a profile needs a mode to be offline");
  controller.modify(kProfile, FormatProfile{kOffline, EvFormat::kStructured});
  expect_refusal(kProfile, FormatProfile{kOnline}, "a profile needs field widths to be online");
  EXPECT_THAT(controller.format_profile(kProfile),
              FieldsAre(kOffline, EvFormat::kStructured, std::nullopt, 0U));
}

TEST_F(ProfileRules, AnOnlineFormatMayBeRepeatedButNotChanged) {
  const std::string message = "a format cannot change while it is online";
  expect_refusal(kFormat, FormatProfile{.format = EvFormat::kStructured}, message);
  expect_refusal(kFormat, FormatProfile{.widths = Widths{8, 8}}, message);
  controller.modify(kFormat, FormatProfile{kOnline, EvFormat::kUdp, Widths{16}});
  EXPECT_THAT(controller.format_profile(kFormat),
              FieldsAre(kOnline, EvFormat::kUdp, Widths{16}, 0U));

  controller.modify(kFormat, FormatProfile{.state = kOffline, .widths = Widths{8, 8}});
  EXPECT_EQ(controller.format_profile(kFormat).widths, (Widths{8, 8}));
}

TEST_F(ProfileRules, AnSrv6FormatWiderThan128BitsAddsTheSrh) {
  for (const auto& [id, last_width, routing] :
       {std::tuple{10U, uint8_t{64}, Routing::kSrv6}, {11U, uint8_t{65}, Routing::kSrv6Srh}}) {
    controller.modify(id, FormatProfile{kOffline, EvFormat::kSrv6, Widths{64, last_width}});
    controller.modify(id, FormatProfile{kOnline});
    controller.modify(id, EvProfile{kOffline, EvMode::kAutomatic, id});
    controller.modify(id, EvProfile{kOnline});
    QueuePair qp{domain, cq, cq};
    connection.ev_profile_id = id;
    qp.connect(connection);
    EXPECT_EQ(controller.queue_pairs().at(0).routing, routing);
    EXPECT_EQ(controller.format_profile(id).format, EvFormat::kSrv6);
  }
}

TEST_F(ProfileRules, AnEvProfileNeedsWhatItsModeUses) {
  expect_refusal(kProfile, EvProfile{kOffline, EvMode::kAutomatic}, "needs a format to be offline");
  expect_refusal(kProfile, EvProfile{kOffline, EvMode::kExplicitList, kFormat},
                 "needs a count to be offline");
  expect_refusal(kProfile, EvProfile{kOffline, EvMode::kGenerated, kFormat, 4},
                 "needs fields to be offline");
  EXPECT_THAT(controller.profile_ids(ProfileKind::kEv), IsEmpty());

  controller.modify(kProfile, EvProfile{kOffline, EvMode::kAutomatic, kFormat});
  EXPECT_EQ(controller.ev_profile(kProfile).count, EvProfile::kMaxEvs);
}

TEST_F(ProfileRules, AttributesMayBeSetEarly) {
  controller.modify(kProfile, EvProfile{.mode = EvMode::kGenerated,
                                        .format_id = kFormat,
                                        .count = 2,
                                        .fields = Fields{{16, 0xC000, 0, 1, 1}}});
  EXPECT_EQ(controller.ev_profile(kProfile).state, kInit);
  EXPECT_THAT([&] { controller.evs(kProfile); },
              fails_with("that is offline or online has a list"));
  controller.modify(kProfile, EvProfile{kOffline});
  EXPECT_THAT(source_ports(), ElementsAre(0xC000, 0xC001));
}

TEST_F(ProfileRules, AGeneratedListWaitsForItsFormatsWidths) {
  constexpr uint64_t kLater = 9;
  controller.modify(kProfile,
                    EvProfile{kOffline, EvMode::kGenerated, kLater, 2, Fields{{16, 8, 0, 1, 1}}});
  EXPECT_FALSE(controller.evs(kProfile).at(0).ev);
  controller.modify(kLater, FormatProfile{kOffline, EvFormat::kUdp, Widths{16}});
  controller.modify(kLater, FormatProfile{kOnline});
  controller.modify(kProfile, EvProfile{kOnline});
  EXPECT_THAT(source_ports(), ElementsAre(8, 9));
}

TEST_F(ProfileRules, OnlyNewFieldsChangeAnOnlineGeneratedList) {
  controller.modify(kProfile,
                    EvProfile{kOffline, EvMode::kGenerated, kFormat, 2, Fields{{16, 8, 0, 1, 1}}});
  controller.modify(kProfile, EvProfile{kOnline});
  controller.modify(kProfile, EvProfile{.events = EvEventMask{.good = true}});
  EXPECT_THAT(source_ports(), ElementsAre(8, 9));
  controller.modify(kProfile, EvProfile{.fields = Fields{{16, 64, 0, 1, 1}}});
  EXPECT_THAT(source_ports(), ElementsAre(64, 65));
}

TEST_F(ProfileRules, OnlyAnExplicitListIsFilledInAndOnlyToItsCount) {
  const std::array one{EvReplacement{.new_ev = {{0, 7}}}};
  controller.modify(kProfile, EvProfile{kOffline, EvMode::kAutomatic, kFormat});
  EXPECT_THAT([&] { controller.evs(kProfile); },
              fails_with("only an explicit or generated profile"));
  EXPECT_THAT([&] { controller.replace_evs(kProfile, one); },
              fails_with("only an explicit profile's EVs can be replaced"));

  controller.modify(kProfile, EvProfile{.mode = EvMode::kExplicitList, .count = 1});
  controller.replace_evs(kProfile, one);
  EXPECT_THAT([&] { controller.replace_evs(kProfile, one); }, fails_with("has no empty place"));
  EXPECT_THAT(source_ports(), ElementsAre(7));
}

TEST_F(ProfileRules, ACcProfileNeedsAnAlgorithmAndForgetsItInInit) {
  EXPECT_THAT(controller.cc_profile(kProfile), FieldsAre(kInit, std::nullopt, std::nullopt, 0U));
  expect_refusal(kProfile, CcProfile{kOffline}, "a profile needs an algorithm to be offline");
  controller.modify(kProfile, CcProfile{.algorithm = Congestion::kFixedWindow});
  controller.modify(kProfile, CcProfile{kOffline});
  EXPECT_THAT(controller.cc_profile(kProfile),
              FieldsAre(kOffline, Congestion::kFixedWindow, std::nullopt, 0U));

  controller.modify(kProfile, CcProfile{kInit});
  EXPECT_THAT(controller.cc_profile(kProfile), FieldsAre(kInit, std::nullopt, std::nullopt, 0U));
  EXPECT_THAT(controller.profile_ids(ProfileKind::kCc), IsEmpty());
}

}  // namespace
}  // namespace mrc::test
