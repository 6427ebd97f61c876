#include "bench/latency_benchmark.hpp"

#include <stdexcept>

#include "sim/run/run.hpp"
#include "sim/wire/codec.hpp"

namespace mrc::sim {

// With no host or link latency, less the time that the write and its ACK take to cross each link.
// The bus models' own cycle a transfer stays in.
double own_cycles() {
  constexpr Time kLinksEachWay = 4;
  const Scenario scenario =
      parse_scenario("", {"traffic.src=0", "traffic.dst=5", "traffic.size=2", "host.dma_latency=0",
                          "fabric.link_latency=0", "fabric.switch_latency=0"});
  Time write_time = 0;
  Time ack_time = 0;
  const auto time_frames = [&](const TappedFrame& frame) {
    const wire::Opcode opcode = wire::decode(frame.bytes).bth.opcode;
    const Time time = wire_time(frame.bytes.size(), scenario.profile.port_mbps);
    if (wire::is_write(opcode)) write_time = time;
    if (opcode == wire::Opcode::kAck) ack_time = time;
    return true;
  };
  const Result result = run_scenario(scenario, {.tap = time_frames});
  if (!result.succeeded()) throw std::runtime_error{summarize(scenario, result)};
  return static_cast<double>(result.completion - kLinksEachWay * (write_time + ack_time)) /
         static_cast<double>(scenario.profile.cycle());
}

}  // namespace mrc::sim
