#include "bench/short_record.hpp"

#include <gmock/gmock.h>

#include "sim/kernel/input_error.hpp"
#include "tests/support/scratch_folder.hpp"

namespace mrc::sim {
namespace {

using ::testing::HasSubstr;

class ShortRecord : public InScratchFolder {
 protected:
  ShortRecord() { record_short_rates({{"rate", 700.0004, true}, {"cycles", 150}}, path("file")); }

  bool holds(const std::vector<ShortFigure>& figures) {
    testing::internal::CaptureStdout();
    const bool hold = short_rates_hold(figures, path("file"));
    said_ = testing::internal::GetCapturedStdout();
    return hold;
  }

  std::string said_;
};

TEST_F(ShortRecord, TheSameOrBetterFiguresHold) {
  EXPECT_TRUE(holds({{"rate", 700.0004, true}, {"cycles", 150}}));
  EXPECT_THAT(said_, testing::Not(HasSubstr("refresh")));
  EXPECT_TRUE(holds({{"rate", 701, true}, {"cycles", 149}}));
  EXPECT_THAT(said_, HasSubstr("To keep the gain"));
}

TEST_F(ShortRecord, TheLeastSlipFailsAndSaysHowToRefresh) {
  EXPECT_FALSE(holds({{"rate", 699.999, true}, {"cycles", 149}}));
  EXPECT_THAT(said_, HasSubstr("scripts/bench short refresh"));
  EXPECT_FALSE(holds({{"rate", 701, true}, {"cycles", 150.001}}));
}

TEST_F(ShortRecord, AFigureThatOnlyOneSideHasFails) {
  EXPECT_FALSE(holds({{"rate", 700, true}}));
  EXPECT_FALSE(holds({{"rate", 700, true}, {"cycles", 150}, {"new", 1}}));
}

TEST_F(ShortRecord, ADamagedFileIsRefused) {
  for (const char* text : {"rate fast\n", "rate 1 2\n", "rate 1\nrate 2\n"}) {
    write("file", text);
    EXPECT_THROW(short_rates_hold({}, path("file")), InputError) << text;
  }
}

}  // namespace
}  // namespace mrc::sim
