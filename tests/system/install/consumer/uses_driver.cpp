#include <iostream>
#include <mrc/driver.hpp>
#include <mrc/socket_device.hpp>

int main() {
  const auto device = mrc::SocketDevice::from_environment();
  if (device) {
    std::cout << mrc::Nic{*device}.limits().ports << " ports\n";
  } else {
    std::cout << "no device\n";
  }
}
