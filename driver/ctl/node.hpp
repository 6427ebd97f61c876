#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "driver/ctl/output.hpp"
#include "mrc/controller.hpp"

namespace mrc::ctl {

/// What a command line selects. Ports count from 1, as in the OCP API.
struct Selection {
  std::optional<uint32_t> port;
  std::optional<uint32_t> uplink;
  std::optional<uint32_t> qp;
  std::optional<uint64_t> profile;
  std::optional<uint32_t> ev;  ///< Its place in the profile.
};

/// mrcctl's commands, on the NIC of any device.
class Node {
 public:
  /// Unless the device describes its fabric, the NIC's addresses are unknown until configure().
  explicit Node(Device& device, std::chrono::nanoseconds command_timeout = Nic::kCommandTimeout);

  Nic& nic() { return nic_; }
  void configure(const NetworkConfig& network);
  void set_plan(const AddressPlan& plan);

  Table devices();
  Table ports();
  Table counters(const Selection& selection);
  Table queue_pairs();
  Table profiles();
  /// Of the QP or the profile.
  Table evs(const Selection& selection);

  /// Each SRv6 path that the address plan has to the peer.
  Table routes(const IpAddress& peer);

  /// An EV of a profile, an uplink, or a port's plane.
  void set_denied(const Selection& selection, bool denied);
  void set_enabled(uint32_t port, bool enabled);

  /// Tries the profile's EVs, or else every path of the address plan. The last column is the
  /// round trip, which is empty if there was no answer.
  Table probe(const IpAddress& peer, const Selection& selection, std::chrono::nanoseconds timeout);

  /// Waits for events. It may return none.
  Table events();

 private:
  [[nodiscard]] uint32_t plane_of(uint32_t port) const;
  bool shares_leaf_with(const IpAddress& peer);
  [[nodiscard]] uint32_t uplinks() const;
  [[nodiscard]] std::string own_leaf(uint32_t plane) const;
  [[nodiscard]] std::string link_by(uint32_t plane, uint32_t spine) const;
  [[nodiscard]] Cell link_by(const ListedEv& ev, EvFormat format) const;
  [[nodiscard]] std::string link_by(uint32_t plane, uint32_t uplink, Routing routing,
                                    bool within_leaf) const;
  EvFormat format_of(const EvProfile& profile);
  Table evs_of_profile(uint64_t id, std::optional<uint32_t> qpn);
  Table evs_of_qp(uint32_t qpn);
  Row describe(const EvEvent& event);

  NetworkConfig network_;
  Routing routing_ = Routing::kEcmp;  // Of probes. ECMP needs no address plan.
  Nic nic_;
  Controller controller_{nic_};
  layout::DeviceReport report_ = controller_.device();  // For what it says of the address plan.
};

}  // namespace mrc::ctl
