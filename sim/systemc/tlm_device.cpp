#include "mrc/systemc/tlm_device.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "mrc/error.hpp"
#include "sim/kernel/bits.hpp"
#include "sim/nic/host_memory.hpp"
#include "sim/systemc/glue.hpp"

namespace mrc::systemc {
namespace {

using sc_core::sc_time;

/// A longer wait is cut to this, which fits SystemC's time at any resolution.
constexpr std::chrono::nanoseconds kLongestWait = std::chrono::hours{1};

unsigned checked_address_bits(unsigned bits) {
  if (bits >= 20 && bits <= 48) return bits;
  throw Error{fmt::format("dma_address_bits is {}, but must be from 20 to 48", bits)};
}

}  // namespace

struct TlmDevice::Mappings {
  Mappings(const TlmDevice& device, unsigned address_bits)
      : memory{address_bits, violations}, warnings{kReportType, device} {}

  bool transfer(bool is_write, uint64_t address, std::span<uint8_t> bytes) {
    const uint64_t unit = is_write ? sim::HostMemory::kMaxWriteBytes : sim::HostMemory::kPageBytes;
    while (!bytes.empty()) {
      const std::span part = bytes.first(std::min<uint64_t>(bytes.size(), unit - address % unit));
      const bool okay = is_write ? memory.write(address, part, sim::low_bits(part.size()))
                                 : memory.read(address, part);
      if (!okay) return false;
      address += part.size();
      bytes = bytes.subspan(part.size());
    }
    return true;
  }

  sim::Violations violations;
  sim::HostMemory memory;
  Warnings warnings;
};

TlmDevice::TlmDevice(const sc_core::sc_module_name& name, const DeviceOptions& options)
    : sc_module{name},
      register_base_{options.register_base},
      mappings_{std::make_unique<Mappings>(*this, checked_address_bits(options.dma_address_bits))} {
  memory.register_b_transport(this, &TlmDevice::access_memory);
}

TlmDevice::~TlmDevice() = default;

void TlmDevice::connect(NicModule& nic) {
  registers.bind(nic.registers);
  nic.dma.bind(memory);
  nic.interrupt.bind(interrupt_wire_);
  interrupt.bind(interrupt_wire_);
}

uint32_t TlmDevice::read_register(uint32_t address) {
  return access_register(tlm::TLM_READ_COMMAND, address, 0);
}

void TlmDevice::write_register(uint32_t address, uint32_t value) {
  access_register(tlm::TLM_WRITE_COMMAND, address, value);
}

uint32_t TlmDevice::access_register(tlm::tlm_command command, uint32_t address, uint32_t value) {
  tlm::tlm_generic_payload payload;
  prepare(payload, command, register_base_ + address,
          {reinterpret_cast<uint8_t*>(&value), sizeof(value)});
  sc_time delay;
  registers->b_transport(payload, delay);
  synchronise(delay);
  if (payload.is_response_ok()) return value;
  throw Error{fmt::format("{}: a {} of register {:#x} gave {}", name(),
                          payload.is_read() ? "read" : "write", address,
                          payload.get_response_string())};
}

uint64_t TlmDevice::map(std::span<std::byte> buffer) { return mappings_->memory.map(buffer); }

void TlmDevice::unmap(uint64_t dma_address) noexcept { mappings_->memory.unmap(dma_address); }

bool TlmDevice::wait_for_interrupt(std::chrono::nanoseconds timeout) {
  if (interrupt.read()) return true;
  const sim::Time longest = std::clamp(timeout, {}, kLongestWait).count() * sim::kNanosecond;
  wait(TimeScale::current().to_systemc(longest), interrupt.posedge_event());
  return interrupt.read();
}

void TlmDevice::access_memory(tlm::tlm_generic_payload& payload, sc_time& /*delay*/) {
  payload.set_response_status(check_plain(payload));
  if (!payload.is_response_ok()) return;
  if (!mappings_->transfer(payload.is_write(), payload.get_address(),
                           {payload.get_data_ptr(), payload.get_data_length()})) {
    payload.set_response_status(tlm::TLM_ADDRESS_ERROR_RESPONSE);
  }
  mappings_->warnings.report_new(mappings_->violations);
}

}  // namespace mrc::systemc
