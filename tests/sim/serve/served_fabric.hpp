// A fixture that runs a real `mrcsim serve`. Link mrc_served_fabric.
#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

#include "tests/support/process.hpp"
#include "tests/support/scratch_folder.hpp"

namespace mrc::sim {

class ServedFabric : public InScratchFolder {
 protected:
  /// Four hosts, two on each leaf, that are quick to simulate.
  static constexpr const char* kSmallFabric =
      "nic.profile = '1x100g'\n"
      "fabric = {leaves = 2, hosts_per_leaf = 2, spines = 2}\n";

  /// Returns once clients can connect, having ended any earlier server. Paths in `options` are in
  /// the scratch folder.
  void serve(const std::string& scenario = kSmallFabric,
             const std::vector<std::string>& options = {}) {
    end_server();
    write("served.toml", scenario);
    write("server.out", "");
    std::vector<std::string> words{MRC_MRCSIM, "serve", "served.toml", "--socket", socket()};
    words.insert(words.end(), options.begin(), options.end());
    server_ = std::make_unique<Process>(words, path("server.out"));
    eventually([this] { return server_->ended() || server_said("Serving"); });
    if (!server_said("Serving")) throw std::runtime_error{"no server: " + server_output()};
  }

  void TearDown() override { end_server(); }

  /// A server that still runs must end cleanly, having seen no NIC break a rule.
  void end_server() {
    if (!server_ || server_->ended()) return;
    EXPECT_EQ(server_->end(SIGTERM), 0) << server_output();
    EXPECT_FALSE(server_said("violation: ") && !violations_expected_) << server_output();
  }

  [[nodiscard]] std::string socket() const { return path("socket"); }
  Process& server() { return *server_; }
  [[nodiscard]] std::string server_output() const { return read("server.out"); }
  [[nodiscard]] bool server_said(std::string_view text) const {
    return server_output().find(text) != std::string::npos;
  }

  /// Starts a program through `mrcsim exec`. What it prints goes to the scratch file `output`.
  [[nodiscard]] Process exec(uint32_t host, std::vector<std::string> program,
                             std::string_view output = "out") const {
    program.insert(program.begin(), {MRC_MRCSIM, "exec", "--socket", socket(), "--host",
                                     std::to_string(host), "--"});
    return {std::move(program), path(output)};
  }

  bool violations_expected_ = false;

 private:
  std::unique_ptr<Process> server_;
};

}  // namespace mrc::sim
