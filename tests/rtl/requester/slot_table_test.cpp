// Compares the slot table, cycle by cycle, with a plain array.
#include <Vslot_table_bench.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "tests/support/engine_bench.hpp"

namespace mrc::test::slot_table {
namespace {

constexpr std::uint32_t kLargeLatency = 4;
constexpr std::uint32_t kUnit = 128;         // Slots.
constexpr std::uint32_t kFarOffset = 65536;  // 16 MiB, in units of 256 bytes.

struct Identity {
  std::uint32_t msn = 0, rqmsn = 0, offset = 0, size = 0;
  bool operator==(const Identity&) const = default;
};

struct Attempt {
  bool queued = false, lap = false;
  std::uint32_t verdicts = 0, resends = 0, timeouts = 0, sent_at = 0, path = 0;
  bool operator==(const Attempt&) const = default;
};

struct Slot {
  Identity identity;
  Attempt attempt;
  bool unsent = true;  // No lane has reported its first copy.
};

struct Qp {
  std::uint32_t number = 0, base = 0, size_log = 0;
  std::uint32_t longest_message = 1;  // In packets.
  Identity next{.msn = kMsnMask - 100, .rqmsn = kMsnMask - 200};
  std::uint32_t packets_left = 1;
  std::uint32_t sent = 0;

  [[nodiscard]] std::uint32_t slots() const { return kUnit << size_log; }
  [[nodiscard]] std::uint32_t psn(std::uint32_t age) const {
    return (kFirstPsn + sent - age) & kPsnMask;
  }
  [[nodiscard]] std::uint32_t slot(std::uint32_t age) const {
    return base * kUnit + psn(age) % slots();
  }
};

class Bench final : public RtlBench<Vslot_table_bench> {
 public:
  Bench(bool abridged, std::vector<Qp> qps) : RtlBench{Stimulus{}}, qps_{std::move(qps)} {
    rtl().abridged_i = abridged;
    rtl().rst_i = 0;
  }

 private:
  Qp& any_qp() { return qps_[random(0, static_cast<std::uint32_t>(qps_.size()) - 1)]; }

  /// Often among the newest, so that the writers and the reader meet.
  std::uint32_t any_slot(const Qp& qp) {
    const std::uint32_t ages = std::min(qp.sent, qp.slots());
    if (one_in(8)) return qp.slot(ages);
    return qp.slot(random(1, one_in(2) ? std::min(ages, 3U) : ages));
  }

  void drive() override {
    sender_ = &any_qp();
    rtl().allocation_i = one_in(3);
    rtl().qp_i = sender_->number;
    rtl().base_i = sender_->base;
    rtl().size_log_i = sender_->size_log;
    rtl().psn_i = sender_->psn(0);
    rtl().msn_i = sender_->next.msn;
    rtl().rqmsn_i = sender_->next.rqmsn;
    rtl().offset_i = sender_->next.offset;
    rtl().size_i = sender_->next.size = random(1, 16);

    for (std::size_t i = 0; i < 2; ++i) {
      const Qp& qp = any_qp();
      rtl().valid_i[i] = qp.sent != 0 && one_in(3);
      rtl().slot_i[i] = qp.sent != 0 ? any_slot(qp) : 0;
      Attempt& attempt = offered_.at(i);
      rtl().queued_i[i] = attempt.queued = one_in(4);
      rtl().lap_i[i] = attempt.lap = one_in(2);
      rtl().verdicts_i[i] = attempt.verdicts = random(0, 7);
      rtl().resends_i[i] = attempt.resends = one_in(2) ? 0 : random(1, 31);
      rtl().timeouts_i[i] = attempt.timeouts = random(0, 31);
      rtl().sent_at_i[i] = attempt.sent_at = random(0, 0xFFF'FFFF);
      rtl().path_i[i] = attempt.path = random(0, 0xF'FFFF);
    }

    const Qp& qp = any_qp();
    rtl().read_qp_i = qp.number;
    rtl().read_slot_i = qp.sent != 0 ? any_slot(qp) : 0;
    // A slot that is being given to a new PSN has no identity to read.
    rtl().read_i = qp.sent != 0 && !one_in(4) &&
                   (rtl().allocation_i == 0 || rtl().read_slot_i != sender_->slot(0));
  }

  void sample() override {
    if (reads_.size() == (rtl().abridged_i != 0 ? kLargeLatency : 1)) {
      if (reads_.front()) compare(*reads_.front());
      reads_.pop_front();
    }

    const bool allocates = rtl().allocation_i != 0;
    const bool retries = rtl().valid_i[0] != 0;
    require((rtl().ready_o[0] != 0) == !allocates, "a retry waits only for a new PSN");
    require((rtl().ready_o[1] != 0) == (!allocates && !retries), "a report waits for both");
    if (allocates) {
      allocate(*sender_);
    } else if (retries) {
      slots_.at(rtl().slot_i[0]).attempt = offered_[0];
    } else if (rtl().valid_i[1] != 0) {
      Slot& slot = slots_.at(rtl().slot_i[1]);
      slot.attempt = offered_[1];
      if (slot.attempt.resends == 0) slot.unsent = false;
    }

    reads_.emplace_back();
    if (rtl().read_i != 0) reads_.back() = slots_.at(rtl().read_slot_i);
  }

  void allocate(Qp& qp) {
    slots_[qp.slot(0)] = {qp.next, {.queued = true, .lap = qp.psn(0) / qp.slots() % 2 != 0}};
    ++qp.sent;
    qp.next.offset += 16;
    if (--qp.packets_left != 0) return;
    qp.next = {(qp.next.msn + 1) & kMsnMask, (qp.next.rqmsn + random(0, 1)) & kMsnMask};
    qp.packets_left = random(1, qp.longest_message);
  }

  void compare(Slot slot) {
    require(slot.identity == Identity{rtl().msn_o, rtl().rqmsn_o, rtl().offset_o, rtl().size_o},
            "a slot keeps its PSN's identity");
    Attempt found{rtl().queued_o != 0, rtl().lap_o != 0, rtl().verdicts_o, rtl().resends_o,
                  rtl().timeouts_o,    rtl().sent_at_o,  rtl().path_o};
    if (slot.attempt.queued) {  // Its time and its path mean nothing.
      found.sent_at = slot.attempt.sent_at;
      found.path = slot.attempt.path;
    }
    slot.attempt.queued = slot.attempt.queued || slot.unsent;
    require(slot.attempt == found, "a slot keeps its latest attempt");
  }

  std::vector<Qp> qps_;
  Qp* sender_ = nullptr;
  std::array<Attempt, 2> offered_;
  std::map<std::uint32_t, Slot> slots_;
  std::deque<std::optional<Slot>> reads_;
};

TEST(SlotTable, KeepsEachQpsSlotsUnderThreeWriters) {
  for (const bool abridged : {false, true}) {
    Bench bench{abridged,
                {{.number = 0, .base = 1, .size_log = 0},
                 {.number = 7, .base = 2, .size_log = 1, .longest_message = 3},
                 {.number = kQps - 1, .base = 16, .size_log = 4, .longest_message = 40}}};
    EXPECT_NO_THROW(bench.wait(40'000));
  }
}

TEST(SlotTable, TellsApartAsManyMessagesAsTheLargestWindowHolds) {
  Bench bench{true, {{.number = 3, .base = 96, .size_log = 5}}};
  EXPECT_NO_THROW(bench.wait(40'000));
}

TEST(SlotTable, KeepsOffsetsFarIntoTheLongestMessages) {
  const auto far_into = [](std::uint32_t number, std::uint32_t offset) {
    return Qp{.number = number,
              .base = 32 * number,
              .size_log = 5,
              .longest_message = 9000,
              .next{.offset = offset},
              .packets_left = 6000};
  };
  Bench bench{true, {far_into(0, kFarOffset - 1600), far_into(1, 126 * kFarOffset - 1600)}};
  EXPECT_NO_THROW(bench.wait(100'000));
}

}  // namespace
}  // namespace mrc::test::slot_table
