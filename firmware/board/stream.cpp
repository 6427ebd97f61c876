#include "firmware/board/stream.hpp"

#include "mrc/layout/registers.hpp"
#include "mrc/layout/rings.hpp"

namespace mrc::firmware {

using namespace layout::instrument;

void Stream::start(const StreamQueues& queues) {
  queues_ = queues;
  report_ = {};
  report_.running = 1;
  time_ = nic_.read_register(layout::kDeviceTicksAddr);
}

void Stream::read_clock() {
  const uint32_t now = nic_.read_register(layout::kDeviceTicksAddr);
  report_.ticks += now - time_;
  time_ = now;
}

void Stream::advance(Progress& progress, uint64_t& start, uint64_t bytes) {
  read_clock();
  if (progress.bytes == 0) {
    start = report_.ticks;
  } else {
    progress.timed_bytes += bytes;
  }
  progress.bytes += bytes;
  progress.ticks = report_.ticks - start;
}

uint32_t Stream::refill(Refill& queue) {
  using layout::Completion;
  const uint32_t entry = kMemoryAddr + queue.cq_address +
                         (queue.cq_consumer & (queue.cq_size - 1)) * 4 * Completion::kSlotWords;
  const bool phase = (queue.cq_consumer & queue.cq_size) == 0;
  const auto read_result = [&] {
    return layout::CompletionResult::unpack(
        ports_.read_register(entry + 4 * Completion::kResultWord));
  };
  // A word that is read just as it is written is noise, so only a second look counts.
  if (read_result().phase != phase) return 0;
  const layout::CompletionResult result = read_result();
  if (result.phase != phase) return 0;
  if (result.status != layout::CompletionStatus::kSuccess) {
    if (report_.status == 0 || result.status != layout::CompletionStatus::kFlushed) {
      report_.status = static_cast<uint32_t>(result.status);
    }
    return 0;
  }

  const uint32_t source = ports_.read_register(entry + 4 * Completion::kSourceWord);
  const uint32_t next = layout::CompletionSource::unpack(source).index + 1;
  const uint32_t completed = (next - queue.oldest) & 0xFFFF;
  queue.oldest = next;
  queue.requests -= completed;
  const auto outstanding =
      queue.requests < queue.depth ? static_cast<uint32_t>(queue.requests) : queue.depth;
  nic_.write_register(queue.cq_doorbell, ++queue.cq_consumer & layout::CqArm::kMaxSeen);
  nic_.write_register(queue.doorbell, (next + outstanding) & 0xFFFF);
  return completed;
}

void Stream::poll() {
  uint32_t messages = 0;
  for (uint32_t more = 1; more != 0 && messages < queues_.send.depth; messages += more) {
    more = refill(queues_.send);
  }
  if (messages != 0) {
    advance(report_.sent, send_start_, uint64_t{messages} * queues_.send.message_size);
  }
  refill(queues_.receive);

  // The hardware's counts are the low words of ours.
  const uint32_t bytes =
      ports_.read_register(kBytesAddr) - static_cast<uint32_t>(report_.received.bytes);
  if (bytes != 0) advance(report_.received, receive_start_, bytes);
}

const StreamReport& Stream::report() {
  if (running()) {
    read_clock();
    report_.wrong_bytes +=
        ports_.read_register(kWrongBytesAddr) - static_cast<uint32_t>(report_.wrong_bytes);
  }
  return report_;
}

}  // namespace mrc::firmware
