#include "mrc/congestion.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "driver/core/connection.hpp"
#include "driver/core/words.hpp"
#include "mrc/nic.hpp"

namespace mrc {
namespace {

using layout::CommandOpcode;
using std::chrono::nanoseconds;

/// The ceiling, in round trips at the full rate.
constexpr double kHeadroom = 1.5;
constexpr double kFirstWindow = 1.25;

double bytes_in(nanoseconds time, uint64_t mbps) {
  return static_cast<double>(time.count()) * static_cast<double>(mbps) / 8000;
}

uint32_t fit(std::string_view name, double value, uint32_t least, uint32_t most) {
  if (std::isnan(value) || value < 0) {
    throw Error{fmt::format("NSCC's {} must be a number, and not negative", name)};
  }
  return static_cast<uint32_t>(std::clamp<double>(std::round(value), least, most));
}

uint32_t ticks(std::string_view name, nanoseconds time, uint32_t least) {
  return fit(name, std::chrono::duration<double>{time} / kTick, least,
             layout::CcDelays::kMaxBaseRtt);
}

layout::ProfileArguments fixed_point(const NsccParameters& nscc) {
  using namespace layout;
  // With the default gains, the proportional one comes to `fi` in this time.
  constexpr std::chrono::duration<double, std::micro> kAlphaTime{15};

  const uint32_t packet_bytes =
      in_range("NSCC's packet_bytes", nscc.packet_bytes, 1, CcProportional::kMaxPacketBytes);
  const CcDelays delays{.base_rtt = ticks("base_rtt", nscc.base_rtt, 1),
                        .target_delay = ticks("target_delay", nscc.target_delay, 1)};
  const CcCeiling ceiling{
      .max_cwnd = std::clamp(nscc.max_cwnd, packet_bytes, CcCeiling::kMaxMaxCwnd),
      .qa_gate = std::min(nscc.qa_gate, CcCeiling::kMaxQaGate),
      .disable_qa = nscc.disable_qa};
  const CcFair fair{
      .fi = fit("fi", nscc.fi, 0, CcFair::kMaxFi),
      .max_md_jump = fit("max_md_jump", nscc.max_md_jump * 1024, 0, CcFair::kMaxMaxMdJump)};
  const CcConstant constant{.eta = fit("eta", nscc.eta, 0, CcConstant::kMaxEta),
                            .gamma = fit("gamma", nscc.gamma * 1024, 0, 1024)};
  const CcProportional proportional{
      .alpha = fit("fi x alpha_scale", nscc.fi * nscc.alpha_scale * (kTick / kAlphaTime) * 16, 0,
                   CcProportional::kMaxAlpha),
      .packet_bytes = packet_bytes};
  const CcFast fast{.fi_scale = fit("fi_scale", nscc.fi_scale * 4096, 0, CcFast::kMaxFiScale),
                    .no_delay = ticks("no_delay", nscc.no_delay, 0)};
  const CcPeriods periods{
      .adjust_period_threshold = ticks("adjust_period_threshold", nscc.adjust_period_threshold, 0),
      .qa_threshold = ticks("qa_threshold", nscc.qa_threshold, 0)};
  const CcBatch batch{std::min(nscc.adjust_bytes_threshold, CcBatch::kMaxAdjustBytesThreshold)};
  // From the rounded values, so that a delay right at the target gives a factor of one.
  const CcDecrease decrease{constant.gamma * delays.target_delay / 4};
  // A ceiling too low to fill the path has no headroom for a shorter one to give up.
  const uint64_t mbps = ceiling.max_cwnd < bytes_in(nscc.base_rtt, nscc.mbps) ? 0 : nscc.mbps;
  // Never so steep that a short path's ceiling would come to nothing.
  const CcSlope slope{
      std::min(fit("mbps", kHeadroom * bytes_in(kTick, mbps) * 16, 0, CcSlope::kMaxBytesATick),
               ceiling.max_cwnd * 16 / delays.base_rtt)};
  return {{delays.pack(), ceiling.pack(), fair.pack(), constant.pack(), proportional.pack(),
           fast.pack(), periods.pack(), batch.pack(), decrease.pack(), slope.pack()}};
}

}  // namespace

NsccParameters NsccParameters::defaults(const PathEstimate& path) {
  // UDP, BTH, METH, TSETH, RETH and ICRC, and the 40 bytes that stand for any envelope.
  constexpr uint32_t kNominalHeaders = 88;
  // The gains are stated for 100 Gb/s and 12 us.
  constexpr double kReferenceBytes = 150'000;
  // With fewer, nearly every packet would have to ask for a SACK.
  constexpr uint32_t kLeastPackets = 16;
  constexpr uint64_t kSlowMbps = 10'000;

  const uint32_t packet = in_range("the MTU", path.mtu, 1, 4096) + kNominalHeaders;
  const double scale = bytes_in(path.base_rtt, path.mbps) / kReferenceBytes;
  const nanoseconds target = path.trimming ? path.base_rtt * 19 / 20 : path.base_rtt;
  // On a slow path most of the window waits in the lanes, or for a SACK. Both are counted in bytes,
  // and shrink with neither the MTU nor the round trip.
  const bool slow = path.mbps < kSlowMbps;
  const uint32_t least = kLeastPackets * (slow ? 4096 + kNominalHeaders : packet);
  const auto window_of = [&](double round_trips) {
    return fit("max_cwnd", round_trips * bytes_in(path.base_rtt + path.host_loop, path.mbps), least,
               layout::CcCeiling::kMaxMaxCwnd);
  };
  // docs/concepts/congestion.md says why the target, two gains and the first window are not UET's.
  return {.base_rtt = path.base_rtt,
          .target_delay = target,
          .max_cwnd = window_of(kHeadroom),
          .fi = 5 * packet * scale,
          .fi_scale = 1,
          .eta = 0.15 * packet * scale,
          .adjust_bytes_threshold = 8 * packet,
          .adjust_period_threshold = path.base_rtt,
          // Trims arm quick adapt where there are any.
          .qa_threshold = path.trimming ? kTick * layout::CcPeriods::kMaxQaThreshold : 4 * target,
          .alpha_scale = 4,
          .first_window = window_of(kFirstWindow),
          .packet_bytes = packet,
          .mbps = slow && window_of(kHeadroom) == least ? 0 : path.mbps,
          .no_delay = std::max(path.base_rtt / 9, 3 * kTick)};
}

layout::ProfileArguments profile_arguments(const NsccParameters& parameters) {
  return fixed_point(parameters);
}

CongestionProfile::CongestionProfile(Nic& nic, const NsccParameters& parameters)
    : CongestionProfile{nic, parameters, false} {}

CongestionProfile::CongestionProfile(Nic& nic, const NsccParameters& parameters, bool shared)
    : nic_{nic}, parameters_{parameters} {
  nic_.run_with(CommandOpcode::kCreateProfile, shared ? kShared : 0, fixed_point(parameters));
  number_ = nic_.returned_value();
}

CongestionProfile::~CongestionProfile() { nic_.destroy(CommandOpcode::kDestroyProfile, number_); }

void CongestionProfile::modify(const NsccParameters& parameters) {
  nic_.run_with(CommandOpcode::kModifyProfile, number_, fixed_point(parameters));
  parameters_ = parameters;
}

std::shared_ptr<const CongestionProfile> Nic::share_profile(const NsccParameters& parameters) {
  std::erase_if(shared_profiles_, [](const auto& profile) { return profile.expired(); });
  for (const auto& known : shared_profiles_) {
    if (auto profile = known.lock(); profile->parameters() == parameters) return profile;
  }
  std::shared_ptr<const CongestionProfile> profile{new CongestionProfile{*this, parameters, true}};
  shared_profiles_.push_back(profile);
  return profile;
}

}  // namespace mrc
