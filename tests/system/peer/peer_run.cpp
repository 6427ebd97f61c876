#include "tests/system/peer/peer_run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "sim/wire/codec.hpp"
#include "tests/system/peer/peer_link.hpp"

namespace mrc::sim::trial {
namespace {

constexpr uint32_t kNicHost = 0;
constexpr uint32_t kModelHost = 1;

Time longest_round_trip(const PeerPlan& plan) {
  Time trip = 0;
  for (const PeerConnection& each : plan.connections) trip = std::max(trip, plan.round_trip(each));
  return trip;
}

/// The model's ports, and the network between them and the testbed's one NIC.
class PeerRun {
 public:
  PeerRun(Testbed& bed, const PeerPlan& plan, PeerTap tap)
      : bed_{&bed},
        plan_{&plan},
        tap_{std::move(tap)},
        network_{plan.testbed, bed.tally()},
        rng_{plan.testbed.seed, {24}},
        port_free_(plan.testbed.planes) {}
  PeerRun(const PeerRun&) = delete;
  PeerRun& operator=(const PeerRun&) = delete;
  ~PeerRun() { bed_->halt(); }

  void run() {
    connect();
    const Time start = bed_->now();
    network_.begin_impairments(start);
    for (PeerLink& link : links_) link.start(start);

    const Time limit = start + time_limit(*plan_);
    while (!std::ranges::all_of(links_, &PeerLink::finished)) {
      if (bed_->now() >= limit) report_lateness(limit - start);
      step(limit);
    }
    bed_->tally()["ns taken"] += (bed_->now() - start) / kNanosecond;
    bed_->tally()["ns allowed"] += (limit - start) / kNanosecond;

    // Late copies must do no harm.
    const Time end = std::max(bed_->now(), start + 2 * plan_->calm_from);
    for (const Time rest = end + 3 * longest_round_trip(*plan_); bed_->now() < rest;) step(rest);
    for (PeerLink& link : links_) link.check_end();
    bed_->throw_if_failed();
  }

 private:
  void connect() {
    bed_->on_sent = [this](uint32_t, const wire::Packet& packet) {
      sent_by_nic(packet);
      return Testbed::Verdict{.carry = false};
    };
    for (size_t index = 0; index < plan_->connections.size(); ++index) {
      links_.emplace_back(*bed_, *plan_, index, [this, index](wire::Packet packet) {
        return send_from_model(plan_->connections[index], std::move(packet));
      });
    }
  }

  void step(Time limit) {
    for (PeerLink& link : links_) link.step();
    if (std::ranges::all_of(links_, &PeerLink::finished) && !std::exchange(finished_, true)) return;
    Time next = std::min(limit, network_.next_arrival());
    for (const PeerLink& link : links_) next = std::min(next, link.next_event());
    bed_->advance(next);
    while (network_.next_arrival() <= bed_->now()) {
      Flight flight = network_.take();
      if (flight.host == kNicHost) {
        bed_->network().deliver(std::move(flight), bed_->now());
      } else {
        arrive_at_model(flight);
      }
    }
  }

  void report_lateness(Time allowed) {
    std::string text = fmt::format("not finished after {} ns, with an ideal of {} ns",
                                   allowed / kNanosecond, plan_->ideal() / kNanosecond);
    for (const PeerLink& link : links_) {
      if (!link.finished()) text += "\n  " + link.progress();
    }
    bed_->fail(text);
    bed_->throw_if_failed();
  }

  PeerLink* link_for(const wire::Packet& packet) {
    const auto found = std::ranges::find(links_, packet.bth.dqp, &PeerLink::model_qpn);
    return found == links_.end() ? nullptr : &*found;
  }

  void sent_by_nic(wire::Packet packet) {
    if (PeerLink* link = link_for(packet)) link->on_sent(packet);
    if (tap_ && !tap_(true, packet, bed_->now())) return;
    const uint32_t port = packet.eth.src.back();
    wire::Bytes frame = wire::encode(packet);
    const Time last_bit = bed_->now() + wire_time(frame.size(), plan_->testbed.wire_mbps);
    network_.carry(packet, std::move(frame), port, last_bit);
  }

  void arrive_at_model(const Flight& flight) {
    wire::Packet packet = wire::decode(flight.frame);
    using enum wire::Outcome;
    if (packet.outcome != kOk && packet.outcome != kTrimmed && packet.outcome != kInTransit) return;
    // The testbed's network has no switch to finish a route.
    if (packet.outcome == kInTransit) packet.outcome = is_trimmed(packet) ? kTrimmed : kOk;
    if (packet.bth.opcode == wire::Opcode::kEndpointRequest) {
      if (packet.outcome == kOk) answer_endpoint_request(packet, flight.port);
    } else if (PeerLink* link = link_for(packet)) {
      link->on_arrival(packet);
    }
  }

  static bool is_trimmed(const wire::Packet& packet) {
    constexpr wire::CodePoints kDscp;
    const uint8_t dscp = packet.outermost().dscp;
    return dscp == kDscp.trimmed || dscp == kDscp.trimmed_last_hop;
  }

  void answer_endpoint_request(const wire::Packet& request, uint32_t port) {
    wire::Packet response = wire::endpoint_response(request);
    response.udp.sport = rng_.between<uint16_t>(0, 0xFFFF);
    transmit(std::move(response), port);
  }

  Time send_from_model(const PeerConnection& connection, wire::Packet packet) {
    constexpr uint16_t kFullMember = 0x8000;
    const FrameLiberties& frames = connection.frames;
    packet.bth.pkey = connection.terms.pkey ^ (frames.limited_member ? kFullMember : 0);
    packet.udp.sport = frames.source_port.value_or(rng_.between<uint16_t>(0, 0xFFFF));
    packet.ip.flow_label = frames.source_port || connection.ipv4 ? 0 : rng_.between(0, 0xF'FFFF);
    packet.eth.vlan = frames.vlan;
    if (packet.outer) packet.outer->dscp = packet.ip.dscp;
    return transmit(std::move(packet),
                    frames.port.value_or(rng_.between(0, plan_->testbed.planes - 1)));
  }

  Time transmit(wire::Packet packet, uint32_t port) {
    const Time start = std::max(port_free_[port], bed_->now());
    if (tap_ && !tap_(false, packet, start)) return start;
    wire::Bytes frame = wire::encode(packet);
    port_free_[port] = start + wire_time(frame.size(), plan_->testbed.wire_mbps);
    network_.carry(packet, std::move(frame), port, port_free_[port]);
    return start;
  }

  Testbed* bed_;
  const PeerPlan* plan_;
  PeerTap tap_;
  Network network_;
  Rng rng_;
  std::vector<Time> port_free_;
  std::deque<PeerLink> links_;
  bool finished_ = false;
};

}  // namespace

// Resends back off, so the wait that spans the end of the trouble may be as long as the trouble.
Time time_limit(const PeerPlan& plan) {
  const Time trip = longest_round_trip(plan);
  Time limit = 3 * plan.ideal() + 4 * trip;
  if (plan.calm_from != 0) limit += 3 * plan.calm_from + 40 * trip;
  for (const PeerConnection& connection : plan.connections) {
    if (connection.from_nic.bad_key &&
        connection.responder.after_failure == AfterFailure::kSilence) {
      limit += 2 * connection.terms.give_up.count() * kNanosecond;
    }
  }
  return limit;
}

Outcome run_plan(const PeerPlan& plan, const std::optional<std::filesystem::path>& waveform,
                 const PeerTap& tap) {
  Plan nic_alone = plan.testbed;
  nic_alone.hosts.resize(kModelHost);
  Testbed bed{nic_alone, waveform};
  Outcome outcome;
  try {
    bed.boot();
    PeerRun{bed, plan, tap}.run();
  } catch (const std::runtime_error& error) {
    outcome.failure = error.what();
  }
  outcome.tally = bed.tally();
  outcome.cycles = bed.cycles();
  return outcome;
}

std::string repeat_command(const PeerPlan& plan) {
  return fmt::format("scripts/soak --peer {} --profile {} --models {}", plan.testbed.seed,
                     plan.testbed.profile.name, name_of(plan.testbed.models));
}

}  // namespace mrc::sim::trial
