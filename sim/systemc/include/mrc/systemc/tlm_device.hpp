#pragma once

#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <systemc>
#include <tlm>

#include "mrc/device.hpp"
#include "mrc/systemc/nic_module.hpp"

namespace mrc::systemc {

struct DeviceOptions {
  /// Where the NIC's registers are on the bus that `registers` is bound to.
  uint64_t register_base = 0;
  /// From 20 to 48, and at most the NIC's own. Every profile has 32.
  unsigned dma_address_bits = 32;
};

/// The driver's way to a NicModule. Calls take simulated time, so make them from an SC_THREAD.
class TlmDevice final : public sc_core::sc_module, public Device {
 public:
  /// The message type of its warnings.
  static constexpr const char* kReportType = "/mrc/device";

  tlm_utils::simple_initiator_socket<TlmDevice> registers{"registers"};
  /// The mapped buffers, at their DMA addresses.
  tlm_utils::simple_target_socket<TlmDevice> memory{"memory"};
  sc_core::sc_in<bool> interrupt{"interrupt"};

  /// Throws mrc::Error if an option is out of range.
  explicit TlmDevice(const sc_core::sc_module_name& name, const DeviceOptions& options = {});
  ~TlmDevice() override;

  /// Binds all three straight to the NIC's.
  void connect(NicModule& nic);

  /// These two throw mrc::Error on an error response.
  uint32_t read_register(uint32_t address) override;
  void write_register(uint32_t address, uint32_t value) override;
  uint64_t map(std::span<std::byte> buffer) override;
  void unmap(uint64_t dma_address) noexcept override;
  bool wait_for_interrupt(std::chrono::nanoseconds timeout) override;

 private:
  struct Mappings;

  uint32_t access_register(tlm::tlm_command command, uint32_t address, uint32_t value);
  void access_memory(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);

  uint64_t register_base_;
  std::unique_ptr<Mappings> mappings_;
  sc_core::sc_signal<bool> interrupt_wire_{"interrupt_wire"};
};

}  // namespace mrc::systemc
