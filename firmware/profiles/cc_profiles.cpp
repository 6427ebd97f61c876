#include "firmware/profiles/cc_profiles.hpp"

namespace mrc::firmware {
namespace {

bool is_sound(const layout::ProfileArguments& arguments) {
  constexpr uint32_t kGammaOfOne = 1U << 10;
  const auto word = [&](uint32_t address) {
    return arguments.profile[(address - layout::kCcProfilesDelaysAddr) / 4];
  };
  const auto delays = layout::CcDelays::unpack(word(layout::kCcProfilesDelaysAddr));
  const auto ceiling = layout::CcCeiling::unpack(word(layout::kCcProfilesCeilingAddr));
  const auto constant = layout::CcConstant::unpack(word(layout::kCcProfilesConstantIncreaseAddr));
  const uint32_t packet_bytes =
      layout::CcProportional::unpack(word(layout::kCcProfilesProportionalAddr)).packet_bytes;
  return delays.base_rtt != 0 && delays.target_delay != 0 && packet_bytes != 0 &&
         ceiling.max_cwnd >= packet_bytes && constant.gamma <= kGammaOfOne;
}

}  // namespace

Status Profiles::create(const layout::ProfileArguments& arguments, uint32_t& number) {
  if (!profiles_.find_free_entry(number)) return Status::kOutOfProfiles;
  const Status status = load(number, arguments);
  profiles_.at(number) = {.number = static_cast<uint8_t>(number), .live = status == Status::kOk};
  return status;
}

Status Profiles::modify(uint32_t number, const layout::ProfileArguments& arguments) {
  return find(number) == nullptr ? Status::kNoSuchProfile : load(number, arguments);
}

Status Profiles::destroy(uint32_t number) {
  Profile* profile = find(number);
  if (profile == nullptr) return Status::kNoSuchProfile;
  if (profile->users != 0) return Status::kStillInUse;
  profile->live = false;
  return Status::kOk;
}

Status Profiles::load(uint32_t number, const layout::ProfileArguments& arguments) {
  if (registers_.omitted().nscc) return Status::kNotBuilt;
  if (!is_sound(arguments)) return Status::kBadProfile;
  registers_.write(layout::kCcProfilesDelaysAddr + number * layout::kCcProfilesStride,
                   arguments.profile);
  return Status::kOk;
}

}  // namespace mrc::firmware
