#include "tests/rtl/lane/tx/bench.hpp"

#include <Vlane_tx_narrow.h>
#include <Vlane_tx_wide.h>
#include <Vlane_tx_widest.h>

#include <algorithm>
#include <bit>
#include <random>
#include <stdexcept>

#include "tests/support/signals.hpp"

namespace mrc::test::lane_tx {
namespace {

constexpr std::size_t kPage = 4096;
constexpr std::size_t kQps = 1024;

void require(bool holds, const char* rule) {
  if (!holds) throw std::logic_error{rule};
}

// Values that the lane only passes on, each different for neighbouring jobs.
std::uint16_t qp_of(std::size_t job) { return job % kQps; }
std::uint32_t cookie_of(std::size_t job) { return (job * 0x9E37'79B1U) & 0x3FFF'FFFFU; }
std::uint8_t ev_hint_of(std::size_t job) { return static_cast<std::uint8_t>(job * 7 + 1); }
std::uint16_t uplink_of(std::size_t job) { return (job * 293 + 5) & 0x7FFU; }
bool exact_of(std::size_t job) { return job % 3 == 0; }
std::uint16_t ev_of(std::size_t job) { return (job * 75 + 2) & 0x1FFU; }
std::uint8_t check_of(std::size_t job) { return static_cast<std::uint8_t>(job * 13 + 3); }

template <typename Model>
class ModelBench final : public Bench {
 public:
  explicit ModelBench(std::uint64_t seed) : random_{seed} {
    context_.randReset(2);
    context_.randSeed(static_cast<int>(seed) + 1);
    model_ = std::make_unique<Model>(&context_);
    m().packet_valid_i = m().fragment_valid_i = m().control_valid_i = 0;
    m().route_valid_i = m().dma_rvalid_i = m().inline_valid_i = 0;
    m().rst_i = 1;
    for (int i = 0; i < 2; ++i) edge();
    m().rst_i = 0;
  }

  void configure(const Network& network) override {
    set_big_endian(m().address_i, 0, network.address);
    set_big_endian(m().outer_source_i, 0, network.outer_source);
    m().mac_i = m().next_hop_i = 0;
    set_big_endian(m().mac_i, 0, network.eth.src);
    set_big_endian(m().next_hop_i, 0, network.eth.dst);
    m().udp_port_i = network.udp_port;
    m().hop_limit_i = network.hop_limit;
    m().dscp_no_trim_i = network.dscp.no_trim;
    m().dscp_trimmable_i = network.dscp.trimmable;
    m().dscp_resend_i = network.dscp.resend;
    m().dscp_control_i = network.dscp.control;
  }

  std::size_t send(const Job& job) override {
    const std::size_t number = record.jobs.size();
    record.jobs.push_back(job);
    record.timelines.emplace_back();
    (job.is_write() ? writes_ : controls_).push_back(number);
    return number;
  }

  void tick() override {
    m().time_i = conditions.time;
    m().link_up_i = conditions.link_up;
    choose_packet();
    admit_packet();
    push_row();
    push_fragment();
    push_control();
    answer_route();
    take_route_request();
    take_report();
    answer_read();
    take_read_address();
    take_beat();
    record.sent_events += m().sent_event_o;
    record.link_down_events += m().link_down_event_o;

    edge();
    ++record.now;
    record.idle = m().idle_o;
    record.room = m().room_o;
    record.almost_empty = m().almost_empty_o;
    record.quiet = m().control_quiet_o;
    record.control_backlog = m().control_backlog_o;
    require(record.room || !record.almost_empty, "almost empty without room");
    require(
        !record.idle || (unreported_.empty() && unrouted_controls_.empty() && !record.mid_frame),
        "idle with work inside");
  }

 private:
  static constexpr std::size_t kBytes = sizeof(Model::tx_tdata_o);
  static constexpr std::uint64_t kAddressMask = kBytes == 4 ? 0xFFFF'FFFF : 0xFFFF'FFFF'FFFF;

  struct DueFragment {
    Cycle due;
    std::size_t job, index, start;
    bool operator==(const DueFragment&) const = default;
  };
  /// The beats that one fragment needs read. Bytes outside it are noise.
  struct Read {
    std::size_t job;
    std::uint64_t address;
    wire::Bytes data;
    std::optional<std::size_t> faulty_beat;
    std::size_t requested = 0;
  };
  struct Beat {
    Cycle due;
    std::size_t job;
    std::array<std::uint8_t, kBytes> data;
    bool error, last;
  };

  Model& m() { return *model_; }
  bool chance(double p) { return p > 0 && std::uniform_real_distribution{}(random_) < p; }
  bool willing() { return !chance(conditions.stall); }

  [[nodiscard]] bool inputs_pending() const override {
    return !writes_.empty() || !controls_.empty() || !fragments_.empty();
  }

  void edge() {
    m().clk_i = 0;
    m().eval();
    m().clk_i = 1;
    m().eval();
  }

  void choose_packet() {
    if (m().room_o) allowance_ = 8;  // Besides this cycle's.
    const bool allowed = conditions.wait_for_almost_empty ? m().almost_empty_o : allowance_ > 0;
    if (writes_.size() == chosen_.size() || !allowed || record.now < next_choice_ || !willing()) {
      return;
    }
    if (!m().room_o) --allowance_;
    chosen_.push_back(record.now + conditions.choice_to_packet);
    next_choice_ = record.now + conditions.choice_spacing;
  }

  void admit_packet() {
    m().packet_valid_i = 0;
    if (chosen_.empty() || chosen_.front() > record.now) return;
    chosen_.pop_front();

    const std::size_t number = writes_.front();
    writes_.pop_front();
    const Job& job = record.jobs[number];
    const wire::Packet& packet = job.packet;
    m().packet_valid_i = 1;
    m().packet_qp_i = qp_of(number);
    m().packet_opcode_i = static_cast<std::uint8_t>(packet.bth.opcode);
    m().packet_se_i = packet.bth.se;
    m().packet_ar_i = packet.bth.ar;
    m().packet_rtx_i = packet.bth.rtx;
    m().packet_ts_i = packet.bth.ts;
    m().packet_psn_i = packet.bth.psn;
    m().packet_rqmsn_i = packet.meth.rqmsn;
    m().packet_msn_i = packet.meth.msn;
    m().packet_va_i = packet.reth.va;
    m().packet_rkey_i = packet.reth.rkey;
    m().packet_dmalen_i = packet.reth.dmalen;
    m().packet_immediate_i = packet.immediate;
    m().packet_length_i = static_cast<std::uint16_t>(packet.payload.size());
    m().packet_ev_hint_i = ev_hint_of(number);
    m().packet_cookie_i = cookie_of(number);

    record.timelines[number].offered = record.now;
    unreported_.push_back(number);
    if (job.outcome() == Outcome::kSent) unrouted_writes_.push_back(number);
    for (std::size_t i = 0, start = 0; i < job.fragments.size(); ++i) {
      fragments_.push_back({record.now + conditions.fragment_delay, number, i, start});
      if (job.fragments[i].is_inline) rows_.push_back(fragments_.back());
      start += job.fragments[i].length;
    }
  }

  void push_row() {
    const auto row = bytes_of(m().inline_row_i);
    std::ranges::fill(row, 0x5A);
    m().inline_valid_i = !rows_.empty() && willing();
    if (!m().inline_valid_i) return;
    const auto [due, number, index, start] = rows_.front();
    const Job& job = record.jobs[number];
    const std::size_t slice = std::min<std::size_t>(kBytes, row.size());
    for (std::size_t i = 0; i < slice && row_sent_ + i < job.fragments[index].length; ++i) {
      row[i] = job.packet.payload[start + row_sent_ + i];
    }
    row_sent_ = (row_sent_ + slice) % row.size();
    if (row_sent_ == 0) rows_.pop_front();
  }

  void push_fragment() {
    m().fragment_valid_i = !fragments_.empty() && fragments_.front().due <= record.now &&
                           (rows_.empty() || rows_.front() != fragments_.front()) && willing();
    if (!m().fragment_valid_i) return;
    const auto [due, number, index, start] = fragments_.front();
    fragments_.pop_front();
    const Job& job = record.jobs[number];
    const Fragment& fragment = job.fragments[index];

    // Some fragments end in a page whose number carries through most of the address.
    std::uint64_t page = random_() & kAddressMask & ~(kPage - 1) & ~((kAddressMask >> 2) + 1);
    if (chance(0.2)) page |= (kAddressMask >> 2) & ~(kPage - 1);
    m().fragment_addr_i = page + fragment.page_offset;
    m().fragment_length_i = static_cast<std::uint16_t>(fragment.length);
    m().fragment_inline_i = fragment.is_inline;
    m().fragment_last_i = index + 1 == job.fragments.size();
    m().fragment_outcome_i = static_cast<std::uint8_t>(fragment.outcome);

    if (index == 0) record.timelines[number].first_fragment = record.now;
    refused_ = (index != 0 && refused_) || fragment.outcome != Outcome::kSent;
    if (refused_ || fragment.length == 0 || fragment.is_inline) return;

    const std::size_t lead = fragment.page_offset % kBytes;
    Read read{number, m().fragment_addr_i - lead,
              wire::Bytes((lead + fragment.length + kBytes - 1) / kBytes * kBytes, 0xA5)};
    std::copy_n(job.packet.payload.begin() + start, fragment.length, read.data.begin() + lead);
    if (fragment.faulty_byte) read.faulty_beat = (lead + *fragment.faulty_byte) / kBytes;
    reads_.push_back(std::move(read));
  }

  void push_control() {
    require(m().control_ready_o || !control_was_ready_, "control_ready_o fell without a frame");
    m().control_valid_i = !controls_.empty() && willing();
    control_was_ready_ = m().control_ready_o && !m().control_valid_i;
    if (!m().control_valid_i || !m().control_ready_o) return;

    const std::size_t number = controls_.front();
    controls_.pop_front();
    const Job& job = record.jobs[number];
    const bool trim_nack =
        job.packet.bth.opcode == wire::Opcode::kNack && wire::is_trim(job.packet.neth.reason);
    m().control_qp_i = qp_of(number);
    m().control_opcode_i = static_cast<std::uint8_t>(job.packet.bth.opcode);
    m().control_rtx_i = job.packet.bth.rtx;
    m().control_psn_i = job.packet.bth.psn;
    m().control_add_time_i = job.add_time;
    m().control_exact_i = exact_of(number);
    m().control_uplink_i = uplink_of(number);
    m().control_udp_length_i = trim_nack ? job.packet.udp.length : 0xEEEE;
    set_big_endian(m().control_body_i, 0, control_body(job, conditions.time));
    record.timelines[number].offered = record.now;
    unrouted_controls_.push_back(number);
  }

  void take_route_request() {
    const std::uint16_t qp = m().request_qp_o;
    const bool rested =
        record.route_order.empty() ||
        record.timelines[record.route_order.back()].routed + conditions.route_spacing <= record.now;
    m().request_ready_i = rested && willing();
    if (!m().request_valid_o || !m().request_ready_i) return;

    auto& waiting = m().request_control_o ? unrouted_controls_ : unrouted_writes_;
    require(!waiting.empty() && qp_of(waiting.front()) == qp, "route asked for out of order");
    const std::size_t number = waiting.front();
    waiting.pop_front();
    const Job& job = record.jobs[number];
    require(m().request_strict_o == (job.is_write() ? job.packet.bth.rtx : exact_of(number)),
            "only a resend or an exact control frame has a strict hint");
    require(m().request_hint_o == (job.is_write() ? ev_hint_of(number) : uplink_of(number)),
            "a route request has the wrong hint");
    record.timelines[number].routed = record.now;
    record.route_order.push_back(number);
    routes_.push_back(number);
  }

  void answer_route() {
    m().route_valid_i =
        !routes_.empty() &&
        record.timelines[routes_.front()].routed + conditions.route_latency <= record.now;
    if (!m().route_valid_i) {
      // Another lane's route is on the bus.
      m().route_ipv4_i ^= 1;
      m().route_source_port_i ^= 0xFFFF;
      m().route_ev_i ^= 0x1FF;
      return;
    }
    const std::size_t number = routes_.front();
    routes_.pop_front();
    const Job& job = record.jobs[number];
    const wire::Packet& packet = job.packet;
    const bool endpoint = packet.bth.opcode == wire::Opcode::kEndpointRequest ||
                          packet.bth.opcode == wire::Opcode::kEndpointResponse;
    m().route_srv6_i = packet.outer.has_value();
    m().route_srh_i = packet.srh.has_value();
    m().route_segments_left_i = packet.srh && packet.srh->segments_left != 0;
    m().route_ipv4_i = wire::is_ipv4(packet.ip.dst);
    m().route_trimmable_i = job.trimmable;
    if (packet.outer) set_big_endian(m().route_container_i, 0, packet.outer->dst);
    if (packet.srh) set_big_endian(m().route_segment_i, 0, packet.srh->segments.at(0));
    set_big_endian(m().route_peer_i, 0, packet.ip.dst);
    m().route_flow_label_i = static_cast<std::uint16_t>(
        m().route_ipv4_i ? packet.outermost().flow_label : packet.ip.flow_label);
    m().route_source_port_i = packet.udp.sport;
    m().route_pkey_i = packet.bth.pkey;
    m().route_peer_qpn_i = endpoint ? 0xEE'EEEE : packet.bth.dqp;
    m().route_local_qpn_i = local_qpn_of(packet);
    m().route_ev_i = ev_of(number);
    m().route_entropy_check_i = check_of(number);
  }

  void take_report() {
    m().report_ready_i = willing();
    if (!m().report_valid_o || !m().report_ready_i) return;
    require(!unreported_.empty(), "a report without a packet");
    const std::size_t number = unreported_.front();
    unreported_.pop_front();
    const Job& job = record.jobs[number];
    require(m().report_qp_o == qp_of(number) && m().report_cookie_o == cookie_of(number) &&
                m().report_msn_o == job.packet.meth.msn && m().report_rtx_o == job.packet.bth.rtx,
            "a report names the wrong packet");
    require(Outcome{m().report_outcome_o} == job.outcome(), "a report has the wrong outcome");
    require(job.outcome() != Outcome::kSent || (m().report_ev_o == ev_of(number) &&
                                                m().report_entropy_check_o == check_of(number)),
            "a report names the wrong path");
    require((reads_.empty() || reads_.front().job > number) &&
                (beats_.empty() || beats_.front().job > number),
            "reported before its reads ended");
    record.timelines[number].reported = record.now;
    ++record.reports;
  }

  void take_read_address() {
    m().dma_arready_i = willing();
    if (!m().dma_arvalid_o || !m().dma_arready_i) return;
    require(!reads_.empty(), "a read that no fragment needs");
    Read& read = reads_.front();
    const std::size_t size = (m().dma_arlen_o + 1U) * kBytes;
    require(m().dma_araddr_o == read.address + read.requested, "a read of the wrong address");
    require(read.requested + size <= read.data.size(), "a read beyond its fragment");
    require(m().dma_araddr_o % kPage + size <= kPage, "a burst across 4 KiB");

    Timeline& timeline = record.timelines[read.job];
    if (timeline.first_read < 0) timeline.first_read = record.now;
    for (const std::size_t end = read.requested + size; read.requested < end;) {
      Beat beat{record.now + conditions.dma_latency,
                read.job,
                {},
                read.faulty_beat == read.requested / kBytes,
                read.requested + kBytes == end};
      std::copy_n(read.data.begin() + read.requested, kBytes, beat.data.begin());
      beats_.push_back(beat);
      read.requested += kBytes;
    }
    if (read.requested == read.data.size()) reads_.pop_front();
  }

  void answer_read() {
    m().dma_rvalid_i = data_wait_ > 0 || (!beats_.empty() && beats_.front().due <= record.now &&
                                          willing() && !chance(conditions.read_stall));
    if (!m().dma_rvalid_i) return;
    const Beat& beat = beats_.front();
    std::ranges::copy(beat.data, bytes_of(m().dma_rdata_i).begin());
    m().dma_rresp_i = beat.error ? 2 + (beat.job & 1U) : 0;
    m().dma_rlast_i = beat.last;
    data_wait_ = m().dma_rready_o ? 0 : data_wait_ + 1;
    record.longest_data_wait = std::max(record.longest_data_wait, data_wait_);
    if (!m().dma_rready_o) return;
    record.timelines[beat.job].last_data = record.now;
    beats_.pop_front();
  }

  void take_beat() {
    const auto now = static_cast<double>(record.now);
    m().tx_tready_i = !chance(conditions.mac_stall) && wire_free_ < now + 1;
    require(m().tx_tvalid_o || !refused_beat_, "a beat was withdrawn");
    require(m().tx_tvalid_o || !record.mid_frame, "a frame paused");
    if (!m().tx_tvalid_o) return;

    std::size_t size = 0;
    for (std::size_t byte = 0; const std::uint8_t keep : bytes_of(m().tx_tkeep_o)) {
      require(keep == 0 || (size == byte && std::popcount(keep) == std::countr_one(keep)),
              "tkeep has a hole");
      size += std::popcount(keep);
      byte += 8;
    }
    require(size > 0, "an empty beat");
    require(m().tx_tlast_o || size == kBytes, "a short beat within a frame");
    const auto data = bytes_of(m().tx_tdata_o).first(size);
    require(!refused_beat_ || std::ranges::equal(data, *refused_beat_),
            "a beat changed while on offer");
    if (!m().tx_tready_i) {
      if (!refused_beat_) refused_beat_.emplace(data.begin(), data.end());
      return;
    }

    refused_beat_.reset();
    if (!record.mid_frame) record.frames.push_back({{}, record.now});
    wire::Bytes& frame = record.frames.back().bytes;
    frame.insert(frame.end(), data.begin(), data.end());
    record.mid_frame = !m().tx_tlast_o;
    if (conditions.wire_bytes_per_cycle > 0) {
      const auto on_wire = static_cast<double>(size + (m().tx_tlast_o ? 24 : 0));
      // The MAC holds one beat, so it can take the next while that one is sent.
      wire_free_ = std::max(wire_free_, now - 1) + on_wire / conditions.wire_bytes_per_cycle;
    }
  }

  VerilatedContext context_;
  std::unique_ptr<Model> model_;
  std::mt19937_64 random_;

  std::deque<std::size_t> writes_, controls_, unrouted_writes_, unrouted_controls_;
  std::deque<std::size_t> routes_, unreported_;
  std::deque<DueFragment> fragments_, rows_;
  std::size_t row_sent_ = 0;  // Bytes of the first row.
  std::deque<Cycle> chosen_;  // When each of the first of writes_ arrives.
  std::deque<Read> reads_;
  std::deque<Beat> beats_;
  std::optional<wire::Bytes> refused_beat_;
  int allowance_ = 0;
  bool refused_ = false, control_was_ready_ = false;
  Cycle next_choice_ = 0, data_wait_ = 0;
  double wire_free_ = 0;
};

}  // namespace

std::unique_ptr<Bench> Bench::make(std::size_t bytes, std::uint64_t seed) {
  if (bytes == 4) return std::make_unique<ModelBench<Vlane_tx_narrow>>(seed);
  if (bytes == 128) return std::make_unique<ModelBench<Vlane_tx_widest>>(seed);
  return std::make_unique<ModelBench<Vlane_tx_wide>>(seed);
}

void Bench::run(Cycle cycles) {
  while (cycles-- > 0) tick();
}

void Bench::run_until(const std::function<bool()>& done) {
  const Cycle limit = record.now + 2'000'000;
  while (!done()) {
    require(record.now < limit, "deadlock");
    tick();
  }
}

void Bench::drain() {
  run_until([this] { return !inputs_pending() && record.idle; });
}

}  // namespace mrc::test::lane_tx
