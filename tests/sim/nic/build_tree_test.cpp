#include "sim/nic/rtl/build_tree.hpp"

#include <gmock/gmock.h>

#include <thread>

#include "tests/support/process.hpp"
#include "tests/support/scratch_folder.hpp"

namespace mrc::sim {
namespace {

class OnDemand : public InScratchFolder {
 protected:
  void configure() {
    write("CMakeLists.txt", R"(
      cmake_minimum_required(VERSION 3.22)
      project(slow NONE)
      add_custom_target(model COMMAND echo built >> ../builds COMMAND sleep 0.2 COMMAND touch model)
      add_custom_target(broken COMMAND false))");
    Process cmake{{MRC_CMAKE, "-S", path("."), "-B", path("build")}, path("out")};
    ASSERT_EQ(cmake.wait(), 0) << read("out");
  }

  void need(const std::string& target) {
    BuildTree{MRC_CMAKE, path("build")}.build_if_missing(path("build/" + target), target);
  }
};

TEST_F(OnDemand, ThreadsAndProcessesShareOneBuild) {
  configure();
  const auto get_model = [this] {
    need("model");
    return std::filesystem::exists(path("build/model")) ? 0 : 1;
  };
  Process other{get_model};
  std::thread thread{[&] { EXPECT_EQ(get_model(), 0); }};
  EXPECT_EQ(get_model(), 0);
  thread.join();
  EXPECT_EQ(other.wait(), 0);
  EXPECT_EQ(get_model(), 0);
  EXPECT_EQ(read("builds"), "built\n");
}

TEST_F(OnDemand, FailedBuildNamesItsCommand) {
  configure();
  EXPECT_THAT([this] { need("broken"); },
              testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("--target broken")));
}

}  // namespace
}  // namespace mrc::sim
