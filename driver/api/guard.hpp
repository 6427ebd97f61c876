// Inside the library errors are exceptions. Each exported call turns them into errno with one of
// the three guards below. They let a cancelled thread's unwinding pass.
#pragma once

#include <cstdint>
#include <cstring>
#include <exception>
#include <string>
#include <string_view>

#include "mrc/error.hpp"

namespace mrc::api {

/// A refusal that names its own errno.
class Failure : public Error {
 public:
  Failure(int code, const std::string& message) : Error{message}, code_{code} {}
  [[nodiscard]] int code() const noexcept { return code_; }

 private:
  int code_;
};

/// Fails with EINVAL unless `condition` holds.
void require(bool condition, std::string_view complaint);

/// What a caller's pointer names, as the class that the library made it.
template <typename Made, typename Handle>
Made& as(Handle* handle) {
  require(handle != nullptr, "an argument is null");
  return static_cast<Made&>(*handle);
}

template <typename Value>
Value& need(Value* pointer) {
  return as<Value>(pointer);
}

/// What a C caller left in an enum, which may be none of its values.
template <typename Enum>
uint32_t number_in(const Enum& field) {
  uint32_t number = 0;
  static_assert(sizeof field == sizeof number);
  std::memcpy(&number, &field, sizeof number);
  return number;
}

/// Whether an environment variable is set to something other than 0.
bool is_switched_on(const char* variable);

/// Sets errno for `error` and returns it. Under MRC_DEBUG it also prints the message.
int report(const std::exception& error);

/// 0, or the errno.
template <typename Body>
int errno_of(Body body) {
  try {
    body();
    return 0;
  } catch (const std::exception& error) {
    return report(error);
  }
}

/// 0, or -1.
template <typename Body>
int status_of(Body body) {
  return errno_of(body) == 0 ? 0 : -1;
}

/// What `body` returns, or `otherwise`: for a pointer, null.
template <typename Body, typename Result = decltype(std::declval<Body>()())>
Result result_of(Body body, Result otherwise = {}) {
  errno_of([&] { otherwise = body(); });
  return otherwise;
}

}  // namespace mrc::api
