// A QP's settings: the program's, then the fabric's, and then those that the driver derives.
#include <algorithm>

#include "driver/core/connection.hpp"
#include "mrc/device_info.hpp"
#include "mrc/nic.hpp"

namespace mrc {
namespace {

/// Every QP can have these at once, on any NIC.
constexpr Direction kSmallestWindows{.mpr = 1, .max_wimm = 16};

void fill_windows(Direction& direction, const Direction& otherwise) {
  if (direction.mpr == Direction::kDefaultMpr) direction.mpr = otherwise.mpr;
  if (direction.max_wimm == Direction::kDefaultWimm) direction.max_wimm = otherwise.max_wimm;
}

void inherit(Connection& own, const Connection& fabric) {
  const Connection blank;
  const auto take = [&](auto... fields) {
    ((own.*fields = own.*fields == blank.*fields ? fabric.*fields : own.*fields), ...);
  };
  using C = Connection;
  take(&C::mtu, &C::routing, &C::paths, &C::ecn_step, &C::min_active, &C::blame, &C::dynamic_mpr,
       &C::linear_retries, &C::exponential_retries, &C::give_up, &C::sack_bytes, &C::timestamps);

  // The rest were derived, and hold only while what they follow from does.
  if (own.base_rtt.has_value() && own.base_rtt != fabric.base_rtt) return;
  take(&C::base_rtt, &C::calm, &C::probe_interval, &C::timeout, &C::fast_loss);
  if (own.timestamps != fabric.timestamps) return;
  take(&C::reorder);
  if (own.nscc || own.profile != nullptr) return;
  take(&C::congestion);
  const bool same_path =
      own.mtu == fabric.mtu && own.paths == fabric.paths && own.trimmable && peer_nacks_trims(own);
  if (same_path && own.congestion == fabric.congestion && !own.congestion_window) {
    take(&C::nscc, &C::congestion_window);
  }
}

}  // namespace

FabricEstimate Nic::fabric_estimate() const {
  const DeviceInfo* const info = device_.description();
  FabricEstimate fabric = info != nullptr && info->fabric
                              ? *info->fabric
                              : FabricEstimate::typical(limits_.port_mbps, planes_in_use_);
  fabric.planes = planes_in_use_;
  return fabric;
}

uint32_t Nic::default_qps() const {
  const DeviceInfo* const info = device_.description();
  if (info == nullptr) return limits_.qps;
  return WindowPlan::default_qps(limits_, fabric_estimate(), info->connection.mtu);
}

WindowPlan Nic::window_plan(std::optional<uint32_t> expected_qps) const {
  const DeviceInfo* const info = device_.description();
  // Nothing says that the peers are like this NIC.
  if (info == nullptr && !expected_qps) return {limits_, kSmallestWindows, limits_.qps};

  Direction most = info != nullptr ? info->connection.receive : Direction{};
  fill_windows(most, equal_windows(limits_, 1));
  if (expected_qps) return {limits_, most, *expected_qps};
  // A program that has made more QPs than that needs the whole of the pools.
  const auto made = std::ranges::count_if(qps_, [](const QueuePair* qp) { return qp != nullptr; });
  const uint32_t usual = default_qps();
  return {limits_, most, made > usual ? limits_.qps : usual};
}

Connection Nic::settings_for(uint32_t qpn, Connection connection) const {
  const DeviceInfo* const info = device_.description();
  if (info != nullptr && connection.inherits) inherit(connection, info->connection);
  connection.inherits = false;
  const WindowPlan plan = window_plan(connection.expected_qps);
  for (Direction* direction : {&connection.send, &connection.receive}) {
    if (direction->mpr == Direction::kDefaultMpr) continue;
    fill_windows(*direction, {.max_wimm = plan.max_wimm_beside(direction->mpr)});
  }
  fill_windows(connection.receive, plan.receive(qpn));
  fill_windows(connection.send, plan.send(qpn, connection.peer_qpn));
  return derive_settings(connection, fabric_estimate());
}

}  // namespace mrc
