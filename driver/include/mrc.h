/* The application half of the OCP MRC API 1.0.1. docs/reference/api.md is its manual.
 *
 * Devices, protection domains and memory regions come from libibverbs. A call that returns a
 * pointer fails with NULL. One marked "errno" returns 0 or an error number, as its libibverbs twin
 * does. The rest return 0 or -1. Every failure sets errno. Any thread may make any call. */
#ifndef MRC_H
#define MRC_H

#include <infiniband/verbs.h>
#include <stdint.h>

#include "mrc_api_ver.h"

#ifdef __cplusplus
extern "C" {
#endif

#define MRC_MAX_VENDOR_CFG_SIZE 128

struct mrc_comp_channel;
struct mrc_context;
struct mrc_cq;
struct mrc_qp;
struct mrc_qp_hint;

/* Devices and contexts */

enum mrc_protocol_version {
  MRC_PROTOCOL_VERSION_0 = 0, /* Whichever the device prefers. */
  MRC_PROTOCOL_VERSION_1 = 1
};

enum mrc_device_cap {
  MRC_DEVICE_CAP_TRIM_NACK = 1 << 0,
  MRC_DEVICE_CAP_DYNAMIC_MPR = 1 << 1,
  MRC_DEVICE_CAP_SVC_TIME = 1 << 2
};

#ifndef __cplusplus
/* The structure's name before version 1.0, which Microsoft's NCCL plugin still uses. */
#define mrc_attr mrc_device_attr
#endif

/* The most that one QP can have. An MPR counts windows of 128 packets. */
struct mrc_device_attr {
  uint32_t mrc_protocol_version; /* Bits of mrc_protocol_version. */
  struct {
    uint16_t max_wimm;
    uint16_t max_wimm_dest;
  } wimm_attr;
  struct {
    uint8_t max_mpr;
    uint8_t mpr_resolution;
  } mpr_attr;
  struct {
    uint32_t max_qp_hint;
  } qp_attr;
  uint32_t cap; /* Bits of mrc_device_cap. */
};

struct mrc_context_attr {
  uint32_t mrc_api_version_used;
  uint32_t mrc_vendor_api_version_used;
};

/* Any of the four may be NULL. */
void mrc_query_version(uint32_t* current, uint32_t* oldest, uint32_t* vendor_current,
                       uint32_t* vendor_oldest);

/* For a device of another kind it succeeds, and `*supported` is 0. */
int mrc_query_device(struct ibv_context* verbs, struct mrc_device_attr* attr, int* supported);
/* The same, given either context or both. */
int mrc_query_device_ex(struct ibv_context* verbs, struct mrc_context* context,
                        struct mrc_device_attr* attr, int* supported);

/* A NULL `attr` means the current versions. */
struct mrc_context* mrc_create_context(struct ibv_context* verbs, struct mrc_context_attr* attr);
/* Also destroys whatever was made from it and still exists. */
int mrc_destroy_context(struct mrc_context* context);

/* Completions */

int mrc_create_comp_channel(struct mrc_context* context, struct mrc_comp_channel** channel);
/* The descriptor is readable while an event waits. It may be made non-blocking. */
int mrc_get_comp_channel_fd(struct mrc_comp_channel* channel, int* fd);
int mrc_destroy_comp_channel(struct mrc_comp_channel* channel); /* errno */

struct mrc_cq* mrc_create_cq(struct mrc_context* context, int cqe, void* cq_context,
                             struct mrc_comp_channel* channel, int comp_vector);
/* Waits until the CQ's events have been acknowledged. */
int mrc_destroy_cq(struct mrc_cq* cq); /* errno */
/* Returns how many it wrote, or -1. */
int mrc_poll_cq(struct mrc_cq* cq, int num_entries, struct ibv_wc* wc);

/* Asks for one event on the CQ's channel. Completions that are still unpolled count. */
int mrc_req_notify_cq(struct mrc_cq* cq, int solicited_only); /* errno */
int mrc_get_cq_event(struct mrc_comp_channel* channel, struct mrc_cq** cq, void** cq_context);
void mrc_ack_cq_events(struct mrc_cq* cq, unsigned int nevents);

/* Hints: how many others a QP will compete with. Zero means unknown. */

struct mrc_qp_hint_attr {
  int num_qps_per_peer;      /* Of this host, sending to one peer at once. */
  int num_send_peers;        /* Peers that this host sends to at once. */
  int num_remote_recv_peers; /* Senders that the QP's peer hears at once. */
  uint8_t vendor_cfg[MRC_MAX_VENDOR_CFG_SIZE];
};

struct mrc_qp_hint_init_attr {
  struct mrc_qp_hint_attr attr;
};

enum mrc_qp_hint_attr_mask {
  MRC_QP_HINT_NUM_QPS_PER_PEER = 1 << 0,
  MRC_QP_HINT_NUM_SEND_PEERS = 1 << 1,
  MRC_QP_HINT_NUM_REMOTE_RECV_PEERS = 1 << 2,
  MRC_QP_HINT_VENDOR_CFG = INT32_MIN
};

struct mrc_qp_hint* mrc_create_qp_hint(struct mrc_context* context,
                                       struct mrc_qp_hint_init_attr* init_attr);
int mrc_modify_qp_hint(struct mrc_qp_hint* hint, struct mrc_qp_hint_attr* attr, int mask);
int mrc_query_qp_hint(struct mrc_qp_hint* hint, struct mrc_qp_hint_attr* attr, int mask);
/* EBUSY while a QP has it. */
int mrc_destroy_qp_hint(struct mrc_qp_hint* hint);

/* Queue pairs */

struct mrc_qp_init_attr {
  void* qp_context;
  struct mrc_cq* send_cq;
  struct mrc_cq* recv_cq;
  struct ibv_qp_cap cap; /* Creation writes back what the QP got. */
  int sq_sig_all;
  struct ibv_pd* pd;
  uint64_t send_ops_flags; /* Bits of ibv_qp_create_send_ops_flags, or 0. */
  enum mrc_protocol_version protocol_version;
};

/* A `_DEST_UNSUPPORTED` bit says what the peer lacks. */
enum mrc_qp_cap {
  MRC_QP_CAP_TRIM_NACK_DEST_UNSUPPORTED = 1 << 0,
  MRC_QP_CAP_DYNAMIC_MPR = 1 << 1, /* Set it at both ends or at neither. */
  MRC_QP_CAP_SVC_TIME_DEST_UNSUPPORTED = 1 << 2
};

/* A `_dest` field is what this QP can receive. The peer's plain field must not exceed it. */
struct mrc_qp_attr {
  struct {
    uint8_t mpr;
    uint8_t mpr_dest;
  } mpr;
  struct {
    uint16_t max_wimm; /* Writes with immediate in flight. */
    uint16_t max_wimm_dest;
  } wimm;
  uint8_t timeout; /* 1.024 us x 2^timeout, at most 24. */
  struct {
    uint64_t ev_profile_id;
    uint64_t cc_profile_id;
  } profile;
  struct {
    uint8_t linear_cnt; /* At most 7. */
    uint8_t exp_cnt;    /* At most 25, which means for ever, even if the peer is silent. */
  } retry;
  struct mrc_qp_hint* qp_hint;
  uint32_t cap; /* Bits of mrc_qp_cap. */
  uint8_t vendor_cfg[MRC_MAX_VENDOR_CFG_SIZE];
};

/* Each may be given on the way to the state beside it, or earlier. All have defaults. */
enum mrc_qp_attr_mask {
  MRC_QP_MAX_WIMM = 1 << 0,      /* RTS */
  MRC_QP_MAX_WIMM_DEST = 1 << 1, /* RTR */
  MRC_QP_MPR = 1 << 2,           /* RTS */
  MRC_QP_MPR_DEST = 1 << 3,      /* RTR */
  MRC_QP_TIMEOUT = 1 << 4,       /* RTS */
  MRC_QP_EV_PROFILE_ID = 1 << 5, /* INIT */
  MRC_QP_CC_PROFILE_ID = 1 << 6, /* INIT */
  MRC_QP_HINT = 1 << 7,          /* INIT */
  MRC_QP_RETRY_CNT = 1 << 8,     /* RTS */
  MRC_QP_CAP = 1 << 9,           /* RTR */
  MRC_QP_VENDOR_CFG = INT32_MIN
};

struct mrc_qp* mrc_create_qp(struct mrc_context* context, struct mrc_qp_init_attr* init_attr);
/* Waits until the QP's events have been acknowledged. */
int mrc_destroy_qp(struct mrc_qp* qp); /* errno */
int mrc_get_qpn(struct mrc_qp* qp, uint32_t* qpn);

/* Attributes whose mask is 0 may be NULL. A call that fails changes nothing. */
int mrc_modify_qp(struct mrc_qp* qp, struct ibv_qp_attr* verbs_attr, int verbs_mask,
                  struct mrc_qp_attr* attr, int mask); /* errno */
/* Fills the whole of each structure that is not NULL. */
int mrc_query_qp(struct mrc_qp* qp, struct ibv_qp_attr* verbs_attr, int verbs_mask,
                 struct mrc_qp_attr* attr, int mask,
                 struct mrc_qp_init_attr* init_attr); /* errno */

/* Takes IBV_WR_RDMA_WRITE and IBV_WR_RDMA_WRITE_WITH_IMM. */
int mrc_post_send(struct mrc_qp* qp, struct ibv_send_wr* wr,
                  struct ibv_send_wr** bad_wr); /* errno */
/* Each immediate needs a receive that was posted before it arrives. */
int mrc_post_recv(struct mrc_qp* qp, struct ibv_recv_wr* wr,
                  struct ibv_recv_wr** bad_wr); /* errno */

/* Asynchronous events */

struct mrc_async_event {
  union {
    struct mrc_cq* cq;
    struct mrc_qp* qp;
    int port_num;
  } element;
  enum ibv_event_type event_type;
};

/* Blocks, unless the `async_fd` of the verbs context is non-blocking. */
int mrc_get_async_event(struct mrc_context* context, struct mrc_async_event* event);
void mrc_ack_async_event(struct mrc_async_event* event);

#ifdef __cplusplus
}
#endif

#endif
