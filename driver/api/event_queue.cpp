#include "driver/api/event_queue.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>

#include "driver/api/guard.hpp"

namespace mrc::api {

EventQueue::EventQueue() {
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets_.data()) != 0) {
    throw Failure{errno, "there is no descriptor for an event queue"};
  }
}

EventQueue::~EventQueue() {
  for (const int socket : sockets_) ::close(socket);
}

void EventQueue::post(const Event& event) {
  const std::lock_guard lock{mutex_};
  events_.push_back(event);
  show_level();
}

Event EventQueue::take(bool may_wait) {
  origin_.refuse_if_inherited();
  for (;;) {
    {
      const std::lock_guard lock{mutex_};
      if (!events_.empty()) {
        const Event event = events_.front();
        if (event.subject != nullptr) ++unacknowledged_[event.subject];
        events_.pop_front();
        show_level();
        return event;
      }
      if (closed_) throw Failure{EIO, "no more events can come"};
    }
    char byte = 0;
    if (recv(fd(), &byte, 1, MSG_PEEK | (may_wait ? 0 : MSG_DONTWAIT)) < 0) {
      const int code = errno;
      throw Failure{code, "no event has come"};
    }
  }
}

void EventQueue::acknowledge(const void* subject, unsigned count) {
  origin_.refuse_if_inherited();
  const std::lock_guard lock{mutex_};
  const auto found = unacknowledged_.find(subject);
  if (found == unacknowledged_.end()) return;
  if (found->second > count) {
    found->second -= count;
  } else {
    unacknowledged_.erase(found);
    acknowledged_.notify_all();
  }
}

void EventQueue::forget(const void* subject) {
  std::unique_lock lock{mutex_};
  std::erase_if(events_, [&](const Event& event) { return event.subject == subject; });
  show_level();
  acknowledged_.wait(lock, [&] { return !unacknowledged_.contains(subject); });
}

void EventQueue::abandon(const void* subject) {
  const std::lock_guard lock{mutex_};
  unacknowledged_.erase(subject);
  std::erase_if(events_, [&](const Event& event) { return event.subject == subject; });
  show_level();
}

void EventQueue::close() {
  const std::lock_guard lock{mutex_};
  closed_ = true;
  show_level();
}

void EventQueue::show_level() {
  const bool wanted = closed_ || !events_.empty();
  if (wanted == readable_) return;
  readable_ = wanted;
  char byte = 0;
  if (wanted) {
    send(sockets_[1], &byte, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
  } else {
    recv(fd(), &byte, 1, MSG_DONTWAIT);
  }
}

}  // namespace mrc::api
