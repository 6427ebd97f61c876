// Says why a word of a command line has no place. CLI11 only lists such words, last first.
#pragma once

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace mrc {

/// What the user probably meant by `word` in `command`, as a sentence, or nothing.
using StrayAdvice = std::function<std::string(std::string_view command, std::string_view word)>;

inline std::string explain_stray_word(const CLI::App& app, const std::string& word,
                                      const StrayAdvice& advice) {
  const bool is_option = word.starts_with('-');
  const std::string option = word.substr(0, word.find('='));
  std::vector<std::string> owners;
  for (const CLI::App* each : app.get_subcommands({})) {
    if (!is_option || each->get_option_no_throw(option) != nullptr) {
      owners.push_back(each->get_name());
    }
  }
  if (app.get_subcommands().empty()) {
    if (is_option && owners.empty()) return fmt::format("There is no option {}.", option);
    return fmt::format("'{}' is not a command. First give one of: {}.", word,
                       fmt::join(owners, ", "));
  }

  const CLI::App& command = *app.get_subcommands().front();
  const std::string& name = command.get_name();
  if (is_option && command.get_option_no_throw(option) != nullptr) {
    return fmt::format("{} must come after `{}`.", option, name);
  }
  std::string text = is_option ? fmt::format("`{}` has no option {}.", name, option)
                               : fmt::format("`{}` did not expect '{}'.", name, word);
  if (const std::string more = advice ? advice(name, word) : ""; !more.empty()) {
    text += " " + more;
  } else if (is_option && !owners.empty()) {
    text += fmt::format(" It belongs to `{}`.", fmt::join(owners, "`, `"));
  }
  return text;
}

/// Makes `app.exit` name the first stray word, which is the cause of most other refusals too.
inline void explain_stray_words(CLI::App& app, StrayAdvice advice = {}) {
  app.failure_message([advice = std::move(advice)](const CLI::App* root, const CLI::Error& error) {
    std::vector<std::string> stray = root->remaining(true);
    std::erase(stray, "--");
    if (stray.empty()) return CLI::FailureMessage::simple(root, error);
    const CLI::Error cause{error.get_name(), explain_stray_word(*root, stray.front(), advice)};
    return CLI::FailureMessage::simple(root, cause);
  });
}

}  // namespace mrc
