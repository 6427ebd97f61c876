#include "sim/nic/fast/fast_nic.hpp"

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "sim/kernel/bits.hpp"
#include "sim/nic/fast/core.hpp"
#include "sim/nic/fast/register_bus.hpp"

namespace mrc::sim::fast {
namespace {

class FastNic final : public SimulatedNic {
 public:
  FastNic(const Settings& settings, const NicConnectors& connectors)
      : name_{"host" + std::to_string(settings.host)},
        core_{settings, connectors},
        host_port_{core_, kHostAccess, connectors.violations},
        firmware_port_{core_, kFirmwareAccess, connectors.violations} {
    core_.origin = core_.now;
    core_.agenda.set(kInterrupt, core_.now);  // Firmware boots in the first event.
  }

  RegisterPort& host_port() override { return host_port_; }
  RegisterPort& firmware_port() override { return firmware_port_; }
  void observe_dma(const DmaObserver& observer) override { core_.dma.observe(observer); }
  void on_completion(std::function<void()> action) override { on_completion_ = std::move(action); }
  void after_event(std::function<void()> action) override {
    after_event_.push_back(std::move(action));
  }

  void receive(uint32_t port, Arrival arrival) override {
    core_.receiver.expect(port, std::move(arrival));
  }

  void set_links(uint32_t up) override {
    up &= static_cast<uint32_t>(low_bits(core_.settings.ports));
    if (std::exchange(core_.links, up) == up) return;
    core_.registers.attend({.link_changed = true});
    core_.agenda.set_by(kInterrupt, core_.now);
    core_.agenda.set_by(kLaneRoom, core_.now);
  }

  void start(Time now) override {
    core_.origin = core_.now - now;
    set_started(true);
  }
  void stop() override { set_started(false); }
  [[nodiscard]] bool started() const override { return started_; }
  [[nodiscard]] Time now() const override { return core_.now - core_.origin; }

  [[nodiscard]] Time next_event() const override {
    const Time due = core_.agenda.due(core_.agenda.first());
    return due == kNever ? kNever : std::max(due, core_.now) - core_.origin;
  }

  [[nodiscard]] bool idle() const override {
    for (uint32_t timer = 0; timer < kTimers; ++timer) {
      const bool waits =
          timer == kAction || timer == kReview || timer == kPathProbe || timer == kAlarm;
      if (!waits && core_.agenda.due(timer) != kNever) return false;
    }
    return true;
  }

  bool step(Time limit) override {
    const Time next = next_event();
    if (next == kNever || next > limit) {
      if (limit != kNever) core_.now = std::max(core_.now, limit + core_.origin + 1);
      if (WorkingSet::current != nullptr) warm_for_next_turn();
      return false;
    }
    core_.now = next + core_.origin;
    ++events_;
    core_.registers.begin_event();
    run(core_.agenda.first());
    core_.registers.end_event();
    for (const std::function<void()>& action : after_event_) action();
    // Firmware that has gone to sleep with work waiting needs an event to wake in.
    if (core_.registers.firmware_interrupt() && firmware_port_.quiet()) {
      core_.agenda.set(kInterrupt, core_.now + core_.timing.cycle);
    }
    return true;
  }

  void call_at(Time time, std::function<void()> action) override {
    actions_.emplace(time, std::move(action));
    plan_action();
  }

  [[nodiscard]] const std::string& name() const override { return name_; }
  [[nodiscard]] Cycle cycle() const override {
    return (core_.now - core_.settings.first_time) / core_.timing.cycle;
  }
  [[nodiscard]] uint64_t events_run() const override { return events_; }

 private:
  void set_started(bool started) {
    started_ = started;
    host_port_.set_timed(started);
    firmware_port_.set_timed(started);
    plan_action();
  }

  void warm_for_next_turn() {
    // All but the counters and the tables, whose entries are noted as they are used.
    warm_between(this, core_.tables.control.of_port(
                           core_.settings.ports - 1,
                           layout::kControlPortAddr + layout::kControlPortStride - 4));
    warm_between(&core_.tables.keys, &core_.tables.cc_profiles);
    warm_between(&core_.qps, &core_.counters);
    warm_between(&core_.registers, this + 1);
    if (!after_event_.empty()) keep_warm(after_event_.front());
    core_.dma.warm_for_next_turn();
    core_.transmitter.warm_for_next_turn();
    core_.receiver.warm_for_next_turn();
  }

  void plan_action() {
    const bool due = started_ && !actions_.empty() && actions_.begin()->first != kNever;
    core_.agenda.set(kAction, due ? actions_.begin()->first + core_.origin : kNever);
  }

  // Each part sets its timer anew.
  void run(uint32_t timer) {
    if (timer - kWire < kMostPorts) return core_.transmitter.transmit(timer - kWire);
    if (timer - kArrival < kMostPorts) return core_.receiver.take_frame(timer - kArrival);
    if (timer - kCommit < kMostPorts) return core_.receiver.commit(timer - kCommit);
    switch (timer) {
      case kAction:
        actions_.extract(actions_.begin()).mapped()();
        return plan_action();
      case kHostAccess:
        return host_port_.run();
      case kFirmwareAccess:
        return firmware_port_.run();
      case kRingWrite:
        if (core_.completions.land() && started_ && on_completion_) on_completion_();
        return;
      case kWriteRoom:
        return core_.receiver.start_writes();
      case kRefusal:
        return core_.receiver.refuse_next();
      case kImmediate:
        return core_.responder.pass_next();
      case kReply:
        return core_.responder.reply_next();
      case kFetch:
        return core_.requester.end_fetches();
      case kReview:
        return core_.requester.review_next();
      case kResender:
        return core_.requester.resend_next();
      case kCongestion:
        return core_.requester.weigh_next();
      case kPathProbe:
        return core_.health.probe_next();
      case kLaneRoom:
        return core_.transmitter.fill_lanes();
      case kAlarm:
        core_.registers.attend({.alarm = true});
        [[fallthrough]];
      default:
        return core_.agenda.set(timer, kNever);
    }
  }

  std::string name_;
  Core core_;
  RegisterBus host_port_;
  RegisterBus firmware_port_;
  std::multimap<Time, std::function<void()>> actions_;  // By the scenario's time.
  std::function<void()> on_completion_;
  std::vector<std::function<void()>> after_event_;
  bool started_ = false;
  uint64_t events_ = 0;
};

}  // namespace

std::unique_ptr<SimulatedNic> make_nic(const Settings& settings, const NicConnectors& connectors) {
  return std::make_unique<FastNic>(settings, connectors);
}

}  // namespace mrc::sim::fast
