#include "tests/rtl/congestion/bench.hpp"

#include <Vnscc.h>
#include <fmt/core.h>

#include <array>
#include <cmath>
#include <stdexcept>

#include "mrc/layout/registers.hpp"

namespace mrc::test::nscc {
namespace {

constexpr int kLatency = 18;
constexpr int kInitCycles = 8;

void require(bool holds, const char* rule) {
  if (!holds) throw std::logic_error{rule};
}

std::uint32_t fixed(double value, int fraction_bits = 0) {
  return static_cast<std::uint32_t>(std::lround(std::ldexp(value, fraction_bits)));
}

std::array<std::uint32_t, 10> words_of(const Profile& p) {
  return {layout::CcDelays{fixed(p.base_rtt), fixed(p.target)}.pack(),
          layout::CcCeiling{fixed(p.max_window), fixed(p.qa_gate), p.disable_qa}.pack(),
          layout::CcFair{fixed(p.fair), fixed(p.max_jump, 10)}.pack(),
          layout::CcConstant{fixed(p.eta), fixed(p.gamma, 10)}.pack(),
          layout::CcProportional{fixed(p.alpha, 4), fixed(p.packet)}.pack(),
          layout::CcFast{fixed(p.fast_scale, 12), fixed(p.no_delay)}.pack(),
          layout::CcPeriods{fixed(p.batch_period), fixed(p.qa_threshold)}.pack(),
          layout::CcBatch{fixed(p.batch_bytes)}.pack(),
          layout::CcDecrease{fixed(p.gamma * p.target, 8)}.pack(),
          layout::CcSlope{fixed(p.ceiling_slope, 4)}.pack()};
}

}  // namespace

Bench::Bench(int seed) : context_{std::make_unique<VerilatedContext>()} {
  context_->randReset(2);
  context_->randSeed(seed);
  rtl_ = std::make_unique<Vnscc>(context_.get());
  rtl_->write_qp_i = rtl_->write_profile_i = rtl_->hold_i = rtl_->init_i = rtl_->valid_i = 0;
  rtl_->rst_i = 1;
  wait(2);
  rtl_->rst_i = 0;
}

Bench::~Bench() = default;

void Bench::write_profile(unsigned index, const Profile& profile) {
  profiles_.insert_or_assign(index, profile);
  rtl_->write_profile_i = 1;
  rtl_->index_i = static_cast<std::uint16_t>(index);
  rtl_->word_i = 0;
  for (const std::uint32_t word : words_of(profile)) {
    rtl_->data_i = word;
    tick();
    ++rtl_->word_i;
  }
  rtl_->write_profile_i = 0;
}

void Bench::start_qp(unsigned qp, unsigned profile, std::uint32_t window, bool nscc) {
  rtl_->hold_i = 1;
  wait(kLatency);
  require(awaited_.empty() && rtl_->idle_o != 0, "Still busy when a QP may be loaded");
  rtl_->index_i = static_cast<std::uint16_t>(qp);
  rtl_->data_i = layout::CongestionSettings{window, nscc, profile}.pack();
  rtl_->write_qp_i = rtl_->init_i = 1;
  wait(kInitCycles);
  rtl_->write_qp_i = rtl_->init_i = rtl_->hold_i = 0;

  models_.erase(qp);
  if (nscc) models_.try_emplace(qp, profiles_.at(profile), window, coverage_);
}

int Bench::offer(const Event& event) {
  int cycles = 1;
  while (!taken(event, 1, true, false)) require(++cycles <= kLatency, "An event was not taken");
  return cycles;
}

bool Bench::taken(const Event& event, int cycles, bool room, bool hold) {
  rtl_->time_i = static_cast<std::uint16_t>(event.now);
  rtl_->kind_i = static_cast<std::uint8_t>(event.kind);
  rtl_->qp_i = static_cast<std::uint16_t>(event.qp);
  rtl_->in_flight_i = event.in_flight;
  rtl_->size_i = static_cast<std::uint16_t>(event.size);
  rtl_->rcvd_bytes_i = event.rcvd_total % (1U << 24U);
  rtl_->rtt_i = static_cast<std::uint16_t>(event.rtt);
  rtl_->rtt_valid_i = event.rtt_valid;
  rtl_->full_packet_i = event.full_packet;
  rtl_->marked_i = event.marked;
  rtl_->penalty_i = static_cast<std::uint8_t>(event.penalty);
  rtl_->restore_i = event.restore;
  rtl_->room_i = room;
  rtl_->hold_i = hold;
  rtl_->valid_i = 1;

  bool ready = false;
  for (int i = 0; i < cycles && !ready; ++i) {
    rtl_->eval();
    ready = rtl_->ready_o != 0;
    if (ready && models_.contains(event.qp)) awaited_.push_back(event);
    tick();
  }
  rtl_->valid_i = rtl_->hold_i = 0;
  return ready;
}

void Bench::wait(int cycles) {
  for (int i = 0; i < cycles; ++i) tick();
}

void Bench::drain() {
  wait(kLatency);
  require(awaited_.empty() && rtl_->idle_o != 0, "An event gave no window");
}

double Bench::apply(const Event& event) {
  offer(event);
  drain();
  return window(event.qp);
}

void Bench::tick() {
  rtl_->eval();
  rtl_->clk_i = 1;
  rtl_->eval();
  rtl_->clk_i = 0;
  if (rtl_->rst_i != 0) return;
  require(awaited_.empty() || rtl_->idle_o == 0, "Idle with an event unfinished");
  if (rtl_->valid_o != 0) check_window();
}

void Bench::check_window() {
  require(!awaited_.empty() && awaited_.front().qp == rtl_->qp_o,
          "A window that no event asked for");
  const Event event = awaited_.front();
  awaited_.pop_front();

  Model& model = models_.at(event.qp);
  const Rounded hardware{.window = static_cast<double>(rtl_->window_o),
                         .average = rtl_->average_o / 256.0,
                         .batch = static_cast<double>(rtl_->batch_o) * 256};
  require((rtl_->grew_o != 0) == (hardware.window > model.window()), "grew_o is wrong");
  const Model::Prediction prediction = model.step(event, hardware);

  const auto compare = [&](const char* name, double Rounded::*quantity) {
    const double expected = prediction.value.*quantity;
    const double tolerance = prediction.tolerance.*quantity;
    if (std::abs(hardware.*quantity - expected) <= tolerance) return;
    throw std::logic_error{fmt::format("QP {} at tick {}: the {} is {}, not within {} of {}",
                                       event.qp, event.now, name, hardware.*quantity, tolerance,
                                       expected)};
  };
  compare("average delay", &Rounded::average);
  compare("batch", &Rounded::batch);
  compare("window", &Rounded::window);
}

}  // namespace mrc::test::nscc
