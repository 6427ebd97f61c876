// Keeps rings in step on a device that has its own memory. The way there is slow, so as little as
// possible takes it.
#include "mrc/dma.hpp"

#include <algorithm>

#include "mrc/layout/rings.hpp"

namespace mrc {

// Only what differs from the last lap is sent.
template <>
void DmaRing<layout::SendRequest>::copy_out(uint32_t first, size_t count) {
  copied_.resize(words_.size());
  for (uint32_t index = first; index != first + count; ++index) {
    size_t begin = at(index) - words_.data();
    size_t end = begin + layout::SendRequest::kSlotWords;
    while (begin != end && words_[begin] == copied_[begin]) ++begin;
    while (begin != end && words_[end - 1] == copied_[end - 1]) --end;
    mapping_.copy_to_device(begin * sizeof(uint32_t), (end - begin) * sizeof(uint32_t));
    std::ranges::copy(words_.subspan(begin, end - begin), copied_.data() + begin);
  }
}

// The phase comes first and alone. It is written last, so the entry read after it is whole.
template <>
void DmaRing<layout::Completion>::copy_in(uint32_t first, size_t most) {
  const auto fetch = [this](const uint32_t* from, size_t count) {
    mapping_.copy_from_device((from - words_.data()) * sizeof(uint32_t), count * sizeof(uint32_t));
  };
  const uint32_t end = first + static_cast<uint32_t>(std::min<size_t>(most, size()));
  for (uint32_t index = first; index != end; ++index) {
    uint32_t& result = at(index)[layout::Completion::kResultWord];
    const auto is_new = [&] {
      return layout::CompletionResult::unpack(result).phase == phase_at(index);
    };
    if (is_new()) continue;
    const uint32_t stale = result;
    fetch(&result, 1);
    if (!is_new()) return;
    result = stale;  // In case the device is lost before the rest has come.
    fetch(at(index), layout::Completion::kSlotWords);
  }
}

}  // namespace mrc
