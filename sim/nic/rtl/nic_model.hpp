#pragma once

#include <memory>
#include <string>

#include "sim/nic/rtl/pins.hpp"
#include "sim/scenario/profile.hpp"

namespace mrc::sim {

class Trace;

/// A Verilated mrc_nic of any profile.
class NicModel {
 public:
  virtual ~NicModel() = default;

  [[nodiscard]] virtual NicPins pins() = 0;
  /// Lowers the clock, and lets the outputs follow new inputs.
  virtual void settle() = 0;
  /// Raises the clock. False means that an assertion failed; Verilator has printed which.
  [[nodiscard]] virtual bool rise(Time now) = 0;
};

/// `name` is the top of the model's hierarchy. `trace` may be null.
std::unique_ptr<NicModel> make_nic_model(const Profile& profile, const std::string& name,
                                         Trace* trace);

// Each is compiled by itself, beside its Verilated header.
std::unique_ptr<NicModel> make_nic_8x100g(const std::string& name, Trace* trace);
std::unique_ptr<NicModel> make_nic_1x100g(const std::string& name, Trace* trace);
std::unique_ptr<NicModel> make_nic_2x1g(const std::string& name, Trace* trace);

}  // namespace mrc::sim
