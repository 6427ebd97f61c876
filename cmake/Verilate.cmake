# Turns RTL into static libraries. Verilator runs at build time, so configuring stays instant.
find_program(MRC_VERILATOR verilator REQUIRED)
find_program(MRC_MAKE make REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_library(MRC_LZ4 lz4 REQUIRED)
cmake_host_system_information(RESULT MRC_CORES QUERY NUMBER_OF_LOGICAL_CORES)

execute_process(COMMAND ${MRC_VERILATOR} --version
  OUTPUT_VARIABLE verilator_version COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "[0-9]+\\.[0-9]+" verilator_version "${verilator_version}")
if(verilator_version VERSION_LESS 5.006)
  message(FATAL_ERROR "Verilator 5.006 or newer is needed; ${MRC_VERILATOR} is ${verilator_version}")
endif()

execute_process(COMMAND ${MRC_VERILATOR} --getenv VERILATOR_ROOT
  OUTPUT_VARIABLE verilator_root OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
set(runtime ${verilator_root}/include)

add_library(mrc_verilated STATIC ${runtime}/verilated.cpp ${runtime}/verilated_threads.cpp)
target_include_directories(mrc_verilated SYSTEM PUBLIC ${runtime} ${runtime}/vltstd)
target_compile_definitions(mrc_verilated PUBLIC VL_TIME_CONTEXT)
target_compile_options(mrc_verilated PRIVATE -w)
target_link_libraries(mrc_verilated PUBLIC Threads::Threads $<$<CXX_COMPILER_ID:Clang>:atomic>)

add_library(mrc_verilated_fst STATIC ${PROJECT_SOURCE_DIR}/sim/nic/rtl/module/fst_writer.cpp)
target_include_directories(mrc_verilated_fst PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(mrc_verilated_fst PRIVATE -w)
target_link_libraries(mrc_verilated_fst PUBLIC mrc_verilated ZLIB::ZLIB ${MRC_LZ4})

file(GLOB_RECURSE MRC_RTL_HEADERS CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/rtl/*.svh)

option(MRC_COVERAGE "Have the models record their coverage, as scripts/coverage does" OFF)
if(MRC_COVERAGE)
  target_sources(mrc_verilated PRIVATE ${runtime}/verilated_cov.cpp)
endif()
set(MRC_MUTANTS "" CACHE PATH "A copy of the RTL that scripts/mutate has planted, to use instead")

# Every model, for tools that need their headers.
add_custom_target(mrc_models)

# mrc_verilate(<name> TOP <module> SOURCES <file>... [PARAMETERS <Name=value>...] [ARGS <flag>...]
#              [OPTIMISE <compiler flag>] [REWRITE <command>...] [ON_DEMAND])
# Makes the library <name>, whose header is V<name>.h. Assertions are on and warnings are errors.
# The REWRITE command is given the folder of the C++, before that is compiled.
function(mrc_verilate name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "ON_DEMAND" "TOP;OPTIMISE"
    "SOURCES;PARAMETERS;ARGS;REWRITE")
  if(NOT arg_OPTIMISE)
    set(arg_OPTIMISE -O1)
  endif()
  if(MRC_CCACHE)
    set(cache OBJCACHE=${MRC_CCACHE})
  endif()
  list(TRANSFORM arg_PARAMETERS PREPEND -G)
  set(folder ${PROJECT_BINARY_DIR}/verilated/${name})
  set(library ${folder}/V${name}__ALL.a)
  file(MAKE_DIRECTORY ${folder})

  set(finish)
  if(MRC_COVERAGE)
    list(APPEND arg_ARGS --coverage-line)
    set(finish python3 ${PROJECT_SOURCE_DIR}/scripts/line_coverage/cover_points.py ${folder})
  elseif(arg_REWRITE)
    set(finish ${arg_REWRITE} ${folder})
  endif()
  if(MRC_MUTANTS)
    list(TRANSFORM arg_SOURCES REPLACE "^${PROJECT_SOURCE_DIR}/(rtl/[^.]*\\.sv)$" ${MRC_MUTANTS}/\\1)
    list(PREPEND arg_SOURCES ${MRC_MUTANTS}/mrc_mutant_pkg.sv)
    list(APPEND arg_ARGS -Wno-lint -Wno-style -Wno-UNOPTFLAT)
  endif()

  # Verilator writes source paths into the C++. Relative ones let ccache serve every checkout.
  set(sources)
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    cmake_path(RELATIVE_PATH source)
    list(APPEND sources ${source})
  endforeach()
  file(RELATIVE_PATH includes ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/rtl/lib)

  # Later Verilators precompile a header, which GCC cannot use after another forced include.
  if(arg_ARGS MATCHES "-include ")
    set(no_precompiled_header VK_PCH_I_FAST= VK_PCH_I_SLOW=)
  endif()

  add_custom_command(OUTPUT ${library} ${folder}/V${name}.h
    COMMAND ${CMAKE_COMMAND} -E rm -f ${library}
    COMMAND ${MRC_VERILATOR} --cc -Wall --assert -O3 --prefix V${name} --Mdir ${folder}
            --top-module ${arg_TOP} -I${includes} --no-skip-identical --no-MMD
            -CFLAGS "-fPIC -DVL_TIME_CONTEXT" ${arg_PARAMETERS} ${arg_ARGS} ${sources}
    COMMAND ${finish}
    COMMAND ${MRC_MAKE} -s -B -j${MRC_CORES} -C ${folder} -f V${name}.mk ${cache}
            CXX=${CMAKE_CXX_COMPILER} AR=${CMAKE_AR} OPT_FAST=${arg_OPTIMISE} V${name}__ALL.a
            ${no_precompiled_header} > ${folder}/make.log
    DEPENDS ${arg_SOURCES} ${MRC_RTL_HEADERS}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMENT "Verilating ${name}"
    VERBATIM)
  add_custom_target(${name}_build DEPENDS ${library})
  set_target_properties(${name}_build PROPERTIES
    MRC_INPUTS "${arg_SOURCES};${MRC_RTL_HEADERS}"
    MRC_ARGUMENTS "${verilator_version};${arg_OPTIMISE};${arg_PARAMETERS};${arg_ARGS};${sources}")
  if(NOT arg_ON_DEMAND)
    add_dependencies(mrc_models ${name}_build)
  endif()

  add_library(${name} INTERFACE)
  add_dependencies(${name} ${name}_build)
  target_include_directories(${name} SYSTEM INTERFACE ${folder})
  target_link_libraries(${name} INTERFACE ${library} mrc_verilated)
  if(--trace-fst IN_LIST arg_ARGS)
    target_link_libraries(${name} INTERFACE mrc_verilated_fst)
  endif()
endfunction()
