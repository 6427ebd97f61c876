// Each seed takes only some of the liberties, so that one does not always mask another.
#include <algorithm>

#include "tests/peer/peer_plan.hpp"
#include "tests/random/dice.hpp"

namespace mrc::sim::trial {
namespace {

class PeerDrawing {
 public:
  PeerDrawing(uint64_t seed, std::string_view profile) : dice_{seed, {20}} {
    // The wide NIC costs most to simulate, so it has the fewest seeds.
    constexpr std::array<size_t, 5> kProfileOfSeed{0, 2, 1, 2, 1};
    testbed_ = quiet_plan(profile.empty() ? kProfiles.at(kProfileOfSeed.at(seed % 5)) : profile);
    testbed_.seed = seed;
  }

  PeerPlan draw() && {
    draw_network();
    const uint32_t count = dice_.pick({1, 1, 1, 2, 3});
    for (uint32_t index = 0; index < count; ++index) draw_connection(count);
    return plan_;
  }

 private:
  template <typename Enum>
  Enum up_to(Enum last) {
    return static_cast<Enum>(dice_.between(0, static_cast<uint64_t>(last)));
  }
  double rate(double most) {
    return plan_.calm_from != 0 && dice_.one_in(3) ? most / dice_.pick({1, 2, 5, 20}) : 0;
  }
  uint32_t first_number() {
    return dice_.pick({0U, 1U, 0U - dice_.scaled(1, 200), dice_.between(0, UINT32_MAX)});
  }

  void draw_network() {
    if (dice_.one_in(3)) testbed_.planes = dice_.between(1, testbed_.profile.ports);
    testbed_.network.uplinks = dice_.scaled(1, 16);
    testbed_.network.path_seed = dice_.between(1, UINT32_MAX);
    testbed_.hosts[0].dma_latency = dice_.scaled<Time>(0, 1000) * kNanosecond;
    testbed_.hosts[0].first_tick = dice_.between(0, UINT32_MAX);
    auto& weather = testbed_.weather;
    weather.latency = dice_.between<Time>(100, 2500) * kNanosecond;
    const Time trip = testbed_.round_trip(1024);
    weather.until = plan_.calm_from = dice_.one_in(3) ? 0 : trip * dice_.between(2, 20);
    weather.write_loss = rate(0.2);
    weather.control_loss = rate(0.5);
    weather.duplication = rate(0.5);
    weather.trimming = rate(0.4);
    weather.marking = rate(0.5);
    weather.decapsulation = rate(1);
    weather.dead_paths = rate(0.3);
    weather.long_delay = rate(0.1);
    weather.longest_delay = dice_.between<Time>(0, weather.until);
    if (dice_.one_in(2)) weather.jitter = dice_.between<Time>(0, trip);
  }

  void draw_connection(uint32_t count) {
    PeerConnection& connection = plan_.connections.emplace_back();
    Connection& terms = connection.terms;
    terms.mtu = 256U << dice_.pick({0, 0, 0, 0, 1, 2, 3, 4});
    connection.ipv4 = dice_.one_in(4);
    connection.send_depth = dice_.one_in(3) ? dice_.scaled(1, 64) : 512;
    draw_frames(connection.frames);
    draw_responder(connection.responder, testbed_.round_trip(terms.mtu));
    draw_terms(connection);
    draw_requester(connection.requester, terms.receive.mpr);

    const bool refused = dice_.one_in(6);
    const bool nic_sends = !dice_.one_in(3);
    const uint32_t bytes = (testbed_.profile.lane_bytes < 64 ? 120'000 : 400'000) / count;
    if (nic_sends) draw_flow(connection.from_nic, terms.mtu, bytes);
    // A refusal ends both directions, so it has only one.
    if (!nic_sends || (!refused && dice_.one_in(2))) draw_flow(connection.to_nic, terms.mtu, bytes);
    if (refused) draw_refusal(connection, nic_sends ? connection.from_nic : connection.to_nic);
  }

  void draw_terms(PeerConnection& connection) {
    using std::chrono::nanoseconds;
    Connection& terms = connection.terms;
    for (Direction* direction : {&terms.send, &terms.receive}) {
      direction->first_psn = first_number() & wire::kPsnMask;
      direction->mpr = dice_.pick({1, 2});
      direction->max_wimm = dice_.one_in(2) ? 16 : dice_.between(1, 16);
    }
    terms.pkey = dice_.between<uint16_t>(0x8001, 0xFFFF);
    terms.dynamic_mpr = dice_.one_in(2);
    do {
      terms.routing = up_to(Routing{3});
    } while (connection.ipv4 && terms.routing == Routing::kStructured);
    terms.paths = dice_.one_in(2) ? 256 : dice_.scaled(1, 256);
    terms.base_rtt = nanoseconds{plan_.round_trip(connection) / kNanosecond};
    terms.timestamps = !dice_.one_in(6);
    if (!terms.timestamps || dice_.one_in(2)) {
      terms.congestion = Congestion::kFixedWindow;
      terms.congestion_window = terms.mtu * dice_.pick({1, 4, 16, 64, 1024});
    }
    // A run that leans on this timer stands still.
    if (dice_.one_in(2)) terms.timeout = std::chrono::seconds{1};
    if (dice_.one_in(2)) terms.sack_bytes = dice_.scaled(0, 256 << 10);
    terms.trim_nack = !dice_.one_in(5);
    terms.peer_trim_nack = connection.responder.trims <= TrimAnswer::kNackWithoutLastHop;
    terms.service_time = dice_.one_in(2);
  }

  void draw_frames(FrameLiberties& frames) {
    frames.routing = up_to(wire::Routing::kSrv6Srh);
    if (dice_.one_in(2)) frames.source_port = dice_.between<uint16_t>(0, 0xFFFF);
    if (dice_.one_in(4)) frames.port = dice_.between(0, testbed_.planes - 1);
    if (dice_.one_in(6)) frames.vlan = dice_.between<uint16_t>(0, 0xFFFF);
    frames.limited_member = dice_.one_in(6);
  }

  void draw_responder(ResponderLiberties& responder, Time trip) {
    responder.sacks = up_to(SackPolicy::kEveryPacket);
    responder.sack_bytes = dice_.scaled(1024, 256 << 10);
    responder.base = up_to(BitmapBase::kAnywhere);
    responder.acks = up_to(AckPolicy::kEveryAdvance);
    responder.msn = up_to(AckMsn::kZero);
    if (responder.msn == AckMsn::kCount) responder.msn_offset = first_number();
    if (dice_.one_in(3)) responder.sack_delay = dice_.between<Time>(0, trip);
    if (dice_.one_in(3)) responder.ack_delay = dice_.between<Time>(0, trip);
    responder.merges = dice_.one_in(2);
    responder.service_time = dice_.one_in(2);
    responder.swaps_pdcids = dice_.one_in(2);
    if (dice_.one_in(2)) draw_counting(responder.bytes);
    responder.trims = up_to(TrimAnswer::kNothing);
    responder.largest_offer = dice_.pick({1, 2, 3, 255});
    responder.offer_sacks = dice_.scaled(1, 64);
    responder.enforces_offer = dice_.one_in(2);
    responder.nacks_beyond_window = dice_.one_in(2);
    responder.shortage = rate(0.5);
    responder.penalty = rate(0.2);
    responder.verdict = rate(0.05);
    // As in RC, a NAK whose MSN does not say otherwise acknowledges all that is before it.
    responder.naks_at_once =
        responder.msn != AckMsn::kZero && responder.msn_offset == 0 && dice_.one_in(2);
    responder.after_failure = up_to(AfterFailure::kSilence);
  }

  void draw_counting(ByteCounting& bytes) {
    if (dice_.one_in(3)) bytes.first = dice_.between(0, UINT32_MAX);
    if (dice_.one_in(3)) bytes.header_bytes = dice_.pick({0, 20, 54, 100});
    bytes.payload_only = dice_.one_in(5);
    bytes.duplicates = dice_.one_in(2);
    bytes.rounds_each_packet = dice_.one_in(5);
    if (!dice_.one_in(5)) return;
    bytes.bits = dice_.between(20, 31);
    bytes.first = 0U - dice_.between(0, 50'000);  // So that it wraps within the run.
  }

  void draw_requester(RequesterLiberties& requester, uint32_t mpr) {
    requester.first_msn = static_cast<uint16_t>(first_number());
    requester.first_rqmsn = static_cast<uint16_t>(first_number());
    requester.noise_in_rqmsn = dice_.one_in(2);
    requester.ar = dice_.one_in(2) ? ArPolicy::kMandatory : up_to(ArPolicy::kEveryPacket);
    requester.stamps = up_to(Stamps::kPrivateUnit);
    requester.window = dice_.one_in(3) ? wire::kMprUnit * mpr : dice_.scaled(1, wire::kMprUnit);
    requester.window_follows_acks = dice_.one_in(2);
    requester.resends_sacked = dice_.one_in(3);
    requester.resend_code_point = dice_.one_in(2);
    requester.probes = dice_.pick({0.0, 0.0, 0.02, 0.2});
  }

  /// Up to 500 packets, or about `bytes` on the wire.
  void draw_flow(PeerFlow& flow, uint32_t mtu, uint32_t bytes) {
    constexpr uint32_t kHeaderBytes = 150;
    const uint32_t longest = std::min(dice_.pick({16U, mtu, 5 * mtu, 40 * mtu, bytes}), bytes);
    const uint32_t immediates_in_four = dice_.pick({0U, 1U, 4U});
    const bool pauses = dice_.one_in(3);
    const uint32_t most_packets = dice_.one_in(4) ? dice_.scaled(1, 500) : 500;
    for (uint32_t packets = 0, spent = 0; packets < most_packets && spent < bytes;) {
      const uint32_t any = dice_.between(0, std::min(longest, (most_packets - packets) * mtu));
      const uint32_t length = dice_.one_in(4) ? any / mtu * mtu : any;
      flow.messages.push_back({.length = length,
                               .immediate = dice_.below(4) < immediates_in_four,
                               .waits = pauses && packets > 0 && dice_.one_in(8)});
      packets += length / mtu + 1;
      spent += length + kHeaderBytes * (length / mtu + 1);
    }
  }

  void draw_refusal(PeerConnection& connection, PeerFlow& flow) {
    flow.bad_key = dice_.scaled<size_t>(0, flow.messages.size() - 1);
    uint32_t& length = flow.messages[*flow.bad_key].length;
    length = std::max(length, 1U);  // The key of an empty write is not checked.
    if (connection.responder.after_failure == AfterFailure::kSilence) {
      connection.terms.give_up = std::chrono::nanoseconds{
          (4 * plan_.calm_from + 100 * plan_.round_trip(connection)) / kNanosecond};
    }
  }

  Dice dice_;
  PeerPlan plan_;
  Plan& testbed_ = plan_.testbed;
};

}  // namespace

PeerPlan draw_peer_plan(uint64_t seed, std::string_view profile) {
  return PeerDrawing{seed, profile}.draw();
}

}  // namespace mrc::sim::trial
