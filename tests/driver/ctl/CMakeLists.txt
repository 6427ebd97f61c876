find_package(nlohmann_json REQUIRED)

mrc_add_test(mrcctl_test SOURCES mrcctl_test.cpp LIBRARIES mrc_served_fabric nlohmann_json::nlohmann_json)
target_compile_definitions(mrcctl_test PRIVATE MRC_MRCCTL="$<TARGET_FILE:mrcctl>")
add_dependencies(mrcctl_test mrcctl)
