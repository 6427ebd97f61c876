#include "driver/api/adapter.hpp"

#include <poll.h>
#include <pthread.h>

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

}  // namespace

Adapter::Adapter(std::unique_ptr<SocketDevice> device)
    : device_{std::move(device)}, nic_{*device_}, fired_actions_(nic_.limits().cqs) {
  if (is_switched_on("MRC_REPORT")) meter_.emplace(*device_);
  nic_.enable_event_interrupts();
  const SignalsBlocked blocked;
  thread_ = std::thread{[this] { take_interrupts(); }};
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

Nic& Adapter::nic() {
  if (lost_) throw Failure{EIO, "the device is lost"};
  return nic_;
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
    while (const std::optional<AsyncEvent> event = nic_.next_async_event()) {
      for (Listener* listener : listeners_) listener->on_event(*event);
    }
  } catch (const Error& error) {
    report(error);
    lost_ = true;
    nic_.abandon();
    for (Listener* listener : listeners_) listener->on_loss();
  }
}

void Adapter::take_interrupts() {
  std::array<pollfd, 2> watched{{{device_->interrupt_fd(), POLLIN}, {stop_.fd(), POLLIN}}};
  for (;;) {
    if (poll(watched.data(), watched.size(), -1) < 0) continue;
    if (watched[1].revents != 0) return;
    const auto held = lock();
    // The answer to another thread's command also raises it, and has lowered it by now.
    if (poll(watched.data(), 1, 0) != 0) deliver_events();
    if (lost_) return;
  }
}

}  // namespace mrc::api
