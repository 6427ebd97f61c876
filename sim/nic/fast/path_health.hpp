#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "sim/kernel/random.hpp"
#include "sim/kernel/ring_queue.hpp"
#include "sim/nic/fast/queue_pair.hpp"

namespace mrc::sim::fast {

struct Core;

/// An entry of the health table: the EVs of one queue pair, or of several to one peer.
struct SharedPaths {
  struct Ev {
    layout::EvState state = layout::EvState::kGood;
    bool spare = false;
    bool calm = true;       ///< The fabric was, when it became suspect.
    bool probed = false;    ///< Since it was last good.
    bool awaited = false;   ///< Its latest probe has no answer.
    uint8_t answers = 0;    ///< In a row.
    uint32_t silences = 0;  ///< Likewise.
    Time probe_at = 0;
  };
  struct Plane {
    EvMask good;
    EvMask suspect;
    EvMask allowed;
    bool all_good = true;
    bool written = false;  ///< It has carried a write since the last test of the way back.
    uint32_t next_reply = 0;
    uint32_t next_ack = 0;  ///< In step with SACKs, ACKs could keep to one dead EV.
    uint32_t relapses = 0;
    Time revived = kLongAgo;
    Time failed = kLongAgo;
  };

  uint32_t entry = 0;
  uint32_t evs = 0;  ///< In each plane.
  layout::HealthSettings settings;
  std::unique_ptr<PathChoice> choice;
  std::vector<Plane> planes;
  uint32_t good_planes = 0;  ///< Those with a good EV.
  uint32_t open_planes = 0;  ///< Those with one that is not denied.
  std::vector<Ev> states;    ///< Empty until one has not been good.
  uint32_t unwell = 0;       ///< Suspect, or assumed bad.

  QueuePair* carrier = nullptr;  ///< Of its probes.
  Time used = kLongAgo;
  Time sacked = kLongAgo;
  bool watched = false;
  Time probe_at = 0;
};

/// Which EVs work, by the rules of docs/concepts/paths.md.
class PathHealth {
 public:
  explicit PathHealth(Core& core);

  void join(QueuePair& qp, layout::HealthChoice choice);
  layout::PathResult operate(layout::PathOperation operation);

  /// For a resend, `avoided` is the EV that its latest copy took, in whichever plane.
  Path choose(QueuePair& qp, uint32_t plane, std::optional<uint32_t> avoided);
  static uint32_t uplink_of(const QueuePair& qp, Path path);
  /// In a rotation of its own, which leaves that of the writes alone.
  static uint32_t next_good_uplink(const QueuePair& qp, uint32_t plane, bool ack = false);
  uint32_t reply_uplink(QueuePair& qp, uint32_t plane, const Request& request, bool ack);
  /// Paths are probed only while they are of use.
  void note_use(QueuePair& qp);

  void on_sack(QueuePair& qp, const wire::Seth& seth, uint32_t lane);
  void on_trim(QueuePair& qp, Path path) const;
  void on_loss(QueuePair& qp, Path path, bool calm);
  void on_write_arrived(QueuePair& qp, const Request& request);
  /// Timer kPathProbe.
  void probe_next();

 private:
  [[nodiscard]] std::optional<Path> find(const QueuePair& qp, uint32_t entropy,
                                         uint32_t lane) const;
  [[nodiscard]] bool mirrors(const QueuePair& qp, uint32_t plane) const;
  [[nodiscard]] bool others_are_heard(const SharedPaths& paths) const;
  void suspect(QueuePair& qp, Path path, bool calm);
  void assume_bad(SharedPaths& paths, Path path);
  void on_answer(SharedPaths& paths, Path path);
  void report(const SharedPaths& paths, Path path, bool spare, bool good);
  void watch(const std::shared_ptr<SharedPaths>& paths, Time time);
  void probe(SharedPaths& paths);

  Core& core_;
  Table<std::shared_ptr<SharedPaths>> entries_;
  RingQueue<std::shared_ptr<SharedPaths>> watched_;
  Time budget_free_ = 0;
  RandomStream random_;
};

}  // namespace mrc::sim::fast
