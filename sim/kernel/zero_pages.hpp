#pragma once

#include <cstddef>
#include <span>

namespace mrc::sim {

/// Gives the system back each whole page of heap memory that holds only zeros. They still read as
/// zeros, and take room again only when written.
void release_zero_pages(std::span<std::byte> heap_memory);

}  // namespace mrc::sim
