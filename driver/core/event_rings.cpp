#include "mrc/event_rings.hpp"

#include <atomic>
#include <span>

#include "driver/core/words.hpp"
#include "mrc/barriers.hpp"
#include "mrc/layout/registers.hpp"

namespace mrc {
namespace {

constexpr uint32_t kRingEvents = layout::EventRings::kCompletionsCount;
static_assert(kRingEvents == layout::EventRings::kAsyncEventsCount &&
              layout::CompletionEvent{.phase = true}.pack() ==
                  layout::EventWord{.phase = true}.pack());

/// The NIC hears of the events read when none is left, and at least this often.
constexpr uint32_t kEventsPerDoorbell = kRingEvents / 8;

}  // namespace

layout::EventArguments EventRings::arguments() const {
  return {.rings_low = low_word(memory_.address()), .rings_high = high_word(memory_.address())};
}

std::optional<uint32_t> EventRings::take_fired() {
  const std::optional<uint32_t> word = take(kCompletion);
  if (!word) return std::nullopt;
  return layout::CompletionEvent::unpack(*word).cq;
}

std::optional<layout::EventWord> EventRings::take_async() {
  const std::optional<uint32_t> word = take(kAsync);
  if (!word) return std::nullopt;
  auto event = layout::EventWord::unpack(*word);
  event.phase = false;
  return event;
}

std::optional<uint32_t> EventRings::peek(Ring ring) {
  const uint32_t place = ring * layout::EventRings::kAsyncEventsWord + read_[ring] % kRingEvents;
  uint32_t& slot = memory_.at(0)[place];
  const auto load = [&]() -> std::optional<uint32_t> {
    const uint32_t word = std::atomic_ref{slot}.load(std::memory_order_acquire);
    const bool first_lap = read_[ring] < kRingEvents;
    if (layout::CompletionEvent::unpack(word).phase != first_lap) return std::nullopt;
    barrier_after_device_read();
    return word;
  };
  if (device_.has_own_memory() && !load()) {
    device_.copy_from_device(memory_.address() + place * sizeof slot,
                             std::as_writable_bytes(std::span{&slot, 1}));
  }
  return load();
}

std::optional<uint32_t> EventRings::take(Ring ring) {
  const std::optional<uint32_t> word = peek(ring);
  if (word && (++read_[ring] % kEventsPerDoorbell == 0 || !peek(ring))) {
    barrier_before_doorbell();
    device_.write_register(ring == kCompletion ? layout::kEventDoorbellsCompletionAddr
                                               : layout::kEventDoorbellsAsyncEventAddr,
                           read_[ring]);
  }
  return word;
}

}  // namespace mrc
