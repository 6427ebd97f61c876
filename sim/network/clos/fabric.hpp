#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "sim/network/clos/address_plan.hpp"
#include "sim/network/clos/observer.hpp"
#include "sim/network/clos/settings.hpp"
#include "sim/network/clos/statistics.hpp"
#include "sim/network/network.hpp"

namespace mrc::sim {

class ThreadTeam;

/// Which of several Fabric objects this is, when they divide the switches among them.
struct FabricPart {
  std::uint32_t index = 0;
  std::uint32_t count = 1;
  ThreadTeam* team = nullptr;  ///< If given, it shares out this part's switches.
};

/// A packet on a link to a switch of another part.
struct Crossing {
  struct Ticket {
    Time due = 0;
    std::uint64_t link = 0;
    std::uint64_t sequence = 0;
    std::uint32_t plane = 0;
    NodeKind kind = NodeKind::kLeaf;
    std::uint32_t index = 0;
    bool whole_write = false;
    std::uint32_t seed = 0;
  };

  std::uint32_t part = 0;
  Ticket ticket;
  Frame frame;
};

/// Every plane's switches and links, the hosts' links included.
///
/// The outcome depends neither on the order of `send` calls for different hosts nor on how
/// `run_until` cuts up time, nor on the number of parts or threads.
class Fabric final : public Network {
 public:
  explicit Fabric(ClosSettings settings, Observer* observer = nullptr, FabricPart part = {});
  Fabric(const Fabric&) = delete;
  Fabric& operator=(const Fabric&) = delete;
  ~Fabric() override;

  /// That of one link.
  [[nodiscard]] Time latency() const override;
  /// Throws std::logic_error if the frame would reach its leaf before the last `run_until`.
  void send(std::uint32_t host, std::uint32_t plane, Frame frame, Time sent) override;
  [[nodiscard]] Time next_event() const override;
  void run_until(Time time, std::vector<Delivery>& deliveries) override;

  /// A `slow` fault lowers it.
  [[nodiscard]] std::uint32_t link_mbps(std::uint32_t host, std::uint32_t plane,
                                        Time time) const override;
  /// Ports beyond the fabric's planes never have a signal.
  [[nodiscard]] std::uint32_t links_up(std::uint32_t host, Time time) const override;
  [[nodiscard]] Time next_link_change(std::uint32_t host, Time time) const override;

  /// What has left for other parts since the last call. Each is due more than a link's latency
  /// after it left, and its part must accept it before running that far.
  std::vector<Crossing> take_crossings();
  void accept(const Crossing::Ticket& ticket, Frame frame);

  /// The serial numbers of the frames that switches have dropped since the last call, for want of
  /// room or of a route. A switch knows nothing of those that a fault takes.
  std::vector<std::uint64_t> take_drops();
  /// Those of the frames that are in a queue or on their way to a switch.
  [[nodiscard]] std::vector<std::uint64_t> frames_inside() const;

  [[nodiscard]] FabricStatistics statistics() const;

 private:
  class Switches;
  std::unique_ptr<Switches> switches_;
};

}  // namespace mrc::sim
