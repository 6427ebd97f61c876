#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "sim/kernel/ring_queue.hpp"
#include "sim/report/slowest_flow.hpp"
#include "sim/wire/packet.hpp"

namespace mrc::sim {

/// The limits that a sending QP was given.
struct QpWindows {
  std::uint32_t packets = 0;
  std::uint32_t max_wimm = 0;
  std::uint32_t first_bytes = 0;  ///< The congestion window at its start,
  std::uint32_t most_bytes = 0;   ///< and its ceiling.
};

/// How an application uses a QP.
struct QpUse {
  bool immediate = false;
  std::uint32_t depth = 0;  ///< Messages outstanding, or 0 for no limit.
  std::uint32_t signal_every = 1;
};

/// Finds, from a QP's writes and their replies, whether a packet had to wait for a window.
///
/// A packet leaves some time after the NIC has decided to send it. So it counts as having waited if
/// the replies that had come by that much earlier would not yet have let it go.
class QpWatch {
 public:
  struct Lags {
    Time reply_to_packet = 0;
    Time reply_to_next_message = 0;  ///< By way of a completion and a doorbell.
  };

  QpWatch(std::uint32_t first_psn, std::uint16_t first_msn, const QpWindows& windows,
          const Lags& lags);

  void use_for(const QpUse& use) { use_ = use; }
  /// A SACK or an ACK.
  void heard(Time now, const wire::Packet& reply);
  /// A write's first copy. Returns the window that it waited for, if any.
  std::optional<Cause> sent(Time now, const wire::Packet& write);

  [[nodiscard]] const QpWindows& windows() const { return windows_; }
  [[nodiscard]] const QpUse& use() const { return use_; }

 private:
  /// Counted from the QP's start.
  struct Acknowledged {
    std::int64_t packets = 0;
    std::int64_t messages = 0;
    std::int64_t bytes = 0;
  };

  class Delayed {
   public:
    explicit Delayed(Time lag) : lag_{lag} {}
    void push(Time now, const Acknowledged& value);
    const Acknowledged& at(Time now);

   private:
    Time lag_;
    Acknowledged value_;
    RingQueue<std::pair<Time, Acknowledged>> coming_;
  };

  /// How many there have been, up to and with this one.
  [[nodiscard]] std::int64_t packets_through(std::uint32_t psn) const;
  [[nodiscard]] std::int64_t messages_through(std::uint32_t msn) const;

  std::uint32_t first_psn_;
  std::uint16_t first_msn_;
  QpWindows windows_;
  QpUse use_;
  std::int64_t bytes_sent_ = 0;
  Acknowledged latest_;
  Delayed at_nic_;
  Delayed at_application_;
};

}  // namespace mrc::sim
