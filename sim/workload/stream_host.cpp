#include "sim/workload/stream_host.hpp"

#include <algorithm>
#include <array>

namespace mrc::sim {

void StreamHost::add(uint32_t stream, const StreamPlan& plan) {
  ends_[stream].plan = &plan;
  cq_entries_wanted_ += cq_entries(plan);
}

bool StreamHost::set_up() {
  for (auto next = ends_.lower_bound(next_stream_); next != ends_.end(); ++next) {
    auto& [stream, end] = *next;
    if (!end.made) {
      CompletionQueue& cq = reserve_cq(cq_entries(*end.plan));
      if (sends(*end.plan)) {
        end.made = std::make_unique<StreamSender>(*application_, *end.plan, stream, cq);
      } else {
        end.made = std::make_unique<StreamReceiver>(*application_, *end.plan, stream, cq);
      }
      by_qpn_[end.made->qp().number()] = end.made.get();
    }
    const std::optional<Word> ready = end.peer_ready;
    if (!ready) return false;
    end.made->connect(*ready);
    next_stream_ = stream + 1;
  }
  return true;
}

// A host's QPs share one CQ unless they need more than the largest holds.
CompletionQueue& StreamHost::reserve_cq(uint32_t entries) {
  if (cq_entries_free_ < entries) {
    cq_entries_free_ = static_cast<uint32_t>(
        std::min<uint64_t>(cq_entries_wanted_, CompletionQueue::kMaxCapacity));
    cqs_.emplace_back(application_->domain().nic(), cq_entries_free_);
  }
  cq_entries_free_ -= entries;
  cq_entries_wanted_ -= entries;
  return cqs_.back();
}

void StreamHost::hear(const Word& word) {
  End& end = ends_.at(word.subject);
  if (word.kind == Word::Kind::kStreamReady) {
    end.peer_ready = word;
  } else {
    end.made->hear(word);
  }
}

void StreamHost::poll(Time now) {
  std::array<Completion, 8> batch;
  for (CompletionQueue& cq : cqs_) {
    while (const size_t count = cq.poll(batch)) {
      for (const Completion& completion : std::span{batch}.first(count)) {
        ++application_->completions;
        by_qpn_.at(completion.qpn)->on_completion(completion, now);
      }
    }
  }
}

std::vector<std::pair<uint32_t, StreamEnd*>> StreamHost::connected() const {
  std::vector<std::pair<uint32_t, StreamEnd*>> all;
  for (const auto& [stream, end] : ends_) {
    if (stream < next_stream_) all.emplace_back(stream, end.made.get());
  }
  return all;
}

}  // namespace mrc::sim
