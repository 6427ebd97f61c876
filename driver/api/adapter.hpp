#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "driver/api/event_queue.hpp"
#include "driver/api/origin.hpp"
#include "driver/api/ports.hpp"
#include "driver/api/rate_meter.hpp"
#include "mrc/controller.hpp"
#include "mrc/device_info.hpp"
#include "mrc/nic.hpp"

namespace mrc::api {

/// Fails with EOPNOTSUPP for a device that gives none.
const DeviceInfo& description_of(const Device& device);

/// Hears of what the NIC reports, with the adapter's lock held.
class Listener {
 public:
  virtual ~Listener() = default;
  /// Every listener hears every event, and picks out its own.
  virtual void on_event(const AsyncEvent& /*event*/) {}
  virtual void on_port_change(uint32_t /*port*/, bool /*up*/) {}
  /// Waits for the calls that hold only the lock of one of its queues.
  virtual void await_queues() {}
  virtual void on_loss() {}
};

struct QueueLock {
  std::unique_lock<std::mutex> adapter, queue;
};

/// An open NIC, and the thread that takes its interrupts. Its lock covers the driver and every
/// object made on it: the calls from nic() onwards need it. Only posting, polling and arming go
/// without, under a lock of their queue's own. Whoever changes what they read takes that too, after
/// the adapter's, and does not call deliver_events() meanwhile.
class Adapter {
 public:
  /// Fails with EOPNOTSUPP unless the device describes its fabric and reaches the program's memory.
  explicit Adapter(std::unique_ptr<Device> device);
  Adapter(const Adapter&) = delete;
  Adapter& operator=(const Adapter&) = delete;
  ~Adapter();

  /// Fails with EACCES in the child of a fork.
  [[nodiscard]] std::unique_lock<std::mutex> lock();
  /// The same for one queue. It takes the adapter's lock as well if the device takes one thread at
  /// a time, has a meter, or is lost.
  [[nodiscard]] QueueLock lock_queue(std::mutex& queue);
  /// For a poll that found nothing: lets a simulator, or the thread that polls the device, run.
  void yield() const;
  [[nodiscard]] const Origin& origin() const noexcept { return origin_; }
  [[nodiscard]] Device& device() const noexcept { return *device_; }
  [[nodiscard]] const Limits& limits() const noexcept { return nic_.limits(); }
  [[nodiscard]] const DeviceInfo& info() const noexcept { return *info_; }
  [[nodiscard]] const Ports& ports() const noexcept { return ports_; }
  /// The default windows, which leave room for `max_qp` QPs.
  [[nodiscard]] const WindowPlan& windows() const noexcept { return windows_; }
  /// The rest of a QP's defaults.
  [[nodiscard]] const Connection& settings() const noexcept { return settings_; }

  /// Fails with EIO once the device is lost.
  Nic& nic();
  /// One serves every call, because it remembers the lists of EVs that it has read.
  Controller& controller();
  [[nodiscard]] bool lost() const noexcept { return lost_; }
  /// Null unless MRC_REPORT is set and the NIC is simulated.
  RateMeter* meter() noexcept { return meter_ ? &*meter_ : nullptr; }

  void add(Listener& listener) { listeners_.push_back(&listener); }
  void remove(Listener& listener) { std::erase(listeners_, &listener); }
  void when_fired(const CompletionQueue& cq, std::function<void()> action);

  /// Hands out the events that the NIC or the driver holds. Call it after destroying a QP or CQ:
  /// the driver then takes in other events too, and no interrupt tells of them.
  void deliver_events();

 private:
  void deliver(const AsyncEvent& event);
  void lose(const std::exception& cause);
  void take_interrupts();
  void poll_for_interrupts();

  Origin origin_;
  std::mutex mutex_;
  std::unique_ptr<Device> device_;
  const DeviceInfo* info_;
  Nic nic_;
  std::optional<Controller> controller_;
  Ports ports_;
  uint32_t links_up_;  // As of the last event.
  WindowPlan windows_;
  Connection settings_;
  std::optional<RateMeter> meter_;
  std::vector<Listener*> listeners_;
  std::vector<std::function<void()>> fired_actions_;  // By CQ number.
  bool lost_ = false;
  bool simulated_;
  std::atomic<bool> one_lock_;
  EventQueue stop_;
  std::thread thread_;
};

}  // namespace mrc::api
