#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "driver/ctl/instrument.hpp"
#include "mrc/queue_pair.hpp"

namespace mrc::ctl {

/// What one end of a stream tells the other. Two boards that keep the defaults need say nothing.
struct StreamEnd {
  uint32_t qp = 0x101;
  uint32_t psn = 0;  ///< Of the first packet that it sends.
  uint32_t key = 0x101;
  uint64_t address = 0;  ///< Of its region's first byte, where the pattern starts.
  uint64_t bytes = layout::instrument::kPatternBytes;
};

struct StreamSettings {
  IpAddress peer_address{};
  StreamEnd own;
  StreamEnd peer;
  bool send = true;
  bool receive = true;  ///< Only decides what is waited for: whatever arrives is checked.

  uint32_t mtu = 1024;
  uint32_t message_bytes = 65536;
  std::optional<uint32_t> depth;  ///< A power of two. Default: by the size of a message.
  std::optional<uint64_t> bytes;  ///< Each way. Sending rounds it up to whole messages.
  std::optional<uint32_t> plant;  ///< The offset of a wrong byte to send first.
  std::optional<std::chrono::nanoseconds> round_trip;        ///< Of a slow peer.
  std::chrono::nanoseconds wait = std::chrono::seconds{30};  ///< For a silent peer.

  /// Throws Error for settings that cannot work.
  void check() const;
  [[nodiscard]] uint64_t messages() const;
};

/// What a stream's failure means, and what to try.
std::string advice_on(CompletionStatus status);
/// For a peer such as a simulated NIC, whose round trips are too long and uneven to steer by.
void expect_slow_peer(Connection& connection, std::chrono::nanoseconds round_trip);

/// A connection between the board's pattern region and a peer, which firmware keeps busy.
class Stream {
 public:
  /// Connects and starts. Its arguments must outlive it, but for the settings.
  Stream(Instrument& instrument, ProtectionDomain& domain, const StreamSettings& settings);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  /// Leaves it running for good. The Nic is of no more use.
  void detach();

 private:
  void connect(const StreamSettings& settings);
  void plant(const StreamSettings& settings);
  void start_firmware(const StreamSettings& settings);
  void post_first_lap(const StreamSettings& settings);
  void stop_firmware() noexcept;

  Instrument& instrument_;
  Nic& nic_;
  uint32_t depth_;
  /// Keeps the rings off the memory that a later program would take for its events.
  DmaMapping spare_;
  MemoryRegion region_;
  CompletionQueue send_cq_;
  CompletionQueue receive_cq_;
  QueuePair qp_;
  bool detached_ = false;
};

}  // namespace mrc::ctl
