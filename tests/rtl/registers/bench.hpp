// Plays the masters of both register ports, and records what the engines are told.
#pragma once

#include <Vregisters_bench.h>

#include <array>

#include "tests/support/engine_bench.hpp"

namespace mrc::test::registers {

// As in the wrapper.
inline constexpr std::uint32_t kLanes = 2;
inline constexpr std::uint32_t kCqs = 64;
inline constexpr std::uint32_t kKeys = 256;
inline constexpr std::uint32_t kPoolEvs = 128;

inline constexpr std::size_t kHost = 0, kFirmware = 1;
inline constexpr std::uint32_t kOkay = 0, kSlaveError = 2;

struct Answer {
  std::uint32_t response = kOkay, data = 0;
  bool operator==(const Answer&) const = default;
};

struct TableWrite {
  std::uint32_t table = 0, index = 0, word = 0, data = 0;
  bool clear = false;
  bool operator==(const TableWrite&) const = default;
};

struct Doorbell {
  enum Kind : std::uint8_t { kSend, kReceive, kConsumer, kArm };
  Kind kind{};
  std::uint32_t queue = 0, value = 0;
  bool flag =
      false;  // Of a QP, that the value is new. Of an arming, that it is for solicited ones.
  bool operator==(const Doorbell&) const = default;
};

/// A cycle in which a queue's state is loaded.
struct Load {
  std::uint32_t cycle = 0, step = 0, index = 0;
  bool send = false, receive = false, cq = false;
};

/// Each of its five channels stalls by itself.
struct Master {
  Source<std::uint32_t> write_addresses, write_data, read_addresses;
  std::array<Stall, 5> stalls;
  std::uint32_t unanswered = 0;
  Values write_responses;
  std::vector<Answer> read_answers;
};

class Bench final : public RtlBench<Vregisters_bench> {
 public:
  explicit Bench(const Stimulus& stimulus = {}) : RtlBench{stimulus} {
    rtl().room_i = rtl().drained_i = 1;
    rtl().time_i = rtl().link_up_i = rtl().unread_rings_i = rtl().hardware_event_i = 0;
    rtl().events_i = rtl().port_events_i = 0;
    rtl().ingress_no_qp_i = rtl().ingress_reserved_code_i = 0;
    reset();
  }

  using RtlBench::reset;
  using RtlBench::rtl;

  /// Waits out the clearing of the tables, and forgets it.
  void boot() {
    settle();
    table_writes.clear();
  }

  void post_write(std::size_t port, std::uint32_t address, std::uint32_t data) {
    masters.at(port).write_addresses.push(address);
    masters.at(port).write_data.push(data);
    ++masters.at(port).unanswered;
  }

  void post_read(std::size_t port, std::uint32_t address) {
    masters.at(port).read_addresses.push(address);
    ++masters.at(port).unanswered;
  }

  void await_answers() {
    wait_until([this] { return masters[kHost].unanswered + masters[kFirmware].unanswered == 0; });
  }

  /// Then waits for the registered flags, as mrc_nic does before it says that it is idle.
  void settle() {
    await_answers();
    wait_until([this] { return rtl().idle_o != 0; });
    wait(6);
  }

  std::uint32_t write(std::uint32_t address, std::uint32_t data, std::size_t port = kFirmware) {
    post_write(port, address, data);
    await_answers();
    wait(4);
    return only(std::exchange(masters.at(port).write_responses, {}));
  }

  Answer answer_to_read(std::uint32_t address, std::size_t port) {
    post_read(port, address);
    await_answers();
    return only(std::exchange(masters.at(port).read_answers, {}));
  }

  std::uint32_t read(std::uint32_t address) { return answer_to_read(address, kFirmware).data; }

  std::uint32_t setting(std::uint32_t address) {
    rtl().setting_address_i = address;
    wait(1);
    return rtl().setting_o;
  }

  bool interrupts(std::size_t port) {
    wait(4);
    return rtl().interrupt_o[port] != 0;
  }

  std::array<Master, 2> masters;
  std::vector<TableWrite> table_writes;
  std::vector<Doorbell> doorbells;
  std::vector<Load> loads;
  Values held_cycles;
  std::uint32_t interrupt_cycles = 0;
  std::uint32_t hardware_events_taken = 0;
  std::function<void()> each_cycle = [] {};

 private:
  void drive() override {
    each_cycle();
    for (std::size_t port = 0; port < masters.size(); ++port) {
      Master& master = masters.at(port);
      const auto offer = [&](Source<std::uint32_t>& source, Stall& stall, CData& valid,
                             IData& word) {
        valid = source.offer(stalls(stall));
        word = valid != 0 ? source.front() : random(0, ~0U);
      };
      offer(master.write_addresses, master.stalls[0], rtl().awvalid_i[port], rtl().awaddr_i[port]);
      offer(master.write_data, master.stalls[1], rtl().wvalid_i[port], rtl().wdata_i[port]);
      offer(master.read_addresses, master.stalls[2], rtl().arvalid_i[port], rtl().araddr_i[port]);
      rtl().bready_i[port] = !stalls(master.stalls[3]);
      rtl().rready_i[port] = !stalls(master.stalls[4]);
    }
  }

  void sample_port(std::size_t port) {
    Master& master = masters.at(port);
    const auto& pins = rtl();
    const bool answers = pins.bvalid_o[port] != 0 || pins.rvalid_o[port] != 0;
    const bool holds =
        pins.awready_o[port] == 0 || pins.wready_o[port] == 0 || pins.arready_o[port] == 0;
    require(master.unanswered != 0 || !(answers || holds), "a port is empty between accesses");
    require(pins.idle_o == 0 || !(answers || holds), "it is not idle during an access");

    master.write_addresses.advance(pins.awready_o[port] != 0);
    master.write_data.advance(pins.wready_o[port] != 0);
    master.read_addresses.advance(pins.arready_o[port] != 0);
    if (pins.bvalid_o[port] != 0 && pins.bready_i[port] != 0) {
      master.write_responses.push_back(pins.bresp_o[port]);
      --master.unanswered;
    }
    if (pins.rvalid_o[port] != 0 && pins.rready_i[port] != 0) {
      master.read_answers.push_back({pins.rresp_o[port], pins.rdata_o[port]});
      --master.unanswered;
    }
    interrupt_cycles += pins.interrupt_o[port];
  }

  void sample() override {
    sample_port(kHost);
    sample_port(kFirmware);
    const auto& pins = rtl();
    for (std::uint32_t i = 0; i < 6; ++i) {
      if (pins.table_valid_o[i] == 0) continue;
      const bool clear = pins.table_clear_o[i] != 0;
      table_writes.push_back({i, pins.table_index_o[i], clear ? 0 : pins.table_word_o[i],
                              pins.table_data_o[i], clear});
    }
    for (const auto kind :
         {Doorbell::kSend, Doorbell::kReceive, Doorbell::kConsumer, Doorbell::kArm}) {
      if (pins.doorbell_valid_o[kind] == 0) continue;
      require(pins.idle_o == 0 || kind == Doorbell::kConsumer, "it is not idle while it rings");
      doorbells.push_back({kind, pins.doorbell_queue_o[kind], pins.doorbell_value_o[kind],
                           pins.doorbell_flag_o[kind] != 0});
    }
    const Load load{cycle(),
                    pins.step_o,
                    pins.init_index_o,
                    pins.init_send_o != 0,
                    pins.init_receive_o != 0,
                    pins.init_cq_o != 0};
    if (load.send || load.receive || load.cq) loads.push_back(load);
    if (pins.hold_o != 0) held_cycles.push_back(cycle());
    hardware_events_taken += pins.hardware_event_taken_o;
  }
};

}  // namespace mrc::test::registers
