#include "sim/nic/fast/completions.hpp"

#include "sim/nic/fast/core.hpp"

namespace mrc::sim::fast {
namespace {

constexpr uint32_t kCompletionBytes = 4 * layout::Completion::kSlotWords;
constexpr uint32_t kCqIndexMask = layout::CqArm::kMaxSeen;
constexpr uint32_t kRingEvents = layout::EventRings::kCompletionsCount;

template <size_t kWords>
std::span<const uint8_t> bytes_in(const std::array<uint32_t, kWords>& words) {
  return {reinterpret_cast<const uint8_t*>(words.data()), sizeof words};
}

}  // namespace

Completions::Completions(Core& core) : core_{core}, queues_{core.settings.cqs} {}

void Completions::post(uint32_t number, layout::Completion completion, Time delay) {
  Queue& queue = queues_.at(number);
  const auto ring = layout::CqRing::unpack(queue.settings[layout::kCqsRingAddr]);
  const uint32_t size = 1U << ring.size_log;
  if (ring.enable && ((queue.posted - queue.consumer) & kCqIndexMask) >= size) {
    fail(number, layout::HardwareEventKind::kCqOverrun);
  }
  if (!ring.enable || queue.failed) return core_.count(layout::kCountersCompletionsDroppedAddr);

  completion.result.phase = (queue.posted & size) == 0;
  const uint64_t offset = uint64_t{queue.posted++ % size} * kCompletionBytes;
  core_.count(layout::kCountersCompletionsAddr);
  begin({.address = queue.settings.wide(layout::kCqsAddressLowAddr) + offset,
         .target = number,
         .completion = completion},
        kCompletionBytes, delay);
}

void Completions::begin(Write write, uint64_t bytes, Time delay) {
  Dma& dma = core_.dma;
  write.lands =
      dma.book_write(dma.ring_bus(), core_.now, core_.now + delay, write.address, bytes).landed;
  if (writes_.empty()) core_.agenda.set(kRingWrite, write.lands);
  writes_.push(write);
}

bool Completions::land() {
  const Write write = writes_.front();
  writes_.pop();
  ++writes_ended_;
  core_.agenda.set(kRingWrite, writes_.empty() ? kNever : writes_.front().lands);
  if (write.completion) {
    land_completion(write);
    return true;
  }
  core_.dma.write(core_.dma.ring_bus(), write.address, bytes_in(std::array{write.event}));
  if (events_open()) ++rings_[write.target].landed;
  return false;
}

void Completions::land_completion(const Write& write) {
  std::array<uint32_t, layout::Completion::kWords> words{};
  const layout::Completion completion = write.completion.value_or(layout::Completion{});
  completion.pack(words.data());
  if (!core_.dma.write(core_.dma.ring_bus(), write.address, bytes_in(words), true, completion)) {
    fail(write.target, layout::HardwareEventKind::kCqBusError);
  }
  Queue& queue = queues_.at(write.target);
  ++queue.landed;
  if (completion.result.solicited ||
      completion.result.status != layout::CompletionStatus::kSuccess) {
    queue.after_solicited = queue.landed;
  }
  fire_if_due(write.target);
}

void Completions::fail(uint32_t number, layout::HardwareEventKind kind) {
  if (!std::exchange(queues_.at(number).failed, true)) core_.registers.raise(kind, number);
}

void Completions::configure(uint32_t number, uint32_t address, uint32_t value) {
  queues_.at(number).settings[address] = value;
}

void Completions::restart(uint32_t number) {
  Queue& queue = queues_.at(number);
  queue = {.settings = queue.settings, .fired = queue.fired};
}

void Completions::set_consumer(uint32_t number, uint32_t consumer) {
  queues_.at(number).consumer = consumer;
}

void Completions::arm(uint32_t number, layout::CqArm arm) {
  queues_.at(number).armed = arm;
  fire_if_due(number);
}

void Completions::fire_if_due(uint32_t number) {
  Queue& queue = queues_.at(number);
  if (!queue.armed) return;
  const uint32_t unseen = (queue.landed - queue.armed->seen) & kCqIndexMask;
  if (unseen == 0 || unseen > kCqIndexMask / 2) return;
  const bool solicited = queue.after_solicited && queue.landed - *queue.after_solicited < unseen;
  if (queue.armed->solicited_only && !solicited) return;
  queue.armed.reset();
  if (!std::exchange(queue.fired, true)) fired_.push(number);
  post_fired();
}

void Completions::post_fired() {
  const EventRing& ring = rings_[kCompletionEvents];
  while (!fired_.empty() && events_open() &&
         static_cast<uint8_t>(ring.posted - ring.read) < kRingEvents) {
    queues_.at(fired_.front()).fired = false;
    post_event(kCompletionEvents, fired_.front());
    fired_.pop();
  }
}

bool Completions::events_open() const {
  return layout::EventRingsPlace::unpack(core_.tables.control[layout::kControlEventRingsLowAddr])
      .open;
}

void Completions::on_event_rings_changed() {
  if (!events_open()) rings_ = {};
  post_fired();
}

void Completions::post_event(Ring ring, uint32_t word) {
  if (!events_open()) return;
  const uint64_t base = core_.tables.control.wide(layout::kControlEventRingsLowAddr) &
                        ~uint64_t{layout::EventRingsPlace{.open = true}.pack()};
  const uint32_t index = rings_[ring].posted++;
  const layout::CompletionEvent phase{.phase = index < kRingEvents};
  begin({.address = base + sizeof word * (ring * kRingEvents + index % kRingEvents),
         .target = ring,
         .event = word | phase.pack()},
        sizeof word, core_.timing.cycle);
}

void Completions::set_events_read(Ring ring, uint32_t count) {
  if (events_open()) rings_[ring].read = static_cast<uint8_t>(count);
  post_fired();
}

}  // namespace mrc::sim::fast
