// SerialPort on a pseudo-terminal.
#include "mrc/serial_port.hpp"

#include <gmock/gmock.h>
#include <sys/time.h>
#include <termios.h>

#include <csignal>
#include <numeric>
#include <vector>

#include "mrc/error.hpp"
#include "tests/support/terminal.hpp"

namespace mrc::test {
namespace {

using namespace std::chrono_literals;
using testing::StartsWith;
using testing::ThrowsMessage;

class Serial : public testing::Test {
 protected:
  Terminal terminal;
  SerialPort port{terminal.path(), 115'200};
  std::array<uint8_t, 1> byte{};
};

TEST_F(Serial, IsSetTo8N1AtItsRateWithNoFlowControl) {
  termios settings{};
  ASSERT_EQ(tcgetattr(terminal.far_end(), &settings), 0);
  EXPECT_EQ(cfgetospeed(&settings), speed_t{B115200});
  EXPECT_EQ(settings.c_cflag & (CSIZE | PARENB | CSTOPB | CRTSCTS), tcflag_t{CS8});
  EXPECT_EQ(settings.c_iflag & (IXON | IXOFF), 0U);
}

TEST_F(Serial, EveryByteValuePassesUnchangedBothWays) {
  std::vector<uint8_t> all(256);
  std::iota(all.begin(), all.end(), uint8_t{0});
  port.write(all);
  for (const uint8_t expected : all) {
    ASSERT_EQ(read(terminal.far_end(), byte.data(), 1), 1);
    EXPECT_EQ(byte[0], expected);
  }
  terminal.type(std::string{all.begin(), all.end()});
  for (const uint8_t expected : all) {
    ASSERT_EQ(port.read(byte, 1min), 1U);
    EXPECT_EQ(byte[0], expected);
  }
}

TEST_F(Serial, ASilentLineIsWaitedForInFullDespiteSignals) {
  const auto earlier = std::signal(SIGALRM, [](int) {});
  const itimerval often{.it_interval = {0, 2000}, .it_value = {0, 2000}};
  setitimer(ITIMER_REAL, &often, nullptr);
  const auto start = port.now();
  EXPECT_EQ(port.read(byte, 30ms), 0U);
  EXPECT_GE(port.now() - start, 30ms);
  const itimerval never{};
  setitimer(ITIMER_REAL, &never, nullptr);
  std::signal(SIGALRM, earlier);
}

TEST_F(Serial, APortThatGoesAwayIsLostToReadsAndWrites) {
  terminal.hang_up();
  const auto lost = ThrowsMessage<DeviceLost>(StartsWith(terminal.path() + " has gone away: "));
  EXPECT_THAT([&] { port.write(byte); }, lost);
  EXPECT_THAT([&] { port.read(byte, 1min); }, lost);
}

}  // namespace
}  // namespace mrc::test
