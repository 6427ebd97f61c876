// Turns a run's records into the data that page/run.js draws. Times are in microseconds.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <tuple>

#include "sim/report/names.hpp"
#include "sim/report/page/job_data.hpp"
#include "sim/report/page/page.hpp"

namespace mrc::sim {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t kMostRows = 256;  // Of one heat map.
constexpr std::size_t kMostQuantiles = 512;
constexpr std::size_t kMostRemarks = 50;

double microseconds(Time time) { return static_cast<double>(time) / kMicrosecond; }

Json or_null(std::optional<Time> time) {
  return time && *time != kNever ? Json(microseconds(*time)) : Json();
}

class RunData {
 public:
  RunData(const Scenario& scenario, const Result& result, const Records& records)
      : scenario_{scenario}, result_{result}, records_{records}, end_{result.completion} {
    if (result.succeeded()) return;
    for (const JobResult& job : result.jobs) {
      for (const RankRecord& rank : job.ranks) {
        if (!rank.computing.empty()) end_ = std::max(end_, rank.computing.back().finish);
      }
    }
    for (const auto& [id, link] : records.links) {
      for (const Series* series : {&link.wire_bytes, &link.queue_bytes, &link.swallowed}) {
        end_ = std::max(end_, series->interval * static_cast<Time>(series->values.size()) - 1);
      }
    }
  }

  [[nodiscard]] Json json(const PageHeading& heading) const {
    return {{"title", heading.title},       {"overrides", heading.overrides},
            {"setting", setting()},         {"end", microseconds(std::max(end_, kMicrosecond))},
            {"outcome", outcome()},         {"remarks", remarks()},
            {"faults", faults()},           {"goodput", goodput()},
            {"finishes", finishes()},       {"links", links()},
            {"connections", connections()}, {"unhealthy", unhealthy()},
            {"evidence", evidence()},       {"jobs", job_page_data(scenario_, result_, end_)}};
  }

 private:
  /// Series that drained a little past the end may be coarser than others, so each has its step.
  [[nodiscard]] Json plot(Series series, double (*scale)(double value, double step)) const {
    series.reach(end_);
    series.values.resize(end_ / series.interval + 1);
    const double step = microseconds(series.interval);
    std::vector<double> values;
    values.reserve(series.values.size());
    for (const std::uint64_t value : series.values) {
      values.push_back(std::round(100 * scale(static_cast<double>(value), step)) / 100);
    }
    return {{"step", step}, {"values", values}};
  }
  static double as_is(double value, double /*step*/) { return value; }
  static double kilobytes(double bytes, double /*step*/) { return bytes / 1e3; }
  static double gigabits(double bytes, double step) { return bytes * 8 / step / 1e3; }
  static double from_picoseconds(double time, double /*step*/) { return time / kMicrosecond; }
  static double mean_count(double nanoseconds, double step) { return nanoseconds / step / 1e3; }

  [[nodiscard]] Json setting() const {
    const FabricSettings& fabric = scenario_.fabric;
    return {{"profile", scenario_.profile.name},
            {"models", describe_models(result_.models)},
            {"nics", records_.hosts.size()},
            {"planes", fabric.planes},
            {"leaves", fabric.leaves},
            {"spines", fabric.all_spines()},
            {"cores", fabric.pods > 1 ? fabric.cores : 0},
            {"routing", name_of(scenario_.transport.routing)},
            {"seed", std::to_string(scenario_.seed)},
            {"port_gbps", scenario_.profile.port_mbps / 1e3},
            {"packet_time",
             microseconds(wire_time(scenario_.transport.mtu, scenario_.profile.port_mbps))},
            {"queue_kb", static_cast<double>(fabric.queue_bytes) / 1e3},
            {"ecn_kb", static_cast<double>(fabric.ecn_min_bytes) / 1e3}};
  }

  [[nodiscard]] Json outcome() const {
    const PacketTotals& packets = result_.fabric.packets;
    return {{"succeeded", result_.succeeded()},
            {"interrupted", result_.interrupted},
            {"flows", result_.flows.size()},
            {"finished", std::ranges::count(result_.flows, "ok", &FlowResult::status)},
            {"completion", microseconds(result_.completion)},
            {"ideal", microseconds(result_.ideal)},
            {"goodput_gbps", result_.goodput_gbps()},
            {"data", packets.data},
            {"resent", packets.resent},
            {"trimmed", packets.trimmed},
            {"lost", packets.lost},
            {"dropped_by_nic", result_.dropped_by_nic()},
            {"resends", list_parts(result_.resends_by_cause())},
            {"nic_drops", list_parts(result_.nic_drops())},
            {"slowest", slowest()}};
  }

  [[nodiscard]] Json slowest() const {
    if (!result_.slowest_flow) return nullptr;
    return {{"budget", slowest_flow_budget(result_)},
            {"limit", limit_of(result_.slowest_flow->cause)},
            {"explanation", result_.slowest_flow->explanation}};
  }

  [[nodiscard]] Json remarks() const {
    Json lines = Json::array();
    for (const auto* list : {&result_.violations, &result_.stuck, &result_.warnings}) {
      for (std::size_t i = 0; i < std::min(list->size(), kMostRemarks); ++i) {
        lines.push_back((*list)[i]);
      }
    }
    return lines;
  }

  [[nodiscard]] Json faults() const {
    Json list = Json::array();
    for (std::size_t i = 0; i < result_.fabric.faults.size(); ++i) {
      const Fault& fault = scenario_.faults.at(i);
      list.push_back({{"name", fault_effect(fault) + ": " + fault_place(fault)},
                      {"at", microseconds(fault.at)},
                      {"until", or_null(fault.until)},
                      {"every", microseconds(fault.every)},
                      {"last_loss", or_null(result_.fabric.faults[i].last_data_lost)},
                      {"first_reuse", or_null(result_.fabric.faults[i].first_reuse)}});
    }
    return list;
  }

  [[nodiscard]] Json goodput() const {
    std::vector<Series> planes(scenario_.fabric.planes);
    Series coarsest;
    for (const auto& [index, host] : records_.hosts) {
      for (std::size_t plane = 0; plane < planes.size(); ++plane) {
        planes[plane].add(host.goodput_bytes[plane]);
        coarsest.interval = std::max(coarsest.interval, planes[plane].interval);
      }
    }
    Json list = Json::array();
    for (Series& plane : planes) {
      plane.add(coarsest);  // They are stacked, so need the same step.
      list.push_back(plot(plane, gigabits));
    }
    return list;
  }

  /// Pairs of a time and the percentage of all flows that had finished by then.
  [[nodiscard]] Json finishes() const {
    std::vector<Time> times;
    for (const FlowResult& flow : result_.flows) {
      if (flow.status == "ok" && flow.finish) times.push_back(*flow.finish);
    }
    std::ranges::sort(times);
    Json points = Json::array();
    const std::size_t count = std::min(times.size(), kMostQuantiles);
    for (std::size_t i = 1; i <= count; ++i) {
      const std::size_t rank = i * times.size() / count;
      points.push_back(
          {microseconds(times[rank - 1]),
           100.0 * static_cast<double>(rank) / static_cast<double>(result_.flows.size())});
    }
    return points;
  }

  [[nodiscard]] Json links() const {
    // In the order in which a packet meets them: upwards, and then down.
    std::map<int, std::vector<const LinkRecord*>> tiers;
    for (const auto& [id, link] : records_.links) {
      const auto from = static_cast<int>(link.ends.from.kind);
      tiers[link.ends.to.kind > link.ends.from.kind ? from : 8 - from].push_back(&link);
    }
    Json list = Json::array();
    for (auto& [place, members] : tiers) list.push_back(tier(members));
    return list;
  }

  [[nodiscard]] Json tier(std::vector<const LinkRecord*>& members) const {
    const LinkEnds& ends = members.front()->ends;
    Series deepest{Series::Kind::kPeak};
    for (const LinkRecord* link : members) deepest.add(link->queue_bytes);
    Json json{{"name", fmt::format("{} → {}", name_of(ends.from.kind), name_of(ends.to.kind))},
              {"count", members.size()},
              {"queue", ends.from.kind == NodeKind::kHost ? Json() : plot(deepest, kilobytes)}};

    std::ranges::stable_sort(members, std::greater{}, [](const LinkRecord* link) {
      return std::tuple{link->swallowed.total(), link->dropped + link->trimmed,
                        link->wire_bytes.total()};
    });
    members.resize(std::min(members.size(), kMostRows));
    std::ranges::sort(members, {}, [](const LinkRecord* link) {
      return std::tuple{link->ends.plane, link->ends.from.index, link->ends.to.index};
    });
    for (const LinkRecord* link : members) {
      json["rows"].push_back(
          {{"name", link_name(link->ends, "→")},
           {"plane", link->ends.plane},
           {"swallowed", link->swallowed.total()},
           {"losses", link->swallowed.values.empty() ? Json() : plot(link->swallowed, as_is)},
           {"trimmed", link->trimmed},
           {"dropped", link->dropped},
           {"load", plot(link->wire_bytes, gigabits)}});
    }
    return json;
  }

  [[nodiscard]] Json connections() const {
    Json list = Json::array();
    for (const auto& [index, host] : records_.hosts) {
      for (const ConnectionRecord& qp : host.followed) {
        Json paths = Json::array();
        for (const PathHistory& path : qp.paths) {
          paths.push_back({{"plane", path.plane},
                           {"uplink", path.uplink},
                           {"states", plot(path.states, as_is)}});
        }
        list.push_back({{"name", fmt::format("host {} → host {}", index, qp.peer)},
                        {"in_flight", plot(qp.bytes_in_flight, kilobytes)},
                        {"rtt_sum", plot(qp.rtt_sum, from_picoseconds)},
                        {"rtt_samples", plot(qp.rtt_samples, as_is)},
                        {"rtt_peak", plot(qp.rtt_peak, from_picoseconds)},
                        {"paths", paths}});
      }
    }
    return list;
  }

  [[nodiscard]] Json unhealthy() const {
    Series suspect;
    Series bad;
    std::size_t paths = 0;
    for (const auto& [index, host] : records_.hosts) {
      suspect.add(host.suspect_ns);
      bad.add(host.bad_ns);
      paths += host.paths;
    }
    return {
        {"paths", paths}, {"suspect", plot(suspect, mean_count)}, {"bad", plot(bad, mean_count)}};
  }

  [[nodiscard]] Json evidence() const {
    Json list = Json::array();
    for (const Suspicion& suspicion : result_.suspects) {
      std::vector<std::string> names;
      bool faulty = false;
      for (const LinkEnds& cable : suspicion.cables) {
        names.push_back(link_name(cable, "–"));
        for (const Fault& fault : scenario_.faults) {
          faulty |= affects(fault, cable) || affects(fault, {cable.plane, cable.to, cable.from});
        }
      }
      list.push_back({{"cables", names},
                      {"looks", name_of(suspicion.symptom)},
                      {"missing", suspicion.missing},
                      {"sent", suspicion.sent},
                      {"senders", suspicion.senders},
                      {"since", or_null(suspicion.since)},
                      {"faulty", faulty}});
    }
    return list;
  }

  const Scenario& scenario_;
  const Result& result_;
  const Records& records_;
  Time end_;
};

}  // namespace

std::string run_page(const PageHeading& heading, const Scenario& scenario, const Result& result,
                     const Records& records) {
  const Json data = RunData{scenario, result, records}.json(heading);
  return make_page(data.dump(-1, ' ', false, Json::error_handler_t::replace), assets::kRun);
}

}  // namespace mrc::sim
