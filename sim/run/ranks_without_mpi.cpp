#include <cstdlib>

#include "sim/kernel/input_error.hpp"
#include "sim/run/ranks.hpp"

namespace mrc::sim {

int with_ranks(const std::function<int(Ranks&)>& body) {
  // Each process would otherwise do the whole run, and write the same files.
  const char* const size = std::getenv("OMPI_COMM_WORLD_SIZE");
  if (size != nullptr && std::string_view{size} != "1") {
    throw InputError{"this program was built without MPI; install Open MPI and configure again"};
  }
  Ranks alone;
  return body(alone);
}

}  // namespace mrc::sim
