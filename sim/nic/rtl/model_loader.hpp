// Each profile's Verilated model is a module, which is loaded on first use. In a build tree, one
// that is missing is built first. Every call throws std::runtime_error if there is none to be had.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "sim/nic/rtl/nic_model.hpp"
#include "sim/nic/rtl/traced_models.hpp"

namespace mrc::sim {

enum class Tracing : bool { kOff, kOn };

/// For a caller that would rather wait, or fail, now than at its first NIC.
void load_nic_model(std::string_view profile, Tracing tracing);

/// A model that cannot be traced. `name` is the top of its hierarchy.
std::unique_ptr<NicModel> make_nic_model(std::string_view profile, const std::string& name);

std::unique_ptr<TracedModels> make_traced_models(std::string_view profile);

}  // namespace mrc::sim
