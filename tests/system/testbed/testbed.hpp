#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "mrc/driver.hpp"
#include "sim/check/wire_checker.hpp"
#include "sim/host/host.hpp"
#include "sim/nic/rtl/trace.hpp"
#include "sim/nic/simulated_nic.hpp"
#include "sim/scenario/scenario.hpp"
#include "tests/system/testbed/network.hpp"
#include "tests/system/testbed/plan.hpp"

namespace mrc::sim::trial {

/// A plan's hosts and network, moved edge by edge. Every RAM and register of a NIC starts random.
/// After the first broken rule, whatever would advance time throws SimulationError.
class Testbed {
 public:
  /// `plan` must outlive it, and it must outlive the driver objects made on its hosts.
  explicit Testbed(const Plan& plan, const std::optional<std::filesystem::path>& waveform = {});
  Testbed(const Testbed&) = delete;
  Testbed& operator=(const Testbed&) = delete;
  ~Testbed();

  /// Resets every NIC, with its firmware and buses, and opens a new driver on it.
  void boot();
  /// From now on no NIC is clocked, so driver objects can be destroyed at no cost.
  void halt();

  Host& host(uint32_t index);
  Nic& driver(uint32_t index);
  ProtectionDomain& domain(uint32_t index);
  /// The DMA address that the host's driver was last given.
  [[nodiscard]] uint64_t last_mapped(uint32_t index) const;

  /// Moves to the next event, or to `limit` if that is sooner. True if there was an event.
  bool advance(Time limit);
  void run_for(Time duration);
  [[nodiscard]] Time now() const { return now_; }
  /// No NIC has work, though its timers may be running.
  [[nodiscard]] bool idle();
  [[nodiscard]] uint64_t cycles() const { return cycles_; }

  /// Records the first broken rule.
  void require(bool holds, const std::function<std::string()>& otherwise) {
    if (!holds) fail(otherwise());
  }
  void fail(const std::string& what);
  void throw_if_failed();

  /// Tells the wire checker of a connection.
  void watch(const wire::Connection& connection) { checker_.add_connection(connection); }
  [[nodiscard]] const wire::WireChecker& checker() const { return checker_; }
  [[nodiscard]] const Plan& plan() const { return *plan_; }
  Network& network() { return network_; }
  Tally& tally() { return tally_; }

  struct Verdict {
    bool judge = true;  ///< By the wire checker.
    bool carry = true;
  };
  std::function<Verdict(uint32_t host, const wire::Packet&)> on_sent;
  std::function<void(uint32_t host, const DmaBurst&)> on_dma;

 private:
  class Station;

  void follow_links();
  void land_frames();
  void clock_hosts();
  void sent(uint32_t host, uint32_t port, Frame frame, Time last_bit);

  const Plan* plan_;
  Tally tally_;
  Network network_;
  wire::WireChecker checker_;
  bool traced_ = false;
  /// Even without a waveform: an untraced model would draw other contents from the same seed.
  std::optional<Trace> trace_;  // Absent if no host is the RTL.
  std::vector<std::unique_ptr<NicModel>> nics_;
  std::vector<std::unique_ptr<Station>> stations_;
  uint64_t boots_ = 0;
  uint64_t cycles_ = 0;
  Time now_ = 0;
  std::optional<std::string> failure_;
};

}  // namespace mrc::sim::trial
