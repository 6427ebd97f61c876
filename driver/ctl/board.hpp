#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "driver/ctl/meter.hpp"
#include "driver/ctl/node.hpp"
#include "mrc/queue_pair.hpp"
#include "mrc/uart_device.hpp"

namespace mrc::ctl {

/// What a board's commands take.
struct BoardArguments {
  /// Throws Error if they cannot work.
  [[nodiscard]] StreamSettings stream_settings() const;

  std::string address;
  std::optional<std::string> ipv4_address;
  std::vector<std::string> macs;
  std::vector<std::string> next_hops;  ///< MAC or IP addresses, one for each port in use.
  bool foreign = false;                ///< A peer may be another implementation.

  std::string file;
  uint32_t bytes = 0;
  uint32_t offset = 0;
  std::optional<uint32_t> length;  ///< Default: to the buffer's end.
  std::optional<uint32_t> to;      ///< Default: `offset`.
  uint32_t repeat = 1;

  uint32_t mtu = 1024;  ///< The largest whose frames any switch carries.
  uint32_t depth = 32;
  uint32_t wait_ms = 30'000;
  std::optional<uint32_t> rtt_ms;

  std::string peer;       ///< Of a stream.
  StreamSettings stream;  ///< But for what stands above.
  bool only_send = false;
  bool only_receive = false;
  bool detach = false;
  uint32_t interval_ms = 1000;
  std::optional<uint32_t> seconds;

  uint32_t port = 1;
  std::optional<uint32_t> mmd;
  std::optional<uint32_t> phy_register;
  std::optional<uint32_t> value;
};

/// mrcctl's commands for a board. A session has one buffer and one QP. Their key and number are the
/// same on every board, so that two sessions need only each other's address.
class Board {
 public:
  using Show = std::function<void(const Table&)>;

  /// The first two must outlive it. `timeout` is for firmware's answers.
  Board(UartDevice& device, Node& node, std::chrono::nanoseconds timeout)
      : device_{device}, node_{node}, instrument_{device, timeout} {}
  Board(const Board&) = delete;
  Board& operator=(const Board&) = delete;
  /// A detached stream goes on.
  ~Board();

  void configure(const BoardArguments& arguments);
  Table ethernet();

  void make_buffer(const BoardArguments& arguments);
  void load(const BoardArguments& arguments);
  void read(const BoardArguments& arguments);

  void connect(const BoardArguments& arguments);
  /// The last of its messages has an immediate, which ends the peer's wait().
  Table write(const BoardArguments& arguments);
  Table wait(const BoardArguments& arguments);

  /// Configures the board first, if the arguments have its address.
  void stream(const BoardArguments& arguments, const Show& show,
              const std::function<bool()>& interrupted);
  void meter(const Show& show) { meter_.show_totals(show); }
  /// Writes a register, reads one, or reads all those of clause 22.
  Table phy(const BoardArguments& arguments);

 private:
  static constexpr uint32_t kNumber = 0x100;
  /// The peer's `write`s that may be ahead of wait(). One more would fail the connection.
  static constexpr uint32_t kReceives = 32;

  struct Peer {
    Peer(ProtectionDomain& domain, uint32_t send_depth);

    uint32_t depth;
    CompletionQueue send_cq;
    CompletionQueue receive_cq;
    QueuePair qp;
  };

  void wait_for_link(uint32_t wait_ms);
  ProtectionDomain& domain();
  MemoryRegion& region();
  Peer& peer();
  /// The length of the part of the buffer that is named.
  uint32_t length_of(const BoardArguments& arguments);
  Completion next_completion(CompletionQueue& cq, uint32_t wait_ms, const char* awaited);

  UartDevice& device_;
  Node& node_;
  Instrument instrument_;
  Meter meter_{instrument_, node_.nic()};
  bool configured_ = false;
  std::optional<ProtectionDomain> domain_;
  std::vector<std::byte> buffer_;
  std::optional<MemoryRegion> region_;
  std::unique_ptr<Peer> peer_;
  std::unique_ptr<Stream> detached_;
};

}  // namespace mrc::ctl
