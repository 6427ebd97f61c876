find_package(CLI11 REQUIRED)
add_executable(mrcsoak soak.cpp)
target_compile_options(mrcsoak PRIVATE -O0)
target_link_libraries(mrcsoak PRIVATE
  mrc_fabric_trial mrc_peer_trial mrc_trial CLI11::CLI11 fmt::fmt mrc_warnings)

mrc_add_test(random_test SOURCES checker_test.cpp random_test.cpp LIBRARIES mrc_trial)
