#include "sim/scenario/scenario.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "sim/scenario/document.hpp"
#include "sim/scenario/faults.hpp"
#include "sim/scenario/ideal.hpp"
#include "sim/scenario/jobs.hpp"
#include "sim/scenario/limits.hpp"
#include "sim/scenario/reader.hpp"
#include "sim/scenario/settings.hpp"
#include "sim/scenario/text.hpp"
#include "sim/scenario/timing.hpp"
#include "sim/scenario/traffic.hpp"

namespace mrc::sim {
namespace {

constexpr std::string_view kDefaultProfile = "8x100g";
constexpr double kMaxStall = 0.9;

Profile read_profile(TableReader table) {
  std::vector<std::string_view> names;
  for (const Profile& profile : profiles()) names.push_back(profile.name);
  if (const auto index = table.choice("profile", names)) return profiles()[*index];
  return *std::ranges::find(profiles(), kDefaultProfile, &Profile::name);
}

NicSettings read_models(TableReader& table) {
  constexpr std::array<std::string_view, 2> kNames{"rtl", "fast"};
  NicSettings nic{
      .model = static_cast<NicModelKind>(table.choice("model", kNames).value_or(0)),
      .rtl_hosts = table.numbers_or_none("rtl_hosts", limits::kHosts - 1, limits::kRtlHosts)};
  std::ranges::sort(nic.rtl_hosts);
  return nic;
}

void check_models(const TableReader& table, Scenario& scenario) {
  const NicSettings& nic = scenario.nic;
  if (nic.rtl_hosts.empty()) return;
  if (const std::uint32_t hosts = scenario.fabric.hosts(); nic.rtl_hosts.back() >= hosts) {
    table.refuse("rtl_hosts", fmt::format("out of range: the hosts are 0 to {}", hosts - 1));
  }
  if (nic.model == NicModelKind::kRtl) {
    scenario.warnings.push_back(
        table.describe("rtl_hosts", R"(ignored without nic.model = "fast")"));
  }
}

HostSettings read_host(TableReader table) {
  HostSettings host;
  host.dma_latency = table.time("dma_latency", 0, limits::kLatency).value_or(host.dma_latency);
  host.stall = table.fraction("stall", 0, kMaxStall).value_or(host.stall);
  if (const auto index = table.choice("bus", kHostBusNames)) {
    host.bus = static_cast<HostBus>(*index);
  }
  host.reads = table.integer("reads", 1, pcie::kMostReads).value_or(host.reads);
  return host;
}

Scenario build_scenario(const Document& document, Purpose purpose) {
  // First each key by itself, so that the user hears of all their slips together.
  DocumentReader reader{document};
  Scenario scenario;
  scenario.seed = reader.root().wide_integer("seed").value_or(scenario.seed);
  TableReader nic = reader.table("nic");
  scenario.profile = read_profile(nic);
  scenario.nic = read_models(nic);
  scenario.host = read_host(reader.table("host"));
  const FabricKeys fabric{reader.table("fabric"), scenario.fabric};
  const TransportKeys transport{reader.table("transport"), scenario.transport};
  const EndpointKeys endpoint{reader.table("endpoint"), scenario.endpoint};
  const auto no_progress = reader.table("run").time("no_progress", kMicrosecond, limits::kTime);

  std::vector<TrafficEntry> traffic;
  for (const TableReader& table : reader.entries("traffic", limits::kTrafficEntries)) {
    traffic.push_back(read_traffic(table));
  }
  std::vector<JobKeys> jobs;
  for (const TableReader& table : reader.entries("job", limits::kJobs)) {
    jobs.emplace_back(table, jobs.size());
  }
  if (traffic.empty() && jobs.empty()) {
    traffic.push_back(read_traffic(reader.default_entry("traffic")));
  }
  std::vector<TableReader> faults = reader.entries("fault", limits::kFaults);
  for (TableReader& table : faults) scenario.faults.push_back(read_fault(table));
  reader.finish();

  // Then how they fit together, each step using what the ones before it settled.
  const bool replay = purpose == Purpose::kReplay;
  fabric.resolve_shape(scenario);
  check_models(nic, scenario);
  transport.resolve_envelope(scenario,
                             replay ? std::optional{endpoint.resolve(scenario)} : std::nullopt);
  transport.check_classes(scenario, purpose);
  for (std::size_t i = 0; i < faults.size(); ++i)
    check_fault(scenario.faults[i], faults[i], scenario);
  scenario.base_rtt = base_round_trip(scenario);
  std::map<std::uint32_t, std::uint32_t> job_qps;
  if (replay) jobs.clear();
  for (JobKeys& job : jobs) job.resolve(scenario, job_qps);
  transport.resolve_pools(scenario, replay ? 1 : expand_traffic(traffic, job_qps, scenario));
  fabric.resolve_queues(scenario);
  transport.resolve_timers(scenario);
  scenario.run.no_progress = no_progress.value_or(default_no_progress(scenario));
  if (!no_progress) scenario.run.no_answer = default_no_answer(scenario);
  scenario.ideal = ideal_completion(scenario);
  for (const auto& job : scenario.jobs) scenario.ideal = std::max(scenario.ideal, job->ideal);
  return scenario;
}

}  // namespace

bool NicSettings::runs_rtl(std::uint32_t host) const {
  return model == NicModelKind::kRtl || std::ranges::binary_search(rtl_hosts, host);
}

std::vector<std::uint32_t> active_hosts(const Scenario& scenario) {
  std::set<std::uint32_t> hosts;
  for (const Flow& flow : scenario.flows) hosts.insert({flow.src, flow.dst});
  for (const auto& job : scenario.jobs) {
    hosts.insert(job->settings.hosts.begin(), job->settings.hosts.end());
  }
  return {hosts.begin(), hosts.end()};
}

std::vector<std::filesystem::path> input_files(const Scenario& scenario) {
  std::vector<std::filesystem::path> files = scenario.matrix_files;
  for (const auto& job : scenario.jobs) {
    files.insert(files.end(), job->graph.files.begin(), job->graph.files.end());
  }
  return files;
}

Scenario parse_scenario(std::string_view text, const std::vector<std::string>& overrides,
                        Purpose purpose, std::string_view name) {
  if (text.size() > limits::kFileBytes) {
    throw InputError{
        fmt::format("{}: a scenario is at most {} long", name, format_size(limits::kFileBytes))};
  }
  Document document = parse_document(text, name);
  for (const std::string& assignment : overrides) apply_override(document, assignment);
  return build_scenario(document, purpose);
}

Scenario load_scenario(const std::optional<std::filesystem::path>& file,
                       const std::vector<std::string>& overrides, Purpose purpose) {
  if (!file) return parse_scenario("", overrides, purpose);
  return parse_scenario(read_text(*file, limits::kFileBytes), overrides, purpose, file->string());
}

}  // namespace mrc::sim
