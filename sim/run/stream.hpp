#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mrc/driver.hpp"
#include "sim/host/violations.hpp"
#include "sim/run/cluster.hpp"
#include "sim/run/slot_buffer.hpp"
#include "sim/run/stream_plan.hpp"

namespace mrc::sim {

/// The application at both ends of one connection: it posts a plan's messages, and checks every
/// completion and every byte. Message n uses slot n mod the slots, at both ends.
class Stream {
 public:
  /// Connects the QPs and posts the first receives.
  Stream(Cluster& cluster, const StreamPlan& plan, CompletionQueue& source_cq,
         CompletionQueue& destination_cq, Violations& violations);

  /// Fills every free slot, and rings the doorbell once.
  void post_sends();
  void post_receives();
  void on_send_completion(const Completion& completion, Time now);
  void on_receive_completion(const Completion& completion);
  /// Checks once more the messages that are still in their slots, in case of a late write.
  void check_last_messages();

  [[nodiscard]] bool done() const;
  /// Whether the sender has a slot that only the receiver's completion holds up.
  [[nodiscard]] bool waits_for_receiver() const {
    return plan_.flow.immediate && received_ < sent_;
  }
  [[nodiscard]] std::optional<CompletionStatus> failure() const { return failure_; }
  [[nodiscard]] Time last_completion() const { return last_completion_; }
  [[nodiscard]] const Flow& flow() const { return plan_.flow; }
  QueuePair& sender() { return sender_; }
  QueuePair& receiver() { return receiver_; }
  /// How far the application has come.
  [[nodiscard]] std::string describe() const;

 private:
  [[nodiscard]] uint64_t key_of(uint64_t message) const;
  [[nodiscard]] uint64_t next_signalled(uint64_t message) const;
  SendRequest prepare(uint64_t message);
  void check_bytes(uint64_t message, std::string_view when);
  void violate(uint64_t message, std::string_view what);

  StreamPlan plan_;
  uint64_t seed_;
  Violations* violations_;
  SlotBuffer source_;
  SlotBuffer destination_;
  MemoryRegion source_region_;
  MemoryRegion destination_region_;
  QueuePair sender_;
  QueuePair receiver_;

  // Counts of messages.
  uint64_t posted_ = 0;
  uint64_t sent_ = 0;
  uint64_t receives_posted_ = 0;
  uint64_t received_ = 0;
  std::optional<CompletionStatus> failure_;
  Time last_completion_ = 0;
  std::vector<SendRequest> batch_;
};

}  // namespace mrc::sim
