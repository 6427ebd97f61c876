#pragma once

namespace mrc::sim {

/// The two 8x100g NICs' share of a 2-byte write, from its doorbell to its completion in memory.
double own_cycles();

}  // namespace mrc::sim
