#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "mrc/device.hpp"

namespace mrc {

/// Which NIC a program is to use.
struct DeviceChoice {
  /// By MRC_DEVICE, MRC_SOCKET, MRC_HOST and MRC_CONTROLLER. Throws Error if one is malformed.
  static DeviceChoice from_environment();

  std::string socket;  ///< Of `mrcsim serve`.
  uint32_t host = 0;
  bool controller = true;  ///< False gives up the controller's right.
  /// In place of those: "vfio:" and the address of a PCI function.
  std::string device;
};

/// Whether the choice names a NIC. Unlike opening, asking does not take a PCI function from other
/// programs. Throws Error if the NIC is not there.
bool find_device(const DeviceChoice& choice);

/// The one place that picks a back end. Null if the choice names none. Throws Error if the NIC
/// cannot be reached.
std::unique_ptr<Device> open_device(const DeviceChoice& choice = DeviceChoice::from_environment());

}  // namespace mrc
