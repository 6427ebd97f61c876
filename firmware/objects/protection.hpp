#pragma once

#include <stdint.h>

#include "firmware/platform/capacity.hpp"
#include "firmware/platform/registers.hpp"
#include "firmware/platform/table.hpp"

namespace mrc::firmware {

/// Protection domains, and the keys in them.
class Protection {
 public:
  struct Domain {
    uint16_t number = 0;
    uint16_t users = 0;  // Keys and QPs.
    bool live = false;
  };

  constexpr explicit Protection(Registers& registers) : registers_{registers} {}
  void start();

  Status create_domain(uint32_t& number);
  Status destroy_domain(uint32_t number);
  Domain* find_domain(uint32_t number) { return domains_.find(number); }

  Status create_key(const layout::KeyArguments& arguments, uint32_t& number);
  Status destroy_key(uint32_t number);

  /// No QP may be left.
  void destroy_all();

 private:
  struct Key {
    uint32_t number = 0;
    uint16_t domain = 0;
    bool live = false;
  };

  void write(uint32_t key, uint32_t address, uint32_t value);

  Registers& registers_;
  Table<Domain, kMaxDomains> domains_;
  Table<Key, kMaxKeys> keys_;
};

}  // namespace mrc::firmware
