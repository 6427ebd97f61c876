#pragma once

#include <cstdint>
#include <optional>

#include "sim/host/access_log.hpp"
#include "sim/pci/driver_rules.hpp"
#include "sim/pci/function.hpp"
#include "sim/run/cluster.hpp"
#include "sim/serve/timeline.hpp"
#include "sim/serve/watch/connection_watch.hpp"
#include "sim/serve/watch/misuse.hpp"

namespace mrc::sim {

/// One host's NIC behind a PCI function. Its driver has the NIC's own registers, rings, vectors and
/// reset; this only watches, and holds back what would break the rules.
class HostedNic final : private FunctionLogic, private ForeignBuffer {
 public:
  /// Brings the host up, and gives its whole address space to the function.
  HostedNic(Cluster& cluster, uint32_t host, Timeline& timeline);
  HostedNic(const HostedNic&) = delete;
  HostedNic& operator=(const HostedNic&) = delete;

  PciFunction& function() { return function_; }

  /// Lets the NIC catch up with what it has been given, as far as it can without time.
  void service();
  /// Firmware may be at work on a command or a reset.
  [[nodiscard]] bool busy() const { return awaits_firmware() && !host_->nic().idle(); }
  /// A driver has written to it since its last function-level reset, or that has not ended.
  [[nodiscard]] bool in_use() const { return used_ || rules_.resetting(); }

 private:
  uint32_t read_register(uint32_t address) override;
  void write_register(uint32_t address, uint32_t value) override;
  void reset() override;
  [[nodiscard]] std::chrono::nanoseconds time() const override;
  void note(const std::string& what) override { reports_.note(what); }
  void complain(const std::string& what) override { reports_.complain(what); }

  bool read(uint64_t address, std::span<uint8_t> bytes) override;
  bool write(uint64_t address, std::span<const uint8_t> bytes) override;
  void send_interrupts();

  [[nodiscard]] bool awaits_firmware() const {
    return rules_.resetting() || !rules_.commands().empty();
  }
  void on_posted(size_t first);
  void look_at_firmware();
  void take_answers();
  void finish_reset();
  void start_log();

  Host* host_;
  Timeline* timeline_;
  AccessLog* access_log_;
  MisuseReports reports_;
  std::optional<DriverLog> log_;
  ConnectionWatch connections_;
  DriverRules rules_;
  PciFunction function_;
  uint32_t vectors_ = 0;
  uint32_t posted_writes_ = 0;
  bool used_ = false;
  /// Until a function-level reset has ended, the NIC may still work for the driver before it.
  bool cut_off_ = false;
  bool reconfigured_ = false;
};

}  // namespace mrc::sim
