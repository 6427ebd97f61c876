// The fabric's, the hosts' and the transport's keys of a random scenario.
#include <algorithm>

#include "sim/scenario/timing.hpp"
#include "tests/system/liveness/fabric_drawing.hpp"

namespace mrc::sim::trial {

void FabricDrawing::draw_shape() {
  FabricSettings& shape = shape_;
  if (profile_.ports > 1 && rng_.one_in(3)) fabric_.set("planes", rng_.between(1, profile_.ports));
  if (rng_.one_in(2)) {
    shape.pods = rng_.pick({1, 1, 2, 3});
    shape.leaves = shape.pods * rng_.pick({1, 2, 3, 4, 8, 32});
    shape.hosts_per_leaf = rng_.pick({2, 4, 8, 64}) / (shape.leaves > 1 ? 2 : 1);
    shape.spines = shape.pods > 1 ? rng_.scaled(1, 16) : rng_.pick({1, 2, 3, 8, 34, 64, 256, 700});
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

void FabricDrawing::draw_host() {
  if (varies()) host_.set("dma_latency", rng_.pick({0, 100, 250, 1000, 2000}));
  if (varies()) host_.set("stall", rng_.pick({0.05, 0.3, 0.6, 0.85}));
}

void FabricDrawing::draw_envelope() {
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

void FabricDrawing::draw_queues(const Scenario& scenario) {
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

void FabricDrawing::draw_windows(const Scenario& scenario) {
  const TransportSettings& transport = scenario.transport;
  if (varies()) {
    transport_.set("window",
                   limits::kMinWindow * rng_.scaled(1, transport.window / limits::kMinWindow));
  }
  if (varies()) transport_.set("max_wimm", rng_.scaled(1, transport.max_wimm));
  if (varies()) {
    const uint64_t most = std::min<uint64_t>(2 * transport.congestion_window, limits::kNsccWindow);
    transport_.set("congestion_window", rng_.scaled(full_frame_bytes(transport), most));
  }
}

// Times stay near their defaults or above them: a timer shorter than the path is the user's
// fault.
void FabricDrawing::draw_timers(const Scenario& scenario) {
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

void FabricDrawing::draw_nscc(const Scenario& scenario) {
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

void FabricDrawing::draw_headers_and_classes() {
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

}  // namespace mrc::sim::trial
