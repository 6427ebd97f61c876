# The benchmarks. They are not installed.
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)

add_executable(mrcbench fast_benchmark.cpp latency_benchmark.cpp mrcbench.cpp serve_benchmark.cpp
  short_rates.cpp short_record.cpp speed_benchmark.cpp tail_benchmark.cpp tail_measures.cpp
  targets.cpp timed_runs.cpp model_errors.cpp random_workloads.cpp)
set_target_properties(mrcbench PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_definitions(mrcbench PRIVATE MRC_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(mrcbench PRIVATE mrc_console mrc_mpirun mrc_serve
  nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus fmt::fmt mrc_warnings)
# `mrcbench speed` must not time the build of these, nor a test wait for it.
add_dependencies(mrcbench
  mrcsim mrc_model_1x100g mrc_model_2x100g mrc_model_2x1g mrc_model_4x200g mrc_model_8x100g)
