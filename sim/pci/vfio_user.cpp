#include "sim/pci/vfio_user.hpp"

#include <fmt/core.h>
#include <linux/vfio.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <iterator>

#include "mrc/serve_protocol.hpp"
#include "sim/pci/refusal.hpp"

namespace mrc::sim::vfio_user {
namespace {

using protocol::MalformedMessage;

constexpr uint32_t kMostMessageBytes = 64 * 1024;
constexpr uint16_t kMinorVersion = 1;

void require_index(uint32_t index, uint32_t count, const char* what) {
  if (index >= count) throw Refusal{EINVAL, fmt::format("there is no {} {}", what, index)};
}

std::string describe_region(vfio_region_info asked) {
  require_index(asked.index, VFIO_PCI_NUM_REGIONS, "region");
  vfio_region_info info{.argsz = sizeof info, .index = asked.index};
  info.size = PciFunction::region_bytes(asked.index);
  if (info.size != 0) info.flags = VFIO_REGION_INFO_FLAG_READ | VFIO_REGION_INFO_FLAG_WRITE;
  return text_of(info);
}

std::string describe_irq(vfio_irq_info asked) {
  require_index(asked.index, VFIO_PCI_NUM_IRQS, "interrupt index");
  return text_of(vfio_irq_info{.argsz = sizeof asked,
                               .flags = VFIO_IRQ_INFO_EVENTFD,
                               .index = asked.index,
                               .count = Interrupts::vectors(asked.index)});
}

}  // namespace

std::span<char> Conversation::room() {
  if (filled_ < sizeof header_) return protocol::bytes_of(header_).subspan(filled_);
  return std::span{body_}.subspan(filled_ - sizeof header_);
}

std::string Conversation::take(size_t count, std::vector<protocol::Descriptor> descriptors) {
  std::ranges::move(descriptors, std::back_inserter(descriptors_));
  if (descriptors_.size() > kMostDescriptors) {
    throw MalformedMessage{fmt::format("a message has over {} descriptors", kMostDescriptors)};
  }
  filled_ += count;
  if (filled_ == sizeof header_) check_header();
  if (filled_ < sizeof header_ || filled_ < header_.size) return {};
  filled_ = 0;
  std::string answer = reply();
  descriptors_.clear();
  return answer;
}

void Conversation::check_header() {
  if (header_.size < sizeof header_ || header_.size > kMostMessageBytes) {
    throw MalformedMessage{fmt::format("a message's size is {}, but must be from {} to {}",
                                       header_.size, sizeof header_, kMostMessageBytes)};
  }
  if ((header_.flags & Header::kTypeMask) != 0) throw MalformedMessage{"a message is no command"};
  if (greeted_ == (header_.operation == Operation::kVersion)) {
    throw MalformedMessage{"a vfio-user client must give its version once, and first"};
  }
  body_.resize(header_.size - sizeof header_);
}

std::string Conversation::reply() {
  Header header{.id = header_.id, .operation = header_.operation, .flags = Header::kReply};
  std::string body;
  try {
    body = serve();
  } catch (const Refusal& refusal) {
    header.flags |= Header::kError;
    header.error = refusal.code();
    const std::string what = fmt::format("vfio-user command {} was refused: {}",
                                         static_cast<int>(header.operation), refusal.what());
    // A client may well try a feature to see whether it is there.
    refusal.code() == ENOTSUP ? function_->logic().note(what) : function_->logic().complain(what);
  }
  if ((header_.flags & Header::kNoReply) != 0) return {};
  header.size = static_cast<uint32_t>(sizeof header + body.size());
  return text_of(header) + body;
}

template <typename Request>
Request Conversation::request() const {
  Request asked;
  if (body_.size() < sizeof asked) {
    throw Refusal{EINVAL, fmt::format("it has {} bytes of {}", body_.size(), sizeof asked)};
  }
  std::memcpy(&asked, body_.data(), sizeof asked);
  return asked;
}

std::string Conversation::serve() {
  switch (header_.operation) {
    case Operation::kVersion:
      return greet();
    case Operation::kDmaMap:
      map();
      return {};
    case Operation::kDmaUnmap:
      return unmap();
    case Operation::kDeviceInfo:
      return text_of(DeviceSizes{.flags = VFIO_DEVICE_FLAGS_RESET | VFIO_DEVICE_FLAGS_PCI,
                                 .regions = VFIO_PCI_NUM_REGIONS,
                                 .irqs = VFIO_PCI_NUM_IRQS});
    case Operation::kRegionInfo:
      return describe_region(request<vfio_region_info>());
    case Operation::kIrqInfo:
      return describe_irq(request<vfio_irq_info>());
    case Operation::kSetIrqs:
      set_irqs();
      return {};
    case Operation::kRegionRead:
      return read();
    case Operation::kRegionWrite:
      return write();
    case Operation::kReset:
      function_->reset();
      return {};
    default:
      throw Refusal{ENOTSUP, "this server does not have it"};
  }
}

// The client's own limits do not matter, as it is never sent a descriptor or a request. QEMU
// refuses a limit on mappings as high as ours, and does not enforce the default.
std::string Conversation::greet() {
  if (body_.size() < sizeof(Version) || request<Version>().major != 0) {
    throw MalformedMessage{"the client does not speak version 0 of vfio-user"};
  }
  greeted_ = true;
  return text_of(Version{.minor = std::min(request<Version>().minor, kMinorVersion)}) +
         fmt::format(R"({{"capabilities":{{"max_msg_fds":{},"max_data_xfer_size":{}}}}})",
                     kMostDescriptors, kMostDataBytes) +
         '\0';
}

void Conversation::map() {
  const auto asked = request<DmaMap>();
  if (descriptors_.size() > 1) throw Refusal{EINVAL, "a mapping has at most one descriptor"};
  descriptors_.resize(1);
  function_->memory().map({.address = asked.address,
                           .size = asked.size,
                           .file_offset = asked.file_offset,
                           .readable = (asked.flags & VFIO_DMA_MAP_FLAG_READ) != 0,
                           .writable = (asked.flags & VFIO_DMA_MAP_FLAG_WRITE) != 0},
                          descriptors_.front());
  function_->logic().note(
      fmt::format("map {} bytes at DMA address {:#x}", asked.size, asked.address));
}

std::string Conversation::unmap() {
  const auto asked = request<DmaUnmap>();
  if (asked.flags == VFIO_DMA_UNMAP_FLAG_ALL) {
    function_->memory().clear();
    function_->logic().note("unmap everything");
  } else if (asked.flags == 0) {
    function_->memory().unmap(asked.address, asked.size);
    function_->logic().note(
        fmt::format("unmap {} bytes at DMA address {:#x}", asked.size, asked.address));
  } else {
    throw Refusal{ENOTSUP, "this server keeps no record of dirty pages"};
  }
  return text_of(asked);
}

void Conversation::set_irqs() {
  const auto asked = request<SetIrqs>();
  require_index(asked.index, VFIO_PCI_NUM_IRQS, "interrupt index");
  Interrupts& interrupts = function_->interrupts();
  if (asked.flags == (VFIO_IRQ_SET_ACTION_TRIGGER | VFIO_IRQ_SET_DATA_EVENTFD)) {
    interrupts.attach(asked.index, asked.start, asked.count, descriptors_);
  } else if (asked.flags != (VFIO_IRQ_SET_ACTION_TRIGGER | VFIO_IRQ_SET_DATA_NONE)) {
    throw Refusal{ENOTSUP, "vectors can only be given eventfds, triggered and disabled"};
  } else if (asked.count == 0) {
    interrupts.detach_all(asked.index);
  } else {
    interrupts.trigger(asked.index, asked.start, asked.count);
  }
}

std::string Conversation::read() {
  const auto asked = request<RegionAccess>();
  if (asked.count > kMostDataBytes) {
    throw Refusal{EINVAL, fmt::format("a read has at most {} bytes", kMostDataBytes)};
  }
  std::string data(asked.count, '\0');
  function_->read(asked.region, asked.offset,
                  {reinterpret_cast<uint8_t*>(data.data()), data.size()});
  return text_of(asked) + data;
}

std::string Conversation::write() {
  const auto asked = request<RegionAccess>();
  const std::span data =
      std::span{reinterpret_cast<const uint8_t*>(body_.data()), body_.size()}.subspan(sizeof asked);
  if (data.size() != asked.count) {
    throw Refusal{EINVAL,
                  fmt::format("a write of {} bytes came with {}", asked.count, data.size())};
  }
  function_->write(asked.region, asked.offset, data);
  return text_of(asked);
}

}  // namespace mrc::sim::vfio_user
