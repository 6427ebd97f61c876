#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "mrc/connection.hpp"
#include "mrc/named_profiles.hpp"
#include "mrc/nic.hpp"

namespace mrc {

using DeviceReport = layout::DeviceReport;

struct EvReplacement {
  std::optional<ListedEv> old_ev;  ///< Empty for a place that has yet to be filled in.
  ListedEv new_ev;
  bool all_copies = false;
};

struct EvDenial {
  ListedEv ev;
  bool denied = true;
};

struct EvEvent {
  uint64_t profile_id = 0;
  ListedEv ev;  ///< In an automatic profile, the first 4 bytes are the uplink.
  bool good = false;
  uint32_t dropped = 0;  ///< At least so many were lost since the one before.
};

/// An EV probe, or with `planes_up` a port status update. It needs no QP.
struct EndpointRequest {
  IpAddress peer{};
  Routing routing = Routing::kSrv6;
  uint32_t plane = 0;
  std::optional<EvValue> value;  ///< Default: the address plan's path by `uplink`.
  uint32_t uplink = 0;
  std::optional<uint32_t> dscp;  ///< Default: the network's for control packets.
  std::optional<uint32_t> planes_up;
};

struct EndpointResponse {
  size_t request = 0;  ///< Its place in the batch.
  uint32_t plane = 0;  ///< By which it came.
  std::chrono::nanoseconds round_trip{};
};

struct QpSummary {
  uint32_t number = 0;
  layout::QpReport report;
  std::optional<IpAddress> peer;  ///< While it is connected.
  Routing routing{};
  std::optional<uint64_t> ev_profile;
  std::optional<uint64_t> cc_profile;
};

/// What a node's controller does. Profiles live in firmware, so they outlast this object and any
/// Nic. One that has never been set reads as INIT, and a return to INIT forgets its attributes.
///
/// A bad attribute throws Error, and a refusal by firmware CommandError.
class Controller {
 public:
  /// Events count from this moment.
  explicit Controller(Nic& nic);

  /// Capacities, and which planes are in use, denied and disabled.
  DeviceReport device();

  void modify(uint64_t id, const FormatProfile& change);
  /// If only the step to ONLINE is refused, the other changes stay.
  void modify(uint64_t id, const EvProfile& change);
  void modify(uint64_t id, const CcProfile& change);
  FormatProfile format_profile(uint64_t id);
  EvProfile ev_profile(uint64_t id);
  CcProfile cc_profile(uint64_t id);
  std::vector<uint64_t> profile_ids(ProfileKind kind);

  /// Of an explicit or generated profile that has left INIT.
  std::vector<EvEntry> evs(uint64_t id);
  /// The worst state among the copies of each. The answer ends at the first that is not listed.
  std::vector<EvState> ev_states(uint64_t id, std::span<const ListedEv> wanted);
  /// These stop at the first entry that fails, with `no_such_ev` if it names none, and keep the
  /// earlier ones. A denial concerns every copy.
  void replace_evs(uint64_t id, std::span<const EvReplacement> replacements);
  void deny_evs(uint64_t id, std::span<const EvDenial> denials);

  /// The oldest not yet taken. Once it has been empty, the next brings the Nic an `ev_log_grew`.
  std::optional<EvEvent> next_ev_event();

  /// Sends them all, and gives each `timeout` of the NIC's time, at most 137 s, to be answered.
  /// Responses are in order of arrival.
  std::vector<EndpointResponse> exchange(std::span<const EndpointRequest> requests,
                                         std::chrono::nanoseconds timeout);

  /// Those of every user of the NIC.
  std::vector<QpSummary> queue_pairs();
  EvStatus query_ev(uint32_t qpn, Ev ev);

 private:
  layout::NamedProfile load(ProfileKind kind, uint64_t id);
  void store(ProfileKind kind, const layout::NamedProfile& record);
  void store_fields(uint64_t id, std::span<const EvField> fields);
  EvEntry load_ev(uint64_t id, size_t index);
  void store_ev(uint64_t id, size_t index, const ListedEv& ev);
  void store_generated(layout::NamedProfile& profile, std::span<const ListedEv> generated);
  std::vector<size_t> find_evs(layout::NamedProfile& profile, const std::optional<ListedEv>& wanted,
                               bool all_copies = true);
  uint32_t send(const layout::RequestArguments& arguments);
  layout::ProbeReport await(uint32_t request, std::chrono::nanoseconds timeout);
  void sleep(std::chrono::nanoseconds time);

  Nic& nic_;
  uint32_t next_log_entry_;
  std::map<uint64_t, std::vector<EvEntry>> known_lists_;  // By profile, as last seen.
};

}  // namespace mrc
