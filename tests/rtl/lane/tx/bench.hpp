// A transmit lane with all that surrounds it: transport, route lookup, host memory and MAC.
// A broken rule of any interface throws std::logic_error.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "tests/rtl/lane/tx/job.hpp"

namespace mrc::test::lane_tx {

using Cycle = std::int64_t;

struct Network {
  wire::Ethernet eth;
  wire::IpAddress address{};  ///< Its last four bytes are also the IPv4 address.
  wire::IpAddress outer_source{};
  std::uint16_t udp_port = wire::kDefaultUdpPort;
  std::uint8_t hop_limit = 64;
  wire::CodePoints dscp;
};

/// These may be changed between cycles.
struct Conditions {
  std::uint16_t time = 0;
  bool link_up = true;
  double stall = 0;                 ///< The chance of a pause at each handshake but the MAC's.
  double mac_stall = 0;             ///< The same for the MAC.
  double wire_bytes_per_cycle = 0;  ///< Paces the MAC, with FCS, preamble and gap; 0 for no limit.
  Cycle dma_latency = 1;
  Cycle fragment_delay = 0;
  Cycle route_latency = 4;
  Cycle route_spacing = 3;
  double read_stall = 0;  ///< The chance of a further pause in read data.

  /// Choose a packet on almost_empty_o, rather than strain the promise of room_o.
  bool wait_for_almost_empty = false;
  Cycle choice_spacing = 1;
  Cycle choice_to_packet = 0;
};

struct Frame {
  wire::Bytes bytes;
  Cycle start = 0;
};

/// When a job passed each interface; -1 if it has not.
struct Timeline {
  Cycle offered = -1;
  Cycle first_fragment = -1;
  Cycle first_read = -1;
  Cycle last_data = -1;
  Cycle routed = -1;
  Cycle reported = -1;
};

struct Record {
  std::deque<Job> jobs;
  std::deque<Timeline> timelines;
  std::vector<std::size_t> route_order;  ///< Job numbers.
  std::vector<Frame> frames;
  std::size_t reports = 0;  ///< Each was checked against its job.
  std::size_t sent_events = 0;
  std::size_t link_down_events = 0;
  Cycle longest_data_wait = 0;  ///< The longest that rready kept a beat waiting.
  Cycle now = 0;
  std::size_t control_backlog = 0;
  bool idle = true, room = true, almost_empty = true, quiet = true, mid_frame = false;
};

class Bench {
 public:
  /// `bytes` is the lane's width: 4, 64 or 128.
  static std::unique_ptr<Bench> make(std::size_t bytes, std::uint64_t seed);
  virtual ~Bench() = default;

  virtual void configure(const Network& network) = 0;
  /// Returns the job's number.
  virtual std::size_t send(const Job& job) = 0;
  virtual void tick() = 0;

  void run(Cycle cycles);
  /// A deadlock throws; it does not hang.
  void run_until(const std::function<bool()>& done);
  /// Runs until every job has been handed over and the lane says that it is idle.
  void drain();

  Conditions conditions;
  Record record;

 protected:
  [[nodiscard]] virtual bool inputs_pending() const = 0;
};

}  // namespace mrc::test::lane_tx
