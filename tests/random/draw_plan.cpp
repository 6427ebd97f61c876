// Each seed turns on only some kinds of trouble, so that one kind does not always mask another.
#include "mrc/nic.hpp"
#include "mrc/queue_pair.hpp"
#include "sim/wire/packet.hpp"
#include "tests/random/dice.hpp"
#include "tests/random/plan.hpp"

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
  Drawing(uint64_t seed, std::string_view profile) : dice_{seed, {1}}, later_dice_{seed, {8}} {
    // The wide NIC costs most to simulate, so it has the fewest seeds.
    constexpr std::array<size_t, 5> kProfileOfSeed{0, 2, 1, 2, 1};
    plan_ = quiet_plan(profile.empty() ? kProfiles.at(kProfileOfSeed.at(seed % 5)) : profile);
    plan_.seed = seed;
  }

  Plan draw() && {
    draw_network();
    draw_hosts();
    draw_weather();
    const size_t most = narrow() ? plan_.profile.qps / (plan_.hosts.size() == 1 ? 2 : 1) : 24;
    const size_t count = dice_.one_in(12) ? dice_.between(1, most) : dice_.scaled(1, 4);
    for (size_t index = 0; index < count; ++index) draw_succession(count);
    if (dice_.one_in(3)) plan_.operator_actions = dice_.scaled(1, 12);
    if (dice_.one_in(25)) plan_.reset_at = time_to(4 * plan_.round_trip());
    return plan_;
  }

 private:
  [[nodiscard]] bool narrow() const { return plan_.profile.lane_bytes < 64; }
  Time time_to(Time most) { return dice_.between<Time>(0, most); }
  double rate(double most) { return dice_.one_in(3) ? most / dice_.pick({1, 2, 5, 20}) : 0; }

  void draw_network() {
    const Profile& profile = plan_.profile;
    if (dice_.one_in(3)) plan_.planes = dice_.between(1, profile.ports);
    const uint32_t lane_mbps = profile.lane_bytes * 8 * (profile.clock_khz / 1000);
    if (dice_.one_in(2)) plan_.wire_mbps = dice_.pick({lane_mbps, lane_mbps, lane_mbps / 3});
    NetworkConfig& network = plan_.network;
    network.uplinks = dice_.scaled(1, 64);
    network.path_seed = dice_.between(1, UINT32_MAX);
    network.ports_from_one = dice_.one_in(4);
    network.options.swap_entropy = dice_.one_in(4);
    network.options.nack_beyond_window = dice_.one_in(4);
    network.options.swap_pdcids = later_dice_.one_in(4);
    network.mirror_replies = later_dice_.one_in(2);
    if (dice_.one_in(4)) network.options.udp_port = dice_.between(1, 0xFFFF);
  }

  void draw_hosts() {
    plan_.weather.latency = dice_.scaled<Time>(1, 1500) * kNanosecond;
    plan_.hosts.resize(dice_.pick({1, 1, 2, 2, 2, 2, 2, 3}));
    const bool one_leaf = dice_.one_in(6);
    for (uint32_t index = 0; index < plan_.hosts.size(); ++index) {
      HostPlan& host = plan_.hosts[index];
      host.place = (one_leaf ? 5 : 3 * dice_.between(0, 600) + index) << 12 | index * 1023;
      host.dma_latency = dice_.scaled<Time>(0, 1000) * kNanosecond;
      host.stall = dice_.pick({0.0, 0.0, 0.0, 0.05, 0.3, 0.6});
      if (dice_.one_in(2)) {
        const auto pause = dice_.pick<uint32_t>({3, 20, 150, 1000});
        host.roughness = {.longest_pause = pause,
                          .longest_run = pause * dice_.pick({1, 3, 10}),
                          .ethernet_out = dice_.one_in(2),
                          .ethernet_in = dice_.one_in(2)};
      }
      // Every narrower count of ticks wraps with the whole.
      host.first_tick = dice_.one_in(2) ? 0U - dice_.between(100, 1200) : dice_.between(0, ~0U);
      host.cqs.resize(dice_.scaled(1, 4));
      for (Polling& cq : host.cqs) {
        cq = dice_.pick(
            {Polling::kAtOnce, Polling::kAtOnce, Polling::kNowAndThen, Polling::kOnInterrupt});
      }
    }
  }

  void draw_weather() {
    Weather& weather = plan_.weather;
    const Time trip = plan_.round_trip();
    weather.until = trip * dice_.between(3, narrow() ? 6 : 20);
    if (dice_.one_in(5)) return;
    weather.write_loss = rate(0.3);
    weather.control_loss = rate(0.5);
    weather.duplication = rate(0.5);
    weather.corruption = rate(0.2);
    weather.trimming = rate(0.5);
    weather.marking = rate(1);
    weather.decapsulation = rate(1);
    weather.long_delay = rate(0.1);
    weather.longest_delay = time_to(weather.until);
    if (dice_.one_in(2)) weather.jitter = time_to(trip) / dice_.pick({1, 4, 16});
    if (dice_.one_in(6)) weather.dead_paths = dice_.pick({0.1, 0.5, 1.0});
    for (uint32_t left = dice_.one_in(4) ? dice_.scaled(1, 8) : 0; left > 0; --left) {
      const Time from = time_to(weather.until / 2);
      weather.outages.push_back({.host = dice_.between(0, plan_.hosts.size() - 1),
                                 .port = dice_.between(0, plan_.planes - 1),
                                 .from = from,
                                 .until = from + dice_.scaled<Time>(1, 256) * weather.until / 512});
    }
  }

  void draw_succession(size_t count) {
    const auto hosts = static_cast<uint32_t>(plan_.hosts.size());
    const uint32_t first = dice_.between(0, hosts - 1);
    const uint32_t second = hosts == 1 ? 0 : (first + dice_.between(1, hosts - 1)) % hosts;
    PairPlan pair;
    draw_end(pair.ends[0], first);
    draw_end(pair.ends[1], second);

    Succession succession;
    const uint32_t turns = count > 4 ? 1 : dice_.pick({1, 1, 1, 2, 2, 3});
    for (uint32_t turn = 0; turn < turns; ++turn) {
      pair.reuses_qps = turn > 0 && dice_.one_in(2);
      if (!pair.reuses_qps) draw_terms(pair, static_cast<uint32_t>(hosts == 1 ? 2 * count : count));
      const size_t cycles = (narrow() ? 9000 : 2500) / (count * turns);
      for (EndPlan& end : pair.ends) draw_numbers(end.terms.send, turn);
      draw_messages(pair.ends[0], cycles);
      draw_messages(pair.ends[1], dice_.one_in(2) ? cycles : 0);
      pair.releases_early = dice_.one_in(3);
      succession.push_back(pair);
      if (dice_.one_in(turn + 1 < turns ? 2 : 4)) draw_mishap(succession.back());
      draw_give_up(succession.back());
    }
    plan_.successions.push_back(succession);
  }

  void draw_end(EndPlan& end, uint32_t host) {
    const size_t cqs = plan_.hosts[host].cqs.size();
    end = {.host = host,
           .send_depth = dice_.one_in(2) ? 512 : dice_.scaled(1, 200),
           .receive_depth = dice_.one_in(2) ? 512 : dice_.scaled(1, 200),
           .send_cq = dice_.between(0, cqs - 1),
           .receive_cq = dice_.between(0, cqs - 1)};
  }

  void draw_terms(PairPlan& pair, uint32_t qps) {
    const Limits limits{.window_slots = plan_.profile.window_slots,
                        .stash_entries = plan_.profile.stash_entries};
    const Connection shared{.mtu = 256U << dice_.pick({0, 0, 0, 1, 2, 3, 4, 4}),
                            .pkey = dice_.between<uint16_t>(1, 0xFFFF),
                            .dynamic_mpr = dice_.one_in(2)};
    const nanoseconds trip{plan_.round_trip(shared.mtu) / kNanosecond};
    pair.ipv4 = dice_.one_in(4);
    for (EndPlan& end : pair.ends) {
      Connection& terms = end.terms = shared;
      terms.send.mpr = dice_.one_in(2) ? 1 : dice_.scaled(1, limits.largest_mpr(qps));
      terms.send.max_wimm = dice_.one_in(2) ? 32 : dice_.scaled(1, limits.largest_max_wimm(qps));
      do {
        terms.routing = static_cast<Routing>(dice_.below(4));
      } while (pair.ipv4 && terms.routing == Routing::kStructured);
      terms.paths = dice_.scaled(1, 256);
      terms.base_rtt = trip;
      terms.timeout = trip * dice_.pick({1, 2, 2, 4, 4, 10}) / 2;
      terms.timestamps = !dice_.one_in(5);
      const bool nscc =
          terms.timestamps && plan_.successions.size() < kSuccessionsWithNscc && dice_.one_in(2);
      terms.congestion = nscc ? Congestion::kNscc : Congestion::kFixedWindow;
      if (!nscc) terms.congestion_window = dice_.pick({shared.mtu, 8 * shared.mtu, 1U << 24});
      if (dice_.one_in(3)) terms.fast_loss = trip / dice_.pick({1, 8});
      if (terms.timestamps && dice_.one_in(3)) terms.reorder = trip * dice_.between(0, 4) / 8;
      if (dice_.one_in(4)) terms.min_active = dice_.scaled(0, terms.paths);
      if (dice_.one_in(4)) terms.linear_retries = dice_.between(0, 7);
      if (dice_.one_in(2)) terms.sack_bytes = dice_.scaled(0, 64 << 10);
      terms.blame = !dice_.one_in(5);
      terms.ev_events = dice_.one_in(4);
      terms.trim_nack = !dice_.one_in(5);
      terms.trimmable = !dice_.one_in(5);
      terms.service_time = dice_.one_in(2);
    }
  }

  // Only its PSN tells a late packet of an earlier pair from a new one, so turns lie far apart.
  void draw_numbers(Direction& direction, uint32_t turn) {
    const auto near_wrap = [this] { return 0U - dice_.scaled(0, 200); };
    const uint32_t psn = dice_.one_in(2) ? near_wrap() : dice_.between(0, 1 << 19);
    direction.first_psn = (psn + turn * 0x50'0000) & wire::kPsnMask;
    direction.first_msn = static_cast<uint16_t>(dice_.one_in(2) ? 1 : near_wrap());
    direction.first_rqmsn = static_cast<uint16_t>(dice_.one_in(2) ? 1 : near_wrap());
  }

  /// About as many as `cycles` can carry.
  void draw_messages(EndPlan& end, size_t cycles) {
    const uint32_t mtu = end.terms.mtu;
    const size_t lanes = std::min(plan_.planes, end.terms.paths);
    const size_t cycle_bytes = plan_.profile.lane_bytes * std::min<size_t>(lanes, 2);
    const auto most = static_cast<uint32_t>(std::max<size_t>(cycles * cycle_bytes, 1));
    const Style style{.mtu = mtu,
                      .longest = std::min(dice_.pick({16U, 130U, 2 * mtu, 5 * mtu, most}), most),
                      .immediates_in_four = dice_.pick({0U, 1U, 2U, 4U}),
                      .signalled_in_four = dice_.pick({0U, 2U, 4U, 4U}),
                      .most_pieces = dice_.pick({1U, 4U, 4U}),
                      .pauses = dice_.one_in(4)};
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
    if (!dice_.one_in(3)) return dice_.scaled(0, style.longest);
    const uint32_t unit = dice_.pick({4U, plan_.profile.lane_bytes, style.mtu, style.mtu, kPage});
    const uint32_t round = unit * dice_.between(0, style.longest / unit);
    return std::max(round + dice_.pick({0U, 1U, 1U, 2U}), 1U) - 1;
  }

  std::optional<uint32_t> draw_page_offset(uint32_t length) {
    if (dice_.one_in(3)) return std::nullopt;
    const uint32_t ending_the_page = 0U - length;
    return dice_.pick({0U, ending_the_page, ending_the_page + dice_.between(0, 4) - 2,
                       0U - dice_.scaled(1, 128), dice_.between(0, kPage - 1)}) %
           kPage;
  }

  Message draw_message(const Style& style) {
    const uint32_t length = draw_length(style);
    Message message{.target_page_offset = draw_page_offset(length),
                    .is_inline = length <= kMaxInlineBytes && dice_.one_in(3),
                    .immediate = dice_.below(4) < style.immediates_in_four,
                    .signalled = dice_.below(4) < style.signalled_in_four,
                    .solicited = dice_.one_in(4)};
    if (style.pauses && dice_.one_in(4)) message.pause = time_to(plan_.round_trip(style.mtu) / 2);
    uint32_t left = length;
    for (uint32_t pieces = dice_.between(1, style.most_pieces); pieces > 0; --pieces) {
      const uint32_t share = dice_.one_in(2) ? draw_length(style) : dice_.between(0, left);
      const uint32_t size = pieces == 1 ? left : std::min(share, left);
      message.gather.push_back({size, draw_page_offset(size)});
      left -= size;
    }
    return message;
  }

  void draw_mishap(PairPlan& pair) {
    std::vector<Message>& messages = pair.ends[0].messages;
    pair.mishap = static_cast<Mishap>(dice_.between(1, kMishapNames.size() - 1));
    pair.at = dice_.between(0, messages.size() - 1);
    pair.delay = time_to(plan_.round_trip(pair.ends[0].terms.mtu)) * dice_.pick({0, 1, 1, 3});
    if (spoils_a_message(pair.mishap)) {
      Message& spoilt = messages[pair.at];
      spoilt.is_inline = false;
      spoilt.immediate |= pair.mishap == Mishap::kNoReceive;
      spoilt.gather.back().length = std::max(spoilt.gather.back().length, 1U);
    }
    if (pair.mishap != Mishap::kBlackout) return;
    for (EndPlan& end : pair.ends) {
      end.terms.linear_retries = dice_.between(0, 3);
      end.terms.exponential_retries = dice_.between(0, 2);
    }
  }

  // Where nothing will answer, a QP must end by itself. Elsewhere a limit that outlasts the weather
  // must never be reached.
  void draw_give_up(PairPlan& pair) {
    const Time wait = plan_.longest_wait();
    for (EndPlan& end : pair.ends) {
      Connection& terms = end.terms;
      const nanoseconds soon{later_dice_.between<Time>(wait / 2, wait) / kNanosecond};
      if (pair.mishap == Mishap::kBlackout && later_dice_.one_in(2)) {
        terms.give_up = later_dice_.pick({soon, Connection::kNever});
      } else if (pair.mishap == Mishap::kBlackout || removes_a_qp(pair.mishap)) {
        terms.exponential_retries = Connection::kRetryForever;
        terms.give_up = soon;
      } else {
        terms.give_up = later_dice_.pick({soon, soon, terms.give_up, Connection::kNever});
      }
    }
  }

  Dice dice_;
  Dice later_dice_;  // Apart, so that the seeds of past faults keep their plans.
  Plan plan_;
};

}  // namespace

Plan draw_plan(uint64_t seed, std::string_view profile) { return Drawing{seed, profile}.draw(); }

}  // namespace mrc::sim::trial
