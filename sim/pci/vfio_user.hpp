// The device's end of the vfio-user protocol, version 0.1. Nothing here touches a socket.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "mrc/unix_socket.hpp"
#include "sim/pci/function.hpp"

namespace mrc::sim::vfio_user {

inline constexpr uint32_t kMostDescriptors = 8;
inline constexpr uint32_t kMostDataBytes = 4096;

enum class Operation : uint16_t {  // NOLINT(performance-enum-size): the protocol fixes its size.
  kNone = 0,
  kVersion = 1,
  kDmaMap = 2,
  kDmaUnmap = 3,
  kDeviceInfo = 4,
  kRegionInfo = 5,
  kIrqInfo = 7,
  kSetIrqs = 8,
  kRegionRead = 9,
  kRegionWrite = 10,
  kReset = 13,
};

struct Header {
  static constexpr uint32_t kTypeMask = 0xF;
  static constexpr uint32_t kReply = 1;
  static constexpr uint32_t kNoReply = 0x10;
  static constexpr uint32_t kError = 0x20;

  uint16_t id = 0;
  Operation operation{};
  uint32_t size = 0;  ///< With the header.
  uint32_t flags = 0;
  uint32_t error = 0;
};

// The starts of the messages' bodies. The rest are structures of <linux/vfio.h>.
struct Version {
  uint16_t major = 0;
  uint16_t minor = 0;
};
struct DmaMap {
  uint32_t argsz = sizeof(DmaMap);
  uint32_t flags = 0;
  uint64_t file_offset = 0;
  uint64_t address = 0;
  uint64_t size = 0;
};
struct DmaUnmap {
  uint32_t argsz = sizeof(DmaUnmap);
  uint32_t flags = 0;
  uint64_t address = 0;
  uint64_t size = 0;
};
struct DeviceSizes {
  uint32_t argsz = sizeof(DeviceSizes);
  uint32_t flags = 0;
  uint32_t regions = 0;
  uint32_t irqs = 0;
};
struct SetIrqs {
  uint32_t argsz = sizeof(SetIrqs);
  uint32_t flags = 0;
  uint32_t index = 0;
  uint32_t start = 0;
  uint32_t count = 0;
};
struct RegionAccess {
  uint64_t offset = 0;
  uint32_t region = 0;
  uint32_t count = 0;
};

template <typename Part>
std::string text_of(const Part& part) {
  return {reinterpret_cast<const char*>(&part), sizeof part};
}

/// One client's conversation with a function.
class Conversation {
 public:
  explicit Conversation(PciFunction& function) : function_{&function} {}

  /// Where the client's next bytes belong. It ends with the message, so that descriptors come with
  /// their own.
  std::span<char> room();
  /// Takes `count` bytes that were put there, and returns the reply, if one is now due. A bad
  /// request gets an error as its reply. It throws MalformedMessage if the stream cannot go on.
  std::string take(size_t count, std::vector<protocol::Descriptor> descriptors);

 private:
  void check_header();
  std::string reply();
  std::string serve();
  template <typename Request>
  [[nodiscard]] Request request() const;

  std::string greet();
  void map();
  std::string unmap();
  void set_irqs();
  std::string read();
  std::string write();

  PciFunction* function_;
  Header header_;
  std::string body_;
  size_t filled_ = 0;  // Of the two.
  std::vector<protocol::Descriptor> descriptors_;
  bool greeted_ = false;
};

}  // namespace mrc::sim::vfio_user
