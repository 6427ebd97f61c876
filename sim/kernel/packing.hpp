// Values as bytes, for other processes of the same program.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

namespace mrc::sim {

/// A structure that is not trivially copyable lists its members as `auto fields()`, with std::tie.
template <typename Value>
concept HasFields = requires(Value& value) {
  value.fields();
};

class Packer {
 public:
  template <typename... Values>
  Packer& put(const Values&... values) {
    (put_one(values), ...);
    return *this;
  }

  std::string bytes;

 private:
  template <typename Value>
  void put_one(const Value& value) {
    if constexpr (std::is_trivially_copyable_v<Value>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (HasFields<Value>) {
      std::apply([this](const auto&... field) { this->put(field...); },
                 const_cast<Value&>(value).fields());
    } else if constexpr (requires { value.second; }) {
      put(value.first, value.second);
    } else if constexpr (std::is_trivially_copyable_v<typename Value::value_type>) {
      put(value.size());
      bytes.append(reinterpret_cast<const char*>(value.data()), value.size() * sizeof value[0]);
    } else {
      put(value.size());
      for (const auto& item : value) put(item);
    }
  }
};

class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : rest_{bytes} {}

  [[nodiscard]] bool empty() const { return rest_.empty(); }

  template <typename Value>
  Value take() {
    Value value{};
    take_into(value);
    return value;
  }

 private:
  template <typename Value>
  void take_into(Value& value) {
    if constexpr (std::is_trivially_copyable_v<Value>) {
      copy_to(&value, sizeof value);
    } else if constexpr (HasFields<Value>) {
      std::apply([this](auto&... field) { (this->take_into(field), ...); }, value.fields());
    } else if constexpr (requires { value.second; }) {
      take_into(value.first);
      take_into(value.second);
    } else if constexpr (std::is_trivially_copyable_v<typename Value::value_type>) {
      value.resize(take<size_t>());
      copy_to(value.data(), value.size() * sizeof value[0]);
    } else {
      value.resize(take<size_t>());
      for (auto& item : value) take_into(item);
    }
  }

  void copy_to(void* target, size_t size) {
    if (size > rest_.size()) throw std::logic_error{"a message between ranks is cut short"};
    rest_.remove_prefix(rest_.copy(static_cast<char*>(target), size));
  }

  std::string_view rest_;
};

}  // namespace mrc::sim
