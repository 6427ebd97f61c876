#include <algorithm>
#include <nlohmann/json.hpp>

#include "sim/report/names.hpp"
#include "sim/report/result.hpp"

namespace mrc::sim {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormat = 1;

/// To the nearest whole nanosecond, or null.
Json nanoseconds(std::optional<Time> time) {
  if (!time) return nullptr;
  return (*time + kNanosecond / 2) / kNanosecond;
}

Json json_of(const FlowResult& flow) {
  return {{"id", flow.id},
          {"src", flow.src},
          {"dst", flow.dst},
          {"bytes", flow.bytes},
          {"messages", flow.messages},
          {"start_ns", flow.started ? nanoseconds(flow.start) : Json{}},
          {"finish_ns", nanoseconds(flow.finish)},
          {"status", flow.status}};
}

Json json_of(const FaultRecord& fault) {
  return {{"at_ns", nanoseconds(fault.at)},
          {"last_onset_ns", fault.last_data_lost ? nanoseconds(fault.last_onset()) : Json{}},
          {"last_data_lost_ns", nanoseconds(fault.last_data_lost)},
          {"first_reuse_ns", nanoseconds(fault.first_reuse)}};
}

Json json_of(const PlaneLoad& plane) {
  return {{"frames", plane.frames}, {"bytes", plane.bytes}, {"write_packets", plane.write_packets}};
}

Json json_of(const ReceiveResult& receive) {
  return {{"immediate", receive.immediate}, {"bytes", receive.bytes}};
}

Json json_of(const PacketTotals& packets) {
  return {{"data", packets.data},           {"resent", packets.resent},
          {"trimmed", packets.trimmed},     {"lost", packets.lost},
          {"corrupted", packets.corrupted}, {"ecn_marked", packets.ecn_marked}};
}

Json json_of(const std::vector<Part>& parts) {
  Json json = Json::object();
  for (const Part& part : parts) json[std::string{part.key}] = part.count;
  return json;
}

Json json_of_slowest(const Result& result) {
  if (!result.slowest_flow) return nullptr;
  const SlowestFlow& slowest = *result.slowest_flow;
  const FlowResult& flow = result.flows.at(slowest.flow);
  const auto snake_case = [](std::string_view words) {
    std::string text{words};
    std::ranges::replace(text, ' ', '_');
    return text;
  };
  Json json{{"id", flow.id},
            {"src", flow.src},
            {"dst", flow.dst},
            {"time_ns", nanoseconds(flow.finish.value() - flow.start)},
            {"limit", snake_case(limit_of(slowest.cause))},
            {"cause", name_of(slowest.cause)},
            {"raise", slowest.key.empty() ? Json() : Json(slowest.key)},
            {"explanation", slowest.explanation},
            {"time_by_limit_ns", Json::object()}};
  for (const auto& [limit, time] : time_by_limit(slowest)) {
    json["time_by_limit_ns"][snake_case(limit)] = nanoseconds(time);
  }
  return json;
}

Json json_of(const CollectiveResult& collective) {
  return {{"kind", name_of(collective.kind)},
          {"ranks", collective.ranks},
          {"size", collective.size},
          {"time_ns", nanoseconds(collective.time)},
          {"algbw_gbytes_s", collective.algorithm_bandwidth()},
          {"busbw_gbytes_s", collective.bus_bandwidth()},
          {"start_ns", nanoseconds(collective.start)},
          {"iteration", collective.iteration},
          {"first_rank", collective.first_rank},
          {"node", collective.node}};
}

Json json_of_wait(const JobResult& job) {
  if (!job.finish) return nullptr;
  const CriticalPath& path = job.critical_path;
  Json json{{"rank", path.rank},
            {"host", job.hosts.at(path.rank)},
            {"time_ns", nanoseconds(path.rank_time)},
            {"flow", nullptr}};
  if (!path.flow) return json;
  json["flow"] = {{"src_rank", path.flow->from},
                  {"dst_rank", path.flow->to},
                  {"src", job.hosts.at(path.flow->from)},
                  {"dst", job.hosts.at(path.flow->to)},
                  {"time_ns", nanoseconds(path.flow->time)}};
  return json;
}

Json json_of(const JobResult& job) {
  Json json{{"name", job.name},
            {"status", job.status},
            {"scale", job.scale},
            {"start_ns", nanoseconds(job.start)},
            {"finish_ns", nanoseconds(job.finish)},
            {"step_ns", nanoseconds(job.step_time())},
            {"iterations_ns", Json::array()},
            {"bytes", job.bytes},
            {"fabric_bytes", job.fabric_bytes},
            {"exposed_ns", nanoseconds(job.exposed())},
            {"slowest_rank", job.finish ? Json(job.slowest_rank) : Json()},
            {"critical_path", nullptr},
            {"waited_for", json_of_wait(job)},
            {"collectives", Json::array()},
            {"ranks", Json::array()}};
  // The ends are rounded, and not the lengths, so that those add up to the whole.
  auto last = nanoseconds(job.start).get<Time>();
  for (const Time end : job.iteration_ends) {
    const auto next = nanoseconds(end).get<Time>();
    json["iterations_ns"].push_back(next - std::exchange(last, next));
  }
  if (job.finish) {
    json["critical_path"] = {{"compute_ns", nanoseconds(job.critical_path.compute)},
                             {"network_ns", nanoseconds(job.critical_path.network)}};
  }
  for (const CollectiveResult& each : job.collectives) json["collectives"].push_back(json_of(each));
  for (std::uint32_t rank = 0; rank < job.ranks.size(); ++rank) {
    const RankRecord& record = job.ranks[rank];
    json["ranks"].push_back(
        {{"host", job.hosts[rank]},
         {"finish_ns", record.finish == kNever ? Json() : nanoseconds(record.finish)},
         {"compute_ns", nanoseconds(record.compute_time())},
         {"exposed_ns", nanoseconds(job.exposed(rank))},
         {"bytes", record.bytes}});
  }
  if (job.baseline) {
    json["baseline"] = {
        {"alone_ns", nanoseconds(job.baseline->alone)},
        {"without_faults_ns", nanoseconds(job.baseline->without_faults)},
        {"alone_without_faults_ns", nanoseconds(job.baseline->alone_without_faults)},
        {"single_path_ns", nanoseconds(job.baseline->single_path)}};
  }
  return json;
}

/// An entry for each link. Those of one suspicion share their `group`.
Json json_of(const std::vector<Suspicion>& suspicions) {
  Json array = Json::array();
  for (std::size_t group = 0; group < suspicions.size(); ++group) {
    const Suspicion& suspicion = suspicions[group];
    for (const LinkEnds& cable : suspicion.cables) {
      array.push_back({{"plane", cable.plane},
                       {std::string{name_of(cable.from.kind)}, cable.from.index},
                       {std::string{name_of(cable.to.kind)}, cable.to.index},
                       {"looks", std::string{name_of(suspicion.symptom)}},
                       {"frames_missing", suspicion.missing},
                       {"since_ns", suspicion.missing != 0 ? nanoseconds(suspicion.since) : Json{}},
                       {"group", group}});
    }
  }
  return array;
}

template <typename Item>
Json json_of(const std::vector<Item>& items) {
  Json array = Json::array();
  for (const Item& item : items) array.push_back(json_of(item));
  return array;
}

}  // namespace

std::string to_json(const Result& result) {
  Json json;
  json["format"] = kFormat;
  json["models"] = {{"rtl", result.models.rtl}, {"fast", result.models.fast}};
  json["verified"] = result.verified;
  json["interrupted"] = result.interrupted;
  json["completion_ns"] = nanoseconds(result.completion);
  json["ideal_ns"] = nanoseconds(result.ideal);
  json["base_rtt_ns"] = nanoseconds(result.base_rtt);
  json["trigger_latency_ns"] = nanoseconds(result.trigger_latency);
  json["goodput_gbps"] = result.goodput_gbps();
  json["messages_per_s"] = result.messages_per_second();
  json["flow_time_ns"] = {{"p50", nanoseconds(result.flow_time_percentile(50))},
                          {"p99", nanoseconds(result.flow_time_percentile(99))},
                          {"p100", nanoseconds(result.flow_time_percentile(100))}};
  json["slowest_flow"] = json_of_slowest(result);
  json["flows"] = json_of(result.flows);
  json["jobs"] = json_of(result.jobs);
  json["goodput_series"] = {{"interval_ns", nanoseconds(result.goodput_series.interval())},
                            {"bytes", result.goodput_series.bytes()}};
  json["packets"] = json_of(result.fabric.packets);
  json["packets"]["dropped_by_nic"] = result.dropped_by_nic();
  json["resends"] = json_of(result.resends_by_cause());
  json["nic_drops"] = json_of(result.nic_drops());
  json["control_lost"] = result.fabric.control_lost;
  json["unroutable"] = result.fabric.unroutable;
  json["planes"] = json_of(result.fabric.planes);
  json["faults"] = json_of(result.fabric.faults);
  json["suspects"] = json_of(result.suspects);
  if (result.purpose == Purpose::kReplay) json["receives"] = json_of(result.receives);
  json["counters"] = Json::object();
  for (const auto& [name, value] : result.counters) json["counters"][name] = value;
  json["violations"] = result.violations;
  json["stuck"] = result.stuck;
  json["warnings"] = result.warnings;
  json["simulator"] = {{"nic_cycles", result.simulator.nic_cycles},
                       {"wall_s", result.simulator.wall_s},
                       {"peak_rss_bytes", result.simulator.peak_rss_bytes}};
  // A warning may quote a file name that is not UTF-8.
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace mrc::sim
