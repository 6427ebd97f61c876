#include <gmock/gmock.h>

#include <array>

#include "driver/console/destination.hpp"
#include "sim/output/progress_line.hpp"

namespace mrc::sim {
namespace {

class Progress : public testing::Test {
 protected:
  /// What is printed at this wall time, off a terminal.
  std::string at(ProgressLine& line, int seconds, double fraction) {
    const long start = std::ftell(file_.get());
    line.update(kMicrosecond, fraction,
                ProgressLine::Clock::time_point{std::chrono::seconds{seconds}});
    std::fseek(file_.get(), start, SEEK_SET);
    std::array<char, 200> text{};
    return {text.data(), std::fread(text.data(), 1, text.size(), file_.get())};
  }

  File file_{std::tmpfile()};
};

TEST_F(Progress, ALongRunGivesItsTimeLeftInLinesThatGrowFurtherApart) {
  ProgressLine line{file_.get()};
  line.begin_run();
  EXPECT_EQ(at(line, 100, 0), "");
  EXPECT_EQ(at(line, 104, 0), "");
  EXPECT_EQ(at(line, 105, 0), "0.0% delivered after 1.0 us; the time left is not known yet\n");
  EXPECT_EQ(at(line, 109, 0), "");
  EXPECT_THAT(at(line, 110, 1 / 25921.0), testing::EndsWith("about 3.0 days left\n"));
  EXPECT_THAT(at(line, 3700, 0.25), testing::EndsWith("about 3.0 hours left\n"));
  EXPECT_EQ(at(line, 4299, 0.3), "");
  EXPECT_THAT(at(line, 4300, 0.875), testing::EndsWith("about 10 min left\n"));
}

TEST_F(Progress, ASweepsTimeLeftIsThatOfAllItsRuns) {
  ProgressLine line{file_.get(), 4};
  line.begin_run();
  at(line, 0, 0);
  line.begin_run();
  EXPECT_EQ(at(line, 30, 0.5), "Run 2 of 4: 50.0% delivered after 1.0 us; about 50 s left\n");
}

}  // namespace
}  // namespace mrc::sim
