#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "mrc/driver.hpp"
#include "sim/host/host.hpp"
#include "sim/kernel/simulation_error.hpp"
#include "sim/nic/rtl/trace_limits.hpp"
#include "sim/run/ranks.hpp"
#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

// Most of the simulator includes this file, so it only names what it can.
class Fabric;
class FlowWatch;
class FrameLedger;
class GoodputSeries;
class HostCheckers;
class Network;
class NicModel;
class Observer;
class OrderedCapture;
class ThreadTeam;
class Trace;
struct Delivery;
struct FabricStatistics;
namespace fast {
struct Policies;
}

/// A frame between a NIC's port and its link.
struct TappedFrame {
  uint32_t host;
  uint32_t port;
  bool outbound;
  Time last_bit;
  std::vector<uint8_t>& bytes;  ///< The tap may change them.
};

/// Returns false to drop the frame. It may inject frames, post and poll, but not block.
/// The checker and the capture are on the NIC's side of it.
using Tap = std::function<bool(const TappedFrame&)>;

struct ClusterOptions {
  std::optional<std::filesystem::path> pcap;
  /// Every traced host must be made before time starts.
  std::optional<std::filesystem::path> trace;
  /// Of every register access, command, DMA burst and completion.
  std::optional<std::filesystem::path> log;
  /// False clocks idle NICs too, which must change nothing but the cost.
  bool skip_idle = true;
  /// Moves all hosts one edge at a time, so that run_until() stops on the very edge. Otherwise it
  /// may run on by a link's latency.
  bool lockstep = false;
  /// Promises that hosts affect each other only through the fabric, which takes two links. Steps
  /// can then be nearly twice as long. run_scenario() sets it.
  bool long_steps = false;
  /// Changes a host's network settings before its driver applies them.
  std::function<void(uint32_t host, NetworkConfig&)> adjust_network;
  Tap tap;
  TraceLimits trace_limits;
  /// Makes a host's NIC in place of the RTL, on any thread. A trace shows nothing of it.
  std::function<std::unique_ptr<SimulatedNic>(uint32_t host, const NicConnectors&)> make_nic;
  /// Makes the network in place of the scenario's fabric, whose faults, statistics and ledger then
  /// play no part. The scenario still gives the hosts their addresses. It needs a single rank.
  std::function<std::unique_ptr<Network>()> make_network;
  /// Host 0's. Whoever gives it carries its frames, and tells it of the links.
  SlowPath* slow_path = nullptr;
  /// Makes the RTL's model in place of the profile's own, on any thread, to get at its pins.
  std::function<std::unique_ptr<NicModel>(uint32_t host)> make_model;
  /// The fast model's path choice and congestion control, in place of its own.
  std::shared_ptr<const fast::Policies> policies;
  /// After a run over several ranks, the first one's has seen everything.
  Observer* observer = nullptr;
  /// Hosts are shared out among them. A trace, a log, a tap or `adjust_network` needs, and gets,
  /// one.
  unsigned threads = 1;
  /// For run_scenario(): the processes among which the flows' hosts and the switches are divided.
  /// All give the same options. A trace or a log is refused.
  Ranks* ranks = nullptr;
  /// Accounts for every frame that enters a fabric with source routing. run_scenario() sets it.
  bool keep_ledger = false;
  /// Gives each host a FlowWatch. run_scenario() sets it.
  bool watch_flows = false;
  /// Once it holds, on any rank, run_scenario() and replay() end with what has been done so far.
  /// Any thread may ask.
  std::function<bool()> interrupted = [] { return false; };
};

/// A QP and the host that it is on.
struct QpEnd {
  uint32_t host;
  QueuePair& qp;
};

/// Simulated hosts on a scenario's fabric, with the wire checker watching every NIC port. The
/// scenario's flows play no part. It must outlive the driver objects made on its hosts.
///
/// Until time starts, a driver call that blocks runs its own host alone. Afterwards it runs the
/// whole cluster.
///
/// Over several ranks, each has a Cluster with its own hosts. Calls that move time or are marked
/// so are then collective, and no driver call may block while time runs.
class Cluster {
 public:
  explicit Cluster(Scenario scenario, ClusterOptions options = {});
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster();

  /// A host is made and brought up when it is first asked for. Frames for any other are dropped.
  Host& host(uint32_t index);
  Nic& driver(uint32_t index);
  ProtectionDomain& domain(uint32_t index);
  /// Collective. Brings up, side by side, those of `indices` that are this rank's, unless it is
  /// interrupted first.
  void bring_up(std::span<const uint32_t> indices);
  /// Collective. Shares out a job that touches only its own host. If any fails, the others are
  /// still done, and every rank throws the error of the lowest host.
  void for_each_host(std::span<const uint32_t> indices, const std::function<void(uint32_t)>& job);

  /// Takes two QPs to RTS with the scenario's transport settings, and tells the checker of them.
  /// `adjust` may first change either end's parameters.
  void connect(QpEnd a, QpEnd b,
               const std::function<void(Connection& a, Connection& b)>& adjust = {});
  /// The same for one end alone.
  void connect_end(QpEnd end, uint32_t peer_host, uint32_t peer_qpn);

  /// Makes this moment time 0, unless time has started. Running and injecting do so too.
  void start();
  /// Runs until `done` holds, for at most `within`, and returns whether it does. With kNever it
  /// also gives up when nothing is left to happen. Throws SimulationError if an assertion fails.
  bool run_until(const std::function<bool()>& done, Time within);
  void run_for(Time duration);
  /// Ends time, and closes the capture and the trace. Hosts still answer their drivers, alone.
  void stop();

  [[nodiscard]] Time now() const { return now_; }
  /// Collective. When a NIC or a switch next has work, or kNever.
  [[nodiscard]] Time next_event() const;
  /// No frame is under way, every NIC is idle and no timer runs.
  [[nodiscard]] bool quiet() const;

  void set_tap(Tap tap) { options_.tap = std::move(tap); }
  /// Puts a frame on the wire into a port, past the tap. Its last bit comes at `last_bit`, or as
  /// soon afterwards as the wire allows.
  void inject(uint32_t index, uint32_t port, std::vector<uint8_t> frame, Time last_bit = 0,
              bool bad_fcs = false);

  /// Collective. Broken bus rules, stray DMA, failed assertions, and what the wire checker saw.
  [[nodiscard]] std::vector<std::string> violations() const;
  /// Collective, once time has stopped. Settles the ledger, whose open entries are then the frames
  /// that this rank's hosts sent and that went missing. Null if none was kept.
  const FrameLedger* close_ledger();
  /// One NIC's counters, with its ports' added together.
  std::vector<std::pair<std::string, uint64_t>> counters(uint32_t index);
  [[nodiscard]] uint32_t rank_of(uint32_t host) const;
  [[nodiscard]] Ranks& ranks() const { return *ranks_; }
  [[nodiscard]] const ClusterOptions& options() const { return options_; }

  // These know only of this rank's hosts and switches.
  [[nodiscard]] std::vector<uint32_t> hosts() const;
  [[nodiscard]] uint64_t nic_cycles() const;
  [[nodiscard]] const Scenario& scenario() const { return scenario_; }
  [[nodiscard]] const Network& network() const { return *network_; }
  [[nodiscard]] FabricStatistics fabric_statistics() const;
  [[nodiscard]] const GoodputSeries& goodput_series() const { return *goodput_series_; }
  HostCheckers& checker() { return *checkers_; }
  /// Null without `watch_flows`.
  FlowWatch* flow_watch(uint32_t index);
  /// Null without one.
  AccessLog* log() { return log_.get(); }

 private:
  class Node;
  enum class Phase : uint8_t { kBringUp, kRunning, kStopped };

  void load_models() const;
  void make_network();
  Node& node(uint32_t index);
  [[nodiscard]] Node* find(uint32_t index) const {
    return index < by_index_.size() ? by_index_[index] : nullptr;
  }
  void adopt(std::unique_ptr<Node> node);
  [[nodiscard]] Connection settings(uint32_t host, uint32_t qpn, uint32_t peer_host,
                                    uint32_t peer_qpn) const;

  [[nodiscard]] Time next_edge() const;
  bool advance(Time limit, Time lookahead, Time lead = 0);
  void run_network_through(Time time);
  void run_hosts_through(Time time);
  void trace_hosts_through(Time time);
  void trace_edge(Time time);
  void collect_from(Node& node);
  void collect_from_hosts();
  void pass_on(std::vector<Delivery> deliveries);
  void deliver(Delivery delivery);
  void settle_ledger();

  Scenario scenario_;
  ClusterOptions options_;
  Ranks alone_;
  Ranks* ranks_;
  std::map<uint32_t, uint32_t> ranks_by_host_;
  std::unique_ptr<ThreadTeam> team_;
  std::unique_ptr<Network> network_;
  Fabric* fabric_ = nullptr;  ///< The network, unless it is another kind.
  std::unique_ptr<HostCheckers> checkers_;
  std::unique_ptr<GoodputSeries> goodput_series_;
  std::unique_ptr<FrameLedger> ledger_;
  std::vector<uint64_t> accounted_;  ///< Serial numbers, on their way to their senders' ledgers.
  uint64_t steps_ = 0;
  std::unique_ptr<OrderedCapture> capture_;
  std::unique_ptr<Trace> trace_;
  std::unique_ptr<AccessLog> log_;
  std::map<uint32_t, std::unique_ptr<Node>> nodes_;
  std::vector<Node*> in_order_;  ///< The same, for the loops of each step.
  std::vector<Node*> by_index_;  ///< Null where there is none.
  Phase phase_ = Phase::kBringUp;
  Time now_ = 0;
  bool advancing_ = false;
  std::optional<std::string> failure_;
};

}  // namespace mrc::sim
