// The clock, the streams and the seeded stalls of a bench for one Verilated block.
#pragma once

#include <gtest/gtest.h>
#include <verilated.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace mrc::test {

using Values = std::vector<std::uint32_t>;

/// `count` numbers in a row.
inline Values sequence(std::uint32_t first, std::uint32_t count) {
  Values values;
  for (std::uint32_t i = 0; i < count; ++i) values.push_back(first + i);
  return values;
}

/// One field of every item.
template <typename Item, typename Field>
Values each(const std::vector<Item>& items, Field Item::*field) {
  Values values;
  for (const Item& item : items) values.push_back(static_cast<std::uint32_t>(item.*field));
  return values;
}

/// The places of the items that have a flag set.
template <typename Item>
Values where(const std::vector<Item>& items, bool Item::*flag) {
  Values places;
  for (std::uint32_t i = 0; i < items.size(); ++i) {
    if (items[i].*flag) places.push_back(i);
  }
  return places;
}

/// The one item. Any other number of them fails the test.
template <typename Item>
Item only(const std::vector<Item>& items) {
  if (items.size() != 1) {
    throw std::logic_error{"expected one item, but there are " + std::to_string(items.size())};
  }
  return items.front();
}

/// Fails the test if the block breaks a rule that a bench checks as it runs.
inline void require(bool holds, const char* rule) {
  if (!holds) throw std::logic_error{std::string{"the block broke a rule: "} + rule};
}

struct AssertionFired : std::logic_error {
  AssertionFired() : std::logic_error{"an assertion in the RTL fired"} {}
};

/// Whether the action trips the RTL assertion of this name.
inline testing::AssertionResult trips(const char* name, const std::function<void()>& action) {
  testing::internal::CaptureStdout();  // Where Verilator names the assertion.
  std::string error = "no error";
  try {
    action();
  } catch (const std::logic_error& thrown) {
    error = thrown.what();
  }
  const std::string printed = testing::internal::GetCapturedStdout();
  if (printed.find(name) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << error << '\n' << printed;
}

struct Stimulus {
  /// It is mixed with the test's name, so each test has its own stalls and power-up state.
  std::uint32_t seed = 0;
  double stall_probability = 0.3;
};

inline constexpr Stimulus kNoStalls{.stall_probability = 0};

/// Says in which cycles one end of a stream stalls. Some stalls are long enough to fill a queue.
class Stall {
 public:
  bool next(std::mt19937& random, double probability) {
    if (cycles_left_ == 0) {
      stalled_ = static_cast<double>(random() % 1000) < 1000 * probability;
      cycles_left_ = random() % 16 == 0 ? 24 : 1;
    }
    --cycles_left_;
    return stalled_;
  }

 private:
  int cycles_left_ = 0;
  bool stalled_ = false;
};

/// The sending end of a stream. An item that has been offered stays on offer until it is taken.
template <typename Item>
class Source {
 public:
  void push(const Item& item) { items_.push_back(item); }
  [[nodiscard]] bool empty() const { return items_.empty(); }
  [[nodiscard]] const Item& front() const { return items_.front(); }

  /// Before the clock edge: the value of `valid`.
  bool offer(bool stalled) {
    offered_ = offered_ || (!stalled && !items_.empty());
    return offered_;
  }

  /// At the clock edge, with the value of `ready`.
  void advance(bool ready) {
    if (!offered_ || !ready) return;
    items_.pop_front();
    offered_ = false;
  }

 private:
  std::deque<Item> items_;
  bool offered_ = false;
};

/// Clocks a model that has `clk_i` and `rst_i`. Its registers and RAMs power up with random
/// contents, and an assertion in it throws AssertionFired.
template <typename Model>
class RtlBench {
 public:
  explicit RtlBench(const Stimulus& stimulus)
      : stall_probability_{stimulus.stall_probability}, random_{seed_of(stimulus)} {
    context_.threads(1);
    context_.fatalOnError(false);
    context_.randReset(2);
    context_.randSeed(static_cast<int>(random_() >> 2U) + 1);
    rtl_ = std::make_unique<Model>(&context_);
  }
  RtlBench(const RtlBench&) = delete;
  RtlBench& operator=(const RtlBench&) = delete;
  virtual ~RtlBench() = default;

  void wait(std::uint32_t cycles) {
    for (std::uint32_t i = 0; i < cycles; ++i) tick();
  }
  [[nodiscard]] std::uint32_t cycle() const { return cycle_; }

  /// From `low` to `high`, both included.
  std::uint32_t random(std::uint32_t low, std::uint32_t high) {
    return low + static_cast<std::uint32_t>(random_() % (std::uint64_t{high} - low + 1));
  }
  bool one_in(std::uint32_t count) { return random(1, count) == 1; }

  template <typename Item>
  void shuffle(std::vector<Item>& items) {
    for (std::uint32_t i = 1; i < items.size(); ++i) std::swap(items[i], items[random(0, i)]);
  }

 protected:
  /// Sets the inputs of the streams for the coming cycle.
  virtual void drive() {}
  /// Reads the outputs just before the clock edge.
  virtual void sample() {}

  Model& rtl() { return *rtl_; }
  bool stalls(Stall& stall) { return stall.next(random_, stall_probability_); }

  /// The caller first clears every strobe that drive() does not set.
  void reset() {
    rtl_->rst_i = 1;
    wait(kResetCycles);
    rtl_->rst_i = 0;
  }

  void tick() {
    Verilated::threadContextp(&context_);
    drive();
    rtl_->clk_i = 0;
    rtl_->eval();
    if (rtl_->rst_i == 0) sample();
    rtl_->clk_i = 1;
    rtl_->eval();
    ++cycle_;
    if (context_.gotError()) throw AssertionFired{};
  }

  void pulse(CData& strobe) {
    strobe = 1;
    tick();
    strobe = 0;
  }

  /// A deadlock fails the test; it does not hang.
  void wait_until(const std::function<bool()>& done) {
    for (std::uint32_t cycles = 0; !done(); ++cycles) {
      require(cycles < kLongestWait, "it finishes its work");
      tick();
    }
  }

 private:
  static constexpr std::uint32_t kResetCycles = 4;
  static constexpr std::uint32_t kLongestWait = 200'000;

  static std::uint32_t seed_of(const Stimulus& stimulus) {
    const std::string_view name = testing::UnitTest::GetInstance()->current_test_info()->name();
    std::uint32_t seed = stimulus.seed;
    for (const char letter : name) seed = 31 * seed + static_cast<unsigned char>(letter);
    return seed;
  }

  double stall_probability_;
  std::mt19937 random_;
  VerilatedContext context_;
  std::unique_ptr<Model> rtl_;
  std::uint32_t cycle_ = 0;
};

}  // namespace mrc::test
