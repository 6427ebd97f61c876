#include "sim/nic/rtl/model_memory.hpp"

#include <sys/mman.h>

#include <cstddef>
#include <new>

namespace mrc::sim {
namespace {

constexpr std::size_t kRoom = 16 << 20;

thread_local bool in_constructor = false;

}  // namespace

MakingModel::MakingModel() {
  void* const room =
      mmap(nullptr, kRoom, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) throw std::bad_alloc{};
  munmap(room, kRoom);
  in_constructor = true;
}

MakingModel::~MakingModel() { in_constructor = false; }

bool MakingModel::on_this_thread() { return in_constructor; }

}  // namespace mrc::sim
