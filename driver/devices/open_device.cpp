#include "mrc/open_device.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cstdlib>
#include <string_view>

#include "mrc/socket_device.hpp"

namespace mrc {

DeviceChoice DeviceChoice::from_environment() {
  const auto variable = [](const char* name, std::string_view otherwise) {
    const char* value = std::getenv(name);
    return value == nullptr || *value == '\0' ? otherwise : value;
  };
  DeviceChoice choice{.socket = std::string{variable("MRC_SOCKET", "")},
                      .controller = variable("MRC_CONTROLLER", "1") != "0"};
  if (choice.socket.empty()) return choice;
  const std::string_view text = variable("MRC_HOST", "0");
  const auto [end, error] = std::from_chars(text.begin(), text.end(), choice.host);
  if (error != std::errc{} || end != text.end()) {
    throw Error{fmt::format("MRC_HOST is '{}', which is not a host's number", text)};
  }
  return choice;
}

bool find_device(const DeviceChoice& choice) { return open_device(choice) != nullptr; }

std::unique_ptr<Device> open_device(const DeviceChoice& choice) {
  if (choice.socket.empty()) return nullptr;
  return std::make_unique<SocketDevice>(choice.socket, choice.host, choice.controller);
}

}  // namespace mrc
