// mrcboards: two simulated boards on a cable, or one on TAP interfaces. Each has a pseudo-terminal
// for its UART.
#include <fcntl.h>
#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "sim/board/board_pair.hpp"
#include "sim/board/tap_board.hpp"
#include "sim/kernel/input_error.hpp"

namespace mrc::sim {
namespace {

using namespace std::chrono_literals;

int checked(int result, const char* what) {
  if (result < 0) throw std::system_error{errno, std::generic_category(), what};
  return result;
}

/// Prints the terminal's name, and returns our end.
int open_terminal() {
  const int ours = checked(posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK), "posix_openpt");
  checked(grantpt(ours), "grantpt");
  checked(unlockpt(ours), "unlockpt");
  // Their end stays open, so that the line does not hang up between programs.
  const int theirs = checked(open(ptsname(ours), O_RDWR | O_NOCTTY), "open");
  termios settings{};
  checked(tcgetattr(theirs, &settings), "tcgetattr");
  cfmakeraw(&settings);
  checked(tcsetattr(theirs, TCSANOW, &settings), "tcsetattr");
  std::puts(ptsname(ours));
  return ours;
}

/// Bytes that nobody reads are lost, as on a real line.
void exchange(int terminal, UartLine& line) {
  std::array<uint8_t, 256> bytes{};
  if (line.to_board.size() < bytes.size()) {
    const ssize_t count = read(terminal, bytes.data(), bytes.size());
    if (count > 0) line.to_board.insert(line.to_board.end(), bytes.begin(), bytes.begin() + count);
  }
  const std::vector<uint8_t> sent{line.from_board.begin(), line.from_board.end()};
  line.from_board.clear();
  if (!sent.empty() && write(terminal, sent.data(), sent.size()) < 0 && errno != EAGAIN) {
    checked(-1, "write");
  }
}

[[noreturn]] void serve(uint32_t ports) {
  BoardPair pair{ports};
  std::array<pollfd, 2> terminals{{{open_terminal(), POLLIN, 0}, {open_terminal(), POLLIN, 0}}};
  std::fflush(stdout);

  std::chrono::nanoseconds last_busy{0};
  pair.on_frame = [&](uint32_t, uint32_t, std::span<const uint8_t>) { last_busy = pair.now(); };
  for (;;) {
    pair.run_for(2us);
    for (uint32_t board = 0; board < 2; ++board) {
      exchange(terminals[board].fd, pair.uart(board));
      if (pair.uart(board).busy()) last_busy = pair.now();
    }
    // Quiet boards run slowly, and leave the processor to others.
    if (pair.now() - last_busy > 40us) poll(terminals.data(), terminals.size(), 10);
  }
}

[[noreturn]] void serve_on_taps(const std::string& list) {
  std::vector<std::string> names;
  std::istringstream items{list + ','};
  for (std::string name; std::getline(items, name, ',');) names.push_back(name);
  if (names.size() > 2) throw InputError{"--tap: a board has at most two ports"};
  TapBoard board{TapInterface::open_all(names)};
  const int terminal = open_terminal();
  std::fflush(stdout);

  for (;;) {
    board.run_for(2us);
    exchange(terminal, board.uart());
    if (!board.quiet()) continue;
    std::vector<pollfd> watched{{terminal, POLLIN, 0}};
    for (const TapInterface& tap : board.taps()) watched.push_back({tap.fd(), POLLIN, 0});
    poll(watched.data(), watched.size(), 10);
  }
}

}  // namespace
}  // namespace mrc::sim

int main(int argc, char** argv) {
  constexpr std::string_view kJoinedTap = "--tap=";
  const std::string_view first = argc == 1 ? "1" : argv[1];
  try {
    if (argc <= 2 && (first == "1" || first == "2")) mrc::sim::serve(first == "1" ? 1 : 2);
    if (argc == 3 && first == "--tap") mrc::sim::serve_on_taps(argv[2]);
    if (argc == 2 && first.starts_with(kJoinedTap)) {
      mrc::sim::serve_on_taps(std::string{first.substr(kJoinedTap.size())});
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "mrcboards: %s\n", error.what());
    return dynamic_cast<const mrc::sim::InputError*>(&error) != nullptr ? 2 : 1;
  }
  std::fputs(
      "Usage: mrcboards [1|2]              two boards on a cable, with that many ports\n"
      "       mrcboards --tap NAME[,NAME]  one board, with a TAP interface for each port\n"
      "It simulates them, and prints the names of their serial ports.\n",
      stderr);
  return first == "--help" ? 0 : 2;
}
