find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(mrcctl board.cpp mrcctl.cpp node.cpp output.cpp)
target_include_directories(mrcctl PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(mrcctl PRIVATE MRC_VERSION="${PROJECT_VERSION}")
# CLI11 and JSON are slow to optimise, and the time goes to the NIC's answers.
target_compile_options(mrcctl PRIVATE -O0)
target_link_libraries(mrcctl PRIVATE
  mrc_console mrc_driver CLI11::CLI11 nlohmann_json::nlohmann_json fmt::fmt mrc_warnings)
