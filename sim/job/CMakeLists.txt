find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)
find_path(MRC_PROTOZERO protozero/pbf_reader.hpp REQUIRED DOC "From the package libprotozero-dev")

# A job's graph, from its files to its plan, and from the ranks' records to its result.
add_library(mrc_job STATIC
  collective.cpp groups.cpp mailbox.cpp plan.cpp program.cpp rehearsal.cpp result.cpp scheduler.cpp
  read/chakra.cpp read/chakra_file.cpp read/goal.cpp read/input_file.cpp read/process_groups.cpp
  read/steps.cpp)
target_include_directories(mrc_job SYSTEM PRIVATE ${MRC_PROTOZERO})
target_link_libraries(mrc_job
  PUBLIC mrc_kernel PRIVATE fmt::fmt nlohmann_json::nlohmann_json ZLIB::ZLIB mrc_warnings)

# What runs on each rank. It needs the driver, but knows nothing of the simulated NIC.
add_library(mrc_job_engine STATIC
  run/communicator.cpp run/node_links.cpp run/payload.cpp run/rank_runner.cpp run/rdma_links.cpp
  run/staging.cpp run/transfer.cpp)
target_link_libraries(mrc_job_engine PUBLIC mrc_driver mrc_job PRIVATE fmt::fmt mrc_warnings)
