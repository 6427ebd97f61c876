#pragma once

#include <poll.h>

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace mrc::sim {

class Cluster;
class Timeline;

/// Something that has one host's NIC to itself, in place of the server's clients.
class Attachment {
 public:
  using Watched = std::array<pollfd, 2>;

  virtual ~Attachment() = default;

  [[nodiscard]] virtual uint32_t host() const = 0;
  /// It comes before the rest.
  virtual void attach(Cluster& cluster, Timeline& timeline) = 0;

  [[nodiscard]] virtual Watched watched() const = 0;
  /// Takes what poll() made of watched().
  virtual void on_polled(std::span<const pollfd> polled) = 0;
  /// It is called between the steps of time.
  virtual void service() = 0;
  /// Time passes only while something is in use, and at full speed while something is busy.
  [[nodiscard]] virtual bool in_use() const = 0;
  [[nodiscard]] virtual bool busy() const = 0;
};

using Attachments = std::vector<std::unique_ptr<Attachment>>;

}  // namespace mrc::sim
