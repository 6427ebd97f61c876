// The frames that the lanes send.
#include <algorithm>
#include <cstring>

#include "sim/nic/fast/core.hpp"
#include "sim/wire/codec.hpp"
#include "sim/wire/frame_draft.hpp"

namespace mrc::sim::fast {
namespace {

wire::Opcode opcode_of(const Message& message, Position position) {
  using enum wire::Opcode;
  const bool first = position == message.first;
  if (position + 1 != message.end) return first ? kWriteFirst : kWriteMiddle;
  if (message.has_immediate()) return first ? kWriteOnlyImmediate : kWriteLastImmediate;
  return first ? kWriteOnly : kWriteLast;
}

/// Section 7.5.5.8.
uint16_t reflected_timestamp(const QueuePair& qp, const Request& request, Time now) {
  const bool carried = request.timestamp.ftype == 1;
  const uint16_t echo = carried ? request.timestamp.tx_timestamp : 0;
  if (!qp.settings.feedback().service_time || (carried && request.timestamp.tsr)) return echo;
  return static_cast<uint16_t>(echo + stamp_of(now) - stamp_of(request.arrived));
}

}  // namespace

void Transmitter::send_write(uint32_t port, const Job& job) {
  QueuePair& qp = *job.qp;
  const Message& message = qp.send.message(job.message);
  const layout::RequestHeader& header = message.header;
  const uint64_t offset = (job.position - message.first) * qp.settings.send_mtu();
  std::optional<uint32_t> avoided;
  if (job.rtx && !job.duplicate) avoided = qp.send.slot(job.position).ev;
  const Path path = core_.health.choose(qp, port, avoided);
  const Route route{port, PathHealth::uplink_of(qp, path)};

  wire::Packet packet;
  packet.bth = {.opcode = opcode_of(message, job.position),
                .ar = job.asks,
                .rtx = job.rtx,
                .ts = qp.settings.send_queue().timestamps,
                .psn = qp.send.numbers.psn(job.position)};
  packet.bth.se = header.control.solicited && wire::has_immediate(packet.bth.opcode);
  packet.meth = {message.rqmsn, qp.send.msn(job.message)};
  packet.timestamp = {.tx_timestamp = stamp_of(core_.now - core_.timing.route), .ftype = 1};
  packet.reth = {(uint64_t{header.remote_address_high} << 32 | header.remote_address_low) + offset,
                 header.remote_key, header.length};
  packet.immediate = header.immediate;
  packet.payload_in_frame = job.payload;
  address_packet(core_.tables, qp.settings, route, packet);

  wire::FrameDraft frame{packet};
  const layout::CompletionStatus status = read_payload(port, job, frame.payload());
  if (status != layout::CompletionStatus::kSuccess) {
    core_.count(layout::kCountersTxWithheldAddr);
    return core_.requester.fault(qp, job.message, status);
  }
  core_.requester.on_sent(job, path, packet.entropy(core_.tables.control.options().swap_entropy));
  emit(port, std::move(frame).seal());
}

bool Transmitter::read_early(const Job& job, uint64_t offset, std::span<uint8_t> payload) {
  Message& message = job.qp->send.message(job.message);
  if (job.rtx || payload.size() == message.header.length) return false;
  const auto read = [&](uint64_t start, std::span<uint8_t> bytes) {
    bool okay = true;
    message.for_each_piece(start, bytes.size(), [&](uint32_t key, uint64_t address, uint64_t size) {
      const std::optional<uint64_t> at =
          core_.tables.translate(key, job.qp->settings.send_owner().domain, address, size, false);
      okay = okay && at && core_.dma.memory().read_long(*at, bytes.first(size));
      bytes = bytes.subspan(size);
    });
    return okay;
  };
  return message.ahead.take(offset, payload, message.header.length, read);
}

layout::CompletionStatus Transmitter::read_payload(uint32_t port, const Job& job,
                                                   std::span<uint8_t> bytes) {
  const Message& message = job.qp->send.message(job.message);
  if (message.header.control.is_inline) {
    std::memcpy(bytes.data(), message.data.data(), bytes.size());
    return layout::CompletionStatus::kSuccess;
  }
  using enum layout::CompletionStatus;
  layout::CompletionStatus status = kSuccess;
  const QpSettings& qp = job.qp->settings;
  const uint64_t offset = (job.position - message.first) * qp.send_mtu();
  std::optional<bool> early;
  const auto read = [&](uint32_t key, uint64_t address, uint64_t size) {
    if (status != kSuccess) return;
    const std::optional<uint64_t> at =
        core_.tables.translate(key, qp.send_owner().domain, address, size, false);
    if (!at) {
      status = kLocalProtectionError;
      return;
    }
    if (!early)
      early = core_.dma.memory().prefers_long_reads(*at) && read_early(job, offset, bytes);
    if (*early) {
      core_.dma.show_read(port, *at, bytes.first(size));
    } else if (!core_.dma.read(port, *at, bytes.first(size))) {
      status = kLocalAccessError;
    }
    bytes = bytes.subspan(size);
  };
  message.for_each_piece(offset, bytes.size(), read);
  return status;
}

void Transmitter::send_control(uint32_t port, const Control& control) {
  using enum wire::Opcode;
  QueuePair& qp = *control.qp;
  const bool endpoint = control.opcode == kEndpointRequest || control.opcode == kEndpointResponse;
  if (!endpoint && control.epoch != qp.receive_epoch) return;

  wire::Packet packet;
  packet.bth.opcode = control.opcode;
  packet.bth.psn = control.psn;
  packet.timestamp = {.tx_timestamp = stamp_of(core_.now - core_.timing.route), .ftype = 1};
  if (endpoint) {
    packet.erth = control.erth;
    packet.eeth = {control.erth.op, control.echo};
  } else if (control.opcode == kProbe) {
    core_.count(layout::kCountersTxProbeAddr);
    if (qp.send.probe_times.size() == SendHalf::kProbesKept) qp.send.probe_times.pop();
    qp.send.probe_times.push(core_.now - core_.timing.route);
    packet.peth = {.probe_id = ++qp.send.probe_id,
                   .spdcid = static_cast<uint16_t>(qp.settings.local().qpn),
                   .dpdcid = static_cast<uint16_t>(qp.settings.peer().qpn)};
  } else {
    fill_reply(control, packet);
  }
  const uint32_t uplink =
      control.uplink ? *control.uplink
                     : core_.health.reply_uplink(qp, port, control.request, control.opcode == kAck);
  address_packet(core_.tables, qp.settings, {port, uplink}, packet);
  if (endpoint) packet.bth.dqp = kEndpointQpn;
  emit(port, wire::encode(packet));
}

void Transmitter::fill_reply(const Control& reply, wire::Packet& packet) {
  if (reply.opcode == wire::Opcode::kAck) {
    packet.aeth = reply.aeth;
    return core_.count(layout::kCountersTxAckAddr);
  }
  const QueuePair& qp = *reply.qp;
  auto first = static_cast<uint16_t>(qp.settings.peer().qpn);
  auto second = static_cast<uint16_t>(qp.settings.local().qpn);
  if (core_.tables.control.options().swap_pdcids) std::swap(first, second);
  const uint16_t timestamp = reflected_timestamp(qp, reply.request, core_.now - core_.timing.route);
  packet.bth.rtx = reply.request.rtx;
  if (reply.opcode == wire::Opcode::kSack) {
    packet.seth = reply.seth;
    packet.seth.spdcid = first;
    packet.seth.dpdcid = second;
    packet.seth.tx_timestamp = timestamp;
    return core_.count(layout::kCountersTxSackAddr);
  }
  packet.neth = {.reason = reply.reason,
                 .entropy = reply.request.entropy,
                 .spdcid = first,
                 .dpdcid = second,
                 .nack_psn = reply.psn,
                 .tx_timestamp = timestamp};
  if (wire::is_trim(reply.reason)) packet.udp.length = reply.request.udp_length;
  core_.count(layout::kCountersTxNackAddr);
}

void Transmitter::emit(uint32_t port, std::vector<uint8_t> frame) {
  Lane& lane = lanes_[port];
  const Time now = core_.now - core_.origin;
  lane.mbps = core_.cables.mbps(port, now);
  const auto beats = static_cast<Time>((frame.size() - 1) / core_.settings.lane_bytes + 1);
  const Time held = std::max(wire_time(frame.size(), lane.mbps), beats * core_.timing.cycle);
  lane.wire_free = core_.now + held;
  if (!core_.has_link(port)) return core_.count(layout::kPortCountersTxLinkDownAddr, port);
  core_.count(layout::kPortCountersTxFramesAddr, port);
  core_.cables.sent(port, {.bytes = std::move(frame), .summed = true}, now, now + held);
}

}  // namespace mrc::sim::fast
