find_package(nlohmann_json REQUIRED)

# Pages carry their scripts with them, so the programs do too.
find_file(MRC_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED
  DOC "Chart.js 3, from the package libjs-chart.js")
file(READ ${MRC_CHART_JS} chart_js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${MRC_CHART_JS})
foreach(file style.css charts.js jobs.js run.js sweep.js)
  string(MAKE_C_IDENTIFIER ${file} variable)
  file(READ ${file} ${variable})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
endforeach()
configure_file(assets.cpp.in assets.cpp @ONLY)
# Without mrc_warnings, under which a literal may not pass 64 KiB.
add_library(mrc_page_assets STATIC ${CMAKE_CURRENT_BINARY_DIR}/assets.cpp)

add_library(mrc_page STATIC
  job_data.cpp page.cpp path_watch.cpp recorder.cpp records.cpp run_page.cpp sender_watch.cpp)
target_link_libraries(mrc_page
  PUBLIC mrc_report mrc_fabric mrc_wire
  PRIVATE mrc_page_assets fmt::fmt nlohmann_json::nlohmann_json mrc_warnings)
