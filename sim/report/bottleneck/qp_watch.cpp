#include "sim/report/bottleneck/qp_watch.hpp"

#include <algorithm>

namespace mrc::sim {

void QpWatch::Delayed::push(Time now, const Acknowledged& value) {
  at(now);
  coming_.push({now + lag_, value});
}

const QpWatch::Acknowledged& QpWatch::Delayed::at(Time now) {
  for (; !coming_.empty() && coming_.front().first <= now; coming_.pop()) {
    value_ = coming_.front().second;
  }
  return value_;
}

QpWatch::QpWatch(std::uint32_t first_psn, std::uint16_t first_msn, const QpWindows& windows,
                 const Lags& lags)
    : first_psn_{first_psn},
      first_msn_{first_msn},
      windows_{windows},
      at_nic_{lags.reply_to_packet},
      at_application_{lags.reply_to_next_message} {}

std::int64_t QpWatch::packets_through(std::uint32_t psn) const {
  const auto next = static_cast<std::uint32_t>(first_psn_ + latest_.packets);
  return latest_.packets + wire::psn_distance(next, psn) + 1;
}

std::int64_t QpWatch::messages_through(std::uint32_t msn) const {
  return latest_.messages + static_cast<std::int16_t>(msn - first_msn_ - latest_.messages) + 1;
}

void QpWatch::heard(Time now, const wire::Packet& reply) {
  if (reply.bth.opcode == wire::Opcode::kSack) {
    // It counts in these units, and wraps as a PSN does.
    constexpr std::int64_t kUnitBytes = 256;
    const auto units = static_cast<std::uint32_t>(latest_.bytes / kUnitBytes);
    latest_.bytes += kUnitBytes * std::max(wire::psn_distance(units, reply.seth.rcvd_bytes), 0);
    latest_.packets = std::max(latest_.packets, packets_through(reply.seth.cack_psn));
  } else if (reply.aeth.syndrome == wire::Syndrome::kAck) {
    latest_.messages = std::max(latest_.messages, messages_through(reply.aeth.msn));
    latest_.packets = std::max(latest_.packets, packets_through(reply.bth.psn));
    if (use_.depth != 0) at_application_.push(now, latest_);
  }
  at_nic_.push(now, latest_);
}

std::optional<Cause> QpWatch::sent(Time now, const wire::Packet& write) {
  bytes_sent_ += write.nominal_size();
  const Acknowledged& known = at_nic_.at(now);
  const std::int64_t message = messages_through(write.meth.msn);
  const std::int64_t ended = at_application_.at(now).messages;
  const std::int64_t signalled = ended - ended % use_.signal_every;
  const bool beyond_depth = use_.depth != 0 && message - signalled > use_.depth;

  // A deep queue is always full when the NIC holds it up, so the NIC's own windows come first.
  if (packets_through(write.bth.psn) - known.packets > windows_.packets) {
    return Cause::kPacketWindow;
  }
  if (use_.immediate && message - known.messages > windows_.max_wimm) return Cause::kMaxWimm;
  // Ports reorder packets a little, and a NIC may stop short of the last one that would fit.
  if (bytes_sent_ - known.bytes > windows_.most_bytes - windows_.most_bytes / 16) {
    return Cause::kCongestionWindow;
  }
  return beyond_depth ? std::optional{Cause::kDepth} : std::nullopt;
}

}  // namespace mrc::sim
