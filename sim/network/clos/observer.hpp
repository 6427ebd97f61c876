// What a report may learn of a run. Observers see cables and queues, and change nothing.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "sim/kernel/time.hpp"

namespace mrc::sim {

struct LinkEnds;

/// One direction of a link, and the queue that feeds it. Calls come from one thread at a time.
class LinkObserver {
 public:
  virtual ~LinkObserver() = default;
  /// A frame entered the link, and `arrives` unless a fault swallowed it.
  virtual void carried(Time last_bit, std::uint64_t frame_bytes, bool arrives) = 0;
  /// The data queue's depth, just after a packet has joined it or found it full.
  virtual void queued(Time now, std::uint64_t bytes) = 0;
  /// A queue had no room for a frame, which was `trimmed` or else dropped.
  virtual void overflowed(bool trimmed) = 0;
};

/// One NIC's ports. Calls come from one thread at a time, in the order of the NIC's own clock.
class HostObserver {
 public:
  virtual ~HostObserver() = default;
  virtual void sent(std::uint32_t port, Time last_bit, std::span<const std::uint8_t> frame) = 0;
  /// `fresh` is set for a write packet that arrives intact for the first time.
  virtual void received(std::uint32_t port, Time last_bit, std::span<const std::uint8_t> frame,
                        bool fresh) = 0;
};

class Observer {
 public:
  virtual ~Observer() = default;
  /// Any thread may ask. The answers last as long as this does.
  virtual LinkObserver& link(const LinkEnds& ends) = 0;
  virtual HostObserver& host(std::uint32_t index) = 0;

  /// For a run in several processes, of which only one may observe each link and host: all that
  /// this one saw, and the way to add that to another.
  [[nodiscard]] virtual std::string pack() const = 0;
  virtual void merge(std::string_view packed) = 0;
};

}  // namespace mrc::sim
