#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "sim/host/access_log.hpp"
#include "sim/host/host.hpp"
#include "sim/serve/client_memory.hpp"
#include "sim/serve/virtual_registers.hpp"

namespace mrc::sim {

struct ClientIdentity {
  uint32_t number = 0;  ///< Counts the server's connections.
  uint32_t process = 0;
  bool controller = false;
};

/// One driver's share of a NIC. It outlasts its process until its objects are reclaimed.
class Client {
 public:
  Client(const ClientIdentity& who, protocol::Descriptor memory_file, Host& host,
         AccessLog* access_log);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  /// Adds a line to the log, if there is one.
  void note(const std::string& what) { reports_.note(what); }
  /// Tells the user, and the log, of a misuse.
  void complain(const std::string& what);
  /// Runs a command that opens or closes its event rings, which firmware never sees. Gives nothing
  /// for any other.
  std::optional<layout::CommandStatus> run_event_command(const Command& command);
  /// The process is gone, or is to be treated so.
  void leave();

  const ClientIdentity identity;
  ClientMemory memory;
  VirtualRegisters registers;  ///< It holds a mapping of `memory`.
  std::optional<DriverLog> log;
  bool gone = false;
  bool watches_ev_events = false;
  uint32_t latched_count = 0;  ///< The high word of the counter that it read last.

 private:
  [[nodiscard]] std::string name() const;
  void store_event(uint64_t rings, uint32_t place, uint32_t word);

  HostMemory* bus_;
  MisuseReports reports_;
};

}  // namespace mrc::sim
