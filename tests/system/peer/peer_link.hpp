#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tests/system/peer/model_requester.hpp"
#include "tests/system/peer/model_responder.hpp"
#include "tests/system/testbed/testbed.hpp"

namespace mrc::sim::trial {

/// One QP of the NIC with its application, the model that it is connected to, and the scoreboard of
/// both directions. It reports a broken rule to the testbed.
class PeerLink {
 public:
  /// `send` is ModelContext's. The testbed and the plan must outlive it.
  PeerLink(Testbed& bed, const PeerPlan& plan, size_t index,
           std::function<Time(wire::Packet)> send);
  PeerLink(const PeerLink&) = delete;
  PeerLink& operator=(const PeerLink&) = delete;

  /// The plan's times count from here.
  void start(Time now) { context_.calm_from = now + plan_->calm_from; }
  [[nodiscard]] uint32_t model_qpn() const { return context_.model.qpn; }

  /// A packet for the model, as it leaves the NIC and as it arrives.
  void on_sent(const wire::Packet& packet);
  void on_arrival(const wire::Packet& packet);
  /// Posts and polls, and lets the model send.
  void step();
  [[nodiscard]] Time next_event() const;

  [[nodiscard]] bool finished() const;
  /// The rules that hold once it has finished and the network is empty.
  void check_end();
  [[nodiscard]] std::string progress() const;

 private:
  void fail(const std::string& what);
  void post();
  void on_send_completion(const Completion& completion);
  void on_send_error(const Completion& completion);
  void on_receive_completion(const Completion& completion);
  void require_placed(size_t messages, const char* evidence);
  void check_refusal_by_nic();
  [[nodiscard]] size_t immediates_to_nic() const;

  Testbed* bed_;
  const PeerPlan* plan_;
  size_t index_;
  const PeerConnection* connection_;

  // What each end sends, and the NIC's two buffers.
  wire::Bytes from_nic_;
  wire::Bytes to_nic_;
  wire::Bytes source_storage_;
  wire::Bytes target_storage_;
  std::span<uint8_t> source_bytes_;
  std::span<uint8_t> target_bytes_;

  // Each is destroyed before what it stands on.
  MemoryRegion source_;
  MemoryRegion target_;
  CompletionQueue cq_;
  QueuePair qp_;
  ModelContext context_;
  ModelResponder responder_;
  ModelRequester requester_;

  size_t posted_ = 0;
  size_t completed_ = 0;
  size_t succeeded_ = 0;
  size_t send_errors_ = 0;
  std::vector<size_t> immediates_;  // The model's messages that have one.
  size_t received_ = 0;
  size_t placed_ = 0;  // Messages found in the NIC's memory, and then overwritten.
};

}  // namespace mrc::sim::trial
