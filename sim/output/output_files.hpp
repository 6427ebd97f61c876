#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace mrc::sim {

/// Throws InputError for an output that cannot be written, or that is also an input, a scenario
/// or another output. Either way every file is left as it was.
void check_outputs(const std::vector<std::filesystem::path>& outputs,
                   const std::vector<std::filesystem::path>& inputs);

/// Writes a command's results. One that fails is reported on stderr, and does not cost the others.
class Outputs {
 public:
  /// To standard output, at once.
  void print(std::string_view text);
  void write(const std::filesystem::path& path, std::string_view bytes);

  [[nodiscard]] bool failed() const { return failed_; }

 private:
  bool failed_ = false;
};

}  // namespace mrc::sim
