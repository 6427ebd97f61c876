#include "sim/workload/stream.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "sim/check/pattern.hpp"
#include "sim/kernel/random.hpp"
#include "sim/report/bottleneck/flow_watch.hpp"

namespace mrc::sim {
namespace {

using enum Word::Kind;

constexpr uint64_t kDataStream = 0x6461'7461;  // "data"

MemoryRegion make_region(const Application& application, PatternMemory& buffer,
                         const StreamPlan& plan, bool sends) {
  constexpr uint64_t kBase = 0x7F12'FFFF'0000;
  const uint64_t first_slot = sends ? plan.flow.src_offset : plan.flow.dst_offset;
  const uint64_t offset = (first_slot - StreamPlan::kGuardBytes) % HostMemory::kPageBytes;
  const uint64_t size = plan.buffer_bytes();
  return {application.domain(),
          DeviceRange{buffer.map(application.memory(), offset, size), size},
          {.remote_write = !sends, .iova = kBase + offset}};
}

}  // namespace

StreamEnd::StreamEnd(Application& application, const StreamPlan& plan, uint32_t stream, bool sends,
                     CompletionQueue& cq)
    : application_{&application},
      plan_{&plan},
      stream_{stream},
      peer_{sends ? plan.flow.dst : plan.flow.src},
      seed_{RandomStream{application.scenario().seed, {kDataStream, plan.flow.id, plan.index}}
                .next()},
      region_{make_region(application, buffer_, plan, sends)},
      qp_{application.domain(),
          cq,
          cq,
          {.send_depth = sends ? plan.slots : 1,
           .receive_depth = sends ? 1 : plan.receive_depth()}},
      sender_qpn_{qp_.number()} {
  tell(kStreamReady, uint64_t{region_.key()} << 32 | qp_.number(), region_.address());
}

uint64_t StreamEnd::key_of(uint64_t message) const { return mix_bits(seed_ + message); }

void StreamEnd::tell(Word::Kind kind, uint64_t first, uint64_t second) const {
  application_->tell(peer_, kind, stream_, first, second);
}

void StreamEnd::set_done(bool done) {
  if (std::exchange(progress_.done, done) != done) application_->unfinished += done ? -1 : 1;
}

void StreamEnd::violate(uint64_t message, std::string_view what) {
  application_->violations.record(fmt::format("flow {}, host{} QP {}, message {}: {}",
                                              plan_->flow.id, plan_->flow.src, sender_qpn_, message,
                                              what));
}

void StreamEnd::check_guards(uint64_t message, std::string_view when) {
  if (const std::optional<uint64_t> stray = buffer_.take_stray_write()) {
    violate(message,
            fmt::format("host{}'s buffer was found written at byte {} {}, where nothing was due",
                        application_->host, *stray, when));
  }
}

void StreamEnd::check_again() { check_guards(progress_.completed, "at the end"); }

void StreamSender::connect(const Word& ready) {
  if (plan_->flow.inline_data) inline_data_.resize(plan_->slots * plan_->flow.size);
  remote_key_ = static_cast<uint32_t>(ready.first >> 32);
  remote_address_ = ready.second;
  application_->cluster->connect_end({application_->host, qp_}, peer_,
                                     static_cast<uint32_t>(ready.first));
  if (plan_->messages == 0) return;
  set_done(false);
  application_->nic().call_at(plan_->flow.start, [this] { begin(); });
}

void StreamSender::begin() {
  if (FlowWatch* watch = application_->flow_watch()) {
    const Flow& flow = plan_->flow;
    watch->begin(flow.id, qp_.number(), flow.start,
                 {.immediate = flow.immediate,
                  .depth = plan_->slots,
                  .signal_every = std::min(flow.signal_every, plan_->slots)});
  }
  post_sends();
}

// With fewer slots than `signal_every`, the sender would wait for a completion it never asked for.
uint64_t StreamSender::next_signalled(uint64_t message) const {
  const uint64_t every = std::min(plan_->flow.signal_every, plan_->slots);
  return std::min(message - message % every + every, plan_->messages) - 1;
}

SendRequest StreamSender::prepare(uint64_t message) {
  const Flow& flow = plan_->flow;
  const uint64_t key = key_of(message);
  const uint64_t offset = plan_->offset_of(message);

  SendRequest request{.id = message,
                      .remote_address = remote_address_ + offset,
                      .remote_key = remote_key_,
                      .signalled = next_signalled(message) == message};
  if (flow.immediate) request.immediate = static_cast<uint32_t>(key);
  if (flow.inline_data) {
    const auto source =
        std::span{inline_data_}.subspan(message % plan_->slots * flow.size, flow.size);
    fill_pattern(source, key);
    request.inline_data = source;
    return request;
  }
  // The pieces lie in reverse order, so that reading straight on past one gives wrong bytes.
  for (uint32_t piece = 0; piece < flow.gather; ++piece) {
    const uint64_t start = flow.size * piece / flow.gather;
    const uint64_t end = flow.size * (piece + 1) / flow.gather;
    buffer_.hold(offset + flow.size - end, end - start, {key, start});
    request.gather.at(piece) = region_.slice(offset + flow.size - end, end - start);
  }
  return request;
}

// Fills every free slot, and rings the doorbell once.
void StreamSender::post_sends() {
  if (progress_.failure) return;
  const Time now = application_->nic().now();
  for (; !early_news_.empty() && application_->heard(early_news_[0]) <= now;
       early_news_.pop_front()) {
    received_ = early_news_[0].first;
  }
  const uint64_t sent = progress_.completed;
  const uint64_t checked = plan_->flow.immediate ? std::min(sent, received_) : sent;
  const uint64_t end = std::min(plan_->messages, checked + plan_->slots);
  batch_.clear();
  for (uint64_t message = progress_.posted; message < end; ++message)
    batch_.push_back(prepare(message));
  if (!batch_.empty()) {
    progress_.posted += qp_.post_send(batch_);
    tell(kStreamPosted, progress_.posted);
  }
  wait_for_receiver();
}

// If only the receiver's completion holds up a slot, word of it wakes the sender.
void StreamSender::wait_for_receiver() {
  if (waking_ || early_news_.empty() || received_ >= progress_.completed ||
      progress_.posted == plan_->messages) {
    return;
  }
  waking_ = true;
  application_->nic().call_at(application_->heard(early_news_[0]), [this] {
    waking_ = false;
    post_sends();
  });
}

void StreamSender::hear(const Word& word) {
  if (progress_.failure) return;
  early_news_.push_back(word);
  wait_for_receiver();
}

void StreamSender::on_completion(const Completion& completion, Time now) {
  progress_.last_completion = now;
  if (completion.status != CompletionStatus::kSuccess) {
    if (!progress_.failure) {
      progress_.failure = completion.status;
      tell(kStreamFailed);
    }
  } else {
    if (progress_.failure) violate(completion.id, "succeeded after an earlier one failed");
    if (const uint64_t due = next_signalled(progress_.completed); completion.id != due) {
      violate(completion.id, fmt::format("completed when message {} was due", due));
    }
    tell(kStreamSent, completion.id + 1);
  }
  progress_.completed = std::max(progress_.completed, completion.id + 1);
  post_sends();
  const bool was_done = progress_.done;
  set_done(progress_.completed == (progress_.failure ? progress_.posted : plan_->messages));
  FlowWatch* watch = application_->flow_watch();
  if (watch != nullptr && !was_done && progress_.done && !progress_.failure) {
    watch->end(plan_->flow.id, now);
  }
}

void StreamReceiver::connect(const Word& ready) {
  sender_qpn_ = static_cast<uint32_t>(ready.first);
  application_->cluster->connect_end({application_->host, qp_}, peer_, sender_qpn_);
  set_done(!plan_->flow.immediate || plan_->messages == 0);
  post_receives();
}

void StreamReceiver::post_receives() {
  const uint64_t end = std::min(plan_->messages, progress_.completed + plan_->receive_depth());
  if (!plan_->flow.immediate || progress_.posted >= end) return;
  std::vector<uint64_t> ids(end - progress_.posted);
  std::iota(ids.begin(), ids.end(), progress_.posted);
  progress_.posted += qp_.post_receive(ids);
}

// A message needs two links to get here, so word that it was posted always comes first.
void StreamReceiver::hear(const Word& word) {
  if (word.kind == kStreamPosted) {
    for (; posted_ < word.first; ++posted_) {
      buffer_.expect(plan_->offset_of(posted_), plan_->flow.size, {key_of(posted_)});
    }
  } else if (word.kind == kStreamSent) {
    for (; sent_ < word.first; ++sent_) check_bytes(sent_, "at its send completion");
  } else {
    failed_ = true;
    set_done(true);
  }
}

void StreamReceiver::on_completion(const Completion& completion, Time) {
  // A failed receiver fails its sender too, or leaves it stuck; either is reported.
  if (completion.status != CompletionStatus::kSuccess) return;
  if (completion.id != progress_.completed) {
    violate(completion.id,
            fmt::format("was received when message {} was due", progress_.completed));
  }
  const auto immediate = static_cast<uint32_t>(key_of(completion.id));
  if (completion.immediate != immediate || completion.length != plan_->flow.size) {
    violate(completion.id,
            fmt::format("was received with immediate {:#x} and {} bytes, not {:#x} and {}",
                        completion.immediate, completion.length, immediate, plan_->flow.size));
  }
  check_bytes(completion.id, "at its receive completion");
  progress_.completed = completion.id + 1;
  tell(kStreamReceived, progress_.completed);
  post_receives();
  set_done(failed_ || progress_.completed == plan_->messages);
}

void StreamReceiver::check_again() {
  StreamEnd::check_again();
  if (failed_) return;
  const uint64_t oldest = posted_ - std::min<uint64_t>(posted_, plan_->slots);
  for (uint64_t message = oldest; message < sent_; ++message) check_bytes(message, "at the end");
}

void StreamReceiver::check_bytes(uint64_t message, std::string_view when) {
  if (const auto wrong = buffer_.find_wrong_byte(plan_->offset_of(message), plan_->flow.size)) {
    violate(message, fmt::format("byte {} of {} is wrong {}", *wrong, plan_->flow.size, when));
  }
  check_guards(message, when);
}

std::string describe_stream(const StreamPlan& plan, const StreamProgress& sender,
                            const StreamProgress& receiver) {
  std::string text = fmt::format("flow {}: {} of {} messages posted, {} completed", plan.flow.id,
                                 sender.posted, plan.messages, sender.completed);
  if (plan.flow.immediate) {
    text += fmt::format("; {} receives posted, {} completed", receiver.posted, receiver.completed);
  }
  if (sender.failure) text += fmt::format("; failed with {}", name_of(*sender.failure));
  return text;
}

}  // namespace mrc::sim
