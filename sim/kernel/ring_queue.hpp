#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

namespace mrc::sim {

/// A queue that, unlike std::deque, allocates only when it reaches a new greatest length.
template <typename T>
class RingQueue {
 public:
  [[nodiscard]] bool empty() const { return head_ == tail_; }
  [[nodiscard]] size_t size() const { return tail_ - head_; }
  T& operator[](size_t index) { return slots_[(head_ + index) & mask_]; }
  const T& operator[](size_t index) const { return slots_[(head_ + index) & mask_]; }
  T& front() { return slots_[head_ & mask_]; }
  [[nodiscard]] const T& front() const { return slots_[head_ & mask_]; }
  T& back() { return slots_[(tail_ - 1) & mask_]; }

  /// Where the next push goes, for a prefetch.
  [[nodiscard]] const T* next_place() const { return slots_.data() + (tail_ & mask_); }

  void pop() { ++head_; }
  void pop_back() { --tail_; }
  void push(T value) {
    if (size() == slots_.size()) grow();
    slots_[tail_++ & mask_] = std::move(value);
  }

 private:
  void grow() {
    std::vector<T> larger(std::max<size_t>(8, 2 * slots_.size()));
    const size_t count = size();
    for (size_t index = 0; index < count; ++index) larger[index] = std::move((*this)[index]);
    slots_ = std::move(larger);
    mask_ = slots_.size() - 1;
    head_ = 0;
    tail_ = count;
  }

  std::vector<T> slots_;
  size_t mask_ = 0;
  size_t head_ = 0;
  size_t tail_ = 0;
};

}  // namespace mrc::sim
