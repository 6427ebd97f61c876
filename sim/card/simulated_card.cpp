#include "sim/card/simulated_card.hpp"

#include <Vmrc_card.h>

#include <numeric>
#include <stdexcept>

namespace mrc::sim {
namespace {

constexpr unsigned kDmaAddressBits = 48;
constexpr double kBridgeMegahertz = 250;
constexpr Time kReadLatency = kMicrosecond;
constexpr Time kResetTime = 16 * 4 * kNanosecond;  // The least that the card allows.
constexpr Time kSettlingTime = 200 * kNanosecond;
constexpr Time kRegisterTimeout = 1000 * kMicrosecond;
constexpr Time kFunctionResetTimeout = 100'000 * kMicrosecond;  // As in PCIe.

/// Each oscillator is off by its own amount, within Ethernet's 100 ppm: transmit, then receive.
constexpr std::array<std::array<int, 2>, SimulatedCard::kPorts> kPpm{{{83, -71}, {-97, 59}}};

std::unique_ptr<VerilatedContext> random_card_context() {
  auto context = std::make_unique<VerilatedContext>();
  context->threads(1);
  context->randReset(2);
  context->randSeed(1);
  context->assertOn(false);  // They would judge random bits until the reset has spread.
  return context;
}

CardDmaPins dma_pins(Vmrc_card& m) {
  return {.ar = {&m.dma_araddr_o, &m.dma_arid_o, &m.dma_arlen_o, &m.dma_arsize_o, &m.dma_arburst_o,
                 &m.dma_arlock_o, &m.dma_arcache_o, &m.dma_arvalid_o, &m.dma_arready_i},
          .aw = {&m.dma_awaddr_o, &m.dma_awid_o, &m.dma_awlen_o, &m.dma_awsize_o, &m.dma_awburst_o,
                 &m.dma_awlock_o, &m.dma_awcache_o, &m.dma_awvalid_o, &m.dma_awready_i},
          .rdata = m.dma_rdata_i.data(),
          .wdata = m.dma_wdata_o.data(),
          .wstrb = &m.dma_wstrb_o,
          .rid = &m.dma_rid_i,
          .rresp = &m.dma_rresp_i,
          .rlast = &m.dma_rlast_i,
          .rvalid = &m.dma_rvalid_i,
          .rready = &m.dma_rready_o,
          .wlast = &m.dma_wlast_o,
          .wvalid = &m.dma_wvalid_o,
          .wready = &m.dma_wready_i,
          .bid = &m.dma_bid_i,
          .bresp = &m.dma_bresp_i,
          .bvalid = &m.dma_bvalid_i,
          .bready = &m.dma_bready_o};
}

CardRegisterPins register_pins(Vmrc_card& m) {
  return {&m.reg_awaddr_i,  &m.reg_wdata_i,      &m.reg_araddr_i,        &m.reg_rdata_o,
          &m.reg_awvalid_i, &m.reg_awready_o,    &m.reg_wstrb_i,         &m.reg_wvalid_i,
          &m.reg_wready_o,  &m.reg_bresp_o,      &m.reg_bvalid_o,        &m.reg_bready_i,
          &m.reg_arvalid_i, &m.reg_arready_o,    &m.reg_rresp_o,         &m.reg_rvalid_o,
          &m.reg_rready_i,  &m.vector_request_o, &m.vector_acknowledge_i};
}

}  // namespace

SimulatedCard::SimulatedCard()
    : context_{random_card_context()},
      model_{std::make_unique<Vmrc_card>(context_.get())},
      clocks_{[this] { model_->eval(); }},
      bridge_{.link = PcieLink{{.latency = kReadLatency}}},
      memory_{kDmaAddressBits, bridge_.violations},
      dma_{dma_pins(*model_), bridge_, memory_},
      registers_{register_pins(*model_), bridge_} {
  model_->function_reset_i = 0;
  clocks_.add(&model_->clk_i, *this, kBridgeMegahertz);
  for (uint32_t number = 0; number < kPorts; ++number) add_port(number);
  run_for(kSettlingTime);
  context_->assertOn(true);
  in_reset_ = false;
  for (uint32_t number = 0; number < kPorts; ++number) set_plugged(number, false);
}

// A model finds its context through this thread's, as it ends.
SimulatedCard::~SimulatedCard() { Verilated::threadContextp(context_.get()); }

void SimulatedCard::add_port(uint32_t n) {
  Vmrc_card& m = *model_;
  Port& port =
      ports_.emplace_back(MacTransmitter{{m.tx_tdata_o[n].data(), &m.tx_tkeep_o[n],
                                          &m.tx_tlast_o[n], &m.tx_tuser_o[n], &m.tx_tvalid_o[n]},
                                         &m.tx_tready_i[n],
                                         &m.tx_rst_i[n],
                                         bridge_.violations},
                          MacReceiver{{m.rx_tdata_i[n].data(), &m.rx_tkeep_i[n], &m.rx_tlast_i[n],
                                       &m.rx_tuser_i[n], &m.rx_tvalid_i[n]},
                                      &m.rx_rst_i[n]});
  const auto megahertz = [](int ppm) { return kMacMegahertz * (1 + ppm * 1e-6); };
  port.clocks = {&clocks_.add(&m.tx_clk_i[n], port.transmitter, megahertz(kPpm.at(n)[0])),
                 &clocks_.add(&m.rx_clk_i[n], port.receiver, megahertz(kPpm.at(n)[1]))};
  port.transmitter.on_frame = [this, n, &port](MacFrame frame) {
    if (port.plugged && (!on_frame || on_frame(n, frame))) port.receiver.receive(std::move(frame));
  };
  m.link_up_i[n] = 0;
}

void SimulatedCard::sample(Time now) {
  if (model_->rst_i != 0) return;
  dma_.sample(now);
  registers_.sample(now);
}

void SimulatedCard::drive(Time now) {
  model_->rst_i = in_reset_ ? 1 : 0;
  if (in_reset_) {
    dma_.reset();
    registers_.reset();
  }
  registers_.drive(now);
  dma_.drive(now);
}

bool SimulatedCard::run_until(const std::function<bool()>& holds, Time most) {
  for (const Time end = now() + most; !holds(); clocks_.step()) {
    if (now() >= end) return false;
  }
  return true;
}

uint32_t SimulatedCard::read_register(uint32_t address) {
  registers_.read(now(), address);
  std::optional<uint32_t> value;
  run_until([&] { return (value = registers_.take_value(now())).has_value(); }, kRegisterTimeout);
  if (!value) throw std::runtime_error{"the card did not answer a register read"};
  // Writes land on the bridge's clock, and none that went ahead of the value may be left.
  run_for(kResetTime / 8);
  return *value;
}

void SimulatedCard::write_register(uint32_t address, uint32_t value) {
  registers_.write(now(), address, value);
}

bool SimulatedCard::wait_for_interrupt(std::chrono::nanoseconds timeout) {
  const auto messages = [this] {
    return std::reduce(registers_.messages.begin(), registers_.messages.end());
  };
  const bool came =
      run_until([&] { return messages() != messages_taken_; }, timeout.count() * kNanosecond);
  messages_taken_ = messages();
  return came;
}

std::optional<std::chrono::nanoseconds> SimulatedCard::simulated_clock() {
  return std::chrono::nanoseconds{now() / kNanosecond};
}

void SimulatedCard::use_bus(HostBus bus, uint32_t stall_percent) {
  run_for(2 * kReadLatency);
  bridge_.link = PcieLink{{.bus = bus, .latency = kReadLatency}};
  bridge_.stall_percent = stall_percent;
}

void SimulatedCard::set_plugged(uint32_t number, bool plugged) {
  Port& port = ports_.at(number);
  const auto set_running = [&](bool running) {
    port.transmitter.in_reset = port.receiver.in_reset = !running;
    if (!running) run_for(kSettlingTime);
    for (Clocks::Clock* clock : port.clocks) clock->running = running;
  };
  if (plugged) {
    set_running(true);
    run_for(kSettlingTime);
  }
  port.plugged = plugged;
  model_->link_up_i[number] = plugged ? 1 : 0;
  port.receiver.lose_frames();
  run_for(kSettlingTime);
  if (!plugged) set_running(false);
}

void SimulatedCard::press_reset() {
  in_reset_ = true;
  run_for(kResetTime);
  in_reset_ = false;
}

bool SimulatedCard::reset_function() {
  model_->function_reset_i = 1;
  const bool done =
      run_until([this] { return model_->function_reset_done_o != 0; }, kFunctionResetTimeout);
  model_->function_reset_i = 0;
  run_until([this] { return model_->function_reset_done_o == 0; }, kSettlingTime);
  return done;
}

bool SimulatedCard::interrupt_level() const { return model_->interrupt_o != 0; }

bool SimulatedCard::firmware_stopped() const { return model_->firmware_stopped_o != 0; }

}  // namespace mrc::sim
