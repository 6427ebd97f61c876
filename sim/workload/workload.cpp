#include "sim/workload/workload.hpp"

#include <algorithm>

#include "sim/check/host_checkers.hpp"
#include "sim/run/outcome.hpp"
#include "sim/workload/stuck.hpp"

namespace mrc::sim {

Workload::Workload(Cluster& cluster, const std::vector<StreamPlan>& plans)
    : cluster_{&cluster},
      plans_{&plans},
      hosts_{active_hosts(cluster.scenario())},
      post_{cluster},
      applications_{make_applications()},
      exchange_{cluster, applications_},
      jobs_{cluster, applications_} {
  for (auto& [host, application] : applications_) streams_.try_emplace(host, application);
  for (uint32_t stream = 0; stream < plans.size(); ++stream) {
    for (const uint32_t host : {plans[stream].flow.src, plans[stream].flow.dst}) {
      if (streams_.contains(host)) streams_.at(host).add(stream, plans[stream]);
    }
  }
}

Workload::~Workload() {
  for (const uint32_t host : cluster_->hosts()) cluster_->host(host).halt("the run has ended");
}

std::map<uint32_t, Application> Workload::make_applications() {
  std::map<uint32_t, Application> own;
  for (const uint32_t host : hosts_) {
    if (cluster_->rank_of(host) != cluster_->ranks().index()) continue;
    own[host] = {cluster_, &post_, host};
    post_.add_host(host);
  }
  return own;
}

// In each round every host goes on until it needs a QP number that it has not yet heard.
bool Workload::set_up() {
  const auto interrupted = [this] {
    return cluster_->ranks().sum(cluster_->options().interrupted() ? 1 : 0) != 0;
  };
  cluster_->bring_up(hosts_);
  if (interrupted()) return false;
  std::map<uint32_t, bool> ready;
  for (auto& [host, streams] : streams_) {
    ready[host] = false;
    SimulatedNic& nic = cluster_->host(host).nic();
    nic.on_completion([this, &nic, index = host, own = &streams, shared = exchange_.at(host)] {
      own->poll(nic.now());
      if (shared != nullptr) shared->poll(nic.now());
      jobs_.poll(index);
    });
  }
  std::vector<uint32_t> waiting = cluster_->hosts();
  while (cluster_->ranks().sum(waiting.size()) != 0) {
    if (interrupted()) return false;
    cluster_->for_each_host(waiting, [&](uint32_t host) {
      ExchangeHost* shared = exchange_.at(host);
      if (!streams_.at(host).set_up() || (shared != nullptr && !shared->set_up())) return;
      if (!jobs_.set_up(host)) return;
      cluster_->host(host).flush_writes();
      ready.at(host) = true;
    });
    post_.deliver([this](const Word& word) { hear(word); });
    std::erase_if(waiting, [&](uint32_t host) { return ready.at(host); });
  }
  return true;
}

void Workload::hear(const Word& word) {
  if (word.kind < Word::Kind::kChannelReady) {
    streams_.at(word.to).hear(word);
  } else if (word.kind < Word::Kind::kJobReady) {
    exchange_.at(word.to)->hear(word);
  } else {
    jobs_.hear(word);
  }
}

Workload::Tally Workload::catch_up() {
  post_.deliver([this](const Word& word) { hear(word); });
  Tally own{.packets_delivered = cluster_->checker().packets_delivered(),
            .answers_received = cluster_->checker().answers_received()};
  for (const auto& [host, application] : applications_) {
    own.unfinished += application.unfinished;
    own.completions += application.completions;
    own.busy_until = std::max(own.busy_until, application.busy_until);
  }
  own.interrupted = cluster_->options().interrupted();
  Tally all;
  for (const Tally& tally : cluster_->ranks().share(own)) {
    all.unfinished += tally.unfinished;
    all.interrupted |= tally.interrupted;
    all.completions += tally.completions;
    all.packets_delivered += tally.packets_delivered;
    all.answers_received += tally.answers_received;
    all.busy_until = std::max(all.busy_until, tally.busy_until);
  }
  return all;
}

void Workload::report(Result& result) {
  gather_streams();
  report_streams(result);
  exchange_.report(result);
  jobs_.report(result);
  report_violations(result);
}

// Set-up may have failed before a stream was connected. It then counts as not done.
void Workload::gather_streams() {
  cluster_->for_each_host(cluster_->hosts(), [this](uint32_t host) {
    for (const auto& [stream, end] : streams_.at(host).connected()) end->check_again();
  });
  outcomes_.resize(plans_->size());
  std::vector<std::pair<uint32_t, StreamProgress>> own;
  for (const auto& [host, streams] : streams_) {
    for (const auto& [stream, end] : streams.connected()) {
      const uint32_t side = host == (*plans_)[stream].flow.src ? 0 : 1;
      outcomes_[stream].qps[side] = &end->qp();
      own.emplace_back(2 * stream + side, end->progress());
    }
  }
  for (const auto& [place, progress] : cluster_->ranks().gather(std::move(own))) {
    outcomes_[place / 2].progress[place % 2] = progress;
  }
}

// A flow's streams are consecutive.
void Workload::report_streams(Result& result) const {
  for (size_t first = 0; first < outcomes_.size(); first += (*plans_)[first].flow.qps) {
    const Flow& planned = (*plans_)[first].flow;
    FlowResult& flow = result.flows.at(planned.id);
    bool finished = true;
    Time finish = flow.start;
    std::optional<CompletionStatus> failure;
    for (const StreamOutcome& stream : std::span{outcomes_}.subspan(first, planned.qps)) {
      const StreamProgress& sender = stream.progress[0];
      finished = finished && stream.done();
      finish = std::max(finish, sender.last_completion);
      result.completion = std::max(result.completion, sender.last_completion);
      if (!failure) failure = sender.failure;
    }
    if (finished) {
      flow.finish = finish;
      flow.status = "ok";
    }
    if (failure) flow.status = verbs_name(*failure);
  }
}

void Workload::report_violations(Result& result) {
  std::vector<std::pair<uint32_t, std::pair<uint64_t, std::vector<std::string>>>> own;
  own.reserve(applications_.size());
  for (const auto& [host, application] : applications_) {
    own.push_back({host, {application.violations.count(), application.violations.first()}});
  }
  Violations all;
  for (const auto& [host, seen] : cluster_->ranks().gather(std::move(own))) {
    all.add(seen.first, seen.second);
  }
  all.append_to(result.violations, "data");
}

std::vector<std::string> Workload::describe_stuck(const Result& result) {
  std::vector<StuckConnection> stuck = exchange_.stuck();
  for (size_t index = 0; index < outcomes_.size(); ++index) {
    const StreamOutcome& stream = outcomes_[index];
    if (stream.done()) continue;
    const StreamPlan& plan = (*plans_)[index];
    stuck.push_back({describe_stream(plan, stream.progress[0], stream.progress[1]),
                     {plan.flow.src, stream.qps[0]},
                     {plan.flow.dst, stream.qps[1]}});
  }
  std::ranges::move(jobs_.stuck(), std::back_inserter(stuck));
  std::vector<std::string> lines = jobs_.describe_stuck(result);
  std::ranges::move(describe_connections(*cluster_, stuck), std::back_inserter(lines));
  return lines;
}

}  // namespace mrc::sim
