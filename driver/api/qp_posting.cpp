// A QP's data path: lists of work requests become batches for the driver, one doorbell each.
#include <arpa/inet.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "driver/api/guard.hpp"
#include "driver/api/qp.hpp"

namespace mrc::api {
namespace {

constexpr size_t kBatch = 16;

std::span<const ibv_sge> entries_of(const ibv_sge* list, int count) {
  require(count == 0 || (count > 0 && count <= int{kMaxGather} && list != nullptr),
          "a request holds from 0 to 4 gather entries");
  return {list, static_cast<size_t>(count)};
}

std::span<const std::byte> copy_inline(std::span<const ibv_sge> entries, InlineBytes& bytes) {
  size_t size = 0;
  for (const ibv_sge& entry : entries) {
    if (entry.length == 0) continue;
    require(entry.length <= bytes.size() - size, "a request holds at most 96 bytes inline");
    // NOLINTNEXTLINE(performance-no-int-to-ptr): verbs gives the address as a number.
    std::memcpy(&bytes[size], reinterpret_cast<const void*>(entry.addr), entry.length);
    size += entry.length;
  }
  return {bytes.data(), size};
}

// A fence is ignored: it waits only for reads and atomics.
SendRequest translate(const ibv_send_wr& wr, InlineBytes& bytes) {
  const auto opcode = number_in(wr.opcode);
  if (opcode != IBV_WR_RDMA_WRITE && opcode != IBV_WR_RDMA_WRITE_WITH_IMM) {
    throw Failure{EOPNOTSUPP, "MRC has only writes"};
  }
  SendRequest request{.id = wr.wr_id,
                      .remote_address = wr.wr.rdma.remote_addr,
                      .remote_key = wr.wr.rdma.rkey,
                      .signalled = (wr.send_flags & IBV_SEND_SIGNALED) != 0,
                      .solicited = (wr.send_flags & IBV_SEND_SOLICITED) != 0};
  if (opcode == IBV_WR_RDMA_WRITE_WITH_IMM) request.immediate = ntohl(wr.imm_data);

  const std::span<const ibv_sge> entries = entries_of(wr.sg_list, wr.num_sge);
  if ((wr.send_flags & IBV_SEND_INLINE) != 0) {
    request.inline_data = copy_inline(entries, bytes);
    return request;
  }
  uint64_t length = 0;
  for (size_t i = 0; i < entries.size(); ++i) {
    request.gather[i] = {entries[i].addr, entries[i].length, entries[i].lkey};
    length += entries[i].length;
  }
  require(length <= kMaxMessageBytes, "a message holds at most 2 GiB");
  return request;
}

template <typename Request>
QueueLock lock_to_post(Adapter& adapter, std::mutex& queue, Request* list, Request** refused) {
  try {
    return adapter.lock_queue(queue);
  } catch (const Error&) {
    if (refused != nullptr) *refused = list;
    throw;
  }
}

/// Calls `prepare(request, place in the batch)` for each of a list, and `post(count)` for each
/// batch. When `prepare` throws, the requests before that one are still posted.
template <typename Request, typename Prepare, typename Post>
void in_batches(Request* list, Request** refused, Prepare prepare, Post post) {
  size_t count = 0;
  const auto flush = [&] {
    try {
      if (count != 0) post(std::exchange(count, 0));
    } catch (const DeviceLost&) {  // NOLINT(bugprone-empty-catch)
      // Only the doorbell was lost. The driver holds the requests, and will flush them.
    }
  };
  for (; list != nullptr; list = list->next) {
    try {
      prepare(*list, count);
    } catch (const Error&) {
      if (refused != nullptr) *refused = list;
      flush();
      throw;
    }
    if (++count == kBatch) flush();
  }
  flush();
}

}  // namespace

void Qp::post_send(ibv_send_wr* list, ibv_send_wr** refused) {
  const auto lock = lock_to_post(adapter(), send_mutex_, list, refused);
  send(list, refused);
}

void Qp::post_send_whole(ibv_send_wr* list) {
  const auto lock = adapter().lock_queue(send_mutex_);
  InlineBytes bytes;
  size_t count = 0;
  for (const ibv_send_wr* wr = list; wr != nullptr; wr = wr->next) admit(*wr, bytes, count++);
  send(list, nullptr);
}

SendRequest Qp::admit(const ibv_send_wr& wr, InlineBytes& bytes, size_t ahead) const {
  require(state_ == IBV_QPS_RTS || state_ == IBV_QPS_ERR, "the QP is not ready to send");
  SendRequest request = translate(wr, bytes);
  request.signalled = request.signalled || initial_.sq_sig_all != 0;
  require(!request.immediate || attributes_.mrc().wimm.max_wimm != 0,
          "a request has an immediate, but max_wimm is 0");
  if (ahead >= queue().send_room()) throw Failure{ENOMEM, "the send queue is full"};
  return request;
}

void Qp::send(ibv_send_wr* list, ibv_send_wr** refused) {
  std::array<SendRequest, kBatch> requests;
  std::array<InlineBytes, kBatch> inline_bytes;
  const auto prepare = [&](const ibv_send_wr& wr, size_t place) {
    requests[place] = admit(wr, inline_bytes[place], place);
  };
  in_batches(list, refused, prepare, [&](size_t count) {
    const std::span batch = std::span{requests}.first(count);
    if (RateMeter* meter = adapter().meter()) meter->before_post(queue(), batch);
    std::ignore = queue().post_send(batch);
  });
}

// A receive only takes an immediate, so its buffers are never written.
void Qp::post_receive(ibv_recv_wr* list, ibv_recv_wr** refused) {
  std::array<uint64_t, kBatch> ids;
  const auto lock = lock_to_post(adapter(), receive_mutex_, list, refused);
  const auto prepare = [&](const ibv_recv_wr& wr, size_t place) {
    require(state_ != IBV_QPS_RESET, "the QP is in RESET");
    entries_of(wr.sg_list, wr.num_sge);
    if (place >= queue().receive_room()) throw Failure{ENOMEM, "the receive queue is full"};
    ids[place] = wr.wr_id;
  };
  in_batches(list, refused, prepare, [&](size_t count) {
    std::ignore = queue().post_receive(std::span{ids}.first(count));
  });
}

}  // namespace mrc::api
