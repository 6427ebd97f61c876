#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <random>
#include <vector>

#include "sim/card/mac_model.hpp"
#include "sim/nic/bus/pcie_link.hpp"
#include "sim/nic/host_memory.hpp"

namespace mrc::sim {

struct CardAddressPins {
  uint64_t* address;
  uint8_t *id, *length, *size, *burst, *lock, *cache, *valid, *ready;
};

struct CardDmaPins {
  CardAddressPins ar, aw;
  uint32_t *rdata, *wdata;
  uint64_t* wstrb;
  uint8_t *rid, *rresp, *rlast, *rvalid, *rready;
  uint8_t *wlast, *wvalid, *wready;
  uint8_t *bid, *bresp, *bvalid, *bready;
};

/// What the two halves of a bridge share.
struct BridgeState {
  /// Whether a channel pauses in this cycle.
  bool stalls() { return stall_percent != 0 && random() % 100 < stall_percent; }

  PcieLink link;
  Violations violations{};
  std::minstd_rand random{1};
  uint32_t stall_percent = 0;
  /// No read data passes a register write that the card has not answered.
  bool writing_register = false;
};

/// A PCIe bridge's AXI4 slave, which checks its master. Writes are posted. The data of reads with
/// different IDs comes in any order, and interleaved.
class BridgeMemory {
 public:
  BridgeMemory(const CardDmaPins& pins, BridgeState& state, HostMemory& memory)
      : pins_{pins}, state_{&state}, memory_{&memory} {}

  void sample(Time now);
  void drive(Time now);
  /// Forgets every burst but the writes that are already on the link.
  void reset();

  [[nodiscard]] uint32_t reads_outstanding() const { return reads_outstanding_; }
  /// The card has been given every answer that it is owed.
  [[nodiscard]] bool answered() const {
    return reads_outstanding_ == 0 && writes_.empty() && beats_.empty() && answers_.empty();
  }

  bool withhold_read_data = false;
  uint32_t most_reads_outstanding = 0;
  uint64_t bursts = 0;

 private:
  struct Burst {
    uint64_t address;
    size_t beats;
    uint8_t id;
    bool operator==(const Burst&) const = default;
  };
  struct Beat {
    CardBeat data;
    uint64_t strobes;
    bool last;
    bool operator==(const Beat&) const = default;
  };
  struct Read {
    std::vector<uint8_t> data;
    bool okay;
    PcieLink::ReadData arrives;
    size_t given = 0;
  };
  struct Answer {
    uint8_t id;
    Time due;
  };
  struct PostedBeat {
    uint64_t address;
    Beat beat;
    Time lands;
  };

  std::optional<Burst> sample_address(const CardAddressPins& pins, std::optional<Burst>& refused);
  template <typename Offer>
  std::optional<Offer> handshake(std::optional<Offer> offer, bool ready,
                                 std::optional<Offer>& refused);
  void begin_read(const Burst& burst, Time now);
  void post_write(Time now);
  void drive_read_data(Time now);

  CardDmaPins pins_;
  BridgeState* state_;
  HostMemory* memory_;

  std::optional<Burst> refused_read_, refused_write_;
  std::optional<Beat> refused_beat_;
  std::array<std::deque<Read>, 16> reads_;  // By ID.
  uint32_t reads_outstanding_ = 0;
  std::deque<Burst> writes_;
  std::deque<Beat> beats_;
  std::deque<PostedBeat> posted_;
  std::deque<Answer> answers_;
  bool data_held_ = false, answer_held_ = false;
};

}  // namespace mrc::sim
