#include "sim/nic/rtl/model_loader.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <filesystem>
#include <map>
#include <mutex>
#include <stdexcept>

#include "sim/nic/rtl/build_tree.hpp"
#include "sim/nic/rtl/model_memory.hpp"

namespace mrc::sim {
namespace {

namespace fs = std::filesystem;

/// The program or shared library that this code is in.
fs::path own_file() {
  Dl_info info{};
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_file), &info, reinterpret_cast<void**>(&object),
          RTLD_DL_LINKMAP);
  return *object->l_name == '\0' ? fs::read_symlink("/proc/self/exe")
                                 : fs::weakly_canonical(object->l_name);
}

fs::path find_module(const std::string& file, const std::string& target) {
  const fs::path here = own_file().parent_path();
  const fs::path built = MRC_MODEL_FOLDER;
  for (const char* libraries : {".", MRC_INSTALLED_LIBRARIES}) {
    const fs::path installed = (here / libraries / built.filename()).lexically_normal();
    std::error_code absent;
    if (is_directory(installed, absent) && !equivalent(installed, built, absent)) {
      return installed / file;
    }
  }
  if (std::error_code absent; !is_directory(fs::path{MRC_BUILD_TREE}, absent)) {
    const fs::path expected = here / MRC_INSTALLED_LIBRARIES / built.filename() / file;
    throw std::runtime_error{
        fmt::format("the NIC's model {} is not installed", expected.lexically_normal().string())};
  }
  BuildTree{MRC_CMAKE, MRC_BUILD_TREE}.build_if_missing(built / file, target);
  return built / file;
}

/// The module's one function. A module is never unloaded.
void* entry_point(std::string_view profile, Tracing tracing) {
  static std::mutex loading;
  static std::map<std::string, void*> loaded;

  const bool traced = tracing == Tracing::kOn;
  const std::string file = fmt::format("{}{}.so", profile, traced ? ".traced" : "");
  const std::scoped_lock lock{loading};
  void*& entry = loaded[file];
  if (entry != nullptr) return entry;
  const std::string target = fmt::format("mrc_{}model_{}", traced ? "traced_" : "", profile);
  if (void* const module = dlopen(find_module(file, target).c_str(), RTLD_NOW | RTLD_LOCAL)) {
    entry = dlsym(module, traced ? "mrc_make_traced_models" : "mrc_make_model");
  }
  if (entry != nullptr) return entry;
  throw std::runtime_error{fmt::format("cannot load the NIC's model: {}", dlerror())};
}

}  // namespace

void load_nic_model(std::string_view profile, Tracing tracing) { entry_point(profile, tracing); }

std::unique_ptr<NicModel> make_nic_model(std::string_view profile, const std::string& name) {
  auto* const make =
      reinterpret_cast<NicModel* (*)(const char*)>(entry_point(profile, Tracing::kOff));
  const MakingModel making;
  return std::unique_ptr<NicModel>{make(name.c_str())};
}

std::unique_ptr<TracedModels> make_traced_models(std::string_view profile) {
  auto* const make = reinterpret_cast<TracedModels* (*)()>(entry_point(profile, Tracing::kOn));
  return std::unique_ptr<TracedModels>{make()};
}

}  // namespace mrc::sim
