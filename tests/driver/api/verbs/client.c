/* A verbs program that knows nothing of this project. It writes between two QPs of its device, and
 * checks the bytes. Without LINKED it finds its calls as its arguments say:
 *
 *   loading_client LIBRARY dlsym|dlvsym [VENDORS_LIBRARY]
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                               \
  do {                                                 \
    if (!(condition)) {                                \
      printf("%s: %s\n", #condition, strerror(errno)); \
      exit(1);                                         \
    }                                                  \
  } while (0)

#ifdef LINKED
#define CALL(name) (name)
#else
static void* library;
static int by_version;

static void* find(const char* name, const char* version) {
  void* const call = by_version ? dlvsym(library, name, version) : dlsym(library, name);
  if (call == NULL) puts(dlerror());
  CHECK(call != NULL);
  return call;
}
#define CALL(name) (__extension__(__typeof__(&name)) find(#name, "IBVERBS_1.1"))

/* As libfabric does, to see whether the device is that vendor's. */
static void ask_vendor(const char* name, struct ibv_context* context) {
  void* const vendor = dlopen(name, RTLD_NOW);
  if (vendor == NULL) puts(dlerror());
  CHECK(vendor != NULL);
  typedef int Query(struct ibv_context*, void*, uint32_t);
  Query* const query = __extension__(Query*) dlsym(vendor, "efadv_query_device");
  uint64_t answer[16];
  CHECK(query != NULL && query(context, answer, sizeof answer) == EOPNOTSUPP);
}

/* Calls that this header may not have. */
static void try_newer_calls(struct ibv_context* context) {
  typedef int QuerySpeed(struct ibv_context*, uint32_t, uint64_t*);
  typedef void* Make(struct ibv_context*, void*);
  QuerySpeed* const query = __extension__(QuerySpeed*) find("ibv_query_port_speed", "IBVERBS_1.16");
  Make* const make = __extension__(Make*) find("ibv_create_comp_cntr", "IBVERBS_1.18");
  uint64_t speed = 0;
  CHECK(query(context, 1, &speed) == 0 && speed == 1000);
  CHECK(make(context, &speed) == NULL && errno == EOPNOTSUPP);
}
#endif

static void join(struct ibv_qp* qp, union ibv_gid gid, uint32_t peer) {
  struct ibv_qp_attr attr = {
      .qp_state = IBV_QPS_INIT,
      .path_mtu = IBV_MTU_1024,
      .dest_qp_num = peer,
      .qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
      /* Many programs decide in this way whether they have a GID. */
      .ah_attr = {.grh.dgid = gid, .is_global = gid.global.interface_id != 0, .port_num = 1},
      .port_num = 1,
      .timeout = 14};
  CHECK(CALL(ibv_modify_qp)(
            qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS) == 0);
  attr.qp_state = IBV_QPS_RTR;
  CHECK(CALL(ibv_modify_qp)(qp, &attr,
                            IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
                                IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER) ==
        0);
  attr.qp_state = IBV_QPS_RTS;
  CHECK(CALL(ibv_modify_qp)(qp, &attr,
                            IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
                                IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC) == 0);
}

static enum ibv_wc_status write_and_check(struct ibv_context* context) {
  static char from[5000], to[sizeof from];
  for (size_t i = 0; i < sizeof from; ++i) from[i] = (char)(i % 127 + 1);
  union ibv_gid gid;
  CHECK(CALL(ibv_query_gid)(context, 1, 0, &gid) == 0);
  struct ibv_pd* const pd = CALL(ibv_alloc_pd)(context);
  struct ibv_cq* const cq = CALL(ibv_create_cq)(context, 4, NULL, NULL, 0);
  const int rights = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE;
  struct ibv_mr* const source = CALL(ibv_reg_mr)(pd, from, sizeof from, 0);
  struct ibv_mr* const target = CALL(ibv_reg_mr)(pd, to, sizeof to, rights);
  struct ibv_qp_init_attr init = {
      .send_cq = cq, .recv_cq = cq, .cap = {1, 1, 1, 1, 0}, .qp_type = IBV_QPT_RC, .sq_sig_all = 1};
  struct ibv_qp* const sender = CALL(ibv_create_qp)(pd, &init);
  struct ibv_qp* const receiver = CALL(ibv_create_qp)(pd, &init);
  CHECK(source != NULL && target != NULL && sender != NULL && receiver != NULL);
  join(sender, gid, receiver->qp_num);
  join(receiver, gid, sender->qp_num);

  struct ibv_sge entry = {(uintptr_t)from, sizeof from, source->lkey};
  struct ibv_send_wr write = {.sg_list = &entry,
                              .num_sge = 1,
                              .opcode = IBV_WR_RDMA_WRITE,
                              .wr.rdma = {(uintptr_t)to, target->rkey}};
  struct ibv_send_wr* refused = NULL;
  CHECK(ibv_post_send(sender, &write, &refused) == 0);
  struct ibv_wc completion;
  int count = 0;
  while (count == 0) count = ibv_poll_cq(cq, 1, &completion);
  CHECK(count == 1 && memcmp(from, to, sizeof from) == 0);
  return completion.status;
}

int main(int argc, char** argv) {
  CHECK(argc > 0 && argv != NULL);
#ifndef LINKED
  CHECK(argc >= 3 && (library = dlopen(argv[1], RTLD_NOW)) != NULL);
  by_version = strcmp(argv[2], "dlvsym") == 0;
#endif
  CHECK(CALL(ibv_fork_init)() == 0);
  struct ibv_device** const devices = CALL(ibv_get_device_list)(NULL);
  CHECK(devices != NULL && devices[0] != NULL);
  struct ibv_context* const context = CALL(ibv_open_device)(devices[0]);
  CHECK(context != NULL);
#ifndef LINKED
  try_newer_calls(context);
  if (argc > 3) ask_vendor(argv[3], context);
#endif
  const enum ibv_wc_status status = write_and_check(context);
  printf("%s: %s\n", CALL(ibv_get_device_name)(devices[0]), CALL(ibv_wc_status_str)(status));
  return CALL(ibv_close_device)(context);
}
