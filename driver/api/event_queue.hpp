#pragma once

#include <infiniband/verbs.h>

#include <array>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <unordered_map>

#include "driver/api/origin.hpp"

namespace mrc::api {

struct Event {
  void* subject = nullptr;  ///< The ibv_cq or ibv_qp, if it is about one.
  ibv_event_type type{};    ///< Unused in a completion channel.
  int port = 0;
};

/// Events on their way to the program, behind a descriptor that is readable while one waits.
/// It has a lock of its own, so that nobody sleeps here with the adapter's.
class EventQueue {
 public:
  EventQueue();
  EventQueue(const EventQueue&) = delete;
  EventQueue& operator=(const EventQueue&) = delete;
  ~EventQueue();

  [[nodiscard]] int fd() const noexcept { return sockets_[0]; }

  void post(const Event& event);
  /// Waits as a read of fd() would, so it may fail with EAGAIN or EINTR. An event with a subject
  /// must be acknowledged.
  Event take(bool may_wait = true);
  void acknowledge(const void* subject, unsigned count);
  /// Drops the subject's events that wait, and sleeps until those taken have been acknowledged.
  void forget(const void* subject);
  /// The same for a subject that is about to go whether or not they are.
  void abandon(const void* subject);
  /// Once the events that wait are gone, take() fails with EIO.
  void close();

 private:
  void show_level();

  Origin origin_;
  // Sockets, as a peek at one sleeps just as a read does and yet takes nothing.
  std::array<int, 2> sockets_{};
  std::mutex mutex_;
  std::condition_variable acknowledged_;
  std::deque<Event> events_;
  std::unordered_map<const void*, unsigned> unacknowledged_;
  bool readable_ = false;
  bool closed_ = false;
};

}  // namespace mrc::api
