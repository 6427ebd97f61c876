// Each seed turns on only some kinds of trouble, so that one kind does not always mask another.
#include "mrc/nic.hpp"
#include "mrc/queue_pair.hpp"
#include "sim/wire/packet.hpp"
#include "tests/system/testbed/plan.hpp"
#include "tests/system/testbed/rng.hpp"

namespace mrc::sim::trial {
namespace {

using std::chrono::nanoseconds;

/// The NIC holds 16 sets of NSCC parameters, and both ends of a pair may be on one NIC.
constexpr size_t kSuccessionsWithNscc = 7;

/// How the messages of one end are drawn.
struct Style {
  uint32_t mtu;
  uint32_t longest;
  uint32_t immediates_in_four;
  uint32_t signalled_in_four;
  uint32_t most_pieces;
  bool pauses;
};

class Drawing {
 public:
  Drawing(uint64_t seed, std::string_view profile) : rng_{seed, {1}}, later_rng_{seed, {8}} {
    // The wide NIC costs most to simulate, so it has the fewest seeds.
    constexpr std::array<size_t, 5> kProfileOfSeed{0, 2, 1, 2, 1};
    plan_ = quiet_plan(profile.empty() ? kProfiles.at(kProfileOfSeed.at(seed % 5)) : profile);
    plan_.seed = seed;
  }

  Plan draw() && {
    draw_network();
    draw_hosts();
    draw_impairments();
    const size_t most = narrow() ? plan_.profile.qps / (plan_.hosts.size() == 1 ? 2 : 1) : 24;
    const size_t count = rng_.one_in(12) ? rng_.between(1, most) : rng_.scaled(1, 4);
    for (size_t index = 0; index < count; ++index) draw_succession(count);
    if (later_rng_.one_in(3)) draw_pcie();
    if (rng_.one_in(3)) plan_.operator_actions = rng_.scaled(1, 12);
    if (rng_.one_in(25)) plan_.reset_at = time_to(4 * plan_.round_trip());
    return plan_;
  }

 private:
  [[nodiscard]] bool narrow() const { return plan_.profile.lane_bytes < 64; }
  Time time_to(Time most) { return rng_.between<Time>(0, most); }
  double rate(double most) { return rng_.one_in(3) ? most / rng_.pick({1, 2, 5, 20}) : 0; }

  void draw_network() {
    const Profile& profile = plan_.profile;
    if (rng_.one_in(3)) plan_.planes = rng_.between(1, profile.ports);
    const uint32_t lane_mbps = profile.lane_bytes * 8 * (profile.clock_khz / 1000);
    if (rng_.one_in(2)) plan_.wire_mbps = rng_.pick({lane_mbps, lane_mbps, lane_mbps / 3});
    NetworkConfig& network = plan_.network;
    network.uplinks = rng_.scaled(1, 64);
    network.path_seed = rng_.between(1, UINT32_MAX);
    network.ports_from_one = rng_.one_in(4);
    network.options.swap_entropy = rng_.one_in(4);
    network.options.nack_beyond_window = rng_.one_in(4);
    network.options.swap_pdcids = later_rng_.one_in(4);
    network.mirror_replies = later_rng_.one_in(2);
    if (rng_.one_in(4)) network.options.udp_port = rng_.between(1, 0xFFFF);
  }

  void draw_pcie() {
    // A posted write gets no error back.
    for (const Succession& succession : plan_.successions) {
      for (const PairPlan& pair : succession) {
        if (pair.injection == Injection::kTargetBusError) return;
      }
    }
    for (HostPlan& host : plan_.hosts) {
      host.bus = static_cast<HostBus>(later_rng_.between(1, kHostBusNames.size() - 1));
      host.reads = later_rng_.pick<uint32_t>({2, 8, 32, 32, 256});
      // The ledger looks at the target when the sender's completion lands. Under posted writes, a
      // target that is much further from its NIC may not hold the data yet.
      host.dma_latency = plan_.hosts[0].dma_latency;
    }
  }

  void draw_hosts() {
    plan_.impairments.latency = rng_.scaled<Time>(1, 1500) * kNanosecond;
    plan_.hosts.resize(rng_.pick({1, 1, 2, 2, 2, 2, 2, 3}));
    const bool one_leaf = rng_.one_in(6);
    for (uint32_t index = 0; index < plan_.hosts.size(); ++index) {
      HostPlan& host = plan_.hosts[index];
      host.place = (one_leaf ? 5 : 3 * rng_.between(0, 600) + index) << 12 | index * 1023;
      host.dma_latency = rng_.scaled<Time>(0, 1000) * kNanosecond;
      host.stall = rng_.pick({0.0, 0.0, 0.0, 0.05, 0.3, 0.6});
      if (rng_.one_in(2)) {
        const auto pause = rng_.pick<uint32_t>({3, 20, 150, 1000});
        host.bus_stress = {.longest_pause = pause,
                           .longest_run = pause * rng_.pick({1, 3, 10}),
                           .ethernet_out = rng_.one_in(2),
                           .ethernet_in = rng_.one_in(2)};
      }
      // Every narrower count of ticks wraps with the whole.
      host.first_tick = rng_.one_in(2) ? 0U - rng_.between(100, 1200) : rng_.between(0, ~0U);
      host.cqs.resize(rng_.scaled(1, 4));
      for (Polling& cq : host.cqs) {
        cq = rng_.pick(
            {Polling::kAtOnce, Polling::kAtOnce, Polling::kNowAndThen, Polling::kOnInterrupt});
      }
    }
  }

  void draw_impairments() {
    Impairments& impairments = plan_.impairments;
    const Time trip = plan_.round_trip();
    impairments.until = trip * rng_.between(3, narrow() ? 6 : 20);
    if (rng_.one_in(5)) return;
    impairments.write_loss = rate(0.3);
    impairments.control_loss = rate(0.5);
    impairments.duplication = rate(0.5);
    impairments.corruption = rate(0.2);
    impairments.trimming = rate(0.5);
    impairments.marking = rate(1);
    impairments.decapsulation = rate(1);
    impairments.long_delay = rate(0.1);
    impairments.longest_delay = time_to(impairments.until);
    if (rng_.one_in(2)) impairments.jitter = time_to(trip) / rng_.pick({1, 4, 16});
    if (rng_.one_in(6)) impairments.dead_paths = rng_.pick({0.1, 0.5, 1.0});
    for (uint32_t left = rng_.one_in(4) ? rng_.scaled(1, 8) : 0; left > 0; --left) {
      const Time from = time_to(impairments.until / 2);
      impairments.outages.push_back(
          {.host = rng_.between(0, plan_.hosts.size() - 1),
           .port = rng_.between(0, plan_.planes - 1),
           .from = from,
           .until = from + rng_.scaled<Time>(1, 256) * impairments.until / 512});
    }
  }

  void draw_succession(size_t count) {
    const auto hosts = static_cast<uint32_t>(plan_.hosts.size());
    const uint32_t first = rng_.between(0, hosts - 1);
    const uint32_t second = hosts == 1 ? 0 : (first + rng_.between(1, hosts - 1)) % hosts;
    PairPlan pair;
    draw_end(pair.ends[0], first);
    draw_end(pair.ends[1], second);

    Succession succession;
    const uint32_t turns = count > 4 ? 1 : rng_.pick({1, 1, 1, 2, 2, 3});
    for (uint32_t turn = 0; turn < turns; ++turn) {
      pair.reuses_qps = turn > 0 && rng_.one_in(2);
      if (!pair.reuses_qps) draw_terms(pair, static_cast<uint32_t>(hosts == 1 ? 2 * count : count));
      const size_t cycles = (narrow() ? 9000 : 2500) / (count * turns);
      for (EndPlan& end : pair.ends) draw_numbers(end.terms.send, turn);
      draw_messages(pair.ends[0], cycles);
      draw_messages(pair.ends[1], rng_.one_in(2) ? cycles : 0);
      pair.releases_early = rng_.one_in(3);
      succession.push_back(pair);
      if (rng_.one_in(turn + 1 < turns ? 2 : 4)) draw_injection(succession.back());
      draw_give_up(succession.back());
    }
    plan_.successions.push_back(succession);
  }

  void draw_end(EndPlan& end, uint32_t host) {
    const size_t cqs = plan_.hosts[host].cqs.size();
    end = {.host = host,
           .send_depth = rng_.one_in(2) ? 512 : rng_.scaled(1, 200),
           .receive_depth = rng_.one_in(2) ? 512 : rng_.scaled(1, 200),
           .send_cq = rng_.between(0, cqs - 1),
           .receive_cq = rng_.between(0, cqs - 1)};
  }

  void draw_terms(PairPlan& pair, uint32_t qps) {
    const Limits limits{.window_slots = plan_.profile.window_slots,
                        .stash_entries = plan_.profile.stash_entries};
    const Connection shared{.mtu = 256U << rng_.pick({0, 0, 0, 1, 2, 3, 4, 4}),
                            .pkey = rng_.between<uint16_t>(1, 0xFFFF),
                            .dynamic_mpr = rng_.one_in(2)};
    const nanoseconds trip{plan_.round_trip(shared.mtu) / kNanosecond};
    pair.ipv4 = rng_.one_in(4);
    for (EndPlan& end : pair.ends) {
      Connection& terms = end.terms = shared;
      terms.send.mpr = rng_.one_in(2) ? 1 : rng_.scaled(1, limits.largest_mpr(qps));
      terms.send.max_wimm = rng_.one_in(2) ? 32 : rng_.scaled(1, limits.largest_max_wimm(qps));
      do {
        terms.routing = static_cast<Routing>(rng_.below(4));
      } while (pair.ipv4 && terms.routing == Routing::kStructured);
      terms.paths = rng_.scaled(1, 256);
      terms.base_rtt = trip;
      terms.timeout = trip * rng_.pick({1, 2, 2, 4, 4, 10}) / 2;
      terms.timestamps = !rng_.one_in(5);
      const bool nscc =
          terms.timestamps && plan_.successions.size() < kSuccessionsWithNscc && rng_.one_in(2);
      terms.congestion = nscc ? Congestion::kNscc : Congestion::kFixedWindow;
      if (!nscc) terms.congestion_window = rng_.pick({shared.mtu, 8 * shared.mtu, 1U << 24});
      if (rng_.one_in(3)) terms.fast_loss = trip / rng_.pick({1, 8});
      if (terms.timestamps && rng_.one_in(3)) terms.reorder = trip * rng_.between(0, 4) / 8;
      if (rng_.one_in(4)) terms.min_active = rng_.scaled(0, terms.paths);
      if (rng_.one_in(4)) terms.linear_retries = rng_.between(0, 7);
      if (rng_.one_in(2)) terms.sack_bytes = rng_.scaled(0, 64 << 10);
      terms.blame = !rng_.one_in(5);
      terms.ev_events = rng_.one_in(4);
      terms.trim_nack = !rng_.one_in(5);
      terms.trimmable = !rng_.one_in(5);
      terms.service_time = rng_.one_in(2);
    }
  }

  // Only its PSN tells a late packet of an earlier pair from a new one, so turns lie far apart.
  void draw_numbers(Direction& direction, uint32_t turn) {
    const auto near_wrap = [this] { return 0U - rng_.scaled(0, 200); };
    const uint32_t psn = rng_.one_in(2) ? near_wrap() : rng_.between(0, 1 << 19);
    direction.first_psn = (psn + turn * 0x50'0000) & wire::kPsnMask;
    direction.first_msn = static_cast<uint16_t>(rng_.one_in(2) ? 1 : near_wrap());
    direction.first_rqmsn = static_cast<uint16_t>(rng_.one_in(2) ? 1 : near_wrap());
  }

  /// About as many as `cycles` can carry.
  void draw_messages(EndPlan& end, size_t cycles) {
    const uint32_t mtu = end.terms.mtu;
    const size_t lanes = std::min(plan_.planes, end.terms.paths);
    const size_t cycle_bytes = plan_.profile.lane_bytes * std::min<size_t>(lanes, 2);
    const auto most = static_cast<uint32_t>(std::max<size_t>(cycles * cycle_bytes, 1));
    const Style style{.mtu = mtu,
                      .longest = std::min(rng_.pick({16U, 130U, 2 * mtu, 5 * mtu, most}), most),
                      .immediates_in_four = rng_.pick({0U, 1U, 2U, 4U}),
                      .signalled_in_four = rng_.pick({0U, 2U, 4U, 4U}),
                      .most_pieces = rng_.pick({1U, 4U, 4U}),
                      .pauses = rng_.one_in(4)};
    // A shallow queue or a small window carries only a few packets in a round trip.
    uint32_t in_flight = std::min(end.send_depth, end.terms.congestion_window.value_or(~0U) / mtu);
    if (style.immediates_in_four > 0) in_flight = std::min(in_flight, end.terms.send.max_wimm);
    const size_t waiting = plan_.round_trip(mtu) / plan_.profile.cycle() / in_flight / 4;

    end.messages.clear();
    for (size_t spent = 0; spent < cycles;) {
      const Message& message = end.messages.emplace_back(draw_message(style));
      const size_t packets = message.length() / mtu + 1;
      spent += std::max({(message.length() + 140 * packets) / cycle_bytes, 8 * packets,
                         waiting * packets, size_t(message.pause / plan_.profile.cycle())});
    }
  }

  uint32_t draw_length(const Style& style) {
    if (!rng_.one_in(3)) return rng_.scaled(0, style.longest);
    const uint32_t unit = rng_.pick({4U, plan_.profile.lane_bytes, style.mtu, style.mtu, kPage});
    const uint32_t round = unit * rng_.between(0, style.longest / unit);
    return std::max(round + rng_.pick({0U, 1U, 1U, 2U}), 1U) - 1;
  }

  std::optional<uint32_t> draw_page_offset(uint32_t length) {
    if (rng_.one_in(3)) return std::nullopt;
    const uint32_t ending_the_page = 0U - length;
    return rng_.pick({0U, ending_the_page, ending_the_page + rng_.between(0, 4) - 2,
                      0U - rng_.scaled(1, 128), rng_.between(0, kPage - 1)}) %
           kPage;
  }

  Message draw_message(const Style& style) {
    const uint32_t length = draw_length(style);
    Message message{.target_page_offset = draw_page_offset(length),
                    .is_inline = length <= kMaxInlineBytes && rng_.one_in(3),
                    .immediate = rng_.below(4) < style.immediates_in_four,
                    .signalled = rng_.below(4) < style.signalled_in_four,
                    .solicited = rng_.one_in(4)};
    if (style.pauses && rng_.one_in(4)) message.pause = time_to(plan_.round_trip(style.mtu) / 2);
    uint32_t left = length;
    for (uint32_t pieces = rng_.between(1, style.most_pieces); pieces > 0; --pieces) {
      const uint32_t share = rng_.one_in(2) ? draw_length(style) : rng_.between(0, left);
      const uint32_t size = pieces == 1 ? left : std::min(share, left);
      message.gather.push_back({size, draw_page_offset(size)});
      left -= size;
    }
    return message;
  }

  void draw_injection(PairPlan& pair) {
    std::vector<Message>& messages = pair.ends[0].messages;
    pair.injection = static_cast<Injection>(rng_.between(1, kInjectionNames.size() - 1));
    pair.at = rng_.between(0, messages.size() - 1);
    pair.delay = time_to(plan_.round_trip(pair.ends[0].terms.mtu)) * rng_.pick({0, 1, 1, 3});
    if (spoils_a_message(pair.injection)) {
      Message& spoilt = messages[pair.at];
      spoilt.is_inline = false;
      spoilt.immediate |= pair.injection == Injection::kNoReceive;
      spoilt.gather.back().length = std::max(spoilt.gather.back().length, 1U);
    }
    if (pair.injection != Injection::kBlackout) return;
    for (EndPlan& end : pair.ends) {
      end.terms.linear_retries = rng_.between(0, 3);
      end.terms.exponential_retries = rng_.between(0, 2);
    }
  }

  // Where nothing will answer, a QP must end by itself. Elsewhere a limit that outlasts the
  // impairments must never be reached.
  void draw_give_up(PairPlan& pair) {
    const Time wait = plan_.longest_wait();
    for (EndPlan& end : pair.ends) {
      Connection& terms = end.terms;
      const nanoseconds soon{later_rng_.between<Time>(wait / 2, wait) / kNanosecond};
      if (pair.injection == Injection::kBlackout && later_rng_.one_in(2)) {
        terms.give_up = later_rng_.pick({soon, Connection::kNever});
      } else if (pair.injection == Injection::kBlackout || removes_a_qp(pair.injection)) {
        terms.exponential_retries = Connection::kRetryForever;
        terms.give_up = soon;
      } else {
        terms.give_up = later_rng_.pick({soon, soon, terms.give_up, Connection::kNever});
      }
    }
  }

  Rng rng_;
  Rng later_rng_;  // Apart, so that the seeds of past faults keep their plans.
  Plan plan_;
};

}  // namespace

Plan draw_plan(uint64_t seed, std::string_view profile) { return Drawing{seed, profile}.draw(); }

}  // namespace mrc::sim::trial
