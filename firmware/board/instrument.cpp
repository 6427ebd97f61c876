#include "firmware/board/instrument.hpp"

#include "firmware/network/port_registers.hpp"

namespace mrc::firmware {

using namespace layout::instrument;

namespace {

template <typename Record>
struct MailWords {
  uint32_t words[sizeof(Record) / 4];
};

}  // namespace

template <typename Record>
Record Instrument::take() {
  MailWords<Record> mail;
  for (uint32_t address = kMailboxAddr; uint32_t & word : mail.words) {
    word = ports_.read_register(address);
    address += 4;
  }
  return __builtin_bit_cast(Record, mail);
}

template <typename Record>
void Instrument::give(const Record& record) {
  const auto mail = __builtin_bit_cast(MailWords<Record>, record);
  for (uint32_t address = kMailboxAddr; const uint32_t word : mail.words) {
    ports_.write_register(address, word);
    address += 4;
  }
}

void Instrument::service() {
  for (uint32_t port = 0; port < port_count_; ++port) phys_[port].service(ports_, port);
  stream_.report();  // The PHYs' tick brings us here often enough.
  if (const uint32_t request = ports_.read_register(kRequestAddr); request != 0) {
    execute(static_cast<Request>(request));
    ports_.write_register(kRequestAddr, 0);
  }
}

void Instrument::execute(Request request) {
  switch (request) {
    case Request::kAccessPhy: {
      const auto access = take<PhyAccess>();
      return give(access.port < port_count_ ? phys_[access.port].access(ports_, access)
                                            : kNoAnswer);
    }
    case Request::kSendFrames:
      return send_frames(take<TestFrames>());
    case Request::kStartStream:
      return stream_.start(take<StreamQueues>());
    case Request::kStopStream:
      return stream_.stop();
    case Request::kReport:
      return give(stream_.report());
    case Request::kNone:
      return;
  }
}

// The frames hold the pattern, and the EtherType that IEEE 802 keeps for experiments.
void Instrument::send_frames(const TestFrames& frames) {
  constexpr uint32_t kWords = 128, kTypeWord = 3, kType = 0xB588, kMaxPolls = 4096;
  if (frames.port >= port_count_) return;
  const uint32_t base = frames.port * port::kStride;
  const auto becomes_free = [&] {
    for (uint32_t polls = 0; polls < kMaxPolls; ++polls) {
      if ((ports_.read_register(base + port::kStatusAddr) & port::kSending) == 0) return true;
    }
    return false;
  };
  if (!becomes_free()) return;
  for (uint32_t word = 0; word < kWords; ++word) {
    ports_.write_register(base + port::kBufferAddr + 4 * word,
                          word == kTypeWord ? kType : pattern_word(word * word));
  }
  for (uint32_t sent = 0; sent < frames.count && becomes_free(); ++sent) {
    ports_.write_register(base + port::kSendAddr, 4 * kWords - 1);
  }
}

}  // namespace mrc::firmware
