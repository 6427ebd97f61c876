#include "sim/report/bottleneck/nic_load.hpp"

#include <algorithm>
#include <cmath>

#include "sim/kernel/working_set.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/scenario/timing.hpp"

namespace mrc::sim {
namespace {

Time sum_between(const Series& series, Time from, Time until) {
  double sum = 0;
  for (std::size_t point = 0; point < series.values.size(); ++point) {
    const Time start = static_cast<Time>(point) * series.interval;
    const Time overlap = std::min(until, start + series.interval) - std::max(from, start);
    sum += static_cast<double>(series.values[point]) *
           static_cast<double>(std::max<Time>(overlap, 0)) / static_cast<double>(series.interval);
  }
  return std::llround(sum);
}

void keep_series_warm(const Series& series) {
  keep_warm(series);
  warm_next_turn(&series.values.back(), 6 * sizeof series.values.back());
}

}  // namespace

NicLoad::NicLoad(const Scenario& scenario)
    : scenario_{&scenario}, ports_(scenario.profile.ports), arriving_(scenario.profile.ports) {}

void NicLoad::sent(std::uint32_t port, Time last_bit, Time on_wire) {
  Port& totals = ports_.at(port);
  keep_warm(totals);
  const Time spacing = last_bit - std::exchange(totals.free_since, last_bit);
  const Time steady = kSlowestSteadyCycles * scenario_->fabric.planes * scenario_->profile.cycle();
  totals.busy += on_wire;
  (spacing <= steady ? totals.steady_idle : totals.paused) += std::max<Time>(spacing - on_wire, 0);
}

void NicLoad::received(std::uint32_t port, Time last_bit, Time on_wire) {
  arriving_.at(port).add_over(last_bit - on_wire, last_bit, on_wire);
  frames_arriving_.add(last_bit, 1);
  keep_series_warm(arriving_[port]);
  keep_series_warm(frames_arriving_);
}

void NicLoad::add_busy(Time now, std::string_view bus, bool writes, Time busy) {
  // The lanes' names differ in one letter, which is cheaper to look at than to call memcmp for.
  auto channel = std::ranges::find_if(channels_, [&](const Channel& each) {
    return each.writes == writes &&
           std::ranges::equal(each.bus, bus, [](char a, char b) { return a == b; });
  });
  if (channel == channels_.end()) {
    channel = channels_.insert(channel, {.bus = std::string{bus}, .writes = writes});
  }
  channel->busy += busy;
  warm_next_turn(channels_.data(), channels_.size() * sizeof(Channel));
  if (!writes) return;
  channel->busy_series.add(now, busy);
  keep_series_warm(channel->busy_series);
}

void NicLoad::burst(Time now, const DmaBurst& burst) {
  const HostSettings& host = scenario_->host;
  const Time busy = std::llround(static_cast<double>(burst.beats * scenario_->profile.cycle()) /
                                 (1 - host.stall));
  if (host.bus == HostBus::kIdeal || host.stall != 0)
    add_busy(now, burst.bus, burst.is_write, busy);
  if (host.bus != HostBus::kIdeal) {
    const Time on_link = pcie::link_time(host.bus, pcie::write_bytes(burst.address, burst.bytes));
    add_busy(now, "link", burst.is_write, on_link);
    if (!burst.is_write) add_busy(now, "reads", false, (host.dma_latency + on_link) / host.reads);
  }
  if (burst.is_write) return;
  // A NIC whose buffers are full asks again once a frame has left and made room.
  const Time frame =
      wire_time(full_frame_bytes(scenario_->transport), scenario_->profile.port_mbps);
  const Time asked = now - scenario_->host.dma_latency;
  if (asked > last_read_ends_ + 2 * frame + kNicPipelineCycles * scenario_->profile.cycle()) {
    reads_resumed_ = now;
  }
  last_read_ends_ = std::max(last_read_ends_, now + busy);
}

ReceiverEvidence NicLoad::as_receiver(const SenderEvidence& flow) const {
  const auto during = [&](const Series& series) {
    return sum_between(series, flow.start, flow.finish);
  };
  ReceiverEvidence evidence{.frames = static_cast<std::uint64_t>(during(frames_arriving_))};
  for (std::uint32_t port = 0; port < arriving_.size(); ++port) {
    if ((flow.ports >> port & 1) == 0) continue;
    evidence.link_busy = std::max(evidence.link_busy, during(arriving_[port]));
  }
  for (const Channel& channel : channels_) {
    evidence.bus_busy = std::max(evidence.bus_busy, during(channel.busy_series));
  }
  return evidence;
}

}  // namespace mrc::sim
