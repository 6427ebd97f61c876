// What the API's tests share: a served fabric, and a program's usual objects on one of its hosts.
#pragma once

#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <mrc_ext.h>
#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <vector>

#include "mrc/nic.hpp"
#include "mrc/socket_device.hpp"
#include "tests/sim/serve/served_fabric.hpp"

namespace mrc::test {

/// Ends the test unless a step that it only builds on has worked.
template <typename Value>
Value must(Value value, const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  if (value) return value;
  throw std::runtime_error{std::string{file} + ":" + std::to_string(line) + ": " +
                           std::strerror(errno)};
}

/// A call must give `failure`, and set errno to `code`.
#define EXPECT_FAILS(call, failure, code) \
  do {                                    \
    errno = 0;                            \
    const auto result_ = (call);          \
    const int errno_ = errno;             \
    EXPECT_EQ(result_, failure) << #call; \
    EXPECT_EQ(errno_, code) << #call;     \
  } while (false)
#define EXPECT_ERRNO(call, code) EXPECT_FAILS(call, code, code)

inline bool readable(int fd, int milliseconds = 0) {
  pollfd watched{fd, POLLIN};
  return poll(&watched, 1, milliseconds) == 1;
}
inline bool becomes_readable(int fd) { return readable(fd, 60'000); }

inline ibv_context* open_host(int number) {
  setenv("MRC_HOST", std::to_string(number).c_str(), 1);
  ibv_device** const list = must(ibv_get_device_list(nullptr));
  ibv_context* const verbs = ibv_open_device(list[0]);
  ibv_free_device_list(list);
  return must(verbs);
}

/// The first half of its memory is for sending and the second for receiving.
struct Host {
  static constexpr uint32_t kHalf = 256 * 1024;
  static constexpr int kWritable = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE;

  explicit Host(int number) : Host{number, open_host(number)} {}
  Host(int number, ibv_context* opened) : verbs{opened} {
    for (uint32_t i = 0; i < kHalf; ++i) memory[i] = static_cast<uint8_t>((i + number) % 251 + 1);
    must(ibv_query_gid(verbs, 1, 3, &gid) == 0);
    must(mrc_create_comp_channel(context, &channel) == 0);
    cq = make_cq(256);
  }
  Host(const Host&) = delete;
  ~Host() {
    mrc_destroy_context(context);
    ibv_close_device(verbs);
  }

  mrc_cq* make_cq(int entries) { return must(mrc_create_cq(context, entries, this, channel, 0)); }
  [[nodiscard]] mrc_qp_init_attr qp_request(mrc_cq* on = nullptr) const {
    if (on == nullptr) on = cq;
    return {.send_cq = on, .recv_cq = on, .cap = {128, 128, 1, 1}, .pd = pd};
  }
  mrc_qp* make_qp(mrc_cq* on = nullptr) const {
    mrc_qp_init_attr request = qp_request(on);
    return must(mrc_create_qp(context, &request));
  }
  [[nodiscard]] uint64_t address(uint32_t offset) const {
    return reinterpret_cast<uintptr_t>(memory.data()) + offset;
  }
  [[nodiscard]] bool holds(const Host& sender, uint32_t offset, uint32_t length) const {
    return std::memcmp(&memory[kHalf + offset], &sender.memory[offset], length) == 0;
  }
  [[nodiscard]] int channel_fd() const {
    int fd = -1;
    must(mrc_get_comp_channel_fd(channel, &fd) == 0);
    return fd;
  }
  [[nodiscard]] int async_fd() const {
    int fd = -1;
    must(mrc_ext_get_async_fd(context, &fd) == 0);
    return fd;
  }
  /// The caller acknowledges it.
  [[nodiscard]] mrc_async_event next_event() const {
    mrc_async_event event{};
    must(becomes_readable(async_fd()) && mrc_get_async_event(context, &event) == 0);
    return event;
  }
  [[nodiscard]] mrc_cq* next_fired() const {
    mrc_cq* fired = nullptr;
    void* cq_context = nullptr;
    must(becomes_readable(channel_fd()) && mrc_get_cq_event(channel, &fired, &cq_context) == 0);
    EXPECT_EQ(cq_context, this);
    return fired;
  }

  std::vector<uint8_t> memory = std::vector<uint8_t>(2 * kHalf);
  ibv_context* verbs;
  ibv_pd* pd = must(ibv_alloc_pd(verbs));
  ibv_mr* mr = must(ibv_reg_mr(pd, memory.data(), memory.size(), kWritable));
  mrc_context* context = must(mrc_create_context(verbs, nullptr));
  mrc_comp_channel* channel = nullptr;
  mrc_cq* cq = nullptr;
  ibv_gid gid{};
};

/// A write of the same offset in the sender's first half to the receiver's second.
struct Write {
  Write(const Host& from, const Host& to, uint32_t length, uint32_t offset = 0)
      : sge{from.address(offset), length, from.mr->lkey} {
    wr.wr_id = offset;
    wr.num_sge = 1;
    wr.opcode = IBV_WR_RDMA_WRITE;
    wr.send_flags = IBV_SEND_SIGNALED;
    wr.wr.rdma = {to.address(Host::kHalf + offset), to.mr->rkey};
  }
  Write& with_immediate(uint32_t value) {
    wr.opcode = IBV_WR_RDMA_WRITE_WITH_IMM;
    wr.imm_data = htonl(value);
    return *this;
  }
  ibv_send_wr* request() {
    if (wr.sg_list == nullptr) wr.sg_list = &sge;
    return &wr;
  }
  int post(mrc_qp* qp) { return mrc_post_send(qp, request(), &refused); }

  ibv_sge sge;
  ibv_send_wr wr{};
  ibv_send_wr* refused = nullptr;
};

inline int post_receive(mrc_qp* qp, uint64_t id) {
  ibv_recv_wr wr{.wr_id = id};
  ibv_recv_wr* refused = nullptr;
  return mrc_post_recv(qp, &wr, &refused);
}

inline std::vector<ibv_wc> completions(mrc_cq* cq, size_t count) {
  std::vector<ibv_wc> all(count);
  size_t got = 0;
  must(sim::eventually([&] {
    const int polled = mrc_poll_cq(cq, static_cast<int>(count - got), all.data() + got);
    must(polled >= 0);
    return (got += polled) == count;
  }));
  return all;
}
inline ibv_wc completion(mrc_cq* cq) { return completions(cq, 1)[0]; }

inline uint32_t number_of(mrc_qp* qp) {
  uint32_t qpn = 0;
  must(mrc_get_qpn(qp, &qpn) == 0);
  return qpn;
}

inline ibv_qp_attr verbs_attributes_of(mrc_qp* qp) {
  ibv_qp_attr attr{};
  must(mrc_query_qp(qp, &attr, IBV_QP_STATE, nullptr, 0, nullptr) == 0);
  return attr;
}

inline ibv_qp_state state_of(mrc_qp* qp) { return verbs_attributes_of(qp).qp_state; }

inline mrc_qp_attr attributes_of(mrc_qp* qp) {
  mrc_qp_attr attr{};
  must(mrc_query_qp(qp, nullptr, 0, &attr, MRC_QP_MPR, nullptr) == 0);
  return attr;
}

/// Some of a QP's MRC attributes.
struct Settings {
  mrc_qp_attr attr{};
  int mask = 0;
};

inline int move_to(mrc_qp* qp, ibv_qp_state state, Settings settings = {}) {
  ibv_qp_attr attr{.qp_state = state};
  return mrc_modify_qp(qp, &attr, IBV_QP_STATE, &settings.attr, settings.mask);
}

inline constexpr int kRtrMask = IBV_QP_STATE | IBV_QP_AV | IBV_QP_DEST_QPN;
inline ibv_qp_attr towards(const ibv_gid& gid, uint32_t qpn) {
  return {.qp_state = IBV_QPS_RTR,
          .dest_qp_num = qpn,
          .ah_attr = {.grh = {.dgid = gid}, .is_global = 1}};
}

/// RESET to RTS. `settings` go with RTR, and each attribute of `mask` where verbs would have it.
inline void connect(mrc_qp* qp, ibv_qp_attr attr, int mask = 0, Settings settings = {}) {
  constexpr int kOfSending = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT;
  must(move_to(qp, IBV_QPS_INIT) == 0);
  must(mrc_modify_qp(qp, &attr, kRtrMask | (mask & ~kOfSending), &settings.attr, settings.mask) ==
       0);
  attr.qp_state = IBV_QPS_RTS;
  must(mrc_modify_qp(qp, &attr, IBV_QP_STATE | (mask & kOfSending), nullptr, 0) == 0);
}

/// With the least that a program can say.
inline void connect(mrc_qp* qp, const Host& peer, mrc_qp* peer_qp, Settings settings = {}) {
  connect(qp, towards(peer.gid, number_of(peer_qp)), 0, settings);
}

/// What ibv_modify_qp needs for the step to `state`.
constexpr int mask_for(ibv_qp_state state) {
  if (state == IBV_QPS_INIT) {
    return IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
  }
  if (state == IBV_QPS_RTR) {
    return kRtrMask | IBV_QP_PATH_MTU | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
           IBV_QP_MIN_RNR_TIMER;
  }
  return IBV_QP_STATE | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN |
         IBV_QP_MAX_QP_RD_ATOMIC;
}

/// For all three steps of a verbs QP, with the timeout that it has by default.
inline ibv_qp_attr verbs_towards(const ibv_gid& gid, uint32_t qpn) {
  ibv_qp_attr attr = towards(gid, qpn);
  attr.path_mtu = IBV_MTU_4096;
  attr.qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
  attr.port_num = attr.ah_attr.port_num = 1;
  attr.timeout = 18;
  attr.retry_cnt = 7;
  return attr;
}

inline int step_to(ibv_qp* qp, ibv_qp_state state, ibv_qp_attr attr) {
  attr.qp_state = state;
  return ibv_modify_qp(qp, &attr, mask_for(state));
}

/// From RESET.
inline void bring_to(ibv_qp* qp, ibv_qp_state last, const ibv_qp_attr& attr) {
  for (const ibv_qp_state state : {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS}) {
    if (state <= last) must(step_to(qp, state, attr) == 0);
  }
}

/// Two connected QPs.
struct Link {
  Link(const Host& a, const Host& b, Settings settings = {}, mrc_cq* at_a = nullptr,
       mrc_cq* at_b = nullptr)
      : from{a.make_qp(at_a)}, to{b.make_qp(at_b)} {
    connect(from, b, to, settings);
    connect(to, a, from, settings);
  }

  mrc_qp* from;
  mrc_qp* to;
};

class Api : public sim::ServedFabric {
 protected:
  static constexpr const char* kTinyNics =
      "nic.profile = '2x1g'\nfabric = {leaves = 2, hosts_per_leaf = 2, spines = 2}\n";
  static constexpr const char* kBlackhole = "[fault]\nkind = 'blackhole'\n";
  /// The way from one leaf to the other is slow and has little queue, so a large write is trimmed.
  static constexpr const char* kCongestedFabric =
      "nic.profile = '1x100g'\n"
      "fabric = {leaves = 2, hosts_per_leaf = 2, spines = 1}\n"
      "fault = {kind = 'slow', spine = 0}\n";

  void start(const std::string& scenario = kSmallFabric,
             const std::vector<std::string>& options = {}) {
    serve(scenario, options);
    setenv("MRC_SOCKET", socket().c_str(), 1);
  }
  /// Allows send_times().
  void start_logging(const std::string& scenario, std::vector<std::string> options = {}) {
    options.insert(options.end(), {"--log", "log"});
    start(scenario, options);
  }

  uint64_t counter(uint32_t host, std::string_view name) {
    SocketDevice device{socket(), host};
    return Nic{device}.counter(name);
  }

  /// Ends the server. For each of host 0's send completions, it gives the simulated microseconds
  /// since the first doorbell of its batch. Unlike a poll, the log is never late.
  std::vector<double> send_times() {
    end_server();
    std::vector<double> times;
    std::optional<double> rung;
    double began = 0;
    std::istringstream log{read("log")};
    for (std::string host, cycle, time, rest;
         log >> host >> cycle >> time && std::getline(log, rest);) {
      if (host != "host0") continue;
      const double now = time == "-" ? 0 : std::stod(time) / 1000;
      const auto has = [&](const char* text) { return rest.find(text) != std::string::npos; };
      if (has("doorbell") && has("].send") && !rung) rung = now;
      if (has("nic: completion") && has(", send ")) {
        began = std::exchange(rung, std::nullopt).value_or(began);
        times.push_back(now - began);
      }
    }
    return times;
  }
};

}  // namespace mrc::test
