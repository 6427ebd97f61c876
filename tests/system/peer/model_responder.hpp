#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "sim/check/rules.hpp"
#include "tests/sim/wire/packet_maker.hpp"
#include "tests/system/peer/model_context.hpp"

namespace mrc::sim::trial {

/// A software model of an MRC responder, written from the specification. It stands for no vendor's
/// NIC, and takes the plan's liberties.
class ModelResponder {
 public:
  static constexpr RemoteRegion kRegion{.address = 0x5A'FFFF'F803, .key = 0xFEED'0042};

  struct Received {
    uint32_t immediate;
    uint32_t length;
    bool operator==(const Received&) const = default;
  };

  ModelResponder(ModelContext& context, size_t region_bytes);

  /// A write, whole or trimmed, or a probe.
  void receive(const wire::Packet& packet, Time now);
  /// Sends the answers that are due.
  void step(Time now);
  [[nodiscard]] Time next_event() const;

  [[nodiscard]] const wire::Bytes& memory() const { return memory_; }
  /// The immediates that have completed.
  [[nodiscard]] const std::vector<Received>& received() const { return received_; }
  /// Those that have arrived, with all before them.
  [[nodiscard]] uint32_t whole_messages() const { return messages_; }

 private:
  enum class Kind : uint8_t { kSack, kProbeSack, kAck, kNak };
  struct Answer {
    Kind kind;
    wire::Packet cause;
    Time arrived;
  };
  /// A packet above cack.
  struct Held {
    bool ar;
    bool ends_message;
    uint16_t msn;
    std::optional<Received> immediate;
  };

  bool happens(double chance, Time now);
  void answer_trim(const wire::Packet& packet, Time now);
  void answer_after_failure(const wire::Packet& packet, Time now);
  bool takes(const wire::Packet& packet, wire::Position position, Time now);
  void accept(const wire::Packet& packet, wire::Position position, Time now);
  bool place(const wire::Packet& packet);
  void count_bytes(const wire::Packet& packet);
  bool volunteers_sack(const wire::Packet& packet);

  void owe(Kind kind, const wire::Packet& cause, Time now);
  void send_nack(const wire::Packet& cause, wire::NackReason reason);
  void send_sack(const Answer& answer, Time now);
  wire::Position bitmap_base(const wire::Packet& cause);
  [[nodiscard]] uint32_t ack_msn() const;

  ModelContext* context_;
  const ResponderLiberties* liberties_;
  wire::PacketMaker maker_;
  wire::PsnSpace space_;
  wire::Bytes memory_;
  std::vector<Received> received_;

  wire::Position cack_ = -1;
  std::map<wire::Position, Held> held_;
  std::optional<wire::Position> refused_;
  bool failed_ = false;
  uint32_t messages_ = 0;
  uint16_t last_msn_;
  uint32_t bytes_;
  size_t unsacked_bytes_ = 0;
  uint32_t offer_;
  std::multimap<Time, Answer> answers_;
};

}  // namespace mrc::sim::trial
