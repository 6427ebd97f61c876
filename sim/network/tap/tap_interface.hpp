#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "mrc/unix_socket.hpp"

namespace mrc::sim {

/// The far end of a Linux TAP interface: what the kernel sends by it is read here. No call blocks.
class TapInterface {
 public:
  /// Makes the interface if it is absent, and then removes it at the end. Brings it up if it may.
  /// Throws InputError, which gives the cure.
  explicit TapInterface(std::string name);
  /// One for each name. Throws InputError if a name comes twice.
  static std::vector<TapInterface> open_all(std::span<const std::string> names);

  [[nodiscard]] const std::string& name() const { return name_; }
  /// Readable while a frame waits. It is -1 once someone has deleted the interface.
  [[nodiscard]] int fd() const { return device_.get(); }
  /// One that has moved to another network namespace cannot be asked, and counts as up.
  [[nodiscard]] bool up() const;

  /// The longest IP packet that it carries.
  [[nodiscard]] uint32_t mtu() const;
  /// False for an interface that was there before, which is the user's to change.
  bool raise_mtu(uint32_t bytes);

  /// The next frame, which lasts until the next call, or an empty one. It has no FCS, and is padded
  /// to Ethernet's shortest.
  std::span<const uint8_t> read();
  /// The frame is lost if the interface is down.
  void write(std::span<const uint8_t> frame);

 private:
  std::string name_;
  bool made_ = false;
  unsigned index_ = 0;
  protocol::Descriptor device_;
  protocol::Descriptor control_;
  std::vector<uint8_t> buffer_;
};

/// Tells of changes to this network namespace's interfaces and addresses.
class InterfaceWatch {
 public:
  InterfaceWatch();

  /// Readable when there is news.
  [[nodiscard]] int fd() const { return socket_.get(); }
  /// Whether anything has changed since the last call.
  bool changed();

 private:
  protocol::Descriptor socket_;
};

}  // namespace mrc::sim
