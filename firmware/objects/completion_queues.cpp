#include "firmware/objects/completion_queues.hpp"

#include "firmware/platform/bits.hpp"
#include "mrc/layout/rings.hpp"

namespace mrc::firmware {
namespace {

constexpr uint32_t kCompletionBytes = 4 * layout::Completion::kSlotWords;
constexpr uint32_t kMaxSizeLog = 22;

}  // namespace

Status CompletionQueues::create(const layout::CqArguments& arguments, uint32_t& number) {
  if (arguments.size_log == 0 || arguments.size_log > kMaxSizeLog) return Status::kBadRingSize;
  if (arguments.ring_low % kCompletionBytes != 0) return Status::kBadRingAlignment;
  if (!registers_.can_reach(join(arguments.ring_high, arguments.ring_low),
                            kCompletionBytes << arguments.size_log)) {
    return Status::kBadAddressRange;
  }
  if (!cqs_.find_free_entry(number)) return Status::kOutOfCqs;
  cqs_.at(number) = {.number = static_cast<uint16_t>(number), .live = true};

  const uint32_t offset = number * layout::kCqsStride;
  registers_.write(layout::kCqsAddressLowAddr + offset, arguments.ring_low);
  registers_.write(layout::kCqsAddressHighAddr + offset, arguments.ring_high);
  registers_.operate({.index = number, .init_cq = true});
  registers_.write(layout::kCqDoorbellsConsumerAddr + number * layout::kCqDoorbellsStride, 0);
  registers_.write(layout::kCqsRingAddr + offset,
                   layout::CqRing{.enable = true, .size_log = arguments.size_log}.pack());
  return Status::kOk;
}

Status CompletionQueues::destroy(uint32_t number) {
  Cq* cq = cqs_.find(number);
  if (cq == nullptr) return Status::kNoSuchCq;
  if (cq->users != 0) return Status::kStillInUse;
  registers_.write(layout::kCqsRingAddr + number * layout::kCqsStride, layout::CqRing{}.pack());
  registers_.fence();
  cq->live = false;
  return Status::kOk;
}

}  // namespace mrc::firmware
