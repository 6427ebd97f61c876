#pragma once

#include <array>
#include <chrono>
#include <functional>
#include <memory>
#include <vector>

#include "mrc/byte_stream.hpp"
#include "sim/board/cable.hpp"
#include "sim/board/clocked_board.hpp"

namespace mrc::sim {

/// Two whole board designs, each port cabled to the other's, on four unrelated clocks.
class BoardPair {
 public:
  explicit BoardPair(uint32_t ports);
  BoardPair(const BoardPair&) = delete;
  BoardPair& operator=(const BoardPair&) = delete;

  [[nodiscard]] std::chrono::nanoseconds now() const;
  void run_for(std::chrono::nanoseconds time);

  /// The board's UART. Time passes while a read waits.
  ByteStream& stream(uint32_t board) { return boards_.at(board)->stream; }
  UartLine& uart(uint32_t board) { return boards_.at(board)->uart; }
  [[nodiscard]] uint8_t leds(uint32_t board) const { return *boards_.at(board)->model->pins.leds; }
  /// The direction that leaves this board.
  Cable& cable_from(uint32_t board, uint32_t port) { return boards_.at(board)->cables.at(port); }

  MdioPhy& phy(uint32_t board, uint32_t port) { return boards_.at(board)->phys.at(port); }

  void set_plugged(uint32_t port, bool plugged);
  void press_reset(uint32_t board);

  /// Called as each frame's last byte leaves a board.
  std::function<void(uint32_t board, uint32_t port, std::span<const uint8_t> frame)> on_frame;

 private:
  class Stream final : public ByteStream {
   public:
    Stream(BoardPair& pair, UartLine& line) : pair_{pair}, line_{line} {}
    void write(std::span<const uint8_t> bytes) override;
    size_t read(std::span<uint8_t> bytes, std::chrono::nanoseconds timeout) override;
    [[nodiscard]] std::chrono::nanoseconds now() const override { return pair_.now(); }

   private:
    BoardPair& pair_;
    UartLine& line_;
  };

  struct Board : ClockedBoard {
    Board(BoardPair& pair, uint32_t ports, uint32_t number)
        : ClockedBoard{ports, number}, stream{pair, uart} {}

    Stream stream;
    std::vector<Cable> cables;
  };

  void step();
  void step_transmit(uint32_t number);

  std::array<std::unique_ptr<Board>, 2> boards_;
  uint64_t time_fs_ = 0;
};

}  // namespace mrc::sim
