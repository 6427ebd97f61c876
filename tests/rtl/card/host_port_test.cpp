// The card's AXI4-Lite slave, its function reset and its interrupt requests.
#include <gmock/gmock.h>

#include <optional>

#include "mrc/layout/registers.hpp"
#include "tests/rtl/card/buses_bench.hpp"

namespace mrc::test::host_port {
namespace {

constexpr std::uint32_t kPorts = 1U << 20, kRefused = 0xBAD0, kSlaveError = 2;

struct Access {
  bool write = false;
  std::uint32_t address = 0, data = 0;
  bool operator==(const Access&) const = default;
};
struct Write {
  std::uint32_t address = 0, data = 0;
  std::uint8_t strobes = 0xF;
};

class Bench final : public CardBusesBench {
 public:
  explicit Bench(const Stimulus& stimulus = {}) : CardBusesBench{stimulus} {}
  using CardBusesBench::rtl;
  using CardBusesBench::wait_until;

  Source<Write> writes;
  Source<std::uint32_t> reads;
  std::vector<Access> accesses;
  Values write_responses, read_responses, read_data;
  bool taking_read_data = true;
  bool resetting = false;  ///< Set by a write of the reset register.

 private:
  void drive() override {
    Vcard_buses& m = rtl();
    m.write_i = writes.offer(false);
    if (m.write_i != 0) {
      m.write_address_i = writes.front().address;
      m.write_data_i = writes.front().data;
      m.strobes_i = writes.front().strobes;
    }
    m.read_i = reads.offer(false);
    if (m.read_i != 0) m.read_address_i = reads.front();
    m.write_answer_ready_i = !stalls(stall_[0]);
    m.read_answer_ready_i = taking_read_data && !stalls(stall_[1]);

    m.nic_done_i = m.port_done_i = 0;
    if (!waiting_ || stalls(stall_[2])) return;
    (waiting_->address >= kPorts ? m.port_done_i : m.nic_done_i) = 1;
    m.failed_i = waiting_->address % kPorts == kRefused;
    m.answer_i = waiting_->address == layout::kDeviceStatusAddr
                     ? layout::DeviceStatus{.resetting = resetting}.pack()
                     : ~waiting_->address;
    waiting_.reset();
  }

  void sample() override {
    const Vcard_buses& m = rtl();
    writes.advance(m.write_taken_o != 0);
    reads.advance(m.read_taken_o != 0);
    if ((m.write_answer_o & m.write_answer_ready_i) != 0) write_responses.push_back(m.write_resp_o);
    if ((m.read_answer_o & m.read_answer_ready_i) != 0) {
      read_responses.push_back(m.read_resp_o);
      read_data.push_back(m.read_data_o);
    }
    if ((m.nic_start_o | m.port_start_o) == 0) return;
    require(!waiting_ && m.nic_start_o != m.port_start_o, "one access at a time");
    waiting_ = {m.access_write_o != 0, m.access_address_o + kPorts * m.port_start_o,
                m.access_data_o};
    accesses.push_back(*waiting_);
    if (waiting_ == Access{true, layout::kDeviceResetAddr, 1}) resetting = true;
  }

  std::array<Stall, 3> stall_;
  std::optional<Access> waiting_;
};

TEST(HostPort, TakesEachAccessToTheNicOrThePortsAndBringsItsAnswer) {
  Bench bench;
  for (const std::uint32_t address : {0xFFFFCU, kPorts + 0x1020, kRefused, kPorts + kRefused}) {
    bench.writes.push({address, 7});
    bench.reads.push(address);
    bench.wait(200);
    EXPECT_EQ(std::exchange(bench.accesses, {}),
              (std::vector<Access>{{true, address, 7}, {false, address, 0}}));
  }
  EXPECT_EQ(bench.write_responses, (Values{0, 0, kSlaveError, kSlaveError}));
  EXPECT_EQ(bench.read_responses, bench.write_responses);
  EXPECT_EQ(bench.read_data, (Values{~0xFFFFCU, ~(kPorts + 0x1020), 0, 0}));
}

TEST(HostPort, RefusesPartOfAWordAndIgnoresAnEmptyWrite) {
  Bench bench;
  for (const std::uint8_t strobes : std::to_array<std::uint8_t>({0x1, 0x0, 0xE, 0xF}))
    bench.writes.push({8, strobes, strobes});
  bench.wait_until([&] { return bench.write_responses.size() == 4; });
  EXPECT_EQ(bench.write_responses, (Values{kSlaveError, 0, kSlaveError, 0}));
  EXPECT_EQ(bench.accesses, (std::vector<Access>{{true, 8, 0xF}}));
}

TEST(HostPort, AReadWaitsForTheWriteOnOfferAndForNoMore) {
  for (std::uint32_t delay = 0; delay < 40; ++delay) {
    Bench bench{{.seed = delay}};
    for (std::uint32_t i = 0; i < 50; ++i) bench.writes.push({4, i});
    bench.wait(delay);
    const std::uint32_t on_offer = bench.writes.front().data;
    bench.reads.push(8);
    bench.wait_until([&] { return !bench.read_data.empty(); });
    const auto place = std::ranges::find(bench.accesses, false, &Access::write);
    EXPECT_THAT(place - bench.accesses.begin(), testing::AnyOf(on_offer + 1, on_offer + 2));
  }
}

TEST(HostPort, WritesPassReadDataThatIsNotTaken) {
  Bench bench;
  bench.taking_read_data = false;
  for (std::uint32_t i = 0; i < 20; ++i) {
    bench.reads.push(8);
    bench.writes.push({4, i});
  }
  bench.wait_until([&] { return bench.write_responses.size() == 20; });
  EXPECT_TRUE(bench.read_data.empty());
}

TEST(HostPort, AFunctionResetIsDoneOnlyOnceTheNicSaysSo) {
  Bench bench;
  for (int round = 0; round < 2; ++round) {
    bench.rtl().reset_i = 1;
    bench.writes.push({4, 1});
    bench.reads.push(8);
    bench.wait(500);
    EXPECT_TRUE(bench.resetting);
    EXPECT_EQ(bench.rtl().reset_done_o, 0);
    bench.resetting = false;
    bench.wait(500);
    EXPECT_FALSE(bench.resetting);
    EXPECT_EQ(bench.rtl().reset_done_o, 1);
    bench.rtl().reset_i = 0;
    bench.wait(1);
    EXPECT_EQ(bench.rtl().reset_done_o, 0);
  }
  EXPECT_EQ(bench.write_responses, (Values{0, 0}));
  EXPECT_EQ(bench.read_data, (Values{~8U, ~8U}));
}

TEST(HostPort, APulseOfTheResetRequestGetsAPulse) {
  Bench bench;
  bench.rtl().reset_i = 1;
  bench.wait(1);
  bench.rtl().reset_i = 0;
  bench.wait_until([&] { return bench.resetting; });
  bench.resetting = false;
  bench.wait_until([&] { return bench.rtl().reset_done_o != 0; });
  bench.wait(1);
  EXPECT_EQ(bench.rtl().reset_done_o, 0);
}

TEST(CardInterrupts, EachRiseAsksOnceAndNoneIsLostBehindAnother) {
  Bench bench;
  Vcard_buses& m = bench.rtl();
  // The requests, after a cycle of these inputs.
  const auto step = [&](std::uint8_t vectors, std::uint8_t acknowledged) {
    m.vectors_i = vectors;
    m.acknowledge_i = acknowledged;
    bench.wait(1);
    return std::uint32_t{m.request_o};
  };
  EXPECT_EQ((Values{step(5, 0), step(5, 0), step(5, 1), step(5, 4), step(5, 0)}),
            (Values{5, 5, 4, 0, 0}));
  // A rise while the last request is still on offer.
  EXPECT_EQ((Values{step(0, 0), step(2, 0), step(0, 0), step(2, 0), step(2, 2), step(2, 0)}),
            (Values{0, 2, 2, 2, 0, 2}));
  // One that has fallen again by then needs no message.
  EXPECT_EQ((Values{step(0, 0), step(2, 0), step(0, 2), step(0, 0)}), (Values{2, 2, 0, 0}));
}

}  // namespace
}  // namespace mrc::test::host_port
