#include "tests/system/peer/peer_plan.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace mrc::sim::trial {
namespace {

constexpr uint32_t kFrameHeaderBytes = 170;
constexpr uint32_t kNominalHeaderBytes = 92;
constexpr Time kCyclesForAPacket = 16;

/// What a requester may have outstanding.
struct Windows {
  uint64_t packets = 0;
  uint64_t bytes = UINT64_MAX;
  uint64_t messages = UINT64_MAX;
  uint64_t immediates = 0;
};

/// Calls `visit` with each packet's message, payload length, and whether it is the first.
void for_each_packet(const PeerFlow& flow, uint32_t mtu, const auto& visit) {
  for (const PeerMessage& message : flow.messages) {
    for (uint32_t at = 0; at == 0 || at < message.length; at += mtu) {
      visit(message, std::min(mtu, message.length - at), at == 0);
    }
  }
}

Time count_rounds(const PeerFlow& flow, uint32_t mtu, const Windows& most) {
  Time rounds = 1;
  Windows used{0, 0, 0, 0};
  for_each_packet(flow, mtu, [&](const PeerMessage& message, uint32_t length, bool first) {
    const bool message_waits = message.waits || used.messages >= most.messages ||
                               (message.immediate && used.immediates >= most.immediates);
    if (used.packets >= most.packets || used.bytes >= most.bytes || (first && message_waits)) {
      ++rounds;
      used = {0, 0, 0, 0};
    }
    ++used.packets;
    used.bytes += length + kNominalHeaderBytes;
    used.messages += first ? 1 : 0;
    used.immediates += first && message.immediate ? 1 : 0;
  });
  return rounds;
}

Time sending_time(const Plan& plan, const PeerFlow& flow, uint32_t mtu, uint32_t planes) {
  Time time = 0;
  for_each_packet(flow, mtu, [&](const PeerMessage&, uint32_t length, bool) {
    time += std::max(wire_time(length + kFrameHeaderBytes, plan.wire_mbps) / planes,
                     kCyclesForAPacket * plan.profile.cycle());
  });
  return time;
}

template <typename Enum>
const char* named(Enum value, std::initializer_list<const char*> names) {
  return std::data(names)[static_cast<size_t>(value)];
}

std::string describe_flow(const PeerFlow& flow) {
  return fmt::format("{} messages, {} bytes{}", flow.messages.size(),
                     flow.offset(flow.messages.size()),
                     flow.bad_key ? fmt::format(", a bad key in message {}", *flow.bad_key) : "");
}

std::string describe_terms(const PeerConnection& connection) {
  const Connection& terms = connection.terms;
  return fmt::format(
      "  NIC: MTU {}, {} over {} paths, window {}, timestamps {}, timeout {} ns, depth {}, MPR {} "
      "(dynamic {}), max_wimm {}; receives with MPR {}, max_wimm {}, sack_bytes {}, trim NACKs "
      "{}\n",
      terms.mtu, name_of(terms.routing), terms.paths,
      terms.congestion_window ? std::to_string(*terms.congestion_window) : "NSCC", terms.timestamps,
      terms.timeout ? std::to_string(terms.timeout->count()) : "default", connection.send_depth,
      terms.send.mpr, terms.dynamic_mpr, terms.send.max_wimm, terms.receive.mpr,
      terms.receive.max_wimm, terms.sack_bytes, terms.trim_nack);
}

std::string describe_responder(const ResponderLiberties& is) {
  const ByteCounting& bytes = is.bytes;
  return fmt::format(
      "    SACKs: {}, {} ns late, based at {}; ACKs: {}, {} ns late, MSN {} + {}; merged {}\n"
      "    counts from {} in {} bits: headers {}, payload only {}, duplicates {}, rounded {}\n"
      "    for a trim {}; offers to {}, enforced {}; shortage {}, penalty {}, verdict {}; NAKs at "
      "once {}, then {}\n",
      named(is.sacks, {"mandatory", "recommended", "every packet"}), is.sack_delay / kNanosecond,
      named(is.base, {"cack", "the cause", "the highest", "random"}),
      named(is.acks, {"mandatory", "every message", "every advance"}), is.ack_delay / kNanosecond,
      named(is.msn, {"count", "of the METH", "zero"}), is.msn_offset, is.merges, bytes.first,
      bytes.bits, bytes.header_bytes, bytes.payload_only, bytes.duplicates,
      bytes.rounds_each_packet, named(is.trims, {"a NACK", "a plain NACK", "a SACK", "nothing"}),
      is.largest_offer, is.enforces_offer, is.shortage, is.penalty, is.verdict, is.naks_at_once,
      named(is.after_failure, {"NAKs", "UNEXP_EVENT", "silence"}));
}

std::string describe_requester(const RequesterLiberties& is) {
  return fmt::format(
      "    first MSN {}, RQMSN {}; ar: {}; timestamps: {}; window {}, follows ACKs {}; probes {}\n",
      is.first_msn, is.first_rqmsn,
      named(is.ar, {"mandatory", "every message", "at random", "every packet"}),
      named(is.stamps, {"none", "ticks", "private"}), is.window, is.window_follows_acks, is.probes);
}

}  // namespace

size_t PeerFlow::offset(size_t message) const {
  size_t bytes = 0;
  for (size_t index = 0; index < message; ++index) bytes += messages[index].length;
  return bytes;
}

Time PeerPlan::round_trip(const PeerConnection& connection) const {
  return testbed.round_trip(connection.terms.mtu) +
         std::max(connection.responder.sack_delay, connection.responder.ack_delay);
}

Time PeerPlan::ideal() const {
  Time sending = 0;
  Time waiting = 0;
  for (const PeerConnection& connection : connections) {
    const Connection& terms = connection.terms;
    const Windows nic{.packets = wire::kMprUnit * (terms.dynamic_mpr ? 1 : terms.send.mpr),
                      .bytes = terms.congestion_window.value_or(UINT32_MAX),
                      .messages = connection.send_depth,
                      .immediates = terms.send.max_wimm};
    const Windows model{.packets = connection.requester.window,
                        .immediates = terms.receive.max_wimm};
    const Time rounds = std::max(count_rounds(connection.from_nic, terms.mtu, nic),
                                 count_rounds(connection.to_nic, terms.mtu, model));
    waiting = std::max(waiting, rounds * round_trip(connection));
    sending += sending_time(testbed, connection.from_nic, terms.mtu,
                            std::min(testbed.planes, terms.paths)) +
               sending_time(testbed, connection.to_nic, terms.mtu,
                            connection.frames.port ? 1 : testbed.planes);
  }
  return sending + waiting;
}

std::string describe(const PeerPlan& plan) {
  std::string text = describe(plan.testbed);
  text += fmt::format("ideal: {} ns\n", plan.ideal() / kNanosecond);
  for (size_t index = 0; index < plan.connections.size(); ++index) {
    const PeerConnection& connection = plan.connections[index];
    text +=
        fmt::format("connection {}: round trip {} ns, fixed source port {}, fixed port {}\n", index,
                    plan.round_trip(connection) / kNanosecond,
                    connection.frames.source_port.has_value(), connection.frames.port.has_value());
    text += describe_terms(connection);
    if (!connection.from_nic.messages.empty()) {
      text += fmt::format("  to the model: {}\n{}", describe_flow(connection.from_nic),
                          describe_responder(connection.responder));
    }
    if (!connection.to_nic.messages.empty()) {
      text += fmt::format("  from the model: {}\n{}", describe_flow(connection.to_nic),
                          describe_requester(connection.requester));
    }
  }
  return text;
}

}  // namespace mrc::sim::trial
