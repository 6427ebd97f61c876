#include "sim/report/page/recorder.hpp"

#include <algorithm>
#include <utility>

#include "sim/job/job.hpp"
#include "sim/report/page/sender_watch.hpp"
#include "sim/wire/codec.hpp"

namespace mrc::sim {
namespace {

/// A run that may use more links than this keeps fewer points for each.
constexpr std::uint64_t kDetailedLinks = 32'768;
constexpr std::uint32_t kCoarsePoints = Series::kPoints / 8;

/// The sending and the receiving host of each flow, and of each job's channel over the fabric.
std::vector<std::pair<std::uint32_t, std::uint32_t>> sending_pairs(const Scenario& scenario) {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> pairs;
  pairs.reserve(scenario.flows.size());
  for (const Flow& flow : scenario.flows) pairs.emplace_back(flow.src, flow.dst);
  for (const auto& job : scenario.jobs) {
    const std::vector<std::uint32_t>& hosts = job->settings.hosts;
    for (const Channel& channel : job->channels) {
      if (!channel.in_node) pairs.emplace_back(hosts[channel.from], hosts[channel.to]);
    }
  }
  return pairs;
}

std::uint32_t points_for_links(const Scenario& scenario) {
  const FabricSettings& fabric = scenario.fabric;
  const std::uint64_t cables = std::uint64_t{fabric.hosts()} + fabric.leaves * fabric.spines +
                               (fabric.pods > 1 ? fabric.pods * fabric.cores : 0);
  const std::uint64_t of_flows =
      sending_pairs(scenario).size() * (4 * scenario.transport.paths + 2 * fabric.planes);
  const std::uint64_t links = 2 * std::min(cables * fabric.planes, of_flows);
  return links <= kDetailedLinks ? Series::kPoints : kCoarsePoints;
}

}  // namespace

class Recorder::LinkRecorder final : public LinkObserver {
 public:
  LinkRecorder(const LinkEnds& ends, std::uint32_t mbps, std::uint32_t points)
      : record_{ends}, mbps_{mbps} {
    for (Series* series : {&record_.wire_bytes, &record_.queue_bytes, &record_.swallowed}) {
      series->most_points = points;
    }
  }

  void carried(Time last_bit, std::uint64_t frame_bytes, bool arrives) override {
    if (arrives) {
      record_.wire_bytes.add_over(last_bit - wire_time(frame_bytes, mbps_), last_bit,
                                  frame_bytes + kWireOverheadBytes);
    } else {
      record_.swallowed.add(last_bit, 1);
    }
  }
  // A queue drains no faster than its link, which gives its depth until the next arrival.
  void queued(Time now, std::uint64_t bytes) override {
    Series& depth = record_.queue_bytes;
    const Time empty = now + wire_time(bytes, mbps_);
    depth.reach(empty);
    depth.add(now, bytes);
    for (Time time = (now / depth.interval + 1) * depth.interval; time < empty;
         time += depth.interval) {
      depth.add(time, std::min<std::uint64_t>(bytes, (empty - time) * mbps_ / 8'000'000));
    }
  }
  void overflowed(bool trimmed) override { ++(trimmed ? record_.trimmed : record_.dropped); }

  [[nodiscard]] const LinkRecord& record() const { return record_; }

 private:
  LinkRecord record_;
  std::uint32_t mbps_;
};

class Recorder::HostRecorder final : public HostObserver {
 public:
  HostRecorder(const Scenario& scenario, std::set<std::uint32_t> peers_to_follow)
      : scenario_{&scenario}, peers_to_follow_{std::move(peers_to_follow)} {
    record_.goodput_bytes.resize(scenario.fabric.planes);
  }

  void sent(std::uint32_t port, Time last_bit, std::span<const std::uint8_t> frame) override {
    const wire::Packet packet = decode(frame);
    const wire::Opcode opcode = packet.bth.opcode;
    if (packet.outcome != wire::Outcome::kOk) return;
    if (!wire::is_write(opcode) && opcode != wire::Opcode::kProbe) return;
    const Key key = key_of(packet.ip.dst, packet.bth.dqp);
    auto sender = senders_.find(key);
    if (sender == senders_.end()) {
      const bool followed = peers_to_follow_.erase(key.first) != 0;
      sender = senders_.try_emplace(key, *scenario_, key.first, followed, record_).first;
    }
    sender->second.sent(port, last_bit, packet);
  }

  void received(std::uint32_t port, Time last_bit, std::span<const std::uint8_t> frame,
                bool fresh) override {
    const wire::Packet packet = decode(frame);
    if (packet.outcome != wire::Outcome::kOk) return;
    if (fresh) {
      const Time first_bit = last_bit - wire_time(frame.size(), scenario_->profile.port_mbps);
      record_.goodput_bytes.at(port).add_over(first_bit, last_bit, packet.payload.size());
    } else if (packet.bth.opcode == wire::Opcode::kSack) {
      const auto sender = senders_.find(key_of(packet.ip.src, responder_of(packet.seth)));
      if (sender != senders_.end()) sender->second.sacked(last_bit, packet.seth);
    } else if (packet.bth.opcode == wire::Opcode::kNack) {
      const auto sender = senders_.find(key_of(packet.ip.src, responder_of(packet.neth)));
      if (sender != senders_.end()) sender->second.nacked(last_bit, packet.neth);
    }
  }

  [[nodiscard]] HostRecord record() const {
    HostRecord record = record_;
    for (const auto& [key, sender] : senders_) sender.report(record);
    return record;
  }

 private:
  /// The peer, and as much of its QP's number as feedback carries.
  using Key = std::pair<std::uint32_t, std::uint16_t>;

  [[nodiscard]] Key key_of(const IpAddress& peer, std::uint32_t qpn) const {
    return {host_with(scenario_->fabric, peer).value_or(UINT32_MAX),
            static_cast<std::uint16_t>(qpn)};
  }
  [[nodiscard]] std::uint16_t responder_of(const auto& feedback) const {
    return scenario_->transport.swap_pdcids ? feedback.spdcid : feedback.dpdcid;
  }
  [[nodiscard]] wire::Packet decode(wire::ByteView frame) const {
    const TransportSettings& transport = scenario_->transport;
    return wire::decode(frame, {.udp_port = transport.udp_port,
                                .trimmed_dscp = transport.dscp.trimmed,
                                .trimmed_last_hop_dscp = transport.dscp.trimmed_last_hop});
  }

  const Scenario* scenario_;
  std::set<std::uint32_t> peers_to_follow_;
  HostRecord record_;
  std::map<Key, SenderWatch> senders_;
};

Recorder::Recorder(const Scenario& scenario)
    : scenario_{&scenario}, link_points_{points_for_links(scenario)} {
  const auto pairs = sending_pairs(scenario);
  const std::size_t count = std::min(pairs.size(), kFollowedPairs);
  for (std::size_t i = 0; i < count; ++i) {
    const auto [src, dst] = pairs[i * pairs.size() / count];
    followed_peers_[src].insert(dst);
  }
}

Recorder::~Recorder() = default;

LinkObserver& Recorder::link(const LinkEnds& ends) {
  const std::scoped_lock lock{mutex_};
  std::unique_ptr<LinkRecorder>& link = links_[ends.id()];
  if (!link)
    link = std::make_unique<LinkRecorder>(ends, scenario_->profile.port_mbps, link_points_);
  return *link;
}

HostObserver& Recorder::host(std::uint32_t index) {
  const std::scoped_lock lock{mutex_};
  std::unique_ptr<HostRecorder>& host = hosts_[index];
  if (!host) host = std::make_unique<HostRecorder>(*scenario_, followed_peers_[index]);
  return *host;
}

Records Recorder::records() const {
  Records records = merged_;
  for (const auto& [id, link] : links_) records.links.emplace(id, link->record());
  for (const auto& [index, host] : hosts_) records.hosts.emplace(index, host->record());
  return records;
}

std::string Recorder::pack() const { return pack_records(records()); }

void Recorder::merge(std::string_view packed) {
  Records other = unpack_records(packed);
  merged_.links.merge(other.links);
  merged_.hosts.merge(other.hosts);
}

}  // namespace mrc::sim
