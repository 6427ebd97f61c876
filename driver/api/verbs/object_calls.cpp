// libibverbs' calls on domains, regions, CQs and QPs.
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include "driver/api/async_event.hpp"
#include "driver/api/guard.hpp"
#include "driver/api/qp.hpp"
#include "driver/api/verbs/extensions.hpp"

#undef ibv_reg_mr
#undef ibv_reg_mr_iova

using namespace mrc;
using namespace mrc::api;

namespace {

/// Brings the pages in, as pinning them would, and so fails for memory that would fail a DMA.
void fault_in(std::span<std::byte> buffer, bool for_writing) {
  const int advice = for_writing ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
  if (buffer.empty() || madvise(nullptr, 0, advice) != 0) return;  // Linux has it from 5.14.
  const size_t lead = reinterpret_cast<uintptr_t>(buffer.data()) % getpagesize();
  if (madvise(buffer.data() - lead, lead + buffer.size(), advice) != 0) {
    throw Failure{EFAULT, "the region is not all mapped, or not writable"};
  }
}

// Rights for reads, atomics and windows are taken, and grant nothing: there are no such operations.
ibv_mr* register_region(ibv_pd* pd, void* addr, size_t length, uint64_t iova, unsigned access) {
  constexpr unsigned kKnown = (2 * IBV_ACCESS_HUGETLB - 1) | IBV_ACCESS_OPTIONAL_RANGE;
  const auto has = [&](unsigned rights) { return (access & rights) != 0; };
  auto& domain = as<Domain>(pd);
  require(!has(~kKnown), "the access flags have an unknown bit");
  require(has(IBV_ACCESS_LOCAL_WRITE) || !has(IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC),
          "remote writes need IBV_ACCESS_LOCAL_WRITE too");
  if (has(IBV_ACCESS_ON_DEMAND)) throw Failure{EOPNOTSUPP, "there is no paging on demand"};
  require(length <= PTRDIFF_MAX, "the region is larger than memory");

  const std::span buffer{static_cast<std::byte*>(addr), length};
  fault_in(buffer, has(IBV_ACCESS_LOCAL_WRITE));
  const RegionOptions options{.remote_write = has(IBV_ACCESS_REMOTE_WRITE),
                              .iova = has(IBV_ACCESS_ZERO_BASED) ? 0 : iova};
  return domain.owner().make<Region>(domain, buffer, options);
}

int poll_cq(ibv_cq* cq, int num_entries, ibv_wc* wc) {
  return result_of([&] { return WorkCq::of(cq).poll(num_entries, wc); }, -1);
}

int req_notify_cq(ibv_cq* cq, int solicited_only) {
  return errno_of([&] { as<Cq>(cq).arm(solicited_only != 0); });
}

int post_send(ibv_qp* qp, ibv_send_wr* wr, ibv_send_wr** bad_wr) {
  return errno_of([&] { as<Qp>(qp).post_send(wr, bad_wr); });
}

int post_recv(ibv_qp* qp, ibv_recv_wr* wr, ibv_recv_wr** bad_wr) {
  return errno_of([&] { as<Qp>(qp).post_receive(wr, bad_wr); });
}

}  // namespace

// The rest stay null: libibverbs checks `alloc_mw`, and the others need a window or an SRQ.
const ibv_context_ops& mrc::api::inline_verbs() {
  static constexpr ibv_context_ops kOps{.poll_cq = poll_cq,
                                        .req_notify_cq = req_notify_cq,
                                        .post_send = post_send,
                                        .post_recv = post_recv};
  return kOps;
}

// libibverbs' header refuses the extensions that stay null, and those that are newer than `sz`.
verbs_context mrc::api::blank_context() {
  return {.query_port = query_port,
          .create_cq_ex = create_extended_cq,
          .query_device_ex = query_extended_device,
          .create_qp_ex = create_extended_qp,
          .sz = sizeof(verbs_context),
          .context = {.device = &listed_device(),
                      .ops = inline_verbs(),
                      .num_comp_vectors = 1,
                      .abi_compat = __VERBS_ABI_IS_EXTENDED}};
}

int ibv_get_async_event(ibv_context* context, ibv_async_event* event) {
  return status_of([&] { take_async(VerbsContext::of(context).owner(), true, need(event)); });
}

void ibv_ack_async_event(ibv_async_event* event) {
  errno_of([&] { acknowledge_async(need(event)); });
}

ibv_pd* ibv_alloc_pd(ibv_context* context) {
  return result_of([&] { return VerbsContext::of(context).owner().make<Domain>(); });
}

int ibv_dealloc_pd(ibv_pd* pd) {
  return errno_of([&] { Owner::destroy(as<Domain>(pd)); });
}

ibv_mr* ibv_reg_mr_iova2(ibv_pd* pd, void* addr, size_t length, uint64_t iova,
                         unsigned int access) {
  return result_of([&] { return register_region(pd, addr, length, iova, access); });
}

ibv_mr* ibv_reg_mr_iova(ibv_pd* pd, void* addr, size_t length, uint64_t iova, int access) {
  return ibv_reg_mr_iova2(pd, addr, length, iova, access);
}

ibv_mr* ibv_reg_mr(ibv_pd* pd, void* addr, size_t length, int access) {
  return ibv_reg_mr_iova2(pd, addr, length, reinterpret_cast<uintptr_t>(addr), access);
}

ibv_mr* mrc::api::register_described(ibv_pd* pd, const RegionDescription* description) {
  return result_of([&] {
    const auto& [length, access, given, iova, addr] = need(description);
    if ((given & ~(RegionDescription::kIova | RegionDescription::kAddress)) != 0) {
      throw Failure{EOPNOTSUPP, "a region can only be plain memory"};
    }
    require((given & RegionDescription::kAddress) != 0, "a region needs an address");
    const bool has_iova = (given & RegionDescription::kIova) != 0;
    return register_region(pd, addr, length, has_iova ? iova : reinterpret_cast<uintptr_t>(addr),
                           access);
  });
}

int ibv_dereg_mr(ibv_mr* mr) {
  return errno_of([&] { Owner::destroy(as<Region>(mr)); });
}

ibv_comp_channel* ibv_create_comp_channel(ibv_context* context) {
  return result_of([&] { return VerbsContext::of(context).owner().make<api::Channel>(); });
}

int ibv_destroy_comp_channel(ibv_comp_channel* channel) {
  return mrc_destroy_comp_channel(static_cast<mrc_comp_channel*>(channel));
}

ibv_cq* ibv_create_cq(ibv_context* context, int cqe, void* cq_context, ibv_comp_channel* channel,
                      int comp_vector) {
  return result_of([&] {
    return VerbsContext::of(context).owner().make<WorkCq>(cqe, cq_context, channel, comp_vector);
  });
}

int ibv_destroy_cq(ibv_cq* cq) { return mrc_destroy_cq(static_cast<mrc_cq*>(cq)); }

int ibv_get_cq_event(ibv_comp_channel* channel, ibv_cq** cq, void** cq_context) {
  mrc_cq* fired = nullptr;
  const int status = mrc_get_cq_event(static_cast<mrc_comp_channel*>(channel),
                                      cq != nullptr ? &fired : nullptr, cq_context);
  if (status == 0) *cq = fired;
  return status;
}

void ibv_ack_cq_events(ibv_cq* cq, unsigned int nevents) {
  mrc_ack_cq_events(static_cast<mrc_cq*>(cq), nevents);
}

ibv_qp* ibv_create_qp(ibv_pd* pd, ibv_qp_init_attr* qp_init_attr) {
  return result_of([&] {
    ibv_qp_init_attr& asked = need(qp_init_attr);
    mrc_qp_init_attr initial = initial_attributes(asked, pd);
    Qp* const qp = as<Domain>(pd).owner().make<Qp>(initial);
    asked.cap = initial.cap;
    return qp;
  });
}

int ibv_destroy_qp(ibv_qp* qp) { return mrc_destroy_qp(static_cast<mrc_qp*>(qp)); }

int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* attr, int attr_mask) {
  return errno_of(
      [&] { as<Qp>(qp).modify({.verbs = attr, .verbs_mask = attr_mask, .from_verbs = true}); });
}

int ibv_query_qp(ibv_qp* qp, ibv_qp_attr* attr, int /*attr_mask*/, ibv_qp_init_attr* init_attr) {
  return errno_of([&] {
    mrc_qp_init_attr initial;
    as<Qp>(qp).query(&need(attr), nullptr, &initial);
    if (init_attr == nullptr) return;
    *init_attr = {.qp_context = initial.qp_context,
                  .send_cq = initial.send_cq,
                  .recv_cq = initial.recv_cq,
                  .cap = initial.cap,
                  .qp_type = IBV_QPT_RC,
                  .sq_sig_all = initial.sq_sig_all};
  });
}

// Packets are placed as they come, in any order.
int ibv_query_qp_data_in_order(ibv_qp*, ibv_wr_opcode, uint32_t) { return 0; }
