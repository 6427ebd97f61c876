#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "sim/report/job_summary.hpp"
#include "sim/report/names.hpp"
#include "sim/report/result.hpp"
#include "sim/scenario/text.hpp"

namespace mrc::sim {
namespace {

constexpr std::size_t kMaxListed = 20;

std::string row(std::string_view label, std::string_view text) {
  return fmt::format("  {:<12}{}\n", label, text);
}

std::string counted(std::uint64_t count, std::string_view one, std::string_view many = {}) {
  if (count == 1) return fmt::format("1 {}", one);
  return many.empty() ? fmt::format("{} {}s", count, one) : fmt::format("{} {}", count, many);
}

std::string listed(std::string_view label, const std::vector<std::string>& lines) {
  std::string text;
  for (std::size_t i = 0; i < std::min(lines.size(), kMaxListed); ++i) {
    text += row(i == 0 ? label : "", lines[i]);
  }
  if (lines.size() > kMaxListed)
    text += row("", fmt::format("and {} more", lines.size() - kMaxListed));
  return text;
}

std::string setting_rows(const Scenario& scenario) {
  const FabricSettings& fabric = scenario.fabric;
  const TransportSettings& transport = scenario.transport;
  std::uint64_t bytes = 0;
  std::uint64_t messages = 0;
  for (const Flow& flow : scenario.flows) {
    bytes += flow.bytes();
    messages += flow.count;
  }
  std::string traffic;
  if (!scenario.flows.empty()) {
    traffic = fmt::format("{} in {}, {}", format_size(bytes), counted(messages, "message"),
                          counted(scenario.flows.size(), "flow"));
  }
  if (!scenario.jobs.empty()) {
    traffic += (traffic.empty() ? "" : " and ") + counted(scenario.jobs.size(), "job");
  }
  std::string spines = counted(fabric.all_spines(), "spine");
  if (fabric.pods > 1) {
    spines += fmt::format(" in {} pods under {}", fabric.pods, counted(fabric.cores, "core"));
  }
  return row("Fabric",
             fmt::format("{} of {} and {}, {} a leaf, trimming {}", counted(fabric.planes, "plane"),
                         counted(fabric.leaves, "leaf", "leaves"), spines,
                         counted(fabric.hosts_per_leaf, "host"), fabric.trimming ? "on" : "off")) +
         row("Transport",
             fmt::format("{}, MTU {}, base RTT {}, timeout {}", name_of(transport.routing),
                         transport.mtu, format_time(scenario.base_rtt),
                         format_time(transport.timeout()))) +
         row("Traffic", fmt::format("{} among {} {} NICs", traffic, active_hosts(scenario).size(),
                                    scenario.profile.name));
}

std::string format_message_rate(double rate) {
  if (rate >= 1e6) return fmt::format("{:.2f} M messages/s", rate / 1e6);
  if (rate >= 1e3) return fmt::format("{:.2f} k messages/s", rate / 1e3);
  return fmt::format("{:.2f} messages/s", rate);
}

std::string speed_rows(const Result& result) {
  const std::optional<Time> slowest = result.flow_time_percentile(100);
  if (!slowest && result.jobs.empty()) return row("Completion", "no flow finished");
  if (!slowest && !result.all_ok()) return row("Completion", "not everything finished");
  std::string completion = format_time(result.completion);
  // The ideal is for all the flows, so it says nothing of a run that left some undone.
  if (result.succeeded() && result.ideal > 0) {
    completion +=
        fmt::format(", {:.3f} times the ideal of {}",
                    static_cast<double>(result.completion) / static_cast<double>(result.ideal),
                    format_time(result.ideal));
  }
  const auto percentile = [&](std::uint32_t percent) {
    return format_time(result.flow_time_percentile(percent).value_or(0));
  };
  const double goodput = result.goodput_gbps();
  const std::string rate = fmt::format("{:.{}f} Gb/s in all", goodput, goodput < 10 ? 3 : 1);
  if (!slowest) return row("Goodput", rate) + row("Completion", completion);
  return row("Goodput", rate + ", " + format_message_rate(result.messages_per_second())) +
         row("Completion", completion) +
         row("Flow times", fmt::format("P50 {}, P99 {}, P100 {}", percentile(50), percentile(99),
                                       format_time(*slowest)));
}

std::string slowest_flow_rows(const Result& result) {
  if (!result.slowest_flow) return "";
  return row("Slowest", slowest_flow_budget(result)) +
         row("Held by", fmt::format("{}: {}", limit_of(result.slowest_flow->cause),
                                    result.slowest_flow->explanation));
}

std::string packet_rows(const Result& result) {
  const FabricStatistics& fabric = result.fabric;
  const PacketTotals& packets = fabric.packets;
  std::string fates = fmt::format("{} data, {} resent, {} trimmed, {} lost", packets.data,
                                  packets.resent, packets.trimmed, packets.lost);
  if (packets.corrupted != 0) fates += fmt::format(" ({} of them corrupted)", packets.corrupted);
  std::string text = row("Packets", fates);
  if (packets.resent != 0) text += row("Resends", list_parts(result.resends_by_cause()));
  const std::string drops = list_parts(result.nic_drops());
  text += row("NIC drops",
              result.dropped_by_nic() == 0
                  ? drops
                  : fmt::format("{}: {}", counted(result.dropped_by_nic(), "frame"), drops));

  double total = 0;
  for (const PlaneLoad& plane : fabric.planes) total += static_cast<double>(plane.bytes);
  if (total > 0) {
    std::vector<std::string> shares;
    shares.reserve(fabric.planes.size());
    for (const PlaneLoad& plane : fabric.planes) {
      shares.push_back(fmt::format("{:.1f}%", 100 * static_cast<double>(plane.bytes) / total));
    }
    text += row("Plane load", fmt::to_string(fmt::join(shares, "  ")));
  }
  if (fabric.unroutable != 0) {
    text += row("Unroutable", fmt::format("{}; the first: {}", counted(fabric.unroutable, "frame"),
                                          fabric.unroutable_cause));
  }
  return text;
}

std::string fault_rows(const Scenario& scenario, const Result& result) {
  std::vector<std::string> lines;
  for (std::size_t i = 0; i < std::min(scenario.faults.size(), result.fabric.faults.size()); ++i) {
    const FaultRecord& record = result.fabric.faults[i];
    const Fault& fault = scenario.faults[i];
    const bool flaps = fault.every != 0;
    std::string line =
        fmt::format("{} at {}{} ({}): ", fault_effect(fault), format_time(record.at),
                    flaps ? " and every " + format_time(fault.every) : "", fault_place(fault));
    if (record.last_data_lost) {
      if (flaps) line += fmt::format("onset at {}, ", format_time(record.last_onset()));
      line += fmt::format(
          "last write lost at {}, {:.1f} base RTTs later", format_time(*record.last_data_lost),
          static_cast<double>(record.time_losing()) / static_cast<double>(scenario.base_rtt));
    } else {
      line += "no write lost";
    }
    if (record.first_reuse) {
      line += fmt::format("{} in use again at {}", flaps ? "; first" : ",",
                          format_time(*record.first_reuse));
    }
    lines.push_back(line);
  }
  return listed("Faults", lines);
}

std::string suspect_rows(const Result& result) {
  std::vector<std::string> lines;
  for (const Suspicion& suspicion : result.suspects) {
    std::vector<std::string> names;
    names.reserve(suspicion.cables.size());
    for (const LinkEnds& cable : suspicion.cables) names.push_back(link_name(cable, "to"));
    lines.push_back(fmt::format("{}: {}, {} missing", fmt::join(names, " or "),
                                name_of(suspicion.symptom), counted(suspicion.missing, "frame")));
  }
  return listed("Suspects", lines);
}

std::string failed_flow_rows(const Result& result) {
  std::vector<std::string> lines;
  for (const FlowResult& flow : result.flows) {
    if (flow.status == "ok") continue;
    lines.push_back(fmt::format("flow {}, {}->{}: {}", flow.id, flow.src, flow.dst, flow.status));
  }
  return listed("Not done", lines);
}

std::string job_rows(const Scenario& scenario, const Result& result) {
  std::string text;
  for (std::size_t i = 0; i < result.jobs.size(); ++i) {
    text += "\n" + summarize_job(*scenario.jobs.at(i), result.jobs[i]);
  }
  return text.empty() ? text : text + "\n";
}

std::string replay_rows(const Scenario& scenario, const Result& result) {
  std::vector<std::string> counters;
  for (const auto& [name, value] : result.counters) {
    if (value != 0) counters.push_back(fmt::format("{} {}", name, value));
  }
  return row("Replay", fmt::format("one {} NIC, {} after {}", scenario.profile.name,
                                   result.interrupted ? "interrupted" : "idle",
                                   format_time(result.completion))) +
         row("Receives", counted(result.receives.size(), "completion")) +
         listed("Counters", counters);
}

std::string verdict(const Result& result) {
  if (result.succeeded()) {
    if (result.purpose == Purpose::kReplay) return "OK";
    const char* const with_jobs = result.flows.empty() ? "job" : "flow and job";
    return fmt::format("OK: every {} finished and every byte is right",
                       result.jobs.empty() ? "flow" : with_jobs);
  }
  std::map<std::string_view, std::uint64_t> failures;
  for (const FlowResult& flow : result.flows) {
    if (flow.status != "ok") ++failures[flow.status];
  }
  std::vector<std::string> causes;
  if (result.interrupted) causes.emplace_back("interrupted");
  if (!result.stuck.empty()) causes.emplace_back("progress stopped");
  for (const auto& [status, flows] : failures) {
    causes.push_back(fmt::format("{} {}", counted(flows, "flow"), status));
  }
  for (const JobResult& job : result.jobs) {
    if (!job.finish) causes.push_back(fmt::format("job {} {}", printable(job.name), job.status));
  }
  if (!result.verified) causes.emplace_back("not verified");
  return fmt::format("FAILED: {}", fmt::join(causes, "; "));
}

}  // namespace

std::string summarize(const Scenario& scenario, const Result& result) {
  std::string text =
      "Simulated results (all times and rates are simulated, but for the wall time)\n";
  if (result.purpose == Purpose::kReplay) {
    text += replay_rows(scenario, result);
  } else {
    text += setting_rows(scenario) + speed_rows(result) + slowest_flow_rows(result) +
            packet_rows(result) + fault_rows(scenario, result) + suspect_rows(result) +
            failed_flow_rows(result) + job_rows(scenario, result);
  }
  const ModelCounts& models = result.models;
  const char* steps = models.rtl == 0 ? "events" : "cycles and events";
  text += row("Simulator", fmt::format("{}: {} NIC {} in {:.2f} s of wall time, {} of memory",
                                       describe_models(models), result.simulator.nic_cycles,
                                       models.fast == 0 ? "cycles" : steps, result.simulator.wall_s,
                                       format_size(result.simulator.peak_rss_bytes)));
  return text + listed("Violations", result.violations) + listed("Stuck", result.stuck) +
         row("Verdict", verdict(result));
}

}  // namespace mrc::sim
