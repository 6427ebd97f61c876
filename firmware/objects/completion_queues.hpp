#pragma once

#include <stdint.h>

#include "firmware/platform/capacity.hpp"
#include "firmware/platform/registers.hpp"
#include "firmware/platform/table.hpp"

namespace mrc::firmware {

class CompletionQueues {
 public:
  struct Cq {
    uint16_t number = 0;
    uint16_t users = 0;  // Halves of QPs.
    bool live = false;
    bool failed = false;
  };

  constexpr explicit CompletionQueues(Registers& registers) : registers_{registers} {}
  void start() { cqs_.resize(registers_.sizes().cqs); }

  Status create(const layout::CqArguments& arguments, uint32_t& number);
  Status destroy(uint32_t number);
  Cq* find(uint32_t number) { return cqs_.find(number); }

 private:
  Registers& registers_;
  Table<Cq, kMaxCqs> cqs_;
};

}  // namespace mrc::firmware
