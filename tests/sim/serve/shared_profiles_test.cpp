// Clients of one NIC that ask for equal CC profiles.
#include <gtest/gtest.h>

#include <list>

#include "tests/sim/serve/raw_client.hpp"
#include "tests/sim/serve/served_fabric.hpp"

namespace mrc::sim {
namespace {

class SharedProfiles : public ServedFabric {
 protected:
  SharedProfiles() { serve("nic.profile = '2x1g'\nfabric = {leaves = 2, hosts_per_leaf = 2}"); }

  static CommandStatus run_on_profile(RawClient& raw, RawClient::Opcode opcode, uint32_t subject,
                                      uint32_t base_rtt) {
    return raw.run(opcode, subject,
                   {layout::CcDelays{.base_rtt = base_rtt, .target_delay = 50}.pack(),
                    layout::CcCeiling{.max_cwnd = 65'536}.pack(), 0, 0,
                    layout::CcProportional{.packet_bytes = 4096}.pack(), 0, 0, 0, 0, 0});
  }
  static uint32_t share(RawClient& raw, uint32_t base_rtt) {
    return raw.made(run_on_profile(raw, RawClient::Opcode::kCreateProfile,
                                   CongestionProfile::kShared, base_rtt));
  }
  /// How many of the NIC's profiles are free.
  [[nodiscard]] uint32_t room() const {
    RawClient raw{socket(), 0};
    uint32_t count = 0;
    while (run_on_profile(raw, RawClient::Opcode::kCreateProfile, 0, 1) == CommandStatus::kOk) {
      ++count;
    }
    return count;
  }
};

TEST_F(SharedProfiles, OneServesAllWhoAskForItsParametersUntilTheLastHasGone) {
  std::list<RawClient> clients;
  const uint32_t number = share(clients.emplace_back(socket(), 0), 50);
  for (int count = 0; count < 3; ++count) {
    EXPECT_EQ(share(clients.emplace_back(socket(), 0), 50), number);
  }
  EXPECT_EQ(share(clients.back(), 50), number);
  EXPECT_NE(share(clients.front(), 51), number);
  EXPECT_EQ(room(), layout::kCcProfilesCount - 2);

  while (clients.size() > 1) clients.pop_front();
  EXPECT_EQ(room(), layout::kCcProfilesCount - 1);
  clients.clear();
  EXPECT_EQ(room(), layout::kCcProfilesCount);
}

TEST_F(SharedProfiles, NoClientCanChangeOneOrLeaveAQpOnIt) {
  using enum layout::CommandOpcode;
  RawClient first{socket(), 0};
  RawClient second{socket(), 0};
  const uint32_t number = share(first, 50);
  EXPECT_EQ(second.run(kDestroyProfile, number), CommandStatus::kNoSuchProfile);
  ASSERT_EQ(share(second, 50), number);
  EXPECT_EQ(run_on_profile(first, kModifyProfile, number, 60), CommandStatus::kNotPermitted);

  const uint32_t domain = second.made(second.run(kCreateDomain, 0));
  const uint32_t cq = second.made(second.create_cq(second.completions.address()));
  const uint32_t qpn = second.made(second.create_qp(domain, cq));
  second.made(second.connect(qpn, {second.device.info().address()},
                             layout::CongestionSettings{9000, true, number}.pack()));
  EXPECT_EQ(second.run(kDestroyProfile, number), CommandStatus::kStillInUse);
  EXPECT_EQ(first.run(kDestroyProfile, number), CommandStatus::kOk);
  EXPECT_EQ(first.run(kDestroyProfile, number), CommandStatus::kNoSuchProfile);
  second.made(second.run(kResetQp, qpn));
  EXPECT_EQ(second.run(kDestroyProfile, number), CommandStatus::kOk);
  EXPECT_EQ(room(), layout::kCcProfilesCount);
}

}  // namespace
}  // namespace mrc::sim
