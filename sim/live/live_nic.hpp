#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "sim/host/slow_path.hpp"
#include "sim/live/live_clock.hpp"
#include "sim/live/live_settings.hpp"
#include "sim/live/tap_ports.hpp"
#include "sim/serve/server.hpp"

namespace mrc::sim {

/// One served NIC whose ports are TAP interfaces. docs/guides/live-networks.md gives its rules.
class LiveNic final : public Outside {
 public:
  /// Throws InputError.
  LiveNic(const LiveRequest& request, const std::optional<std::filesystem::path>& file,
          const std::vector<std::string>& overrides);

  [[nodiscard]] const Scenario& scenario() const { return scenario_; }
  /// For the one cluster that it is to join.
  void adapt(ClusterOptions& options);
  /// A line for each port.
  [[nodiscard]] std::string describe() const;

  void join(Cluster& cluster) override { cluster_ = &cluster; }
  void add_watched(std::vector<pollfd>& watched) const override;
  Clock::time_point advance(bool progressed) override;

 private:
  [[nodiscard]] bool working() const;
  void pass_idle_time(Clock::time_point wall);
  void look_at_links(Clock::time_point wall);
  void step(Clock::time_point wall);
  void follow_links();
  void tell_of_port(uint32_t port) const;

  LiveAddresses addresses_;
  InterfaceWatch interfaces_;
  std::vector<TapInterface> taps_;
  Scenario scenario_;
  SlowPath slow_path_;
  Cluster* cluster_ = nullptr;
  TapPorts* ports_ = nullptr;  ///< The cluster's network.

  LiveClock clock_;
  bool standing_ = true;  ///< No timer ran after the last step.
  Clock::time_point next_tick_;
  uint32_t ticks_ = 0;
  uint32_t links_ = 0;  ///< As the NIC sees them.
};

}  // namespace mrc::sim
