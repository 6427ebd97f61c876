// Denylists, and what a connected QP can be asked and told.
#include <algorithm>
#include <array>

#include "driver/core/connection.hpp"
#include "driver/core/words.hpp"
#include "mrc/queue_pair.hpp"

namespace mrc {
namespace {

using layout::CommandOpcode;
using layout::DenialScope;

layout::EvArguments arguments_for(Ev ev) {
  return {{.ev = in_range("the EV's number", ev.number, 0, layout::EvRequest::kMaxEv),
           .plane = in_range("the plane", ev.plane, 0, layout::EvRequest::kMaxPlane)}};
}

}  // namespace

void Nic::set_denied(DenialScope scope, Uplink link, bool denied) {
  const layout::Denial denial{
      .uplink = in_range("the uplink", link.number, 0, layout::Denial::kMaxUplink),
      .plane = in_range("the plane", link.plane, 0, limits_.ports - 1),
      .scope = scope};
  run(denied ? CommandOpcode::kDeny : CommandOpcode::kAllow, denial.pack());
}

void Nic::deny_uplink(Uplink uplink) { set_denied(DenialScope::kUplink, uplink, true); }
void Nic::allow_uplink(Uplink uplink) { set_denied(DenialScope::kUplink, uplink, false); }
void Nic::deny_plane(uint32_t plane) { set_denied(DenialScope::kPlane, {plane}, true); }
void Nic::allow_plane(uint32_t plane) { set_denied(DenialScope::kPlane, {plane}, false); }
void Nic::disable_port(uint32_t port) { set_denied(DenialScope::kPort, {port}, true); }
void Nic::enable_port(uint32_t port) { set_denied(DenialScope::kPort, {port}, false); }

uint32_t Nic::disabled_ports() {
  run(CommandOpcode::kQueryDevice, 0);
  return layout::PlaneReport::unpack(returned_value(layout::DeviceReport::kPlanesWord)).disabled;
}

EvStatus QueuePair::query_ev(Ev ev) { return nic_.query_ev(number_, ev); }

EvStatus Nic::query_ev(uint32_t qpn, Ev ev) {
  run_with(CommandOpcode::kQueryEv, qpn, arguments_for(ev));
  const auto report = layout::EvReport::unpack(returned_value());
  return {.state = static_cast<EvState>(report.state),
          .throttle = report.throttle,
          .uplink = report.uplink,
          .on_spare = report.spare};
}

std::optional<std::chrono::nanoseconds> QueuePair::probe_ev(Ev ev,
                                                            std::chrono::nanoseconds timeout) {
  // Firmware answers only when the probe ends, and must not be taken for lost.
  const auto longest =
      std::min(kTick * layout::EvRequest::kMaxTimeoutTicks, nic_.command_timeout_ / 2);
  if (timeout < kTick || timeout > longest) {
    throw Error{fmt::format("the probe's timeout is {} ns, but must be from {} to {} ns",
                            timeout.count(), kTick.count(), longest.count())};
  }
  layout::EvArguments arguments = arguments_for(ev);
  arguments.request.timeout_ticks = static_cast<uint32_t>(timeout / kTick);
  nic_.run_with(CommandOpcode::kProbeEv, number_, arguments);
  const auto report = layout::ProbeReport::unpack(nic_.returned_value());
  if (!report.answered) return std::nullopt;
  return kTick * report.round_trip_ticks;
}

void QueuePair::advertise_mpr(uint32_t mpr) {
  nic_.run(CommandOpcode::kSetMpr, number_, std::array{mpr});
}

void QueuePair::set_penalty(uint32_t penalty, bool restore) {
  const layout::Terms terms{
      .penalty = in_range("the penalty", penalty, 0, layout::Terms::kMaxPenalty),
      .restore = restore};
  nic_.run(CommandOpcode::kSetPenalty, number_, std::array{terms.pack()});
}

}  // namespace mrc
