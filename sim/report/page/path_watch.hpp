#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "sim/report/page/records.hpp"

namespace mrc::sim {

/// Infers the states of one QP's paths from which of them it writes on, probes and passes over.
/// A path is known by the entropy that feedback reflects. Times never go back.
class PathWatch {
 public:
  /// `host` gets the times that paths are suspect or bad, and must outlive this.
  PathWatch(HostRecord& host, bool keep_history) : host_{&host}, keep_history_{keep_history} {}

  /// Call before the path's other news.
  void discover(std::uint32_t entropy, std::uint32_t plane, std::uint32_t uplink, Time now);
  void wrote(std::uint32_t entropy, Time now);
  /// One of its writes has been sent again without a NACK.
  void lost(std::uint32_t entropy) { paths_.at(entropy).just_lost = true; }
  /// `overtaken` if one of its writes is still missing after later ones arrived.
  void probed(std::uint32_t entropy, bool overtaken, bool calm, Time now);

  // The peer's word, which may name no path of ours.

  /// Returns when the probe was sent.
  std::optional<Time> answered(std::uint32_t entropy, Time now);
  void congested(std::uint32_t entropy, PathState event, Time now);

  /// Adds the rest to a copy of the host's record, and gives the histories, if they were kept.
  std::vector<PathHistory> report(HostRecord& host, Time now) const;

 private:
  struct Plane {
    std::uint64_t paths = 0;
    std::uint64_t good = 0;
    std::uint64_t writes = 0;
    std::uint64_t last_turn = 0;  ///< The QP's count of writes at the latest of these.
    std::uint64_t closures = 0;   ///< The times that it was found to have been passed over.
  };
  /// A moment at which a path was written on or cleared, with the counts as they were then.
  struct Turn {
    Time time = 0;
    std::uint64_t writes = 0;
    std::uint64_t plane_writes = 0;
    std::uint64_t closures = 0;
  };
  struct Path {
    PathHistory history;
    PathState state = PathState::kUnused;
    Time since = 0;
    Turn last_turn;
    Time last_probe = 0;
    std::uint32_t unanswered = 0;  ///< Probes since the last answer.
    std::uint32_t writes_since_probe = 0;
    bool written = false;
    bool answered_since_write = false;
    bool just_lost = false;  ///< A write, since its last probe.
    bool throttled = false;
    bool among_queues = false;  ///< It became suspect while the fabric was not calm.
  };

  void take_turn(Path& path, Time now);
  [[nodiscard]] bool is_spare(const Path& path) const;
  [[nodiscard]] bool is_passed_over(const Plane& plane) const;
  /// Why a path that seems good has had no turn for too long, if so.
  [[nodiscard]] std::optional<PathState> reason_for_rest(const Path& path) const;
  void enter(Path& path, PathState state, Time time);
  void book(const Path& path, Time until, HostRecord& host, Series& states) const;

  HostRecord* host_;
  bool keep_history_;
  std::map<std::uint32_t, Path> paths_;
  std::map<std::uint32_t, Plane> planes_;
  std::uint64_t writes_ = 0;
};

}  // namespace mrc::sim
