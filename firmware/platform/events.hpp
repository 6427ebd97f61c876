#pragma once

#include <stdint.h>

#include "firmware/platform/capacity.hpp"
#include "firmware/platform/registers.hpp"

namespace mrc::firmware {

/// The ring of asynchronous events in the driver's memory. An event first waits with the QP, CQ or
/// port that it names, so none is lost however long the ring stays full or closed.
class Events {
 public:
  constexpr explicit Events(Registers& registers) : registers_{registers} {}
  void start();

  /// Opens both event rings.
  Status open(const layout::EventArguments& arguments);
  void close();
  /// Closes the rings, and forgets the events that name no QP or CQ.
  void reset();

  void raise_for_qp(uint32_t entry, uint32_t qpn, layout::EventKind kind);
  void raise_for_cq(uint32_t cq, layout::EventKind kind);
  /// Raises an event for each port whose link has changed since the last call.
  void check_links();

  [[nodiscard]] uint32_t links() const { return links_; }

  /// EV events do not wait, and may fill only half the ring. A notice follows those dropped.
  void offer_ev_event(layout::EventKind kind, layout::EvSubject subject);
  void raise_ev_events_dropped() { ev_events_dropped_ = true; }

  void raise_ev_log_grew() { ev_log_grew_ = waiting_ = true; }

  /// The object is gone, so its waiting events are of no use.
  void forget_qp(uint32_t entry) { qps_[entry].kinds = 0; }
  void forget_cq(uint32_t cq) { cq_kinds_[cq] = 0; }

  /// Moves waiting events into the ring while it has room: a CQ's before those of its QPs.
  void deliver();
  /// The same, and waits until every event so far is in the driver's memory.
  void flush();

 private:
  struct WaitingQp {
    uint32_t qpn : 24 = 0;
    uint32_t kinds : 8 = 0;  // A bit for each EventKind.
  };

  uint32_t read_links();
  void measure_room();
  bool post_if_half_empty(layout::EventKind kind, uint32_t subject);
  bool post(layout::EventKind kind, uint32_t subject);
  /// Returns the kinds for which there was no room.
  uint8_t post_kinds(uint8_t kinds, uint32_t subject);
  void post_link_changes();

  Registers& registers_;
  bool open_ = false;
  bool in_flight_ = false;
  bool waiting_ = false;
  bool ev_events_dropped_ = false;
  bool ev_log_grew_ = false;
  uint8_t producer_ = 0;
  uint32_t room_ = 0;

  WaitingQp qps_[kMaxQps]{};
  uint8_t cq_kinds_[kMaxCqs]{};
  uint32_t links_ = 0;
  uint32_t link_changes_[kMaxPorts]{};
};

}  // namespace mrc::firmware
