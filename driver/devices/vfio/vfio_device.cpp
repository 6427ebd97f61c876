#include "mrc/vfio_device.hpp"

#include <fmt/core.h>
#include <linux/pci_regs.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstring>
#include <mutex>

#include "driver/devices/vfio/function.hpp"
#include "mrc/barriers.hpp"
#include "mrc/nic.hpp"
#include "mrc/serve_protocol.hpp"

namespace mrc {
namespace {

/// Completion events, commands and asynchronous events.
constexpr uint32_t kCauses = 3;
/// What a read gives that no device answers.
constexpr uint32_t kNoAnswer = UINT32_MAX;

/// What a system call that serves the interrupts has returned, unless it has failed.
int checked_result(int result) {
  if (result >= 0) return result;
  const int code = errno;
  throw DeviceError{code, fmt::format("cannot wait for interrupts: {}", std::strerror(code))};
}

uint32_t load_register(const volatile uint32_t* bar, size_t offset) {
  const uint32_t value = bar[offset / sizeof(uint32_t)];
  barrier_after_device_read();
  return value;
}

}  // namespace

struct VfioDevice::Parts {
  explicit Parts(const std::string& address) : function{address} {}

  // It has no BAR, and the eventfds are its parent's.
  void refuse_child() const {
    if (function.inherited()) throw Error{"the child of a fork cannot use its parent's device"};
  }
  [[nodiscard]] volatile uint32_t* registers_with(uint32_t address) const {
    refuse_child();
    if (address % sizeof(uint32_t) == 0 && address < pci::kRegistersBytes) return registers;
    throw Error{fmt::format("the NIC has no register at {:#x}", address)};
  }

  vfio::Function function;
  volatile uint32_t* registers = function.map_bar(pci::kRegistersBar, pci::kRegistersBytes);
  const volatile uint32_t* simulator = nullptr;

  protocol::Descriptor vectors{checked_result(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))};
  /// It is never read, so it stays readable.
  protocol::Descriptor alarm{checked_result(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))};
  protocol::Descriptor either{checked_result(epoll_create1(EPOLL_CLOEXEC))};

  uint64_t page_bytes = sysconf(_SC_PAGESIZE);
  std::mutex mapping;
  std::optional<vfio::AddressPool> addresses;
};

std::string VfioDevice::find(const std::string& address) { return vfio::Function::find(address); }

VfioDevice::VfioDevice(const std::string& address, VfioOptions options)
    : parts_{std::make_unique<Parts>(address)}, info_{std::move(options.settings)} {
  vfio::Function& function = parts_->function;
  for (const int source : {parts_->vectors.get(), parts_->alarm.get()}) {
    epoll_event event{.events = EPOLLIN};
    checked_result(epoll_ctl(parts_->either.get(), EPOLL_CTL_ADD, source, &event));
  }
  if (function.read_config(PCI_SUBSYSTEM_VENDOR_ID) == pci::kVendorId &&
      function.read_config(PCI_SUBSYSTEM_ID) == pci::kSimulatedSubsystem) {
    parts_->simulator = function.map_bar(pci::kSimulatorBar, sizeof(pci::SimulatorPage));
  }

  // The kernel has reset it only if its bridge passes that on. A killed driver's DMA must have
  // ended before there is memory to reach.
  function.set_bus_master(false);
  Nic::reset_function(*this);
  parts_->addresses.emplace(function.usable_addresses(),
                            read_register(layout::kDeviceDmaAddressBitsAddr), parts_->page_bytes);
  function.route_vectors(options.msix, kCauses, parts_->vectors.get());
  function.route_alarms(parts_->alarm.get());
  function.set_bus_master(true);

  if (info_) {
    Nic{*this}.configure_network(info_->network);
  } else if (parts_->simulator != nullptr) {
    info_ = read_description();
  }
}

VfioDevice::~VfioDevice() {
  try {
    Nic::reset_function(*this);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The kernel goes on to take the bus and the mappings from it.
  }
}

DeviceInfo VfioDevice::read_description() const {
  using Page = pci::SimulatorPage;
  const uint32_t size = load_register(parts_->simulator, offsetof(Page, description_bytes));
  if (size > sizeof(Page::description)) lose("it does not answer");
  std::vector<uint32_t> words(size / sizeof(uint32_t) + 1);
  for (size_t at = 0; at < size; at += sizeof(uint32_t)) {
    words[at / sizeof(uint32_t)] =
        load_register(parts_->simulator, offsetof(Page, description) + at);
  }
  return protocol::decode_info({reinterpret_cast<const char*>(words.data()), size});
}

void VfioDevice::lose(const char* why) const {
  eventfd_write(parts_->alarm.get(), 1);
  throw DeviceLost{fmt::format("{}: the function is lost: {}", parts_->function.address(), why)};
}

uint32_t VfioDevice::read_register(uint32_t address) {
  const volatile uint32_t* const bar = parts_->registers_with(address);
  const uint32_t value = load_register(bar, address);
  if (value == kNoAnswer && load_register(bar, layout::kDeviceIdentityAddr) == kNoAnswer) {
    lose("it does not answer");
  }
  return value;
}

void VfioDevice::write_register(uint32_t address, uint32_t value) {
  volatile uint32_t* const bar = parts_->registers_with(address);
  barrier_before_doorbell();
  bar[address / sizeof(uint32_t)] = value;
  barrier_after_doorbell();
}

uint64_t VfioDevice::map(std::span<std::byte> buffer) {
  const uint64_t page = parts_->page_bytes;
  const auto start = reinterpret_cast<uintptr_t>(buffer.data());
  const uint64_t offset = start % page;
  const uint64_t size = (offset + buffer.size() + page - 1) / page * page;
  const std::lock_guard lock{parts_->mapping};
  const std::optional<uint64_t> address =
      size >= buffer.size() ? parts_->addresses->take(size, start - offset) : std::nullopt;
  if (!address) {
    throw DeviceError{ENOMEM,
                      fmt::format("the NIC's addresses have no room for {} bytes", buffer.size())};
  }
  try {
    parts_->function.map_pages(*address, start - offset, size);
  } catch (...) {
    parts_->addresses->give_back(*address);
    throw;
  }
  return *address + offset;
}

void VfioDevice::unmap(uint64_t dma_address) noexcept {
  if (parts_->function.inherited()) return;
  const uint64_t address = dma_address - dma_address % parts_->page_bytes;
  const std::lock_guard lock{parts_->mapping};
  const uint64_t size = parts_->addresses->size_at(address);
  if (size != 0 && parts_->function.unmap_pages(address, size)) {
    parts_->addresses->give_back(address);
  }
}

DmaBlock VfioDevice::allocate(size_t size) {
  void* const start = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc{};
  const std::span bytes{static_cast<std::byte*>(start), size};
  // Otherwise an older kernel could leave the pinned page to the child of a fork.
  madvise(start, size, MADV_WIPEONFORK);
  try {
    return {bytes, map(bytes)};
  } catch (...) {
    munmap(start, size);
    throw;
  }
}

void VfioDevice::release(const DmaBlock& block) noexcept {
  unmap(block.address);
  munmap(block.bytes.data(), block.bytes.size());
}

bool VfioDevice::wait_for_interrupt(std::chrono::nanoseconds timeout) {
  using Clock = std::chrono::steady_clock;
  using std::chrono::nanoseconds;
  parts_->refuse_child();
  timeout = std::min<nanoseconds>(timeout, std::chrono::years{1});
  for (auto deadline = Clock::now() + timeout;;) {
    const int64_t left = std::max<int64_t>(nanoseconds{deadline - Clock::now()}.count(), 0);
    const timespec span{left / std::nano::den, left % std::nano::den};
    std::array<pollfd, 2> watched{{{parts_->vectors.get(), POLLIN}, {parts_->alarm.get(), POLLIN}}};
    const int ready = ppoll(watched.data(), watched.size(), &span, nullptr);
    if (watched[1].revents != 0) lose("it has failed, or the kernel wants it back");
    if (eventfd_t count = 0; ready > 0 && eventfd_read(parts_->vectors.get(), &count) == 0)
      return true;
    if (ready != 0) continue;

    // The simulator may be slower than any limit that suits hardware.
    if (parts_->simulator == nullptr || timeout.count() <= 0 ||
        read_register(layout::kDeviceCommandConsumerAddr) ==
            read_register(layout::kDeviceCommandProducerAddr)) {
      return false;
    }
    deadline = Clock::now() + timeout;
  }
}

int VfioDevice::interrupt_fd() const { return parts_->either.get(); }

std::optional<std::chrono::nanoseconds> VfioDevice::simulated_clock() {
  if (parts_->simulator == nullptr || parts_->function.inherited()) return std::nullopt;
  constexpr size_t kOffset = offsetof(pci::SimulatorPage, nanoseconds);
  const uint32_t low = load_register(parts_->simulator, kOffset);
  const uint32_t high = load_register(parts_->simulator, kOffset + sizeof low);
  if (high == kNoAnswer) lose("it does not answer");
  return std::chrono::nanoseconds{uint64_t{high} << 32 | low};
}

}  // namespace mrc
