// A vfio-user client's bytes, as far as the NIC's registers. The first byte says in what pieces the
// rest arrives. A request's unused errno says what comes with it: its low 4 bits count descriptors,
// and the next 2 choose memory, eventfds or pipes. Firmware answers every command at the next read,
// and each register write sets off DMA at its value, and an interrupt.
#include <linux/pci_regs.h>
#include <linux/vfio.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "mrc/serve_protocol.hpp"
#include "sim/pci/driver_rules.hpp"
#include "sim/pci/vfio_user.hpp"
#include "tests/fuzz/harness.hpp"

namespace mrc::fuzz {
namespace {

using namespace sim::vfio_user;
using protocol::Descriptor;

constexpr uint32_t kFileBytes = 16 * 1024;
constexpr uint32_t kEventfds = 1 << 4;

std::vector<Descriptor> descriptors_for(uint32_t choice) {
  std::vector<Descriptor> all;
  while (all.size() < (choice & 0xF)) {
    if ((choice >> 4 & 3) == 0) {
      all.emplace_back(memfd_create("guest", 0));
      require(ftruncate(all.back().get(), kFileBytes) == 0, "there is memory");
    } else if ((choice >> 4 & 3) == 1) {
      all.emplace_back(eventfd(0, 0));
    } else {
      int ends[2];
      require(pipe(ends) == 0, "there is a pipe");
      close(ends[0]);
      all.emplace_back(ends[1]);
    }
  }
  return all;
}

struct Outcome {
  std::string replies;
  std::vector<std::string> complaints;
  bool dropped = false;

  bool operator==(const Outcome&) const = default;
};

class FakeNic final : public sim::FunctionLogic {
 public:
  uint32_t read_register(uint32_t address) override {
    while (!rules_.commands().empty()) {
      const sim::Command& command = rules_.commands().front();
      rules_.on_answer(command.words[1], command.words[2]);
    }
    if (rules_.resetting()) rules_.on_reset_done();
    if (rules_.allows_read(address)) require_for_host(address);
    return address;
  }

  void write_register(uint32_t address, uint32_t value) override {
    if (!rules_.allows_write(address, value)) return;
    require_for_host(address);
    require(address != layout::kDeviceCommandConsumerAddr, "only firmware writes the consumer");
    require(rules_.commands().size() <= layout::Mailbox::kCommandsCount, "no ring overruns");
    if (value < kFileBytes) return;
    std::array<uint8_t, 4> written{};
    std::array<uint8_t, 4> read{};
    std::memcpy(written.data(), &address, sizeof address);
    rules_.on_memory_write(value, written);
    if (function.dma_write(value, written) && function.dma_read(value, read)) {
      require(read == written, "memory keeps what was written");
    }
    function.interrupt(value % sim::ConfigSpace::kMsixVectors);
    last_address = value;
  }

  void reset() override { rules_.on_reset_done(); }
  [[nodiscard]] std::chrono::nanoseconds time() const override { return {}; }
  void note(const std::string&) override {}
  void complain(const std::string& what) override { outcome.complaints.push_back(what); }

  Outcome outcome;
  sim::PciFunction function{*this, "host=0\n"};
  uint64_t last_address = 0;

 private:
  static void require_for_host(uint32_t address) {
    require(address < layout::kControlHardwareEventAddr ||
                (address >= layout::kQpDoorbellsAddr && address < layout::kQpsAddr),
            "no access reaches firmware's registers");
  }

  sim::DriverRules rules_{2, 16, [this](const std::string& what) { complain(what); },
                          [](const std::string&) {}};
};

void check_reply(const Header& request, const std::string& reply) {
  if (reply.empty()) return require((request.flags & Header::kNoReply) != 0, "a reply comes");
  Header header;
  require(reply.size() >= sizeof header, "a reply has a header");
  std::memcpy(&header, reply.data(), sizeof header);
  require(header.id == request.id && header.operation == request.operation &&
              header.size == reply.size() &&
              (header.error != 0) == ((header.flags & Header::kError) != 0),
          "a reply answers its request");
}

Outcome converse(ByteView stream, std::size_t piece) {
  FakeNic nic;
  Conversation conversation{nic.function};
  try {
    for (Reader reader{stream}; !reader.done();) {
      Header request;
      const ByteView start = Reader{reader}.take(sizeof request);
      std::memcpy(&request, start.data(), start.size());
      std::vector<Descriptor> passed = descriptors_for(request.error);
      std::size_t left = std::max<std::size_t>(request.size, sizeof request);
      while (left != 0 && !reader.done()) {
        const std::span<char> room = conversation.room();
        require(!room.empty() && room.size() <= left, "there is room for this message alone");
        const ByteView bytes = reader.take(std::min(piece, room.size()));
        std::memcpy(room.data(), bytes.data(), bytes.size());
        const std::string reply = conversation.take(bytes.size(), std::exchange(passed, {}));
        left -= bytes.size();
        if (left == 0) check_reply(request, reply);
        nic.outcome.replies += reply;
      }
    }
  } catch (const protocol::MalformedMessage&) {
    nic.outcome.dropped = true;
  }
  nic.function.unplug();
  std::array<uint8_t, 1> byte{};
  require(!nic.function.memory().read(nic.last_address, byte).empty(), "a guest's memory goes too");
  return nic.outcome;
}

int lowest_free_descriptor() { return Descriptor{eventfd(0, 0)}.get(); }

std::string message(Operation operation, const std::string& body, uint32_t passed = 0) {
  const auto size = static_cast<uint32_t>(sizeof(Header) + body.size());
  return sim::vfio_user::text_of(Header{.operation = operation, .size = size, .error = passed}) +
         body;
}

}  // namespace

bool run(ByteView input) {
  Reader reader{input};
  const std::size_t piece = 1 + reader.number(1);
  const ByteView stream = reader.take();
  const int free_before = lowest_free_descriptor();
  const Outcome outcome = converse(stream, piece);
  require(outcome == converse(stream, SIZE_MAX), "the pieces make no difference");
  require(lowest_free_descriptor() == free_before, "no descriptor is kept");
  return !outcome.dropped && outcome.complaints.empty();
}

std::vector<Bytes> seeds() {
  using layout::CommandOpcode;
  const auto part = [](const auto& value) { return sim::vfio_user::text_of(value); };
  const auto write = [&](uint32_t address, uint32_t value, uint32_t region = 0) {
    return message(Operation::kRegionWrite, part(RegionAccess{address, region, 4}) + part(value));
  };
  const auto read = [&](uint32_t region) {
    return message(Operation::kRegionRead, part(RegionAccess{0, region, 4}));
  };
  uint8_t producer = 0;
  const auto command = [&](CommandOpcode opcode) {
    const uint32_t header = sim::mailbox_address(sim::command_word(producer++, 0));
    return write(header, layout::CommandHeader{opcode}.pack()) +
           write(layout::kDeviceCommandProducerAddr, producer) + read(0);
  };
  constexpr uint64_t kAddress = 0x10'0000;
  constexpr uint32_t kAttach = VFIO_IRQ_SET_ACTION_TRIGGER | VFIO_IRQ_SET_DATA_EVENTFD;

  std::string session = '\6' + message(Operation::kVersion, part(Version{0, 1}) + "{}");
  session += message(Operation::kDeviceInfo, part(DeviceSizes{}));
  session += message(Operation::kRegionInfo, part(vfio_region_info{.index = 2}));
  session += message(Operation::kIrqInfo, part(vfio_irq_info{.index = 1}));
  session += read(VFIO_PCI_CONFIG_REGION_INDEX) + read(2) + read(pci::kSimulatorBar);
  session += write(PCI_COMMAND, PCI_COMMAND_MASTER, VFIO_PCI_CONFIG_REGION_INDEX);
  session +=
      message(Operation::kDmaMap, part(DmaMap{.flags = 3, .address = kAddress, .size = 4096}), 1);
  session += message(Operation::kSetIrqs, part(SetIrqs{.flags = kAttach, .index = 2, .count = 3}),
                     kEventfds | 3);
  session += write(layout::kDeviceInterruptEnableAddr, kAddress + 8);
  for (const CommandOpcode opcode : {CommandOpcode::kOpenEvents, CommandOpcode::kCreateCq,
                                     CommandOpcode::kCreateQp, CommandOpcode::kReadyToSend}) {
    session += command(opcode);
  }
  session += write(layout::kQpDoorbellsSendAddr, 1) + write(layout::kCqDoorbellsArmAddr, 0);
  session += write(layout::kEventDoorbellsCompletionAddr, 0) + write(layout::kDeviceResetAddr, 1);
  session += message(Operation::kDmaUnmap, part(DmaUnmap{.address = kAddress, .size = 8192}));
  session += message(Operation::kReset, "");
  return {bytes_of(session)};
}

}  // namespace mrc::fuzz
