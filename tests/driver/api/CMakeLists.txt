add_test(NAME ApiHeadersMatchThePublishedAbi
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_abi.py
          ${CMAKE_C_COMPILER} ${CMAKE_CXX_COMPILER} ${PROJECT_SOURCE_DIR}/driver/include)
set_tests_properties(ApiHeadersMatchThePublishedAbi PROPERTIES SKIP_RETURN_CODE 77)

add_test(NAME ApiLibraryExportsItsCallsAndThoseOfLibibverbs
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_exports.py ${CMAKE_NM}
          $<TARGET_FILE:mrc_api> ${MRC_VERBS_LIBRARY} ${PROJECT_SOURCE_DIR}/driver/include)

if(NOT MRC_SIMULATOR)
  return()
endif()

# The driver and the library again, each as one unit, for tests to link under a sanitizer.
function(add_sanitized_api name sanitizers)
  add_library(${name} OBJECT)
  foreach(original mrc_driver mrc_api_objects)
    get_target_property(folder ${original} SOURCE_DIR)
    get_target_property(sources ${original} SOURCES)
    list(TRANSFORM sources PREPEND ${folder}/ REGEX "^[^/]")
    target_sources(${name} PRIVATE ${sources})
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${original})
    target_include_directories(${name} PRIVATE $<TARGET_PROPERTY:${original},INCLUDE_DIRECTORIES>)
    target_compile_definitions(${name} PRIVATE $<TARGET_PROPERTY:${original},COMPILE_DEFINITIONS>)
  endforeach()
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  target_compile_options(${name} PUBLIC -O0 -g1 -fsanitize=${sanitizers} -fno-sanitize-recover=all)
  target_link_options(${name} PUBLIC -fsanitize=${sanitizers})
  target_link_libraries(${name} PUBLIC mrc_layout fmt::fmt)
endfunction()
add_sanitized_api(mrc_api_asan address,undefined)
add_sanitized_api(mrc_api_tsan thread)
# It warns that it cannot follow the fence before a doorbell, which orders no thread but the NIC.
target_compile_options(mrc_api_tsan PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)

mrc_add_test(api_test
  SOURCES access_test.cpp attributes_test.cpp calls_test.cpp errors_test.cpp events_test.cpp
          fork_test.cpp give_up_test.cpp headers_test.cpp limits_test.cpp reconnect_test.cpp
          recovery_test.cpp report_test.cpp threads_test.cpp traffic_test.cpp
  LIBRARIES mrc_api_asan mrc_served_fabric mrc_capture mrc_wire)

mrc_add_test(controller_api_test
  SOURCES controller_arguments_test.cpp controller_test.cpp
  LIBRARIES mrc_api_asan mrc_served_fabric)

mrc_add_test(api_tsan_test
  SOURCES threads_test.cpp LIBRARIES mrc_api_tsan mrc_served_fabric PREFIX Tsan)

mrc_add_test(api_device_test
  SOURCES any_device_test.cpp LIBRARIES mrc_api_objects mrc_run mrc_served_fabric)

mrc_add_test(api_programs_test
  SOURCES examples_test.cpp programs_test.cpp LIBRARIES mrc_own_network mrc_served_fabric)
target_compile_definitions(api_programs_test PRIVATE
  MRC_LIBRARY="$<TARGET_FILE:mrc_api>" MRC_WRITE_SWEEP="$<TARGET_FILE:write_sweep>"
  MRC_SRV6_CONTROLLER="$<TARGET_FILE:srv6_controller>"
  MRC_WRITE_WITH_IMMEDIATE="$<TARGET_FILE:write_with_immediate>")
add_dependencies(api_programs_test mrc_api srv6_controller write_sweep write_with_immediate)

# A client that knows only the real libibverbs: as it is linked to it, and as it loads it.
foreach(client linked_client loading_client)
  add_executable(${client} verbs/client.c)
  target_include_directories(${client} SYSTEM PRIVATE ${MRC_VERBS_INCLUDE})
  target_link_libraries(${client} PRIVATE mrc_warnings ${CMAKE_DL_LIBS})
  set_target_properties(${client} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
endforeach()
target_compile_definitions(linked_client PRIVATE LINKED)
target_link_libraries(linked_client PRIVATE ${MRC_VERBS_LIBRARY})

mrc_add_test(verbs_test
  SOURCES verbs/device_test.cpp verbs/extended_test.cpp verbs/kernel_rules_test.cpp
          verbs/loading_test.cpp verbs/recipes_test.cpp
  LIBRARIES mrc_api_asan mrc_served_fabric)
target_compile_definitions(verbs_test PRIVATE
  MRC_LINKED_CLIENT="$<TARGET_FILE:linked_client>" MRC_LOADING_CLIENT="$<TARGET_FILE:loading_client>"
  MRC_LIBRARY="$<TARGET_FILE:mrc_api>" MRC_REAL_VERBS="${MRC_VERBS_LIBRARY}")
add_dependencies(verbs_test linked_client loading_client)
