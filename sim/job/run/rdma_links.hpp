#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "mrc/driver.hpp"
#include "sim/job/run/communicator.hpp"

namespace mrc::sim {

/// Carries one rank's slices and credits through its NIC. A slice is a write with immediate into
/// its slot, on each of the peer's QPs in turn. Credits are the immediate of an empty write.
class RdmaLinks {
 public:
  struct Failure {
    CompletionStatus status{};
    uint32_t peer = 0;
  };

  /// Makes the QPs, which the caller connects.
  RdmaLinks(const Job& job, uint32_t rank, ProtectionDomain& domain, Communicator& communicator);

  [[nodiscard]] QueuePair& qp(uint32_t peer, uint32_t index) const {
    return *peers_.at(peer).connections.at(index).qp;
  }
  /// Of the memory that its peers write to.
  [[nodiscard]] uint32_t key() const { return receive_region_.key(); }
  /// Once all that peer's QPs are connected.
  void on_connected(uint32_t peer, uint32_t remote_key);

  // What these two ask for is posted by flush(), with one doorbell for each QP.
  void send(const OutgoingSlice& slice);
  void return_credits(uint32_t channel, uint32_t slots);
  void flush();

  /// Passes completions on to the communicator, and returns how many there were.
  uint64_t poll();
  [[nodiscard]] const std::optional<Failure>& failure() const { return failure_; }

 private:
  /// Between two nodes there is one lane for collectives, and one for messages.
  static constexpr size_t kLanes = 2;

  struct Link {
    uint32_t peer = 0;
    uint32_t index = 0;
    std::unique_ptr<QueuePair> qp;
    std::vector<SendRequest> waiting;
    std::array<uint64_t, kLanes> slices_received{};
  };
  struct Peer {
    std::vector<Link> connections;
    uint32_t remote_key = 0;
    std::array<std::optional<uint32_t>, kLanes> channels_to;
    std::array<std::optional<uint32_t>, kLanes> channels_from;
  };

  [[nodiscard]] QueuePairOptions depths(const Peer& peer, uint32_t index) const;
  void enqueue(Link& link, const SendRequest& request);
  void on_completion(const Completion& completion);
  void on_received(Link& link, const Completion& completion);

  const Job* job_;
  Communicator* communicator_;
  MemoryRegion send_region_;
  MemoryRegion receive_region_;
  std::optional<CompletionQueue> cq_;
  std::map<uint32_t, Peer> peers_;  // By rank.
  std::map<uint32_t, Link*> by_qpn_;
  std::vector<Link*> unflushed_;  // Those with requests waiting.
  std::optional<Failure> failure_;
};

}  // namespace mrc::sim
