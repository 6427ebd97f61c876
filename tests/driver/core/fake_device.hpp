#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "firmware/commands/firmware.hpp"
#include "mrc/driver.hpp"
#include "tests/firmware/fake_hardware.hpp"

namespace mrc::test {

/// The real firmware behind a fake register file. The test plays the transport: it reads requests
/// and writes completions at the DMA addresses that firmware put in the NIC's tables.
class FakeDevice final : public Device {
 public:
  explicit FakeDevice(const firmware::Sizes& sizes = kSmallNic) : nic{sizes} {
    EXPECT_TRUE(firmware_->boot());
    nic.on_posted_event = [this] {
      store_event(layout::EventRings::kAsyncEventsWord, nic.posted_events.size() - 1,
                  nic.posted_events.back().pack());
    };
  }
  ~FakeDevice() override { EXPECT_TRUE(mappings_.empty()); }

  uint32_t read_register(uint32_t address) override {
    count_access(reads, address);
    return nic.read_register(address);
  }

  void write_register(uint32_t address, uint32_t value) override {
    count_access(writes, address);
    nic.write_register(address, value);
  }

  uint64_t map(std::span<std::byte> buffer) override {
    const uint64_t address = next_page_ + reinterpret_cast<uintptr_t>(buffer.data()) % 4096;
    next_page_ = (address + buffer.size() + 4095) / 4096 * 4096;
    if (own_memory) buffer = copies_.emplace_back(buffer.begin(), buffer.end());
    mappings_[address] = buffer;
    return address;
  }

  void unmap(uint64_t dma_address) noexcept override {
    EXPECT_EQ(mappings_.erase(dma_address), 1U);
  }

  bool wait_for_interrupt(std::chrono::nanoseconds /*timeout*/) override {
    if (while_driver_sleeps && nic[layout::kDeviceInterruptEnableAddr] == 0) while_driver_sleeps();
    if (firmware_runs && nic.interrupt()) firmware_->service();
    while (firmware_runs && while_firmware_waits && nic.interrupt()) {
      while_firmware_waits();
      firmware_->service();
    }
    const layout::InterruptCauses levels{
        .completion = fired_ % 256 != nic[layout::kEventDoorbellsCompletionAddr],
        .async_event = nic.posted_events.size() % 256 != nic[layout::kControlEventsReadAddr]};
    const uint32_t causes = nic[layout::kDeviceInterruptStatusAddr] | levels.pack();
    return interrupt_stuck || (causes & nic[layout::kDeviceInterruptEnableAddr]) != 0;
  }

  [[nodiscard]] const DeviceInfo* description() const override { return info ? &*info : nullptr; }

  [[nodiscard]] bool has_own_memory() const noexcept override { return own_memory; }
  void copy_to_device(uint64_t dma_address, std::span<const std::byte> bytes) override {
    std::ranges::copy(bytes, byte_at(dma_address));
    bytes_copied += bytes.size();
  }
  void copy_from_device(uint64_t dma_address, std::span<std::byte> bytes) override {
    std::copy_n(byte_at(dma_address), bytes.size(), bytes.begin());
    bytes_copied += bytes.size();
  }

  void fire(uint32_t cq) {
    store_event(layout::EventRings::kCompletionsWord, fired_++,
                layout::CompletionEvent{.cq = cq}.pack());
  }

  /// The words of the request with this MSN.
  const uint32_t* request_words(const QueuePair& qp, uint32_t msn) {
    const auto queue =
        layout::SendQueue::unpack(nic.qp_word(qp.number(), layout::kQpsSendQueueAddr));
    return memory(nic.qp_word(qp.number(), layout::kQpsSendRingLowAddr)) +
           msn % (1U << queue.ring_log) * 32;
  }

  /// Writes a completion to the QP's CQ. The test fails if the NIC would call that an overrun.
  void complete(uint32_t qpn, uint32_t index, layout::Completion entry = {}) {
    const uint32_t owner =
        entry.result.receive ? layout::kQpsReceiveOwnerAddr : layout::kQpsSendOwnerAddr;
    const uint32_t cq = layout::QueueOwner::unpack(nic.qp_word(qpn, owner)).cq;
    const uint32_t offset = cq * layout::kCqsStride;
    const uint32_t size = 1U << layout::CqRing::unpack(nic[layout::kCqsRingAddr + offset]).size_log;
    const uint32_t producer = producers_[cq]++;
    const uint32_t consumer =
        nic[layout::kCqDoorbellsConsumerAddr + cq * layout::kCqDoorbellsStride];
    ASSERT_LT((producer - consumer) % (1U << 24), size) << "CQ overrun";

    entry.source = {.qp = qpn % 1024, .index = index % 65536};
    entry.result.phase = producer / size % 2 == 0;
    entry.pack(memory(nic[layout::kCqsAddressLowAddr + offset]) +
               producer % size * layout::Completion::kWords);
  }

  FakeHardware nic;
  std::optional<DeviceInfo> info;
  std::function<void()> while_firmware_waits;
  std::function<void()> while_driver_sleeps;
  bool firmware_runs = true;
  bool interrupt_stuck = false;
  bool unplugged = false;
  bool own_memory = false;  ///< For what is mapped from now on.
  size_t bytes_copied = 0;
  uint32_t reads = 0;
  uint32_t writes = 0;

 private:
  void count_access(uint32_t& count, uint32_t address) const {
    if (unplugged) throw std::runtime_error{"unplugged"};
    const bool is_doorbell = address >= layout::kQpDoorbellsAddr && address < layout::kQpsAddr;
    EXPECT_TRUE(address < layout::kControlAddr || is_doorbell) << "not on the host's port";
    ++count;
  }

  void store_event(uint32_t ring, size_t index, uint32_t word) {
    const uint32_t rings = nic[layout::kControlEventRingsLowAddr] & ~1U;
    memory(rings)[ring + index % 128] = word | layout::EventWord{.phase = index % 256 < 128}.pack();
  }

  std::byte* byte_at(uint64_t dma_address) {
    const auto& [start, buffer] = *std::prev(mappings_.upper_bound(dma_address));
    return &buffer[dma_address - start];
  }

  uint32_t* memory(uint64_t dma_address) {
    return reinterpret_cast<uint32_t*>(mappings_.at(dma_address).data());
  }

  std::unique_ptr<firmware::Firmware> firmware_ = std::make_unique<firmware::Firmware>(nic);
  std::map<uint64_t, std::span<std::byte>> mappings_;
  std::deque<std::vector<std::byte>> copies_;
  uint64_t next_page_ = 0x1000'0000;
  std::map<uint32_t, uint32_t> producers_;
  uint32_t fired_ = 0;
};

/// An open NIC with a network, a domain and a CQ.
class DriverTest : public testing::Test {
 protected:
  explicit DriverTest(const firmware::Sizes& sizes = kSmallNic) : device{sizes} {
    nic.configure_network({.address = parse_ip_address("fd00:6d72:6300::1002"),
                           .ports = std::vector<PortConfig>(sizes.ports),
                           .uplinks = 4});
  }

  static std::vector<uint64_t> poll_ids(CompletionQueue& queue, size_t most = 64) {
    std::vector<Completion> completions(most);
    completions.resize(queue.poll(completions));
    std::vector<uint64_t> ids;
    ids.reserve(completions.size());
    for (const Completion& completion : completions) ids.push_back(completion.id);
    return ids;
  }

  FakeDevice device;
  Nic nic{device};
  ProtectionDomain domain{nic};
  CompletionQueue cq{nic, 8};
  Connection connection{.peer_address = parse_ip_address("fd00:6d72:6300::3001"), .peer_qpn = 33};
};

/// Matches a callable that throws an Error with these words in its message.
inline auto fails_with(const std::string& words) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(words));
}

}  // namespace mrc::test
