#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <iterator>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "sim/kernel/packing.hpp"

namespace mrc::sim {

/// The processes that share one run. A *collective* call is one that all must make, in the same
/// order. This base class is a process that works alone.
class Ranks {
 public:
  virtual ~Ranks() = default;

  [[nodiscard]] virtual uint32_t index() const { return 0; }
  [[nodiscard]] virtual uint32_t count() const { return 1; }
  /// The first writes every file, and speaks to the user.
  [[nodiscard]] bool is_first() const { return index() == 0; }

  /// Collective. Sends each rank its message, and returns the one from each.
  virtual std::vector<std::string> exchange(std::vector<std::string> messages) { return messages; }

  /// Collective. Every rank's value, in their order.
  template <typename Value>
  std::vector<Value> share(Value own) {
    std::vector<Value> all;
    if (count() == 1) {
      all.push_back(std::move(own));
      return all;
    }
    for (const std::string& message : exchange(std::vector(count(), Packer{}.put(own).bytes))) {
      all.push_back(Unpacker{message}.take<Value>());
    }
    return all;
  }

  /// Collective.
  uint64_t sum(uint64_t own) {
    const std::vector<uint64_t> all = share(own);
    return std::reduce(all.begin(), all.end());
  }

  /// Collective. Every rank's items, in the order of their keys. Equal keys keep their order.
  template <typename Key, typename Value>
  std::vector<std::pair<Key, Value>> gather(std::vector<std::pair<Key, Value>> own) {
    std::vector<std::pair<Key, Value>> all;
    for (auto& items : share(std::move(own))) std::ranges::move(items, std::back_inserter(all));
    std::ranges::stable_sort(all, {}, &std::pair<Key, Value>::first);
    return all;
  }

  /// Collective. Item i goes to rank `to(i)`. Returns those that came here, in no fixed order but
  /// that one rank's keep theirs.
  template <typename Item>
  std::vector<Item> route(std::vector<Item> items, const auto& to) {
    if (count() == 1) return items;
    std::vector<Item> here;
    std::vector<Packer> packers(count());
    for (Item& item : items) {
      if (const uint32_t rank = to(item); rank == index()) {
        here.push_back(std::move(item));
      } else {
        packers[rank].put(item);
      }
    }
    std::vector<std::string> messages;
    messages.reserve(packers.size());
    for (Packer& packer : packers) messages.push_back(std::move(packer.bytes));
    for (const std::string& message : exchange(std::move(messages))) {
      for (Unpacker rest{message}; !rest.empty();) here.push_back(rest.take<Item>());
    }
    return here;
  }
};

/// Runs `body` with the processes that mpirun started, or else alone; once in a program's life.
/// The first rank gets its status, or the first exception that any rank threw. The others get 0,
/// lest mpirun end the first before it has spoken.
int with_ranks(const std::function<int(Ranks&)>& body);

}  // namespace mrc::sim
