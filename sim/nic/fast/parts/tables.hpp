// What firmware has written to the NIC's settings. docs/reference/registers.md describes each word.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "mrc/layout/registers.hpp"
#include "sim/kernel/working_set.hpp"
#include "sim/nic/fast/parts/agenda.hpp"
#include "sim/nic/fast/parts/timing.hpp"
#include "sim/nic/fast/policy/policy.hpp"

namespace mrc::sim::fast {

/// The words of one entry of a table, by their addresses in its first entry.
template <uint32_t kBase, uint32_t kBytes>
struct Words {
  uint32_t& operator[](uint32_t address) { return words[(address - kBase) % kBytes / 4]; }
  uint32_t operator[](uint32_t address) const { return words[(address - kBase) % kBytes / 4]; }
  [[nodiscard]] const uint32_t* from(uint32_t address) const {
    return &words[(address - kBase) / 4];
  }
  /// The low word comes first.
  [[nodiscard]] uint64_t wide(uint32_t address) const {
    return uint64_t{(*this)[address + 4]} << 32 | (*this)[address];
  }

  std::array<uint32_t, kBytes / 4> words{};
};

/// It takes memory only up to the highest entry that has been written.
template <typename Entry>
class Table {
 public:
  explicit Table(uint32_t size) : mask_{size - 1} {}

  /// By the low bits of a number.
  [[nodiscard]] const Entry* find(uint32_t number) const {
    return (number & mask_) < entries_.size() ? &entries_[number & mask_] : nullptr;
  }
  Entry& at(uint32_t number) {
    if (find(number) == nullptr) entries_.resize((number & mask_) + size_t{1});
    return entries_[number & mask_];
  }

 private:
  uint32_t mask_;
  std::vector<Entry> entries_;
};

struct QpSettings : Words<layout::kQpsAddr, layout::kQpsStride> {
  // clang-format off
  [[nodiscard]] auto send_window() const { return as<layout::WindowSettings>(layout::kQpsSendWindowAddr); }
  [[nodiscard]] auto limits() const { return as<layout::SendLimits>(layout::kQpsSendLimitsAddr); }
  [[nodiscard]] auto congestion() const { return as<layout::CongestionSettings>(layout::kQpsCongestionAddr); }
  [[nodiscard]] auto send_queue() const { return as<layout::SendQueue>(layout::kQpsSendQueueAddr); }
  [[nodiscard]] auto send_owner() const { return as<layout::QueueOwner>(layout::kQpsSendOwnerAddr); }
  [[nodiscard]] auto retry() const { return as<layout::RetrySettings>(layout::kQpsRetryAddr); }
  [[nodiscard]] auto receive_window() const { return as<layout::WindowSettings>(layout::kQpsReceiveWindowAddr); }
  [[nodiscard]] auto receive_owner() const { return as<layout::QueueOwner>(layout::kQpsReceiveOwnerAddr); }
  [[nodiscard]] auto stash() const { return as<layout::StashSettings>(layout::kQpsStashAddr); }
  [[nodiscard]] auto feedback() const { return as<layout::FeedbackSettings>(layout::kQpsFeedbackAddr); }
  [[nodiscard]] auto local() const { return as<layout::LocalQp>(layout::kQpsLocalQpAddr); }
  [[nodiscard]] auto peer() const { return as<layout::PeerQp>(layout::kQpsPeerQpAddr); }
  [[nodiscard]] auto terms() const { return as<layout::Terms>(layout::kQpsTermsAddr); }
  [[nodiscard]] auto paths() const { return as<layout::PathSettings>(layout::kQpsPathsAddr); }
  [[nodiscard]] auto loss() const { return as<layout::LossSettings>(layout::kQpsLossAddr); }
  [[nodiscard]] auto health() const { return as<layout::HealthSettings>(layout::kQpsHealthAddr); }
  [[nodiscard]] auto marks() const { return layout::HeaderMarks::unpack(options[layout::kQpOptionsMarksAddr]); }
  // clang-format on

  [[nodiscard]] uint32_t send_mtu() const { return 256U << send_window().mtu_log; }
  [[nodiscard]] Time timeout() const { return kTimeoutUnit << retry().timeout; }
  [[nodiscard]] Time fast_loss() const { return retry().fast_loss_ticks * kTick; }
  [[nodiscard]] Time reorder() const { return loss().reorder_ticks * kTick; }
  [[nodiscard]] Time calm() const { return loss().calm_ticks * kTick; }
  /// 0 is never.
  [[nodiscard]] Time give_up() const {
    return options[layout::kQpOptionsGiveUpAddr] * kTimeoutUnit;
  }

  Words<layout::kQpOptionsAddr, layout::kQpOptionsStride> options;

 private:
  template <typename Fields>
  [[nodiscard]] Fields as(uint32_t address) const {
    return Fields::unpack((*this)[address]);
  }
};

struct ControlWords : Words<layout::kControlAddr, layout::kControlPortAddr - layout::kControlAddr +
                                                      kMostPorts * layout::kControlPortStride> {
  ControlWords() {
    (*this)[layout::kControlOptionsAddr] = layout::NetworkOptions{}.pack();
    (*this)[layout::kControlDataDscpAddr] = layout::DataCodePoints{}.pack();
    (*this)[layout::kControlPriorityDscpAddr] = layout::PriorityCodePoints{}.pack();
    (*this)[layout::kControlTransportAddr] = layout::TransportOptions{}.pack();
  }

  [[nodiscard]] auto options() const {
    return layout::NetworkOptions::unpack((*this)[layout::kControlOptionsAddr]);
  }
  [[nodiscard]] auto data_dscp() const {
    return layout::DataCodePoints::unpack((*this)[layout::kControlDataDscpAddr]);
  }
  [[nodiscard]] auto priority_dscp() const {
    return layout::PriorityCodePoints::unpack((*this)[layout::kControlPriorityDscpAddr]);
  }
  [[nodiscard]] auto transport() const {
    return layout::TransportOptions::unpack((*this)[layout::kControlTransportAddr]);
  }
  [[nodiscard]] auto replies() const {
    return layout::ReplyOptions::unpack((*this)[layout::kControlRepliesAddr]);
  }
  [[nodiscard]] const uint32_t* of_port(uint32_t port, uint32_t address) const {
    return from(address + port * layout::kControlPortStride);
  }
};

using PoolEntry = Words<layout::kPoolAddr, layout::kPoolStride>;

struct Tables {
  explicit Tables(const Settings& settings)
      : ports{settings.ports}, keys{settings.keys}, pool{settings.pool_evs} {}

  /// The DMA address of some bytes of a region, if the key allows the access.
  [[nodiscard]] std::optional<uint64_t> translate(uint32_t key, uint32_t domain, uint64_t address,
                                                  uint64_t bytes, bool remote) const {
    const auto* region = keys.find(key);
    if (region == nullptr || (*region)[layout::kKeysKeyAddr] != key) return std::nullopt;
    keep_warm(*region);
    const auto rights = layout::KeyRights::unpack((*region)[layout::kKeysRightsAddr]);
    const uint64_t start = region->wide(layout::kKeysStartLowAddr);
    const uint64_t length = region->wide(layout::kKeysLengthLowAddr);
    if (!rights.enable || rights.domain != domain || (remote && !rights.remote_write) ||
        address < start || bytes > length || address - start > length - bytes) {
      return std::nullopt;
    }
    return region->wide(layout::kKeysDmaLowAddr) + (address - start);
  }

  uint32_t ports;
  ControlWords control;
  Table<Words<layout::kKeysAddr, layout::kKeysStride>> keys;
  Table<PoolEntry> pool;
  std::array<CongestionProfile, layout::kCcProfilesCount> cc_profiles;
};

}  // namespace mrc::sim::fast
