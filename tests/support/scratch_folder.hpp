#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>
#include <string_view>

namespace mrc::sim {

/// A test with a folder of its own.
class InScratchFolder : public testing::Test {
 protected:
  InScratchFolder() {
    if (mkdtemp(folder_.data()) == nullptr) throw std::runtime_error{"cannot make " + folder_};
  }
  ~InScratchFolder() override { std::filesystem::remove_all(folder_); }

  [[nodiscard]] std::filesystem::path path(std::string_view name) const {
    return std::filesystem::path{folder_} / name;
  }
  void write(std::string_view name, std::string_view text) const {
    std::filesystem::create_directories(path(name).parent_path());
    std::ofstream{path(name), std::ios::binary} << text;
  }
  [[nodiscard]] std::string read(std::string_view name) const {
    std::ifstream file{path(name), std::ios::binary};
    return {std::istreambuf_iterator<char>{file}, {}};
  }

 private:
  std::string folder_ = testing::TempDir() + "mrc XXXXXX";
};

}  // namespace mrc::sim
