#include "sim/serve/client_memory.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <limits>
#include <stdexcept>

#include "mrc/error.hpp"

namespace mrc::sim {

class ClientMemory::Mapping final : public ForeignBuffer {
 public:
  Mapping(ClientMemory& owner, uint64_t address, uint64_t size)
      : bytes{size},
        dma_address{owner.bus_->map(*this, address, size)},
        owner_{&owner},
        address_{address},
        buffer_{owner.space_ ? owner.space_->follow({address, address + size}) : nullptr} {}
  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping() override { owner_->bus_->unmap(dma_address); }

  bool read(uint64_t offset, std::span<uint8_t> data) override {
    return open("read", offset) && unchanged(offset, data.size(), false) &&
           moved(pread(file(), data.data(), data.size(), place(offset)), data.size(), offset);
  }

  // A process that polls the last byte, as for a completion's phase, then finds the others there.
  bool write(uint64_t offset, std::span<const uint8_t> data) override {
    const size_t most = data.size() - 1;
    if (!open("write", offset) || !unchanged(offset, data.size(), true) ||
        !moved(pwrite(file(), data.data(), most, place(offset)), most, offset)) {
      return false;
    }
    std::atomic_thread_fence(std::memory_order_release);
    return moved(pwrite(file(), &data[most], 1, place(offset + most)), 1, offset);
  }

  bool write_unordered(uint64_t offset, std::span<const uint8_t> data) override {
    return open("write", offset) && unchanged(offset, data.size(), true) &&
           moved(pwrite(file(), data.data(), data.size(), place(offset)), data.size(), offset);
  }

  [[nodiscard]] bool prefers_long_reads() const override { return true; }

  const uint64_t bytes;
  const uint64_t dma_address;
  bool unmapped = false;

 private:
  [[nodiscard]] int file() const { return owner_->file_.get(); }
  [[nodiscard]] off_t place(uint64_t offset) const { return static_cast<off_t>(address_ + offset); }

  bool open(std::string_view access, uint64_t offset) {
    if (!owner_->file_) return false;
    if (unmapped) {
      complain(
          fmt::format("DMA {} at {:#x}, outside any mapping: the buffer at {:#x} was unmapped "
                      "while a key or ring still used it",
                      access, dma_address + offset, address_));
    }
    return !unmapped;
  }

  bool unchanged(uint64_t offset, size_t count, bool for_writing) {
    const AddressRange part{address_ + offset, address_ + offset + count};
    if (!buffer_ || owner_->space_->still_has(*buffer_, part, for_writing)) return true;
    char byte = 0;
    if (moved(pread(file(), &byte, 1, place(offset)), 1, offset)) {
      complain(
          fmt::format("DMA at {:#x} was refused: the process unmapped or changed its memory at "
                      "{:#x} while a key or ring still used it",
                      dma_address + offset, part.start));
    }
    return false;
  }

  // The memory of a process that has just ended reads as empty, which is no misuse.
  bool moved(ssize_t count, size_t wanted, uint64_t offset) {
    if (count == static_cast<ssize_t>(wanted)) return true;
    if (count != 0) {
      complain(fmt::format("DMA at {:#x} failed: the process has no memory at {:#x} any more",
                           dma_address + offset, address_ + offset));
    }
    return false;
  }

  void complain(const std::string& what) {
    if (!std::exchange(complained_, true)) owner_->complain_(what);
  }

  ClientMemory* owner_;
  uint64_t address_;
  std::shared_ptr<const AddressSpace::Buffer> buffer_;
  bool complained_ = false;
};

ClientMemory::ClientMemory(protocol::Descriptor file, HostMemory& bus, Complaint complain)
    : file_{std::move(file)}, bus_{&bus}, complain_{std::move(complain)} {
  if (!is_proc_file(file_)) {
    throw Error{"the request to open came without the client's /proc/self/mem"};
  }
}

uint64_t ClientMemory::map(uint64_t address, uint64_t bytes) {
  constexpr uint64_t kEnd = std::numeric_limits<off_t>::max();
  const auto reachable = [this](uint64_t place) {
    char byte = 0;
    return pread(file_.get(), &byte, 1, static_cast<off_t>(place)) == 1;
  };
  if (bytes == 0 || address > kEnd || bytes > kEnd - address || !reachable(address) ||
      !reachable(address + bytes - 1)) {
    throw Error{fmt::format("the NIC cannot reach {} bytes at {:#x}", bytes, address)};
  }
  if (mappings_.size() == kMostMappings) {
    throw Error{fmt::format("a client may have at most {} mappings", kMostMappings)};
  }
  try {
    const auto mapping = std::make_shared<Mapping>(*this, address, bytes);
    mappings_[mapping->dma_address] = mapping;
    return mapping->dma_address;
  } catch (const std::length_error& error) {
    throw Error{error.what()};
  }
}

void ClientMemory::unmap(uint64_t dma_address) {
  const auto found = mappings_.find(dma_address);
  if (found == mappings_.end()) {
    complain_(fmt::format("unmapped {:#x}, which it has not mapped", dma_address));
    return;
  }
  found->second->unmapped = true;
  mappings_.erase(found);
}

void ClientMemory::close() {
  file_ = {};
  space_.reset();  // Nobody would read its reports, and the process would wait for that.
}

MappingHold ClientMemory::hold(uint64_t dma_address, uint64_t bytes) const {
  const auto after = mappings_.upper_bound(dma_address);
  if (after == mappings_.begin()) return nullptr;
  const auto& [start, mapping] = *std::prev(after);
  const uint64_t offset = dma_address - start;
  return offset < mapping->bytes && bytes <= mapping->bytes - offset ? mapping : nullptr;
}

}  // namespace mrc::sim
