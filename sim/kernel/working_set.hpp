#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace mrc::sim {

inline constexpr size_t kCacheLineBytes = 64;

/// Starts to bring memory into the cache. Any address will do, even a stale one.
inline void prefetch(const void* start, size_t bytes) {
  const auto first = reinterpret_cast<uintptr_t>(start);
  for (uintptr_t line = first / kCacheLineBytes * kCacheLineBytes; line < first + bytes;
       line += kCacheLineBytes) {
    __builtin_prefetch(reinterpret_cast<const void*>(line));  // NOLINT(performance-no-int-to-ptr)
    asm volatile("");  // Without it, GCC may drop a loop that only prefetches.
  }
}

/// The memory that one host has lately used. Among hundreds of hosts, each finds the cache cold in
/// every turn, and its misses would come one after another. Asked for together, they take a
/// fifteenth of the time. It changes nothing but the speed.
class WorkingSet {
 public:
  /// Prefetches the set, and while it lasts has keep_warm() on this thread add to it.
  class Turn {
   public:
    explicit Turn(WorkingSet& set) : outer_{std::exchange(current, &set)} {
      prefetch(&set, sizeof set);
      for (Entry& entry : set.entries_) {
        if (entry.turns == 0) continue;
        --entry.turns;
        prefetch(entry.start, entry.bytes);
      }
    }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() { current = outer_; }

   private:
    WorkingSet* outer_;
  };

  static constexpr uint32_t kTurnsKept = 3;
  /// Null outside a turn.
  static inline constinit thread_local WorkingSet* current = nullptr;

  /// For the next `turns`. If there is no room, it is left out.
  void add(const void* start, size_t bytes, uint32_t turns) {
    constexpr uint64_t kOdd = 0x9E37'79B9'7F4A'7C15;
    constexpr size_t kMostBytes = 16 << 10;
    const size_t home = (reinterpret_cast<uintptr_t>(start) * kOdd >> 32) % kHomes;
    Entry* place = nullptr;
    for (size_t index = home; index < home + kProbes; ++index) {
      Entry& entry = entries_[index];
      if (entry.start == start) {
        place = &entry;
        break;
      }
      if (place == nullptr && entry.turns == 0) place = &entry;
    }
    if (place != nullptr)
      *place = {start, static_cast<uint32_t>(std::min(bytes, kMostBytes)), turns};
  }

 private:
  static constexpr size_t kHomes = 128;
  static constexpr size_t kProbes = 4;

  struct Entry {
    const void* start = nullptr;
    uint32_t bytes = 0;
    uint32_t turns = 0;
  };

  std::array<Entry, kHomes + kProbes> entries_;
};

/// For state that a host is using, and will likely use again within a few turns.
template <typename T>
void keep_warm(const T& object) {
  if (WorkingSet* set = WorkingSet::current)
    set->add(&object, sizeof object, WorkingSet::kTurnsKept);
}

/// The same for an element of a std::map, whose links come just before it.
template <typename T>
void keep_map_node_warm(const T& element) {
  constexpr size_t kLinkBytes = 4 * sizeof(void*);
  if (WorkingSet* set = WorkingSet::current) {
    set->add(reinterpret_cast<const char*>(&element) - kLinkBytes, kLinkBytes + sizeof element,
             WorkingSet::kTurnsKept);
  }
}

/// For memory that a host will use in its next turn, and then leave behind.
inline void warm_next_turn(const void* start, size_t bytes) {
  if (WorkingSet* set = WorkingSet::current) set->add(start, bytes, 1);
}

/// For the members of one object, from `start` to just before `end`.
inline void warm_between(const void* start, const void* end) {
  warm_next_turn(start, static_cast<const char*>(end) - static_cast<const char*>(start));
}

}  // namespace mrc::sim
