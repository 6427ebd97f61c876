#include "tests/system/liveness/fabric_case.hpp"

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <system_error>

namespace mrc::sim::trial {
namespace {

void write_file(const std::filesystem::path& path, const std::string& text) {
  std::ofstream file{path};
  if (!(file << text << std::flush)) {
    throw std::system_error{errno, std::generic_category(), "cannot write " + path.string()};
  }
}

}  // namespace

std::filesystem::path FabricCase::save(const std::filesystem::path& folder) const {
  if (!matrix.empty()) write_file(folder / (file_name() + ".cm"), matrix);
  std::filesystem::path file = folder / (file_name() + ".toml");
  write_file(file, toml);
  return file;
}

Scenario FabricCase::load() const {
  if (matrix.empty()) return parse_scenario(toml, {}, Purpose::kRun, file_name());
  std::string folder = std::filesystem::temp_directory_path() / "mrc-soak-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) {
    throw std::system_error{errno, std::generic_category(), "cannot make " + folder};
  }
  Scenario scenario = load_scenario(save(folder));
  std::filesystem::remove_all(folder);
  return scenario;
}

std::string FabricCase::describe() const {
  std::string text = "# " + file_name() + ".toml\n" + toml;
  if (!matrix.empty()) text += "# " + file_name() + ".cm\n" + matrix;
  return text;
}

}  // namespace mrc::sim::trial
