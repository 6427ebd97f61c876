// The real driver on a card whose ports are looped: one QP writes to another, through the MACs.
#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <random>
#include <stdexcept>
#include <vector>

#include "mrc/driver.hpp"
#include "sim/card/simulated_card.hpp"

namespace mrc::sim {

inline IpAddress card_address() { return parse_ip_address("fd00::a"); }

inline NetworkConfig looped_network() {
  NetworkConfig network{.address = card_address(), .mirror_replies = true};
  for (uint8_t port = 0; port < SimulatedCard::kPorts; ++port) {
    const MacAddress mac{2, 0x4D, 0x52, 0x43, 0, port};
    network.ports.push_back({.mac = mac, .next_hop = mac});
  }
  return network;
}

/// A program that has the card to itself.
class LoopedProgram {
 public:
  static constexpr uint32_t kDepth = 256;

  LoopedProgram(SimulatedCard& card, size_t bytes)
      : source(bytes), target(bytes), expected_(bytes), card_{card} {
    std::minstd_rand random{static_cast<uint32_t>(card.now() / kNanosecond)};
    for (std::byte& byte : source) byte = static_cast<std::byte>(random() >> 8);
    nic.configure_network(looped_network());
    for (const auto& [qp, peer] : {std::pair{&sender, &receiver}, {&receiver, &sender}}) {
      qp->connect({.peer_address = card_address(),
                   .peer_qpn = peer->number(),
                   .routing = Routing::kEcmp,
                   .expected_qps = 2});
    }
  }
  LoopedProgram(const LoopedProgram&) = delete;
  LoopedProgram& operator=(const LoopedProgram&) = delete;
  /// It dies, and leaves its objects to a function reset.
  ~LoopedProgram() { nic.abandon(); }

  /// A write of source bytes to a place in the target, which is_intact() then expects there.
  SendRequest write(size_t from, size_t to, size_t bytes) {
    std::copy_n(&source.at(from), bytes, &expected_.at(to));
    return {.gather = {source_region_.slice(from, bytes)},
            .remote_address = to,
            .remote_key = target_region_.key()};
  }
  void post(std::span<const SendRequest> requests) {
    if (sender.post_send(requests) != requests.size()) throw std::logic_error{"the ring is full"};
  }
  void post(const SendRequest& request) { post({&request, 1}); }

  Completion next_completion() {
    Completion completion;
    if (!card_.run_until([&] { return cq.poll({&completion, 1}) == 1; }, 5 * kMillisecond)) {
      throw std::runtime_error{"no completion came"};
    }
    if (completion.status != CompletionStatus::kSuccess) {
      throw std::runtime_error{std::string{name_of(completion.status)}};
    }
    return completion;
  }
  void finish_sends() {
    while (sender.sends_outstanding() != 0) next_completion();
  }

  [[nodiscard]] bool is_intact() const { return target == expected_; }
  [[nodiscard]] bool has_arrived(size_t to, size_t bytes) const {
    return std::equal(&target.at(to), &target.at(to) + bytes, &expected_.at(to));
  }

  std::vector<std::byte> source, target;

 private:
  std::vector<std::byte> expected_;
  SimulatedCard& card_;

 public:
  Nic nic{card_};

 private:
  ProtectionDomain domain_{nic};
  MemoryRegion source_region_{domain_, source};
  MemoryRegion target_region_{domain_, target, {.remote_write = true, .iova = 0}};

 public:
  CompletionQueue cq{nic, 2 * kDepth};
  QueuePair sender{domain_, cq, cq, {.send_depth = kDepth}};
  QueuePair receiver{domain_, cq, cq, {.receive_depth = kDepth}};
};

/// Each test gets the one card after a function reset, with both ports up, on PCIe 3.0 x16.
class Card : public testing::Test {
 protected:
  static SimulatedCard& shared_card() {
    static SimulatedCard card;
    // With the MACs' clocks stopped, the boot is quicker to simulate.
    [[maybe_unused]] static const bool kBooted = card.reset_function();
    return card;
  }

  void SetUp() override {
    card.use_bus(HostBus::kPcie3x16);
    for (uint32_t port = 0; port < SimulatedCard::kPorts; ++port) card.set_plugged(port, true);
  }

  void TearDown() override {
    card.on_frame = nullptr;
    card.dma().withhold_read_data = false;
    EXPECT_THAT(card.violations().first(), testing::IsEmpty());
    EXPECT_FALSE(card.firmware_stopped());
    EXPECT_EQ(std::exchange(card.registers().errors, 0), 0U);
    EXPECT_LE(card.dma().most_reads_outstanding, pcie::kDefaultReads);
    // The program's buffers must outlast its DMA.
    for (uint32_t port = 0; port < SimulatedCard::kPorts; ++port) card.set_plugged(port, false);
    Nic::reset_function(card);
  }

  LoopedProgram& start(size_t bytes) { return program.emplace(card, bytes); }

  SimulatedCard& card = shared_card();
  std::optional<LoopedProgram> program;
};

}  // namespace mrc::sim
