#include "sim/run/stream.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "sim/run/pattern.hpp"
#include "sim/scenario/random.hpp"

namespace mrc::sim {
namespace {

constexpr uint64_t kDataStream = 0x6461'7461;  // "data"

SlotBuffer make_buffer(const StreamPlan& plan, size_t offset) {
  return {plan.slots, plan.messages == 0 ? 0 : plan.flow.size, offset};
}

/// The buffer's own address would make frames differ from run to run.
MemoryRegion make_region(ProtectionDomain& domain, const SlotBuffer& buffer, bool remote_write) {
  constexpr uint64_t kBase = 0x7F12'FFFF'0000;
  const uint64_t offset =
      reinterpret_cast<uintptr_t>(buffer.whole().data()) % HostMemory::kPageBytes;
  return {domain, buffer.whole(), {.remote_write = remote_write, .iova = kBase + offset}};
}

}  // namespace

Stream::Stream(Cluster& cluster, const StreamPlan& plan, CompletionQueue& source_cq,
               CompletionQueue& destination_cq, Violations& violations)
    : plan_{plan},
      seed_{RandomStream{cluster.scenario().seed, {kDataStream, plan.flow.id, plan.index}}.next()},
      violations_{&violations},
      source_{make_buffer(plan, plan.flow.src_offset)},
      destination_{make_buffer(plan, plan.flow.dst_offset)},
      source_region_{make_region(cluster.domain(plan.flow.src), source_, false)},
      destination_region_{make_region(cluster.domain(plan.flow.dst), destination_, true)},
      sender_{cluster.domain(plan.flow.src),
              source_cq,
              source_cq,
              {.send_depth = plan.slots, .receive_depth = 1}},
      receiver_{cluster.domain(plan.flow.dst),
                destination_cq,
                destination_cq,
                {.send_depth = 1, .receive_depth = plan.receive_depth()}} {
  cluster.connect({plan.flow.src, sender_}, {plan.flow.dst, receiver_});
  post_receives();
}

uint64_t Stream::key_of(uint64_t message) const { return mix_bits(seed_ + message); }

// With fewer slots than `signal_every`, the sender would wait for a completion it never asked for.
uint64_t Stream::next_signalled(uint64_t message) const {
  const uint64_t every = std::min(plan_.flow.signal_every, plan_.slots);
  return std::min(message - message % every + every, plan_.messages) - 1;
}

SendRequest Stream::prepare(uint64_t message) {
  const Flow& flow = plan_.flow;
  const uint64_t key = key_of(message);
  const std::span<std::byte> source = source_.slot(message % plan_.slots);
  const uint64_t offset = source.data() - source_.whole().data();  // The same at both ends.
  fill_poison(destination_.slot(message % plan_.slots), key);

  SendRequest request{.id = message,
                      .remote_address = destination_region_.address() + offset,
                      .remote_key = destination_region_.key(),
                      .signalled = next_signalled(message) == message};
  if (flow.immediate) request.immediate = static_cast<uint32_t>(key);
  if (flow.inline_data) {
    fill_pattern(source, key);
    request.inline_data = source;
    return request;
  }
  // The pieces lie in reverse order, so that reading straight on past one gives wrong bytes.
  for (uint32_t piece = 0; piece < flow.gather; ++piece) {
    const uint64_t start = flow.size * piece / flow.gather;
    const uint64_t end = flow.size * (piece + 1) / flow.gather;
    fill_pattern(source.subspan(flow.size - end, end - start), key, start);
    request.gather.at(piece) = source_region_.slice(offset + flow.size - end, end - start);
  }
  return request;
}

void Stream::post_sends() {
  if (failure_) return;
  const uint64_t checked = plan_.flow.immediate ? std::min(sent_, received_) : sent_;
  const uint64_t end = std::min(plan_.messages, checked + plan_.slots);
  batch_.clear();
  for (uint64_t message = posted_; message < end; ++message) batch_.push_back(prepare(message));
  if (!batch_.empty()) posted_ += sender_.post_send(batch_);
}

void Stream::post_receives() {
  const uint64_t end = std::min(plan_.messages, received_ + plan_.receive_depth());
  if (!plan_.flow.immediate || receives_posted_ >= end) return;
  std::vector<uint64_t> ids(end - receives_posted_);
  std::iota(ids.begin(), ids.end(), receives_posted_);
  receives_posted_ += receiver_.post_receive(ids);
}

void Stream::on_send_completion(const Completion& completion, Time now) {
  last_completion_ = now;
  if (completion.status != CompletionStatus::kSuccess) {
    if (!failure_) failure_ = completion.status;
    sent_ = completion.id + 1;
    return;
  }
  if (failure_) violate(completion.id, "succeeded after an earlier one failed");
  if (const uint64_t due = next_signalled(sent_); completion.id != due) {
    violate(completion.id, fmt::format("completed when message {} was due", due));
  }
  for (; sent_ <= completion.id; ++sent_) check_bytes(sent_, "at its send completion");
}

void Stream::on_receive_completion(const Completion& completion) {
  // A failed receiver fails its sender too, or leaves it stuck; either is reported.
  if (completion.status != CompletionStatus::kSuccess) return;
  if (completion.id != received_) {
    violate(completion.id, fmt::format("was received when message {} was due", received_));
  }
  const auto immediate = static_cast<uint32_t>(key_of(completion.id));
  if (completion.immediate != immediate || completion.length != plan_.flow.size) {
    violate(completion.id,
            fmt::format("was received with immediate {:#x} and {} bytes, not {:#x} and {}",
                        completion.immediate, completion.length, immediate, plan_.flow.size));
  }
  check_bytes(completion.id, "at its receive completion");
  received_ = completion.id + 1;
}

void Stream::check_last_messages() {
  if (failure_) return;
  const uint64_t oldest = posted_ - std::min<uint64_t>(posted_, plan_.slots);
  for (uint64_t message = oldest; message < sent_; ++message) check_bytes(message, "at the end");
}

void Stream::check_bytes(uint64_t message, std::string_view when) {
  const size_t slot = message % plan_.slots;
  if (const auto wrong = find_wrong_byte(destination_.slot(slot), key_of(message))) {
    violate(message, fmt::format("byte {} of {} is wrong {}", *wrong, plan_.flow.size, when));
  }
  if (!destination_.guards_intact(slot)) {
    violate(message, fmt::format("a guard byte beside it has changed {}", when));
  }
}

void Stream::violate(uint64_t message, std::string_view what) {
  violations_->record(fmt::format("flow {}, host{} QP {}, message {}: {}", plan_.flow.id,
                                  plan_.flow.src, sender_.number(), message, what));
}

bool Stream::done() const {
  if (failure_) return sent_ == posted_;
  return sent_ == plan_.messages && (!plan_.flow.immediate || received_ == plan_.messages);
}

std::string Stream::describe() const {
  std::string text =
      fmt::format("{} of {} messages posted, {} completed", posted_, plan_.messages, sent_);
  if (plan_.flow.immediate) {
    text += fmt::format("; {} receives posted, {} completed", receives_posted_, received_);
  }
  if (failure_) text += fmt::format("; failed with {}", name_of(*failure_));
  return text;
}

}  // namespace mrc::sim
