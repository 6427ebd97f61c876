// Extended CQs, the ibv_wr_* calls, and ibv_reg_mr_ex.
#include <thread>

#include "tests/driver/api/host.hpp"

extern "C" ibv_mr* register_by_structure(ibv_pd*, const void*) __asm__("ibv_reg_mr_ex");

namespace mrc::test {
namespace {

constexpr uint32_t kDepth = 32;

struct ExtendedEnd : Host {
  explicit ExtendedEnd(int number) : Host{number} {
    ibv_cq_init_attr_ex asked{.cqe = 2 * kDepth, .wc_flags = IBV_WC_STANDARD_FLAGS};
    queue = must(ibv_create_cq_ex(verbs, &asked));
    ibv_qp_init_attr_ex init = request();
    qp = must(ibv_qp_to_qp_ex(must(ibv_create_qp_ex(verbs, &init))));
  }

  [[nodiscard]] ibv_qp_init_attr_ex request() const {
    return {.send_cq = ibv_cq_ex_to_cq(queue),
            .recv_cq = ibv_cq_ex_to_cq(queue),
            .cap = {kDepth, kDepth, 1, 1},
            .qp_type = IBV_QPT_RC,
            .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
            .pd = pd,
            .send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM};
  }
  void aim_at(const ExtendedEnd& peer) const {
    bring_to(&qp->qp_base, IBV_QPS_RTS, verbs_towards(peer.gid, peer.qp->qp_base.qp_num));
  }
  /// A signalled write, whose id is its offset, that has no data yet.
  void begin_write(const Host& to, uint32_t offset) const {
    qp->wr_id = offset;
    qp->wr_flags = IBV_SEND_SIGNALED;
    ibv_wr_rdma_write(qp, to.mr->rkey, to.address(kHalf + offset));
  }
  void add_write(const Host& to, uint32_t offset, uint32_t length) const {
    begin_write(to, offset);
    ibv_wr_set_sge(qp, mr->lkey, address(offset), length);
  }
  void start_poll() const {
    ibv_poll_cq_attr attr{};
    must(sim::eventually([&] { return ibv_start_poll(queue, &attr) == 0; }));
  }
  [[nodiscard]] std::vector<uint64_t> successes(size_t count) const {
    std::vector<uint64_t> ids;
    while (ids.size() < count) {
      start_poll();
      do {
        EXPECT_EQ(queue->status, IBV_WC_SUCCESS);
        ids.push_back(queue->wr_id);
      } while (ibv_next_poll(queue) == 0);
      ibv_end_poll(queue);
    }
    return ids;
  }

  ibv_cq_ex* queue;
  ibv_qp_ex* qp;
};

class Extended : public Api {
 protected:
  void SetUp() override {
    start();
    a_.emplace(0);
    b_.emplace(2);
    a_->aim_at(*b_);
    b_->aim_at(*a_);
  }
  void TearDown() override {
    a_.reset();
    b_.reset();
    Api::TearDown();
  }

  std::optional<ExtendedEnd> a_;
  std::optional<ExtendedEnd> b_;
};

TEST_F(Extended, EveryWayToGiveDataArrives) {
  ExtendedEnd& a = *a_;
  const ExtendedEnd& b = *b_;
  ibv_wr_start(a.qp);
  a.add_write(b, 0, 5000);
  a.begin_write(b, 5000);
  const std::array entries{ibv_sge{a.address(5000), 10, a.mr->lkey},
                           ibv_sge{a.address(5010), 90, a.mr->lkey}};
  ibv_wr_set_sge_list(a.qp, entries.size(), entries.data());
  a.begin_write(b, 5100);
  std::vector<uint8_t> bytes{&a.memory[5100], &a.memory[5196]};
  ibv_wr_set_inline_data(a.qp, bytes.data(), bytes.size());
  std::ranges::fill(bytes, 0);  // It has been copied.
  a.begin_write(b, 5196);
  const std::array pieces{ibv_data_buf{&a.memory[5196], 1}, ibv_data_buf{nullptr, 0},
                          ibv_data_buf{&a.memory[5197], 3}};
  ibv_wr_set_inline_data_list(a.qp, pieces.size(), pieces.data());
  ASSERT_EQ(ibv_wr_complete(a.qp), 0);
  EXPECT_THAT(a.successes(4), testing::ElementsAre(0, 5000, 5100, 5196));
  EXPECT_TRUE(b.holds(a, 0, 5200));
}

TEST_F(Extended, AnImmediateIsReadFieldByField) {
  const ExtendedEnd& a = *a_;
  const ExtendedEnd& b = *b_;
  ibv_poll_cq_attr attr{};
  EXPECT_EQ(ibv_start_poll(b.queue, &attr), ENOENT);
  ibv_recv_wr receive{.wr_id = 77};
  must(ibv_post_recv(&b.qp->qp_base, &receive, nullptr) == 0);
  ibv_wr_start(a.qp);
  ibv_wr_rdma_write_imm(a.qp, b.mr->rkey, b.address(Host::kHalf), htonl(0x1234));
  ibv_wr_set_sge(a.qp, a.mr->lkey, a.address(0), 300);
  ASSERT_EQ(ibv_wr_complete(a.qp), 0);

  b.start_poll();
  EXPECT_EQ(b.queue->wr_id, 77U);
  EXPECT_EQ(ibv_wc_read_opcode(b.queue), IBV_WC_RECV_RDMA_WITH_IMM);
  EXPECT_EQ(ibv_wc_read_byte_len(b.queue), 300U);
  EXPECT_EQ(ibv_wc_read_imm_data(b.queue), htonl(0x1234));
  EXPECT_EQ(ibv_wc_read_qp_num(b.queue), b.qp->qp_base.qp_num);
  EXPECT_EQ(ibv_wc_read_wc_flags(b.queue), IBV_WC_WITH_IMM);
  EXPECT_EQ(ibv_next_poll(b.queue), ENOENT);
  ibv_end_poll(b.queue);
}

TEST_F(Extended, ABatchIsPostedWholeOrNotAtAll) {
  ExtendedEnd& a = *a_;
  const ExtendedEnd& b = *b_;
  const auto after_a_good_write = [&](auto more) {
    ibv_wr_start(a.qp);
    a.add_write(b, 0, 8);
    more();
    return ibv_wr_complete(a.qp);
  };
  const std::array<ibv_sge, 5> entries{};
  EXPECT_EQ(after_a_good_write([&] { ibv_wr_send(a.qp); }), EOPNOTSUPP);
  EXPECT_EQ(after_a_good_write([&] { ibv_wr_rdma_read(a.qp, 0, 0); }), EOPNOTSUPP);
  EXPECT_EQ(after_a_good_write([&] { ibv_wr_set_sge_list(a.qp, 5, entries.data()); }), EINVAL);
  EXPECT_EQ(after_a_good_write([&] { ibv_wr_set_inline_data(a.qp, a.memory.data(), 97); }), EINVAL);
  EXPECT_EQ(after_a_good_write([&] { a.add_write(b, 0, UINT32_MAX); }), EINVAL);
  EXPECT_EQ(after_a_good_write([&] {
              for (uint32_t i = 0; i < kDepth; ++i) a.add_write(b, 0, 8);
            }),
            ENOMEM);
  ibv_wr_start(a.qp);
  ibv_wr_set_sge(a.qp, 0, 0, 0);
  EXPECT_EQ(ibv_wr_complete(a.qp), EINVAL);
  ibv_wr_start(a.qp);
  a.add_write(b, 0, 8);
  ibv_wr_abort(a.qp);

  // The whole queue is still free.
  ibv_wr_start(a.qp);
  for (uint32_t i = 1; i <= kDepth; ++i) a.add_write(b, 8 * i, 8);
  ASSERT_EQ(ibv_wr_complete(a.qp), 0);
  EXPECT_EQ(a.successes(kDepth).front(), 8U);
  EXPECT_TRUE(b.holds(a, 8, 8 * kDepth));
  EXPECT_EQ(b.memory[Host::kHalf], 0);
}

TEST_F(Extended, ThreadsBuildTheirBatchesInTurn) {
  const auto post = [this](uint32_t first) {
    for (uint32_t i = first; i < first + kDepth / 2; ++i) {
      ibv_wr_start(a_->qp);
      a_->begin_write(*b_, 8 * i);
      std::this_thread::yield();
      ibv_wr_set_sge(a_->qp, a_->mr->lkey, a_->address(8 * i), 8);
      EXPECT_EQ(ibv_wr_complete(a_->qp), 0);
    }
  };
  const std::jthread other{post, 0};
  post(kDepth / 2);
  EXPECT_EQ(a_->successes(kDepth).size(), kDepth);
  EXPECT_TRUE(b_->holds(*a_, 0, 8 * kDepth));
}

TEST_F(Extended, WhatTheNicLacksIsRefusedWhenAQueueIsMade) {
  const auto qp_with = [&](auto change) {
    ibv_qp_init_attr_ex init = a_->request();
    change(init);
    return ibv_create_qp_ex(a_->verbs, &init);
  };
  EXPECT_FAILS(qp_with([](auto& qp) { qp.send_ops_flags |= IBV_QP_EX_WITH_SEND; }), nullptr,
               EOPNOTSUPP);
  EXPECT_FAILS(qp_with([](auto& qp) { qp.qp_type = IBV_QPT_UD; }), nullptr, EOPNOTSUPP);
  EXPECT_FAILS(qp_with([](auto& qp) { qp.comp_mask |= IBV_QP_INIT_ATTR_XRCD; }), nullptr,
               EOPNOTSUPP);
  EXPECT_FAILS(qp_with([](auto& qp) { qp.comp_mask ^= IBV_QP_INIT_ATTR_PD; }), nullptr, EINVAL);
  EXPECT_FAILS(qp_with([&](auto& qp) { qp.pd = b_->pd; }), nullptr, EINVAL);

  const auto cq_with = [&](ibv_cq_init_attr_ex asked) {
    return ibv_create_cq_ex(a_->verbs, &asked);
  };
  constexpr uint32_t kFlags = IBV_CQ_INIT_ATTR_MASK_FLAGS;
  EXPECT_FAILS(cq_with({.cqe = 1, .wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP}), nullptr,
               EOPNOTSUPP);
  EXPECT_FAILS(cq_with({.cqe = 1, .comp_mask = kFlags, .flags = IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN}),
               nullptr, EOPNOTSUPP);
  EXPECT_FAILS(cq_with({.cqe = 1, .comp_mask = 1 << 9}), nullptr, EINVAL);
  EXPECT_FAILS(cq_with({.cqe = UINT32_MAX}), nullptr, EINVAL);
  EXPECT_NE(cq_with({.cqe = 1, .comp_mask = kFlags, .flags = IBV_CREATE_CQ_ATTR_SINGLE_THREADED}),
            nullptr);
}

TEST_F(Extended, ARegionMayBeDescribedByAStructure) {
  constexpr uint64_t kIova = 1, kAddress = 2, kDescriptor = 4;
  struct {
    size_t length = 64;
    int access = Host::kWritable;
    uint64_t mask = kIova | kAddress;
    uint64_t iova = 0x7000;
    void* address;
  } asked{.address = &b_->memory[Host::kHalf]};
  const ibv_mr* const region = must(register_by_structure(b_->pd, &asked));
  ibv_wr_start(a_->qp);
  a_->qp->wr_flags = IBV_SEND_SIGNALED;
  ibv_wr_rdma_write(a_->qp, region->rkey, 0x7000);
  ibv_wr_set_sge(a_->qp, a_->mr->lkey, a_->address(0), 64);
  ASSERT_EQ(ibv_wr_complete(a_->qp), 0);
  EXPECT_EQ(a_->successes(1).size(), 1U);
  EXPECT_TRUE(b_->holds(*a_, 0, 64));

  asked.mask = kIova;
  EXPECT_FAILS(register_by_structure(b_->pd, &asked), nullptr, EINVAL);
  asked.mask = kDescriptor;
  EXPECT_FAILS(register_by_structure(b_->pd, &asked), nullptr, EOPNOTSUPP);
}

}  // namespace
}  // namespace mrc::test
