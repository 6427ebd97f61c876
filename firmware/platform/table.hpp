#pragma once

#include <stdint.h>

namespace mrc::firmware {

/// Records that mirror a table of the NIC. A record has a `live` flag and a `number`, whose low
/// bits are its entry. The bits above count the entry's uses, so a stale number finds nothing.
template <typename Record, uint32_t Capacity>
class Table {
 public:
  /// `size` is a power of two.
  void resize(uint32_t size) { size_ = size; }

  [[nodiscard]] uint32_t entry_of(uint32_t number) const { return number & (size_ - 1); }

  /// The record at a number's entry, whether or not it is live or has that number.
  Record& at(uint32_t number) { return records_[entry_of(number)]; }

  Record* find(uint32_t number) {
    Record& record = at(number);
    return record.live && record.number == number ? &record : nullptr;
  }

  /// Looks onwards from the last choice, so that an entry rests as long as it can.
  bool find_free_entry(uint32_t& entry) {
    for (uint32_t tried = 0; tried < size_; ++tried) {
      entry = entry_of(cursor_++);
      if (!records_[entry].live) return true;
    }
    return false;
  }

  bool find_first_free_entry(uint32_t& entry) {
    cursor_ = 0;
    return find_free_entry(entry);
  }

  /// An entry's next number within `mask`. It is never below the size, which keeps clear of the
  /// key 0 and of the special QPs 0 to 2.
  [[nodiscard]] uint32_t next_number(uint32_t entry, uint32_t mask) const {
    const uint32_t number = ((records_[entry].number | entry) + size_) & mask;
    return number < size_ ? number + size_ : number;
  }

  Record* begin() { return records_; }
  Record* end() { return records_ + size_; }

 private:
  uint32_t size_ = 0;
  uint32_t cursor_ = 0;
  Record records_[Capacity]{};
};

}  // namespace mrc::firmware
