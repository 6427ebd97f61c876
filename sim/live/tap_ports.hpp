#pragma once

#include <deque>
#include <span>
#include <vector>

#include "sim/host/slow_path.hpp"
#include "sim/network/network.hpp"
#include "sim/network/tap/tap_interface.hpp"

namespace mrc::sim {

/// Carries host 0's frames to and from TAP interfaces. As a MAC's filter would, it keeps from the
/// NIC whatever is not MRC for that port, so a busy network costs no simulation.
class TapPorts final : public Network {
 public:
  struct Settings {
    std::vector<MacAddress> macs;  ///< One for each interface.
    uint32_t mbps = 0;
    uint16_t udp_port = 0;
    Time step = 0;  ///< The longest that the NIC runs before its frames are written.
  };

  /// The interfaces and the slow path must outlive it.
  TapPorts(std::span<TapInterface> taps, SlowPath& slow_path, Settings settings);

  /// Reads the frames that have come. Returns whether one of them acknowledges data.
  bool read();
  void write_firmware_frames();

  [[nodiscard]] Time latency() const override { return settings_.step; }
  void send(uint32_t host, uint32_t plane, Frame frame, Time sent) override;
  [[nodiscard]] Time next_event() const override;
  void run_until(Time time, std::vector<Delivery>& deliveries) override;
  [[nodiscard]] uint32_t link_mbps(uint32_t, uint32_t, Time) const override {
    return settings_.mbps;
  }
  [[nodiscard]] uint32_t links_up(uint32_t, Time) const override {
    return slow_path_->links_for_nic();
  }
  /// No change is known beforehand, so the owner tells the NIC of each.
  [[nodiscard]] Time next_link_change(uint32_t, Time) const override { return kNever; }

 private:
  /// The frames on their way into one port, which takes them at its own rate.
  struct Inlet {
    std::deque<Frame> waiting;
    Time free_from = 0;
  };

  bool take(uint32_t port, std::span<const uint8_t> frame);

  std::span<TapInterface> taps_;
  SlowPath* slow_path_;
  Settings settings_;
  std::vector<Inlet> inlets_;
  Time now_ = 0;
};

}  // namespace mrc::sim
