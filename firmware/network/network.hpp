#pragma once

#include <stdint.h>

#include "firmware/network/ev_template.hpp"
#include "firmware/network/route_table.hpp"
#include "firmware/platform/random.hpp"
#include "firmware/platform/registers.hpp"

namespace mrc::firmware {

/// Hears of each address that the driver gives, and finds next hops. It needs a slow path.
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
  Status set_plan(const layout::PlanArguments& arguments);
  Status add_route(const layout::RouteRecord& record) { return routes_.add(record); }
  Status report_route(const layout::RouteQuery& query, layout::RouteReport& report) const;
  /// Gives the request its route to the peer. Only SRv6 cannot do without one.
  Status route(const uint32_t (&peer)[4], PathRequest& request) const;

  [[nodiscard]] const RouteTable& routes() const { return routes_; }
  [[nodiscard]] bool configured() const { return fabric_.planes != 0; }
  [[nodiscard]] const Fabric& fabric() const { return fabric_; }
  PathPlan plan(const PathRequest& request) { return plan_paths(fabric_, request, random_); }

 private:
  void accept_outer(const uint32_t (&prefix)[2], uint32_t bits);
  void write_plane_bits(uint32_t port);

  Registers& registers_;
  AddressListener* listener_;
  Fabric fabric_;
  RouteTable routes_;
  Random random_;
};

}  // namespace mrc::firmware
