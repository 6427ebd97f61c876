#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "sim/report/bottleneck/diagnosis.hpp"
#include "sim/report/bottleneck/nic_load.hpp"
#include "sim/report/bottleneck/qp_watch.hpp"

namespace mrc {
struct Connection;
}

namespace mrc::sim {

/// Gathers the evidence on the flows that one host sends, and keeps that of the slowest. It sees
/// only frames and DMA bursts, so it works for any model of a NIC, and changes nothing.
class FlowWatch {
 public:
  /// `scenario` must outlive it.
  explicit FlowWatch(const Scenario& scenario);

  void add_qp(std::uint32_t qpn, const Connection& connection);
  /// Once for each of a flow's QPs. Flows may overlap on a QP only if they have no other.
  void begin(std::uint32_t flow, std::uint32_t qpn, Time start, const QpUse& use);
  /// Once for each call of begin(), unless the flow fails.
  void end(std::uint32_t flow, Time now);

  /// `nacked` is set for a resend that a NACK asked for.
  void sent(std::uint32_t port, Time now, Time last_bit, Time on_wire, const wire::Packet& packet,
            bool nacked);
  void heard(Time now, const wire::Packet& packet);
  NicLoad& load() { return load_; }

  [[nodiscard]] const std::optional<SenderEvidence>& slowest() const { return slowest_; }

 private:
  /// The running totals of a flow's QPs, or of the one QP that several flows share.
  struct Account {
    SenderEvidence seen;  ///< Its `idle` is a sum over the ports.
    /// Each port's totals at the latest packet, since a flow last began.
    std::vector<std::optional<NicLoad::Port>> marks;
    std::optional<Time> first_packet;  ///< Likewise.
  };
  struct Qp {
    QpWatch watch;
    std::shared_ptr<Account> account;
  };
  /// What the totals were at its start.
  struct OpenFlow {
    std::shared_ptr<Account> account;
    std::uint32_t qps = 0;
    Time start = 0;
    TimeByCause idle;
    std::vector<Time> ports_busy;
    std::vector<Time> channels_busy;
  };

  void account_for_idle(Account& account, std::uint32_t port, Time now, Time first_bit,
                        std::optional<Cause> window) const;
  [[nodiscard]] Cause cause_of_idle(const SenderEvidence& seen, Time now,
                                    std::optional<Cause> window, bool steady) const;
  [[nodiscard]] SenderEvidence close(std::uint32_t flow, const OpenFlow& open, Time now) const;

  const Scenario* scenario_;
  QpWatch::Lags lags_;
  NicLoad load_;
  std::map<std::uint32_t, Qp> qps_;
  /// A write names only its peer's address and QP.
  std::map<std::pair<std::uint32_t, wire::IpAddress>, std::uint32_t> by_peer_;
  std::map<std::uint32_t, OpenFlow> open_;
  std::optional<SenderEvidence> slowest_;
};

}  // namespace mrc::sim
