#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <tuple>

#include "sim/job/program.hpp"

namespace mrc::sim {

/// Matches one rank's messages with its receives as MPI does: a message takes the oldest receive
/// that fits it, and a receive the oldest message. Iterations do not mix.
class Mailbox {
 public:
  struct Envelope {
    uint32_t iteration = 0;
    uint32_t source = 0;  ///< A receive's may be Operation::kAny, as may its tag.
    uint32_t tag = 0;

    auto operator<=>(const Envelope&) const = default;
  };
  struct Entry {
    Envelope envelope;
    uint32_t id = 0;  ///< The caller's.
  };

  explicit Mailbox(const Program& program);

  /// Each returns the other side, or else keeps its argument until that comes.
  std::optional<Entry> deliver(const Entry& message);
  std::optional<Entry> post(const Entry& receive);

  /// A message that no receive has taken.
  [[nodiscard]] std::optional<Entry> unclaimed() const;

  /// The envelopes of the receives that a message fits, from the most exact.
  static std::array<Envelope, 4> patterns_of(const Envelope& message);

 private:
  /// With the order of arrival.
  using Queues = std::map<std::pair<Envelope, uint64_t>, Entry>;

  static Queues::iterator oldest(Queues& queues, const Envelope& envelope);

  size_t patterns_ = 1;  // In use: without wildcards, only the exact one.
  Queues receives_;
  Queues messages_;  // Each under all its patterns.
  uint64_t sequence_ = 0;
};

}  // namespace mrc::sim
