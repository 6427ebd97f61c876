#include "sim/report/page/page.hpp"

#include <fmt/core.h>

namespace mrc::sim {

std::string make_page(std::string_view json, std::string_view script) {
  // In JSON a "<" can only be inside a string. Escaped, no text can end the element.
  std::string data;
  for (const char letter : json) {
    data += letter == '<' ? std::string_view{"\\u003c"} : std::string_view{&letter, 1};
  }
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>mrcsim</title>
<style>{}</style>
</head>
<body>
<noscript>This page needs JavaScript to draw itself.</noscript>
<script type="application/json" id="data">{}</script>
<script>{}</script>
<script>{}{}</script>
</body>
</html>
)",
                     assets::kStyle, data, assets::kChartJs, assets::kCharts, script);
}

}  // namespace mrc::sim
