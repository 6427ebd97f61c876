// The two decisions of the fast model that a researcher can replace: which path a packet takes, and
// how much a queue pair may have in flight. docs/guides/fast-model.md shows how.
#pragma once

#include <bitset>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "sim/kernel/time.hpp"

namespace mrc::sim::fast {

/// One entropy value (EV), by its plane and its number within that plane.
struct Path {
  uint32_t plane = 0;
  uint32_t ev = 0;

  bool operator==(const Path&) const = default;
};

inline constexpr uint32_t kMostEvs = 256;
using EvMask = std::bitset<kMostEvs>;

/// The EVs of one queue pair, or of several to one peer.
struct PathSet {
  uint32_t planes = 0;
  uint32_t evs = 0;       ///< In each plane.
  uint32_t ecn_step = 0;  ///< The connection's setting.
  uint64_t seed = 0;      ///< It follows from the scenario's, and differs between sets.
};

enum class PathSignal : uint8_t {
  kClear,    ///< A SACK for a packet that no switch marked.
  kMarked,   ///< A SACK for one that was marked.
  kTrimmed,  ///< A switch before the last trimmed a packet.
  kLost,
};

/// Chooses among a plane's EVs. The NIC takes the planes in turn, and finds the paths that are
/// dead.
class PathChoice {
 public:
  virtual ~PathChoice() = default;

  /// The EV for a write of the queue pair `qp` that is about to leave. It must be one of `usable`,
  /// which is never empty.
  virtual uint32_t choose(uint32_t plane, const EvMask& usable, uint32_t qp) = 0;
  virtual void on_signal(Path /*path*/, PathSignal /*signal*/, Time /*now*/) {}
  /// What a controller is told: in how many rounds of 16 the EV sits out.
  [[nodiscard]] virtual uint32_t throttle(Path /*path*/) const { return 0; }
};

/// One of the NIC's sets of NSCC parameters. Sizes are nominal bytes.
struct CongestionProfile {
  Time base_rtt = 0;
  Time target_delay = 0;
  double max_cwnd = 0;
  double packet_bytes = 0;  ///< A full packet.
  double fi = 0;
  double fi_scale = 0;
  double eta = 0;
  double gamma = 0;
  double max_md_jump = 0;
  double alpha = 0;          ///< Bytes for each picosecond below the target.
  double ceiling_slope = 0;  ///< Bytes for each picosecond by which a path is below `base_rtt`.
  double adjust_bytes_threshold = 0;
  Time adjust_period_threshold = 0;
  Time no_delay = 0;
  Time qa_threshold = 0;
  uint32_t qa_gate = 0;
  bool disable_qa = false;
};

/// A queue pair as it starts to send.
struct Sender {
  const CongestionProfile& profile;  ///< It outlives the queue pair, and may change at any time.
  int64_t first_window = 0;
  Time now = 0;
};

struct SackSignal {
  Time now = 0;
  int64_t delivered = 0;     ///< The bytes that it is the first to report.
  int64_t in_flight = 0;     ///< Without those.
  int64_t to_resend = 0;     ///< Lost or trimmed, and waiting for the window.
  std::optional<Time> rtt;   ///< Without the peer's service time.
  bool full_packet = false;  ///< Shorter packets return sooner.
  bool marked = false;
  uint32_t penalty = 0;  ///< The receiver's, from 0 to 127.
  bool restore = false;
};

struct LossSignal {
  Time now = 0;
  int64_t bytes = 0;
  int64_t in_flight = 0;  ///< Without that packet.
  int64_t to_resend = 0;  ///< With it.
  bool trimmed = false;   ///< Otherwise it has vanished.
};

/// One queue pair's window, which covers all of its paths.
class CongestionControl {
 public:
  virtual ~CongestionControl() = default;

  /// In nominal bytes. However small it is, one packet may be in flight.
  [[nodiscard]] virtual int64_t window() const = 0;
  virtual void on_sack(const SackSignal& sack) = 0;
  virtual void on_loss(const LossSignal& loss) = 0;
};

/// An empty member leaves the NIC's own. Any thread may call one, but each object that it makes is
/// used by one thread at a time.
struct Policies {
  std::function<std::unique_ptr<PathChoice>(const PathSet&)> path_choice;
  /// For the queue pairs that would run NSCC. A fixed window stays as it is.
  std::function<std::unique_ptr<CongestionControl>(const Sender&)> congestion_control;
};

/// The NIC's own, for a policy that builds on one.
std::unique_ptr<PathChoice> make_rotation(const PathSet& paths);
std::unique_ptr<CongestionControl> make_nscc(const Sender& sender);

}  // namespace mrc::sim::fast
