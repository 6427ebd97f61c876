// The bytes that workloads send. Each depends on a key and on its position in the message, so a
// byte of another message, or one that is out of place, is seen to be wrong.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace mrc::sim {

/// `bytes` are those of the message from `position` on.
void fill_pattern(std::span<std::byte> bytes, uint64_t key, uint64_t position = 0);

/// The same with each zero made a one, so that no byte can be taken for padding in a capture.
void fill_nonzero_pattern(std::span<std::byte> bytes, uint64_t key, uint64_t position);

/// Stands for bytes that follow no pattern. A change within any one 8-byte word always shows.
uint64_t digest(std::span<const std::byte> bytes);

}  // namespace mrc::sim
