#include "sim/serve/client.hpp"

#include <fmt/core.h>

#include <cstdio>

namespace mrc::sim {

void tell_user(const std::string& line) { std::fprintf(stderr, "%s\n", line.c_str()); }

Client::Client(const ClientIdentity& who, protocol::Descriptor memory_file, Host& host,
               AccessLog* access_log)
    : identity{who},
      registers{[this](const std::string& what) { complain(what); }},
      memory{std::move(memory_file), host.memory(),
             [this](const std::string& what) { complain(what); }},
      nic_{&host.nic()},
      access_log_{access_log} {
  if (access_log != nullptr) log.emplace(*access_log, *nic_, name());
  note(fmt::format("opened by process {}", identity.process));
}

std::string Client::name() const { return fmt::format("client{}", identity.number); }

void Client::note(const std::string& what) {
  if (access_log_ != nullptr) access_log_->add(*nic_, name(), what);
}

void Client::complain(const std::string& what) {
  if (gone) return;
  note("misuse: " + what);
  if (++complaints_ > kMostComplaints) return;
  tell_user(fmt::format("misuse by process {} on {} at cycle {}: {}{}", identity.process,
                        nic_->name(), nic_->cycle(), what,
                        complaints_ == kMostComplaints ? " (any more go only to the log)" : ""));
}

void Client::leave() {
  note("closed");
  gone = true;
  memory.close();
}

}  // namespace mrc::sim
