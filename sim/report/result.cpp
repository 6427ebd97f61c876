#include "sim/report/result.hpp"

#include <algorithm>

namespace mrc::sim {
namespace {

bool is_ok(const FlowResult& flow) { return flow.status == "ok"; }

/// How much of `amount` the flows that are "ok" did in each second of the run, on top of `total`.
double per_second(const Result& result, std::uint64_t FlowResult::*amount, double total = 0) {
  Time first_start = kNever;
  for (const JobResult& job : result.jobs) first_start = std::min(first_start, job.start);
  for (const FlowResult& flow : result.flows) {
    if (flow.started) first_start = std::min(first_start, flow.start);
    if (is_ok(flow)) total += static_cast<double>(flow.*amount);
  }
  if (result.completion <= first_start) return 0;
  return total * kSecond / static_cast<double>(result.completion - first_start);
}

}  // namespace

bool Result::all_ok() const {
  return std::ranges::all_of(flows, is_ok) &&
         std::ranges::all_of(jobs, [](const JobResult& job) { return job.finish.has_value(); });
}

bool Result::succeeded() const { return verified && !interrupted && stuck.empty() && all_ok(); }

double Result::goodput_gbps() const {
  double of_jobs = 0;
  for (const JobResult& job : jobs)
    of_jobs += job.finish ? static_cast<double>(job.fabric_bytes) : 0;
  return per_second(*this, &FlowResult::bytes, of_jobs) * 8 / 1e9;
}

double Result::messages_per_second() const { return per_second(*this, &FlowResult::messages); }

std::optional<Time> Result::flow_time_percentile(std::uint32_t percent) const {
  std::vector<Time> times;
  for (const FlowResult& flow : flows) {
    if (is_ok(flow) && flow.finish) times.push_back(*flow.finish - flow.start);
  }
  if (times.empty()) return std::nullopt;
  std::ranges::sort(times);
  const std::size_t rank = (times.size() * percent + 99) / 100;
  return times[std::clamp<std::size_t>(rank, 1, times.size()) - 1];
}

std::uint64_t Result::counter(std::string_view name) const {
  const auto found = std::ranges::find(counters, name, &decltype(counters)::value_type::first);
  return found == counters.end() ? 0 : found->second;
}

// The NICs count the NACKs' resends together. The wire tells them apart, but also shows NACKs that
// a NIC ignored.
std::vector<Part> Result::resends_by_cause() const {
  const std::uint64_t nacked = counter("resend_nack");
  const std::uint64_t no_room = std::min(resent_for_no_room, nacked);
  const std::uint64_t trim = std::min(resent_for_trim, nacked - no_room);
  return {{"trim", "after a trim", trim},
          {"no_room", "for lack of room at the receiver", no_room},
          {"other_nack", "after another NACK", nacked - no_room - trim},
          {"fast_loss", "by fast loss detection", counter("resend_fast")},
          {"timeout", "by timeout", counter("resend_timeout")}};
}

std::vector<Part> Result::nic_drops() const {
  return {{"on_arrival", "dropped on arrival", counter("rx_overflow")},
          {"refused", "refused for lack of buffer", counter("rx_no_buffer")},
          {"nacks_received", "among the NACKs received", counter("rx_nack_overflow")},
          {"endpoint_packets", "among the endpoint packets", counter("rx_endpoint_dropped")},
          {"replies_unsent", "among the replies to be sent",
           counter("tx_sack_dropped") + counter("tx_nack_dropped")}};
}

std::uint64_t Result::dropped_by_nic() const {
  std::uint64_t total = 0;
  for (const Part& part : nic_drops()) total += part.count;
  return total;
}

ModelCounts count_models(const Scenario& scenario, Purpose purpose) {
  ModelCounts models;
  for (const std::uint32_t host :
       purpose == Purpose::kReplay ? std::vector<std::uint32_t>{0} : active_hosts(scenario)) {
    ++(scenario.nic.runs_rtl(host) ? models.rtl : models.fast);
  }
  return models;
}

std::string describe_models(const ModelCounts& models) {
  if (models.fast == 0) return "the RTL";
  if (models.rtl == 0) return "the fast model";
  return std::to_string(models.rtl) + " of the RTL and " + std::to_string(models.fast) +
         " of the fast model";
}

Result make_result(const Scenario& scenario, Purpose purpose) {
  Result result{.purpose = purpose,
                .models = count_models(scenario, purpose),
                .ideal = scenario.ideal,
                .base_rtt = scenario.base_rtt,
                .trigger_latency = scenario.trigger_latency(),
                .warnings = scenario.warnings};
  for (const Flow& flow : scenario.flows) {
    result.flows.push_back({.id = flow.shown_id(),
                            .src = flow.src,
                            .dst = flow.dst,
                            .bytes = flow.bytes(),
                            .messages = flow.count,
                            .start = flow.start,
                            .started = !flow.started_by,
                            .status = flow.started_by ? "never started" : "unfinished"});
  }
  return result;
}

}  // namespace mrc::sim
