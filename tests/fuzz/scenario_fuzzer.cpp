// A scenario's TOML, then any overrides, each after a zero byte.
#include <array>
#include <bit>
#include <string>

#include "sim/scenario/document.hpp"
#include "sim/scenario/limits.hpp"
#include "sim/scenario/scenario.hpp"
#include "tests/fuzz/examples.hpp"

namespace mrc::fuzz {
namespace {

using namespace sim;

/// Such a scenario would have the fuzzer open paths of its own making.
bool names_a_file(std::string_view text, const std::vector<std::string>& overrides) {
  Document document = parse_document(text, "scenario");
  for (const std::string& assignment : overrides) apply_override(document, assignment);
  const auto has_path = [](const Table& table) {
    return std::ranges::any_of(std::array{"file", "goal", "chakra"},
                               [&](const char* key) { return table.values.contains(key); });
  };
  return std::ranges::any_of(document.tables["traffic"], has_path) ||
         std::ranges::any_of(document.tables["job"], has_path);
}

void check(const Scenario& scenario) {
  const TransportSettings& transport = scenario.transport;
  require(std::has_single_bit(transport.mtu) && transport.mtu >= 256 && transport.mtu <= 4096,
          "the MTU is one of MRC's");
  require(transport.window % limits::kMinWindow == 0 && transport.window >= limits::kMinWindow &&
              transport.window <= limits::kMaxWindow,
          "the window is an MPR");
  require(transport.timeout_exponent <= limits::kTimeoutExponent &&
              transport.fast_loss <= limits::kFastLoss &&
              transport.congestion_window <= limits::kCongestionWindow,
          "the transport's settings fit their registers");
  require(scenario.base_rtt > 0 && scenario.ideal >= 0 && scenario.run.no_progress > 0,
          "derived times have not overflowed");
  const std::uint32_t hosts = scenario.fabric.hosts();
  for (const Flow& flow : scenario.flows) {
    require(flow.src < hosts && flow.dst < hosts && flow.src != flow.dst, "a flow joins two hosts");
    require(flow.size <= limits::kMessageBytes && flow.qps != 0, "a flow can be sent");
  }
  for (const Fault& fault : scenario.faults) {
    require(fault.plane.value_or(0) < scenario.fabric.planes && fault.host.value_or(0) < hosts &&
                fault.leaf.value_or(0) < scenario.fabric.leaves && fault.at <= fault.until,
            "a fault is in the fabric");
  }
}

bool accepts(std::string_view text, const std::vector<std::string>& overrides, Purpose purpose) {
  try {
    if (names_a_file(text, overrides)) return false;
    check(parse_scenario(text, overrides, purpose));
    return true;
  } catch (const InputError& error) {
    require(*error.what() != 0, "a refusal gives its cause");
    return false;
  }
}

}  // namespace

bool run(ByteView input) {
  std::string_view text = text_of(input);
  std::vector<std::string> overrides;
  for (std::size_t zero = 0; (zero = text.rfind('\0')) != std::string_view::npos;) {
    overrides.emplace(overrides.begin(), text.substr(zero + 1));
    text = text.substr(0, zero);
  }
  const bool runs = accepts(text, overrides, Purpose::kRun);
  const bool replays = accepts(text, overrides, Purpose::kReplay);
  return runs || replays;
}

std::vector<Bytes> seeds() {
  std::vector<Bytes> all = examples(".", ".toml");
  std::ranges::move(examples("failures", ".toml"), std::back_inserter(all));
  std::ranges::move(examples("jobs", ".toml"), std::back_inserter(all));
  std::erase_if(all, [](const Bytes& seed) { return names_a_file(text_of(seed), {}); });
  for (const std::string_view assignment :
       {"transport.mtu=256", "transport.window=512", "transport.timeout=500us",
        "transport.fast_loss=400us", "transport.retries=infinite", "transport.ip_version=4",
        "traffic.0.size=1.5MiB", "traffic.count=3", "traffic.qps=2", "host.stall=0.25",
        "host.dma_latency=2us", "fabric.link_latency=1e3ns", "fabric.hosts_per_leaf=2", "seed=7"}) {
    all.push_back(bytes_of(std::string{"transport.routing = 'ecmp'"} + '\0' + assignment.data()));
  }
  all.push_back(bytes_of(std::string{"job.ranks = 2"} + '\0' + "job.steps=[{compute = 5}]" + '\0' +
                         "job.0.steps.1.collective=barrier"));
  return all;
}

}  // namespace mrc::fuzz
