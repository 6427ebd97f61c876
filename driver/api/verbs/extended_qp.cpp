// ibv_create_qp_ex, and the ibv_wr_* calls, which build requests and then post all or none.
#include <algorithm>
#include <cerrno>
#include <cstring>
#include <mutex>
#include <span>
#include <vector>

#include "driver/api/guard.hpp"
#include "driver/api/qp.hpp"
#include "driver/api/verbs/extensions.hpp"

namespace mrc::api {
namespace {

class ExtendedQp final : public Qp {
 public:
  ExtendedQp(Owner& owner, mrc_qp_init_attr& initial) : Qp{owner, initial} {
    ibv_qp_ex& calls = *extended();
    calls.wr_start = [](ibv_qp_ex* qp) { from(qp).building_.lock(); };
    calls.wr_complete = [](ibv_qp_ex* qp) { return from(qp).complete(); };
    calls.wr_abort = [](ibv_qp_ex* qp) { from(qp).finish(); };
    calls.wr_rdma_write = [](ibv_qp_ex* qp, uint32_t key, uint64_t address) {
      from(qp).begin(IBV_WR_RDMA_WRITE, key, address, 0);
    };
    calls.wr_rdma_write_imm = [](ibv_qp_ex* qp, uint32_t key, uint64_t address, __be32 immediate) {
      from(qp).begin(IBV_WR_RDMA_WRITE_WITH_IMM, key, address, immediate);
    };
    calls.wr_set_sge = [](ibv_qp_ex* qp, uint32_t key, uint64_t address, uint32_t length) {
      from(qp).gather(std::array{ibv_sge{address, length, key}});
    };
    calls.wr_set_sge_list = [](ibv_qp_ex* qp, size_t count, const ibv_sge* entries) {
      from(qp).gather({entries, count});
    };
    calls.wr_set_inline_data = [](ibv_qp_ex* qp, void* bytes, size_t length) {
      from(qp).copy(std::array{ibv_data_buf{bytes, length}});
    };
    calls.wr_set_inline_data_list = [](ibv_qp_ex* qp, size_t count, const ibv_data_buf* pieces) {
      from(qp).copy({pieces, count});
    };
    refuse(calls.wr_atomic_cmp_swp, calls.wr_atomic_fetch_add, calls.wr_bind_mw, calls.wr_local_inv,
           calls.wr_rdma_read, calls.wr_send, calls.wr_send_imm, calls.wr_send_inv,
           calls.wr_send_tso, calls.wr_set_ud_addr, calls.wr_set_xrc_srqn);
  }

  ibv_qp_ex* extended() { return reinterpret_cast<ibv_qp_ex*>(static_cast<ibv_qp*>(this)); }

 private:
  struct Draft {
    ibv_send_wr wr{};
    std::array<ibv_sge, kMaxGather> entries{};
    InlineBytes bytes{};
  };

  static ExtendedQp& from(ibv_qp_ex* qp) { return static_cast<ExtendedQp&>(qp->qp_base); }

  template <typename... Calls>
  static void refuse(Calls&... calls) {
    ((calls =
          [](ibv_qp_ex* qp, auto...) {
            from(qp).step([] { throw Failure{EOPNOTSUPP, "MRC has only writes"}; });
          }),
     ...);
  }

  /// These calls return nothing, so the first error waits for ibv_wr_complete.
  template <typename Body>
  void step(Body body) {
    if (error_ == 0) error_ = errno_of(body);
  }

  void begin(ibv_wr_opcode opcode, uint32_t key, uint64_t address, __be32 immediate) {
    step([&] {
      ibv_send_wr& wr = drafts_.emplace_back().wr;
      wr.wr_id = extended()->wr_id;
      wr.opcode = opcode;
      wr.send_flags = extended()->wr_flags & ~IBV_SEND_INLINE;
      wr.imm_data = immediate;
      wr.wr.rdma = {address, key};
    });
  }

  Draft& latest() {
    require(!drafts_.empty(), "data must follow an operation");
    return drafts_.back();
  }

  void gather(std::span<const ibv_sge> entries) {
    step([&] {
      require(entries.size() <= kMaxGather, "a request holds from 0 to 4 gather entries");
      Draft& draft = latest();
      std::ranges::copy(entries, draft.entries.begin());
      draft.wr.num_sge = static_cast<int>(entries.size());
      draft.wr.send_flags &= ~IBV_SEND_INLINE;
    });
  }

  /// The caller may reuse the pieces at once.
  void copy(std::span<const ibv_data_buf> pieces) {
    step([&] {
      Draft& draft = latest();
      size_t size = 0;
      for (const auto& [bytes, length] : pieces) {
        require(length <= draft.bytes.size() - size, "a request holds at most 96 bytes inline");
        if (length != 0) std::memcpy(&draft.bytes[size], bytes, length);
        size += length;
      }
      draft.entries[0].length = static_cast<uint32_t>(size);
      draft.wr.num_sge = 1;
      draft.wr.send_flags |= IBV_SEND_INLINE;
    });
  }

  int complete() {
    step([&] {
      ibv_send_wr* list = nullptr;
      ibv_send_wr** link = &list;
      for (Draft& draft : drafts_) {
        if ((draft.wr.send_flags & IBV_SEND_INLINE) != 0) {
          draft.entries[0].addr = reinterpret_cast<uintptr_t>(draft.bytes.data());
        }
        draft.wr.sg_list = draft.entries.data();
        *std::exchange(link, &draft.wr.next) = &draft.wr;
      }
      *link = nullptr;
      post_send_whole(list);
    });
    return finish();
  }

  int finish() {
    const int error = std::exchange(error_, 0);
    drafts_.clear();
    building_.unlock();
    return error;
  }

  std::mutex building_;  // Held from ibv_wr_start until the requests are posted or dropped.
  std::vector<Draft> drafts_;
  int error_ = 0;
};

}  // namespace

ibv_qp* create_extended_qp(ibv_context* context, ibv_qp_init_attr_ex* attr) {
  return result_of([&] {
    constexpr uint32_t kKnown =
        IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
    ibv_qp_init_attr_ex& asked = need(attr);
    const auto has = [&](uint32_t bits) { return (asked.comp_mask & bits) != 0; };
    if (has(~kKnown) || (has(IBV_QP_INIT_ATTR_CREATE_FLAGS) && asked.create_flags != 0)) {
      throw Failure{EOPNOTSUPP, "a QP's only extension is the ibv_wr_* calls"};
    }
    mrc_qp_init_attr initial =
        initial_attributes(asked, has(IBV_QP_INIT_ATTR_PD) ? asked.pd : nullptr);
    const bool builds = has(IBV_QP_INIT_ATTR_SEND_OPS_FLAGS);
    if (builds) initial.send_ops_flags = asked.send_ops_flags;
    Owner& owner = VerbsContext::of(context).owner();
    Qp* const qp = builds ? owner.make<ExtendedQp>(initial) : owner.make<Qp>(initial);
    asked.cap = initial.cap;
    return qp;
  });
}

}  // namespace mrc::api

ibv_qp_ex* ibv_qp_to_qp_ex(ibv_qp* qp) {
  using namespace mrc::api;
  return result_of([&] {
    auto* const found = dynamic_cast<ExtendedQp*>(&as<Qp>(qp));
    if (found == nullptr) throw Failure{EOPNOTSUPP, "the QP was made without send_ops_flags"};
    return found->extended();
  });
}
