#include "firmware/objects/protection.hpp"

#include "firmware/platform/bits.hpp"

namespace mrc::firmware {

void Protection::start() {
  domains_.resize(kMaxDomains);
  keys_.resize(registers_.sizes().keys);
}

Status Protection::create_domain(uint32_t& number) {
  if (!domains_.find_free_entry(number)) return Status::kOutOfDomains;
  domains_.at(number) = {.number = static_cast<uint16_t>(number), .live = true};
  return Status::kOk;
}

Status Protection::destroy_domain(uint32_t number) {
  Domain* domain = domains_.find(number);
  if (domain == nullptr) return Status::kNoSuchDomain;
  if (domain->users != 0) return Status::kStillInUse;
  domain->live = false;
  return Status::kOk;
}

Status Protection::create_key(const layout::KeyArguments& arguments, uint32_t& number) {
  const layout::KeyRequest& request = arguments.request;
  Domain* domain = domains_.find(request.domain);
  if (domain == nullptr) return Status::kNoSuchDomain;

  const uint64_t length = join(arguments.length_high, arguments.length_low);
  const bool wraps = length != 0 && length - 1 > ~join(arguments.start_high, arguments.start_low);
  if (wraps || !registers_.can_reach(join(arguments.dma_high, arguments.dma_low), length)) {
    return Status::kBadAddressRange;
  }

  if (request.exact) {
    number = arguments.key;
    if (keys_.at(number).live) return Status::kEntryTaken;
  } else {
    uint32_t entry = 0;
    if (!keys_.find_free_entry(entry)) return Status::kOutOfKeys;
    number = keys_.next_number(entry, ~0U);
  }
  keys_.at(number) = {.number = number, .domain = domain->number, .live = true};
  ++domain->users;

  write(number, layout::kKeysKeyAddr, number);
  write(number, layout::kKeysStartLowAddr, arguments.start_low);
  write(number, layout::kKeysStartHighAddr, arguments.start_high);
  write(number, layout::kKeysLengthLowAddr, arguments.length_low);
  write(number, layout::kKeysLengthHighAddr, arguments.length_high);
  write(number, layout::kKeysDmaLowAddr, arguments.dma_low);
  write(number, layout::kKeysDmaHighAddr, arguments.dma_high);
  const layout::KeyRights rights{
      .enable = true, .remote_write = request.remote_write, .domain = request.domain};
  write(number, layout::kKeysRightsAddr, rights.pack());
  return Status::kOk;
}

Status Protection::destroy_key(uint32_t number) {
  Key* key = keys_.find(number);
  if (key == nullptr) return Status::kNoSuchKey;
  write(number, layout::kKeysRightsAddr, layout::KeyRights{}.pack());
  registers_.fence();
  --domains_.at(key->domain).users;
  key->live = false;
  return Status::kOk;
}

void Protection::destroy_all() {
  for (const Key& key : keys_) {
    if (key.live) destroy_key(key.number);
  }
  for (Domain& domain : domains_) domain.live = false;
}

void Protection::write(uint32_t key, uint32_t address, uint32_t value) {
  registers_.write(address + keys_.entry_of(key) * layout::kKeysStride, value);
}

}  // namespace mrc::firmware
