// The register sequences behind each step of a QP's life. A half's settings change only while it
// is disabled, and its enable is written last.
#include "firmware/objects/queue_pairs.hpp"
#include "firmware/platform/bits.hpp"

namespace mrc::firmware {
namespace {

constexpr layout::MessageNumbers kDefaultNumbers{.msn = 1, .rqmsn = 1};
constexpr uint32_t kDefaultGiveUp = 10'000'000'000 / 1024;

/// Often enough that neither the timer nor fast loss detection acts on stale feedback.
uint32_t ack_request_ticks(layout::RetrySettings retry) {
  constexpr uint32_t kTicksInLeastTimeout = 8;
  const uint32_t timeout = min(kTicksInLeastTimeout << retry.timeout, retry.fast_loss_ticks);
  return min(max(timeout / 4, 1), layout::SendLimits::kMaxAckRequestTicks);
}

uint32_t first_numbers_word(layout::MessageNumbers numbers) {
  return layout::FirstNumbers{.msn = numbers.msn, .rqmsn = numbers.rqmsn}.pack();
}

}  // namespace

void QueuePairs::write(const Qp& qp, uint32_t address, uint32_t value) {
  registers_.write(address + qps_.entry_of(qp.number) * layout::kQpsStride, value);
}

void QueuePairs::write_terms(Qp& qp, layout::Terms terms) {
  qp.terms = terms.pack();
  write(qp, layout::kQpsTermsAddr, qp.terms);
}

void QueuePairs::write_queues(const Qp& qp, const layout::QpArguments& arguments) {
  write(qp, layout::kQpsLocalQpAddr, layout::LocalQp{.qpn = qp.number}.pack());
  write(qp, layout::kQpsSendRingLowAddr, arguments.ring_low);
  write(qp, layout::kQpsSendRingHighAddr, arguments.ring_high);
  write(qp, layout::kQpsSendOwnerAddr,
        layout::QueueOwner{.domain = qp.domain, .cq = qp.send_cq}.pack());
  write(qp, layout::kQpsReceiveOwnerAddr,
        layout::QueueOwner{.domain = qp.domain, .cq = qp.receive_cq}.pack());
}

void QueuePairs::write_peer(const Qp& qp, const layout::ReceiveArguments& arguments,
                            const PathPlan& plan, bool listed) {
  const auto routing = static_cast<layout::Routing>(arguments.peer.routing);
  const layout::PeerQp peer{.qpn = arguments.peer.qpn,
                            .routing = routing,
                            .trimmable = arguments.peer.trimmable,
                            .listed = listed,
                            .untagged = listed && !is_srv6(routing)};
  write_route(registers_, qps_.entry_of(qp.number), peer, arguments.peer_address, plan);
}

void QueuePairs::start_receive_half(const Qp& qp, const layout::ReceiveArguments& arguments) {
  layout::StashSettings stash;
  if (qp.stash.held) {
    stash = {.base = uint32_t{qp.stash.first} << stash_unit_log_,
             .size_log = qp.stash.size_log + stash_unit_log_,
             .max_wimm = arguments.counts.max_wimm};
  }
  write(qp, layout::kQpsStashAddr, stash.pack());
  write(qp, layout::kQpsFeedbackAddr, arguments.feedback);
  load_receive_half(qp, arguments.start.psn, arguments.numbers, arguments.counts.posted);
  write(qp, layout::kQpsReceiveWindowAddr, receive_window_word(qp, Mode::kRunning));
  write(qp, layout::kQpsLocalQpAddr, layout::LocalQp{.qpn = qp.number, .enable = true}.pack());
}

void QueuePairs::start_send_half(const Qp& qp, const layout::SendArguments& arguments) {
  const layout::SendLimits limits{
      .max_wimm = arguments.options.max_wimm,
      .ack_request_ticks = ack_request_ticks(layout::RetrySettings::unpack(arguments.retry))};
  write(qp, layout::kQpsSendLimitsAddr, limits.pack());
  write(qp, layout::kQpsCongestionAddr, arguments.congestion);
  write(qp, layout::kQpsLossAddr, arguments.loss);
  write(qp, layout::kQpsRetryAddr, arguments.retry);
  registers_.write(
      layout::kQpOptionsGiveUpAddr + qps_.entry_of(qp.number) * layout::kQpOptionsStride,
      arguments.options.has_give_up ? arguments.give_up : kDefaultGiveUp);
  write_send_queue(qp, arguments.options.timestamps);
  load_send_half(qp, arguments.start.psn, arguments.numbers);
  policy_.start_sending(qps_.entry_of(qp.number), send_window_word(qp, Mode::kRunning));
}

void QueuePairs::write_send_queue(const Qp& qp, bool timestamps) {
  const layout::SendQueue queue{
      .cache_base = uint32_t{qp.send_window.first} << cache_unit_log_,
      .cache_log = min(qp.send_window.size_log + cache_unit_log_, layout::SendQueue::kMaxCacheLog),
      .ring_log = qp.ring_log,
      .timestamps = timestamps};
  write(qp, layout::kQpsSendQueueAddr, queue.pack());
}

uint32_t QueuePairs::send_window_word(const Qp& qp, Mode mode) {
  const layout::WindowSettings window{.enable = mode == Mode::kRunning,
                                      .flush = mode == Mode::kFlushing,
                                      .mtu_log = qp.mtu_log,
                                      .size_log = qp.send_window.size_log,
                                      .mpr = qp.send_mpr,
                                      .base = qp.send_window.first,
                                      .planes = qp.planes};
  return window.pack();
}

uint32_t QueuePairs::receive_window_word(const Qp& qp, Mode mode) {
  const layout::WindowSettings window{.enable = mode == Mode::kRunning,
                                      .flush = mode == Mode::kFlushing,
                                      .mtu_log = qp.mtu_log,
                                      .size_log = qp.receive_window.size_log,
                                      .mpr = qp.receive_mpr,
                                      .base = qp.receive_window.first,
                                      .planes = qp.reply_planes};
  return window.pack();
}

void QueuePairs::load_send_half(const Qp& qp, uint32_t psn, layout::MessageNumbers numbers) {
  const uint32_t entry = qps_.entry_of(qp.number);
  registers_.write(layout::kControlInitSendPsnAddr, psn);
  registers_.write(layout::kControlInitSendNumbersAddr, first_numbers_word(numbers));
  registers_.operate({.index = entry, .init_send = true});
  registers_.write(layout::kQpDoorbellsSendAddr + entry * layout::kQpDoorbellsStride, numbers.msn);
}

void QueuePairs::load_receive_half(const Qp& qp, uint32_t psn, layout::MessageNumbers numbers,
                                   uint32_t posted) {
  const uint32_t entry = qps_.entry_of(qp.number);
  // The operation clears the window if it is marked as enabled, so it must be this QP's own.
  const Mode mode = qp.receive_window.held ? Mode::kRunning : Mode::kStopped;
  registers_.write(layout::kControlInitReceivePsnAddr, psn);
  registers_.write(layout::kControlInitReceiveNumbersAddr, first_numbers_word(numbers));
  registers_.write(layout::kControlInitReceiveWindowAddr, receive_window_word(qp, mode));
  registers_.operate({.index = entry, .init_receive = true});
  registers_.write(layout::kQpDoorbellsReceiveAddr + entry * layout::kQpDoorbellsStride,
                   (numbers.rqmsn + posted) & layout::FirstNumbers::kMaxRqmsn);
}

// Leaves both queues empty, so that a QP that fails before it connects flushes only its own.
void QueuePairs::load_unconnected_state(const Qp& qp) {
  write_send_queue(qp, false);
  load_send_half(qp, 0, kDefaultNumbers);
  // The health entry that it had may be another QP's too.
  registers_.write(layout::kControlInitReceiveHealthAddr, layout::HealthChoice{}.pack());
  load_receive_half(qp, 0, kDefaultNumbers, 0);
  registers_.fence();
}

void QueuePairs::disable(const Qp& qp, bool still_answers) {
  policy_.detach(qps_.entry_of(qp.number), still_answers);
  write(qp, layout::kQpsLocalQpAddr,
        layout::LocalQp{.qpn = qp.number, .enable = still_answers}.pack());
  write(qp, layout::kQpsSendWindowAddr, send_window_word(qp, Mode::kStopped));
  write(qp, layout::kQpsReceiveWindowAddr, receive_window_word(qp, Mode::kStopped));
}

void QueuePairs::stop(const Qp& qp, bool still_answers) {
  disable(qp, still_answers);
  registers_.fence();
}

// Follows stop(), so no DMA comes after a flushed completion.
void QueuePairs::flush(const Qp& qp) {
  if (registers_.faulty()) return;
  write(qp, layout::kQpsSendWindowAddr, send_window_word(qp, Mode::kFlushing));
  write(qp, layout::kQpsReceiveWindowAddr, receive_window_word(qp, Mode::kFlushing));
  registers_.operate({.index = qps_.entry_of(qp.number), .kick = true});
}

}  // namespace mrc::firmware
