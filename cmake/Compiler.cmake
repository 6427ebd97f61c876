set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O2)
endif()

find_program(MRC_CCACHE ccache)
if(MRC_CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${MRC_CCACHE})
endif()

# Every target of our own links this privately.
option(MRC_WERROR "Treat compiler warnings as errors" ${PROJECT_IS_TOP_LEVEL})
add_library(mrc_warnings INTERFACE)
target_compile_options(mrc_warnings INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
  -Wno-missing-field-initializers $<$<BOOL:${MRC_WERROR}>:-Werror>)
