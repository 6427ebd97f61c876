#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "tests/system/testbed/stream.hpp"

namespace mrc::sim::trial {

/// Where one end's QP stands, from one pair of a succession to the next.
struct Seat {
  CompletionQueue* send_cq = nullptr;
  CompletionQueue* receive_cq = nullptr;
  std::optional<uint32_t> entry;  ///< In the QP table. Without one firmware chooses.
  std::unique_ptr<QueuePair> qp;
  uint64_t ring_address = 0;
};

/// The life of two connected QPs: their two streams and their injected fault. An end learns that
/// its peer has failed only from its own NIC.
class Pair {
 public:
  /// Connects. `psn_shift` is added to the plan's PSNs. `plan` and `seats` must outlive it.
  Pair(Testbed& bed, const PairPlan& plan, std::array<Seat, 2>& seats, const std::string& name,
       uint32_t psn_shift, Rng& rng);

  /// Posts what it can, and does what is due. It may block.
  void step();
  void stop_posting() {
    for (Stream& stream : streams_) stream.stop_posting();
  }
  [[nodiscard]] bool finished() const;
  /// How long an end that nothing will answer may stand still; otherwise 0.
  [[nodiscard]] Time wait_to_give_up() const;
  /// Checks the memory, and destroys the QPs or resets them.
  void end(bool keep_qps);

  [[nodiscard]] std::optional<size_t> side_of(uint32_t host, uint32_t qpn) const;
  /// The end that a packet is addressed to.
  [[nodiscard]] std::optional<size_t> side_of(const wire::Packet& packet) const;
  /// Whether the packet's PSN belongs to an earlier pair with the same QP number.
  [[nodiscard]] bool is_foreign(size_t to_side, const wire::Packet& packet) const;

  void on_completion(size_t side, const Completion& completion);
  void on_event(size_t side, EventKind kind);
  /// False if the packet is to be lost.
  bool on_packet(size_t to_side, const wire::Packet& packet);
  bool on_dma(uint32_t host, const DmaBurst& burst);

  /// A command on one of its QPs that must not disturb them.
  void meddle();

  [[nodiscard]] const wire::Endpoint& endpoint(size_t side) const { return endpoints_.at(side); }
  [[nodiscard]] std::string describe() const;

 private:
  void take_seat(size_t side);
  void connect(uint32_t psn_shift);
  void count_retries(size_t side, const wire::Packet& write);
  void strike();
  void fail(size_t side);
  void abandon(size_t side, bool keep_qp);
  void remove(size_t side, bool keep_qp);

  Testbed* bed_;
  const PairPlan* plan_;
  std::array<Seat, 2>* seats_;
  std::string name_;
  Rng rng_;
  std::array<Stream, 2> streams_;  // By the side that sends.
  std::array<wire::Endpoint, 2> endpoints_;
  std::array<bool, 2> down_{};  // As far as the application knows.
  std::array<bool, 2> gone_{};
  std::array<bool, 2> released_{};
  std::array<std::map<uint32_t, uint32_t>, 2> copies_;  // Of each PSN, if retries are limited.
  std::optional<Time> strike_at_;
  bool struck_;
  bool blacked_out_ = false;
};

}  // namespace mrc::sim::trial
