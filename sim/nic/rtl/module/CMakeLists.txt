# Each Verilated NIC is a module, which a program loads when it first needs it. A module holds its
# own copy of Verilator's runtime, and exports one function.

# mrc_add_model_module(<name> <untraced or traced> <library of mrc_verilate> <file name, less .so>)
function(mrc_add_model_module name kind model file)
  set(here ${CMAKE_CURRENT_FUNCTION_LIST_DIR})
  set(generated ${CMAKE_CURRENT_BINARY_DIR}/${name})
  configure_file(${here}/verilated_model.hpp.in ${generated}/verilated_model.hpp @ONLY)
  add_library(${name} MODULE ${here}/${kind}.cpp)
  target_include_directories(${name} PRIVATE ${generated})
  target_link_libraries(${name} PRIVATE ${model} mrc_kernel mrc_warnings)
  target_link_options(${name} PRIVATE LINKER:--version-script=${here}/exports.map)
  set_target_properties(${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${file} UNITY_BUILD OFF LINK_DEPENDS ${here}/exports.map)
endfunction()

file(GLOB shared_sources CONFIGURE_DEPENDS *.?pp)
list(APPEND shared_sources ../nic_model.hpp ../pins.hpp ../traced_models.hpp)
file(MAKE_DIRECTORY ${MRC_MODEL_FOLDER})
add_custom_target(mrc_nic_models ALL)

# Makes <target>, which puts a module where programs look for it. They take any that they find
# there, so a module appears only when it is whole, and <target>_check deletes it once it is stale.
function(mrc_add_model target kind model file)
  mrc_add_model_module(${target}_module ${kind} ${model} ${file})
  set_target_properties(${target}_module PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  set_property(GLOBAL APPEND PROPERTY MRC_MODEL_MODULES ${target}_module)

  set(module ${MRC_MODEL_FOLDER}/${file}.so)
  set(stamp ${CMAKE_CURRENT_BINARY_DIR}/${file}.checked)
  get_target_property(inputs ${model}_build MRC_INPUTS)
  get_target_property(arguments ${model}_build MRC_ARGUMENTS)
  file(CONFIGURE OUTPUT ${file}.arguments CONTENT "${arguments}\n")
  add_custom_command(OUTPUT ${stamp}
    COMMAND ${CMAKE_COMMAND} -E rm -f ${module}
    COMMAND ${CMAKE_COMMAND} -E touch ${stamp}
    DEPENDS ${inputs} ${shared_sources} ${CMAKE_CURRENT_BINARY_DIR}/${file}.arguments
    VERBATIM)
  add_custom_target(${target}_check DEPENDS ${stamp})
  add_dependencies(mrc_rtl_nic ${target}_check)

  add_custom_command(OUTPUT ${module}
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:${target}_module> ${module}.new
    COMMAND ${CMAKE_COMMAND} -E rename ${module}.new ${module}
    DEPENDS ${target}_module ${stamp}
    VERBATIM)
  add_custom_target(${target} DEPENDS ${module})
  add_dependencies(${target} ${target}_check)
  add_dependencies(mrc_nic_models ${target})
endfunction()

set(first_profile ON)
foreach(profile IN LISTS MRC_PROFILES)
  mrc_add_model(mrc_model_${profile} untraced mrc_untraced_${profile} ${profile})
  mrc_add_model(mrc_traced_model_${profile} traced mrc_nic_${profile} ${profile}.traced)
  # To clang-tidy, one profile's modules are like another's.
  set_target_properties(mrc_model_${profile}_module mrc_traced_model_${profile}_module PROPERTIES
    EXPORT_COMPILE_COMMANDS ${first_profile})
  set(first_profile OFF)
endforeach()
