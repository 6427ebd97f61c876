#include "driver/api/adapter.hpp"

#include <poll.h>
#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "driver/api/guard.hpp"
#include "mrc/completion_queue.hpp"

namespace mrc::api {
namespace {

/// A thread started meanwhile takes none of the program's signals.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

/// Programs read this from `max_qp`. It is low enough for each QP's window to fill a usual path.
constexpr uint32_t kQpsAtDefaults = 128;

}  // namespace

const DeviceInfo& description_of(const Device& device) {
  const DeviceInfo* const info = device.description();
  if (info == nullptr)
    throw Failure{EOPNOTSUPP, "the device has no network settings: MRC_SETTINGS names a file"};
  return *info;
}

Adapter::Adapter(std::unique_ptr<Device> device)
    : device_{std::move(device)},
      info_{&description_of(*device_)},
      nic_{*device_},
      ports_{info_->network.ports.size(), is_switched_on("MRC_ONE_PORT")},
      links_up_{nic_.links_up()},
      windows_{nic_.window_plan(std::min(kQpsAtDefaults, nic_.default_qps()))},
      settings_{nic_.settings_for(0)},
      fired_actions_(nic_.limits().cqs),
      simulated_{device_->simulated_clock().has_value()} {
  // Verbs has no call by which a program could copy its buffers.
  if (device_->has_own_memory()) {
    throw Failure{EOPNOTSUPP, "the device cannot reach the program's memory"};
  }
  if (is_switched_on("MRC_REPORT") && simulated_) meter_.emplace(*device_);
  one_lock_ = meter_ || !device_->takes_concurrent_writes();
  nic_.enable_event_interrupts();
  const SignalsBlocked blocked;
  thread_ = std::thread{
      [this] { device_->interrupt_fd() >= 0 ? take_interrupts() : poll_for_interrupts(); }};
}

Adapter::~Adapter() {
  stop_.close();
  thread_.join();
  if (meter_) meter_->print();
}

std::unique_lock<std::mutex> Adapter::lock() {
  origin_.refuse_if_inherited();
  return std::unique_lock{mutex_};
}

QueueLock Adapter::lock_queue(std::mutex& queue) {
  origin_.refuse_if_inherited();
  if (std::unique_lock own{queue}; !one_lock_) return {.queue = std::move(own)};
  return {std::unique_lock{mutex_}, std::unique_lock{queue}};
}

void Adapter::yield() const {
  if (simulated_ || one_lock_) sched_yield();
}

Nic& Adapter::nic() {
  if (lost_) throw Failure{EIO, "the device is lost"};
  return nic_;
}

Controller& Adapter::controller() {
  Nic& present = nic();
  return controller_ ? *controller_ : controller_.emplace(present);
}

void Adapter::when_fired(const CompletionQueue& cq, std::function<void()> action) {
  fired_actions_.at(cq.number()) = std::move(action);
}

void Adapter::deliver_events() {
  if (lost_) return;
  try {
    while (const CompletionQueue* cq = nic_.next_completion_event()) {
      if (const auto& action = fired_actions_[cq->number()]) action();
    }
    while (const std::optional<AsyncEvent> event = nic_.next_async_event()) deliver(*event);
  } catch (const Error& error) {
    lose(error);
  }
}

void Adapter::deliver(const AsyncEvent& event) {
  const bool up = event.kind == EventKind::kPortUp;
  if (!up && event.kind != EventKind::kPortDown) {
    for (Listener* listener : listeners_) listener->on_event(event);
    return;
  }
  const uint32_t link = 1U << event.subject;
  links_up_ = up ? links_up_ | link : links_up_ & ~link;
  // A port of several planes changes only when none of its others works.
  const uint32_t port = ports_.port_of(event.subject);
  const uint32_t others = ports_.planes_of(port) & links_up_ & ~link;
  if (others != 0 && (others & ~nic_.disabled_ports()) != 0) return;
  for (Listener* listener : listeners_) listener->on_port_change(port, up);
}

void Adapter::lose(const std::exception& cause) {
  report(cause);
  lost_ = true;
  // From now on a poll walks through every QP.
  one_lock_ = true;
  for (Listener* listener : listeners_) listener->await_queues();
  nic_.abandon();
  for (Listener* listener : listeners_) listener->on_loss();
}

void Adapter::take_interrupts() {
  std::array<pollfd, 2> watched{{{device_->interrupt_fd(), POLLIN}, {stop_.fd(), POLLIN}}};
  for (;;) {
    if (poll(watched.data(), watched.size(), -1) < 0) continue;
    if (watched[1].revents != 0) return;
    const auto held = lock();
    try {
      // This clears a stale interrupt, and finds out if the device has gone.
      if (!lost_) device_->wait_for_interrupt({});
      deliver_events();
    } catch (const std::exception& error) {
      lose(error);
    }
    if (lost_) return;
  }
}

// A device is for one thread at a time, so this waits in it only briefly, with the lock held.
void Adapter::poll_for_interrupts() {
  constexpr std::chrono::microseconds kWait{2};
  constexpr int kPauseMs = 1;
  for (pollfd stop{stop_.fd(), POLLIN}; poll(&stop, 1, kPauseMs) != 1;) {
    const auto held = lock();
    if (lost_) return;
    try {
      if (nic_.wait_for_event(kWait)) deliver_events();
    } catch (const std::exception& error) {
      lose(error);
    }
  }
}

}  // namespace mrc::api
