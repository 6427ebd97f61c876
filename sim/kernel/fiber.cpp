#include "sim/kernel/fiber.hpp"

#include <bit>
#include <cstdint>
#include <utility>

namespace mrc::sim {

Fiber::Fiber(std::function<void()> body)
    : body_{std::move(body)}, stack_{std::make_unique_for_overwrite<std::byte[]>(kStackBytes)} {
  getcontext(&inside_);
  inside_.uc_stack = {.ss_sp = stack_.get(), .ss_size = kStackBytes};
  inside_.uc_link = &outside_;
  // makecontext passes only arguments of the size of an int.
  const auto self = std::bit_cast<uint64_t>(this);
  makecontext(&inside_, reinterpret_cast<void (*)()>(&enter), 2, static_cast<unsigned>(self >> 32),
              static_cast<unsigned>(self));
}

void Fiber::enter(unsigned self_high, unsigned self_low) noexcept {
  auto* self = std::bit_cast<Fiber*>(uint64_t{self_high} << 32 | self_low);
  self->body_();
  self->finished_ = true;
}

void Fiber::resume() {
  if (!finished_) swapcontext(&outside_, &inside_);
}

void Fiber::pause() { swapcontext(&inside_, &outside_); }

}  // namespace mrc::sim
