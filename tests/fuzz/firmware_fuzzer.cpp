// Commands for the firmware, on the fake NIC that checks every register write. Each is an opcode, a
// subject of three bytes, and a count of edits to sound arguments: a word's index and bits to flip.
#include "tests/firmware/bench.hpp"
#include "tests/fuzz/harness.hpp"

namespace mrc::fuzz {
namespace {

using namespace test;
using enum CommandOpcode;
using Words = std::array<uint32_t, CommandSlot::kArgumentsCount>;

/// A subject with this bit stands for the QP that was made last.
constexpr uint32_t kLatestQp = 1U << 23;
/// As an opcode, this sets the links to the subject's low bits and waits.
constexpr uint32_t kPause = 0xFF;

Words sound_arguments(CommandOpcode opcode, const Bench& bench) {
  Words words{};
  if (opcode == kConfigureNetwork) Bench::network(kSmallNic.ports).pack(words.data());
  if (opcode == kCreateCq) CqArguments{.size_log = 4}.pack(words.data());
  if (opcode == kCreateQp) bench.qp_arguments().pack(words.data());
  if (opcode == kReadyToReceive) Bench::receiving().pack(words.data());
  if (opcode == kReadyToSend) Bench::sending().pack(words.data());
  return words;
}

bool answered(Bench& bench) {
  return bench.nic[kDeviceCommandConsumerAddr] == bench.nic[kDeviceCommandProducerAddr];
}

Bytes commands(std::initializer_list<std::pair<CommandOpcode, uint32_t>> steps) {
  Bytes input;
  for (const auto& [opcode, subject] : steps) {
    append(input, static_cast<uint32_t>(opcode), 1);
    append(input, subject, 3);
    append(input, 1, 1);
    input.resize(input.size() + 5);  // An edit that flips nothing yet.
  }
  return input;
}

}  // namespace

bool run(ByteView input) {
  firmware::Sizes sizes = kSmallNic;
  sizes.pool_evs = 256;
  Bench bench{sizes};
  const uint32_t bystander = bench.connected_qp();
  uint32_t latest_qp = bench.create_qp();
  bool all_ok = true;

  for (Reader reader{input}; !reader.done();) {
    const uint32_t code = reader.number(1);
    uint32_t subject = reader.number(3);
    if ((subject & kLatestQp) != 0) subject = latest_qp;
    const auto opcode = static_cast<CommandOpcode>(code);
    Words words = sound_arguments(opcode, bench);
    for (uint32_t edits = reader.number(1) % 16; edits > 0; --edits) {
      const uint32_t index = reader.number(1) % words.size();
      words[index] ^= reader.number(4);
    }

    if (code == kPause) {
      bench.nic.set_links(subject % 4);
      bench.service();
      bench.wait(subject >> 8);
    } else if (subject != bystander) {
      bench.nic.writes.clear();
      bench.run_words(opcode, subject, words);
      // A probe waits for an answer that never comes.
      if (!answered(bench)) bench.wait(UINT16_MAX + 1);
      if (!answered(bench)) break;
      all_ok = all_ok && bench.status() == Status::kOk;
      if (opcode == kCreateQp && bench.status() == Status::kOk) latest_qp = bench.value();
    }
    bench.take_events();
  }

  if (answered(bench)) {
    require(bench.query(bystander).state == QpState::kReadyToSend, "another QP is left alone");
  }
  require(!testing::Test::HasFailure(), "firmware keeps the rules of the registers");
  return all_ok;
}

std::vector<Bytes> seeds() {
  return {
      commands({{kReadyToReceive, kLatestQp},
                {kReadyToSend, kLatestQp},
                {kSetPenalty, kLatestQp},
                {kQueryEv, kLatestQp},
                {CommandOpcode{kPause}, 0x4001},
                {kFailQp, kLatestQp},
                {kResetQp, kLatestQp},
                {kInitQp, kLatestQp},
                {kDestroyQp, kLatestQp}}),
      commands({{kCreateDomain, 0}, {kCreateCq, 0}, {kCreateQp, 0}, {kQueryQp, kLatestQp}}),
      commands({{kDeny, 0}, {kReadyToReceive, kLatestQp}, {kAllow, 0}, {kQueryDevice, 0}}),
  };
}

}  // namespace mrc::fuzz
