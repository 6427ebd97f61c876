// Each seed leaves most keys at their defaults, so that one setting does not always mask another.
#include "tests/system/liveness/fabric_drawing.hpp"

#include <array>

#include "tests/system/testbed/plan.hpp"

namespace mrc::sim::trial {

FabricDrawing::FabricDrawing(uint64_t seed, std::string_view profile)
    : rng_{seed, {7}}, case_{.seed = seed} {
  constexpr std::array<size_t, 5> kProfileOfSeed{0, 2, 1, 2, 1};
  const std::string_view name =
      profile.empty() ? kProfiles.at(kProfileOfSeed.at(seed % 5)) : profile;
  profile_ = quiet_plan(name).profile;
  nic_.set_text("profile", name);
  // In NIC cycles, each of which costs in proportion to the lanes' width.
  const uint64_t usual = narrow() ? 70'000 : profile_.ports == 1 ? 60'000 : 36'000;
  budget_ = usual * rng_.pick({1, 1, 1, 1, 2, 2, 2, 5});
  odds_ = rng_.pick({3, 6, 12, 1000});
}

FabricCase FabricDrawing::draw(Models models) && {
  draw_shape();
  draw_host();
  draw_envelope();
  draw_traffic();
  draw_queues(load());
  draw_windows(load());
  draw_timers(load());
  draw_nscc(load());
  fit_budget();
  if (rng_.one_in(2)) draw_faults(load());
  draw_limits(load());
  draw_give_up(load());
  draw_headers_and_classes();
  draw_models(models);
  write();
  return case_;
}

void FabricDrawing::write() {
  case_.toml = fmt::format("seed = {}\n", case_.seed);
  for (const Table* table : {&nic_, &host_, &fabric_, &transport_}) case_.toml += table->text();
  if (!matrix_.empty()) {
    case_.toml += matrix_keys_.text();
    case_.matrix = matrix_header_;
    for (const MatrixLine& line : matrix_) {
      case_.matrix += fmt::format("{} size {} {}\n", line.ends, line.size, line.triggers);
    }
    case_.matrix += matrix_triggers_;
  }
  for (TrafficEntry entry : traffic_) {
    entry.keys.set("size", entry.is_ring ? entry.size / 4 * 4 : entry.size);
    if (entry.count != 1) entry.keys.set("count", entry.count);
    case_.toml += entry.keys.text();
  }
  for (const Table& fault : faults_) case_.toml += fault.text();
}

Scenario FabricDrawing::load() {
  write();
  return case_.load();
}

void FabricDrawing::draw_models(Models models) {
  if (models == Models::kRtl) return;
  std::vector<uint32_t> rtl_hosts = active_hosts(load());
  std::erase_if(rtl_hosts,
                [&](uint32_t host) { return draws_fast_model(models, case_.seed, host); });
  nic_.set_text("model", "fast");
  if (!rtl_hosts.empty()) nic_.set("rtl_hosts", fmt::format("[{}]", fmt::join(rtl_hosts, ", ")));
}

FabricCase draw_fabric_case(uint64_t seed, std::string_view profile, Models models) {
  return FabricDrawing{seed, profile}.draw(models);
}

}  // namespace mrc::sim::trial
