#include "sim/sweep/sweep.hpp"

#include <gmock/gmock.h>

#include "sim/output/text_table.hpp"

namespace mrc::sim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Result finished_at(Time completion) {
  return {.verified = completion != kNever, .completion = completion, .ideal = kMicrosecond};
}

TEST(Sweep, CrossesVariationsAndKeepsListsAndTiedKeysTogether) {
  const Sweep sweep =
      plan_sweep({}, {"a.x+a.y = p+1, q + 2", "b.list=[1,2],\"3,4\",1e+3"}, "7-9, 2");
  EXPECT_THAT(sweep.keys, ElementsAre("a.x+a.y", "b.list"));
  EXPECT_THAT(sweep.seeds, ElementsAre(7, 8, 9, 2));
  ASSERT_EQ(sweep.points.size(), 6);
  EXPECT_THAT(sweep.points[0].overrides, ElementsAre("a.x=p", "a.y=1", "b.list=[1,2]"));
  EXPECT_THAT(sweep.points[4].overrides, ElementsAre("a.x=q", "a.y=2", "b.list=\"3,4\""));
  EXPECT_THAT(sweep.points[5].values, ElementsAre("q + 2", "1e+3"));
}

TEST(Sweep, SeveralScenariosAreTheFirstKey) {
  EXPECT_THAT(plan_sweep({"a.toml"}, {"k=1,2"}, {}).keys, ElementsAre("k"));
  const Sweep sweep = plan_sweep({"a.toml", "b.toml"}, {"k=1,2"}, {});
  EXPECT_THAT(sweep.keys, ElementsAre("scenario", "k"));
  EXPECT_THAT(sweep.points.at(2).values, ElementsAre("b.toml", "1"));
  EXPECT_EQ(sweep.points.at(2).scenario, "b.toml");
}

TEST(Sweep, NamesEachSlip) {
  const auto refuses = [](const std::vector<std::string>& variations, const char* seeds,
                          const char* cause) {
    EXPECT_THAT([&] { plan_sweep({}, variations, seeds); },
                ThrowsMessage<InputError>(HasSubstr(cause)));
  };
  refuses({"a.b"}, "1", "expected table.key=");
  refuses({"a.b=1,,2"}, "1", "not one value");
  refuses({"a.b+a.c=1+2,3"}, "1", "\"3\" is not one value");
  refuses({"a.b=[1,2"}, "1", "left open");
  refuses({"a.b=1,1"}, "1", "comes twice");
  refuses({"a.b=1", "a.b=2"}, "1", "varied twice");
  refuses({"seed=1,2"}, "1", "--seeds");
  refuses({"a.b=1,2"}, "1-4096", "at most 4096 runs");
  refuses({}, "0-18446744073709551615", "at most 4096");
  refuses({}, "1-3,2", "2 comes twice");
  for (const char* seeds : {"", "5-1", "1-2-3", "-1", "1;2"}) refuses({}, seeds, "such as 1-5");
}

TEST(Sweep, AFailedRunCountsAsTheSlowest) {
  Sweep sweep = plan_sweep({}, {"k=one,two"}, "1-3");
  for (const Time time : {9 * kMicrosecond, kNever, 2 * kMicrosecond}) {
    sweep.points[0].runs.push_back(measure_run(1, finished_at(time)));
  }
  for (const Time time : {kNever, kNever, 2 * kMicrosecond}) {
    sweep.points[1].runs.push_back(measure_run(1, finished_at(time)));
  }
  EXPECT_THAT(to_table(sweep), testing::ContainsRegex("one +2/3 +9.0 +9.000 .* 2.0-9.0\n"));
  EXPECT_THAT(to_table(sweep), testing::ContainsRegex("two +1/3 +- +- "));
  EXPECT_THAT(to_csv(sweep), HasSubstr("\r\ntwo,1,false,,,,,,0,0,0,"));
}

TEST(Csv, TextStaysText) {
  EXPECT_EQ(to_csv(TextRows{{"=1+1", "@x", "-2", "+3", "\tt", "a,\"b\"\n", "c;=d", "1%"}}),
            "'=1+1,'@x,'-2,'+3,\"'\tt\",\"a,\"\"b\"\"\n\",\"c;=d\",1%\r\n");
}

}  // namespace
}  // namespace mrc::sim
