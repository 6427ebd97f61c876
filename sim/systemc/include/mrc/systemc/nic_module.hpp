#pragma once

#include <tlm_utils/simple_initiator_socket.h>
#include <tlm_utils/simple_target_socket.h>

#include <cstdint>
#include <memory>
#include <string>
#include <systemc>
#include <tlm>

#include "mrc/systemc/port.hpp"

namespace mrc::systemc {

struct NicOptions {
  std::string profile = "8x100g";
  /// Of a DMA read. DMA writes and register accesses take half.
  sc_core::sc_time dma_latency{500, sc_core::SC_NS};
};

/// The NIC's RTL and firmware, clocked from within and only while they have work.
/// docs/guides/systemc.md gives the rules of each socket.
class NicModule final : public sc_core::sc_module {
 public:
  static constexpr uint64_t kRegisterBytes = uint64_t{1} << 20;
  /// The message type of its warnings and errors.
  static constexpr const char* kReportType = "/mrc/nic";

  tlm_utils::simple_target_socket<NicModule> registers{"registers"};
  tlm_utils::simple_initiator_socket<NicModule> dma{"dma"};
  sc_core::sc_out<bool> interrupt{"interrupt"};
  sc_core::sc_vector<Port> ports{"ports"};

  /// Throws mrc::Error if there is no such profile.
  explicit NicModule(const sc_core::sc_module_name& name, const NicOptions& options = {});
  ~NicModule() override;

  /// The clock edges that were not skipped.
  [[nodiscard]] uint64_t cycles_evaluated() const;

 private:
  SC_HAS_PROCESS(NicModule);
  class Core;

  void run();
  void access_register(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);

  std::unique_ptr<Core> core_;
};

}  // namespace mrc::systemc
