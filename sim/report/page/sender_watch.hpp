#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "sim/report/page/path_watch.hpp"
#include "sim/report/page/records.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/wire/packet.hpp"

namespace mrc::sim {

/// Works out what a sending QP knows, from the frames that pass its NIC's ports. So it costs the
/// NIC no register access, and a run is the same with and without it.
class SenderWatch {
 public:
  /// `host` gets the times that EVs are suspect or bad, and must outlive this.
  SenderWatch(const Scenario& scenario, std::uint32_t peer, bool followed, HostRecord& host);

  /// A write or a reliability probe.
  void sent(std::uint32_t port, Time time, const wire::Packet& packet);
  void sacked(Time time, const wire::Seth& sack);
  void nacked(Time time, const wire::Neth& nack);

  /// Adds the rest to a copy of the host's record, as if the QP ended with its latest frame.
  void report(HostRecord& host) const;

 private:
  struct Write {
    std::uint32_t entropy = 0;
    Time sent = 0;
    std::uint32_t bytes = 0;
    bool resent = false;
  };
  /// By a PSN that does not wrap.
  using Writes = std::map<std::int64_t, Write>;

  [[nodiscard]] std::int64_t unwrap(std::uint32_t psn) const;
  void sent_write(std::uint32_t entropy, const wire::Packet& packet);
  [[nodiscard]] bool has_overtaken_write(std::uint32_t entropy) const;
  /// Returns it, or 0 if there is none.
  Time sample_rtt(std::int64_t psn);
  void acknowledge(Writes::iterator first, Writes::iterator end);

  const TransportSettings* transport_;
  Time calm_;
  std::optional<ConnectionRecord> followed_;
  PathWatch paths_;
  Writes in_flight_;
  std::uint64_t bytes_in_flight_ = 0;
  std::optional<std::int64_t> latest_psn_;
  Time latest_arrived_ = -1;  ///< When the latest frame that is known to have arrived was sent.
  std::uint32_t calm_sacks_ = 0;
  Time now_ = 0;
};

}  // namespace mrc::sim
