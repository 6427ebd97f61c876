#include "mrc/open_device.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <string_view>

#include "mrc/socket_device.hpp"
#include "mrc/vfio_device.hpp"

namespace mrc {
namespace {

constexpr std::string_view kVfioPrefix = "vfio:";

std::string_view variable(const char* name, std::string_view otherwise) {
  const char* value = std::getenv(name);
  return value == nullptr || *value == '\0' ? otherwise : value;
}

std::string function_of(const DeviceChoice& choice) {
  if (!choice.device.starts_with(kVfioPrefix)) {
    throw Error{
        fmt::format("the device is '{}', but must be as in vfio:0000:00:05.0", choice.device)};
  }
  return VfioDevice::find(choice.device.substr(kVfioPrefix.size()));
}

std::unique_ptr<Device> open_function(const DeviceChoice& choice) {
  const std::string address = function_of(choice);
  VfioOptions options{.msix = variable("MRC_MSI", "0") == "0"};
  const std::string usual = fmt::format("/etc/mrc/{}.conf", address);
  if (const std::string named{variable("MRC_SETTINGS", "")}; !named.empty()) {
    options.settings = read_settings(named);
  } else if (std::error_code error; std::filesystem::exists(usual, error) || error) {
    options.settings = read_settings(usual);
  }
  return std::make_unique<VfioDevice>(address, std::move(options));
}

}  // namespace

DeviceChoice DeviceChoice::from_environment() {
  DeviceChoice choice{.socket = std::string{variable("MRC_SOCKET", "")},
                      .controller = variable("MRC_CONTROLLER", "1") != "0",
                      .device = std::string{variable("MRC_DEVICE", "")}};
  if (choice.socket.empty() || !choice.device.empty()) return choice;
  const std::string_view text = variable("MRC_HOST", "0");
  const auto [end, error] = std::from_chars(text.begin(), text.end(), choice.host);
  if (error != std::errc{} || end != text.end()) {
    throw Error{fmt::format("MRC_HOST is '{}', which is not a host's number", text)};
  }
  return choice;
}

bool find_device(const DeviceChoice& choice) {
  return choice.device.empty() ? open_device(choice) != nullptr : !function_of(choice).empty();
}

std::unique_ptr<Device> open_device(const DeviceChoice& choice) {
  if (!choice.device.empty()) return open_function(choice);
  if (choice.socket.empty()) return nullptr;
  return std::make_unique<SocketDevice>(choice.socket, choice.host, choice.controller);
}

}  // namespace mrc
