/* The controller's half of the OCP MRC API 1.0.1: profiles, EV events, probes and ports.
 *
 * Calls return 0, or -1 with errno, unless they say otherwise. Without the controller's right they
 * fail with EPERM. Profiles belong to the device, and outlive the process that made them. A query
 * whose array is too short fails with E2BIG, and writes the count that it needs. */
#ifndef MRC_CTL_H
#define MRC_CTL_H

#include "mrc.h"
#include "mrc_ctl_api_ver.h"

#ifdef __cplusplus
extern "C" {
#endif

#define MRC_CTL_MAX_VENDOR_CFG_SIZE 128
#define MRC_CTL_EV_MAX_BYTES 32

/* Devices and ports. Ports count from 1, and a mask has port N in bit N. */

enum mrc_ctl_protocol_version { MRC_CTL_PROTOCOL_VERSION_0 = 0, MRC_CTL_PROTOCOL_VERSION_1 = 1 };

enum mrc_ctl_attr_opt {
  MRC_CTL_OPT_CAP_EV_PROFILE_MODIFY_ONLINE = 1 << 0,
  MRC_CTL_OPT_CAP_CC_PROFILE_MODIFY_ONLINE = 1 << 1,
  MRC_CTL_OPT_CAP_EV_EVENT = 1 << 2,
  MRC_CTL_OPT_CAP_EV_EXPLICIT_RANGE = 1 << 3,
  MRC_CTL_OPT_CAP_EV_EVENT_PRECISE_DROP_CNT = 1 << 4,
  MRC_CTL_OPT_CAP_EP_OP_EV_PROBE = 1 << 5
};

struct mrc_ctl_device_attr {
  uint32_t mrc_ctl_protocol_version;
  struct {
    uint32_t ev_max_fmt_profiles;
    uint32_t ev_max_profiles;
    uint32_t ev_max_count; /* Over all profiles. */
    uint32_t ev_free_count;
    uint32_t ev_max_count_profile;
    uint32_t ev_count_align;
    uint32_t ev_max_width;
    uint32_t ev_fmt_mode_mask; /* Bits of mrc_ctl_ev_fmt_mode. */
    uint32_t ev_mode_mask;     /* Bits of mrc_ctl_ev_mode. */
    uint32_t ev_op_max_entries;
  } ev;
  struct {
    uint32_t cc_max_profiles;
    const char** algorithms; /* Ends with NULL. */
  } cc;
  uint32_t phy_port_mask;
  uint32_t opt_attr; /* Bits of mrc_ctl_attr_opt. */
};

void mrc_ctl_query_version(uint32_t* current, uint32_t* oldest, uint32_t* vendor_current,
                           uint32_t* vendor_oldest);
int mrc_ctl_query_device(struct ibv_context* verbs, struct mrc_ctl_device_attr* attr);
int mrc_ctl_query_device_ex(struct ibv_context* verbs, struct mrc_context* context,
                            struct mrc_ctl_device_attr* attr, int* supported);

enum mrc_ctl_port_admin_state { MRC_CTL_PORT_ADMIN_DISABLED = 0, MRC_CTL_PORT_ADMIN_ENABLED = 1 };

struct mrc_ctl_port_attr {
  enum mrc_ctl_port_admin_state port_admin_state;
};

enum mrc_ctl_port_attr_mask { MRC_CTL_PORT_ADMIN_STATE = 1 << 0 };

int mrc_ctl_modify_port(struct mrc_context* context, uint8_t port, struct mrc_ctl_port_attr* attr,
                        int mask);
int mrc_ctl_query_port(struct mrc_context* context, uint8_t port, struct mrc_ctl_port_attr* attr,
                       int mask);

/* A profile of any kind moves one step at a time. `profile_state` is the state wanted, and
 * `cur_profile_state` the one that the caller takes it to be in. */

enum mrc_ctl_profile_state {
  MRC_CTL_PROFILE_INIT = 0,
  MRC_CTL_PROFILE_OFFLINE = 1,
  MRC_CTL_PROFILE_ONLINE = 2
};

/* EV formats: where a packet carries its EV, and the widths of the fields there. */

enum mrc_ctl_ev_fmt_mode {
  MRC_CTL_EV_FMT_MODE_STEV = 1 << 0,
  MRC_CTL_EV_FMT_MODE_SRV6 = 1 << 1,
  MRC_CTL_EV_FMT_MODE_UDP = 1 << 2
};

enum mrc_ctl_ev_fmt_op { MRC_CTL_EV_FMT_OP_MODIFY_FIELDS = 0, MRC_CTL_EV_FMT_OP_QUERY_FIELDS = 1 };

struct mrc_ctl_ev_fmt_field {
  uint8_t width; /* Bits. */
};

struct mrc_ctl_ev_fmt_profile_attr {
  enum mrc_ctl_profile_state profile_state;
  enum mrc_ctl_profile_state cur_profile_state;
  enum mrc_ctl_ev_fmt_mode ev_fmt_mode;
  struct {
    enum mrc_ctl_ev_fmt_op op;
    struct mrc_ctl_ev_fmt_field* fmt_fields;
    int fmt_field_count;
  } ev_fmt_op;
  uint8_t vendor_cfg[MRC_CTL_MAX_VENDOR_CFG_SIZE];
};

enum mrc_ctl_ev_fmt_profile_attr_mask {
  MRC_CTL_EV_FMT_PROFILE_STATE = 1 << 0,
  MRC_CTL_EV_FMT_PROFILE_CUR_STATE = 1 << 1,
  MRC_CTL_EV_FMT_PROFILE_MODE = 1 << 2,
  MRC_CTL_EV_FMT_PROFILE_OP = 1 << 3,
  MRC_CTL_EV_FMT_VENDOR_CFG = INT32_MIN
};

int mrc_ctl_modify_ev_fmt_profile(struct mrc_context* context, uint64_t id,
                                  struct mrc_ctl_ev_fmt_profile_attr* attr, int mask);
int mrc_ctl_query_ev_fmt_profile(struct mrc_context* context, uint64_t id,
                                 struct mrc_ctl_ev_fmt_profile_attr* attr, int mask);

/* EV profiles: the paths that a QP sprays over. */

/* A structured EV is the first 4 bytes. SRv6 has the outer destination, then an SRH's segment. */
typedef uint8_t mrc_ctl_ev_t[MRC_CTL_EV_MAX_BYTES];

struct mrc_ctl_ev {
  mrc_ctl_ev_t val;
  uint8_t port;
};

/* An entry of an explicit profile that has yet to be filled in. */
#ifdef __cplusplus
#define MRC_CTL_EV_UNPOPULATED (mrc_ctl_ev{})
#else
#define MRC_CTL_EV_UNPOPULATED ((struct mrc_ctl_ev){{0}, 0})
#endif

enum mrc_ctl_ev_state {
  MRC_CTL_EV_GOOD = 1 << 0,
  MRC_CTL_EV_ASSUMED_BAD = 1 << 1,
  MRC_CTL_EV_DENIED = 1 << 2,
  MRC_CTL_EV_UNKNOWN = INT32_MIN
};

enum mrc_ctl_ev_mode {
  MRC_CTL_EV_MODE_AUTO = 1 << 0, /* The device chooses. */
  MRC_CTL_EV_MODE_EXP = 1 << 1,  /* The controller lists each EV. */
  MRC_CTL_EV_MODE_GEN = 1 << 2   /* The device makes them from the fields' ranges. */
};

/* On the wire a field is `init_val`, with the bits of `mask` taken from the EV. */
struct mrc_ctl_ev_field {
  uint32_t width;
  uint32_t init_val;
  uint32_t min_val;
  uint32_t max_val;
  uint32_t mask;
};

enum mrc_ctl_ev_fields_op {
  MRC_CTL_EV_FIELDS_OP_MODIFY_FIELDS = 0,
  MRC_CTL_EV_FIELDS_OP_QUERY_FIELDS = 1
};

enum mrc_ctl_ev_op {
  MRC_CTL_EV_OP_REPLACE_EV = 0,
  MRC_CTL_EV_OP_MODIFY_EV_STATE = 1,
  MRC_CTL_EV_OP_QUERY_EV_STATE = 2,
  MRC_CTL_EV_OP_QUERY_EV_ARRAY = 3
};

enum mrc_ctl_ev_op_flags { MRC_CTL_EV_OP_F_ALL_COPIES = 1 << 0 };

/* A batch stops at the first entry that fails, and keeps the effects of those before it. */
struct mrc_ctl_ev_op_entry {
  struct mrc_ctl_ev ev;
  struct mrc_ctl_ev ev_new;
  enum mrc_ctl_ev_state state;
  uint32_t flags; /* Bits of mrc_ctl_ev_op_flags. */
};

struct mrc_ctl_ev_profile_attr {
  enum mrc_ctl_profile_state profile_state;
  enum mrc_ctl_profile_state cur_profile_state;
  enum mrc_ctl_ev_mode ev_mode;
  uint64_t ev_fmt_profile_id;
  uint32_t ev_count;
  uint32_t ev_min_active;
  int ev_event_mask; /* The states, of mrc_ctl_ev_state, whose entry is reported. */
  struct {
    enum mrc_ctl_ev_op op;
    struct mrc_ctl_ev_op_entry* entries;
    int entry_count;
  } ev_op;
  struct {
    enum mrc_ctl_ev_fields_op op;
    struct mrc_ctl_ev_field* fields;
    int field_count;
  } ev_fields_op;
  uint8_t vendor_cfg[MRC_CTL_MAX_VENDOR_CFG_SIZE];
};

enum mrc_ctl_ev_profile_attr_mask {
  MRC_CTL_EV_PROFILE_STATE = 1 << 0,
  MRC_CTL_EV_PROFILE_CUR_STATE = 1 << 1,
  MRC_CTL_EV_PROFILE_MODE = 1 << 2,
  MRC_CTL_EV_PROFILE_FMT_ID = 1 << 3,
  MRC_CTL_EV_PROFILE_COUNT = 1 << 4,
  MRC_CTL_EV_PROFILE_MIN_ACTIVE = 1 << 5,
  MRC_CTL_EV_PROFILE_EVENT_MASK = 1 << 6,
  MRC_CTL_EV_PROFILE_EV_OP = 1 << 7, /* Not together with the next. */
  MRC_CTL_EV_PROFILE_EV_FIELDS_OP = 1 << 8,
  MRC_CTL_EV_PROFILE_VENDOR_CFG = INT32_MIN
};

int mrc_ctl_modify_ev_profile(struct mrc_context* context, uint64_t id,
                              struct mrc_ctl_ev_profile_attr* attr, int mask);
int mrc_ctl_query_ev_profile(struct mrc_context* context, uint64_t id,
                             struct mrc_ctl_ev_profile_attr* attr, int mask);

/* CC profiles */

/* The configuration of "uet-1.0-nscc". */
struct mrc_ctl_cc_nscc_cfg {
  uint8_t disable_qa;
  uint32_t adjust_bytes_threshold;
  uint32_t adjust_period_threshold;
  uint32_t base_rtt;
  float eta;
  float fi;
  float fi_scale;
  float gamma;
  float max_md_jump;
  uint32_t max_cwnd;
  uint8_t qa_gate;
  uint32_t qa_threshold;
  uint32_t target_delay;
};

struct mrc_ctl_cc_profile_attr {
  enum mrc_ctl_profile_state profile_state;
  enum mrc_ctl_profile_state cur_profile_state;
  const char* algorithm; /* NULL for none. */
  const void* cc_config;
  uint8_t vendor_cfg[MRC_CTL_MAX_VENDOR_CFG_SIZE];
};

enum mrc_ctl_cc_profile_attr_mask {
  MRC_CTL_CC_PROFILE_STATE = 1 << 0,
  MRC_CTL_CC_PROFILE_CUR_STATE = 1 << 1,
  MRC_CTL_CC_PROFILE_ALGORITHM = 1 << 2,
  MRC_CTL_CC_PROFILE_CONFIG = 1 << 3,
  MRC_CTL_CC_PROFILE_VENDOR_CFG = INT32_MIN
};

int mrc_ctl_modify_cc_profile(struct mrc_context* context, uint64_t id,
                              struct mrc_ctl_cc_profile_attr* attr, int mask);
int mrc_ctl_query_cc_profile(struct mrc_context* context, uint64_t id,
                             struct mrc_ctl_cc_profile_attr* attr, int mask);

/* EV events */

struct mrc_ctl_ev_event {
  uint64_t profile_id;
  struct mrc_ctl_ev ev;
  uint32_t drop_count; /* Events lost since the one before, because the CQ was full. */
#if MRC_CTL_API_VER_USED >= MRC_CTL_API_VER(1, 0, 1)
  enum mrc_ctl_ev_state state;
#endif
};

/* Arm it, wait for it and destroy it with the calls of mrc.h. */
struct mrc_cq* mrc_ctl_create_ev_event_cq(struct mrc_context* context, int cqe, void* cq_context,
                                          struct mrc_comp_channel* channel, int comp_vector);
/* Returns how many it wrote, or a negated errno. */
int mrc_ctl_poll_ev_event(struct mrc_cq* cq, int num_entries, struct mrc_ctl_ev_event* events);

/* Endpoint operations, which need no QP */

enum mrc_ctl_ep_op_type { MRC_CTL_EP_OP_EV_PROBE = 0, MRC_CTL_EP_OP_PORT_STATUS_UPDATE = 1 };

struct mrc_ctl_ep_req {
  uint16_t req_id;
  union ibv_gid sgid;
  union ibv_gid dgid;
  enum mrc_ctl_ev_fmt_mode ev_fmt_mode;
  struct mrc_ctl_ev req_ev;
  union {
    struct {
      uint32_t port_status;
    } port_status_update;
  } op;
};

struct mrc_ctl_ep_rsp {
  uint16_t req_id;
  uint8_t port;         /* The one that the reply came in on. */
  unsigned int rtt;     /* Nanoseconds. */
  uint8_t adj_svc_time; /* Whether the peer's service time has been taken off `rtt`. */
};

/* Blocks until every reply has come, or fails with ETIMEDOUT. Replies are in order of arrival. */
int mrc_ctl_ep_batch_send_wait(struct mrc_context* context, uint8_t dscp,
                               enum mrc_ctl_ep_op_type op, struct mrc_ctl_ep_req* requests,
                               int num_requests, uint32_t timeout_ns,
                               struct mrc_ctl_ep_rsp* replies, int* num_replies);

#ifdef __cplusplus
}
#endif

#endif
