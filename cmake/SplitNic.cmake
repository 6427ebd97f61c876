# The quick build of a NIC, in which the halves of a lane are Verilated apart from the rest, and idle
# blocks are not clocked. docs/maintainers/source.md describes it.
find_program(MRC_PYTHON python3 REQUIRED)

# mrc_verilate_split_nic(<name> <profile>)
function(mrc_verilate_split_nic name profile)
  mrc_require_profile(${profile})
  mrc_read_file_lists(sources mrc_nic.f)
  set(script ${PROJECT_SOURCE_DIR}/scripts/split_nic.py)
  file(GLOB tools ${script} ${PROJECT_SOURCE_DIR}/scripts/splitting/*.py)
  set(glue ${PROJECT_SOURCE_DIR}/sim/nic/rtl/module)
  set(folder ${PROJECT_BINARY_DIR}/verilated/${name}_split)
  configure_file(${glue}/lane_halves.hpp.in ${folder}/lane_halves.hpp @ONLY)

  set(core ${sources})
  set(written ${folder}/mrc_lane_rx_top.sv ${folder}/mrc_lane_tx_top.sv)
  foreach(block lane_rx lane_tx requester responder completions)
    list(TRANSFORM core REPLACE "^.*/mrc_${block}\\.sv$" ${folder}/mrc_${block}.sv)
    list(APPEND written ${folder}/mrc_${block}.sv)
  endforeach()
  set(parameters ${MRC_PROFILE_${profile}})
  list(TRANSFORM parameters PREPEND -G)
  # The whole model has every warning on. The parts would only add false ones.
  set(quiet -Wno-lint -Wno-style)
  add_custom_command(OUTPUT ${written}
    COMMAND ${MRC_PYTHON} -B ${script} ${folder} ${MRC_VERILATOR} --lint-only --top-module mrc_nic
            ${quiet} -I${PROJECT_SOURCE_DIR}/rtl/lib ${parameters} ${core}
    DEPENDS ${tools} ${sources} ${MRC_RTL_HEADERS} ${glue}/lane_half.hpp ${glue}/wide_values.hpp
    COMMENT "Splitting ${profile}"
    VERBATIM)
  add_custom_target(${name}_split DEPENDS ${written})

  file(RELATIVE_PATH project ${folder} ${PROJECT_SOURCE_DIR})
  set(arguments ${quiet} --x-assign fast --x-initial 0
    -CFLAGS "-std=c++20 -fvisibility=hidden -I${project}" ${MRC_MODEL_ARGS})
  set(tighten ${MRC_PYTHON} ${PROJECT_SOURCE_DIR}/scripts/splitting/tighten.py)
  foreach(side rx tx)
    mrc_verilate(${name}_${side} TOP mrc_lane_${side}_top
      SOURCES ${sources} ${folder}/mrc_lane_${side}_top.sv
      OPTIMISE ${MRC_MODEL_OPTIMISE} REWRITE ${tighten} ARGS ${arguments})
    add_dependencies(${name}_${side}_build ${name}_split)
  endforeach()
  mrc_verilate(${name} TOP mrc_nic SOURCES ${core} PARAMETERS ${MRC_PROFILE_${profile}}
    OPTIMISE ${MRC_MODEL_OPTIMISE} REWRITE ${tighten} ARGS ${arguments} -Wno-USERINFO -CFLAGS
    "-I../${name}_rx -I../${name}_tx -include ../${name}_split/lane_halves.hpp")
  add_dependencies(${name}_build ${name}_rx_build ${name}_tx_build)
  target_link_libraries(${name} INTERFACE ${name}_rx ${name}_tx mrc_kernel)
  set_target_properties(${name}_build PROPERTIES
    MRC_INPUTS "${sources};${MRC_RTL_HEADERS};${tools}")
endfunction()
