// ibv_create_cq_ex, and the polling that reads a completion field by field.
#include <cerrno>
#include <climits>
#include <mutex>

#include "driver/api/cq.hpp"
#include "driver/api/guard.hpp"
#include "driver/api/verbs/extensions.hpp"

namespace mrc::api {
namespace {

class ExtendedCq final : public WorkCq {
 public:
  ExtendedCq(Owner& owner, const ibv_cq_init_attr_ex& asked)
      : WorkCq{owner, static_cast<int>(asked.cqe), asked.cq_context, asked.channel,
               static_cast<int>(asked.comp_vector)} {
    ibv_cq_ex& calls = *extended();
    calls.start_poll = start_poll;
    calls.next_poll = [](ibv_cq_ex* cq) { return from(cq).advance(); };
    calls.end_poll = [](ibv_cq_ex* cq) { from(cq).polling_.unlock(); };
    calls.read_opcode = field<&ibv_wc::opcode>;
    calls.read_vendor_err = field<&ibv_wc::vendor_err>;
    calls.read_byte_len = field<&ibv_wc::byte_len>;
    calls.read_imm_data = field<&ibv_wc::imm_data>;
    calls.read_qp_num = field<&ibv_wc::qp_num>;
    calls.read_src_qp = field<&ibv_wc::src_qp>;
    calls.read_wc_flags = field<&ibv_wc::wc_flags>;
    calls.read_slid = field<&ibv_wc::slid>;
    calls.read_sl = field<&ibv_wc::sl>;
    calls.read_dlid_path_bits = field<&ibv_wc::dlid_path_bits>;
  }

  ibv_cq_ex* extended() { return reinterpret_cast<ibv_cq_ex*>(static_cast<ibv_cq*>(this)); }

 private:
  static ExtendedCq& from(ibv_cq_ex* cq) { return *static_cast<ExtendedCq*>(ibv_cq_ex_to_cq(cq)); }

  template <auto Member, typename Value>
  static Value field(ibv_cq_ex* cq) {
    return from(cq).current_.*Member;
  }

  /// Only a start that succeeds is followed by an end.
  static int start_poll(ibv_cq_ex* cq, ibv_poll_cq_attr* attr) {
    if (attr != nullptr && attr->comp_mask != 0) return errno = EINVAL;
    std::unique_lock lock{from(cq).polling_};
    const int error = from(cq).advance();
    if (error == 0) lock.release();
    return error;
  }

  int advance() {
    int count = 0;
    if (const int error = errno_of([&] { count = poll(1, &current_); })) return error;
    if (count == 0) return ENOENT;
    extended()->wr_id = current_.wr_id;
    extended()->status = current_.status;
    return 0;
  }

  std::mutex polling_;
  ibv_wc current_{};
};

}  // namespace

ibv_cq_ex* create_extended_cq(ibv_context* context, ibv_cq_init_attr_ex* attr) {
  return result_of([&] {
    const ibv_cq_init_attr_ex& asked = need(attr);
    require(asked.comp_mask < 2 * IBV_CQ_INIT_ATTR_MASK_PD, "the mask has an unknown bit");
    require(asked.cqe <= INT_MAX, "the CQ is too large");
    const uint32_t flags = (asked.comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS) != 0 ? asked.flags : 0;
    if ((asked.wc_flags & ~uint64_t{IBV_WC_STANDARD_FLAGS}) != 0) {
      throw Failure{EOPNOTSUPP, "a completion has only the fields of an ibv_wc"};
    }
    if ((flags & ~IBV_CREATE_CQ_ATTR_SINGLE_THREADED) != 0 ||
        (asked.comp_mask & IBV_CQ_INIT_ATTR_MASK_PD) != 0) {
      throw Failure{EOPNOTSUPP, "a CQ cannot ignore an overrun, or have a parent domain"};
    }
    return VerbsContext::of(context).owner().make<ExtendedCq>(asked)->extended();
  });
}

}  // namespace mrc::api
