#pragma once

#include <stdint.h>

#include "firmware/paths.hpp"
#include "firmware/random.hpp"
#include "firmware/registers.hpp"

namespace mrc::firmware {

/// The NIC's addresses and options, and the source of every QP's paths.
class Network {
 public:
  constexpr explicit Network(Registers& registers) : registers_{registers} {}

  Status configure(const layout::NetworkArguments& arguments);
  Status configure_port(uint32_t port, const layout::PortArguments& arguments);

  [[nodiscard]] bool configured() const { return fabric_.planes != 0; }
  [[nodiscard]] const Fabric& fabric() const { return fabric_; }
  PathPlan plan(const PathRequest& request) { return plan_paths(fabric_, request, random_); }

 private:
  Registers& registers_;
  Fabric fabric_;
  Random random_;
};

}  // namespace mrc::firmware
