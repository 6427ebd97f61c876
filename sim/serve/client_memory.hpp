#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "mrc/unix_socket.hpp"
#include "sim/nic/host_memory.hpp"
#include "sim/serve/address_space.hpp"
#include "sim/serve/virtual_registers.hpp"

namespace mrc::sim {

/// Keeps a mapping's DMA addresses from being given out again.
using MappingHold = std::shared_ptr<const ForeignBuffer>;

/// The buffers that one client has mapped, reached through its /proc/self/mem. Unlike a process id,
/// that file can never come to mean another process, or the program that this one execs.
class ClientMemory {
 public:
  /// Throws Error if `file` is not such a file. This must outlive every hold.
  ClientMemory(protocol::Descriptor file, HostMemory& bus, Complaint complain);

  /// For buffers mapped from now on, DMA fails once the process has unmapped or moved them.
  void check_against(std::shared_ptr<AddressSpace> space) { space_ = std::move(space); }

  /// Throws Error if the buffer cannot be reached, or there is no room for it.
  uint64_t map(uint64_t address, uint64_t bytes);
  /// DMA there fails from now on.
  void unmap(uint64_t dma_address);
  /// So does all DMA, for good.
  void close();

  /// Null unless one mapping has all these DMA addresses.
  [[nodiscard]] MappingHold hold(uint64_t dma_address, uint64_t bytes) const;

 private:
  class Mapping;
  static constexpr size_t kMostMappings = 65'536;

  protocol::Descriptor file_;
  std::shared_ptr<AddressSpace> space_;
  HostMemory* bus_;
  Complaint complain_;
  std::map<uint64_t, std::shared_ptr<Mapping>> mappings_;  // By DMA address.
};

}  // namespace mrc::sim
