#pragma once

#include <cstdint>
#include <vector>

#include "sim/kernel/random.hpp"
#include "sim/network/clos/address_plan.hpp"
#include "sim/network/clos/observer.hpp"
#include "sim/network/clos/settings.hpp"
#include "sim/network/clos/statistics.hpp"
#include "sim/network/frame.hpp"

namespace mrc::sim {

/// A host's port or a switch, within one plane.
struct Node {
  NodeKind kind = NodeKind::kHost;
  std::uint32_t index = 0;

  bool operator==(const Node&) const = default;
  [[nodiscard]] std::uint32_t id() const { return static_cast<std::uint32_t>(kind) << 24 | index; }
};

/// One direction of a cable.
struct LinkEnds {
  std::uint32_t plane = 0;
  Node from;
  Node to;

  /// Unique in the fabric, and the same in every run.
  [[nodiscard]] std::uint64_t id() const {
    return std::uint64_t{plane} << 56 | std::uint64_t{to.id()} << 28 | from.id();
  }
};

/// What the fabric's parts draw random numbers for.
enum class Draw : std::uint32_t { kFault = 0x6661'6200, kQueue, kHashSalt };

/// A frame inside the fabric.
struct Packet {
  Frame frame;
  /// For statistics only: a write packet that nothing has befallen yet.
  bool whole_write = false;
  std::uint32_t seed = 0;  ///< Random faults draw its fate from this.
};

void count_loss(const Packet& packet, FabricStatistics& statistics);

bool is_random(const Fault& fault);
bool affects(const Fault& fault, const LinkEnds& ends);
bool is_active(const Fault& fault, Time time);
/// The first moment later than `time` at which the fault begins or ends, or kNever.
Time next_edge(const Fault& fault, Time time);

// A link's state is a function of time alone, so either end can ask without a message.

bool has_signal(const ClosSettings& settings, const LinkEnds& ends, Time time);
/// Whether it has been without one at any moment up to `time`.
bool has_lost_signal(const ClosSettings& settings, const LinkEnds& ends, Time time);
/// Whether it has been down or silent for long enough that every switch knows.
bool is_withdrawn(const ClosSettings& settings, const LinkEnds& ends, Time time);
/// What `slow` faults leave of the link's rate, queue and ECN thresholds.
double speed_factor(const ClosSettings& settings, const LinkEnds& ends, Time time);
std::uint32_t scaled_mbps(const ClosSettings& settings, double factor);

/// Lets the faults of one link have their way with the packets that cross it.
class Link {
 public:
  Link(const ClosSettings& settings, const LinkEnds& ends, FabricStatistics& statistics,
       Observer* observer);

  /// Whether a packet whose last bit leaves at `sent` arrives, perhaps corrupted.
  bool carry(Packet& packet, Time sent);
  /// May be null.
  [[nodiscard]] LinkObserver* observer() const { return observer_; }

 private:
  enum class Fate : std::uint8_t { kSpared, kCorrupted, kSwallowed };

  bool survives(Packet& packet, Time sent);
  Fate strike(const Fault& fault, Frame& frame, RandomStream random) const;

  const ClosSettings* settings_;
  FabricStatistics* statistics_;
  LinkObserver* observer_;
  std::uint32_t hop_;                ///< Tells it from the other links of a path.
  std::vector<std::size_t> faults_;  ///< Indices of those that affect it.
};

}  // namespace mrc::sim
