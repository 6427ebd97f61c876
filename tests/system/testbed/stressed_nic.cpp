#include "tests/system/testbed/stressed_nic.hpp"

#include <algorithm>
#include <bit>

namespace mrc::sim::trial {

StressedNic::StressedNic(NicModel& nic, const HostPlan& plan, uint64_t seed)
    : nic_{&nic},
      real_{nic.pins()},
      shown_{real_},
      bus_stress_{plan.bus_stress},
      first_tick_{plan.first_tick},
      rng_{seed, {}} {
  shown_.time = &time_;
  shown_.deadline = &deadline_;
  shown_.idle = &idle_;
  for (const AxiLitePins& bus : {real_.host_registers, real_.firmware_registers}) {
    *bus.awvalid = *bus.wvalid = *bus.arvalid = 0;  // As AXI asks during a reset.
    // Long pauses here would only slow the commands down.
    for (uint8_t* ready : {bus.bready, bus.rready}) {
      requests_.push_back({ready, nullptr, draw_rhythm(bus_stress_.longest_pause <= 20)});
    }
  }
  add_bus(real_.ring, shown_.ring);
  for (size_t lane = 0; lane < real_.ports.size(); ++lane) {
    add_bus(real_.dma[lane], shown_.dma[lane]);
    const EthernetPins& port = real_.ports[lane];
    requests_.push_back({port.tx_ready, port.link_up, draw_rhythm(bus_stress_.ethernet_out)});
    Beat& beat =
        inlets_.emplace_back(Inlet{.rhythm = draw_rhythm(bus_stress_.ethernet_in)}).from_mac;
    shown_.ports[lane].rx = {beat.data.data(), MaskPin{&beat.keep}, &beat.last, &beat.valid};
    shown_.ports[lane].rx_bad_fcs = &beat.bad_fcs;
  }
}

void StressedNic::add_bus(const AxiPins& bus, AxiPins& shown) {
  *bus.rvalid = *bus.bvalid = 0;
  for (uint8_t* ready : {bus.ar.ready, bus.aw.ready, bus.wready}) {
    requests_.push_back({ready, nullptr, draw_rhythm(true)});
  }
  responses_.push_back({bus.rvalid, bus.rready, draw_rhythm(true)});
  shown.rready = &responses_.back().ready_shown;
  responses_.push_back({bus.bvalid, bus.bready, draw_rhythm(true)});
  shown.bready = &responses_.back().ready_shown;
}

StressedNic::Rhythm StressedNic::draw_rhythm(bool allowed) {
  return {.enabled = allowed && bus_stress_.longest_pause > 0 && rng_.one_in(2)};
}

NicPins StressedNic::pins() { return shown_; }

bool StressedNic::pauses(Rhythm& rhythm) {
  if (!rhythm.enabled) return false;
  if (rhythm.left == 0) {
    rhythm.pausing = !rhythm.pausing;
    rhythm.left = rhythm.pausing ? rng_.scaled(1, bus_stress_.longest_pause)
                                 : rng_.scaled(1, bus_stress_.longest_run);
  }
  --rhythm.left;
  return rhythm.pausing;
}

void StressedNic::hide(uint8_t* pin) {
  if (*pin == 0) return;
  *pin = 0;
  hidden_.push_back(pin);
}

void StressedNic::add_noise(const AxiPins& bus) {
  const uint64_t noise = rng_.next();
  if (*bus.bvalid == 0) *bus.bresp = noise & 3;
  if (*bus.rvalid != 0) return;
  *bus.rresp = noise >> 2 & 3;
  *bus.rlast = noise >> 4 & 1;
  std::fill_n(bus.rdata, bus.bus_bytes, static_cast<uint8_t>(noise >> 8));
}

void StressedNic::feed(Inlet& inlet, const EthernetPins& port) {
  if (inlet.from_mac.valid != 0) inlet.waiting.push_back(inlet.from_mac);
  const bool valid = !inlet.waiting.empty() && !pauses(inlet.rhythm);
  if (!valid && !inlet.was_valid) return;
  inlet.was_valid = valid;

  const uint64_t noise = rng_.next();
  ByteMask keep = ByteMask::low(port.bus_bytes);
  for (uint64_t& part : keep.parts) part &= noise;
  Beat beat{.keep = keep, .last = static_cast<uint8_t>(noise >> 8 & 1)};
  size_t bytes = 0;
  if (valid) {
    beat = inlet.waiting.front();
    inlet.waiting.pop_front();
    bytes = beat.keep.count();
  }
  rng_.fill(std::span{beat.data}.subspan(bytes, port.bus_bytes - bytes));
  std::copy_n(beat.data.data(), port.bus_bytes, port.rx.data);
  port.rx.keep.set(beat.keep);
  *port.rx.last = beat.last;
  *port.rx.valid = valid;
  *port.rx_bad_fcs = valid && beat.last != 0 ? beat.bad_fcs : noise >> 9 & 1;
}

void StressedNic::settle() {
  *real_.time = time_ + first_tick_;
  add_noise(real_.ring);
  for (size_t lane = 0; lane < inlets_.size(); ++lane) {
    add_noise(real_.dma[lane]);
    feed(inlets_[lane], real_.ports[lane]);
  }
  for (Request& request : requests_) {
    // Without a link the NIC drops beats, and the MAC's model would join what is left of frames.
    if (pauses(request.rhythm) && (request.link_up == nullptr || *request.link_up != 0)) {
      hide(request.ready);
    }
  }
  for (Response& response : responses_) {
    if (pauses(response.rhythm) && !response.offered) hide(response.valid);
  }
  nic_->settle();
  for (Response& response : responses_) {
    response.ready_shown = *response.valid & *response.ready;
    response.offered = *response.valid != 0 && *response.ready == 0;
  }
}

bool StressedNic::rise(Time now) {
  const bool passed = nic_->rise(now);
  for (uint8_t* pin : hidden_) *pin = 1;
  hidden_.clear();
  deadline_ = *real_.deadline - first_tick_;
  idle_ = *real_.idle != 0 &&
          std::ranges::all_of(inlets_, [](const Inlet& inlet) { return inlet.waiting.empty(); });
  return passed;
}

}  // namespace mrc::sim::trial
