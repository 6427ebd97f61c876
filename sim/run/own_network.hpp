// For the tests and benchmarks that start mpirun or perftest, which listen on every address.
#pragma once

namespace mrc::sim {

/// Moves this thread, and what it starts from now on, into a network that has only a loopback
/// interface. Returns false if the system allows none. Unless it is root, a process may have no
/// other thread.
bool enter_own_network();

}  // namespace mrc::sim
