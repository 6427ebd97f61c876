#pragma once

#include <verilated.h>

#include <iterator>
#include <memory>
#include <utility>

#include "sim/kernel/zero_pages.hpp"
#include "sim/nic/rtl/nic_model.hpp"
#include "verilated_model.hpp"

namespace mrc::sim {

/// Single-threaded, and a failed assertion sets its error flag instead of aborting.
inline std::shared_ptr<VerilatedContext> make_verilated_context() {
  auto context = std::make_shared<VerilatedContext>();
  context->threads(1);
  context->fatalOnError(false);
  return context;
}

class VerilatedNic final : public NicModel {
 public:
  VerilatedNic(std::shared_ptr<VerilatedContext> context, const char* name)
      : context_{std::move(context)} {
    Verilated::threadContextp(context_.get());
    model_ = std::make_unique<Model>(context_.get(), name);
    // Verilator has written every table, and most runs use little of them.
    release_zero_pages(std::as_writable_bytes(std::span{model_->rootp, 1}));
  }
  ~VerilatedNic() override {
    Verilated::threadContextp(context_.get());
    model_->final();
  }

  Model& model() { return *model_; }

  void settle() override {
    // Setting it also writes a global, which threads would fight over on every cycle.
    if (Verilated::threadContextp() != context_.get()) Verilated::threadContextp(context_.get());
    model_->clk_i = 0;
    model_->eval();
  }

  bool rise(Time now) override {
    context_->time(now);
    model_->clk_i = 1;
    model_->eval();
    return !context_->gotError();
  }

  NicPins pins() override {
    Model& nic = *model_;
    NicPins all{.reset = &nic.rst_i,
                .idle = &nic.idle_o,
                .deadline_valid = &nic.deadline_valid_o,
                .time = &nic.time_i,
                .deadline = &nic.deadline_o,
                .host_registers = register_pins(0),
                .firmware_registers = register_pins(1),
                .host_interrupt = &nic.interrupt_o[0],
                .firmware_interrupt = &nic.interrupt_o[1],
                .vectors = &nic.vectors_o,
                .ring = ring_pins()};
    for (size_t lane = 0; lane < std::size(nic.link_up_i); ++lane) {
      all.dma.push_back(dma_pins(lane));
      all.ports.push_back(ethernet_pins(lane));
    }
    return all;
  }

 private:
  template <typename Port>
  static uint8_t* bytes_of(Port& port) {
    static_assert(sizeof(Port) <= kMaxBusBytes);
    return reinterpret_cast<uint8_t*>(&port);
  }

  AxiLitePins register_pins(size_t port) {
    Model& nic = *model_;
    return {.awaddr = &nic.reg_awaddr_i[port],
            .wdata = &nic.reg_wdata_i[port],
            .araddr = &nic.reg_araddr_i[port],
            .rdata = &nic.reg_rdata_o[port],
            .awvalid = &nic.reg_awvalid_i[port],
            .awready = &nic.reg_awready_o[port],
            .wvalid = &nic.reg_wvalid_i[port],
            .wready = &nic.reg_wready_o[port],
            .bresp = &nic.reg_bresp_o[port],
            .bvalid = &nic.reg_bvalid_o[port],
            .bready = &nic.reg_bready_i[port],
            .arvalid = &nic.reg_arvalid_i[port],
            .arready = &nic.reg_arready_o[port],
            .rresp = &nic.reg_rresp_o[port],
            .rvalid = &nic.reg_rvalid_o[port],
            .rready = &nic.reg_rready_i[port]};
  }

  AxiPins ring_pins() {
    Model& nic = *model_;
    return {.bus_bytes = sizeof(nic.ring_rdata_i),
            .ar = {NumberPin{&nic.ring_araddr_o}, &nic.ring_arlen_o, &nic.ring_arvalid_o,
                   &nic.ring_arready_i},
            .aw = {NumberPin{&nic.ring_awaddr_o}, &nic.ring_awlen_o, &nic.ring_awvalid_o,
                   &nic.ring_awready_i},
            .rdata = bytes_of(nic.ring_rdata_i),
            .rresp = &nic.ring_rresp_i,
            .rlast = &nic.ring_rlast_i,
            .rvalid = &nic.ring_rvalid_i,
            .rready = &nic.ring_rready_o,
            .wdata = bytes_of(nic.ring_wdata_o),
            .wstrb = MaskPin{&nic.ring_wstrb_o},
            .wlast = &nic.ring_wlast_o,
            .wvalid = &nic.ring_wvalid_o,
            .wready = &nic.ring_wready_i,
            .bresp = &nic.ring_bresp_i,
            .bvalid = &nic.ring_bvalid_i,
            .bready = &nic.ring_bready_o};
  }

  AxiPins dma_pins(size_t lane) {
    Model& nic = *model_;
    return {.bus_bytes = sizeof(nic.dma_rdata_i[lane]),
            .ar = {NumberPin{&nic.dma_araddr_o[lane]}, &nic.dma_arlen_o[lane],
                   &nic.dma_arvalid_o[lane], &nic.dma_arready_i[lane]},
            .aw = {NumberPin{&nic.dma_awaddr_o[lane]}, &nic.dma_awlen_o[lane],
                   &nic.dma_awvalid_o[lane], &nic.dma_awready_i[lane]},
            .rdata = bytes_of(nic.dma_rdata_i[lane]),
            .rresp = &nic.dma_rresp_i[lane],
            .rlast = &nic.dma_rlast_i[lane],
            .rvalid = &nic.dma_rvalid_i[lane],
            .rready = &nic.dma_rready_o[lane],
            .wdata = bytes_of(nic.dma_wdata_o[lane]),
            .wstrb = MaskPin{&nic.dma_wstrb_o[lane]},
            .wlast = &nic.dma_wlast_o[lane],
            .wvalid = &nic.dma_wvalid_o[lane],
            .wready = &nic.dma_wready_i[lane],
            .bresp = &nic.dma_bresp_i[lane],
            .bvalid = &nic.dma_bvalid_i[lane],
            .bready = &nic.dma_bready_o[lane]};
  }

  EthernetPins ethernet_pins(size_t lane) {
    Model& nic = *model_;
    return {.bus_bytes = sizeof(nic.tx_tdata_o[lane]),
            .tx = {bytes_of(nic.tx_tdata_o[lane]), MaskPin{&nic.tx_tkeep_o[lane]},
                   &nic.tx_tlast_o[lane], &nic.tx_tvalid_o[lane]},
            .rx = {bytes_of(nic.rx_tdata_i[lane]), MaskPin{&nic.rx_tkeep_i[lane]},
                   &nic.rx_tlast_i[lane], &nic.rx_tvalid_i[lane]},
            .tx_ready = &nic.tx_tready_i[lane],
            .rx_bad_fcs = &nic.rx_tuser_i[lane],
            .link_up = &nic.link_up_i[lane]};
  }

  std::shared_ptr<VerilatedContext> context_;
  std::unique_ptr<Model> model_;
};

}  // namespace mrc::sim
