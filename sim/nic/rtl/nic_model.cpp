#include "sim/nic/rtl/nic_model.hpp"

#include <fmt/core.h>

#include <stdexcept>

#include "sim/nic/rtl/model_memory.hpp"

namespace mrc::sim {

std::unique_ptr<NicModel> make_nic_model(const Profile& profile, const std::string& name,
                                         Trace* trace) {
  const MakingModel making;
  if (profile.name == "8x100g") return make_nic_8x100g(name, trace);
  if (profile.name == "1x100g") return make_nic_1x100g(name, trace);
  if (profile.name == "2x1g") return make_nic_2x1g(name, trace);
  throw std::logic_error{fmt::format("no model was built for the profile {}", profile.name)};
}

}  // namespace mrc::sim
