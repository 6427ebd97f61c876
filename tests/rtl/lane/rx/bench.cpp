#include "tests/rtl/lane/rx/bench.hpp"

#include <Vlane_rx_narrow.h>
#include <Vlane_rx_wide.h>
#include <Vlane_rx_widest.h>

#include <algorithm>
#include <stdexcept>

#include "tests/support/signals.hpp"

namespace mrc::test {
namespace {

constexpr std::size_t kTimeout = 5'000'000;

void require(bool condition, const char* rule) {
  if (!condition) throw std::logic_error{rule};
}

struct Frame {
  Bytes bytes;
  bool bad_fcs;
};

struct Job {
  std::optional<std::size_t> offset;
  std::size_t length;
};

struct Burst {
  std::uint64_t address;
  std::size_t beats;
  bool operator==(const Burst&) const = default;
};

struct Beat {
  std::array<std::uint8_t, 128> data;
  std::array<std::uint8_t, 16> strobes;
  bool last;
  bool operator==(const Beat&) const = default;
};

struct Response {
  std::size_t offset;
  std::vector<Beat> beats;
  std::uint64_t due;
};

}  // namespace

struct Bench::Lane {
  virtual ~Lane() = default;
  virtual void configure(const Network& network) = 0;
  virtual void cycle() = 0;
  [[nodiscard]] virtual bool idle() const = 0;

  std::deque<Frame> frames;
  std::size_t frames_sent = 0;
};

// No output of the lane follows an input within a cycle, so each neighbour can read the outputs,
// choose its inputs and know the handshake before the clock rises.
template <typename Model>
struct Bench::LaneOf final : Lane {
  LaneOf(Bench& owner, const Profile& profile)
      : bench{owner},
        width{profile.bytes},
        base{(std::uint64_t{5} << (profile.address_width - 3)) - kMemoryBytes / 2} {
    // Registers without a reset start at random values.
    context.randReset(2);
    context.randSeed(1);
    model = std::make_unique<Model>(&context);
    model->rx_tvalid_i = model->verdict_valid_i = model->dma_bvalid_i = 0;
    model->rst_i = 1;
    for (int i = 0; i < 2; ++i) clock();
    model->rst_i = 0;
    for (int i = 0; i < 32; ++i) clock();  // It clears its counts of places.
  }

  void configure(const Network& network) override {
    model->mac_i = network.mac;
    set_big_endian(model->address_i, 0, network.address);
    model->ipv4_address_i = network.ipv4_address;
    model->outer_prefix_i = network.outer_prefix;
    model->outer_prefix_mask_i = network.outer_prefix_mask;
    model->udp_port_i = network.udp_port;
    model->dscp_trimmed_i = network.dscp_trimmed;
    model->dscp_trimmed_last_hop_i = network.dscp_trimmed_last_hop;
  }

  void cycle() override {
    model->time_i = static_cast<std::uint16_t>(bench.now);
    drive_wire();
    give_verdict();
    take_descriptor();
    take_commit();
    give_response();
    take_address();
    take_data();
    match_bursts();
    clock();
    count_events();
    ++bench.now;
    require(!idle() || (jobs.empty() && bench.outcomes.size() == frames_sent && sent_bytes == 0),
            "The lane is not idle while it has work");
  }

  [[nodiscard]] bool idle() const override { return model->idle_o; }

  void clock() {
    model->clk_i = 0;
    model->eval();
    model->clk_i = 1;
    model->eval();
  }

  bool goes(unsigned stall) { return stall == 0 || bench.random() % 100 >= stall; }

  void drive_wire() {
    model->rx_tvalid_i = !frames.empty() && bench.now >= next_frame && goes(bench.stalls.wire);
    if (!model->rx_tvalid_i) return;

    const Frame& frame = frames.front();
    const std::size_t count = std::min(width, frame.bytes.size() - sent_bytes);
    const auto data = bytes_of(model->rx_tdata_i);
    std::copy_n(&frame.bytes[sent_bytes], count, data.begin());
    for (auto& unkept : data.subspan(count)) unkept = static_cast<std::uint8_t>(bench.random());
    for (std::size_t i = 0; i < width; ++i) set_bits(model->rx_tkeep_i, i, 1, i < count ? 1 : 0);
    sent_bytes += count;
    model->rx_tlast_i = sent_bytes == frame.bytes.size();
    model->rx_tuser_i = model->rx_tlast_i ? frame.bad_fcs : bench.random() % 2;
    if (model->rx_tlast_i) {
      frames.pop_front();
      ++frames_sent;
      sent_bytes = 0;
      next_frame = bench.now + 1 + bench.cycles_between_frames;
      bench.timeline.last_beat = bench.now;
    }
  }

  void count_events() {
    const std::array causes{model->bad_fcs_o, model->not_ours_o, model->malformed_o,
                            model->bad_icrc_o, model->overflow_o};
    require(std::ranges::count(causes, 1) <= model->frame_o, "A frame has at most one cause");
    if (!model->frame_o) return;
    const auto* cause = std::ranges::find(causes, 1);
    bench.outcomes.push_back(cause == causes.end()
                                 ? Outcome::kDelivered
                                 : static_cast<Outcome>(1 + (cause - causes.begin())));
  }

  void take_descriptor() {
    model->nack_room_i = bench.nack_room;
    model->packet_ready_i = goes(bench.stalls.packet);
    if (!model->packet_valid_o || !model->packet_ready_i) return;

    Descriptor descriptor{.flow_label = model->flow_label_o,
                          .source_port = model->source_port_o,
                          .udp_length = model->udp_length_o,
                          .payload_length = model->payload_length_o,
                          .arrival = model->arrival_o,
                          .congested = model->congested_o != 0,
                          .trimmed = model->trimmed_o != 0,
                          .last_hop = model->last_hop_o != 0,
                          .held = model->held_o != 0};
    get_big_endian(model->source_o, 0, descriptor.source);
    get_big_endian(model->bth_o, 0, descriptor.bth);
    get_big_endian(model->body_o, 0, descriptor.body);
    bench.descriptors.push_back(descriptor);
    bench.timeline.descriptor = bench.now;
    if (descriptor.held) jobs.push_back({bench.place(descriptor), descriptor.payload_length});
  }

  void give_verdict() {
    model->verdict_valid_i = jobs_judged < jobs.size() && goes(bench.stalls.verdict);
    if (!model->verdict_valid_i) return;
    const Job& job = jobs[jobs_judged];
    model->verdict_place_i = job.offset.has_value();
    model->verdict_addr_i = base + job.offset.value_or(bench.random() % kMemoryBytes);
    model->verdict_cookie_i = static_cast<std::uint32_t>(bench.commits.size() + jobs_judged++);
    bench.timeline.verdict = bench.now;
  }

  void take_commit() {
    model->commit_ready_i = goes(bench.stalls.commit);
    if (!model->commit_valid_o || !model->commit_ready_i) return;
    require(jobs_judged > 0 && model->commit_cookie_o == bench.commits.size(),
            "Commits follow their verdicts, in order");
    const Job& job = jobs.front();
    Commit commit{.error = model->commit_error_o != 0};
    if (job.offset) commit.placed.assign(&memory[*job.offset], &memory[*job.offset + job.length]);
    bench.commits.push_back(std::move(commit));
    bench.timeline.commit = bench.now;
    jobs.pop_front();
    --jobs_judged;
  }

  void take_address() {
    std::optional<Burst> burst;
    if (model->dma_awvalid_o) burst = Burst{model->dma_awaddr_o, model->dma_awlen_o + 1U};
    require(!refused_burst || burst == refused_burst, "AW holds until it is taken");
    const bool waits = bench.address_waits_for_data &&
                       (!bursts.empty() || (beats.empty() && !model->dma_wvalid_o));
    model->dma_awready_i = !waits && goes(bench.stalls.address);
    refused_burst = model->dma_awready_i ? std::nullopt : burst;
    if (!burst || refused_burst) return;

    require(burst->address % width == 0, "A burst is aligned to the bus");
    require(burst->address % 4096 + burst->beats * width <= 4096, "A burst stays within 4 KiB");
    require(burst->address - base < kMemoryBytes, "A burst is inside the memory");
    bursts.push_back(*burst);
    bench.timeline.address = bench.now;
  }

  void take_data() {
    std::optional<Beat> beat;
    if (model->dma_wvalid_o) {
      beat = Beat{.last = model->dma_wlast_o != 0};
      std::ranges::copy(bytes_of(model->dma_wstrb_o), beat->strobes.begin());
      std::ranges::copy(bytes_of(model->dma_wdata_o), beat->data.begin());
    }
    require(!refused_beat || beat == refused_beat, "W holds until it is taken");
    const bool waits = bench.data_waits_for_address && bursts.empty();
    model->dma_wready_i = !waits && goes(bench.stalls.data);
    refused_beat = model->dma_wready_i ? std::nullopt : beat;
    if (!beat || refused_beat) return;

    require(beat->strobes != Beat{}.strobes, "Every beat writes something");
    beats.push_back(*beat);
    bench.timeline.data = bench.now;
  }

  void match_bursts() {
    if (bursts.empty() || beats.size() < bursts.front().beats) return;
    Response response{.offset = bursts.front().address - base,
                      .due = bench.now + bench.response_latency};
    for (std::size_t left = bursts.front().beats; left-- > 0; beats.pop_front()) {
      require(beats.front().last == (left == 0), "WLAST agrees with AWLEN");
      response.beats.push_back(beats.front());
    }
    bursts.pop_front();
    responses.push_back(std::move(response));
    bench.most_bursts_in_flight = std::max(bench.most_bursts_in_flight, responses.size());
  }

  // Data lands only with its response, so an early commit finds it missing.
  void give_response() {
    model->dma_bvalid_i =
        response_refused ||
        (!responses.empty() && responses.front().due <= bench.now && goes(bench.stalls.response));
    model->dma_bresp_i = model->dma_bvalid_i ? bench.respond(responses.front().offset) : 3;
    response_refused = model->dma_bvalid_i && !model->dma_bready_o;
    if (!model->dma_bvalid_i || response_refused) return;

    std::size_t offset = responses.front().offset;
    for (const Beat& beat : responses.front().beats) {
      for (std::size_t i = 0; i < width; ++i, ++offset) {
        if (get_bits(beat.strobes, i, 1) != 0) {
          memory[offset] = beat.data[i];
          ++bench.bytes_written;
        } else {
          require(beat.data[i] == 0, "A byte without a strobe is zero");
        }
      }
    }
    responses.pop_front();
    bench.timeline.response = bench.now;
  }

  Bench& bench;
  std::size_t width;
  std::uint64_t base;  // Crossing the middle of the memory carries into the top address bits.
  VerilatedContext context;
  std::unique_ptr<Model> model;

  std::size_t sent_bytes = 0;
  std::uint64_t next_frame = 0;
  std::deque<Job> jobs;
  std::size_t jobs_judged = 0;

  Bytes memory = Bytes(kMemoryBytes);
  std::deque<Burst> bursts;
  std::deque<Beat> beats;
  std::deque<Response> responses;
  std::optional<Burst> refused_burst;
  std::optional<Beat> refused_beat;
  bool response_refused = false;
};

Bench::Bench(const Profile& profile) {
  if (profile.bytes == 4) {
    lane_ = std::make_unique<LaneOf<Vlane_rx_narrow>>(*this, profile);
  } else if (profile.bytes == 128) {
    lane_ = std::make_unique<LaneOf<Vlane_rx_widest>>(*this, profile);
  } else {
    lane_ = std::make_unique<LaneOf<Vlane_rx_wide>>(*this, profile);
  }
  configure({});
  place = [this, span = std::max<std::size_t>(64, profile.bytes)](
              const Descriptor& descriptor) -> std::optional<std::size_t> {
    if (descriptor.payload_length > 4096) return std::nullopt;
    const std::size_t offset = next_offset_ + random() % span;
    next_offset_ = offset + descriptor.payload_length;
    return offset;
  };
}

Bench::~Bench() = default;

void Bench::configure(const Network& network) { lane_->configure(network); }

void Bench::send(Bytes frame, bool bad_fcs) {
  lane_->frames.push_back({std::move(frame), bad_fcs});
}

void Bench::run(std::size_t cycles) {
  while (cycles-- > 0) lane_->cycle();
}

void Bench::finish_sending() {
  const std::uint64_t deadline = now + kTimeout;
  while (!lane_->frames.empty() || outcomes.size() < lane_->frames_sent) {
    require(now < deadline, "Every frame is counted");
    run(1);
  }
}

void Bench::drain() {
  finish_sending();
  const std::uint64_t deadline = now + kTimeout;
  while (!lane_->idle()) {
    require(now < deadline, "The lane becomes idle");
    run(1);
  }
}

Outcome Bench::outcome_of(Bytes frame, bool bad_fcs) {
  send(std::move(frame), bad_fcs);
  drain();
  return outcomes.back();
}

}  // namespace mrc::test
