#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <vector>

#include "mrc/device.hpp"
#include "mrc/device_info.hpp"
#include "mrc/error.hpp"
#include "mrc/network.hpp"

namespace mrc {

/// A QP of any client of the same NIC.
struct ServedQp {
  uint32_t number = 0;
  uint32_t process = 0;      ///< Its owner's id.
  IpAddress peer_address{};  ///< Zero until it connects.
  uint32_t peer_qpn = 0;
};

/// One NIC of a running `mrcsim serve`, which looks like this client's own. Build a Nic on it; the
/// network is already configured. Any thread may call it, but not the child of a fork.
/// Calls throw DeviceLost once the server is gone. docs/reference/server.md has the rules.
class SocketDevice final : public Device, public Sharing {
 public:
  /// The server's user has the controller's right, unless `controller` gives it up. Commands that
  /// need it then fail with `not_permitted`. Throws Error if there is no such server or host.
  SocketDevice(const std::filesystem::path& socket, uint32_t host, bool controller = true);
  /// The server destroys whatever this client has left on the NIC.
  ~SocketDevice() override;

  /// By MRC_SOCKET, MRC_HOST (default 0) and MRC_CONTROLLER (0 gives the right up).
  /// Null without MRC_SOCKET.
  static std::unique_ptr<SocketDevice> from_environment();

  uint32_t read_register(uint32_t address) override;
  void write_register(uint32_t address, uint32_t value) override;
  /// Takes any memory of this process. Throws Error if the server cannot reach it.
  uint64_t map(std::span<std::byte> buffer) override;
  void unmap(uint64_t dma_address) noexcept override;
  /// `timeout` is wall time, and starts only once this client's commands are all answered. So no
  /// command times out on a slow simulator or under a debugger.
  bool wait_for_interrupt(std::chrono::nanoseconds timeout) override;
  [[nodiscard]] const NetworkConfig* configured_network() const override { return &info_.network; }
  [[nodiscard]] const DeviceInfo* description() const override { return &info_; }
  std::optional<std::chrono::nanoseconds> simulated_clock() override { return simulated_time(); }
  Sharing* sharing() override { return this; }
  [[nodiscard]] bool takes_concurrent_writes() const noexcept override { return true; }

  /// Readable while this client's interrupt is high, and once the server is gone. Only poll it.
  /// It shows the effect of a register write by the time that a later read returns.
  [[nodiscard]] int interrupt_fd() const noexcept override;

  /// The scenario's time, which is the same for every host.
  std::chrono::nanoseconds simulated_time();

  [[nodiscard]] const DeviceInfo& info() const noexcept { return info_; }
  [[nodiscard]] bool is_controller() const noexcept override { return controller_; }

  uint32_t agree_first_psn(uint32_t qpn, const IpAddress& peer_address, uint32_t peer_qpn) override;
  void watch_ev_events(bool watch) override;
  void watch_ev_events() { watch_ev_events(true); }

  /// For controllers, who may also query and probe these QPs.
  std::vector<ServedQp> queue_pairs();

 private:
  class Channel;

  std::unique_ptr<Channel> channel_;
  DeviceInfo info_;
  bool controller_;
};

}  // namespace mrc
