// A vfio-user client, in QEMU's place, and the driver's Device on top of it.
#pragma once

#include <linux/pci_regs.h>
#include <linux/vfio.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "mrc/driver.hpp"
#include "mrc/serve_protocol.hpp"
#include "sim/pci/vfio_user.hpp"
#include "tests/sim/serve/served_end.hpp"
#include "tests/sim/serve/served_fabric.hpp"

namespace mrc::sim {

using protocol::Descriptor;
using vfio_user::Header;
using vfio_user::Operation;
using vfio_user::text_of;

constexpr uint32_t kConfig = VFIO_PCI_CONFIG_REGION_INDEX;

class UserClient {
 public:
  struct Reply {
    uint32_t error = 0;
    std::string body;

    template <typename Part>
    [[nodiscard]] Part as() const {
      if (error != 0 || body.size() < sizeof(Part)) throw std::runtime_error{"it was refused"};
      Part part;
      std::memcpy(&part, body.data(), sizeof part);
      return part;
    }
  };

  explicit UserClient(const std::string& path, bool greets = true)
      : socket{protocol::connect_to(path)} {
    if (greets) call(Operation::kVersion, text_of(vfio_user::Version{0, 1}) + "{}" + '\0');
  }

  static std::string message(Operation operation, const std::string& body, uint32_t flags = 0) {
    const auto size = static_cast<uint32_t>(sizeof(Header) + body.size());
    return text_of(Header{.id = 7, .operation = operation, .size = size, .flags = flags}) + body;
  }
  /// Each descriptor goes with one of the first bytes.
  void send(std::string_view bytes, const std::vector<int>& passed = {}) const {
    for (size_t i = 0; i < passed.size(); ++i)
      protocol::send_all(socket, bytes.substr(i, 1), passed[i]);
    protocol::send_all(socket, bytes.substr(passed.size()));
  }
  /// Throws DeviceLost if the server has hung up.
  [[nodiscard]] Reply receive() const {
    const auto fill = [this](std::span<char> bytes) {
      if (bytes.empty() ||
          recv(socket.get(), bytes.data(), bytes.size(), MSG_WAITALL) == std::ssize(bytes))
        return;
      throw DeviceLost{"the server has hung up"};
    };
    Header header;
    fill(protocol::bytes_of(header));
    Reply reply{header.error, std::string(header.size - sizeof header, '\0')};
    fill(reply.body);
    return reply;
  }
  // NOLINTNEXTLINE(modernize-use-nodiscard)
  Reply call(Operation operation, const std::string& body,
             const std::vector<int>& passed = {}) const {
    send(message(operation, body), passed);
    return receive();
  }

  [[nodiscard]] std::string read_bytes(uint32_t region, uint64_t offset, uint32_t count) const {
    const vfio_user::RegionAccess access{offset, region, count};
    return call(Operation::kRegionRead, text_of(access)).body.substr(sizeof access);
  }
  [[nodiscard]] uint32_t read(uint32_t region, uint64_t offset) const {
    return Reply{.body = read_bytes(region, offset, 4)}.as<uint32_t>();
  }
  /// It is posted.
  void write(uint32_t region, uint64_t offset, uint32_t value) const {
    send(message(Operation::kRegionWrite,
                 text_of(vfio_user::RegionAccess{offset, region, 4}) + text_of(value),
                 Header::kNoReply));
  }
  /// The offset of a capability, or 0.
  [[nodiscard]] uint32_t capability(uint32_t id) const {
    uint32_t at = read(kConfig, PCI_CAPABILITY_LIST);
    while (at != 0 && (read(kConfig, at) & 0xFF) != id) at = read(kConfig, at) >> 8 & 0xFF;
    return at;
  }

  Descriptor socket;
};

/// Its DMA memory is one file, of which it maps each page by itself, as QEMU does behind an IOMMU.
class Guest final : public Device, public UserClient {
 public:
  static constexpr uint32_t kPage = 4096;
  static constexpr uint32_t kFileBytes = 4 << 20;
  static constexpr uint64_t kFirstAddress = uint64_t{1} << 32;

  explicit Guest(const std::string& path, uint32_t kind = VFIO_PCI_MSIX_IRQ_INDEX,
                 uint32_t count = 3)
      : UserClient{path} {
    if (ftruncate(file.get(), kFileBytes) != 0) throw std::runtime_error{"there is no memory"};
    std::vector<int> passed(count);
    for (int& number : passed) number = vectors_.emplace_back(eventfd(0, EFD_NONBLOCK)).get();
    const uint32_t flags = VFIO_IRQ_SET_ACTION_TRIGGER | VFIO_IRQ_SET_DATA_EVENTFD;
    call(Operation::kSetIrqs,
         text_of(vfio_user::SetIrqs{.flags = flags, .index = kind, .count = count}), passed);
    write(kConfig, PCI_COMMAND, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER);
    const uint32_t size = read(pci::kSimulatorBar, offsetof(pci::SimulatorPage, description_bytes));
    info = protocol::decode_info(
        read_bytes(pci::kSimulatorBar, offsetof(pci::SimulatorPage, description), size));
  }
  ~Guest() override { munmap(memory_, kFileBytes); }

  /// Fresh pages of the file, which are not mapped yet.
  std::span<std::byte> take(size_t size) {
    return {memory_ + std::exchange(taken_, taken_ + (size + kPage - 1) / kPage * kPage), size};
  }
  [[nodiscard]] uint64_t address_of(std::span<std::byte> bytes) const {
    return kFirstAddress + (bytes.data() - memory_);
  }
  /// The socket closes, and the driver above finds its NIC gone.
  void vanish() { socket = {}; }

  uint32_t read_register(uint32_t address) override { return read(0, address); }
  void write_register(uint32_t address, uint32_t value) override { write(0, address, value); }
  uint64_t map(std::span<std::byte> buffer) override {
    const uint64_t first = address_of(buffer);
    for (uint64_t at = first; at < first + buffer.size(); at += kPage) {
      const vfio_user::DmaMap page{
          .flags = rights, .file_offset = at - kFirstAddress, .address = at, .size = kPage};
      if (call(Operation::kDmaMap, text_of(page), {file.get()}).error != 0)
        throw Error{"no mapping"};
      sizes_[first] = at + kPage - first;
    }
    return first;
  }
  void unmap(uint64_t address) noexcept override {
    try {
      call(Operation::kDmaUnmap,
           text_of(vfio_user::DmaUnmap{.address = address, .size = sizes_[address]}));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it has vanished.
    }
  }
  DmaBlock allocate(size_t size) override {
    const std::span<std::byte> bytes = take(size);
    return {bytes, map(bytes)};
  }
  void release(const DmaBlock& block) noexcept override { unmap(block.address); }
  bool wait_for_interrupt(std::chrono::nanoseconds timeout) override {
    if (!socket) throw DeviceLost{"it has vanished"};
    std::vector<pollfd> watched;
    watched.reserve(vectors_.size());
    for (const Descriptor& vector : vectors_) watched.push_back({vector.get(), POLLIN});
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(timeout);
    if (poll(watched.data(), watched.size(), static_cast<int>(wait.count())) <= 0) return false;
    for (size_t i = 0; i < vectors_.size(); ++i) {
      if (eventfd_t count = 0; eventfd_read(vectors_[i].get(), &count) == 0) interrupts[i] += count;
    }
    return true;
  }
  [[nodiscard]] const DeviceInfo* description() const override { return &info; }
  std::optional<std::chrono::nanoseconds> simulated_clock() override {
    return std::chrono::nanoseconds{
        Reply{.body = read_bytes(pci::kSimulatorBar, 0, 8)}.as<int64_t>()};
  }

  Descriptor file{memfd_create("guest", MFD_CLOEXEC)};
  DeviceInfo info;
  uint32_t rights = VFIO_DMA_MAP_FLAG_READ | VFIO_DMA_MAP_FLAG_WRITE;  ///< Of later mappings.
  std::array<uint64_t, 4> interrupts{};                                ///< By vector.

 private:
  std::byte* memory_ = static_cast<std::byte*>(
      mmap(nullptr, kFileBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0));
  size_t taken_ = 0;
  std::vector<Descriptor> vectors_;
  std::map<uint64_t, uint64_t> sizes_;
};

/// A guest's driver with a buffer, its region, a CQ and a QP.
struct GuestEnd {
  static constexpr uint32_t kBytes = ServedEnd::kBytes;

  template <typename... Vectors>
  explicit GuestEnd(const std::string& path, Vectors... vectors) : guest{path, vectors...} {}

  [[nodiscard]] Card card() const {
    return {guest.info.address(), qp.number(), region.slice(0, kBytes)};
  }
  void connect(const Card& other) {
    peer = other;
    const Direction windows{.mpr = 1, .max_wimm = 16};
    qp.connect({.peer_address = other.address,
                .peer_qpn = other.qpn,
                .send = windows,
                .receive = windows});
  }
  template <typename End>
  void pair_with(End& other) {
    connect(other.card());
    other.connect(card());
  }

  void post(uint32_t length = kBytes) {
    for (size_t i = 0; i < kBytes; ++i) bytes[i] = ServedEnd::pattern(i);
    if (!qp.post_send({.gather = {region.slice(0, length)},
                       .remote_address = peer.buffer.address,
                       .remote_key = peer.buffer.key})) {
      throw std::runtime_error{"the send ring is full"};
    }
  }
  CompletionStatus status() {
    Completion found;
    if (eventually([&] { return cq.poll({&found, 1}) == 1; })) return found.status;
    throw std::runtime_error{"no completion came"};
  }
  CompletionStatus write(uint32_t length = kBytes) {
    post(length);
    return status();
  }
  [[nodiscard]] bool holds(size_t length) const {
    size_t index = 0;
    return std::ranges::all_of(bytes, [&](std::byte byte) {
      const size_t at = index++;
      return byte == (at < length ? ServedEnd::pattern(at) : std::byte{});
    });
  }

  Guest guest;
  Nic nic{guest, std::chrono::seconds{20}};
  ProtectionDomain domain{nic};
  std::span<std::byte> bytes = guest.take(kBytes);
  MemoryRegion region{domain, bytes, {.remote_write = true}};
  CompletionQueue cq{nic, 128};
  QueuePair qp{domain, cq, cq};
  Card peer;
};

/// Hosts 0 and 2, on different leaves, are PCI functions.
class PciFabric : public ServedFabric {
 protected:
  void serve_functions(const std::string& more = "", std::vector<std::string> options = {}) {
    options.insert(options.end(), {"--pci", "0=a", "--pci", "2=b"});
    serve(kSmallFabric + more, options);
  }
  [[nodiscard]] std::string a() const { return path("a"); }
  [[nodiscard]] std::string b() const { return path("b"); }

  [[nodiscard]] bool reports(std::string_view text) const {
    return eventually([&] { return server_said(text); });
  }
  /// Fresh drivers of both functions can move data.
  void expect_both_to_work() {
    GuestEnd from{a()};
    GuestEnd to{b()};
    from.pair_with(to);
    EXPECT_EQ(from.write(), CompletionStatus::kSuccess);
    EXPECT_TRUE(to.holds(GuestEnd::kBytes));
  }
};

}  // namespace mrc::sim
