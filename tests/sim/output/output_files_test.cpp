#include "sim/output/output_files.hpp"

#include <gmock/gmock.h>

#include <cstdlib>
#include <string>
#include <system_error>

#include "driver/console/draft.hpp"
#include "sim/kernel/input_error.hpp"

namespace mrc::sim {
namespace {

namespace fs = std::filesystem;

class OutputFiles : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = fs::temp_directory_path() / "mrc-outputs-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder = name;
    write_file(folder / "input", "kept");
  }
  void TearDown() override { fs::remove_all(folder); }

  void check(const std::vector<fs::path>& outputs) { check_outputs(outputs, {folder / "input"}); }

  fs::path folder;
};

TEST_F(OutputFiles, CheckingTouchesNothing) {
  write_file(folder / "old", "kept");
  check({folder / "old", folder / "new"});
  EXPECT_EQ(fs::file_size(folder / "old"), 4);
  EXPECT_FALSE(fs::exists(folder / "new"));
}

TEST_F(OutputFiles, RefusesWhatCannotBeWritten) {
  fs::create_symlink("loop", folder / "loop");
  fs::create_symlink("missing/file", folder / "dangling");
  for (const fs::path& path : {folder, folder / "missing/file", folder / "input/file",
                               folder / "loop", folder / "dangling", fs::path{}}) {
    EXPECT_THROW(check({path}), InputError) << path;
  }
  EXPECT_THROW(write_file(folder / "missing/file", ""), std::system_error);
}

TEST_F(OutputFiles, RefusesAnInputByAnyName) {
  fs::create_symlink("input", folder / "soft");
  fs::create_hard_link(folder / "input", folder / "hard");
  for (const char* name : {"input", "./input", "soft", "hard"}) {
    EXPECT_THROW(check({folder / name}), InputError) << name;
  }
}

TEST_F(OutputFiles, RefusesOneNewFileNamedTwice) {
  fs::create_symlink("new", folder / "soft");
  EXPECT_THROW(check({folder / "new", folder / "./new"}), InputError);
  EXPECT_THROW(check({folder / "new", folder / "soft"}), InputError);
}

}  // namespace
}  // namespace mrc::sim
