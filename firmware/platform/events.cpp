#include "firmware/platform/events.hpp"

#include "firmware/platform/bits.hpp"
#include "mrc/layout/rings.hpp"

namespace mrc::firmware {
namespace {

using layout::EventKind;

constexpr uint32_t kRingSize = layout::EventRings::kAsyncEventsCount;
constexpr uint32_t kRingsAlignment = 128;

constexpr uint8_t bit_of(EventKind kind) {
  return static_cast<uint8_t>(1U << static_cast<uint32_t>(kind));
}

}  // namespace

void Events::start() { links_ = read_links(); }

Status Events::open(const layout::EventArguments& arguments) {
  if (arguments.rings_low % kRingsAlignment != 0) return Status::kBadRingAlignment;
  if (!registers_.can_reach(join(arguments.rings_high, arguments.rings_low),
                            4 * layout::EventRings::kWords)) {
    return Status::kBadAddressRange;
  }
  close();
  open_ = true;
  registers_.write(layout::kControlEventRingsHighAddr, arguments.rings_high);
  registers_.write(layout::kControlEventRingsLowAddr,
                   arguments.rings_low | layout::EventRingsPlace{.open = true}.pack());
  in_flight_ = true;  // CQs may have fired.
  return Status::kOk;
}

void Events::close() {
  if (!open_) return;
  open_ = false;
  producer_ = 0;
  registers_.write(layout::kControlEventRingsLowAddr, 0);
  registers_.fence();
}

void Events::reset() {
  close();
  ev_events_dropped_ = ev_log_grew_ = false;
  for (uint32_t& changes : link_changes_) changes = 0;
}

void Events::raise_for_qp(uint32_t entry, uint32_t qpn, EventKind kind) {
  qps_[entry].qpn = qpn & layout::LocalQp::kMaxQpn;
  qps_[entry].kinds |= bit_of(kind);
  waiting_ = true;
}

void Events::raise_for_cq(uint32_t cq, EventKind kind) {
  cq_kinds_[cq] |= bit_of(kind);
  waiting_ = true;
}

void Events::check_links() {
  const uint32_t changed = links_ ^ read_links();
  links_ ^= changed;
  for (uint32_t port = 0; port < kMaxPorts; ++port) link_changes_[port] += changed >> port & 1;
  waiting_ = waiting_ || changed != 0;
}

void Events::offer_ev_event(EventKind kind, layout::EvSubject subject) {
  if (ev_events_dropped_ && !post_if_half_empty(EventKind::kEvEventsDropped, 0)) return;
  ev_events_dropped_ = !post_if_half_empty(kind, subject.pack());
}

void Events::deliver() {
  if (ev_events_dropped_) ev_events_dropped_ = !post_if_half_empty(EventKind::kEvEventsDropped, 0);
  if (!waiting_) return;
  measure_room();
  if (room_ == 0) return;

  waiting_ = false;
  for (uint32_t cq = 0; cq < kMaxCqs; ++cq) cq_kinds_[cq] = post_kinds(cq_kinds_[cq], cq);
  for (WaitingQp& qp : qps_) qp.kinds = post_kinds(qp.kinds, qp.qpn);
  post_link_changes();
  ev_log_grew_ = ev_log_grew_ && !post(EventKind::kEvLogGrew, 0);
}

void Events::flush() {
  deliver();
  if (in_flight_) registers_.fence();
  in_flight_ = false;
}

uint32_t Events::read_links() {
  return layout::DeviceStatus::unpack(registers_.read(layout::kDeviceStatusAddr)).link_up;
}

void Events::measure_room() {
  // The driver may have written anything to its index.
  const auto unread =
      static_cast<uint8_t>(producer_ - registers_.read(layout::kControlEventsReadAddr));
  room_ = open_ ? kRingSize - min(unread, kRingSize) : 0;
}

bool Events::post_if_half_empty(EventKind kind, uint32_t subject) {
  measure_room();
  return room_ > kRingSize / 2 && post(kind, subject);
}

bool Events::post(EventKind kind, uint32_t subject) {
  if (room_ == 0) {
    waiting_ = true;
    return false;
  }
  --room_;
  ++producer_;
  in_flight_ = true;
  registers_.post_event({.kind = kind, .subject = subject});
  return true;
}

uint8_t Events::post_kinds(uint8_t kinds, uint32_t subject) {
  while (kinds != 0 && post(static_cast<EventKind>(floor_log2(kinds & -kinds)), subject)) {
    kinds &= static_cast<uint8_t>(kinds - 1);
  }
  return kinds;
}

void Events::post_link_changes() {
  for (uint32_t port = 0; port < kMaxPorts; ++port) {
    // Changes alternate, and the last of them is to the present state.
    for (uint32_t& changes = link_changes_[port]; changes != 0; --changes) {
      const bool up = (links_ >> port & 1) == changes % 2;
      if (!post(up ? EventKind::kPortUp : EventKind::kPortDown, port)) return;
    }
  }
}

}  // namespace mrc::firmware
