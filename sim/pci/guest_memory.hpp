#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "mrc/unix_socket.hpp"

namespace mrc::sim {

/// What a client has mapped for DMA, at addresses of its own choice. It is in files that the client
/// shares, and may cut short at any time.
class GuestMemory {
 public:
  static constexpr size_t kMostMappings = size_t{1} << 22;

  struct Window {
    uint64_t address = 0;
    uint64_t size = 0;
    uint64_t file_offset = 0;
    bool readable = false;
    bool writable = false;
  };

  /// Without a file the window exists, but DMA to it fails. Both throw Refusal.
  void map(const Window& window, const protocol::Descriptor& file);
  /// Of every window in the range, which must cut none.
  void unmap(uint64_t address, uint64_t size);
  void clear() { mappings_.clear(); }

  /// Both return why they failed, or nothing.
  std::string_view read(uint64_t address, std::span<uint8_t> bytes) const;
  /// The last byte lands last.
  std::string_view write(uint64_t address, std::span<const uint8_t> bytes) const;

 private:
  struct File;
  struct Mapping {
    Window window;
    std::shared_ptr<const File> file;

    [[nodiscard]] uint64_t last() const { return window.address + (window.size - 1); }
  };

  std::shared_ptr<const File> share(const Window& window, const protocol::Descriptor& file);
  /// The one that has `address`, or null.
  [[nodiscard]] const Mapping* find(uint64_t address) const;
  std::string_view copy(uint64_t address, std::span<uint8_t> bytes, bool writes) const;

  std::map<uint64_t, Mapping> mappings_;  // By address.
  std::vector<std::weak_ptr<const File>> files_;
};

}  // namespace mrc::sim
