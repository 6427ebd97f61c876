#pragma once

#include <gmock/gmock.h>

#include <array>
#include <memory>
#include <ostream>
#include <span>
#include <utility>
#include <vector>

#include "firmware/commands/firmware.hpp"
#include "tests/firmware/fake_hardware.hpp"

namespace mrc::layout {

// NOLINTBEGIN(readability-identifier-naming): GoogleTest looks for this name.
inline void PrintTo(CommandStatus value, std::ostream* out) { *out << name_of(value); }
inline void PrintTo(EventKind value, std::ostream* out) { *out << name_of(value); }
inline void PrintTo(QpState value, std::ostream* out) { *out << name_of(value); }
// NOLINTEND(readability-identifier-naming)

}  // namespace mrc::layout

namespace mrc::test {

using namespace layout;
using Status = CommandStatus;
using Event = std::pair<EventKind, uint32_t>;

/// Firmware on a fake NIC, driven through the mailbox. It starts with a network, event rings, a
/// domain and a CQ.
class Bench {
 public:
  static constexpr uint32_t kInterval = 75;

  explicit Bench(const firmware::Sizes& sizes = kSmallNic, Omitted omitted = {}) : nic{sizes} {
    nic[kDeviceOmittedAddr] = omitted.pack();
    EXPECT_TRUE(firmware->boot());
    EXPECT_EQ(run(CommandOpcode::kConfigureNetwork, 0, network(sizes.ports)), Status::kOk);
    EXPECT_EQ(run(CommandOpcode::kOpenEvents, 0, EventArguments{.rings_low = 0x400}), Status::kOk);
    domain = created(run(CommandOpcode::kCreateDomain, 0));
    cq = create_cq();
  }

  static NetworkArguments network(uint32_t ports) {
    return {.address = {0xFD00'6D72, 0x6300'0000, 0, 0x1002},
            .ipv4_address = 0x0A00'1002,
            .fabric = {.planes = (1U << ports) - 1, .uplinks = 4, .prefix_bits = 32},
            .options = NetworkOptions{}.pack()};
  }
  static ReceiveArguments receiving(uint32_t mpr = 1, uint32_t max_wimm = 32) {
    return {.peer_address = {0xFD00'6D72, 0x6300'0000, 0, 0x3001},
            .peer = {.qpn = 77, .routing = 2, .mtu_log = 4},
            .paths = {.pkey = 0xFFFF, .evs = 256},
            .start = {.mpr = mpr},
            .numbers = {1, 1},
            .counts = {.max_wimm = max_wimm},
            .health = {.probe_ticks = kInterval, .blame = true}};
  }
  static SendArguments sending(uint32_t mpr = 1) {
    return {.start = {.mpr = mpr},
            .numbers = {1, 1},
            .retry = RetrySettings{.timeout = 5, .fast_loss_ticks = 128}.pack(),
            .congestion = 65536};
  }
  [[nodiscard]] QpArguments qp_arguments() const {
    return {.request = {.ring_log = 4, .domain = domain}, .cqs = {cq, cq}, .ring_low = 0x2000};
  }

  /// Serves the interrupt, and fails if that does not lower it.
  void service() {
    firmware->service();
    EXPECT_FALSE(nic.interrupt());
  }

  /// Lets time pass, serving each alarm.
  void wait(uint32_t ticks) {
    while (ticks != 0) {
      ticks = nic.advance(ticks);
      if (nic.interrupt()) service();
    }
  }

  void post(CommandOpcode opcode, uint32_t subject, std::span<const uint32_t> words = {}) {
    uint32_t& producer = nic[kDeviceCommandProducerAddr];
    slot_ = kMailboxAddr + 4 * CommandSlot::kWords * (producer % Mailbox::kCommandsCount);
    nic[slot_] = CommandHeader{opcode, subject}.pack();
    for (uint32_t i = 0; i < words.size(); ++i) nic[slot_ + 4 + 4 * i] = words[i];
    producer = (producer + 1) % 256;
  }
  Status run_words(CommandOpcode opcode, uint32_t subject, std::span<const uint32_t> words) {
    post(opcode, subject, words);
    service();
    return status();
  }
  Status status() { return CommandAnswer::unpack(nic[slot_]).status; }
  Status run(CommandOpcode opcode, uint32_t subject) { return run_words(opcode, subject, {}); }
  template <typename Arguments>
  Status run(CommandOpcode opcode, uint32_t subject, const Arguments& arguments) {
    std::array<uint32_t, Arguments::kWords> words{};
    arguments.pack(words.data());
    return run_words(opcode, subject, words);
  }
  uint32_t value(uint32_t word = 0) { return nic[slot_ + 4 + 4 * word]; }
  uint32_t created(Status status) {
    EXPECT_EQ(status, Status::kOk);
    return value();
  }

  uint32_t create_cq() {
    return created(run(CommandOpcode::kCreateCq, 0, CqArguments{.size_log = 4, .ring_low = 16}));
  }
  uint32_t create_qp() { return created(run(CommandOpcode::kCreateQp, 0, qp_arguments())); }
  void connect(uint32_t qpn, uint32_t receive_mpr = 1, uint32_t send_mpr = 1) {
    EXPECT_EQ(run(CommandOpcode::kReadyToReceive, qpn, receiving(receive_mpr)), Status::kOk);
    EXPECT_EQ(run(CommandOpcode::kReadyToSend, qpn, sending(send_mpr)), Status::kOk);
  }
  uint32_t connected_qp() {
    const uint32_t qpn = create_qp();
    connect(qpn);
    return qpn;
  }
  QpReport query(uint32_t qpn) {
    return QpReport::unpack(created(run(CommandOpcode::kQueryQp, qpn)));
  }

  /// Reads the event ring until firmware has nothing more for it.
  std::vector<Event> take_events() {
    std::vector<Event> events;
    const auto unread = [this] {
      return (nic.posted_events.size() - nic[kControlEventsReadAddr]) % 256;
    };
    while (unread() != 0) {
      const EventWord event = nic.posted_events[nic.posted_events.size() - unread()];
      events.emplace_back(event.kind, event.subject);
      nic.write_register(kEventDoorbellsAsyncEventAddr, (nic[kControlEventsReadAddr] + 1) % 256);
      service();
    }
    return events;
  }

  /// Whether firmware has written anything but its answers since `nic.writes` was cleared.
  [[nodiscard]] bool touched_the_nic() const {
    for (const FakeHardware::Write& write : nic.writes) {
      if (write.address > kControlAttentionAddr) return true;
    }
    return false;
  }

  FakeHardware nic;
  std::unique_ptr<firmware::Firmware> firmware = std::make_unique<firmware::Firmware>(nic);
  uint32_t domain = 0;
  uint32_t cq = 0;

 private:
  uint32_t slot_ = 0;
};

}  // namespace mrc::test
