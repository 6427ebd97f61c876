#pragma once

#include <array>
#include <chrono>
#include <string>
#include <vector>

#include "mrc/dma.hpp"
#include "mrc/layout/rings.hpp"
#include "mrc/socket_device.hpp"
#include "sim/serve/watch/command.hpp"
#include "tests/sim/serve/served_end.hpp"

namespace mrc::sim {

/// A driver that follows docs/guides/programming.md, and checks nothing.
struct RawClient {
  using Opcode = layout::CommandOpcode;
  static constexpr uint32_t kRingLog = 4;

  RawClient(const std::string& socket, uint32_t host, bool controller = false)
      : device{socket, host, controller} {
    device.write_register(layout::kDeviceInterruptEnableAddr,
                          layout::InterruptCauses{.command = true}.pack());
  }

  /// Leaves the first word of the answer in `returned`.
  CommandStatus run(Opcode opcode, uint32_t subject, const std::vector<uint32_t>& words = {}) {
    const auto address = [index = producer](uint32_t word) {
      return layout::kMailboxAddr + 4 * command_word(index, word);
    };
    device.write_register(address(0), layout::CommandHeader{opcode, subject}.pack());
    for (uint32_t i = 0; i < words.size(); ++i) device.write_register(address(1 + i), words[i]);
    device.write_register(layout::kDeviceCommandProducerAddr, ++producer);
    device.wait_for_interrupt({});
    device.write_register(layout::kDeviceInterruptStatusAddr, ~0U);
    returned = device.read_register(address(1));
    return layout::CommandAnswer::unpack(device.read_register(address(0))).status;
  }
  template <typename Arguments>
  CommandStatus run_with(Opcode opcode, uint32_t subject, const Arguments& arguments) {
    std::vector<uint32_t> words(Arguments::kWords);
    arguments.pack(words.data());
    return run(opcode, subject, words);
  }
  uint32_t made(CommandStatus status) const {  // NOLINT(modernize-use-nodiscard)
    if (status != CommandStatus::kOk) throw std::runtime_error{name_of(status)};
    return returned;
  }

  static uint32_t low(uint64_t value) { return static_cast<uint32_t>(value); }
  CommandStatus create_cq(uint64_t ring, uint32_t size_log = kRingLog) {
    return run_with(Opcode::kCreateCq, 0,
                    layout::CqArguments{size_log, low(ring), low(ring >> 32)});
  }
  CommandStatus create_key(uint32_t domain, uint64_t dma_address, uint32_t bytes) {
    return run_with(Opcode::kCreateKey, 0,
                    layout::KeyArguments{.request = {.remote_write = true, .domain = domain},
                                         .length_low = bytes,
                                         .dma_low = low(dma_address),
                                         .dma_high = low(dma_address >> 32)});
  }
  CommandStatus create_qp(uint32_t domain, uint32_t cq) {
    return run_with(Opcode::kCreateQp, 0,
                    layout::QpArguments{.request = {.ring_log = kRingLog, .domain = domain},
                                        .cqs = {cq, cq},
                                        .ring_low = low(sends.address()),
                                        .ring_high = low(sends.address() >> 32)});
  }
  CommandStatus connect(uint32_t qpn, const Card& peer, uint32_t congestion = 65'536) {
    layout::ReceiveArguments receive{
        .peer = {.qpn = peer.qpn, .routing = static_cast<uint32_t>(Routing::kSrv6), .mtu_log = 4},
        .paths = {.pkey = 0xFFFF, .evs = 256},
        .start = {.mpr = 1},
        .numbers = {1, 1},
        .health = {.probe_ticks = 100}};
    for (size_t i = 0; i < peer.address.size(); ++i) {
      receive.peer_address[i / 4] = receive.peer_address[i / 4] << 8 | peer.address[i];
    }
    made(run_with(Opcode::kReadyToReceive, qpn, receive));
    const layout::RetrySettings retry{.timeout = 5, .linear = 7, .fast_loss_ticks = 128};
    return run_with(
        Opcode::kReadyToSend, qpn,
        layout::SendArguments{
            .start = {.mpr = 1},
            .numbers = {1, 1},
            .options = {.timestamps = layout::CongestionSettings::unpack(congestion).nscc},
            .retry = retry.pack(),
            .congestion = congestion});
  }

  static layout::SendRequest request(const std::vector<layout::GatherEntry>& gather,
                                     const GatherEntry& remote) {
    layout::SendRequest made{.header = {.control = {.signalled = true},
                                        .remote_key = remote.key,
                                        .remote_address_low = low(remote.address),
                                        .remote_address_high = low(remote.address >> 32)}};
    for (const layout::GatherEntry& entry : gather) {
      made.gather[made.header.control.entries++] = entry;
      made.header.length += entry.length;
    }
    return made;
  }

  /// `base` is the address of that doorbell for entry 0.
  void ring(uint32_t base, uint32_t number, uint32_t value) {
    const uint32_t entry = number % device.read_register(layout::kDeviceQpsAddr);
    device.write_register(base + entry * layout::kQpDoorbellsStride, value);
  }

  SocketDevice device;
  DmaRing<layout::SendRequest> sends{device, kRingLog};
  DmaRing<layout::Completion> completions{device, kRingLog};
  uint8_t producer = 0;
  uint32_t returned = 0;
};

}  // namespace mrc::sim
