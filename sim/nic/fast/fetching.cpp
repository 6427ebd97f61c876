// How send requests come from the host: into the cache, and again for each resend.
#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "sim/nic/fast/core.hpp"

namespace mrc::sim::fast {
namespace {

constexpr uint32_t kRequestBytes = 4 * layout::SendRequest::kSlotWords;
constexpr uint32_t kRequestsInBurst = 4;

uint64_t request_address(const QueuePair& qp, uint64_t message) {
  const uint32_t place = qp.send.msn(message) % (1U << qp.settings.send_queue().ring_log);
  return qp.settings.wide(layout::kQpsSendRingLowAddr) + uint64_t{place} * kRequestBytes;
}

}  // namespace

// A request holds its place in the cache until its last packet has been cut. A burst waits
// until there is room for all of it, and the queue pairs take turns of one burst.
void Requester::fetch(QueuePair& qp, bool has_turn) {
  SendHalf& send = qp.send;
  const layout::SendQueue queue = qp.settings.send_queue();
  for (; qp.sends(); has_turn = false) {
    const uint64_t held = send.fetched() - send.begun + (send.next != send.message_end ? 1 : 0);
    const uint16_t msn = send.msn(send.fetched());
    const uint64_t burst = std::min<uint64_t>(core_.settings.narrow() ? 1 : kRequestsInBurst,
                                              1U << std::min(queue.cache_log, queue.ring_log));
    const uint64_t count =
        std::min<uint64_t>(static_cast<uint16_t>(send.doorbell - msn), burst - msn % burst);
    if (count == 0 || held + count > uint64_t{1} << queue.cache_log) return;
    if (!has_turn && (!waiting_to_fetch_.empty() || next_fetch() > core_.now)) {
      if (!std::exchange(send.wants_fetch, true)) waiting_to_fetch_.push(&qp);
      return plan_fetches();
    }
    read_requests(qp, static_cast<uint32_t>(count));
  }
}

Time Requester::next_fetch() const {
  const Dma& dma = core_.dma;
  return std::max(dma.next_read(),
                  dma.idle_for_read(dma.ring_bus()) - core_.timing.doorbell_to_read);
}

void Requester::read_requests(QueuePair& qp, uint32_t count) {
  Dma& dma = core_.dma;
  const uint64_t address = request_address(qp, qp.send.fetched());
  const size_t bytes = size_t{count} * kRequestBytes;
  const Time ends = dma.book_read(dma.ring_bus(), core_.now,
                                  core_.now + core_.timing.doorbell_to_read, address, bytes);
  std::array<std::array<uint32_t, layout::SendRequest::kSlotWords>, kRequestsInBurst> slots{};
  const bool all_okay =
      dma.read(dma.ring_bus(), address, {reinterpret_cast<uint8_t*>(slots.data()), bytes});
  for (uint32_t index = 0; index < count; ++index) {
    auto& words = slots[index];
    // Only some of a burst's words may have failed.
    const bool okay =
        all_okay ||
        (count > 1 && dma.read(dma.ring_bus(), address + uint64_t{index} * kRequestBytes,
                               {reinterpret_cast<uint8_t*>(words.data()), kRequestBytes}));
    Message message{.header = layout::RequestHeader::unpack(words.data()),
                    .fetched = ends,
                    .unreadable = !okay};
    std::memcpy(message.data.data(), &words[layout::SendRequest::kGatherWord], sizeof message.data);
    qp.send.messages.push(std::move(message));
  }
  fetches_.push({ends, &qp});
  plan_fetches();
}

void Requester::plan_fetches() {
  core_.agenda.set(kFetch, std::min(fetches_.empty() ? kNever : fetches_.front().ends,
                                    waiting_to_fetch_.empty() ? kNever : next_fetch()));
}

void Requester::end_fetches() {
  while (!waiting_to_fetch_.empty() && next_fetch() <= core_.now) {
    QueuePair& qp = *waiting_to_fetch_.front();
    waiting_to_fetch_.pop();
    qp.send.wants_fetch = false;
    fetch(qp, true);
  }
  while (!fetches_.empty() && fetches_.front().ends <= core_.now) {
    QueuePair& qp = *fetches_.front().qp;
    fetches_.pop();
    wake(qp, 0);
  }
  plan_fetches();
}

// The NIC has no resend buffer, so it first reads the request again.
void Requester::queue_copy(QueuePair& qp, Position position, Time start, bool duplicate) {
  SendHalf& send = qp.send;
  const uint64_t number = send.message_with(position);
  const Message& message = send.message(number);
  Dma& dma = core_.dma;
  core_.transmitter.queue_resend(
      {.qp = &qp,
       .epoch = qp.send_epoch,
       .payload = message.payload_of(position - message.first, qp.settings.send_mtu()),
       .position = position,
       .message = number,
       .ready = dma.book_read(dma.ring_bus(), core_.now, start, request_address(qp, number),
                              kRequestBytes),
       .asks = true,
       .rtx = true,
       .duplicate = duplicate});
}

}  // namespace mrc::sim::fast
