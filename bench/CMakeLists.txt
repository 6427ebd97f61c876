# The benchmarks. They are not installed.
find_package(nlohmann_json REQUIRED)

add_executable(mrcbench mrcbench.cpp serve_benchmark.cpp speed_benchmark.cpp timed_runs.cpp)
target_link_libraries(mrcbench PRIVATE
  mrc_console mrc_mpirun mrc_serve nlohmann_json::nlohmann_json fmt::fmt mrc_warnings)
# `mrcbench speed` runs these, and must not time their build.
add_dependencies(mrcbench mrcsim mrc_model_1x100g mrc_model_8x100g)

add_executable(mrctail mrctail.cpp)
target_link_libraries(mrctail PRIVATE mrc_console mrc_run fmt::fmt mrc_warnings)
