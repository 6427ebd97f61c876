#include "sim/capture/pcapng_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace mrc::sim {
namespace {

using Bytes = std::vector<std::uint8_t>;

constexpr std::uint32_t kSectionBlock = 0x0A0D'0D0A;
constexpr std::uint32_t kInterfaceBlock = 1;
constexpr std::uint32_t kPacketBlock = 6;
constexpr std::uint32_t kByteOrderMagic = 0x1A2B'3C4D;
constexpr std::uint32_t kLinkTypeEthernet = 1;
constexpr std::uint32_t kSnapLength = 65535;
constexpr std::uint32_t kUnknown = 0xFFFF'FFFF;

constexpr std::uint16_t kEndOfOptions = 0;
constexpr std::uint16_t kInterfaceName = 2;
constexpr std::uint16_t kTimeResolution = 9;
constexpr std::uint16_t kFcsLength = 13;
constexpr std::uint16_t kPacketFlags = 2;

// The section is little-endian on every machine.
std::array<std::uint8_t, 4> bytes_of(std::uint64_t word) {
  return {static_cast<std::uint8_t>(word), static_cast<std::uint8_t>(word >> 8),
          static_cast<std::uint8_t>(word >> 16), static_cast<std::uint8_t>(word >> 24)};
}

void append_padded(Bytes& body, std::span<const std::uint8_t> bytes) {
  body.insert(body.end(), bytes.begin(), bytes.end());
  body.resize((body.size() + 3) / 4 * 4);
}

void append_words(Bytes& body, std::initializer_list<std::uint64_t> words) {
  for (const std::uint64_t word : words) append_padded(body, bytes_of(word));
}

void append_option(Bytes& body, std::uint16_t code, std::span<const std::uint8_t> value) {
  append_words(body, {value.size() << 16 | code});
  append_padded(body, value);
}

void put(GrowingFile& file, std::span<const std::uint8_t> bytes) {
  file.write({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

}  // namespace

PcapngWriter::PcapngWriter(std::filesystem::path path) : file_{std::move(path)} {
  constexpr std::uint32_t kVersion = 1;
  append_words(body_, {kByteOrderMagic, kVersion, kUnknown, kUnknown});
  write_block(kSectionBlock);
}

std::uint32_t PcapngWriter::add_port(std::uint32_t host, std::uint32_t port) {
  const auto [entry, is_new] =
      interfaces_.try_emplace({host, port}, static_cast<std::uint32_t>(interfaces_.size()));
  if (is_new) {
    const std::string name = fmt::format("host{}-port{}", host, port);
    append_words(body_, {kLinkTypeEthernet, kSnapLength});
    append_option(body_, kInterfaceName, Bytes{name.begin(), name.end()});
    append_option(body_, kTimeResolution, Bytes{9});  // 10^-9 s.
    append_option(body_, kFcsLength, Bytes{0});
    append_option(body_, kEndOfOptions, {});
    write_block(kInterfaceBlock);
  }
  return entry->second;
}

void PcapngWriter::write(std::uint32_t host, std::uint32_t port, Direction direction, Time time,
                         std::span<const std::uint8_t> frame) {
  const std::uint32_t interface = add_port(host, port);
  const auto nanoseconds = static_cast<std::uint64_t>(std::max<Time>(time, 0) / kNanosecond);
  append_words(body_, {interface, nanoseconds >> 32, nanoseconds, frame.size(), frame.size()});
  append_padded(body_, frame);
  append_option(body_, kPacketFlags, bytes_of(static_cast<std::uint32_t>(direction)));
  append_option(body_, kEndOfOptions, {});
  write_block(kPacketBlock);
}

void PcapngWriter::close() {
  if (!file_.is_open()) return;
  // libpcap refuses a file without any interface.
  if (interfaces_.empty()) add_port(0, 0);
  file_.close();
}

void PcapngWriter::write_block(std::uint32_t type) {
  constexpr std::size_t kFraming = 12;
  const auto length = bytes_of(body_.size() + kFraming);
  put(file_, bytes_of(type));
  put(file_, length);
  put(file_, body_);
  put(file_, length);
  body_.clear();
  file_.check();
}

}  // namespace mrc::sim
