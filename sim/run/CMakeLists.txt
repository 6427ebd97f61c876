# Apart, for tests that put a few parts together themselves.
add_library(mrc_part_settings STATIC part_settings.cpp)
target_link_libraries(mrc_part_settings
  PUBLIC mrc_fast_nic mrc_host mrc_rtl_nic mrc_scenario PRIVATE mrc_warnings)

# Hosts and a network, moved through time together. sim/workload defines what run.hpp declares.
add_library(mrc_cluster STATIC
  cluster.cpp cluster_node.cpp cluster_time.cpp outcome.cpp replay.cpp settings.cpp
  slowest_flow.cpp suspects.cpp)
target_link_libraries(mrc_cluster
  PUBLIC mrc_bottleneck mrc_capture mrc_check mrc_evidence mrc_fabric mrc_part_settings mrc_report
  PRIVATE fmt::fmt mrc_warnings)

# with_ranks(), apart so that only the programs that call it link MPI.
option(MRC_MPI "Let mpirun spread a run over processes, if Open MPI is installed" ON)
if(MRC_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI COMPONENTS CXX)
endif()
add_library(mrc_ranks STATIC)
target_link_libraries(mrc_ranks PUBLIC mrc_scenario PRIVATE mrc_warnings)
if(MRC_MPI AND MPI_CXX_FOUND)
  target_sources(mrc_ranks PRIVATE ranks_with_mpi.cpp)
  target_link_libraries(mrc_ranks PRIVATE MPI::MPI_CXX)
  set(mpirun ${MPIEXEC_EXECUTABLE})
else()
  target_sources(mrc_ranks PRIVATE ranks_without_mpi.cpp)
  set(mpirun "")
endif()

add_library(mrc_own_network STATIC own_network.cpp)
target_link_libraries(mrc_own_network PUBLIC mrc_kernel PRIVATE mrc_warnings)

# For the tests and benchmarks that start ranks: on this machine alone, through shared memory.
string(JOIN " " local_options --allow-run-as-root --oversubscribe --bind-to none
  --mca plm isolated --mca pml ob1 --mca btl self,vader)
add_library(mrc_mpirun INTERFACE)
target_link_libraries(mrc_mpirun INTERFACE mrc_own_network)
target_compile_definitions(mrc_mpirun INTERFACE
  MRC_MPIRUN="${mpirun}" MRC_MPIRUN_LOCAL_OPTIONS="${local_options}")
