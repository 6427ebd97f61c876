// Boot, the command queue, the network, domains, keys and CQs.
#include <random>
#include <set>

#include "tests/firmware/bench.hpp"

namespace mrc::test {
namespace {

using enum CommandOpcode;
using testing::ElementsAre;
using Write = FakeHardware::Write;

Status answer_to_first_command(FakeHardware& nic, firmware::Firmware& firmware) {
  nic[kMailboxAddr] = CommandHeader{.opcode = kCreateDomain}.pack();
  nic[kDeviceCommandProducerAddr] = 1;
  firmware.service();
  return CommandAnswer::unpack(nic[kMailboxAddr]).status;
}

Status destroy_key(Bench& bench, uint32_t key) {
  return bench.run_words(kDestroyKey, 0, {&key, 1});
}

TEST(Boot, RefusesANicLargerThanItsTables) {
  firmware::Sizes sizes = kLargeNic;
  sizes.keys = 4096;
  FakeHardware nic{sizes};
  const auto firmware = std::make_unique<firmware::Firmware>(nic);
  EXPECT_FALSE(firmware->boot());
  nic.events.push_back({.index = 1000});
  EXPECT_EQ(answer_to_first_command(nic, *firmware), Status::kHardwareFault);
  EXPECT_FALSE(nic.interrupt());
}

TEST(Boot, GivesUpOnANicThatIsNeverReady) {
  FakeHardware nic{kSmallNic};
  nic.reads_until_ready = ~0U;
  EXPECT_FALSE(std::make_unique<firmware::Firmware>(nic)->boot());
  EXPECT_TRUE(nic.writes.empty());
}

TEST(Commands, AFenceThatNeverEndsFailsThatCommandAndAllLaterOnes) {
  Bench bench;
  const uint32_t qpn = bench.connected_qp();
  bench.nic.operations_hang = true;
  EXPECT_EQ(bench.run(kDestroyQp, qpn), Status::kHardwareFault);
  EXPECT_EQ(bench.run(kCreateDomain, 0), Status::kHardwareFault);
}

TEST(Commands, OneCallAnswersAFullQueue) {
  Bench bench;
  for (uint32_t i = 0; i < Mailbox::kCommandsCount; ++i) bench.post(kCreateDomain, 0);
  bench.service();
  EXPECT_EQ(bench.created(bench.run(kCreateDomain, 0)), 1 + Mailbox::kCommandsCount);
}

TEST(Commands, AWildProducerIndexRepeatsNothing) {
  Bench bench;
  bench.connected_qp();
  bench.nic.writes.clear();
  bench.nic[kDeviceCommandProducerAddr] += 200;
  bench.service();
  EXPECT_FALSE(bench.touched_the_nic());
  EXPECT_EQ(bench.run(static_cast<CommandOpcode>(200), 0), Status::kBadOpcode);
}

// The fake checks every write against the register map's rules meanwhile.
TEST(Commands, MangledCommandsNeverDisturbABystander) {
  Bench bench;
  const uint32_t bystander = bench.connected_qp();
  const uint32_t first_word = kQpsAddr + bystander % kSmallNic.qps * kQpsStride;
  std::vector<uint32_t> qps{bench.create_qp()};
  std::mt19937 random{1};
  const auto next = [&] { return static_cast<uint32_t>(random()); };
  std::set<Status> seen;

  for (int round = 0; round < 20'000 && !HasFailure(); ++round) {
    const auto opcode = static_cast<CommandOpcode>(next() % 24);
    if (opcode == kProbeEv) continue;  // Its answer comes later.
    std::array<uint32_t, CommandSlot::kArgumentsCount> words{};
    if (opcode == kCreateQp) bench.qp_arguments().pack(words.data());
    if (opcode == kCreateCq) CqArguments{.size_log = 4}.pack(words.data());
    if (opcode == kReadyToSend) Bench::sending(1 + next() % 8).pack(words.data());
    if (opcode == kReadyToReceive) {
      Bench::receiving(1 + next() % 8, next() % 200).pack(words.data());
    }
    for (uint32_t flips = next() % 3; flips > 0; --flips) words[next() % 10] ^= 1U << next() % 32;
    const uint32_t subject = next() % 4 == 0 ? next() % 64 : qps[next() % qps.size()];
    if (subject == bystander) continue;

    bench.nic.writes.clear();
    const Status status = bench.run_words(opcode, subject, words);
    seen.insert(status);
    EXPECT_FALSE(status != Status::kOk && bench.touched_the_nic()) << name_of(status);
    for (const Write& write : bench.nic.writes) EXPECT_GE(write.address - first_word, kQpsStride);
    if (status == Status::kOk && opcode == kCreateQp) qps.push_back(bench.value());
    if (status == Status::kOk && opcode == kDestroyQp && qps.size() > 1) std::erase(qps, subject);
  }
  EXPECT_EQ(bench.query(bystander).state, QpState::kReadyToSend);
  EXPECT_GE(seen.size(), 20U);
}

TEST(Network, WritesTheOuterPrefixAndItsMask) {
  Bench bench;
  NetworkArguments network = Bench::network(2);
  network.outer_prefix[0] = network.outer_prefix[1] = ~0U;
  const std::pair<uint32_t, uint64_t> cases[] = {
      {0, 0}, {1, 1ULL << 63}, {32, ~0ULL << 32}, {48, ~0ULL << 16}, {64, ~0ULL}};
  for (const auto& [bits, mask] : cases) {
    network.fabric.prefix_bits = bits;
    ASSERT_EQ(bench.run(kConfigureNetwork, 0, network), Status::kOk);
    for (const uint32_t address : {kControlOuterPrefixMaskAddr, kControlOuterPrefixAddr}) {
      EXPECT_EQ(uint64_t{bench.nic[address]} << 32 | bench.nic[address + 4], mask) << bits;
    }
  }
}

TEST(Network, RefusesWhatCannotWork) {
  Bench bench;
  const auto with = [&](auto change) {
    NetworkArguments network = Bench::network(2);
    change(network);
    return bench.run(kConfigureNetwork, 0, network);
  };
  EXPECT_EQ(with([](auto& n) { n.fabric.planes = 0; }), Status::kBadPlanes);
  EXPECT_EQ(with([](auto& n) { n.fabric.planes = 0b101; }), Status::kBadPlanes);
  EXPECT_EQ(with([](auto& n) { n.fabric.uplinks = 0; }), Status::kBadUplinks);
  EXPECT_EQ(with([](auto& n) { n.fabric.uplinks = 2049; }), Status::kBadUplinks);
  EXPECT_EQ(with([](auto& n) { n.fabric.prefix_bits = 65; }), Status::kBadNetworkOptions);
  EXPECT_EQ(with([](auto& n) { n.options = NetworkOptions{.uplink_shift = 15}.pack(); }),
            Status::kBadNetworkOptions);
  EXPECT_EQ(bench.run(kConfigurePort, 2, PortArguments{}), Status::kNoSuchPort);
  bench.connected_qp();
  EXPECT_EQ(with([](auto&) {}), Status::kStillInUse);
}

TEST(Domains, OutliveTheirKeysAndQps) {
  Bench bench;
  const uint32_t key =
      bench.created(bench.run(kCreateKey, 0, KeyArguments{.request = {.domain = bench.domain}}));
  EXPECT_EQ(bench.run(kDestroyDomain, bench.domain), Status::kStillInUse);
  const uint32_t qpn = bench.create_qp();
  EXPECT_EQ(destroy_key(bench, key), Status::kOk);
  EXPECT_EQ(bench.run(kDestroyDomain, bench.domain), Status::kStillInUse);
  EXPECT_EQ(bench.run(kDestroyCq, bench.cq), Status::kStillInUse);
  EXPECT_EQ(bench.run(kDestroyQp, qpn), Status::kOk);
  EXPECT_EQ(bench.run(kDestroyDomain, bench.domain), Status::kOk);
  EXPECT_EQ(bench.run(kDestroyDomain, bench.domain), Status::kNoSuchDomain);
  EXPECT_EQ(bench.run(kDestroyCq, bench.cq), Status::kOk);
  EXPECT_EQ(bench.run(kDestroyCq, bench.cq), Status::kNoSuchCq);
}

TEST(Keys, AReusedEntryGetsANewKey) {
  Bench bench;
  std::vector<uint32_t> keys;
  keys.reserve(kSmallNic.keys);
  for (uint32_t i = 0; i < kSmallNic.keys; ++i) {
    keys.push_back(bench.created(bench.run(kCreateKey, 0, KeyArguments{})));
  }
  EXPECT_EQ(bench.run(kCreateKey, 0, KeyArguments{}), Status::kOutOfKeys);
  ASSERT_EQ(destroy_key(bench, keys[5]), Status::kOk);
  const uint32_t again = bench.created(bench.run(kCreateKey, 0, KeyArguments{}));
  EXPECT_EQ(again, keys[5] + kSmallNic.keys);
  EXPECT_EQ(destroy_key(bench, keys[5]), Status::kNoSuchKey);
}

TEST(Keys, MayHaveAnyExactValue) {
  for (const uint32_t key : {0U, 0x1234U, ~0U}) {
    Bench bench;
    KeyArguments arguments{.request = {.exact = true}, .key = key};
    EXPECT_EQ(bench.created(bench.run(kCreateKey, 0, arguments)), key);
    EXPECT_EQ(bench.nic.key_word(key, kKeysKeyAddr), key);
    arguments.key ^= 1U << 31;
    EXPECT_EQ(bench.run(kCreateKey, 0, arguments), Status::kEntryTaken);
  }
}

TEST(Keys, MayEndAtTheTopOfEitherAddressSpaceButNotPassIt) {
  Bench bench;
  const KeyArguments last{
      .start_low = ~15U, .start_high = ~0U, .length_low = 16, .dma_low = 0xFFFF'FFF0};
  EXPECT_EQ(bench.run(kCreateKey, 0, last), Status::kOk);
  for (const auto member :
       {&KeyArguments::start_low, &KeyArguments::dma_low, &KeyArguments::dma_high}) {
    KeyArguments beyond = last;
    ++(beyond.*member);
    EXPECT_EQ(bench.run(kCreateKey, 0, beyond), Status::kBadAddressRange);
  }
}

TEST(Keys, AreRevokedAndThenFenced) {
  Bench bench;
  const uint32_t key = bench.created(bench.run(kCreateKey, 0, KeyArguments{}));
  bench.nic.writes.clear();
  ASSERT_EQ(destroy_key(bench, key), Status::kOk);
  EXPECT_THAT(bench.nic.writes,
              ElementsAre(Write{kKeysRightsAddr + key % kSmallNic.keys * kKeysStride, 0},
                          Write{kControlOperationAddr, Operation{.fence = true}.pack()}, testing::_,
                          testing::Field(&Write::address, kDeviceCommandConsumerAddr)));
}

TEST(Cqs, NeedASoundRingAndAFreeEntry) {
  Bench bench;
  EXPECT_EQ(bench.run(kCreateCq, 0, CqArguments{0, 0, 0}), Status::kBadRingSize);
  EXPECT_EQ(bench.run(kCreateCq, 0, CqArguments{23, 0, 0}), Status::kBadRingSize);
  EXPECT_EQ(bench.run(kCreateCq, 0, CqArguments{4, 8, 0}), Status::kBadRingAlignment);
  EXPECT_EQ(bench.run(kCreateCq, 0, CqArguments{4, 0xFFFF'FF10, 0}), Status::kBadAddressRange);
  for (uint32_t i = 1; i < kSmallNic.cqs; ++i) bench.create_cq();
  EXPECT_EQ(bench.run(kCreateCq, 0, CqArguments{4, 0, 0}), Status::kOutOfCqs);
}

}  // namespace
}  // namespace mrc::test
