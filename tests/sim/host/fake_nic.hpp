#pragma once

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "sim/nic/simulated_nic.hpp"

namespace mrc::sim {

/// An event-driven NIC with no clock edges and no pins. A write to kSend sends the kFrameBytes at
/// that DMA address. A frame that arrives lands at the address in kLanding, and interrupts the
/// host.
class FakeNic final : public SimulatedNic {
 public:
  static constexpr uint32_t kSend = 0xF'0000;
  static constexpr uint32_t kLanding = 0xF'0004;
  static constexpr size_t kFrameBytes = 64;
  static constexpr Time kAccessTime = 100 * kNanosecond;

  struct Registers final : RegisterPort {
    explicit Registers(FakeNic& owner) : nic{&owner} {}

    void write(uint32_t address, uint32_t value) override {
      access([=, this] {
        words[address] = value;
        if (address == kSend) nic->send(value);
      });
    }
    void read(uint32_t address) override {
      access([=, this] {
        answer = {words[address]};
        ++reads;
      });
    }
    void access(const std::function<void()>& action) {
      ++unanswered;
      if (!answering) return;
      nic->call_at(nic->now() + kAccessTime, [=, this] {
        action();
        --unanswered;
      });
    }
    [[nodiscard]] bool quiet() const override { return unanswered == 0; }
    [[nodiscard]] uint64_t reads_answered() const override { return reads; }
    [[nodiscard]] Answer last_read() const override { return answer; }
    [[nodiscard]] bool interrupt() const override { return raised; }

    FakeNic* nic;
    std::map<uint32_t, uint32_t> words;
    Answer answer;
    uint64_t reads = 0;
    int unanswered = 0;
    bool answering = true;
    bool raised = false;
  };

  explicit FakeNic(const NicConnectors& connectors) : connectors_{connectors} {}

  RegisterPort& host_port() override { return host; }
  RegisterPort& firmware_port() override { return firmware; }
  void observe_dma(const DmaObserver& observer) override { observers_.push_back(observer); }
  void on_completion(std::function<void()> /*action*/) override {}
  void receive(uint32_t port, Arrival arrival) override {
    call_at(arrival.last_bit, [=, this] { land(port, arrival); });
  }
  void set_links(uint32_t /*up*/) override {}

  void start(Time /*now*/) override { started_ = true; }
  void stop() override { started_ = false; }
  [[nodiscard]] bool started() const override { return started_; }
  [[nodiscard]] Time now() const override { return now_; }
  [[nodiscard]] Time next_event() const override {
    return events_.empty() ? kNever : events_.begin()->first;
  }
  [[nodiscard]] bool idle() const override { return events_.empty(); }
  bool step(Time limit) override {
    now_ = std::min(next_event(), limit);
    if (next_event() > limit) return false;
    events_.extract(events_.begin()).mapped()();
    ++events_run_;
    after_event_();
    return true;
  }
  void call_at(Time time, std::function<void()> action) override {
    events_.emplace(time, std::move(action));
  }
  void after_event(std::function<void()> action) override { after_event_ = std::move(action); }

  [[nodiscard]] const std::string& name() const override { return name_; }
  [[nodiscard]] Cycle cycle() const override { return now_ / kNanosecond; }
  [[nodiscard]] uint64_t events_run() const override { return events_run_; }

  Registers host{*this};
  Registers firmware{*this};

 private:
  void send(uint32_t address) {
    Frame frame{std::vector<uint8_t>(kFrameBytes)};
    const bool okay = connectors_.memory.read(address, frame.bytes);
    report({.bus = "fake", .address = address, .bytes = kFrameBytes, .okay = okay});
    if (!okay) return;
    const Time last_bit = now_ + wire_time(kFrameBytes, connectors_.cables.mbps(0, now_));
    connectors_.cables.sent(0, std::move(frame), now_, last_bit);
  }

  void land(uint32_t port, const Arrival& arrival) {
    connectors_.cables.receiving(port, arrival, now_);
    const uint32_t address = host.words[kLanding];
    const bool okay = connectors_.memory.write(address, arrival.frame.bytes, ~uint64_t{0}) &&
                      connectors_.memory.end_burst();
    report({"fake", true, address, kFrameBytes, okay});
    host.raised = true;
  }

  void report(const DmaBurst& burst) {
    for (const DmaObserver& observer : observers_) observer(burst);
  }

  NicConnectors connectors_;
  std::string name_ = "fake";
  std::multimap<Time, std::function<void()>> events_;
  std::function<void()> after_event_;
  std::vector<DmaObserver> observers_;
  Time now_ = 0;
  uint64_t events_run_ = 0;
  bool started_ = false;
};

}  // namespace mrc::sim
