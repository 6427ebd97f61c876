#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "sim/workload/stream.hpp"

namespace mrc::sim {

/// One host's ends of the connections that have QPs of their own, and their completion queues.
class StreamHost {
 public:
  explicit StreamHost(Application& application) : application_{&application} {}

  void add(uint32_t stream, const StreamPlan& plan);
  /// Makes and connects its ends in turn. Returns false if it must first hear from a peer.
  bool set_up();
  void hear(const Word& word);
  void poll(Time now);

  /// Those that were connected, by stream.
  [[nodiscard]] std::vector<std::pair<uint32_t, StreamEnd*>> connected() const;

 private:
  struct End {
    const StreamPlan* plan = nullptr;
    std::unique_ptr<StreamEnd> made;
    std::optional<Word> peer_ready;
  };

  [[nodiscard]] bool sends(const StreamPlan& plan) const {
    return plan.flow.src == application_->host;
  }
  [[nodiscard]] uint32_t cq_entries(const StreamPlan& plan) const {
    return sends(plan) ? plan.slots : plan.receive_depth();
  }
  CompletionQueue& reserve_cq(uint32_t entries);

  Application* application_;
  uint64_t cq_entries_wanted_ = 0;  // By QPs that have no CQ yet.
  uint32_t cq_entries_free_ = 0;    // In the newest CQ.
  std::deque<CompletionQueue> cqs_;
  std::map<uint32_t, End> ends_;  // By stream.
  uint32_t next_stream_ = 0;      // All before it are connected.
  std::unordered_map<uint32_t, StreamEnd*> by_qpn_;
};

}  // namespace mrc::sim
