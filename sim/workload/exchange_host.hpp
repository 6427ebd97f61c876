#pragma once

#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "sim/kernel/lazy_memory.hpp"
#include "sim/workload/application.hpp"
#include "sim/workload/exchange_plan.hpp"
#include "sim/workload/ring_sum.hpp"
#include "sim/workload/triggers.hpp"

namespace mrc::sim {

/// A flow as its sender sees it.
struct FlowSending {
  std::optional<Time> start;
  Time finish = 0;
  uint32_t sent = 0;  ///< Messages.
  std::optional<CompletionStatus> failure;
};

/// A flow as its receiver sees it.
struct FlowLanding {
  uint32_t sent = 0;
  uint32_t received = 0;
  Time failure_heard = kNever;
  uint64_t digest = 0;  ///< Of what a ring's flow sent.
  bool retired = false;
};

/// What the hosts of an exchange have in common. Each changes only the parts that are its own.
struct ExchangeState {
  ExchangePlan plan;
  Triggers triggers;
  std::deque<RingSum> rings;
  std::vector<FlowSending> sendings;  ///< By flow.
  std::vector<FlowLanding> landings;
};

/// One host's part in the flows that share a QP for each pair of hosts. It checks every completion
/// and every byte. Only a ring's bytes take memory.
class ExchangeHost {
 public:
  ExchangeHost(Application& application, ExchangeState& state);
  ExchangeHost(const ExchangeHost&) = delete;
  ExchangeHost& operator=(const ExchangeHost&) = delete;

  /// Where a ring keeps this host's two vectors.
  [[nodiscard]] std::span<std::byte> ring_vectors(uint32_t ring) const;
  /// Has a flow that waits for no trigger start at its time.
  void add_timed(const Flow& flow) { timed_.push_back(&flow); }
  /// Makes and connects its QPs in turn. Returns false if it must first hear from a peer.
  bool set_up();

  /// The run does not end before the call.
  void call_at(Time time, std::function<void()> action);
  void start(const Flow& flow, Time now);
  void hear(const Word& word);
  void poll(Time now);
  /// When the run has ended.
  void check_untouched();
  [[nodiscard]] QueuePair* qp_to(uint32_t peer) { return channels_.at(peer).qp.get(); }

 private:
  struct Message {
    uint32_t flow = 0;
    uint32_t index = 0;

    [[nodiscard]] uint64_t id() const { return uint64_t{flow} << 32 | index; }
  };

  /// This end of a shared QP. There may be a million, and unlike a deque an empty list is free.
  struct Channel {
    uint32_t peer = 0;
    std::unique_ptr<QueuePair> qp;
    std::optional<uint32_t> peer_qpn;
    uint32_t remote_key = 0;
    uint64_t receives_to_post = 0;
    std::list<Message> waiting;
    std::list<Message> posted;
    std::list<Message> expected;  // The peer's, with an immediate.
  };

  void register_buffers();
  void make_qp(Channel& channel);
  bool connect(Channel& channel);
  void post_sends(Channel& channel);
  static void post_receives(Channel& channel);
  void on_send_completion(Channel& channel, const Completion& completion, Time now);
  void on_receive_completion(Channel& channel, const Completion& completion, Time now);
  void on_posted(const Flow& flow, const Word& word);
  void on_sent(const Flow& flow, const Word& word);
  void retire_if_ended(const Flow& flow);
  [[nodiscard]] uint64_t source_offset(const Flow& flow) const;
  void check_bytes(const Flow& flow, uint32_t message, std::string_view when);
  void violate(const Flow& flow, std::string_view what);

  Application* application_;
  ExchangeState* state_;
  const Scenario* scenario_;
  const ExchangePlan::Host* plan_;
  std::optional<LazyMemory> vectors_;                  // Of the rings.
  std::map<uint32_t, std::vector<std::byte>> chunks_;  // Where their flows are landing.
  PatternMemory landing_;
  PatternMemory source_;
  std::unique_ptr<MemoryRegion> landing_region_;
  std::unique_ptr<MemoryRegion> source_region_;
  std::unique_ptr<CompletionQueue> cq_;
  std::map<uint32_t, Channel> channels_;  // By peer.
  uint32_t next_peer_ = 0;                // All before it are connected.
  std::map<uint32_t, Channel*> by_qpn_;
  std::vector<const Flow*> timed_;
};

}  // namespace mrc::sim
