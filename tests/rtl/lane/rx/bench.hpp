// Surrounds a receive lane with a wire, a transport and a memory. A broken bus rule or a deadlock
// throws, which fails the test.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <ostream>

#include "tests/rtl/lane/rx/frames.hpp"

namespace mrc::test {

/// The parameters with which CMakeLists.txt builds each lane.
struct Profile {
  std::size_t bytes;
  std::size_t address_width;
  std::size_t buffer_bytes;
  std::size_t in_flight;    ///< The places that one QP can take.
  std::size_t queue_depth;  ///< The requests of 1 KiB that can wait, held or not.

  friend std::ostream& operator<<(std::ostream& out, const Profile& profile) {
    return out << profile.bytes << "_bytes";
  }
};

inline constexpr std::array kProfiles{Profile{4, 32, 16384, 16, 2}, Profile{64, 48, 32768, 96, 288},
                                      Profile{128, 48, 65536, 96, 312}};

enum class Outcome : std::uint8_t {
  kDelivered,
  kBadFcs,
  kNotOurs,
  kMalformed,
  kBadIcrc,
  kOverflow
};

struct Descriptor {
  Address source;
  std::uint16_t flow_label, source_port, udp_length, payload_length, arrival;
  bool congested, trimmed, last_hop, held;
  std::array<std::uint8_t, 12> bth;
  std::array<std::uint8_t, 36> body;
};

struct Commit {
  bool error;
  Bytes placed;  ///< What memory had acknowledged at the packet's address, when it was committed.
};

/// The cycle on which each thing last happened.
struct Timeline {
  std::uint64_t last_beat, descriptor, verdict, address, data, response, commit;
};

class Bench {
 public:
  static constexpr std::size_t kMemoryBytes = 4 << 20;

  explicit Bench(const Profile& profile);
  ~Bench();

  void configure(const Network& network);
  void send(Bytes frame, bool bad_fcs = false);
  void run(std::size_t cycles);
  /// Runs until every frame has been sent and checked, whatever the lane still holds.
  void finish_sending();
  /// Runs until every frame has been sent and the lane says that it is idle.
  void drain();
  /// Sends one frame by itself.
  Outcome outcome_of(Bytes frame, bool bad_fcs = false);

  Random random{1};

  // The percentage of cycles on which each neighbour stalls.
  struct Stalls {
    unsigned wire, packet, verdict, address, data, response, commit;
  } stalls{};
  std::size_t cycles_between_frames = 0;
  std::size_t response_latency = 0;
  bool nack_room = true;
  bool address_waits_for_data = false;
  bool data_waits_for_address = false;

  /// Gives the offset in memory of each held packet, or nothing to discard it. By default packets
  /// follow one another, a few random bytes apart.
  std::function<std::optional<std::size_t>(const Descriptor&)> place;
  /// Gives BRESP for a burst at an offset in memory.
  std::function<std::uint8_t(std::size_t)> respond = [](std::size_t) { return 0; };

  std::vector<Outcome> outcomes;  ///< One for each frame.
  std::vector<Descriptor> descriptors;
  std::vector<Commit> commits;
  std::size_t bytes_written = 0;
  std::size_t most_bursts_in_flight = 0;
  std::uint64_t now = 0;
  Timeline timeline{};

 private:
  struct Lane;
  template <typename Model>
  struct LaneOf;

  std::size_t next_offset_ = 0;
  std::unique_ptr<Lane> lane_;
};

}  // namespace mrc::test
