// Two NICs cabled back to back, once on the plain harness and once in SystemC.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <systemc>
#include <tuple>
#include <utility>
#include <vector>

#include "mrc/systemc/tlm_device.hpp"
#include "sim/host/host.hpp"
#include "sim/nic/simulated_nic.hpp"
#include "sim/run/part_settings.hpp"

namespace mrc::systemc {

using sim::Time;

inline constexpr Time kCableLatency = 700 * sim::kNanosecond;

/// What can be seen of one NIC from outside.
struct Record {
  /// Each frame's last bit and bytes, by port.
  std::map<uint32_t, std::vector<std::pair<Time, std::vector<uint8_t>>>> frames;
  /// The time, address and length of every write to memory, and so of every completion.
  std::vector<std::tuple<Time, uint64_t, uint64_t>> writes;
  int full_frames = 0;

  /// Returns whether the cable delivers it. The third full one is lost, to cover recovery.
  bool add_frame(uint32_t port, Time last_bit, std::vector<uint8_t> bytes) {
    const bool lost = bytes.size() > 4096 && ++full_frames == 3;
    frames[port].emplace_back(last_bit, std::move(bytes));
    return !lost;
  }
};

class Bench {
 public:
  virtual ~Bench() = default;
  virtual Device& device(size_t host) = 0;
  [[nodiscard]] virtual Time now() const = 0;
  virtual void sleep(Time duration) = 0;

  std::array<Record, 2> records;
};

class PlainBench final : public Bench {
 public:
  explicit PlainBench(const sim::Scenario& scenario) {
    for (uint32_t host = 0; host < 2; ++host) {
      sides_[host] = std::make_unique<Side>(*this, scenario, host);
    }
  }

  Device& device(size_t host) override { return sides_[host]->host; }
  [[nodiscard]] Time now() const override { return now_; }
  void sleep(Time duration) override {
    for (const Time limit = now_ + duration; advance(limit);) {
    }
  }

 private:
  struct Side final : sim::Cables {
    Side(PlainBench& bench, const sim::Scenario& scenario, uint32_t index)
        : record{bench.records[index]},
          rate{scenario.profile.port_mbps},
          host{sim::host_settings(scenario), sim::rtl_nic(scenario, index), *this,
               [&bench](Time limit) { return bench.advance(limit); }} {
      host.nic().observe_dma([this](const sim::DmaBurst& burst) {
        if (!burst.is_write) return;
        record.writes.emplace_back(host.nic().now(), burst.address, burst.bytes);
      });
      host.nic().start(0);
    }

    [[nodiscard]] uint32_t mbps(uint32_t /*port*/, Time /*now*/) const override { return rate; }
    void sent(uint32_t port, sim::Frame frame, Time /*now*/, Time last_bit) override {
      if (!record.add_frame(port, last_bit, frame.bytes)) return;
      leaving.emplace_back(port, sim::Arrival{last_bit + kCableLatency, std::move(frame)});
    }
    void receiving(uint32_t /*port*/, const sim::Arrival& /*arrival*/, Time /*now*/) override {}

    Record& record;
    uint32_t rate;
    std::vector<std::pair<uint32_t, sim::Arrival>> leaving;
    sim::Host host;
  };

  sim::SimulatedNic& nic(size_t host) { return sides_[host]->host.nic(); }

  bool advance(Time limit) {
    const Time next = std::min(nic(0).next_event(), nic(1).next_event());
    now_ = std::min(next, limit);
    for (size_t host = 0; host < 2; ++host) nic(host).run_until(now_);
    for (size_t host = 0; host < 2; ++host) {
      for (auto& [port, arrival] : std::exchange(sides_[host]->leaving, {})) {
        nic(1 - host).receive(port, std::move(arrival));
      }
    }
    return next <= limit;
  }

  std::array<std::unique_ptr<Side>, 2> sides_;
  Time now_ = 0;
};

inline Time picoseconds(const sc_core::sc_time& time) {
  return std::llround(time.to_seconds() * sim::kSecond);
}
inline sc_core::sc_time sc_time_of(Time time) {
  return {static_cast<double>(time), sc_core::SC_PS};
}

/// Passes on the transactions that `allow` returns true for. The others get an error response.
struct Relay final : sc_core::sc_module {
  explicit Relay(const sc_core::sc_module_name& name) : sc_module{name} {
    in.register_b_transport(this, &Relay::transport);
  }

  void transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
    if (allow(payload, delay)) return out->b_transport(payload, delay);
    payload.set_response_status(tlm::TLM_GENERIC_ERROR_RESPONSE);
  }

  tlm_utils::simple_target_socket<Relay> in{"in"};
  tlm_utils::simple_initiator_socket<Relay> out{"out"};
  std::function<bool(const tlm::tlm_generic_payload&, sc_core::sc_time& delay)> allow;
};

class SystemcBench final : public Bench {
 public:
  struct Side final : sc_core::sc_module {
    Side(const sc_core::sc_module_name& name, const sim::Profile& profile, Record& record)
        : sc_module{name},
          nic{"nic", {.profile = std::string{profile.name}}},
          device{"device", {.dma_address_bits = profile.dma_address_bits}},
          cables{"cables", profile.ports} {
      device.registers.bind(nic.registers);
      device.interrupt.bind(interrupt);
      nic.interrupt.bind(interrupt);
      nic.ports[0].link_up.bind(first_link);
      nic.dma.bind(bus.in);
      bus.out.bind(device.memory);
      bus.allow = [this, &record](const tlm::tlm_generic_payload& payload, sc_core::sc_time&) {
        if (payload.is_write()) {
          record.writes.emplace_back(picoseconds(sc_core::sc_time_stamp()), payload.get_address(),
                                     payload.get_data_length());
        }
        return !allow_dma || allow_dma(payload);
      };
      for (uint32_t port = 0; port < profile.ports; ++port) {
        nic.ports[port].tx.bind(cables[port].in);
        cables[port].allow = [port, &record](const tlm::tlm_generic_payload& payload,
                                             sc_core::sc_time& delay) {
          const Time last_bit = picoseconds(sc_core::sc_time_stamp() + delay);
          const uint8_t* data = payload.get_data_ptr();
          delay += sc_time_of(kCableLatency);
          return record.add_frame(port, last_bit, {data, data + payload.get_data_length()});
        };
      }
    }

    NicModule nic;
    TlmDevice device;
    Relay bus{"bus"};
    sc_core::sc_vector<Relay> cables;
    sc_core::sc_signal<bool> interrupt{"interrupt"};
    sc_core::sc_signal<bool> first_link{"first_link", true};
    std::function<bool(const tlm::tlm_generic_payload&)> allow_dma;
  };

  explicit SystemcBench(const sim::Profile& profile)
      : sides{{{"side0", profile, records[0]}, {"side1", profile, records[1]}}} {
    for (size_t host = 0; host < 2; ++host) {
      for (uint32_t port = 0; port < profile.ports; ++port) {
        sides[host].cables[port].out.bind(sides[1 - host].nic.ports[port].rx);
      }
    }
  }

  Device& device(size_t host) override { return sides[host].device; }
  [[nodiscard]] Time now() const override { return picoseconds(sc_core::sc_time_stamp()); }
  void sleep(Time duration) override { sc_core::wait(sc_time_of(duration)); }

  /// Runs `body` in a thread, and the simulation until nothing is left to happen.
  static void run(const std::function<void()>& body) {
    sc_core::sc_spawn_options options;
    options.set_stack_size(1 << 20);
    bool finished = false;
    sc_core::sc_spawn(
        [&] {
          body();
          finished = true;
        },
        nullptr, &options);
    sc_core::sc_start();
    EXPECT_TRUE(finished);
  }

  std::array<Side, 2> sides;
};

}  // namespace mrc::systemc
