// The calls of libibverbs that have nothing to do here. Were one left out, a program that names it
// would not load, or the real library would take our object for one of its own.
#include <infiniband/verbs.h>

#include <cerrno>
#include <cstddef>

namespace {

int unsupported() { return errno = EOPNOTSUPP; }

std::nullptr_t unsupported_object() {
  unsupported();
  return nullptr;
}

int unsupported_status() {
  unsupported();
  return -1;
}

}  // namespace

ibv_context* ibv_import_device(int) { return unsupported_object(); }
ibv_pd* ibv_import_pd(ibv_context*, uint32_t) { return unsupported_object(); }
ibv_mr* ibv_import_mr(ibv_pd*, uint32_t) { return unsupported_object(); }
ibv_dm* ibv_import_dm(ibv_context*, uint32_t) { return unsupported_object(); }
void ibv_unimport_pd(ibv_pd*) { unsupported(); }
void ibv_unimport_mr(ibv_mr*) { unsupported(); }
void ibv_unimport_dm(ibv_dm*) { unsupported(); }

ibv_mr* ibv_reg_dmabuf_mr(ibv_pd*, uint64_t, size_t, uint64_t, int, int) {
  return unsupported_object();
}
int ibv_rereg_mr(ibv_mr*, int, ibv_pd*, void*, size_t, int) {
  unsupported();
  return IBV_REREG_MR_ERR_INPUT;  // The region is as it was.
}

int ibv_resize_cq(ibv_cq*, int) { return unsupported(); }

ibv_srq* ibv_create_srq(ibv_pd*, ibv_srq_init_attr*) { return unsupported_object(); }
int ibv_modify_srq(ibv_srq*, ibv_srq_attr*, int) { return unsupported(); }
int ibv_query_srq(ibv_srq*, ibv_srq_attr*) { return unsupported(); }
int ibv_destroy_srq(ibv_srq*) { return unsupported(); }

int ibv_set_ece(ibv_qp*, ibv_ece*) { return unsupported(); }
int ibv_query_ece(ibv_qp*, ibv_ece*) { return unsupported(); }
int ibv_attach_mcast(ibv_qp*, const ibv_gid*, uint16_t) { return unsupported(); }
int ibv_detach_mcast(ibv_qp*, const ibv_gid*, uint16_t) { return unsupported(); }

ibv_ah* ibv_create_ah(ibv_pd*, ibv_ah_attr*) { return unsupported_object(); }
ibv_ah* ibv_create_ah_from_wc(ibv_pd*, ibv_wc*, ibv_grh*, uint8_t) { return unsupported_object(); }
int ibv_init_ah_from_wc(ibv_context*, uint8_t, ibv_wc*, ibv_grh*, ibv_ah_attr*) {
  return unsupported_status();
}
int ibv_destroy_ah(ibv_ah*) { return unsupported(); }
int ibv_resolve_eth_l2_from_gid(ibv_context*, ibv_ah_attr*, uint8_t[ETHERNET_LL_SIZE], uint16_t*) {
  return -unsupported();
}

// The calls of rdma-core 45 to 65, under names of our own because the header may or may not declare
// them. None looks at its arguments.
#define MRC_REFUSE(Result, name, answer)  \
  Result refused_##name() __asm__(#name); \
  Result refused_##name() { return answer; }

MRC_REFUSE(void*, ibv_alloc_dmah, unsupported_object())
MRC_REFUSE(int, ibv_dealloc_dmah, unsupported())
MRC_REFUSE(int, ibv_dm_export_dmabuf_fd, unsupported_status())
MRC_REFUSE(void*, ibv_alloc_buf, unsupported_object())
MRC_REFUSE(int, ibv_free_buf, unsupported())
MRC_REFUSE(void*, ibv_reg_buf_mr, unsupported_object())
MRC_REFUSE(int, ibv_export_buf_dmabuf_fd, unsupported_status())
MRC_REFUSE(int, _ibv_query_comp_cntr_caps, unsupported())
MRC_REFUSE(void*, ibv_create_comp_cntr, unsupported_object())
MRC_REFUSE(int, ibv_destroy_comp_cntr, unsupported())
MRC_REFUSE(int, ibv_inc_comp_cntr, unsupported())
MRC_REFUSE(int, ibv_inc_err_comp_cntr, unsupported())
MRC_REFUSE(int, ibv_read_comp_cntr, unsupported())
MRC_REFUSE(int, ibv_read_err_comp_cntr, unsupported())
MRC_REFUSE(int, ibv_set_comp_cntr, unsupported())
MRC_REFUSE(int, ibv_set_err_comp_cntr, unsupported())
MRC_REFUSE(int, ibv_qp_attach_comp_cntr, unsupported())

// librdmacm calls these with what the kernel says of a listed device, and mrc0 is not the kernel's.
MRC_REFUSE(int, ibv_copy_ah_attr_from_kern, unsupported())
MRC_REFUSE(int, ibv_copy_path_rec_from_kern, unsupported())
MRC_REFUSE(int, ibv_copy_path_rec_to_kern, unsupported())
MRC_REFUSE(int, ibv_copy_qp_attr_from_kern, unsupported())

#undef MRC_REFUSE
