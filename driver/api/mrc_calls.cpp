// The calls of mrc.h and mrc_ext.h.
#include <fcntl.h>

#include "driver/api/async_event.hpp"
#include "driver/api/guard.hpp"
#include "driver/api/qp.hpp"
#include "mrc_ext.h"

using namespace mrc;
using namespace mrc::api;

void mrc_query_version(uint32_t* current, uint32_t* oldest, uint32_t* vendor_current,
                       uint32_t* vendor_oldest) {
  if (current != nullptr) *current = MRC_API_CURRENT_VERSION;
  if (oldest != nullptr) *oldest = MRC_API_LAST_SUPPORTED_VERSION;
  if (vendor_current != nullptr) *vendor_current = MRC_VENDOR_API_CURRENT_VERSION;
  if (vendor_oldest != nullptr) *vendor_oldest = MRC_VENDOR_API_LAST_SUPPORTED_VERSION;
}

int mrc_query_device(ibv_context* verbs, mrc_device_attr* attr, int* supported) {
  return mrc_query_device_ex(verbs, nullptr, attr, supported);
}

int mrc_query_device_ex(ibv_context* verbs, mrc_context* context, mrc_device_attr* attr,
                        int* supported) {
  return status_of([&] {
    if (context != nullptr) {
      ibv_context* const own = &as<Context>(context).owner().verbs();
      require(verbs == nullptr || verbs == own, "the two contexts are of different devices");
      verbs = own;
    }
    const VerbsContext* const found = VerbsContext::find(verbs);
    need(attr) = {};
    need(supported) = found != nullptr ? 1 : 0;
    if (found == nullptr) return;
    const Limits& limits = found->adapter().limits();
    *attr = {
        .mrc_protocol_version = MRC_PROTOCOL_VERSION_1,
        .wimm_attr = {Limits::kMaxWimm, static_cast<uint16_t>(limits.largest_max_wimm(1))},
        .mpr_attr = {static_cast<uint8_t>(limits.largest_mpr(1)), 1},
        .qp_attr = {INT32_MAX},  // A hint takes nothing from the NIC.
        .cap = MRC_DEVICE_CAP_TRIM_NACK | MRC_DEVICE_CAP_DYNAMIC_MPR | MRC_DEVICE_CAP_SVC_TIME};
  });
}

mrc_context* mrc_create_context(ibv_context* verbs, mrc_context_attr* attr) {
  return result_of([&] { return new Context{VerbsContext::of(verbs), attr}; });
}

int mrc_destroy_context(mrc_context* context) {
  return status_of([&] {
    const auto& found = as<Context>(context);
    if (!found.adapter().origin().inherited()) delete &found;
  });
}

int mrc_create_comp_channel(mrc_context* context, mrc_comp_channel** channel) {
  return status_of([&] {
    mrc_comp_channel*& made = need(channel);
    made = as<Context>(context).owner().make<Channel>();
  });
}

int mrc_get_comp_channel_fd(mrc_comp_channel* channel, int* fd) {
  return status_of([&] { need(fd) = need(channel).fd; });
}

int mrc_destroy_comp_channel(mrc_comp_channel* channel) {
  return errno_of([&] { Owner::destroy(as<Channel>(channel)); });
}

mrc_cq* mrc_create_cq(mrc_context* context, int cqe, void* cq_context, mrc_comp_channel* channel,
                      int comp_vector) {
  return result_of([&] {
    return as<Context>(context).owner().make<WorkCq>(cqe, cq_context, channel, comp_vector);
  });
}

int mrc_destroy_cq(mrc_cq* cq) {
  return errno_of([&] { Owner::destroy(as<Cq>(cq)); });
}

int mrc_poll_cq(mrc_cq* cq, int num_entries, ibv_wc* wc) {
  return inline_verbs().poll_cq(cq, num_entries, wc);
}

int mrc_req_notify_cq(mrc_cq* cq, int solicited_only) {
  return inline_verbs().req_notify_cq(cq, solicited_only);
}

int mrc_get_cq_event(mrc_comp_channel* channel, mrc_cq** cq, void** cq_context) {
  return status_of([&] {
    mrc_cq*& fired = need(cq);
    fired = &as<Channel>(channel).take();
    if (cq_context != nullptr) *cq_context = fired->cq_context;
  });
}

void mrc_ack_cq_events(mrc_cq* cq, unsigned int nevents) {
  errno_of([&] { as<Cq>(cq).acknowledge(nevents); });
}

mrc_qp_hint* mrc_create_qp_hint(mrc_context* context, mrc_qp_hint_init_attr* init_attr) {
  return result_of([&] { return as<Context>(context).owner().make<Hint>(need(init_attr).attr); });
}

int mrc_modify_qp_hint(mrc_qp_hint* hint, mrc_qp_hint_attr* attr, int mask) {
  return status_of([&] { as<Hint>(hint).modify(need(attr), mask); });
}

int mrc_query_qp_hint(mrc_qp_hint* hint, mrc_qp_hint_attr* attr, int mask) {
  return status_of([&] { as<Hint>(hint).query(need(attr), mask); });
}

int mrc_destroy_qp_hint(mrc_qp_hint* hint) {
  return status_of([&] { Owner::destroy(as<Hint>(hint)); });
}

mrc_qp* mrc_create_qp(mrc_context* context, mrc_qp_init_attr* init_attr) {
  return result_of([&] { return as<Context>(context).owner().make<Qp>(need(init_attr)); });
}

int mrc_destroy_qp(mrc_qp* qp) {
  return errno_of([&] { Owner::destroy(as<Qp>(qp)); });
}

int mrc_get_qpn(mrc_qp* qp, uint32_t* qpn) {
  return status_of([&] { need(qpn) = need(qp).qp_num; });
}

int mrc_modify_qp(mrc_qp* qp, ibv_qp_attr* verbs_attr, int verbs_mask, mrc_qp_attr* attr,
                  int mask) {
  return errno_of([&] { as<Qp>(qp).modify({verbs_attr, verbs_mask, attr, mask}); });
}

int mrc_query_qp(mrc_qp* qp, ibv_qp_attr* verbs_attr, int verbs_mask, mrc_qp_attr* attr, int mask,
                 mrc_qp_init_attr* init_attr) {
  return errno_of([&] {
    require((verbs_attr != nullptr || verbs_mask == 0) && (attr != nullptr || mask == 0),
            "a mask asks for attributes that have nowhere to go");
    as<Qp>(qp).query(verbs_attr, attr, init_attr);
  });
}

int mrc_post_send(mrc_qp* qp, ibv_send_wr* wr, ibv_send_wr** bad_wr) {
  return inline_verbs().post_send(qp, wr, bad_wr);
}

int mrc_post_recv(mrc_qp* qp, ibv_recv_wr* wr, ibv_recv_wr** bad_wr) {
  return inline_verbs().post_recv(qp, wr, bad_wr);
}

int mrc_get_async_event(mrc_context* context, mrc_async_event* event) {
  return status_of([&] {
    const Owner& owner = as<Context>(context).owner();
    take_async(owner, (fcntl(owner.verbs().async_fd, F_GETFL) & O_NONBLOCK) == 0, need(event));
  });
}

void mrc_ack_async_event(mrc_async_event* event) {
  errno_of([&] { acknowledge_async(need(event)); });
}

int mrc_ext_simulated_time(ibv_context* verbs, uint64_t* nanoseconds) {
  return status_of([&] {
    Adapter& adapter = VerbsContext::of(verbs).adapter();
    const auto lock = adapter.lock();
    const auto time = adapter.device().simulated_clock();
    if (!time) throw Failure{EOPNOTSUPP, "the NIC is not simulated"};
    need(nanoseconds) = time->count();
  });
}

int mrc_ext_get_async_fd(mrc_context* context, int* fd) {
  return status_of([&] { need(fd) = as<Context>(context).owner().events()->fd(); });
}
