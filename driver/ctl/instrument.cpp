#include "driver/ctl/instrument.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>

namespace mrc::ctl {
namespace {

namespace instrument = layout::instrument;
using instrument::Request;

constexpr uint32_t kPortsAddr = 0x10'0000;

template <typename Record>
using MailWords = std::array<uint32_t, sizeof(Record) / 4>;

}  // namespace

uint32_t Instrument::read(uint32_t address) { return device_.read_register(kPortsAddr + address); }

void Instrument::write(uint32_t address, uint32_t value) {
  device_.write_register(kPortsAddr + address, value);
}

template <typename Record>
void Instrument::give(const Record& record) {
  const auto words = std::bit_cast<MailWords<Record>>(record);
  for (uint32_t i = 0; i < words.size(); ++i) write(instrument::kMailboxAddr + 4 * i, words[i]);
}

bool Instrument::await(const std::function<bool()>& holds, std::chrono::nanoseconds timeout) {
  for (const std::chrono::nanoseconds start = device_.now(); !holds();) {
    const std::chrono::nanoseconds waited = device_.now() - start;
    if (waited > timeout) return false;
    device_.sleep(std::min<std::chrono::nanoseconds>(waited / 16, std::chrono::milliseconds{50}));
  }
  return true;
}

void Instrument::request(Request request) {
  write(instrument::kRequestAddr, static_cast<uint32_t>(request));
  if (!await([&] { return read(instrument::kRequestAddr) == 0; }, timeout_)) {
    throw Error{"the board's firmware does not answer"};
  }
}

uint32_t Instrument::access_phy(const PhyRegister& place, uint32_t value) {
  using instrument::PhyAccess;
  if (const uint32_t ports = device_.read_register(layout::kDevicePortsAddr); place.port >= ports) {
    throw Error{fmt::format("the board has no port {}, only {}", place.port + 1, ports)};
  }
  if (place.mmd ? *place.mmd > 31 || place.number > 0xFFFF : place.number > 31) {
    throw Error{"a PHY has registers 0 to 31, and MMDs 0 to 31 with registers up to 0xffff"};
  }
  uint32_t answer = instrument::kNoAnswer;
  const auto answers = [&] {
    give(PhyAccess{.port = place.port,
                   .mmd = place.mmd.value_or(PhyAccess::kNone),
                   .number = place.number,
                   .value = value});
    request(Request::kAccessPhy);
    answer = read(instrument::kMailboxAddr);
    return answer != instrument::kNoAnswer;
  };
  if (!await(answers, timeout_)) {
    throw Error{fmt::format("the PHY of port {} does not answer", place.port + 1)};
  }
  return answer;
}

uint32_t Instrument::read_phy(const PhyRegister& place) {
  return access_phy(place, instrument::PhyAccess::kNone);
}

void Instrument::write_phy(const PhyRegister& place, uint16_t value) { access_phy(place, value); }

uint32_t Instrument::clock_khz(uint32_t address) {
  return read(address) * device_.read_register(layout::kDeviceClockKhzAddr) /
         instrument::kCoreClockCount;
}

uint32_t Instrument::transmit_clock_khz() { return clock_khz(instrument::kTxClockAddr); }

uint32_t Instrument::receive_clock_khz(uint32_t port) {
  return clock_khz(instrument::kRxClocksAddr + 4 * port);
}

void Instrument::send_test_frames(uint32_t port, uint32_t count) {
  give(instrument::TestFrames{.port = port, .count = count});
  request(Request::kSendFrames);
}

void Instrument::clear_checker() { write(instrument::kBytesAddr, 0); }

void Instrument::start_stream(const instrument::StreamQueues& queues) {
  give(queues);
  request(Request::kStartStream);
}

void Instrument::stop_stream() { request(Request::kStopStream); }

instrument::StreamReport Instrument::report() {
  request(Request::kReport);
  MailWords<instrument::StreamReport> words{};
  for (uint32_t i = 0; i < words.size(); ++i) words[i] = read(instrument::kMailboxAddr + 4 * i);
  return std::bit_cast<instrument::StreamReport>(words);
}

WrongByte Instrument::first_wrong_byte() {
  const uint32_t difference = read(instrument::kFirstDifferenceAddr);
  const uint32_t byte = std::countr_zero(difference) / 8 % 4;
  const uint32_t offset = 4 * read(instrument::kFirstIndexAddr) + byte;
  return {offset, static_cast<uint8_t>(instrument::pattern_byte(offset) ^ difference >> 8 * byte)};
}

}  // namespace mrc::ctl
