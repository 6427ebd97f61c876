#include "sim/job/run/node_links.hpp"

#include <algorithm>
#include <cmath>

#include "sim/kernel/packing.hpp"

namespace mrc::sim {

struct NodeLinks::Packet {
  uint32_t channel = 0;
  Time due = 0;
  uint32_t credits = 0;  ///< With none, it is a slice.
  uint64_t number = 0;
  uint32_t label = 0;
  std::vector<std::byte> bytes;

  auto fields() { return std::tie(channel, due, credits, number, label, bytes); }
};

NodeLinks::NodeLinks(const Job& job, RankHost& host, Communicator& communicator, Tell tell)
    : job_{&job}, host_{&host}, communicator_{&communicator}, tell_{std::move(tell)} {}

Time NodeLinks::time_for(size_t bytes) const {
  return static_cast<Time>(
      std::ceil(static_cast<double>(bytes) * kSecond / job_->settings.node_rate));
}

void NodeLinks::send(const OutgoingSlice& slice) {
  sending_until_ = std::max(sending_until_, host_->now()) + time_for(slice.bytes.size());
  const Packet packet{.channel = slice.channel,
                      .due = sending_until_ + job_->settings.node_latency,
                      .number = slice.number,
                      .label = slice.label,
                      .bytes = {slice.bytes.begin(), slice.bytes.end()}};
  tell_(job_->channels[slice.channel].to, std::move(Packer{}.put(packet).bytes));
  host_->call_at(packet.due, [this, channel = slice.channel, slot = slice.send_slot] {
    communicator_->on_sent(channel, slot);
  });
}

void NodeLinks::return_credits(uint32_t channel, uint32_t slots) {
  const Packet packet{channel, host_->now() + job_->settings.node_latency, slots};
  tell_(job_->channels[channel].from, std::move(Packer{}.put(packet).bytes));
}

void NodeLinks::receive(std::string_view bytes) {
  auto packet = Unpacker{bytes}.take<Packet>();
  const Time due = packet.due;
  host_->call_at(due, [this, packet = std::move(packet)] { land(packet); });
}

void NodeLinks::land(const Packet& packet) {
  if (packet.credits != 0) return communicator_->on_credits(packet.channel, packet.credits);
  std::ranges::copy(packet.bytes, communicator_->slot(packet.channel, packet.number).begin());
  receiving_until_ = std::max(packet.due, receiving_until_ + time_for(packet.bytes.size()));
  const ChannelReceiver::Arrival arrival{packet.label, static_cast<uint32_t>(packet.bytes.size())};
  host_->call_at(receiving_until_,
                 [this, channel = packet.channel, number = packet.number, arrival] {
                   communicator_->on_arrived(channel, number, arrival);
                 });
}

}  // namespace mrc::sim
