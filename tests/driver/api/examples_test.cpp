// The example programs give no settings, and are as fast as `mrcsim run`.
#include "tests/driver/api/host.hpp"

namespace mrc::test {
namespace {

class ExampleRates : public sim::ServedFabric {
 protected:
  /// `output` has a line such as "4096 bytes at a simulated 12.5 Gb/s".
  void expect_rate_of_run(const std::string& output) {
    const std::string_view words = " bytes at a simulated ";
    const size_t at = output.find(words);
    ASSERT_NE(at, std::string::npos) << output;
    const uint64_t bytes = std::stoull(output.substr(output.rfind('\n', at) + 1));
    const double rate = std::stod(output.substr(at + words.size()));

    const std::string size = "traffic.size=" + std::to_string(bytes);
    sim::Process run{{MRC_MRCSIM, "run", "--set", size, "--json", "run.json"}, path("run.out")};
    ASSERT_EQ(run.wait(), 0) << read("run.out");
    const std::string json = read("run.json");
    const std::string_view key = "\n  \"goodput_gbps\":";
    const double of_run = std::stod(json.substr(json.find(key) + key.size()));
    EXPECT_GT(of_run, 700);
    EXPECT_GE(rate, 0.97 * of_run);
    EXPECT_LE(rate, 1.01 * of_run);
  }
};

TEST_F(ExampleRates, OfTheDriver) {
  ASSERT_EQ(sim::Process({MRC_WRITE_WITH_IMMEDIATE}, path("out")).wait(), 0) << read("out");
  expect_rate_of_run(read("out"));
}

TEST_F(ExampleRates, OfTheOcpApi) {
  serve("");
  sim::Process listener = exec(5, {MRC_WRITE_SWEEP, "listen", "sweep"}, "listener");
  ASSERT_EQ(exec(0, {MRC_WRITE_SWEEP, "connect", "sweep"}).wait(), 0) << read("out");
  EXPECT_EQ(listener.wait(), 0) << read("listener");
  expect_rate_of_run(read("out"));
}

}  // namespace
}  // namespace mrc::test
