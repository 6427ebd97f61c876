#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "sim/job/run/communicator.hpp"

namespace mrc::sim {

/// Carries one rank's slices and credits inside its node. Each rank has one port to a switch that
/// loses nothing: slices leave, and arrive, one after another at the node's rate.
class NodeLinks {
 public:
  /// Has another rank's receive() called with the bytes, before the node's latency has passed.
  using Tell = std::function<void(uint32_t rank, std::string bytes)>;

  NodeLinks(const Job& job, RankHost& host, Communicator& communicator, Tell tell);

  void send(const OutgoingSlice& slice);
  void return_credits(uint32_t channel, uint32_t slots);
  void receive(std::string_view bytes);

 private:
  struct Packet;

  [[nodiscard]] Time time_for(size_t bytes) const;
  void land(const Packet& packet);

  const Job* job_;
  RankHost* host_;
  Communicator* communicator_;
  Tell tell_;
  Time sending_until_ = 0;
  Time receiving_until_ = 0;
};

}  // namespace mrc::sim
