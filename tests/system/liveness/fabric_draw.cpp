// Each seed leaves most keys at their defaults, so that one setting does not always mask another.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include "sim/scenario/limits.hpp"
#include "sim/scenario/timing.hpp"
#include "tests/system/liveness/fabric_case.hpp"
#include "tests/system/liveness/fabric_ideal.hpp"
#include "tests/system/testbed/plan.hpp"
#include "tests/system/testbed/rng.hpp"

namespace mrc::sim::trial {
namespace {

/// One table of a TOML file.
class Table {
 public:
  explicit Table(std::string_view header) : header_{header} {}

  void set(std::string_view key, const auto& value) {
    keys_ += fmt::format("{} = {}\n", key, value);
  }
  void set_text(std::string_view key, std::string_view text) {
    set(key, fmt::format("\"{}\"", text));
  }
  void set_time(std::string_view key, Time time) {
    set_text(key, fmt::format("{}ns", time / kNanosecond));
  }
  [[nodiscard]] std::string text() const {
    return keys_.empty() ? "" : fmt::format("{}\n{}", header_, keys_);
  }

 private:
  std::string_view header_;
  std::string keys_;
};

/// A `[[traffic]]` entry, whose volume can still be cut.
struct Traffic {
  Table keys{"[[traffic]]"};
  uint64_t size = 0;
  uint64_t count = 1;
  bool is_ring = false;
};

/// A flow of a connection matrix.
struct MatrixLine {
  std::string ends;
  uint64_t size = 0;
  std::string triggers;
};

class FabricDrawing {
 public:
  FabricDrawing(uint64_t seed, std::string_view profile) : rng_{seed, {7}}, case_{.seed = seed} {
    constexpr std::array<size_t, 5> kProfileOfSeed{0, 2, 1, 2, 1};
    const std::string_view name =
        profile.empty() ? kProfiles.at(kProfileOfSeed.at(seed % 5)) : profile;
    profile_ = quiet_plan(name).profile;
    nic_.set_text("profile", name);
    // In NIC cycles, each of which costs in proportion to the lanes' width.
    const uint64_t usual = narrow() ? 70'000 : profile_.ports == 1 ? 60'000 : 36'000;
    budget_ = usual * rng_.pick({1, 1, 1, 1, 2, 2, 2, 5});
    odds_ = rng_.pick({3, 6, 12, 1000});
  }

  FabricCase draw(Models models) && {
    draw_shape();
    draw_host();
    draw_envelope();
    draw_traffic();
    draw_queues(load());
    draw_windows(load());
    draw_timers(load());
    draw_nscc(load());
    fit_budget();
    if (rng_.one_in(2)) draw_faults(load());
    draw_limits(load());
    draw_give_up(load());
    draw_headers_and_classes();
    draw_models(models);
    write();
    return case_;
  }

 private:
  void draw_models(Models models) {
    if (models == Models::kRtl) return;
    std::vector<uint32_t> rtl_hosts = active_hosts(load());
    std::erase_if(rtl_hosts,
                  [&](uint32_t host) { return draws_fast_model(models, case_.seed, host); });
    nic_.set_text("model", "fast");
    if (!rtl_hosts.empty()) nic_.set("rtl_hosts", fmt::format("[{}]", fmt::join(rtl_hosts, ", ")));
  }

  [[nodiscard]] bool narrow() const { return profile_.lane_bytes < 64; }
  /// Whether a key leaves its default.
  bool varies() { return rng_.one_in(odds_); }
  /// From `least` to `most` per cent of `time`.
  Time part_of(Time time, uint32_t least, uint32_t most) {
    return std::max(time / 100 * rng_.between<Time>(least, most), limits::kTick);
  }

  void write() {
    case_.toml = fmt::format("seed = {}\n", case_.seed);
    for (const Table* table : {&nic_, &host_, &fabric_, &transport_}) case_.toml += table->text();
    if (!matrix_.empty()) {
      case_.toml += matrix_keys_.text();
      case_.matrix = matrix_header_;
      for (const MatrixLine& line : matrix_) {
        case_.matrix += fmt::format("{} size {} {}\n", line.ends, line.size, line.triggers);
      }
      case_.matrix += matrix_triggers_;
    }
    for (Traffic entry : traffic_) {
      entry.keys.set("size", entry.is_ring ? entry.size / 4 * 4 : entry.size);
      if (entry.count != 1) entry.keys.set("count", entry.count);
      case_.toml += entry.keys.text();
    }
    for (const Table& fault : faults_) case_.toml += fault.text();
  }

  Scenario load() {
    write();
    return case_.load();
  }

  void draw_shape() {
    FabricSettings& shape = shape_;
    if (profile_.ports > 1 && rng_.one_in(3))
      fabric_.set("planes", rng_.between(1, profile_.ports));
    if (rng_.one_in(2)) {
      shape.pods = rng_.pick({1, 1, 2, 3});
      shape.leaves = shape.pods * rng_.pick({1, 2, 3, 4, 8, 32});
      shape.hosts_per_leaf = rng_.pick({2, 4, 8, 64}) / (shape.leaves > 1 ? 2 : 1);
      shape.spines =
          shape.pods > 1 ? rng_.scaled(1, 16) : rng_.pick({1, 2, 3, 8, 34, 64, 256, 700});
      fabric_.set("leaves", shape.leaves);
      fabric_.set("hosts_per_leaf", shape.hosts_per_leaf);
      fabric_.set("spines", shape.spines);
    }
    if (shape.pods > 1) fabric_.set("pods", shape.pods);
    if (shape.pods > 1 && rng_.one_in(2)) fabric_.set("cores", shape.spines * rng_.scaled(1, 8));
    if (varies()) {
      const Time longest = rng_.pick({2, 2, 2, 2, 50, 900}) * kMicrosecond;
      fabric_.set_time("link_latency", part_of(longest, 1, 100));
    }
    if (varies()) fabric_.set_time("switch_latency", part_of(kMicrosecond, 0, 100));
  }

  void draw_host() {
    if (varies()) host_.set("dma_latency", rng_.pick({0, 100, 250, 1000, 2000}));
    if (varies()) host_.set("stall", rng_.pick({0.05, 0.3, 0.6, 0.85}));
  }

  void draw_envelope() {
    const std::string_view routing =
        rng_.pick({"srv6", "srv6", "srv6", "srv6-srh", "structured", "ecmp"});
    if (routing != "srv6") transport_.set_text("routing", routing);
    if (routing != "structured" && varies()) transport_.set("ip_version", 4);
    if (rng_.one_in(3)) mtu_ = 256U << rng_.pick({0, 0, 1, 2, 3});
    if (mtu_ != TransportSettings{}.mtu) transport_.set("mtu", mtu_);
    if (varies()) transport_.set("paths", rng_.scaled(1, 256));
    if (varies()) transport_.set("first_psn", limits::kNsccWindow - rng_.scaled(0, 2000));
    if (varies()) transport_.set("udp_port", rng_.between(1, 0xFFFF));
    if (varies()) transport_.set("swap_entropy", true);
    if (varies()) transport_.set("nack_beyond_window", true);
    if (varies()) transport_.set("dynamic_mpr", false);
    if (varies()) transport_.set("sack_bytes", rng_.pick({0, 1024, 4096, 64 << 10, 1 << 20}));
    if (varies() && rng_.one_in(2)) transport_.set("timestamps", false);
    if (varies()) transport_.set_text("congestion", "none");
  }

  /// Distinct hosts, often close enough to share links.
  std::vector<uint32_t> draw_hosts(uint32_t wanted) {
    const uint32_t count = std::min(wanted, shape_.hosts());
    const uint32_t span = rng_.one_in(2) ? shape_.hosts() : rng_.scaled(count, shape_.hosts());
    std::vector<uint32_t> hosts;
    while (hosts.size() < count) {
      const uint32_t host = rng_.between(0, span - 1);
      if (std::ranges::count(hosts, host) == 0) hosts.push_back(host);
    }
    return hosts;
  }

  void draw_traffic() {
    // Bring-up may take about a third of the budget.
    const auto affordable =
        static_cast<uint32_t>(std::clamp<uint64_t>(budget_ / (narrow() ? 10'000 : 16'000), 3, 16));
    const std::vector<uint32_t> hosts = draw_hosts(rng_.between(2, affordable));
    const uint32_t entries = rng_.pick({1, 1, 1, 2, 3});
    const auto most_qps = static_cast<uint32_t>(std::min<uint64_t>(profile_.qps, budget_ / 2000));
    const Time first_start = rng_.one_in(12) ? 8380 * kMicrosecond : 0;  // 16-bit times wrap.
    for (uint32_t entry = 0; entry < entries; ++entry) {
      const Time start = first_start + (entry == 0 ? 0 : part_of(3000 * profile_.cycle(), 0, 100));
      const uint32_t qps = most_qps / entries;
      const std::vector<uint32_t> members{
          hosts.begin(), hosts.begin() + std::min<ptrdiff_t>(std::ssize(hosts), qps + 1)};
      if (entry == 0 && rng_.one_in(12)) {
        draw_matrix(members, start);
      } else {
        draw_entry(members, qps, start);
      }
    }
  }

  uint64_t draw_size() {
    const auto small = rng_.scaled<uint64_t>(0, 200);
    return rng_.pick<uint64_t>({small, small, rng_.between(1, 200), rng_.between(1, 2 * mtu_),
                                mtu_ * rng_.scaled(1, 8), rng_.between(1, 256 << 10), 4 << 20});
  }

  /// No host gets more than `qps` QPs.
  void draw_entry(const std::vector<uint32_t>& hosts, uint32_t qps, Time start) {
    Traffic& entry = traffic_.emplace_back(Traffic{.size = draw_size()});
    Table& keys = entry.keys;
    const std::string_view pattern =
        rng_.pick({"write", "write", "write", "incast", "incast", "incast", "incast", "permutation",
                   "all-to-all", "ring-allreduce"});
    keys.set_text("pattern", pattern);
    if (pattern == "write") {
      const size_t src = rng_.below(hosts.size());
      keys.set("src", hosts[src]);
      keys.set("dst", hosts[(src + rng_.between(1, hosts.size() - 1)) % hosts.size()]);
    } else {
      keys.set("hosts", fmt::format("[{}]", fmt::join(hosts, ", ")));
    }
    if (start != 0) keys.set_time("start", start);
    entry.is_ring = pattern == "ring-allreduce";
    if (entry.is_ring) return;

    entry.count = std::clamp<uint64_t>((4 << 20) / (entry.size + 1), 1, rng_.between(1, 8000));
    if (rng_.one_in(3)) keys.set("immediate", true);
    if (pattern == "all-to-all") {
      if (rng_.one_in(2)) keys.set("open", rng_.between(1, hosts.size() - 1));
      return;
    }
    const size_t flows = pattern == "incast" ? hosts.size() - 1 : 2;
    const size_t most = std::max<size_t>(qps / flows, 1);
    if (rng_.one_in(2)) keys.set("qps", rng_.one_in(2) ? most : rng_.scaled(1, most));
    draw_requests(entry);
  }

  void draw_requests(Traffic& entry) {
    Table& keys = entry.keys;
    const uint32_t depth = rng_.one_in(3) ? rng_.scaled(1, 4096) : Flow{}.depth;
    if (depth != Flow{}.depth) keys.set("depth", depth);
    if (varies()) keys.set("signal_every", rng_.scaled(1, depth));
    if (entry.size <= limits::kInlineBytes && rng_.one_in(3)) {
      keys.set("inline", true);
    } else if (varies()) {
      keys.set("gather", rng_.between(2, limits::kGatherEntries));
    }
    if (varies()) keys.set("src_offset", kPage - rng_.scaled(1, kPage));
    if (varies()) keys.set("dst_offset", kPage - rng_.scaled(1, kPage));
  }

  /// Phases of flows, each of which waits for all of the one before.
  void draw_matrix(const std::vector<uint32_t>& hosts, Time start) {
    const uint32_t phases = rng_.between(1, 4);
    for (uint32_t phase = 0; phase < phases; ++phase) {
      const uint32_t flows = rng_.scaled(1, 12);
      for (uint32_t flow = 0; flow < flows; ++flow) {
        const size_t src = rng_.below(hosts.size());
        const size_t dst = (src + rng_.between(1, hosts.size() - 1)) % hosts.size();
        std::string triggers = phase == 0 ? "start 0" : fmt::format("trigger {}", phase);
        if (phase + 1 < phases) {
          triggers += fmt::format(" {}_done_trigger {}", rng_.pick({"send", "recv"}), phase + 1);
        }
        matrix_.push_back({fmt::format("{}->{}", src, dst), draw_size() + 1, triggers});
      }
      if (phase + 1 == phases) break;
      matrix_triggers_ += fmt::format("trigger id {} barrier count {}\n", phase + 1, flows);
    }
    matrix_header_ = fmt::format("Nodes {}\nConnections {}\nTriggers {}\n", hosts.size(),
                                 matrix_.size(), phases - 1);
    matrix_keys_.set_text("pattern", "matrix");
    matrix_keys_.set_text("file", case_.file_name() + ".cm");
    matrix_keys_.set("hosts", fmt::format("[{}]", fmt::join(hosts, ", ")));
    if (start != 0) matrix_keys_.set_time("start", start);
  }

  void draw_queues(const Scenario& scenario) {
    const uint64_t frame = write_frame_bytes(scenario.transport, mtu_, true);
    uint64_t queue = scenario.fabric.queue_bytes;
    if (varies()) {
      queue = std::max(frame, queue * rng_.pick({1, 2, 4, 16, 64}) / 8);
      fabric_.set("queue", queue);
    }
    if (varies()) {
      fabric_.set("priority_queue", std::max<uint64_t>(queue * rng_.scaled(1, 32) / 4, 4096));
    }
    if (varies()) {
      const auto upper = rng_.between<uint64_t>(queue / 4, queue);
      fabric_.set("ecn", fmt::format("[{}, {}]", rng_.between(upper / 8, upper), upper));
    }
    if (varies()) fabric_.set("ecn_last_hop", true);
    if (varies()) {
      fabric_.set("trimming", false);
    } else if (varies()) {
      fabric_.set("trim_size", rng_.pick({60, 146, 200, 256, 256, 1024}));
    }
  }

  void draw_windows(const Scenario& scenario) {
    const TransportSettings& transport = scenario.transport;
    if (varies()) {
      transport_.set("window",
                     limits::kMinWindow * rng_.scaled(1, transport.window / limits::kMinWindow));
    }
    if (varies()) transport_.set("max_wimm", rng_.scaled(1, transport.max_wimm));
    if (varies()) {
      const uint64_t most =
          std::min<uint64_t>(2 * transport.congestion_window, limits::kNsccWindow);
      transport_.set("congestion_window", rng_.scaled(full_frame_bytes(transport), most));
    }
  }

  // Times stay near their defaults or above them: a timer shorter than the path is the user's
  // fault.
  void draw_timers(const Scenario& scenario) {
    const TransportSettings& transport = scenario.transport;
    const auto set_time = [&](std::string_view key, Time time) {
      constexpr Time kLongest = 4 * kMillisecond;
      if (varies() && time < kLongest) transport_.set_time(key, time);
    };
    if (varies()) {
      transport_.set_time("timeout",
                          rng_.one_in(2) ? kSecond : transport.timeout() * rng_.pick({2, 8}));
    }
    set_time("fast_loss", part_of(transport.fast_loss, 75, 300));
    if (transport.timestamps && varies() && rng_.one_in(2)) {
      transport_.set_text("reorder", "off");
    } else if (transport.timestamps) {
      set_time("reorder", part_of(scenario.base_rtt, 75, 200));
    }
    set_time("calm", part_of(scenario.base_rtt, 0, 150));
    set_time("probe_interval", part_of(scenario.base_rtt, 125, 400));
    if (varies()) transport_.set("ecn_step", rng_.between(0, 15));
  }

  void draw_nscc(const Scenario& scenario) {
    if (!scenario.transport.nscc) return;
    if (varies()) {
      const uint32_t most = std::min(scenario.transport.congestion_window, limits::kNsccWindow);
      transport_.set("first_window", rng_.scaled(1, most));
    }
    if (!rng_.one_in(4)) return;
    const auto set_time = [&](std::string_view key, uint32_t least, uint32_t most) {
      const Time time = part_of(scenario.base_rtt, least, most);
      if (varies() && time < 8 * kMillisecond) transport_.set_time(key, time);
    };
    set_time("target_delay", 60, 200);
    set_time("no_delay", 10, 30);
    set_time("adjust_period_threshold", 25, 200);
    set_time("qa_threshold", 300, 800);
    if (varies()) transport_.set("fi", mtu_ * rng_.between(1, 20));
    if (varies()) transport_.set("eta", mtu_ * rng_.between(1, 8) / 16);
    if (varies()) transport_.set("alpha_scale", rng_.between(1, 16));
    if (varies()) transport_.set("fi_scale", rng_.pick({0.5, 2.0, 4.0}));
    if (varies()) transport_.set("gamma", rng_.pick({0.25, 0.5, 1.0}));
    if (varies()) transport_.set("max_md_jump", rng_.pick({0.25, 0.75}));
    if (varies()) transport_.set("adjust_bytes_threshold", mtu_ * rng_.between(0, 16));
    if (varies()) transport_.set("qa_gate", rng_.between(1, 6));
    if (varies()) transport_.set("disable_qa", true);
  }

  /// Cuts the traffic until the run is cheap enough, or there is no more to cut.
  void fit_budget() {
    constexpr uint64_t kLeastCount = 4;
    for (bool was_cut = true; was_cut && estimate_nic_cycles(load()) > budget_;) {
      was_cut = false;
      const auto cut = [&](uint64_t& amount, uint64_t least) {
        if (amount <= least) return false;
        amount = std::max(amount * 2 / 3, least);
        return was_cut = true;
      };
      for (Traffic& entry : traffic_) {
        if (!cut(entry.count, kLeastCount)) cut(entry.size, 2 * mtu_ + 1);
      }
      for (MatrixLine& line : matrix_) cut(line.size, mtu_);
    }
  }

  /// Of one plane or all, and on the way of some flow. True if it leaves every QP another path.
  bool draw_place(Table& fault, const Scenario& scenario) {
    const FabricSettings& fabric = scenario.fabric;
    const TransportSettings& transport = scenario.transport;
    const Flow& flow = scenario.flows[rng_.below(scenario.flows.size())];
    const uint32_t host = rng_.pick({flow.src, flow.dst});
    const uint32_t leaf = fabric.leaf_of(host);
    const uint32_t uplink = rng_.between(0, fabric.uplinks() - 1);
    const uint32_t spine = fabric.spine_on(uplink, fabric.pod_of(leaf));

    const bool one_plane = fabric.planes > 1 && rng_.one_in(2);
    if (one_plane) fault.set("plane", rng_.between(0, fabric.planes - 1));
    const bool other_planes = one_plane && transport.paths >= fabric.planes;
    switch (rng_.below(fabric.pods > 1 ? 8 : 6)) {
      case 0:
        if (!one_plane) fault.set("host", host);
        return other_planes;
      case 1:
        fault.set("host", host);
        return other_planes;
      case 2:
        fault.set("leaf", leaf);
        return other_planes;
      case 3:
      case 4:
        fault.set("leaf", leaf);
        [[fallthrough]];
      case 5:
        fault.set("spine", spine);
        break;
      case 6:
        fault.set("spine", spine);
        [[fallthrough]];
      default:
        fault.set("core", uplink);
    }
    // Neighbouring uplinks cross different spines, but hashes need many tries to be sure of it.
    const uint32_t needed = transport.routing == RoutingMode::kEcmp ? 32 : 4;
    return other_planes || (fabric.spines > 1 && transport.paths / fabric.planes >= needed);
  }

  void draw_faults(const Scenario& scenario) {
    const Time start = std::ranges::min(scenario.flows, {}, &Flow::start).start;
    const Time length = attainable_time(scenario, 0);
    std::set<std::string_view> kinds;
    bool has_lasting_outage = false;
    bool has_flap = false;
    for (uint32_t left = rng_.pick({1, 1, 1, 2, 3}); left > 0; --left) {
      const std::string_view kind =
          rng_.pick({"blackhole", "blackhole", "down", "down", "loss", "loss", "corrupt", "slow"});
      const bool is_outage = kind == "blackhole" || kind == "down";
      if (!kinds.insert(kind).second && !is_outage) continue;
      Table& fault = faults_.emplace_back("[[fault]]");
      fault.set_text("kind", kind);
      if (kind == "slow") fault.set("factor", rng_.pick({0.1, 0.25, 0.5}));
      if (kind == "loss" || kind == "corrupt")
        fault.set("rate", rng_.pick({0.001, 0.01, 0.03, 0.1}));
      const bool leaves_a_path = draw_place(fault, scenario);

      const Time at = start + (rng_.one_in(3) ? 0 : part_of(length, 0, 70));
      if (at != 0) fault.set_time("at", at);
      const bool may_last = !is_outage || (leaves_a_path && !has_lasting_outage);
      if (may_last && !rng_.one_in(3)) {
        has_lasting_outage |= is_outage;
        continue;
      }
      const Time outage = scenario.base_rtt * rng_.scaled<Time>(1, 120) / 4 + kMicrosecond;
      fault.set_time("until", at + outage);
      // Between its outages a flapping link is up for some round trips.
      if (!has_flap && rng_.one_in(3)) {
        fault.set_time("every",
                       outage + part_of(outage, 50, 300) + 3 * scenario.transport.fast_loss);
        has_flap = true;
      }
    }
    if (scenario.transport.routing == RoutingMode::kEcmp && varies()) {
      fabric_.set_time("convergence", part_of(scenario.base_rtt, 0, 1000));
    }
    // Without blame a dead path keeps its share of the packets.
    if (!has_lasting_outage && varies()) transport_.set("blame", false);
    if (!has_lasting_outage && varies()) transport_.set("min_active", rng_.scaled(1, 256));
  }

  void draw_limits(const Scenario& scenario) {
    // Every resend counts, so only a few QPs on a sound fabric are sure to keep within a limit.
    uint32_t qps = 0;
    for (const Flow& flow : scenario.flows) qps += flow.qps;
    if (faults_.empty() && qps <= 4 && varies()) transport_.set("retries", rng_.between(15, 31));
  }

  // Only a host that is cut off for good may make a QP give up.
  void draw_give_up(const Scenario& scenario) {
    const bool flows_wait = !scenario.triggers.empty() || !scenario.rings.empty();
    const bool cuts_off = !flows_wait && rng_.one_in(12);
    const Time length = attainable_time(scenario);
    if (cuts_off || varies()) {
      transport_.set_time("give_up", std::min(part_of(length, 400, 1600), limits::kTime));
    } else if (varies()) {
      transport_.set_text("give_up", "never");
    }
    if (!cuts_off) return;
    const Flow& flow = scenario.flows[rng_.below(scenario.flows.size())];
    case_.dead_host = rng_.pick({flow.src, flow.dst});
    Table& fault = faults_.emplace_back("[[fault]]");
    fault.set_text("kind", rng_.pick({"blackhole", "down"}));
    fault.set("host", *case_.dead_host);
    fault.set_time("at", flow.start + part_of(attainable_time(scenario, 0), 0, 50));
  }

  void draw_headers_and_classes() {
    if (varies()) fabric_.set("trimmed_share", rng_.pick({0.05, 0.25, 0.5}));
    if (varies()) transport_.set("hop_limit", rng_.pick({6, 7, 255}));
    if (varies()) transport_.set("ports_from_one", false);
    if (varies()) transport_.set("swap_pdcids", true);
    if (varies()) transport_.set("control_pkey", rng_.between(1, 0xFFFF));
    if (varies()) transport_.set("send_control_pkey", true);
    if (!varies()) return;
    // An odd step keeps them all apart.
    const uint32_t step = 2 * rng_.between(0, 31) + 1;
    uint32_t dscp = rng_.between(0, 63);
    for (const char* name :
         {"no_trim", "trimmable", "resend", "control", "trimmed", "trimmed_last_hop"}) {
      dscp = (dscp + step) % 64;
      transport_.set(fmt::format("dscp_{}", name), dscp);
    }
  }

  Rng rng_;
  FabricCase case_;
  Profile profile_;
  uint64_t budget_ = 0;
  uint64_t odds_ = 1;
  FabricSettings shape_;
  uint32_t mtu_ = TransportSettings{}.mtu;

  Table nic_{"[nic]"};
  Table host_{"[host]"};
  Table fabric_{"[fabric]"};
  Table transport_{"[transport]"};
  std::vector<Traffic> traffic_;
  std::vector<Table> faults_;
  Table matrix_keys_{"[[traffic]]"};
  std::string matrix_header_;
  std::vector<MatrixLine> matrix_;
  std::string matrix_triggers_;
};

}  // namespace

FabricCase draw_fabric_case(uint64_t seed, std::string_view profile, Models models) {
  return FabricDrawing{seed, profile}.draw(models);
}

}  // namespace mrc::sim::trial
