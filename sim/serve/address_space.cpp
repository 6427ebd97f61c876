#include "sim/serve/address_space.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "sim/serve/client.hpp"

namespace mrc::sim {
namespace {

/// UFFD_FEATURE_WP_ASYNC, of Linux 6.7. With it, mapped files can be watched too.
constexpr uint64_t kAnyKindOfMemory = uint64_t{1} << 15;

bool enable(const protocol::Descriptor& userfaultfd, uint64_t features) {
  uffdio_api request{.api = UFFD_API, .features = features};
  return ioctl(userfaultfd.get(), UFFDIO_API, &request) == 0;
}

AddressRange addresses_left(const uffd_msg& report) {
  if (report.event == UFFD_EVENT_UNMAP) return {report.arg.remove.start, report.arg.remove.end};
  if (report.event != UFFD_EVENT_REMAP) return {};
  return {report.arg.remap.from, report.arg.remap.from + report.arg.remap.len};
}

}  // namespace

bool AddressSpace::watch_with(protocol::Descriptor userfaultfd) {
  if (reports_) return true;
  constexpr uint64_t kNeeded =
      UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMAP | UFFD_FEATURE_PAGEFAULT_FLAG_WP;
  if (!enable(userfaultfd, kNeeded | kAnyKindOfMemory) && !enable(userfaultfd, kNeeded)) {
    return false;
  }
  fcntl(userfaultfd.get(), F_SETFL, O_NONBLOCK);
  reports_ = std::move(userfaultfd);
  return true;
}

void AddressSpace::take_reports() {
  uffd_msg report{};
  while (read(fd(), &report, sizeof report) == sizeof report) {
    const AddressRange gone = addresses_left(report);
    for (const auto& known : buffers_) {
      const std::shared_ptr<Buffer> buffer = known.lock();
      if (!buffer || !buffer->range.overlaps(gone)) continue;
      const auto covers = [&](const AddressRange& earlier) {
        return earlier.start <= gone.start && gone.end <= earlier.end;
      };
      if (std::ranges::none_of(buffer->unmapped, covers)) buffer->unmapped.push_back(gone);
    }
  }
}

bool AddressSpace::exists() const {
  char byte = 0;
  return pread(maps_.get(), &byte, 1, 0) == 1;
}

std::shared_ptr<const AddressSpace::Buffer> AddressSpace::follow(AddressRange range) {
  const auto buffer = std::make_shared<Buffer>(Buffer{range, areas_in(maps_, range)});
  // Whole areas, because watching part of one would split it, and mremap cannot span a split.
  const auto watch = [this](const MemoryArea& area) {
    uffdio_register request{.range = {area.range.start, area.range.end - area.range.start},
                            .mode = UFFDIO_REGISTER_MODE_WP};
    return ioctl(fd(), UFFDIO_REGISTER, &request) == 0;
  };
  buffer->watched = reports_ && std::ranges::all_of(buffer->areas, watch);
  // A report that is still on its way is about what lay there before.
  if (buffer->watched) catch_up(range.start);

  if (buffers_.size() == buffers_.capacity()) {
    std::erase_if(buffers_, [](const auto& known) { return known.expired(); });
  }
  buffers_.push_back(buffer);
  return buffer;
}

bool AddressSpace::still_has(const Buffer& buffer, AddressRange part, bool for_writing) {
  // Reading the map is slow, and a read harms no memory.
  if (!buffer.watched) return !for_writing || looks_unchanged(buffer, part);
  const auto hits = [&](const AddressRange& gone) { return gone.overlaps(part); };
  return catch_up(part.start) && std::ranges::none_of(buffer.unmapped, hits);
}

// Takes the reports of all unmappings that have begun: the kernel refuses to unprotect a page
// while there is one. False if the page is no longer watched, as after shmdt, which is not
// reported.
bool AddressSpace::catch_up(uint64_t address) {
  constexpr timespec kPause{.tv_nsec = 100'000};
  constexpr int kMostPauses = 10'000;
  const uint64_t page = getpagesize();
  for (int pauses = 0; pauses < kMostPauses; ++pauses) {
    uffdio_writeprotect request{.range = {address - address % page, page}};
    if (ioctl(fd(), UFFDIO_WRITEPROTECT, &request) == 0) return true;
    if (errno != EAGAIN) return errno != ENOENT;
    pollfd reports{fd(), POLLIN};
    ppoll(&reports, 1, &kPause, nullptr);
    take_reports();
  }
  return true;  // The reports so far have to do.
}

bool AddressSpace::looks_unchanged(const Buffer& buffer, AddressRange part) const {
  for (const MemoryArea& now : areas_in(maps_, part)) {
    const AddressRange used{std::max(now.range.start, part.start),
                            std::min(now.range.end, part.end)};
    const auto differs = [&](const MemoryArea& then) {
      return then.range.overlaps(used) && then.backing != now.backing;
    };
    if (!now.writable || std::ranges::any_of(buffer.areas, differs)) return false;
  }
  return true;
}

std::shared_ptr<AddressSpace> AddressSpaces::of(pid_t process, protocol::Descriptor maps) {
  if (!is_proc_file(maps)) return nullptr;
  std::erase_if(spaces_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<AddressSpace> space = spaces_[process].lock();
  // Every process outside the server's PID namespace has the id 0.
  if (!space || !space->exists() || process == 0) {
    spaces_[process] = space = std::make_shared<AddressSpace>(std::move(maps));
  }
  return space;
}

void AddressSpaces::warn_of_unwatched(pid_t process) {
  if (std::exchange(warned_, true)) return;
  tell_user(fmt::format(
      "process {} has no userfaultfd: if it unmaps a registered buffer and maps like memory in its "
      "place, DMA will reach that memory",
      process));
}

}  // namespace mrc::sim
