// Three DMA masters, merged into one.
#include <gmock/gmock.h>

#include <algorithm>
#include <array>

#include "tests/rtl/card/buses_bench.hpp"

namespace mrc::test::merge {
namespace {

constexpr std::size_t kMasters = 3, kRings = 2;
constexpr std::size_t kReads = 5, kWrites = 8;  // As in the bench.

/// Its beats count up from its address, whose top byte is its master.
struct Burst {
  std::uint32_t address = 0, beats = 0;
  [[nodiscard]] std::uint32_t master() const { return address >> 24; }
  [[nodiscard]] std::uint8_t response() const { return address >> 8 & 3; }
};
struct Beat {
  std::uint32_t word = 0;
  bool last = false;
  std::uint8_t response = 0;
  bool operator==(const Beat&) const = default;
};

template <typename Sink>
void add_beats(const Burst& burst, std::uint8_t response, Sink add) {
  for (std::uint32_t i = 0; i < burst.beats; ++i) {
    add(Beat{burst.address + i, i + 1 == burst.beats, response});
  }
}

class Bench final : public CardBusesBench {
 public:
  explicit Bench(const Stimulus& stimulus) : CardBusesBench{stimulus} {}

  void read(std::uint32_t number, std::uint32_t beats) {
    const Burst burst = make(number, beats);
    Master& master = masters_.at(number);
    master.ar.push(burst);
    add_beats(burst, burst.response(), [&](const Beat& beat) { master.data_due.push_back(beat); });
  }
  void write(std::uint32_t number, std::uint32_t beats) {
    const Burst burst = make(number, beats);
    Master& master = masters_.at(number);
    master.aw.push(burst);
    add_beats(burst, 0, [&](const Beat& beat) { master.w.push(beat); });
    master.answers_due.push_back(burst.response());
  }
  void finish() {
    wait_until([this] {
      return std::ranges::all_of(masters_, [](const Master& master) {
        return master.data_due.empty() && master.answers_due.empty();
      });
    });
  }

  bool answering = true;
  Values readers, writers;  ///< The master of each burst, as the bridge took them.

 private:
  struct Master {
    Source<Burst> ar, aw;
    Source<Beat> w;
    std::deque<Beat> data_due, data_ready;
    std::deque<std::uint8_t> answers_due;
    std::array<Stall, 5> stall;
  };

  Burst make(std::uint32_t master, std::uint32_t beats) {
    return {master << 24 | ++bursts_ << 8, beats};
  }

  void drive() override {
    Vcard_buses& m = rtl();
    for (std::size_t i = 0; i < kMasters; ++i) {
      Master& master = masters_.at(i);
      m.ar_valid_i[i] = master.ar.offer(stalls(master.stall[0]));
      if (m.ar_valid_i[i] != 0) {
        m.ar_addr_i[i] = master.ar.front().address;
        m.ar_len_i[i] = static_cast<CData>(master.ar.front().beats - 1);
      }
      m.aw_valid_i[i] = master.aw.offer(stalls(master.stall[1]));
      if (m.aw_valid_i[i] != 0) {
        m.aw_addr_i[i] = master.aw.front().address;
        m.aw_len_i[i] = static_cast<CData>(master.aw.front().beats - 1);
      }
      m.w_valid_i[i] = master.w.offer(stalls(master.stall[2]));
      if (m.w_valid_i[i] != 0) {
        m.w_data_i[i] = master.w.front().word;
        m.w_last_i[i] = master.w.front().last;
      }
      m.r_ready_i[i] = !stalls(master.stall[3]);
      m.b_ready_i[i] = !stalls(master.stall[4]);
    }
    m.ar_ready_i = !stalls(stall_[0]);
    m.aw_ready_i = !stalls(stall_[1]);
    m.w_ready_i = !stalls(stall_[2]);
    m.b_valid_i = answers_.offer(!answering || stalls(stall_[3]));
    if (m.b_valid_i != 0) {
      m.b_resp_i = answers_.front();
    }
    // The masters' data is interleaved at random.
    for (std::uint32_t turn = 0, first = random(0, 2); turn < kMasters && data_.empty(); ++turn) {
      std::deque<Beat>& ready = masters_.at((first + turn) % kMasters).data_ready;
      if (ready.empty()) continue;
      data_.push(ready.front());
      ready.pop_front();
    }
    m.r_valid_i = data_.offer(!answering || stalls(stall_[4]));
    if (m.r_valid_i != 0) {
      m.r_id_i = static_cast<CData>(data_.front().word >> 24);
      m.r_data_i = data_.front().word;
      m.r_last_i = data_.front().last;
      m.r_resp_i = data_.front().response;
    }
  }

  void sample() override {
    const Vcard_buses& m = rtl();
    for (std::size_t i = 0; i < kMasters; ++i) {
      Master& master = masters_.at(i);
      master.ar.advance(m.ar_ready_o[i] != 0);
      master.aw.advance(m.aw_ready_o[i] != 0);
      master.w.advance(m.w_ready_o[i] != 0);
      if ((m.r_valid_o[i] & m.r_ready_i[i]) != 0) {
        take(master.data_due, Beat{m.r_data_o[i], m.r_last_o[i] != 0, m.r_resp_o[i]});
      }
      if ((m.b_valid_o[i] & m.b_ready_i[i]) != 0) take(master.answers_due, m.b_resp_o[i]);
    }
    data_.advance(m.r_ready_o != 0);
    answers_.advance(m.b_ready_o != 0);
    if ((m.ar_valid_o & m.ar_ready_i) != 0) {
      const Burst burst{m.ar_addr_o, m.ar_len_o + 1U};
      require(m.ar_id_o == burst.master(), "a read's ID is its master");
      readers.push_back(burst.master());
      add_beats(burst, burst.response(),
                [&](const Beat& beat) { masters_.at(m.ar_id_o).data_ready.push_back(beat); });
    }
    if ((m.aw_valid_o & m.aw_ready_i) != 0) {
      const Burst burst{m.aw_addr_o, m.aw_len_o + 1U};
      writers.push_back(burst.master());
      add_beats(burst, 0, [&](const Beat& beat) { beats_due_.push_back(beat); });
    }
    if ((m.w_valid_o & m.w_ready_i) != 0) beats_.push_back({m.w_data_o, m.w_last_o != 0});
    for (; !beats_.empty() && !beats_due_.empty(); beats_.pop_front()) {
      take(beats_due_, beats_.front());
      if (beats_.front().last) answers_.push(Burst{beats_.front().word}.response());
    }
  }

  template <typename Item>
  static void take(std::deque<Item>& due, const Item& item) {
    require(!due.empty() && due.front() == item, "each beat and answer is the one that is due");
    due.pop_front();
  }

  std::array<Master, kMasters> masters_;
  std::array<Stall, 5> stall_;
  Source<Beat> data_;
  Source<std::uint8_t> answers_;
  std::deque<Beat> beats_, beats_due_;
  std::uint32_t bursts_ = 0;
};

TEST(DmaMerge, EveryBurstReachesTheBridgeAndEveryAnswerItsMaster) {
  for (const double stalls : {0.0, 0.1, 0.6}) {
    Bench bench{{.stall_probability = stalls}};
    for (int i = 0; i < 1000; ++i) {
      bench.read(bench.random(0, 2), bench.one_in(4) ? bench.random(1, 64) : 1);
      bench.write(bench.random(0, 2), bench.one_in(4) ? bench.random(1, 64) : 1);
    }
    bench.finish();
    EXPECT_EQ(bench.readers.size(), 1000U);
    EXPECT_EQ(bench.writers.size(), 1000U);
  }
}

TEST(DmaMerge, MovesABeatEachWayInEveryCycleWhateverTheLength) {
  for (const std::uint32_t masters : {1, 2, 3}) {
    for (const std::uint32_t beats : {1, 2, 64}) {
      Bench bench{kNoStalls};
      const std::uint32_t start = bench.cycle();
      for (std::uint32_t i = 0; i < 300; ++i) {
        bench.read(i % masters, beats);
        bench.write(i % masters, beats);
      }
      bench.finish();
      EXPECT_LE(bench.cycle() - start, 300 * beats + 8) << masters << " of " << beats;
    }
  }
}

TEST(DmaMerge, KeepsToItsLimitsUntilAnswersCome) {
  Bench bench{kNoStalls};
  bench.answering = false;
  for (std::uint32_t i = 0; i < 30; ++i) {
    bench.read(i % kMasters, 2);
    bench.write(i % kMasters, 2);
  }
  bench.wait(200);
  EXPECT_EQ(bench.readers, (Values{0, 1, 2, 0, 1}));
  EXPECT_EQ(bench.readers.size(), kReads);
  EXPECT_EQ(bench.writers.size(), kWrites);
  bench.answering = true;
  bench.finish();
}

TEST(DmaMerge, CompletionsGoAheadOfPayloadButCannotShutItOut) {
  Bench bench{kNoStalls};
  for (std::uint32_t i = 0; i < 18; ++i) bench.write(kRings, 1);
  for (std::uint32_t i = 0; i < 4; ++i) bench.write(i % 2, 64);
  bench.finish();
  EXPECT_EQ(bench.writers,
            (Values{2, 2, 2, 2, 2, 2, 2, 2, 0, 2, 2, 2, 2, 2, 2, 2, 2, 1, 2, 2, 0, 1}));
}

}  // namespace
}  // namespace mrc::test::merge
