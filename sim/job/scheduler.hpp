#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <queue>
#include <vector>

#include "sim/job/program.hpp"

namespace mrc::sim {

/// Says which of a program's operations may start. It knows nothing of time. Of those that are
/// ready for one stream, the earliest in the program goes first.
class Scheduler {
 public:
  enum class Collectives : uint8_t {
    kWhenReady,    ///< They need no stream.
    kWhenAllowed,  ///< Each also waits for allow().
  };

  Scheduler(const Program& program, Collectives collectives);

  /// Begins an iteration. The last one must be done.
  void begin();
  /// Takes an operation, which has then started.
  std::optional<uint32_t> next();
  void finish(uint32_t operation);
  void allow(uint32_t collective) { satisfy(collective); }

  [[nodiscard]] bool done() const { return unfinished_ == 0; }
  [[nodiscard]] bool started(uint32_t operation) const { return waits_[operation] >= kStarted; }
  [[nodiscard]] bool finished(uint32_t operation) const { return waits_[operation] == kFinished; }

 private:
  static constexpr uint32_t kStarted = ~uint32_t{1};
  static constexpr uint32_t kFinished = ~uint32_t{0};

  template <typename Item>
  using LeastFirst = std::priority_queue<Item, std::vector<Item>, std::greater<>>;

  struct Stream {
    /// Those that would hold the stream come after those that only pass through.
    LeastFirst<std::pair<bool, uint32_t>> ready;
    bool held = false;
    bool listed = false;
  };

  [[nodiscard]] uint16_t stream_of(uint32_t operation) const;
  [[nodiscard]] bool holds_stream(uint32_t operation) const;
  void satisfy(uint32_t operation);
  void make_ready(uint32_t operation);
  void list(uint16_t stream);

  const Program* program_;
  Collectives collectives_;
  std::vector<uint32_t> waits_;  // What each operation still waits for, or its later state.
  std::vector<Stream> streams_;
  LeastFirst<uint16_t> listed_;  // Streams that may have something to start.
  size_t unfinished_ = 0;
};

}  // namespace mrc::sim
