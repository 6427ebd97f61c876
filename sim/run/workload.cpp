#include "sim/run/workload.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "sim/run/outcome.hpp"

namespace mrc::sim {
namespace {

constexpr size_t kStuckStreamsShown = 16;

}  // namespace

void Workload::set_up(const std::vector<StreamPlan>& plans) {
  for (const StreamPlan& plan : plans) {
    applications_[plan.flow.src].cq_entries_wanted += plan.slots;
    applications_[plan.flow.dst].cq_entries_wanted += plan.receive_depth();
  }
  for (const Flow& flow : cluster_->scenario().flows) {
    applications_.try_emplace(flow.src);
    applications_.try_emplace(flow.dst);
  }
  for (auto& [host, application] : applications_) {
    NicHarness& harness = cluster_->host(host).harness();
    harness.on_completion([this, &harness, index = host, own = &application] {
      poll(*own, harness.now());
      exchange_.poll(index, harness.now());
    });
  }
  for (const StreamPlan& plan : plans) {
    const Flow& flow = plan.flow;
    CompletionQueue& source_cq = reserve_cq(flow.src, plan.slots);
    CompletionQueue& destination_cq = reserve_cq(flow.dst, plan.receive_depth());
    Stream& stream = streams_.emplace_back(*cluster_, plan, source_cq, destination_cq, violations_);
    applications_[flow.src].streams[stream.sender().number()] = &stream;
    applications_[flow.dst].streams[stream.receiver().number()] = &stream;
    if (stream.done()) continue;
    ++unfinished_;
    cluster_->host(flow.src).harness().call_at(flow.start, [&stream] { stream.post_sends(); });
  }
  exchange_.set_up();
  for (const auto& [host, application] : applications_) cluster_->host(host).flush_writes();
}

// A host's QPs share one CQ unless they need more than the largest holds.
CompletionQueue& Workload::reserve_cq(uint32_t host, uint32_t entries) {
  Application& application = applications_[host];
  if (application.cq_entries_free < entries) {
    application.cq_entries_free = static_cast<uint32_t>(
        std::min<uint64_t>(application.cq_entries_wanted, CompletionQueue::kMaxCapacity));
    application.cqs.emplace_back(cluster_->driver(host), application.cq_entries_free);
  }
  application.cq_entries_free -= entries;
  application.cq_entries_wanted -= entries;
  return application.cqs.back();
}

void Workload::poll(Application& application, Time now) {
  std::array<Completion, 8> batch;
  for (CompletionQueue& cq : application.cqs) {
    while (const size_t count = cq.poll(batch)) {
      for (const Completion& completion : std::span{batch}.first(count)) {
        take(*application.streams.at(completion.qpn), completion, now);
      }
    }
  }
}

void Workload::take(Stream& stream, const Completion& completion, Time now) {
  ++completions_;
  const bool was_done = stream.done();
  if (completion.receive) {
    if (stream.waits_for_receiver()) {
      // Word that the slot is free takes a link's latency to reach the sender.
      const Time heard = now + cluster_->scenario().fabric.link_latency;
      cluster_->host(stream.flow().src).harness().call_at(heard, [&stream] {
        stream.post_sends();
      });
    }
    stream.on_receive_completion(completion);
    stream.post_receives();
  } else {
    stream.on_send_completion(completion, now);
    stream.post_sends();
  }
  if (!was_done && stream.done()) --unfinished_;
}

void Workload::report(Result& result) {
  std::map<uint32_t, std::vector<Stream*>> by_flow;
  for (Stream& stream : streams_) {
    stream.check_last_messages();
    by_flow[stream.flow().id].push_back(&stream);
    result.completion = std::max(result.completion, stream.last_completion());
  }
  for (const auto& [id, streams] : by_flow) {
    FlowResult& flow = result.flows.at(id);
    // Set-up may have failed before all of a flow's QPs were made.
    bool finished = streams.size() == streams.front()->flow().qps;
    Time finish = flow.start;
    std::optional<CompletionStatus> failure;
    for (const Stream* stream : streams) {
      finished = finished && stream->done();
      finish = std::max(finish, stream->last_completion());
      if (!failure) failure = stream->failure();
    }
    if (finished) {
      flow.finish = finish;
      flow.status = "ok";
    }
    if (failure) flow.status = verbs_name(*failure);
  }
  exchange_.report(result);
  violations_.append_to(result.violations, "data");
}

std::vector<std::string> Workload::describe_stuck() {
  std::vector<StuckConnection> stuck = exchange_.stuck();
  for (Stream& stream : streams_) {
    if (stream.done()) continue;
    const Flow& flow = stream.flow();
    stuck.push_back({fmt::format("flow {}: {}", flow.id, stream.describe()),
                     {flow.src, stream.sender()},
                     {flow.dst, stream.receiver()}});
  }

  std::vector<std::string> lines;
  std::set<uint32_t> hosts;
  const size_t shown = std::min(stuck.size(), kStuckStreamsShown);
  for (const auto& [progress, sender, receiver] : std::span{stuck}.first(shown)) {
    lines.push_back(progress);
    lines.push_back(describe_end(sender.host, sender.qp));
    lines.push_back(describe_end(receiver.host, receiver.qp));
    hosts.insert({sender.host, receiver.host});
  }
  if (stuck.size() > shown) {
    lines.push_back(fmt::format("{} more connections are unfinished", stuck.size() - shown));
  }
  for (const uint32_t host : hosts) lines.push_back(describe_host(host));
  return lines;
}

std::string Workload::describe_end(uint32_t host, QueuePair& qp) {
  std::string state;
  try {
    const QpReport report = qp.query();
    state = fmt::format("{}, MPR {} out and {} in, {} EVs", name_of(report.state), report.send_mpr,
                        report.receive_mpr, report.evs);
  } catch (const Error& error) {
    state = error.what();
  }
  return fmt::format("  host{} QP {}: firmware: {}; wire: {}", host, qp.number(), state,
                     cluster_->checker().describe(host, qp.number()));
}

std::string Workload::describe_host(uint32_t host) {
  std::string text = fmt::format("host{}:", host);
  try {
    for (const auto& [name, value] : cluster_->counters(host)) {
      if (value != 0) text += fmt::format(" {}={}", name, value);
    }
    while (const auto event = cluster_->driver(host).next_async_event()) {
      text += fmt::format("; event {} of {}", name_of(event->kind), event->subject);
    }
  } catch (const Error& error) {
    text += fmt::format(" {}", error.what());
  }
  return text;
}

}  // namespace mrc::sim
