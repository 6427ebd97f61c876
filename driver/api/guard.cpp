#include "driver/api/guard.hpp"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <system_error>

namespace mrc::api {
namespace {

int code_of(CommandStatus status) {
  switch (status) {
    using enum layout::CommandStatus;
    case kOutOfDomains:
    case kOutOfKeys:
    case kOutOfCqs:
    case kOutOfQps:
    case kOutOfWindowSlots:
    case kOutOfStashEntries:
    case kOutOfProfiles:
    case kOutOfNames:
    case kOutOfPoolEvs:
    case kDenylistFull:
      return ENOMEM;
    case kStillInUse:
    case kNoSpareRoute:
      return EBUSY;
    case kNoSuchEv:
      return ENOENT;
    case kNoRoute:
      return ENETUNREACH;
    case kNotPermitted:
      return EPERM;
    case kBadOpcode:
      return EOPNOTSUPP;
    case kHardwareFault:
      return EIO;
    default:
      return EINVAL;
  }
}

int code_of(const std::exception& error) {
  if (const auto* failure = dynamic_cast<const Failure*>(&error)) return failure->code();
  if (const auto* denial = dynamic_cast<const std::error_code*>(&error)) return denial->value();
  if (const auto* refusal = dynamic_cast<const CommandError*>(&error)) {
    return code_of(refusal->status());
  }
  if (const auto* system = dynamic_cast<const std::system_error*>(&error)) {
    return system->code().value();
  }
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) return ENOMEM;
  return dynamic_cast<const DeviceLost*>(&error) != nullptr ? EIO : EINVAL;
}

}  // namespace

void require(bool condition, std::string_view complaint) {
  if (!condition) throw Failure{EINVAL, std::string{complaint}};
}

bool is_switched_on(const char* variable) {
  const char* const value = std::getenv(variable);
  return value != nullptr && *value != '\0' && std::string_view{value} != "0";
}

int report(const std::exception& error) {
  const int code = code_of(error);
  if (code != EAGAIN && is_switched_on("MRC_DEBUG")) {
    std::fprintf(stderr, "mrc0: %s\n", error.what());
  }
  return errno = code;
}

}  // namespace mrc::api
