#pragma once

#include <stdint.h>

#include "firmware/network/ev_template.hpp"
#include "firmware/platform/random.hpp"
#include "firmware/platform/registers.hpp"

namespace mrc::firmware {

/// Hears of each address that the driver gives, and finds next hops. Only a board has one.
class AddressListener {
 public:
  virtual void on_network(const layout::NetworkArguments& arguments) = 0;
  virtual void on_port(uint32_t port, const layout::PortArguments& arguments) = 0;

 protected:
  ~AddressListener() = default;
};

/// The NIC's addresses and options, and the source of every QP's paths.
class Network {
 public:
  constexpr Network(Registers& registers, AddressListener* listener)
      : registers_{registers}, listener_{listener} {}

  Status configure(const layout::NetworkArguments& arguments);
  Status configure_port(uint32_t port, const layout::PortArguments& arguments);

  [[nodiscard]] bool configured() const { return fabric_.planes != 0; }
  [[nodiscard]] const Fabric& fabric() const { return fabric_; }
  PathPlan plan(const PathRequest& request) { return plan_paths(fabric_, request, random_); }

 private:
  Registers& registers_;
  AddressListener* listener_;
  Fabric fabric_;
  Random random_;
};

}  // namespace mrc::firmware
