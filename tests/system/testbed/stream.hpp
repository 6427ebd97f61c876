#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tests/system/testbed/ledger.hpp"
#include "tests/system/testbed/testbed.hpp"

namespace mrc::sim::trial {

/// One direction of a pair: the application at both of its ends, and the scoreboard of its writes,
/// completions and memory.
class Stream {
 public:
  /// What end `side` sends. `plan` must outlive it.
  Stream(Testbed& bed, const PairPlan& plan, size_t side, std::string name, Rng& rng);

  void post_sends(QueuePair& sender, bool sender_down);
  void post_receives(QueuePair& receiver);
  /// Leaves the remaining messages out. The last one posted must have been signalled.
  void stop_posting() { wanted_ = posted_; }

  void on_send_completion(const Completion& completion);
  void on_receive_completion(const Completion& completion);
  void on_write_packet(const wire::Packet& packet, uint16_t first_msn);
  /// True if the burst lies in its memory.
  bool on_dma(uint32_t host, const DmaBurst& burst);

  /// From now on any request may be the first to fail, with this status.
  void excuse(CompletionStatus status) { excused_.push_back(status); }
  void deregister_source() { source_ = {}; }
  void deregister_target();
  // The QP has been destroyed or reset.
  void lose_sender();
  void lose_receiver();

  [[nodiscard]] size_t posted() const { return posted_; }
  /// Every completion that is owed has come.
  [[nodiscard]] bool settled(bool receiver_down) const;
  void check_memory();
  [[nodiscard]] std::string describe() const;

 private:
  struct Grant {
    uint64_t address = 0;
    uint32_t key = 0;
  };

  std::unique_ptr<MemoryRegion> make_region(uint32_t host, std::span<uint8_t> bytes, bool target,
                                            Grant& grant);
  void plant_bus_error();
  SendRequest make_request(size_t index);
  [[nodiscard]] uint32_t bytes_allowed(size_t index) const;
  [[nodiscard]] uint32_t remote_key(size_t index) const;
  [[nodiscard]] bool spoilt(size_t index) const { return spoils_ && index == plan_->at; }
  [[nodiscard]] size_t immediates_before(size_t index) const;
  void succeed(size_t index);
  void fail(size_t index, CompletionStatus status);
  void check_landed_through(size_t index, const char* completion);
  void report(const std::string& what);

  Testbed* bed_;
  const PairPlan* plan_;
  const EndPlan* from_;
  const EndPlan* to_;
  std::string name_;
  Injection injection_;  // Of this direction.
  bool spoils_;
  Rng rng_;
  Ledger ledger_;
  std::array<std::unique_ptr<MemoryRegion>, 2> source_;  // Two keys to the same bytes.
  std::unique_ptr<MemoryRegion> target_;
  std::array<Grant, 2> source_grants_;
  Grant target_grant_;
  uint64_t source_dma_ = 0;
  uint64_t target_dma_ = 0;
  uint32_t wrong_key_bit_;
  std::vector<CompletionStatus> excused_;

  std::vector<bool> signalled_;  // Of those posted.
  size_t unsignalled_run_ = 0;
  size_t wanted_ = from_->messages.size();
  size_t posted_ = 0;
  size_t retired_ = 0;
  size_t succeeded_ = 0;
  size_t landed_ = 0;  // Messages known to be whole in memory.
  Time resume_at_ = 0;
  bool explained_ = false;  // A completion has said why the QP failed.
  bool sender_gone_ = false;

  std::vector<size_t> immediates_;  // The messages that have one.
  size_t receives_wanted_ = 0;
  size_t receives_posted_ = 0;
  size_t receives_known_ = 0;  // To the NIC.
  size_t receives_retired_ = 0;
  size_t receives_succeeded_ = 0;
  bool receiver_gone_ = false;
};

}  // namespace mrc::sim::trial
