// How each refusal by firmware reaches the caller.
#include <optional>
#include <set>

#include "tests/driver/core/fake_device.hpp"

namespace mrc::test {
namespace {

using namespace layout;
using testing::StartsWith;

/// A NIC that answers one kind of command with the status that the test chooses.
class RefusingDevice final : public Device {
 public:
  uint32_t read_register(uint32_t address) override {
    if (address == refused_header_) return CommandAnswer{.status = status}.pack();
    return real_.read_register(address);
  }
  void write_register(uint32_t address, uint32_t value) override {
    const uint32_t word = (address - kMailboxAddr) / kMailboxStride - Mailbox::kCommandsWord;
    if (word < Mailbox::kCommandsCount * CommandSlot::kWords &&
        word % CommandSlot::kWords == CommandSlot::kHeaderWord) {
      refused_header_.reset();
      if (CommandHeader::unpack(value).opcode == opcode) refused_header_ = address;
    }
    real_.write_register(address, value);
  }
  uint64_t map(std::span<std::byte> buffer) override { return real_.map(buffer); }
  void unmap(uint64_t dma_address) noexcept override { real_.unmap(dma_address); }
  bool wait_for_interrupt(std::chrono::nanoseconds timeout) override {
    return real_.wait_for_interrupt(timeout);
  }

  CommandOpcode opcode = CommandOpcode::kNone;
  CommandStatus status = CommandStatus::kNotPermitted;

 private:
  FakeDevice real_;
  std::optional<uint32_t> refused_header_;
};

class Refusals : public testing::Test {
 protected:
  static constexpr const char* kUnknown =
      "query_device failed: the firmware gave an unknown status";

  std::string message_for(CommandStatus status) {
    device.opcode = CommandOpcode::kQueryDevice;
    device.status = status;
    try {
      controller.device();
    } catch (const CommandError& error) {
      EXPECT_EQ(error.status(), status);
      return error.what();
    }
    return "no refusal";
  }

  RefusingDevice device;
  Nic nic{device};
  Controller controller{nic};
};

TEST_F(Refusals, EveryStatusHasItsOwnMessageAndAnyOtherIsCalledUnknown) {
  std::set<std::string> seen{kUnknown};
  for (int value = 1; value <= UINT8_MAX; ++value) {
    const auto status = static_cast<CommandStatus>(value);
    const std::string message = message_for(status);
    if (std::string_view{name_of(status)} == "unknown") {
      EXPECT_EQ(message, kUnknown);
    } else {
      EXPECT_THAT(message, StartsWith("query_device failed: "));
      EXPECT_TRUE(seen.insert(message).second) << name_of(status) << ": " << message;
    }
  }
  EXPECT_EQ(message_for(CommandStatus::kOk), "no refusal");
}

TEST_F(Refusals, AMessageNamesWhatIsMissingOrUsedUp) {
  using enum CommandStatus;
  for (const auto& [status, reason] : {std::pair{kNoSuchPort, "there is no such port"},
                                       {kNoSuchDomain, "there is no such protection domain"},
                                       {kNoSuchKey, "there is no such key"},
                                       {kNoSuchCq, "there is no such CQ"},
                                       {kNoSuchQp, "there is no such QP"},
                                       {kNoSuchProfile, "there is no such CC profile"},
                                       {kOutOfDomains, "every protection domain is in use"},
                                       {kOutOfKeys, "every key is in use"},
                                       {kOutOfCqs, "every CQ is in use"},
                                       {kOutOfQps, "every QP is in use"}}) {
    EXPECT_EQ(message_for(status), std::string{"query_device failed: "} + reason);
  }
}

TEST_F(Refusals, AreNotTakenForAnAbsentProfileOrAnEmptyList) {
  const auto lacks_the_right = fails_with("it needs the controller's right");
  device.opcode = CommandOpcode::kQueryNamed;
  EXPECT_THAT([&] { controller.ev_profile(1); }, lacks_the_right);
  EXPECT_THAT([&] { controller.profile_ids(ProfileKind::kEv); }, lacks_the_right);
  device.opcode = CommandOpcode::kInspectQp;
  EXPECT_THAT([&] { controller.queue_pairs(); }, lacks_the_right);
}

TEST_F(Refusals, ARequestDoesNotWaitForEverForARoute) {
  device.opcode = CommandOpcode::kSendRequest;
  const auto probe = [&] {
    controller.exchange(std::array{EndpointRequest{}}, std::chrono::milliseconds{1});
  };
  EXPECT_THAT(probe, fails_with("it needs the controller's right"));
  device.status = CommandStatus::kNoSpareRoute;
  EXPECT_THAT(probe, fails_with("needs a QP entry that is not connected"));
}

}  // namespace
}  // namespace mrc::test
