// Each seed takes only some of the liberties, so that one does not always mask another.
#include <algorithm>

#include "tests/system/peer/peer_plan.hpp"
#include "tests/system/testbed/rng.hpp"

namespace mrc::sim::trial {
namespace {

class PeerDrawing {
 public:
  PeerDrawing(uint64_t seed, std::string_view profile) : rng_{seed, {20}} {
    // The wide NIC costs most to simulate, so it has the fewest seeds.
    constexpr std::array<size_t, 5> kProfileOfSeed{0, 2, 1, 2, 1};
    testbed_ = quiet_plan(profile.empty() ? kProfiles.at(kProfileOfSeed.at(seed % 5)) : profile);
    testbed_.seed = seed;
  }

  PeerPlan draw() && {
    draw_network();
    const uint32_t count = rng_.pick({1, 1, 1, 2, 3});
    for (uint32_t index = 0; index < count; ++index) draw_connection(count);
    return plan_;
  }

 private:
  template <typename Enum>
  Enum up_to(Enum last) {
    return static_cast<Enum>(rng_.between(0, static_cast<uint64_t>(last)));
  }
  double rate(double most) {
    return plan_.calm_from != 0 && rng_.one_in(3) ? most / rng_.pick({1, 2, 5, 20}) : 0;
  }
  uint32_t first_number() {
    return rng_.pick({0U, 1U, 0U - rng_.scaled(1, 200), rng_.between(0, UINT32_MAX)});
  }

  void draw_network() {
    if (rng_.one_in(3)) testbed_.planes = rng_.between(1, testbed_.profile.ports);
    testbed_.network.uplinks = rng_.scaled(1, 16);
    testbed_.network.path_seed = rng_.between(1, UINT32_MAX);
    testbed_.hosts[0].dma_latency = rng_.scaled<Time>(0, 1000) * kNanosecond;
    testbed_.hosts[0].first_tick = rng_.between(0, UINT32_MAX);
    auto& impairments = testbed_.impairments;
    impairments.latency = rng_.between<Time>(100, 2500) * kNanosecond;
    const Time trip = testbed_.round_trip(1024);
    impairments.until = plan_.calm_from = rng_.one_in(3) ? 0 : trip * rng_.between(2, 20);
    impairments.write_loss = rate(0.2);
    impairments.control_loss = rate(0.5);
    impairments.duplication = rate(0.5);
    impairments.trimming = rate(0.4);
    impairments.marking = rate(0.5);
    impairments.decapsulation = rate(1);
    impairments.dead_paths = rate(0.3);
    impairments.long_delay = rate(0.1);
    impairments.longest_delay = rng_.between<Time>(0, impairments.until);
    if (rng_.one_in(2)) impairments.jitter = rng_.between<Time>(0, trip);
  }

  void draw_connection(uint32_t count) {
    PeerConnection& connection = plan_.connections.emplace_back();
    Connection& terms = connection.terms;
    terms.mtu = 256U << rng_.pick({0, 0, 0, 0, 1, 2, 3, 4});
    connection.ipv4 = rng_.one_in(4);
    connection.send_depth = rng_.one_in(3) ? rng_.scaled(1, 64) : 512;
    draw_frames(connection.frames);
    draw_responder(connection.responder, testbed_.round_trip(terms.mtu));
    draw_terms(connection);
    draw_requester(connection.requester, terms.receive.mpr);

    const bool refused = rng_.one_in(6);
    const bool nic_sends = !rng_.one_in(3);
    const uint32_t bytes = (testbed_.profile.lane_bytes < 64 ? 120'000 : 400'000) / count;
    if (nic_sends) draw_flow(connection.from_nic, terms.mtu, bytes);
    // A refusal ends both directions, so it has only one.
    if (!nic_sends || (!refused && rng_.one_in(2))) draw_flow(connection.to_nic, terms.mtu, bytes);
    if (refused) draw_refusal(connection, nic_sends ? connection.from_nic : connection.to_nic);
  }

  void draw_terms(PeerConnection& connection) {
    using std::chrono::nanoseconds;
    Connection& terms = connection.terms;
    for (Direction* direction : {&terms.send, &terms.receive}) {
      direction->first_psn = first_number() & wire::kPsnMask;
      direction->mpr = rng_.pick({1, 2});
      direction->max_wimm = rng_.one_in(2) ? 16 : rng_.between(1, 16);
    }
    terms.pkey = rng_.between<uint16_t>(0x8001, 0xFFFF);
    terms.dynamic_mpr = rng_.one_in(2);
    do {
      terms.routing = up_to(Routing{3});
    } while (connection.ipv4 && terms.routing == Routing::kStructured);
    terms.paths = rng_.one_in(2) ? 256 : rng_.scaled(1, 256);
    terms.base_rtt = nanoseconds{plan_.round_trip(connection) / kNanosecond};
    terms.timestamps = !rng_.one_in(6);
    if (!terms.timestamps || rng_.one_in(2)) {
      terms.congestion = Congestion::kFixedWindow;
      terms.congestion_window = terms.mtu * rng_.pick({1, 4, 16, 64, 1024});
    }
    // A run that leans on this timer stands still.
    if (rng_.one_in(2)) terms.timeout = std::chrono::seconds{1};
    if (rng_.one_in(2)) terms.sack_bytes = rng_.scaled(0, 256 << 10);
    terms.trim_nack = !rng_.one_in(5);
    terms.peer_trim_nack = connection.responder.trims <= TrimAnswer::kNackWithoutLastHop;
    terms.service_time = rng_.one_in(2);
  }

  void draw_frames(FrameLiberties& frames) {
    frames.routing = up_to(wire::Routing::kSrv6Srh);
    if (rng_.one_in(2)) frames.source_port = rng_.between<uint16_t>(0, 0xFFFF);
    if (rng_.one_in(4)) frames.port = rng_.between(0, testbed_.planes - 1);
    if (rng_.one_in(6)) frames.vlan = rng_.between<uint16_t>(0, 0xFFFF);
    frames.limited_member = rng_.one_in(6);
  }

  void draw_responder(ResponderLiberties& responder, Time trip) {
    responder.sacks = up_to(SackPolicy::kEveryPacket);
    responder.sack_bytes = rng_.scaled(1024, 256 << 10);
    responder.base = up_to(BitmapBase::kAnywhere);
    responder.acks = up_to(AckPolicy::kEveryAdvance);
    responder.msn = up_to(AckMsn::kZero);
    if (responder.msn == AckMsn::kCount) responder.msn_offset = first_number();
    if (rng_.one_in(3)) responder.sack_delay = rng_.between<Time>(0, trip);
    if (rng_.one_in(3)) responder.ack_delay = rng_.between<Time>(0, trip);
    responder.merges = rng_.one_in(2);
    responder.service_time = rng_.one_in(2);
    responder.swaps_pdcids = rng_.one_in(2);
    if (rng_.one_in(2)) draw_counting(responder.bytes);
    responder.trims = up_to(TrimAnswer::kNothing);
    responder.largest_offer = rng_.pick({1, 2, 3, 255});
    responder.offer_sacks = rng_.scaled(1, 64);
    responder.enforces_offer = rng_.one_in(2);
    responder.nacks_beyond_window = rng_.one_in(2);
    responder.shortage = rate(0.5);
    responder.penalty = rate(0.2);
    responder.verdict = rate(0.05);
    // As in RC, a NAK whose MSN does not say otherwise acknowledges all that is before it.
    responder.naks_at_once =
        responder.msn != AckMsn::kZero && responder.msn_offset == 0 && rng_.one_in(2);
    responder.after_failure = up_to(AfterFailure::kSilence);
  }

  void draw_counting(ByteCounting& bytes) {
    if (rng_.one_in(3)) bytes.first = rng_.between(0, UINT32_MAX);
    if (rng_.one_in(3)) bytes.header_bytes = rng_.pick({0, 20, 54, 100});
    bytes.payload_only = rng_.one_in(5);
    bytes.duplicates = rng_.one_in(2);
    bytes.rounds_each_packet = rng_.one_in(5);
    if (!rng_.one_in(5)) return;
    bytes.bits = rng_.between(20, 31);
    bytes.first = 0U - rng_.between(0, 50'000);  // So that it wraps within the run.
  }

  void draw_requester(RequesterLiberties& requester, uint32_t mpr) {
    requester.first_msn = static_cast<uint16_t>(first_number());
    requester.first_rqmsn = static_cast<uint16_t>(first_number());
    requester.noise_in_rqmsn = rng_.one_in(2);
    requester.ar = rng_.one_in(2) ? ArPolicy::kMandatory : up_to(ArPolicy::kEveryPacket);
    requester.stamps = up_to(Stamps::kPrivateUnit);
    requester.window = rng_.one_in(3) ? wire::kMprUnit * mpr : rng_.scaled(1, wire::kMprUnit);
    requester.window_follows_acks = rng_.one_in(2);
    requester.resends_sacked = rng_.one_in(3);
    requester.resend_code_point = rng_.one_in(2);
    requester.probes = rng_.pick({0.0, 0.0, 0.02, 0.2});
  }

  /// Up to 500 packets, or about `bytes` on the wire.
  void draw_flow(PeerFlow& flow, uint32_t mtu, uint32_t bytes) {
    constexpr uint32_t kHeaderBytes = 150;
    const uint32_t longest = std::min(rng_.pick({16U, mtu, 5 * mtu, 40 * mtu, bytes}), bytes);
    const uint32_t immediates_in_four = rng_.pick({0U, 1U, 4U});
    const bool pauses = rng_.one_in(3);
    const uint32_t most_packets = rng_.one_in(4) ? rng_.scaled(1, 500) : 500;
    for (uint32_t packets = 0, spent = 0; packets < most_packets && spent < bytes;) {
      const uint32_t any = rng_.between(0, std::min(longest, (most_packets - packets) * mtu));
      const uint32_t length = rng_.one_in(4) ? any / mtu * mtu : any;
      flow.messages.push_back({.length = length,
                               .immediate = rng_.below(4) < immediates_in_four,
                               .waits = pauses && packets > 0 && rng_.one_in(8)});
      packets += length / mtu + 1;
      spent += length + kHeaderBytes * (length / mtu + 1);
    }
  }

  void draw_refusal(PeerConnection& connection, PeerFlow& flow) {
    flow.bad_key = rng_.scaled<size_t>(0, flow.messages.size() - 1);
    uint32_t& length = flow.messages[*flow.bad_key].length;
    length = std::max(length, 1U);  // The key of an empty write is not checked.
    if (connection.responder.after_failure == AfterFailure::kSilence) {
      connection.terms.give_up = std::chrono::nanoseconds{
          (4 * plan_.calm_from + 100 * plan_.round_trip(connection)) / kNanosecond};
    }
  }

  Rng rng_;
  PeerPlan plan_;
  Plan& testbed_ = plan_.testbed;
};

}  // namespace

PeerPlan draw_peer_plan(uint64_t seed, std::string_view profile) {
  return PeerDrawing{seed, profile}.draw();
}

}  // namespace mrc::sim::trial
