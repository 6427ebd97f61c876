#include "tests/system/testbed/ledger.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace mrc::sim::trial {
namespace {

/// Lays pieces out one after another, from where the first wants to be in its page.
class Layout {
 public:
  Extent place(uint32_t length, std::optional<uint32_t> page_offset) {
    if (length == 0) return {size_, 0};
    if (size_ == 0) lead_ = page_offset.value_or(0);
    if (page_offset) size_ += (*page_offset - lead_ - size_) % kPage;
    size_ += length;
    return {size_ - length, length};
  }
  void leave_gap() { size_ += size_ == 0 ? 0 : 128; }

  std::span<uint8_t> allocate(wire::Bytes& storage) const {
    storage.resize(size_ + kPage);
    const uintptr_t skipped = (lead_ - reinterpret_cast<uintptr_t>(storage.data())) % kPage;
    return std::span{storage}.subspan(skipped, size_);
  }

 private:
  uint32_t lead_ = 0;
  uint32_t size_ = 0;
};

uint8_t complement(uint8_t byte) { return static_cast<uint8_t>(~byte); }

}  // namespace

Ledger::Ledger(const std::vector<Message>& messages, std::optional<size_t> apart, Rng& rng)
    : entries_(messages.size()) {
  Layout source;
  Layout target;
  const auto place = [&](size_t index) {
    const Message& message = messages.at(index);
    Entry& entry = entries_[index];
    for (const Piece& piece : message.gather) {
      entry.source.push_back(source.place(piece.length, piece.page_offset));
    }
    entry.target = target.place(message.length(), message.target_page_offset);
    entry.immediate = rng.between(0, UINT32_MAX);
  };
  for (size_t index = 0; index < messages.size(); ++index) {
    if (index != apart) place(index);
  }
  if (apart) {
    source.leave_gap();
    target.leave_gap();
    place(*apart);
  }
  source_ = source.allocate(source_storage_);
  target_ = target.allocate(target_storage_);
  expected_.resize(target_.size());
  states_.resize(target_.size());
  rng.fill(expected_);
  std::ranges::transform(expected_, target_.begin(), complement);
  for (size_t index = 0; index < messages.size(); ++index) reclaim(index);
}

wire::ByteView Ledger::data(size_t message) const {
  const Extent& extent = entry(message).target;
  return wire::ByteView{expected_}.subspan(extent.offset, extent.length);
}

void Ledger::lend(size_t message, uint32_t allowed) {
  const uint8_t* from = data(message).data();
  for (const Extent& piece : entry(message).source) {
    std::copy_n(from, piece.length, source_.begin() + piece.offset);
    from += piece.length;
  }
  if (!closed_) std::fill_n(states_.begin() + entry(message).target.offset, allowed, State::kOpen);
}

void Ledger::reclaim(size_t message) {
  const uint8_t* from = data(message).data();
  for (const Extent& piece : entry(message).source) {
    std::transform(from, from + piece.length, source_.begin() + piece.offset, complement);
    from += piece.length;
  }
}

void Ledger::close() { closed_ = true; }

std::string Ledger::place_of(uint64_t offset) const {
  for (size_t message = 0; message < entries_.size(); ++message) {
    const Extent& extent = entries_[message].target;
    if (offset - extent.offset >= extent.length) continue;
    return fmt::format("byte {} of {} in message {}", offset - extent.offset, extent.length,
                       message);
  }
  return fmt::format("byte {} of the region, between messages,", offset);
}

Ledger::Fault Ledger::on_write(uint64_t offset, uint64_t length, bool okay) {
  if (closed_) return place_of(offset) + " was written after its QP or region had gone";
  for (uint64_t at = offset; at < offset + length; ++at) {
    if (at >= states_.size() || states_[at] == State::kForbidden) {
      return place_of(at) + " was written with no right to be";
    }
    if (states_[at] == State::kLanded) return place_of(at) + " was written twice";
    if (!okay) continue;
    if (target_[at] != expected_[at]) {
      return fmt::format("{} became {:#04x}, not {:#04x}", place_of(at), target_[at],
                         expected_[at]);
    }
    states_[at] = State::kLanded;
  }
  return {};
}

Ledger::Fault Ledger::check_landed(size_t message) const {
  const Extent& extent = entry(message).target;
  for (uint32_t at = extent.offset; at < extent.offset + extent.length; ++at) {
    if (states_[at] != State::kLanded) return place_of(at) + " is not in memory";
  }
  return {};
}

Ledger::Fault Ledger::check_target() const {
  for (size_t at = 0; at < target_.size(); ++at) {
    // A burst that met a bus error may have left some of its bytes.
    const bool right = target_[at] == expected_[at] ? states_[at] != State::kForbidden
                                                    : states_[at] != State::kLanded &&
                                                          target_[at] == complement(expected_[at]);
    if (!right) return place_of(at) + " is wrong at the end";
  }
  return {};
}

}  // namespace mrc::sim::trial
