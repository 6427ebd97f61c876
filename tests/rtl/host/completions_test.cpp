#include <Vcompletions_bench.h>

#include <array>
#include <optional>

#include "mrc/layout/registers.hpp"
#include "mrc/layout/rings.hpp"
#include "tests/support/engine_bench.hpp"

namespace mrc::test::completions {
namespace {

constexpr std::uint32_t kEntryBytes = 4 * layout::Completion::kWords;
constexpr std::uint32_t kRingSpacing = 1 << 20;
/// Aligned to no more than it must be, and across a page's end.
constexpr std::uint32_t kEventRings = 0xF000'0F80;
constexpr std::uint32_t kRingEvents = layout::EventRings::kCompletionsCount;

struct Written {
  std::uint32_t cq, slot, index, cycle;
  bool receive, phase;
};

/// Plays the two halves of the transport, firmware and the host's memory.
class Bench final : public RtlBench<Vcompletions_bench> {
 public:
  explicit Bench(std::uint32_t size_log, const Stimulus& stimulus = {}) : RtlBench{stimulus} {
    auto& pins = rtl();
    pins.clear_i = pins.configure_i = pins.init_i = pins.consumer_i = pins.arm_i = 0;
    pins.write_i = pins.resetting_i = pins.epoch_i = pins.hold_i = 0;
    reset();
    for (std::uint32_t cq = 0; cq < kQps; ++cq) {
      write(pins.clear_i, cq, 0);
      write(pins.init_i, cq, 0);
      consume(cq, 0);
      // Rings need only be aligned to an entry.
      const Values words{layout::CqRing{true, size_log}.pack(), ring_of(cq), 0};
      for (pins.word_i = 0; pins.word_i < words.size(); ++pins.word_i) {
        write(pins.configure_i, cq, words[pins.word_i]);
      }
    }
    open_events(true);
  }

  using RtlBench::pulse;
  using RtlBench::rtl;

  void open_events(bool open) {
    write_register(layout::kControlEventRingsHighAddr, 0);
    write_register(layout::kControlEventRingsLowAddr, open ? kEventRings + 1 : 0);
  }
  void write_register(std::uint32_t address, std::uint32_t data) {
    rtl().address_i = address;
    write(rtl().write_i, 0, data);
  }
  void post_event(std::uint32_t word) {
    write_register(layout::kControlPostEventAddr, word);
    wait_until([this] { return rtl().posting_o == 0; });
  }

  /// The outcomes of each half are numbered from 0.
  void complete(std::uint32_t cq, std::uint32_t count, bool receive = false) {
    for (std::uint32_t i = 0; i < count; ++i) halves_[receive ? 1 : 0].cqs.push_back(cq);
  }
  /// As firmware does for a new CQ, once the pipelines have run dry.
  void initialise(std::uint32_t cq) {
    rtl().hold_i = 1;
    wait(16);
    write(rtl().init_i, cq, 0);
    rtl().hold_i = 0;
  }
  void consume(std::uint32_t cq, std::uint32_t index) { write(rtl().consumer_i, cq, index); }
  void arm(std::uint32_t cq, std::uint32_t seen) { write(rtl().arm_i, cq, seen); }

  std::vector<Written> drain() {
    wait_until([this] { return halves_[0].cqs.empty() && halves_[1].cqs.empty(); });
    wait(1);
    wait_until([this] { return rtl().idle_o != 0; });
    wait(8);
    return std::exchange(written_, {});
  }
  Values fired() { return std::exchange(events_[0], {}); }
  Values posted() { return std::exchange(events_[1], {}); }
  Values overruns() { return std::exchange(overruns_, {}); }

 private:
  static constexpr std::uint32_t kLatency = 60;

  struct Half {
    std::deque<std::uint32_t> cqs;
    std::uint32_t next_index = 0;
    Stall stall;
  };
  struct Data {
    layout::Completion entry;
    std::uint32_t offset;
    std::optional<std::uint32_t> event;
  };

  static std::uint32_t ring_of(std::uint32_t cq) { return (kRingSpacing + kEntryBytes) * cq; }

  void write(CData& strobe, std::uint32_t cq, std::uint32_t data) {
    rtl().cq_i = cq;
    rtl().data_i = data;
    pulse(strobe);
  }

  void offer(Half& half, CData room, CData& valid, IData& cq, IData& index) {
    valid = !stalls(half.stall) && room != 0 && !half.cqs.empty();
    if (valid == 0) return;
    cq = half.cqs.front();
    index = half.next_index++;
    half.cqs.pop_front();
  }

  void drive() override {
    auto& pins = rtl();
    offer(halves_[0], pins.send_room_o, pins.send_valid_i, pins.send_cq_i, pins.send_index_i);
    offer(halves_[1], pins.receive_room_o, pins.receive_valid_i, pins.receive_cq_i,
          pins.receive_index_i);
    pins.awready_i = !stalls(address_stall_);
    pins.wready_i = !stalls(data_stall_);
    pins.bvalid_i = responses_.offer(stalls(response_stall_) || responses_.empty() ||
                                     responses_.front() > cycle());
  }

  void sample() override {
    const auto& pins = rtl();
    responses_.advance(pins.bready_o != 0);
    if (pins.overrun_o != 0) overruns_.push_back(pins.event_index_o);
    if (pins.awvalid_o != 0 && pins.awready_i != 0) addresses_.push_back(pins.awaddr_o);
    if (pins.wvalid_o != 0 && pins.wready_i != 0) {
      const auto offset = static_cast<std::uint32_t>(std::countr_zero(pins.wstrb_o));
      if (offset < 64 && pins.wstrb_o >> offset == 0xF) {
        data_.push_back({{}, offset, pins.wdata_o[offset / 4]});
      } else {
        require(offset < 64 && pins.wstrb_o >> offset == 0xFFFF, "it strobes one entry");
        data_.push_back({layout::Completion::unpack(&pins.wdata_o[offset / 4]), offset});
      }
    }
    if (addresses_.empty() || data_.empty()) return;

    const auto [entry, offset, event] = data_.front();
    require(addresses_.front() % 64 == 0, "an address is aligned to the bus");
    const std::uint32_t address = addresses_.front() + offset;
    const std::uint32_t cq = address / kRingSpacing;
    if (event) {
      take_event((address - kEventRings) / 4, *event);
    } else {
      written_.push_back({cq, (address - ring_of(cq)) / kEntryBytes, entry.source.index, cycle(),
                          entry.result.receive, entry.result.phase});
    }
    responses_.push(cycle() + kLatency);
    addresses_.pop_front();
    data_.pop_front();
  }

  void take_event(std::uint32_t place, std::uint32_t word) {
    require(place < 2 * kRingEvents, "an event is within the rings");
    const std::uint32_t index = event_counts_.at(place / kRingEvents)++;
    require(place % kRingEvents == index % kRingEvents, "a ring fills in order");
    require(word >> 31 == 1 - index / kRingEvents % 2, "the phase flips with each lap");
    events_.at(place / kRingEvents).push_back(word << 1 >> 1);
  }

  std::array<Half, 2> halves_;
  Stall address_stall_, data_stall_, response_stall_;
  std::deque<std::uint32_t> addresses_;
  std::deque<Data> data_;
  Source<std::uint32_t> responses_;
  std::vector<Written> written_;
  Values overruns_;
  std::array<Values, 2> events_;
  std::array<std::uint32_t, 2> event_counts_{};
};

TEST(Completions, OneCqTakesACompletionInEachCycle) {
  Bench bench{10, kNoStalls};
  bench.complete(3, 500);
  bench.complete(3, 500, true);
  const auto written = bench.drain();
  ASSERT_EQ(each(written, &Written::slot), sequence(0, 1000));
  EXPECT_EQ(written[900].cycle - written[100].cycle, 800U);
}

TEST(Completions, ThePhaseFlipsWithEachLap) {
  Bench bench{2};
  for (std::uint32_t lap = 0; lap < 3; ++lap) {
    bench.complete(1, 4);
    const auto written = bench.drain();
    EXPECT_EQ(each(written, &Written::slot), sequence(0, 4));
    EXPECT_EQ(each(written, &Written::phase), Values(4, 1 - lap % 2));
    bench.consume(1, 4 * lap + 4);
  }
  EXPECT_EQ(bench.overruns(), Values{});
}

TEST(Completions, AFullRingOverrunsOnceAndTakesNoMore) {
  for (const Stimulus& stimulus : {kNoStalls, Stimulus{}}) {
    Bench bench{3, stimulus};
    bench.complete(2, 12);
    bench.complete(4, 1);
    EXPECT_EQ(each(bench.drain(), &Written::index), (Values{0, 1, 2, 3, 4, 5, 6, 7, 12}));
    bench.consume(2, 8);
    bench.complete(2, 1);
    EXPECT_TRUE(bench.drain().empty());
    EXPECT_EQ(bench.overruns(), Values{2});
  }
}

TEST(Completions, AnArmedCqFiresOnceWhenMoreHaveLandedThanWereSeen) {
  for (const Stimulus& stimulus : {kNoStalls, Stimulus{}}) {
    Bench bench{10, stimulus};
    bench.arm(7, 100);
    bench.complete(7, 100);
    bench.drain();
    EXPECT_EQ(bench.fired(), Values{});
    bench.complete(7, 50);
    bench.drain();
    EXPECT_EQ(bench.fired(), Values{7});

    bench.arm(7, 150);
    bench.drain();
    EXPECT_EQ(bench.fired(), Values{});
    bench.arm(7, 149);
    bench.drain();
    EXPECT_EQ(bench.fired(), Values{7});
  }
}

TEST(Completions, NoneGoesUncountedWhileAnotherCqIsMade) {
  Bench bench{10, kNoStalls};
  bench.complete(3, 900);
  for (int i = 0; i < 10; ++i) {
    bench.wait(bench.random(60, 90));
    bench.initialise(9);
  }
  EXPECT_EQ(each(bench.drain(), &Written::slot), sequence(0, 900));
  bench.arm(3, 899);
  bench.drain();
  EXPECT_EQ(bench.fired(), Values{3});
}

TEST(Completions, EachOfSeveralRingsFillsInOrderWithNoGap) {
  constexpr std::uint32_t kUsed = 4;
  Bench bench{12};
  std::array<Values, 2> cqs;
  for (int i = 0; i < 3000; ++i) {
    const std::uint32_t half = bench.random(0, 1);
    cqs[half].push_back(bench.random(0, kUsed - 1));
    bench.complete(cqs[half].back(), 1, half == 1);
  }

  const auto written = bench.drain();
  ASSERT_EQ(written.size(), 3000U);
  std::array<std::uint32_t, kUsed> slots{};
  std::array<std::uint32_t, 2> indices{};
  for (const Written& entry : written) {
    const std::size_t half = entry.receive ? 1 : 0;
    ASSERT_EQ(entry.index, indices[half]++);
    ASSERT_EQ(entry.cq, cqs[half][entry.index]);
    ASSERT_EQ(entry.slot, slots[entry.cq]++);
  }

  for (std::uint32_t cq = 0; cq < kUsed; ++cq) bench.arm(cq, slots[cq] - cq % 2);
  bench.drain();
  EXPECT_EQ(bench.fired(), (Values{1, 3}));
}

TEST(EventRings, EventsOfBothKindsPassAmongCompletionsLapAfterLap) {
  Bench bench{14};
  bench.complete(1, 1);
  bench.drain();
  for (std::uint32_t done = 0; done < 600; done += 100) {
    bench.complete(2, 300);
    for (std::uint32_t i = 0; i < 100; ++i) {
      bench.arm(1, 0);
      bench.post_event(0x7000'0000 + done + i);
      bench.wait(40);
    }
    EXPECT_EQ(each(bench.drain(), &Written::slot), sequence(3 * done, 300));
    EXPECT_EQ(bench.fired(), Values(100, 1));
    EXPECT_EQ(bench.posted(), sequence(0x7000'0000 + done, 100));

    bench.write_register(layout::kEventDoorbellsCompletionAddr, done + 99);
    EXPECT_EQ(bench.rtl().unread_o, 0b11U);
    bench.write_register(layout::kEventDoorbellsCompletionAddr, done + 100);
    EXPECT_EQ(bench.rtl().unread_o, 0b10U);
    bench.write_register(layout::kEventDoorbellsAsyncEventAddr, done + 100);
    EXPECT_EQ(bench.rtl().unread_o, 0U);
  }
}

TEST(EventRings, ACqThatFiresWaitsOnceWhileTheRingIsFull) {
  Bench bench{4};
  bench.complete(5, 1);
  for (std::uint32_t i = 0; i < kRingEvents + 3; ++i) {
    bench.arm(5, 0);
    bench.drain();
  }
  EXPECT_EQ(bench.fired(), Values(kRingEvents, 5));
  bench.write_register(layout::kEventDoorbellsCompletionAddr, 10);
  bench.drain();
  EXPECT_EQ(bench.fired(), Values{5});
}

TEST(EventRings, ACqThatFiresWaitsForThemToOpenUnlessTheFunctionIsReset) {
  for (const bool reset : {false, true}) {
    Bench bench{4};
    bench.open_events(false);
    for (std::uint32_t cq = 0; cq < 8; ++cq) {
      bench.complete(cq, 1);
      bench.drain();
      bench.arm(cq, 0);
    }
    bench.drain();
    EXPECT_EQ(bench.fired(), Values{});
    if (reset) bench.pulse(bench.rtl().resetting_i);
    bench.open_events(true);
    bench.drain();
    EXPECT_EQ(bench.fired(), reset ? Values{} : sequence(0, 8));
  }
}

TEST(EventRings, NeitherAnInterruptNorTheEndOfAFenceComesBeforeTheEventHasLanded) {
  Bench bench{4, kNoStalls};
  bench.post_event(9);
  bench.rtl().epoch_i = 1;
  bench.wait(30);
  EXPECT_EQ(bench.posted(), Values{9});
  EXPECT_EQ(bench.rtl().unread_o, 0U);
  EXPECT_EQ(bench.rtl().drained_o, 0);
  bench.drain();
  EXPECT_EQ(bench.rtl().unread_o, 0b10U);
  EXPECT_EQ(bench.rtl().drained_o, 1);
}

}  // namespace
}  // namespace mrc::test::completions
