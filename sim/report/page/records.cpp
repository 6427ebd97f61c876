#include "sim/report/page/records.hpp"

#include <functional>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace mrc::sim {
namespace {

// Packing and unpacking walk the same lists.
void fields(auto& io, Series& series) { std::apply(std::ref(io), series.fields()); }
void fields(auto& io, LinkRecord& link) {
  io(link.ends, link.wire_bytes, link.queue_bytes, link.swallowed, link.trimmed, link.dropped);
}
void fields(auto& io, PathHistory& path) { io(path.plane, path.uplink, path.states); }
void fields(auto& io, ConnectionRecord& qp) {
  io(qp.peer, qp.bytes_in_flight, qp.rtt_sum, qp.rtt_samples, qp.rtt_peak, qp.paths);
}
void fields(auto& io, HostRecord& host) {
  io(host.goodput_bytes, host.suspect_ns, host.bad_ns, host.paths, host.followed);
}

/// Appends to `packed`, or else takes from the front of `unread`.
struct Archive {
  std::string* packed = nullptr;
  std::string_view unread;

  void operator()(auto&... members) { (walk(members), ...); }

  template <typename Value>
  void walk(Value& value) {
    if constexpr (!std::is_trivially_copyable_v<Value>) {
      fields(*this, value);
    } else if (packed != nullptr) {
      packed->append(reinterpret_cast<const char*>(&value), sizeof value);
    } else {
      if (unread.size() < sizeof value) throw std::runtime_error{"packed records end too soon"};
      unread.copy(reinterpret_cast<char*>(&value), sizeof value);
      unread.remove_prefix(sizeof value);
    }
  }

  template <typename Item>
  void walk(std::vector<Item>& items) {
    std::size_t size = items.size();
    walk(size);
    items.resize(size);
    for (Item& item : items) walk(item);
  }

  template <typename Key, typename Item>
  void walk(std::map<Key, Item>& items) {
    std::vector<Key> keys;
    keys.reserve(items.size());
    for (const auto& [key, item] : items) keys.push_back(key);
    walk(keys);
    for (const Key key : keys) walk(items[key]);
  }
};

}  // namespace

std::string pack_records(Records records) {
  std::string packed;
  Archive{.packed = &packed}(records.links, records.hosts);
  return packed;
}

Records unpack_records(std::string_view packed) {
  Records records;
  Archive{.unread = packed}(records.links, records.hosts);
  return records;
}

}  // namespace mrc::sim
