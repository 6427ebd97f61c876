#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "sim/run/cluster.hpp"

namespace mrc::sim {

/// What one host's application tells another's, off the fabric.
struct Word {
  // NOLINTNEXTLINE(performance-enum-size): words pass between ranks as bytes, so have no padding.
  enum class Kind : uint32_t {
    // The subject is a stream.
    kStreamReady,   ///< The QP's number; and the receiver's key, shifted up, and address.
    kStreamPosted,  ///< A count of messages, as are the next two.
    kStreamSent,
    kStreamReceived,
    kStreamFailed,
    // The subject is a flow on a shared QP, or nothing.
    kChannelReady,  ///< The QP's number, and the key of the landing buffer.
    kFlowPosted,    ///< The message, and in a ring the digest of its bytes.
    kFlowSent,      ///< The message, and whether it succeeded.
    // The subject is a trigger.
    kActivated,
    // The subject is a job.
    kJobReady,   ///< The rank, shifted up, and its QP's index; its key, shifted up, and the number.
    kJobInNode,  ///< A slice or credits, in `bytes`.
    kJobFailed,
  };

  uint32_t from = 0;
  uint32_t to = 0;
  Kind kind{};
  uint32_t subject = 0;
  Time time = 0;  ///< When it was sent.
  uint64_t first = 0;
  uint64_t second = 0;
  std::string bytes;

  auto fields() { return std::tie(from, to, kind, subject, time, first, second, bytes); }
};

/// Holds words until the end of a step, so that hosts on different threads or ranks never touch
/// each other. A word may be checked at once, but must not affect its hearer's NIC until a link's
/// latency after it was sent: only then is it sure to have come.
class OutOfBand {
 public:
  using Hear = std::function<void(const Word&)>;

  explicit OutOfBand(Cluster& cluster) : cluster_{&cluster} {}

  void add_host(uint32_t host) { outboxes_.try_emplace(host); }
  /// Called on the sender's thread.
  void tell(Word word) {
    std::vector<Word>& outbox = outboxes_.at(word.from);
    outbox.push_back(std::move(word));
  }
  /// Collective. Each host hears its words in the order of their senders, and then of sending.
  void deliver(const Hear& hear);

 private:
  Cluster* cluster_;
  std::map<uint32_t, std::vector<Word>> outboxes_;
};

}  // namespace mrc::sim
