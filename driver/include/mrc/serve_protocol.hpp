// What SocketDevice and `mrcsim serve` say to each other. docs/reference/server.md describes it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "mrc/socket_device.hpp"

namespace mrc::protocol {

inline constexpr uint64_t kVersion = 0x4D52'4353'0000'0001;  // "MRCS", 1

enum class Operation : uint32_t {  // NOLINT(performance-enum-size): the protocol fixes its size.
  kOpen = 1,
  kOpenAsController,
  kRead,
  kWrite,
  kMap,
  kUnmap,
  kWait,
  kTime,
  kWatchEvEvents,
  kListQps,
  kGiveMemoryMap,
  kWatchMemory,
  kAgreeFirstPsn,
};

struct Request {
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): 0 stands for none.
  Operation operation{};
  uint32_t value = 0;
  uint64_t address = 0;
  uint64_t length = 0;
};

/// `bytes` of payload follow. That of a refusal is its reason.
struct Reply {
  uint32_t refused = 0;
  uint32_t bytes = 0;
  uint64_t value = 0;
};

static_assert(sizeof(Request) == 24 && sizeof(Reply) == 16 && sizeof(ServedQp) == 28);

class MalformedMessage : public Error {
 public:
  using Error::Error;
};

/// Cuts one client's bytes into requests, however they arrive.
class RequestParser {
 public:
  void feed(std::span<const char> bytes);
  /// The next whole request. Throws MalformedMessage for an unknown operation, another version,
  /// and a stream that does not open exactly once, first.
  std::optional<Request> next();

 private:
  std::string held_;
  size_t taken_ = 0;
  bool opened_ = false;
};

/// Stands for an address in a request, which has no room for all of it.
uint64_t digest(const IpAddress& address);

/// Lines of "name=value".
std::string encode(DeviceInfo info);
/// Ignores names that it does not know. Throws MalformedMessage.
DeviceInfo decode_info(std::string_view text);

}  // namespace mrc::protocol
