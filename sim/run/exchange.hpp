#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sim/report/result.hpp"
#include "sim/run/cluster.hpp"
#include "sim/run/lazy_memory.hpp"
#include "sim/run/ring_sum.hpp"
#include "sim/run/triggers.hpp"

namespace mrc::sim {

struct StuckConnection {
  std::string progress;
  QpEnd sender;
  QpEnd receiver;
};

/// The application for flows that share a QP for each pair of hosts: it starts them at their times
/// and triggers, and checks every completion and every byte.
///
/// A host has one buffer to send from, in which its flows overlap at different offsets, and one in
/// which each flow lands in a place of its own. That place takes memory only while it is in use.
class Exchange {
 public:
  Exchange(Cluster& cluster, Violations& violations);
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;

  /// Connects the QPs and schedules the flows that wait for no trigger.
  void set_up();
  void poll(uint32_t host, Time now);

  /// Nothing is under way, so a flow that has not started never will.
  [[nodiscard]] bool done() const { return under_way_ == 0; }
  [[nodiscard]] uint64_t completions() const { return completions_; }
  void report(Result& result);
  std::vector<StuckConnection> stuck();

 private:
  struct Message {
    uint32_t flow = 0;
    uint32_t index = 0;

    [[nodiscard]] uint64_t id() const { return uint64_t{flow} << 32 | index; }
  };

  /// One host's end of a shared QP.
  struct Channel {
    uint32_t host = 0;
    Channel* peer = nullptr;
    uint64_t sends = 0;  // Messages in the whole run.
    uint64_t receives = 0;
    std::optional<QueuePair> qp;
    std::vector<Message> started;  // In the order of posting.
    // Places in `started`.
    size_t posted = 0;
    size_t completed = 0;
    size_t received = 0;  // By the peer.
    uint64_t receives_posted = 0;
  };

  struct Buffer {
    Buffer(ProtectionDomain& domain, uint64_t bytes, bool remote_write);
    LazyMemory memory;
    MemoryRegion region;
  };

  struct Application {
    uint64_t flows_sent = 0;
    uint64_t source_bytes = 0;
    uint64_t landing_bytes = 0;
    std::optional<Buffer> source;
    std::optional<Buffer> landing;
    std::optional<CompletionQueue> cq;
    std::map<uint32_t, Channel> by_peer;
    std::map<uint32_t, Channel*> by_qpn;
  };

  struct Progress {
    uint64_t source_offset = 0;
    uint64_t landing_offset = 0;
    RingSum* ring = nullptr;
    std::optional<Time> start;
    Time finish = 0;
    uint32_t sent = 0;  // Messages.
    uint32_t received = 0;
    std::optional<CompletionStatus> failure;
  };

  void plan(const Flow& flow);
  void make_buffers();
  void call_at(uint32_t host, Time time, std::function<void()> action);
  void start(uint32_t index, Time now);
  void post_sends(Channel& channel);
  static void post_receives(Channel& channel);
  void on_send_completion(Channel& channel, const Completion& completion, Time now);
  void on_receive_completion(Channel& channel, const Completion& completion, Time now);
  void retire(const Flow& flow);
  [[nodiscard]] bool ended(const Flow& flow) const;
  [[nodiscard]] std::span<std::byte> source_of(const Flow& flow) const;
  /// With `margin` bytes on each side.
  [[nodiscard]] std::span<std::byte> landing_of(const Flow& flow, uint64_t margin = 0) const;
  void check_bytes(Message message, std::string_view when);
  void check_untouched(const Flow& flow);
  void violate(const Flow& flow, std::string_view what);

  Cluster* cluster_;
  const Scenario* scenario_;
  Violations* violations_;
  Triggers triggers_;
  std::map<uint32_t, Application> applications_;
  std::vector<Progress> progress_;  // By flow.
  std::deque<RingSum> rings_;
  uint64_t under_way_ = 0;  // Flows, and calls that are yet to come.
  uint64_t completions_ = 0;
};

}  // namespace mrc::sim
