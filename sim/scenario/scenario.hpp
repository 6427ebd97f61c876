// Everything that a run needs to know, checked and with every default filled in.
// docs/reference/scenarios.md describes the keys.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "mrc/connection.hpp"
#include "sim/kernel/input_error.hpp"
#include "sim/kernel/time.hpp"
#include "sim/network/clos/settings.hpp"
#include "sim/nic/bus/host_bus.hpp"
#include "sim/scenario/profile.hpp"

namespace mrc::sim {

/// The values are those of the NIC's `routing` field.
enum class RoutingMode : std::uint8_t { kEcmp, kStructured, kSrv6, kSrv6Srh };

std::string_view name_of(RoutingMode routing);
std::string_view name_of(FaultKind kind);

enum class NicModelKind : std::uint8_t { kRtl, kFast };

/// Which model of the NIC each host has.
struct NicSettings {
  NicModelKind model = NicModelKind::kRtl;
  std::vector<std::uint32_t> rtl_hosts;  ///< Under kFast, those that keep the RTL, in rising order.

  [[nodiscard]] bool runs_rtl(std::uint32_t host) const;
};

struct HostSettings {
  Time dma_latency = 500 * kNanosecond;  ///< Of a read. Writes and register accesses take half.
  double stall = 0;                      ///< Chance that a bus channel pauses in a cycle.
  HostBus bus = HostBus::kIdeal;
  std::uint32_t reads = pcie::kDefaultReads;  ///< Outstanding on PCIe.
};

/// NSCC's parameters, where the user gave them. The driver derives the rest.
struct NsccSettings {
  std::optional<Time> target_delay, qa_threshold, adjust_period_threshold, no_delay;
  std::optional<double> fi, fi_scale, alpha_scale, eta, gamma, max_md_jump;
  std::optional<std::uint32_t> max_cwnd, first_window, adjust_bytes_threshold, qa_gate;
  std::optional<bool> disable_qa;
};

/// The DSCP of each class (OCP MRC 1.0, Table 7-7), in the NICs and the switches alike.
struct DscpSettings {
  std::uint8_t no_trim = layout::DataCodePoints{}.no_trim;
  std::uint8_t trimmable = layout::DataCodePoints{}.trimmable;
  std::uint8_t resend = layout::DataCodePoints{}.resend;
  std::uint8_t trimmed = layout::PriorityCodePoints{}.trimmed;
  std::uint8_t trimmed_last_hop = layout::PriorityCodePoints{}.trimmed_last_hop;
  std::uint8_t control = layout::PriorityCodePoints{}.control;
};

/// Its defaults are the driver's.
struct TransportSettings {
  /// The timeout is this, shifted left by `timeout_exponent`.
  static constexpr Time kTimeoutUnit = Connection::kTimeoutUnit.count() * kNanosecond;
  /// The value of `exponential_retries` that sets no limit.
  static constexpr std::uint32_t kRetryForever = Connection::kRetryForever;

  RoutingMode routing = static_cast<RoutingMode>(Connection{}.routing);
  std::uint32_t ip_version = 6;
  std::uint32_t paths = Connection{}.paths;
  std::uint32_t mtu = Connection{}.mtu;
  std::uint32_t window = 0;             ///< The MPR, in packets: a multiple of 128.
  std::uint32_t max_wimm = 0;           ///< Writes with immediate that a QP may have unanswered.
  std::uint32_t congestion_window = 0;  ///< Nominal bytes in flight on each QP.
  std::uint32_t timeout_exponent = 0;
  std::uint32_t linear_retries = Connection{}.linear_retries;
  std::uint32_t exponential_retries = Connection{}.exponential_retries;
  Time give_up = Connection{}.give_up.count() * kNanosecond;  ///< Or kNever.
  Time fast_loss = 0;
  std::uint32_t sack_bytes = Connection{}.sack_bytes;
  std::optional<std::uint32_t> first_psn;  ///< Absent: each QP draws its own.
  bool timestamps = Connection{}.timestamps;
  std::uint16_t udp_port = layout::NetworkOptions{}.udp_port;
  std::uint8_t hop_limit = layout::NetworkOptions{}.hop_limit;
  DscpSettings dscp;
  std::uint16_t control_pkey = layout::TransportOptions{}.control_pkey;
  bool send_control_pkey = false;
  bool swap_entropy = false;
  bool swap_pdcids = false;
  bool ports_from_one = true;
  bool nack_beyond_window = false;
  std::optional<NsccSettings> nscc;  ///< Absent: the window is fixed.
  /// Absent: the driver derives them. A `reorder` of 0 is off.
  std::optional<Time> reorder, calm, probe_interval;
  std::optional<std::uint32_t> ecn_step;
  std::uint32_t min_active = Connection{}.min_active;
  bool blame = Connection{}.blame;
  bool dynamic_mpr = true;  ///< It needs both ends, and here every NIC is known to have it.

  [[nodiscard]] Time timeout() const { return kTimeoutUnit << timeout_exponent; }
};

/// Messages from one host to another.
struct Flow {
  std::uint32_t id = 0;  ///< Its index in `Scenario::flows`.
  std::uint32_t src = 0;
  std::uint32_t dst = 0;
  std::uint64_t size = 4 << 20;  ///< Of each message.
  std::uint64_t count = 1;
  std::uint32_t qps = 1;  ///< Message m goes on QP m mod `qps`.
  std::uint32_t depth = 512;
  Time start = 0;
  bool immediate = false;
  bool inline_data = false;
  std::uint32_t gather = 1;
  std::uint32_t signal_every = 1;  ///< At most `depth`. A QP's last message is always signalled.
  std::uint32_t src_offset = 0;    ///< Of the first message, from a 4 KiB boundary.
  std::uint32_t dst_offset = 0;

  /// It uses the one QP that all such flows between its two hosts share, in both directions.
  bool shares_qp = false;
  std::optional<std::uint64_t> matrix_id;  ///< Stands for `id` in what the user sees.
  // Indices in `Scenario::triggers`.
  std::optional<std::uint32_t> started_by;
  std::optional<std::uint32_t> on_sent;
  std::optional<std::uint32_t> on_received;  ///< Needs `immediate`.

  [[nodiscard]] std::uint64_t bytes() const { return size * count; }
  [[nodiscard]] std::uint64_t shown_id() const { return matrix_id.value_or(id); }
};

/// Starts flows when others complete.
struct Trigger {
  /// Each activation starts the next target. Otherwise activation `count` starts them all.
  bool multishot = false;
  std::uint32_t count = 1;
  std::vector<std::uint32_t> targets;  ///< Indices in `Scenario::flows`.
};

/// An all-reduce of 32-bit integers. Its flows are consecutive: by step, then by place in the ring.
struct Ring {
  static constexpr std::uint64_t kElementBytes = 4;

  std::uint32_t first_flow = 0;
  std::uint32_t places = 0;
  std::uint64_t bytes = 0;  ///< Of each host's vector.

  [[nodiscard]] std::uint32_t steps() const { return 2 * (places - 1); }
  [[nodiscard]] std::uint32_t chunk_sent(std::uint32_t place, std::uint32_t step) const {
    return (place + 2 * places - step) % places;
  }
  /// In bytes. Chunk `places` starts at the vector's end.
  [[nodiscard]] std::uint64_t chunk_start(std::uint32_t chunk) const {
    return bytes / kElementBytes * chunk / places * kElementBytes;
  }
};

/// The one NIC of a replay.
struct Endpoint {
  MacAddress mac{2, 0, 0, 0, 0, 2};
  MacAddress peer_mac{2, 0, 0, 0, 0, 1};  ///< Where its answers go.
  IpAddress address{0x20, 0x01, 0x0d, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2};
  IpAddress peer_address{0x20, 0x01, 0x0d, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1};
  // Of SRv6's outer header.
  std::optional<IpAddress> outer_address;       ///< Its answers' source. Absent: `address`.
  std::optional<IpAddress> peer_outer_address;  ///< Their destination. Absent: the address plan's.
  IpAddress outer_prefix{};                     ///< Of the destinations that it accepts.
  std::uint32_t outer_prefix_bits = 0;
  std::uint32_t qpn = 17;
  std::uint32_t peer_qpn = 33;
  std::uint32_t first_psn = 0;
  std::uint32_t rkey = 0x1234;
  std::uint64_t va = 0x10000;
  std::uint64_t length = 64 << 10;
  std::uint32_t receives = 8;
  bool service_time = false;
  std::uint32_t max_wimm = 128;
  std::uint16_t pkey = 0xFFFF;
};

struct Job;

struct RunLimits {
  /// A run ends as stuck when, with work outstanding, nothing new was placed for this long.
  Time no_progress = 0;
  /// While no QP is answered either, the run waits this long, so that they give up with a status.
  Time no_answer = 0;
};

struct Scenario {
  std::uint64_t seed = 1;
  Profile profile;
  NicSettings nic;
  HostSettings host;
  FabricSettings fabric;
  TransportSettings transport;
  std::vector<Flow> flows;  ///< Empty in a replay.
  std::vector<Trigger> triggers;
  std::vector<Ring> rings;
  std::vector<std::filesystem::path> matrix_files;
  std::vector<std::shared_ptr<const Job>> jobs;  ///< Empty in a replay.
  std::vector<Fault> faults;
  Endpoint endpoint;  ///< In a replay, `transport.ip_version` is that of its addresses.
  RunLimits run;

  Time base_rtt = 0;
  Time ideal = 0;
  std::vector<std::string> warnings;  ///< For the user to see before the run starts.

  /// Word from one host to another. Hosts run up to this far apart, so it can be no quicker.
  [[nodiscard]] Time trigger_latency() const { return fabric.link_latency; }
};

/// Those with a flow or a job's rank, in rising order.
std::vector<std::uint32_t> active_hosts(const Scenario& scenario);
/// The files that its traffic and jobs were read from.
std::vector<std::filesystem::path> input_files(const Scenario& scenario);

enum class Purpose : std::uint8_t { kRun, kReplay };

/// Reads the file, if there is one, and applies overrides of the form "table.key=value" in order.
/// Throws InputError.
Scenario load_scenario(const std::optional<std::filesystem::path>& file,
                       const std::vector<std::string>& overrides = {},
                       Purpose purpose = Purpose::kRun);

/// The same for TOML that is already in memory. `name` stands for the file in errors.
Scenario parse_scenario(std::string_view text, const std::vector<std::string>& overrides = {},
                        Purpose purpose = Purpose::kRun, std::string_view name = "scenario");

}  // namespace mrc::sim
