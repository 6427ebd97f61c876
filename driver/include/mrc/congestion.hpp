#pragma once

#include <chrono>
#include <cstdint>

namespace mrc {

class Nic;

enum class Congestion : uint8_t { kNscc, kFixedWindow };

/// What NSCC's defaults follow from.
struct PathEstimate {
  uint64_t mbps = 0;  ///< Of all the planes that a QP uses.
  /// A full packet over the longest idle path, and its SACK back.
  std::chrono::nanoseconds base_rtt{};
  uint32_t mtu = 4096;
  bool trimming = true;
  /// Reading a payload at one end and writing it at the other, which the window must also cover.
  std::chrono::nanoseconds host_loop{1000};
};

/// Named as in the OCP API. Sizes are nominal bytes. A value beyond what the NIC can hold becomes
/// the nearest that it can; one that is negative or not a number is refused.
struct NsccParameters {
  static NsccParameters defaults(const PathEstimate& path);

  std::chrono::nanoseconds base_rtt{};
  std::chrono::nanoseconds target_delay{};  ///< The queueing delay aimed at.
  uint32_t max_cwnd = 0;
  double fi = 0;             ///< Fair increase: bytes for each window acknowledged.
  double fi_scale = 0;       ///< Fast increase: bytes for each byte acknowledged.
  double eta = 0;            ///< Bytes added each period.
  double gamma = 0.8;        ///< The gain of a decrease.
  double max_md_jump = 0.5;  ///< The smallest factor of one decrease.
  uint32_t adjust_bytes_threshold = 0;
  std::chrono::nanoseconds adjust_period_threshold{};
  std::chrono::nanoseconds qa_threshold{};  ///< The delay that arms quick adapt.
  uint32_t qa_gate = 3;  ///< Quick adapt needs less than `max_cwnd` >> this to have arrived.
  bool disable_qa = false;

  // The OCP API has no names for these.
  double alpha_scale = 1;     ///< Multiplies the proportional gain that follows from `fi`.
  uint32_t first_window = 0;  ///< Of a QP that names none. Zero means `max_cwnd`.
  uint32_t packet_bytes = 0;  ///< A full packet, and so the smallest window.
  uint64_t mbps = 0;          ///< Lowers the ceiling of a QP whose path is shorter.
  std::chrono::nanoseconds no_delay{};  ///< A queueing delay below this counts as none.

  bool operator==(const NsccParameters&) const = default;
};

/// One of the NIC's 16 sets of NSCC parameters. It must outlive the QPs that use it.
class CongestionProfile {
 public:
  /// As the subject of `create_profile`, a promise never to modify the profile. A NIC that serves
  /// several drivers then gives them one profile for equal parameters.
  static constexpr uint32_t kShared = 1;

  CongestionProfile(Nic& nic, const NsccParameters& parameters);
  CongestionProfile(const CongestionProfile&) = delete;
  CongestionProfile& operator=(const CongestionProfile&) = delete;
  ~CongestionProfile();

  /// Takes effect at once, also for QPs that are sending.
  void modify(const NsccParameters& parameters);

  [[nodiscard]] const Nic& nic() const noexcept { return nic_; }
  [[nodiscard]] uint32_t number() const noexcept { return number_; }
  [[nodiscard]] const NsccParameters& parameters() const noexcept { return parameters_; }

 private:
  friend class Nic;

  CongestionProfile(Nic& nic, const NsccParameters& parameters, bool shared);

  Nic& nic_;
  NsccParameters parameters_;
  uint32_t number_ = 0;
};

}  // namespace mrc
