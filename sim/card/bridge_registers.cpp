#include "sim/card/bridge_registers.hpp"

#include <bit>
#include <utility>

namespace mrc::sim {

void BridgeRegisters::write(Time now, uint32_t address, uint32_t value) {
  accesses_.push_back({state_->link.word_to_nic(now), address, value});
}

void BridgeRegisters::read(Time now, uint32_t address) {
  accesses_.push_back({state_->link.word_to_nic(now), address, std::nullopt});
}

std::optional<uint32_t> BridgeRegisters::take_value(Time now) {
  if (!value_ || value_->arrives > now) return std::nullopt;
  return std::exchange(value_, std::nullopt)->word;
}

void BridgeRegisters::sample(Time now) {
  const bool address_offered = (*pins_.awvalid | *pins_.arvalid) != 0;
  const bool address_goes =
      ((*pins_.awvalid & *pins_.awready) | (*pins_.arvalid & *pins_.arready)) != 0;
  address_held_ = address_offered && !address_goes;
  data_held_ = *pins_.wvalid != 0 && *pins_.wready == 0;

  const bool written = (*pins_.bvalid & *pins_.bready) != 0;
  if (written || (*pins_.rvalid & *pins_.rready) != 0) {
    if (!address_taken_ || written != data_taken_) {
      state_->violations.record("the card answered a register access that it had not taken");
      return;
    }
    if (*(written ? pins_.bresp : pins_.rresp) != 0) ++errors;
    if (!written) value_ = {state_->link.word_to_host(now), *pins_.rdata};
    accesses_.pop_front();
    address_taken_ = data_taken_ = false;
  }
  address_taken_ = address_taken_ || address_goes;
  data_taken_ = data_taken_ || (*pins_.wvalid & *pins_.wready) != 0;

  if (const uint8_t vector = *pins_.vector_acknowledge; vector != 0) {
    if ((*pins_.vector_request & vector) == 0) state_->violations.record("a vector was withdrawn");
    interrupts_.push_back(
        {state_->link.word_to_host(now), static_cast<uint32_t>(std::countr_zero(vector))});
  }
}

void BridgeRegisters::drive(Time now) {
  for (; !interrupts_.empty() && interrupts_.front().arrives <= now; interrupts_.pop_front()) {
    ++messages.at(interrupts_.front().word);
  }
  const unsigned requests = *pins_.vector_request;
  *pins_.vector_acknowledge =
      requests == 0 || state_->stalls() ? 0 : static_cast<uint8_t>(std::bit_floor(requests));

  const Access* const access =
      !idle() && accesses_.front().arrives <= now ? &accesses_.front() : nullptr;
  const bool writes = access != nullptr && access->value;
  const bool addresses =
      access != nullptr && !address_taken_ && (address_held_ || !state_->stalls());
  state_->writing_register = writes;
  *pins_.awvalid = addresses && writes ? 1 : 0;
  *pins_.arvalid = addresses && !writes ? 1 : 0;
  *pins_.wvalid = writes && !data_taken_ && (data_held_ || !state_->stalls()) ? 1 : 0;
  *pins_.bready = *pins_.rready = access != nullptr && !state_->stalls() ? 1 : 0;
  if (access != nullptr) {
    *pins_.awaddr = *pins_.araddr = access->address;
    *pins_.wdata = access->value.value_or(0);
    *pins_.wstrb = 0xF;
  }
}

void BridgeRegisters::reset() {
  accesses_.clear();
  address_taken_ = data_taken_ = address_held_ = data_held_ = false;
}

}  // namespace mrc::sim
