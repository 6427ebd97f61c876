#include "sim/workload/exchange.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/kernel/random.hpp"
#include "sim/run/outcome.hpp"

namespace mrc::sim {
namespace {

constexpr uint64_t kRingStream = 0x7269'6E67;  // "ring"

}  // namespace

Exchange::Exchange(Cluster& cluster, std::map<uint32_t, Application>& applications)
    : cluster_{&cluster},
      scenario_{&cluster.scenario()},
      applications_{&applications},
      state_{.plan = ExchangePlan{*scenario_}, .triggers = make_triggers()} {
  state_.sendings.resize(scenario_->flows.size());
  state_.landings.resize(scenario_->flows.size());
  for (auto& [host, application] : applications) {
    if (state_.plan.hosts.contains(host)) hosts_.try_emplace(host, application, state_);
  }
  for (const Flow& flow : scenario_->flows) {
    ExchangeHost* sender = at(flow.src);
    if (sender != nullptr && flow.shares_qp && !flow.started_by) sender->add_timed(flow);
  }
  make_rings();
}

ExchangeHost* Exchange::at(uint32_t host) {
  const auto found = hosts_.find(host);
  return found == hosts_.end() ? nullptr : &found->second;
}

Triggers Exchange::make_triggers() {
  return {*scenario_,
          [this](uint32_t listener, const Triggers::Activation& activation) {
            applications_->at(activation.host)
                .tell(listener, Word::Kind::kActivated, activation.trigger);
          },
          [this](uint32_t host, Time time, std::function<void()> action) {
            hosts_.at(host).call_at(time, std::move(action));
          },
          [this](uint32_t index, Time now) {
            const Flow& flow = scenario_->flows[index];
            hosts_.at(flow.src).start(flow, now);
          }};
}

void Exchange::make_rings() {
  for (uint32_t index = 0; index < scenario_->rings.size(); ++index) {
    const Ring& ring = scenario_->rings[index];
    std::vector<std::span<std::byte>> vectors(ring.places);
    for (uint32_t place = 0; place < ring.places; ++place) {
      const ExchangeHost* host = at(scenario_->flows[ring.first_flow + place].src);
      if (host != nullptr) vectors[place] = host->ring_vectors(index);
    }
    const uint64_t key = RandomStream{scenario_->seed, {kRingStream, ring.first_flow}}.next();
    state_.rings.emplace_back(ring, key, std::move(vectors));
  }
}

void Exchange::share_progress() {
  const auto share = [this]<typename Record>(std::vector<Record>& records, uint32_t Flow::*end) {
    std::vector<std::pair<uint32_t, Record>> own;
    for (const Flow& flow : scenario_->flows) {
      if (flow.shares_qp && hosts_.contains(flow.*end)) own.emplace_back(flow.id, records[flow.id]);
    }
    for (const auto& [flow, record] : cluster_->ranks().gather(std::move(own)))
      records[flow] = record;
  };
  share(state_.sendings, &Flow::src);
  share(state_.landings, &Flow::dst);
}

bool Exchange::ended_well(uint32_t flow) const {
  return state_.landings[flow].retired && !state_.sendings[flow].failure;
}

void Exchange::report(Result& result) {
  share_progress();
  for (const Flow& flow : scenario_->flows) {
    const FlowSending& sending = state_.sendings[flow.id];
    if (!sending.start) continue;
    FlowResult& outcome = result.flows[flow.id];
    outcome.started = true;
    outcome.start = *sending.start;
    outcome.messages = message_count(flow);
    outcome.status = sending.failure ? verbs_name(*sending.failure) : "unfinished";
    result.completion = std::max(result.completion, sending.finish);
    if (state_.landings[flow.id].retired) outcome.finish = sending.finish;
    if (ended_well(flow.id)) outcome.status = "ok";
  }
  for (auto& [index, host] : hosts_) host.check_untouched();
  check_rings();
}

void Exchange::check_rings() {
  for (size_t index = 0; index < scenario_->rings.size(); ++index) {
    const Ring& ring = scenario_->rings[index];
    uint32_t done = 0;
    while (done < ring.steps() * ring.places && ended_well(ring.first_flow + done)) ++done;
    if (done != ring.steps() * ring.places) continue;
    for (const auto& [place, what] : state_.rings[index].find_wrong_totals()) {
      applications_->at(scenario_->flows[ring.first_flow + place].src).violations.record(what);
    }
  }
}

std::vector<StuckConnection> Exchange::stuck() {
  const auto end = [this](uint32_t host, uint32_t peer) {
    return StuckConnection::End{host, at(host) == nullptr ? nullptr : at(host)->qp_to(peer)};
  };
  std::vector<StuckConnection> stuck;
  for (const Flow& flow : scenario_->flows) {
    const FlowSending& sending = state_.sendings[flow.id];
    const FlowLanding& landing = state_.landings[flow.id];
    if (!sending.start || landing.retired) continue;
    stuck.push_back(
        {fmt::format("flow {}: {} of {} messages completed, {} receives", flow.shown_id(),
                     sending.sent, message_count(flow), landing.received),
         end(flow.src, flow.dst), end(flow.dst, flow.src)});
  }
  return stuck;
}

}  // namespace mrc::sim
