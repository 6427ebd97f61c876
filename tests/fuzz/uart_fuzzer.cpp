// What the driver hears from a board, in pieces. Each has a byte of form and two of length. An odd
// form makes it the contents of an intact reply to the latest request, and an even one raw bytes.
#include <array>

#include "mrc/error.hpp"
#include "mrc/uart_device.hpp"
#include "tests/fuzz/harness.hpp"

namespace mrc::fuzz {
namespace {

using std::chrono::nanoseconds;

std::optional<Bytes> last_frame(ByteView bytes) {
  BoardFrameDecoder decoder;
  std::optional<Bytes> frame;
  for (const std::uint8_t byte : bytes) frame = decoder.take(byte);
  return frame;
}

class Line final : public ByteStream {
 public:
  explicit Line(ByteView input) : reader_{input} {}

  void write(std::span<const uint8_t> bytes) override {
    request_ = last_frame(bytes).value_or(Bytes{});
    require(request_.size() >= 2, "a request is an intact frame");
  }

  size_t read(std::span<uint8_t> bytes, nanoseconds timeout) override {
    if (arriving_.done() && !reader_.done()) next_piece();
    const ByteView taken = arriving_.take(bytes.size());
    std::ranges::copy(taken, bytes.begin());
    now_ += taken.empty() ? timeout : nanoseconds{10'000};
    return taken.size();
  }

  [[nodiscard]] nanoseconds now() const override { return now_; }

 private:
  void next_piece() {
    const bool intact = reader_.number(1) % 2 != 0;
    const ByteView contents = reader_.take(reader_.number(2));
    piece_.assign(contents.begin(), contents.end());
    if (intact) {
      Bytes reply{request_[0], request_[1]};
      std::ranges::copy(contents, std::back_inserter(reply));
      piece_ = encode_board_frame(reply);
      const bool fits = contents.size() <= BoardLink::kMaxRead + 1;
      require(last_frame(piece_) == (fits ? std::optional{reply} : std::nullopt),
              "a frame comes back as it went, unless it is too long");
    }
    arriving_ = Reader{piece_};
  }

  Reader reader_;
  Reader arriving_{{}};
  Bytes piece_, request_;
  nanoseconds now_{};
};

void use(UartDevice& device) {
  std::array<std::byte, 40> small{};
  std::array<std::byte, 100> large{};
  const uint64_t first = device.map(small);
  const uint64_t second = device.map(large);
  require(second + large.size() <= device.memory_bytes() && first + small.size() <= second,
          "mappings are apart, and inside the board's memory");
  device.copy_from_device(first, small);
  device.write_register(layout::kDeviceInterruptEnableAddr, 1);
  device.wait_for_interrupt(std::chrono::milliseconds{1});
  device.reset();
}

}  // namespace

bool run(ByteView input) {
  Line line{input};
  try {
    UartDevice device{line, {.tries = 3}};
    use(device);
    return true;
  } catch (const Error& error) {
    require(*error.what() != 0, "a failure gives its cause");
    return false;
  }
}

std::vector<Bytes> seeds() {
  Bytes session;
  for (const Bytes& data : {Bytes{1, 0, 1, 0}, Bytes(4), Bytes{}, Bytes{}, Bytes(40, 0x7E), Bytes{},
                            Bytes{1, 0, 0, 0}, Bytes{}}) {
    append(session, 1, 1);
    append(session, static_cast<std::uint32_t>(data.size() + 1), 2);
    std::ranges::copy(data, std::back_inserter(session));
    append(session, 0, 1);
  }
  Bytes after_noise{0, 3, 0, 0x7D, 0x7E, 0x55};
  std::ranges::copy(session, std::back_inserter(after_noise));
  return {session, after_noise};
}

}  // namespace mrc::fuzz
