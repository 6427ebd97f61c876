#include "mrc/completion_queue.hpp"

#include <algorithm>
#include <atomic>
#include <bit>

#include "driver/core/words.hpp"
#include "mrc/queue_pair.hpp"

namespace mrc {
namespace {

using layout::CommandOpcode;

constexpr uint32_t kIndexMask = layout::CqArm::kMaxSeen;

// The ring is at least twice the capacity. The spare entries cover those that the driver has read
// and not yet reported, so reporting late never causes an overrun.
uint32_t cq_size_log(uint32_t capacity) {
  in_range("a CQ's capacity", capacity, 1, CompletionQueue::kMaxCapacity);
  return std::bit_width(std::max(capacity, 2U) - 1) + 1;
}

}  // namespace

CompletionQueue::CompletionQueue(Nic& nic, uint32_t capacity)
    : nic_{nic},
      ring_{nic.device_, cq_size_log(capacity)},
      report_batch_{(ring_.size() - capacity) / 2} {
  // A device's own memory is small, so there the rings wait until the program asks for events.
  if (!nic_.device_.has_own_memory()) nic_.event_rings();
  nic_.run_with(CommandOpcode::kCreateCq, 0,
                layout::CqArguments{.size_log = ring_.size_log(),
                                    .ring_low = low_word(ring_.address()),
                                    .ring_high = high_word(ring_.address())});
  number_ = nic_.returned_value();
  nic_.cqs_.at(number_) = this;
}

CompletionQueue::~CompletionQueue() {
  nic_.destroy(CommandOpcode::kDestroyCq, number_);
  nic_.cqs_[number_] = nullptr;
}

size_t CompletionQueue::poll(std::span<Completion> completions) {
  if (!nic_.abandoned_) ring_.sync_for_cpu(consumer_, completions.size());
  size_t count = 0;
  while (count < completions.size() && has_arrived(consumer_)) {
    const auto entry = layout::Completion::unpack(ring_.at(consumer_++));
    QueuePair* qp = nic_.qps_[nic_.qp_entry(entry.source.qp)];
    if (qp == nullptr) continue;
    QueuePair::Shadow& queue = entry.result.receive ? qp->receives_ : qp->sends_;
    const std::optional<uint64_t> id = queue.retire(static_cast<uint16_t>(entry.source.index));
    if (!id) continue;
    completions[count++] = {.id = *id,
                            .qpn = qp->number(),
                            .status = entry.result.status,
                            .receive = entry.result.receive,
                            .solicited = entry.result.solicited,
                            .immediate = entry.immediate,
                            .length = entry.length};
  }
  if (nic_.abandoned_) return count + flush_abandoned(completions.subspan(count));
  if (consumer_ - reported_ >= report_batch_) report_consumer();
  return count;
}

size_t CompletionQueue::flush_abandoned(std::span<Completion> completions) {
  size_t count = 0;
  const auto flush = [&](const QueuePair& qp, QueuePair::Shadow& queue, bool receive) {
    while (count < completions.size()) {
      const std::optional<uint64_t> id = queue.retire(queue.oldest_number());
      if (!id) return;
      completions[count++] = {
          .id = *id, .qpn = qp.number(), .status = CompletionStatus::kFlushed, .receive = receive};
    }
  };
  for (QueuePair* qp : nic_.qps_) {
    if (qp != nullptr && &qp->send_cq_ == this) flush(*qp, qp->sends_, false);
    if (qp != nullptr && &qp->receive_cq_ == this) flush(*qp, qp->receives_, true);
  }
  return count;
}

void CompletionQueue::arm(bool solicited_only) {
  const layout::CqArm arm{.seen = consumer_ & kIndexMask, .solicited_only = solicited_only};
  nic_.device_.write_register(layout::kCqDoorbellsArmAddr + number_ * layout::kCqDoorbellsStride,
                              arm.pack());
}

// The barrier keeps the reads of the other words, and of the payload, behind the phase's.
bool CompletionQueue::has_arrived(uint32_t index) noexcept {
  const std::atomic_ref result{ring_.at(index)[layout::Completion::kResultWord]};
  const auto found = layout::CompletionResult::unpack(result.load(std::memory_order_acquire));
  if (found.phase != ring_.phase_at(index)) return false;
  barrier_after_device_read();
  return true;
}

void CompletionQueue::report_consumer() {
  barrier_before_doorbell();
  try {
    nic_.device_.write_register(
        layout::kCqDoorbellsConsumerAddr + number_ * layout::kCqDoorbellsStride,
        consumer_ & kIndexMask);
    reported_ = consumer_;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // The device is gone, which must not cost the caller the completions just read.
  }
}

// The others move up to close the gaps, which also gives the room back at once.
void CompletionQueue::discard(uint32_t qpn) {
  if (!nic_.abandoned_) ring_.sync_for_cpu(consumer_, ring_.size());
  uint32_t end = consumer_;
  while (has_arrived(end)) ++end;

  uint32_t first_kept = end;
  for (uint32_t index = end; index-- != consumer_;) {
    auto entry = layout::Completion::unpack(ring_.at(index));
    if (nic_.qp_entry(entry.source.qp) == nic_.qp_entry(qpn)) continue;
    entry.result.phase = ring_.phase_at(--first_kept);
    entry.pack(ring_.at(first_kept));
  }
  if (first_kept == consumer_) return;
  consumer_ = first_kept;
  report_consumer();
}

}  // namespace mrc
