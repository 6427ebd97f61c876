#include "driver/api/shared_adapters.hpp"

#include <pthread.h>

#include <map>
#include <mutex>

namespace mrc::api {
namespace {

struct SharedAdapters {
  struct Entry {
    std::unique_ptr<Adapter> adapter;
    size_t holders = 0;
  };

  /// It is never destroyed, because other threads may still come while the process exits.
  static SharedAdapters& get() {
    static SharedAdapters* all = [] {
      // The child of a fork leaves its parent's adapters and lock alone.
      // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new)
      pthread_atfork(nullptr, nullptr, [] { all = new SharedAdapters; });
      return new SharedAdapters;
    }();
    return *all;
  }

  // It is held while a device closes, so that the next to open it does not find it busy.
  std::mutex mutex;
  std::map<std::string, Entry> by_name;
};

}  // namespace

std::shared_ptr<Adapter> shared_adapter(const std::string& name,
                                        const std::function<std::unique_ptr<Device>()>& open) {
  SharedAdapters& all = SharedAdapters::get();
  std::unique_lock lock{all.mutex};
  SharedAdapters::Entry& entry = all.by_name[name];
  if (!entry.adapter) entry.adapter = std::make_unique<Adapter>(open());
  ++entry.holders;
  lock.unlock();
  return {entry.adapter.get(), [&all, &entry](const Adapter* adapter) {
            if (adapter->origin().inherited()) return;
            const std::lock_guard held{all.mutex};
            if (--entry.holders == 0) entry.adapter.reset();
          }};
}

}  // namespace mrc::api
