// The events of EVs, endpoint operations, and other users' QPs.
#include "mrc/controller.hpp"

#include <algorithm>

#include "driver/core/connection.hpp"
#include "driver/core/words.hpp"
#include "mrc/ev_values.hpp"
#include "mrc/gid.hpp"

namespace mrc {
namespace {

using layout::CommandOpcode;
using layout::RequestOptions;
using namespace std::chrono_literals;

layout::RequestArguments arguments_of(const EndpointRequest& request, uint32_t usid_block,
                                      uint32_t control_dscp) {
  // A peer like this NIC then answers across the same spine, so that the probe tests only that.
  const uint32_t uplink = request.value
                              ? spine_of(*request.value, usid_block).value_or(request.uplink)
                              : request.uplink;
  layout::RequestArguments arguments{
      .options = {.uplink = in_range("the uplink", uplink, 0, RequestOptions::kMaxUplink),
                  .plane = in_range("the plane", request.plane, 0, RequestOptions::kMaxPlane),
                  .routing = in_range("the routing", static_cast<uint32_t>(request.routing), 0,
                                      RequestOptions::kMaxRouting),
                  .automatic = !request.value,
                  .probe = !request.planes_up,
                  .dscp = in_range("the DSCP", request.dscp.value_or(control_dscp), 0,
                                   RequestOptions::kMaxDscp),
                  .planes_up = in_range("the mask of planes", request.planes_up.value_or(0), 0,
                                        RequestOptions::kMaxPlanesUp)}};
  copy_address(address_of_gid(request.peer), arguments.peer_address);
  if (request.value) copy_address(*request.value, arguments.value);
  return arguments;
}

}  // namespace

Controller::Controller(Nic& nic) : nic_{nic}, next_log_entry_{device().next_log_entry} {}

DeviceReport Controller::device() {
  nic_.run(CommandOpcode::kQueryDevice, 0);
  return nic_.returned<DeviceReport>();
}

std::optional<EvEvent> Controller::next_ev_event() {
  nic_.run(CommandOpcode::kReadEvLog, 0, std::array{next_log_entry_});
  const auto entry = nic_.returned<layout::EvLogEntry>();
  if (!entry.change.valid) return std::nullopt;
  const uint32_t missed = entry.sequence - next_log_entry_;
  next_log_entry_ = entry.sequence + 1;
  return EvEvent{.profile_id = join_words(entry.id_high, entry.id_low),
                 .ev = {bytes_of(entry.value), entry.change.plane},
                 .good = entry.change.good,
                 .dropped = missed + (entry.change.after_drop ? 1 : 0)};
}

void Controller::sleep(std::chrono::nanoseconds time) {
  nic_.select_interrupts({});  // The next command enables them again.
  nic_.device_.wait_for_interrupt(time);
}

// Firmware is polled, since a command that waited would hold up every other user of the NIC.
layout::ProbeReport Controller::await(uint32_t request, std::chrono::nanoseconds timeout) {
  const auto longest_pause = std::clamp<std::chrono::nanoseconds>(timeout / 4, 4us, 16ms);
  for (std::chrono::nanoseconds pause = 4us;; pause = std::min(2 * pause, longest_pause)) {
    nic_.run(CommandOpcode::kQueryResponse, request);
    const auto report = layout::ProbeReport::unpack(nic_.returned_value());
    if (report.ended) return report;
    sleep(pause);
  }
}

// A request borrows the entry of an unconnected QP for 131 us, so all may be out on loan.
uint32_t Controller::send(const layout::RequestArguments& arguments) {
  for (int tries_left = 256;; --tries_left) {
    try {
      nic_.run_with(CommandOpcode::kSendRequest, 0, arguments);
      return nic_.returned_value();
    } catch (const CommandError& error) {
      if (error.status() != CommandStatus::kNoSpareRoute || tries_left == 0) throw;
    }
    sleep(4us);
  }
}

std::vector<EndpointResponse> Controller::exchange(std::span<const EndpointRequest> requests,
                                                   std::chrono::nanoseconds timeout) {
  const DeviceReport report = device();
  in_range("the number of requests", requests.size(), 0, report.endpoint.requests);
  const uint32_t ticks =
      in_range("the timeout in ticks", timeout / kTick, 0, layout::RequestTimeout::kMaxTicks);
  std::vector<layout::RequestArguments> checked;
  for (const EndpointRequest& request : requests) {
    checked.emplace_back(arguments_of(request, report.usid_block, nic_.priority_dscp_.control))
        .timeout.ticks = ticks;
  }
  std::vector<uint32_t> ids(checked.size());
  std::ranges::transform(checked, ids.begin(), [&](const auto& request) { return send(request); });

  std::vector<std::pair<uint32_t, EndpointResponse>> answers;
  for (size_t index = 0; index < ids.size(); ++index) {
    const layout::ProbeReport answer = await(ids[index], timeout);
    if (!answer.answered) continue;
    answers.push_back({answer.order, {index, answer.plane, kTick * answer.round_trip_ticks}});
  }

  // The count of answers wraps.
  constexpr uint32_t kOrders = layout::ProbeReport::kMaxOrder + 1;
  const uint32_t origin = answers.empty() ? 0 : answers.front().first - kOrders / 2;
  std::ranges::sort(answers, {},
                    [&](const auto& answer) { return (answer.first - origin) % kOrders; });
  std::vector<EndpointResponse> responses(answers.size());
  std::ranges::transform(answers, responses.begin(),
                         [](const auto& answer) { return answer.second; });
  return responses;
}

std::vector<QpSummary> Controller::queue_pairs() {
  std::vector<QpSummary> qps;
  for (uint32_t entry = 0;; entry = nic_.qp_entry(qps.back().number) + 1) {
    try {
      nic_.run(CommandOpcode::kInspectQp, entry);
    } catch (const CommandError& error) {
      if (error.status() != CommandStatus::kNoSuchQp) throw;
      return qps;
    }
    const auto summary = nic_.returned<layout::QpSummary>();
    const auto choice = layout::ProfileChoice::unpack(summary.choice);
    QpSummary& qp = qps.emplace_back(QpSummary{.number = summary.qpn,
                                               .report = summary.report,
                                               .routing = static_cast<Routing>(summary.routing)});
    if (qp.report.state == layout::QpState::kReadyToReceive ||
        qp.report.state == layout::QpState::kReadyToSend) {
      qp.peer = bytes_of(summary.peer_address);
    }
    if (choice.wanted.ev) qp.ev_profile = join_words(choice.ev_id_high, choice.ev_id_low);
    if (choice.wanted.cc) qp.cc_profile = join_words(choice.cc_id_high, choice.cc_id_low);
  }
}

EvStatus Controller::query_ev(uint32_t qpn, Ev ev) { return nic_.query_ev(qpn, ev); }

}  // namespace mrc
