/* A node's controller. It makes an SRv6 profile with one path to a peer across each of four spines,
 * denies the first, and waits until another fails. It uses only the OCP API and libibverbs:
 *
 *   mrcsim exec --socket /tmp/mrc.sock --host 0 -- srv6_controller 0 1 0 &
 *
 * The profile outlives it. QPs take it up by giving its id, 1, on their way to INIT. */
#include <errno.h>
#include <mrc_ctl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kFormatId = 1, kProfileId = 1, kSpines = 4, kPort = 1 };

/* The fabric's uSIDs: a role, then an index. Those of the first plane have no further bits. */
enum { kLeaf = 0x4000, kSpine = 0x8000, kDownlink = 0xC000, kIndexes = 0x800 };

#define CHECK(condition)                                                         \
  do {                                                                           \
    if (!(condition)) {                                                          \
      fprintf(stderr, "srv6_controller: %s: %s\n", #condition, strerror(errno)); \
      exit(EXIT_FAILURE);                                                        \
    }                                                                            \
  } while (0)

static int parse_index(const char* text) {
  char* end;
  const long index = strtol(text, &end, 10);
  return end != text && *end == '\0' && index >= 0 && index < kIndexes ? (int)index : -1;
}

static struct mrc_ctl_ev path(int leaf, int spine, int peer_leaf, int peer_downlink) {
  const int groups[] = {
      0xfcbb, 0xbb00, kLeaf | leaf, kSpine | spine, kLeaf | peer_leaf, kDownlink | peer_downlink};
  struct mrc_ctl_ev ev = {.port = kPort};
  for (size_t i = 0; i < 2 * sizeof groups / sizeof *groups; ++i) {
    ev.val[i] = (uint8_t)(groups[i / 2] >> (i % 2 == 0 ? 8 : 0));
  }
  return ev;
}

static int spine_of(const struct mrc_ctl_ev* ev) {
  return (ev->val[6] << 8 | ev->val[7]) % kIndexes;
}

static void make_format(struct mrc_context* context) {
  struct mrc_ctl_ev_fmt_field fields[] = {{32}, {16}, {16}, {16}, {16}};
  struct mrc_ctl_ev_fmt_profile_attr attr = {
      .profile_state = MRC_CTL_PROFILE_OFFLINE,
      .ev_fmt_mode = MRC_CTL_EV_FMT_MODE_SRV6,
      .ev_fmt_op = {MRC_CTL_EV_FMT_OP_MODIFY_FIELDS, fields, 5}};
  const int shape = MRC_CTL_EV_FMT_PROFILE_MODE | MRC_CTL_EV_FMT_PROFILE_OP;
  const int state = MRC_CTL_EV_FMT_PROFILE_STATE;
  CHECK(mrc_ctl_modify_ev_fmt_profile(context, kFormatId, &attr, state | shape) == 0);
  attr.profile_state = MRC_CTL_PROFILE_ONLINE;
  CHECK(mrc_ctl_modify_ev_fmt_profile(context, kFormatId, &attr, state) == 0);
}

/* Each entry puts its `ev_new` in a place that is still unpopulated. */
static void make_profile(struct mrc_context* context, struct mrc_ctl_ev_op_entry* entries) {
  struct mrc_ctl_ev_profile_attr attr = {.profile_state = MRC_CTL_PROFILE_OFFLINE,
                                         .ev_mode = MRC_CTL_EV_MODE_EXP,
                                         .ev_fmt_profile_id = kFormatId,
                                         .ev_count = kSpines,
                                         .ev_min_active = 1,
                                         .ev_event_mask = MRC_CTL_EV_ASSUMED_BAD,
                                         .ev_op = {MRC_CTL_EV_OP_REPLACE_EV, entries, kSpines}};
  const int shape = MRC_CTL_EV_PROFILE_MODE | MRC_CTL_EV_PROFILE_FMT_ID | MRC_CTL_EV_PROFILE_COUNT;
  const int rest =
      MRC_CTL_EV_PROFILE_MIN_ACTIVE | MRC_CTL_EV_PROFILE_EVENT_MASK | MRC_CTL_EV_PROFILE_EV_OP;
  const int state = MRC_CTL_EV_PROFILE_STATE;
  CHECK(mrc_ctl_modify_ev_profile(context, kProfileId, &attr, state | shape) == 0);
  attr.profile_state = MRC_CTL_PROFILE_ONLINE;
  CHECK(mrc_ctl_modify_ev_profile(context, kProfileId, &attr, state | rest) == 0);
}

static void deny(struct mrc_context* context, struct mrc_ctl_ev ev) {
  struct mrc_ctl_ev_op_entry entry = {.ev = ev, .state = MRC_CTL_EV_DENIED};
  struct mrc_ctl_ev_profile_attr attr = {.ev_op = {MRC_CTL_EV_OP_MODIFY_EV_STATE, &entry, 1}};
  CHECK(mrc_ctl_modify_ev_profile(context, kProfileId, &attr, MRC_CTL_EV_PROFILE_EV_OP) == 0);
}

/* Sleeps on the channel until there is one. */
static struct mrc_ctl_ev_event next_event(struct mrc_cq* cq, struct mrc_comp_channel* channel) {
  for (;;) {
    struct mrc_ctl_ev_event event;
    CHECK(mrc_req_notify_cq(cq, 0) == 0);
    const int count = mrc_ctl_poll_ev_event(cq, 1, &event);
    CHECK(count >= 0);
    if (count == 1) return event;
    struct mrc_cq* fired;
    void* unused;
    CHECK(mrc_get_cq_event(channel, &fired, &unused) == 0);
    mrc_ack_cq_events(fired, 1);
  }
}

int main(int argc, char** argv) {
  int place[3] = {-1, -1, -1};
  for (int i = 0; argc == 4 && i < 3; ++i) place[i] = parse_index(argv[1 + i]);
  if (place[0] < 0 || place[1] < 0 || place[2] < 0) {
    fprintf(stderr, "Usage: srv6_controller LEAF PEER_LEAF PEER_DOWNLINK\n");
    return 2;
  }

  struct ibv_device** devices = ibv_get_device_list(NULL);
  errno = ENODEV;
  CHECK(devices != NULL && devices[0] != NULL);
  struct ibv_context* verbs = ibv_open_device(devices[0]);
  CHECK(verbs != NULL);
  ibv_free_device_list(devices);
  struct mrc_context* context = mrc_create_context(verbs, NULL);
  struct mrc_comp_channel* channel;
  CHECK(context != NULL && mrc_create_comp_channel(context, &channel) == 0);
  struct mrc_cq* cq = mrc_ctl_create_ev_event_cq(context, 16, NULL, channel, 0);
  CHECK(cq != NULL);

  struct mrc_ctl_ev_op_entry entries[kSpines];
  for (int spine = 0; spine < kSpines; ++spine) {
    entries[spine] = (struct mrc_ctl_ev_op_entry){
        .ev = MRC_CTL_EV_UNPOPULATED, .ev_new = path(place[0], spine, place[1], place[2])};
  }
  make_format(context);
  make_profile(context, entries);
  deny(context, entries[0].ev_new);
  printf("Profile %d is online, and spine 0 is denied\n", kProfileId);
  fflush(stdout);

  const struct mrc_ctl_ev_event event = next_event(cq, channel);
  printf("The path by port %d and spine %d has failed\n", event.ev.port, spine_of(&event.ev));
  CHECK(mrc_destroy_context(context) == 0 && ibv_close_device(verbs) == 0);
  return 0;
}
