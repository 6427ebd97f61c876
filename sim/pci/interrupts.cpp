#include "sim/pci/interrupts.hpp"

#include <fmt/core.h>
#include <linux/vfio.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "sim/pci/refusal.hpp"

namespace mrc::sim {
namespace {

bool is_eventfd(const protocol::Descriptor& file) {
  std::error_code ignored;
  return std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", file.get()), ignored) ==
         "anon_inode:[eventfd]";
}

// A write to one that is full would wait, and could tell its reader nothing new.
void signal_eventfd(const protocol::Descriptor& file) {
  pollfd room{.fd = file.get(), .events = POLLOUT};
  if (poll(&room, 1, 0) == 1) eventfd_write(file.get(), 1);
}

}  // namespace

uint32_t Interrupts::vectors(uint32_t kind) {
  if (kind == VFIO_PCI_MSI_IRQ_INDEX) return ConfigSpace::kMsiVectors;
  if (kind == VFIO_PCI_ERR_IRQ_INDEX) return 1;  // It never fires, but QEMU warns without it.
  return kind == VFIO_PCI_MSIX_IRQ_INDEX ? ConfigSpace::kMsixVectors : 0;
}

void Interrupts::check_range(uint32_t kind, uint32_t first, uint32_t count) {
  if (uint64_t{first} + count <= vectors(kind)) return;
  throw Refusal{EINVAL, fmt::format("interrupt index {} has {} vectors, and not {} from {}", kind,
                                    vectors(kind), count, first)};
}

void Interrupts::attach(uint32_t kind, uint32_t first, uint32_t count,
                        std::span<protocol::Descriptor> eventfds) {
  check_range(kind, first, count);
  if (!eventfds.empty() &&
      (eventfds.size() != count || !std::ranges::all_of(eventfds, is_eventfd))) {
    throw Refusal{EINVAL, "each vector needs one eventfd"};
  }
  if (kind == VFIO_PCI_ERR_IRQ_INDEX || (kind != kind_ && eventfds.empty())) return;
  if (kind != kind_) eventfds_ = {};
  kind_ = kind;
  for (uint32_t i = 0; i < count; ++i) {
    eventfds_[first + i] = eventfds.empty() ? protocol::Descriptor{} : std::move(eventfds[i]);
  }
  const uint32_t waiting = std::exchange(pending_, 0);
  for (uint32_t cause = 0; cause < eventfds_.size(); ++cause) {
    if ((waiting >> cause & 1) != 0) raise(cause);
  }
}

void Interrupts::detach_all(uint32_t kind) {
  if (kind == kind_) *this = {};
}

void Interrupts::trigger(uint32_t kind, uint32_t first, uint32_t count) const {
  check_range(kind, first, count);
  if (kind == kind_)
    std::ranges::for_each(std::span{eventfds_}.subspan(first, count), signal_eventfd);
}

void Interrupts::raise(uint32_t cause) {
  uint32_t vector = cause;
  // MSI grants a power of two, and the function may change only so many bits of its message.
  for (uint32_t granted = ConfigSpace::kMsiVectors;
       kind_ == VFIO_PCI_MSI_IRQ_INDEX && granted != 0 && !eventfds_[vector]; granted /= 2) {
    vector %= granted;
  }
  if (eventfds_[vector]) {
    signal_eventfd(eventfds_[vector]);
  } else {
    pending_ |= 1U << cause;
  }
}

}  // namespace mrc::sim
