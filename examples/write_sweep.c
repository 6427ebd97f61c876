/* Two processes write messages of 1 byte to 1 MiB to each other, and check every byte. Then one
 * times a large write. It gives the QPs no settings, and apart from the simulator's clock uses only
 * the OCP API and libibverbs, so it runs on any MRC NIC:
 *
 *   mrcsim exec --socket /tmp/mrc.sock --host 0 -- write_sweep listen  /tmp/sweep.sock &
 *   mrcsim exec --socket /tmp/mrc.sock --host 1 -- write_sweep connect /tmp/sweep.sock
 *
 * A third argument is the id of an EV profile to send by. The Unix socket carries only
 * what the two QPs must know of each other. */
#define _DEFAULT_SOURCE

#include <arpa/inet.h>
#include <errno.h>
#include <mrc.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#if __has_include(<mrc_ext.h>)
#include <mrc_ext.h>
#endif

enum { kLargest = 1 << 20, kTimedBytesPerPort = 4 << 20, kPort = 1 };

#define CHECK(condition)                                                     \
  do {                                                                       \
    if (!(condition)) {                                                      \
      fprintf(stderr, "write_sweep: %s: %s\n", #condition, strerror(errno)); \
      exit(EXIT_FAILURE);                                                    \
    }                                                                        \
  } while (0)

struct details {
  union ibv_gid gid;
  uint64_t inbox;
  uint32_t key;
  uint32_t qpn;
  uint32_t room;
};

struct end {
  struct ibv_context* verbs;
  struct ibv_pd* pd;
  struct ibv_mr* mr;
  struct mrc_context* context;
  struct mrc_comp_channel* channel;
  struct mrc_cq* cq;
  struct mrc_qp* qp;
  uint32_t room; /* For one message. */
  uint8_t* outbox;
  uint8_t* inbox; /* One byte longer than any message, to show a write that runs over. */
  struct details peer;
};

static int meet(bool listens, const char* path) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  CHECK(snprintf(address.sun_path, sizeof address.sun_path, "%s", path) <
        (int)sizeof address.sun_path);
  const int fd = socket(AF_UNIX, SOCK_STREAM, 0);
  CHECK(fd >= 0);
  if (!listens) {
    /* The listener may not be there yet. */
    for (int tries = 0; connect(fd, (struct sockaddr*)&address, sizeof address) != 0; ++tries) {
      CHECK((errno == ENOENT || errno == ECONNREFUSED) && tries < 3000);
      usleep(10000);
    }
    return fd;
  }
  CHECK(bind(fd, (struct sockaddr*)&address, sizeof address) == 0 && listen(fd, 1) == 0);
  const int accepted = accept(fd, NULL, NULL);
  CHECK(accepted >= 0 && close(fd) == 0 && unlink(path) == 0);
  return accepted;
}

static void exchange(int fd, const void* ours, void* theirs, size_t size) {
  CHECK(send(fd, ours, size, MSG_NOSIGNAL) == (ssize_t)size);
  CHECK(recv(fd, theirs, size, MSG_WAITALL) == (ssize_t)size);
}

static void wait_for_peer(int fd) {
  char token = 0;
  exchange(fd, &token, &token, 1);
}

static struct details open_end(struct end* end) {
  struct ibv_device** devices = ibv_get_device_list(NULL);
  errno = ENODEV;
  CHECK(devices != NULL && devices[0] != NULL);
  CHECK(end->verbs = ibv_open_device(devices[0]));
  ibv_free_device_list(devices);

  struct ibv_device_attr device;
  CHECK(ibv_query_device(end->verbs, &device) == 0);
  end->room = device.phys_port_cnt * kTimedBytesPerPort;
  const size_t bytes = 2 * (size_t)end->room + 1;
  CHECK(end->outbox = calloc(bytes, 1));
  end->inbox = end->outbox + end->room;
  CHECK(end->pd = ibv_alloc_pd(end->verbs));
  CHECK(end->mr = ibv_reg_mr(end->pd, end->outbox, bytes,
                             IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE));

  CHECK(end->context = mrc_create_context(end->verbs, NULL));
  CHECK(mrc_create_comp_channel(end->context, &end->channel) == 0);
  CHECK(end->cq = mrc_create_cq(end->context, 4, NULL, end->channel, 0));
  struct mrc_qp_init_attr init = {.send_cq = end->cq,
                                  .recv_cq = end->cq,
                                  .cap = {.max_send_wr = 2, .max_recv_wr = 2, .max_send_sge = 1},
                                  .sq_sig_all = 1,
                                  .pd = end->pd};
  CHECK(end->qp = mrc_create_qp(end->context, &init));

  struct details own = {.inbox = (uintptr_t)end->inbox, .key = end->mr->rkey, .room = end->room};
  CHECK(ibv_query_gid(end->verbs, kPort, 0, &own.gid) == 0);
  CHECK(mrc_get_qpn(end->qp, &own.qpn) == 0);
  return own;
}

static void connect_end(struct end* end, const char* ev_profile) {
  struct mrc_qp_attr mrc = {0};
  if (ev_profile != NULL) {
    char* rest;
    mrc.profile.ev_profile_id = strtoull(ev_profile, &rest, 0);
    errno = EINVAL;
    CHECK(rest != ev_profile && *rest == '\0');
  }
  struct ibv_qp_attr attr = {.qp_state = IBV_QPS_INIT,
                             .qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
                             .dest_qp_num = end->peer.qpn,
                             .ah_attr = {.grh = {.dgid = end->peer.gid}, .is_global = 1}};
  const int profile = ev_profile != NULL ? MRC_QP_EV_PROFILE_ID : 0;
  CHECK(mrc_modify_qp(end->qp, &attr, IBV_QP_STATE | IBV_QP_ACCESS_FLAGS, &mrc, profile) == 0);
  attr.qp_state = IBV_QPS_RTR;
  const int peer = IBV_QP_AV | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
  CHECK(mrc_modify_qp(end->qp, &attr, IBV_QP_STATE | peer, NULL, 0) == 0);
  attr.qp_state = IBV_QPS_RTS;
  CHECK(mrc_modify_qp(end->qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN, NULL, 0) == 0);
}

static void close_end(struct end* end) {
  CHECK(mrc_destroy_context(end->context) == 0);
  CHECK(ibv_dereg_mr(end->mr) == 0 && ibv_dealloc_pd(end->pd) == 0);
  CHECK(ibv_close_device(end->verbs) == 0);
  free(end->outbox);
}

/* Never zero, and different for each size and side. */
static uint8_t pattern(uint32_t size, bool listener, uint32_t offset) {
  return (uint8_t)((offset * 2654435761U + size + listener) % 251 + 1);
}

static void send_message(struct end* end, uint32_t size) {
  struct ibv_sge sge = {.addr = (uintptr_t)end->outbox, .length = size, .lkey = end->mr->lkey};
  struct ibv_send_wr wr = {.sg_list = &sge,
                           .num_sge = 1,
                           .opcode = IBV_WR_RDMA_WRITE_WITH_IMM,
                           .imm_data = htonl(size),
                           .wr.rdma = {.remote_addr = end->peer.inbox, .rkey = end->peer.key}};
  struct ibv_send_wr* refused;
  CHECK(mrc_post_send(end->qp, &wr, &refused) == 0);
}

/* Sleeps on the channel until there is a completion. */
static struct ibv_wc next_completion(struct end* end) {
  struct ibv_wc wc;
  int count;
  while ((count = mrc_poll_cq(end->cq, 1, &wc)) == 0) {
    CHECK(mrc_req_notify_cq(end->cq, 0) == 0);
    if ((count = mrc_poll_cq(end->cq, 1, &wc)) != 0) break;
    struct mrc_cq* fired;
    void* unused;
    CHECK(mrc_get_cq_event(end->channel, &fired, &unused) == 0);
    mrc_ack_cq_events(fired, 1);
  }
  CHECK(count == 1);
  if (wc.status != IBV_WC_SUCCESS) {
    fprintf(stderr, "write_sweep: %s\n", ibv_wc_status_str(wc.status));
    exit(EXIT_FAILURE);
  }
  return wc;
}

static void fill_outbox(struct end* end, bool listens, uint32_t size) {
  for (uint32_t i = 0; i < size; ++i) end->outbox[i] = pattern(size, listens, i);
}

static void post_receive(struct end* end) {
  struct ibv_recv_wr receive = {0};
  struct ibv_recv_wr* refused;
  CHECK(mrc_post_recv(end->qp, &receive, &refused) == 0);
}

static bool is_intact(const struct end* end, const struct ibv_wc* wc, bool listens, uint32_t size) {
  bool intact = wc->byte_len == size && ntohl(wc->imm_data) == size && end->inbox[size] == 0;
  for (uint32_t i = 0; i < size; ++i) {
    intact = intact && end->inbox[i] == pattern(size, !listens, i);
  }
  return intact;
}

static bool swap_messages(struct end* end, int fd, bool listens, uint32_t size) {
  fill_outbox(end, listens, size);
  post_receive(end);
  wait_for_peer(fd); /* MRC does not retry a write that finds no receive. */
  send_message(end, size);

  const struct ibv_wc first = next_completion(end);
  const struct ibv_wc second = next_completion(end);
  return is_intact(end, first.opcode == IBV_WC_RECV_RDMA_WITH_IMM ? &first : &second, listens,
                   size);
}

/* Returns whether the time is simulated. The wall clock would measure the simulator. */
static bool read_clock(struct end* end, uint64_t* nanoseconds) {
#ifdef MRC_EXT_H
  if (mrc_ext_simulated_time(end->verbs, nanoseconds) == 0) return true;
#endif
  struct timespec now;
  CHECK(clock_gettime(CLOCK_MONOTONIC, &now) == 0);
  *nanoseconds = (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
  return false;
}

static void send_large_message(struct end* end, int fd, uint32_t size) {
  fill_outbox(end, false, size);
  wait_for_peer(fd);
  uint64_t began;
  uint64_t ended;
  read_clock(end, &began);
  send_message(end, size);
  next_completion(end);
  const bool simulated = read_clock(end, &ended);
  printf("%u bytes at %s%.3f Gb/s\n", size, simulated ? "a simulated " : "",
         8.0 * size / (double)(ended - began));
}

static bool receive_large_message(struct end* end, int fd, uint32_t size) {
  post_receive(end);
  wait_for_peer(fd);
  const struct ibv_wc wc = next_completion(end);
  return is_intact(end, &wc, true, size);
}

static void report(uint32_t size, bool intact) {
  printf("%7u bytes: %s\n", size, intact ? "intact" : "DAMAGED");
  if (!intact) exit(EXIT_FAILURE);
}

int main(int argc, char** argv) {
  const bool listens = argc >= 3 && strcmp(argv[1], "listen") == 0;
  if (argc < 3 || argc > 4 || (!listens && strcmp(argv[1], "connect") != 0)) {
    fprintf(stderr, "Usage: write_sweep listen|connect SOCKET [EV_PROFILE]\n");
    return 2;
  }
  struct end end = {0};
  const struct details own = open_end(&end);
  const int fd = meet(listens, argv[2]);
  exchange(fd, &own, &end.peer, sizeof own);
  connect_end(&end, argv[3]);

  for (uint32_t size = 1; size <= kLargest; size *= 2) {
    report(size, swap_messages(&end, fd, listens, size));
  }
  const uint32_t large = end.room < end.peer.room ? end.room : end.peer.room;
  if (listens) {
    report(large, receive_large_message(&end, fd, large));
  } else {
    send_large_message(&end, fd, large);
  }
  wait_for_peer(fd); /* It may still need our acknowledgements. */
  close_end(&end);
  return close(fd);
}
