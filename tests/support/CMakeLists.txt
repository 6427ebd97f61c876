find_package(nlohmann_json REQUIRED)

add_library(mrc_test_support INTERFACE)
target_include_directories(mrc_test_support INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(mrc_test_support INTERFACE nlohmann_json::nlohmann_json)
