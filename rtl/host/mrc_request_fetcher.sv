// Turns doorbells into reads of the send rings, as far ahead as each QP's share of the cache
// allows, and reads a request again when one of its packets is to be resent. One read a cycle, and
// one in five cycles for a single QP.
//
// With Batches, a read takes what has been posted of an aligned group of four requests. It waits
// for room for all of them, so that a long queue is read in bursts of 512 bytes.
module mrc_request_fetcher
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_requester_pkg::*;
#(
  parameter int unsigned Qps          = 1024,
  parameter int unsigned DmaAddrWidth = 48,
  parameter int unsigned RingBytes    = 64,
  parameter int unsigned InFlight     = 128,
  parameter bit          Batches      = 1'b1
) (
  input  logic                    clk_i,
  input  logic                    rst_i,
  input  settings_write_t         qp_write_i,
  input  init_t                   init_i,
  input  logic                    epoch_i,

  input  doorbell_t               doorbell_i,
  output logic                    doorbell_room_o,
  input  index_write_t            released_i,  // The first request whose cache entry is in use.
  output logic                    released_room_o,

  input  fetch_t                  refetch_i,
  input  logic                    refetch_valid_i,
  output logic                    refetch_ready_o,

  output logic [DmaAddrWidth-1:0] araddr_o,
  output logic [7:0]              arlen_o,
  output logic                    arvalid_o,
  input  logic                    arready_i,

  output fetch_t                  fetch_o,  // What each read is for, in order.
  output logic                    fetch_valid_o,
  input  logic                    fetch_ready_i,

  output logic                    begun_o,
  output logic                    idle_o
);
  typedef logic [DmaAddrWidth-8:0] line_t;  // An address in units of one request.

  fetch_t s0, s1_q, s2_q, s3_q;
  logic [3:1] valid_q;
  logic go, again;
  fetch_count_t more;

  // ---- Stage 0: pick a QP ----

  qp_t woken, wake_qps[2];
  logic woken_valid, settled, room, address_room, fetch_room, look, admit_woken;
  logic [$clog2(Qps):0] queued;

  assign wake_qps = '{doorbell_i.qp, released_i.qp};

  mrc_work_queue #(.Entries(Qps), .Sources(2), .Merges(Batches)) u_queue (
    .clk_i, .rst_i, .clear_i(qp_write_i),
    .wake_index_i(wake_qps), .wake_i({released_i.valid, doorbell_i.valid}),
    .wake_room_o({released_room_o, doorbell_room_o}),
    .again_index_i(s2_q.qp), .again_i(again),
    .index_o(woken), .valid_o(woken_valid), .ready_i(admit_woken),
    .count_o(queued), .settled_o(settled)
  );

  assign room = address_room && fetch_room && !init_i.hold;
  assign look = woken_valid || refetch_valid_i;
  assign refetch_ready_o = room;
  assign admit_woken = room && woken_valid && !refetch_valid_i &&
                       !(valid_q[1] && s1_q.qp == woken) && !(valid_q[2] && s2_q.qp == woken);

  always_comb begin
    s0 = refetch_i;
    s0.resend = refetch_valid_i;
    if (!refetch_valid_i) s0.qp = woken;
  end

  qp_settings_t settings;
  msn_t posted, fetched, released;

  mrc_settings_table #(
    .entry_t(qp_settings_t), .Depth(Qps), .Enables(qp_words(QpsSendWindowAddr, 1)),
    .Words(qp_words(QpsSendQueueAddr, 1) | qp_words(QpsSendRingLowAddr, 2))
  ) u_settings (
    .clk_i, .write_i(qp_write_i), .read_i(look), .read_index_i(s0.qp), .entry_o(settings)
  );

  mrc_table #(.data_t(msn_t), .index_t(qp_t), .Depth(Qps)) u_posted (
    .clk_i, .write_i(doorbell_i.valid && doorbell_i.write), .write_index_i(doorbell_i.qp),
    .write_data_i(doorbell_i.posted), .read_i(look), .read_index_i(s0.qp), .data_o(posted)
  );

  mrc_table #(.data_t(msn_t), .index_t(qp_t), .Depth(Qps)) u_released (
    .clk_i, .write_i(released_i.valid), .write_index_i(released_i.qp),
    .write_data_i(released_i.msn), .read_i(look), .read_index_i(s0.qp), .data_o(released)
  );

  mrc_table #(.data_t(msn_t), .index_t(qp_t), .Depth(Qps), .Forward(1'b0)) u_fetched (
    .clk_i, .write_i(init_i.send || go), .write_index_i(init_i.send ? init_i.index : s2_q.qp),
    .write_data_i(init_i.send ? init_i.send_numbers.msn : s2_q.msn + msn_t'(more) + 1'b1),
    .read_i(look), .read_index_i(s0.qp), .data_o(fetched)
  );

  // ---- Stages 1 and 2: is there a request, and room for it? ----

  logic enabled_q;
  msn_t waiting_q;
  logic [7:0] cached_q;
  send_queue_t queue_q;
  line_t ring_q, line_q;
  fetch_count_t group_mask, in_group_q;

  // A group takes at most half of the QP's cache, and crosses neither its ring's end nor a page.
  assign group_mask =
      !Batches || settings.send_ring_low[$clog2(RequestBytes)+:$bits(fetch_count_t)] != '0 ? '0
      : {settings.send_queue.cache_log > 3'd2 && settings.send_queue.ring_log > 4'd1,
         settings.send_queue.cache_log > 3'd1 && settings.send_queue.ring_log > 4'd0};
  assign more = !Batches || s2_q.resend ? '0
              : waiting_q > msn_t'(in_group_q) ? in_group_q : fetch_count_t'(waiting_q) - 1'b1;

  assign go = valid_q[2] && !s2_q.resend && enabled_q && signed'(waiting_q) > 0 &&
              ((cached_q + 8'(more)) >> queue_q.cache_log) == '0;
  assign again = go && waiting_q != msn_t'(more) + 1'b1;

  always_ff @(posedge clk_i) begin
    valid_q <= {go || (valid_q[2] && s2_q.resend), valid_q[1],
                admit_woken || (refetch_valid_i && room)};
    if (look) s1_q <= s0;

    if (valid_q[1]) begin
      s2_q <= s1_q;
      if (!s1_q.resend) s2_q.msn <= fetched;
      enabled_q <= settings.send_window.enable;
      waiting_q <= posted - fetched;
      cached_q  <= 8'(fetched - released);
      queue_q   <= settings.send_queue;
      in_group_q <= ~fetch_count_t'(fetched) & group_mask;
      ring_q    <= line_t'({settings.send_ring_high, settings.send_ring_low} >> 7);
    end

    if (valid_q[2]) begin
      s3_q <= s2_q;
      s3_q.epoch <= epoch_i;
      s3_q.more <= more;
      if (!s2_q.resend) begin
        s3_q.entry <= cache_entry(queue_q.cache_base, queue_q.cache_log, 7'(s2_q.msn));
      end
      line_q <= ring_q + line_t'(ring_slot(queue_q.ring_log, 15'(s2_q.msn)));
    end
    if (rst_i) valid_q <= '0;
  end

  assign begun_o = go;

  // ---- Stage 3: issue ----

  typedef struct packed {line_t line; fetch_count_t more;} burst_t;

  burst_t burst, new_burst;
  logic no_fetches, unused_no_addresses;

  assign new_burst = '{line: line_q, more: s3_q.more};

  mrc_credit_fifo #(.data_t(burst_t), .Depth(16), .Slack(4)) u_addresses (
    .clk_i, .rst_i, .in_i(new_burst), .push_i(valid_q[3]), .room_o(address_room),
    .out_o(burst), .out_valid_o(arvalid_o), .out_ready_i(arready_i), .empty_o(unused_no_addresses)
  );
  assign araddr_o = {burst.line, 7'b0};
  assign arlen_o = 8'({Batches ? burst.more : fetch_count_t'(0), 7'h7F} >> $clog2(RingBytes));

  fetch_t fetch;

  always_comb begin
    fetch_o = fetch;
    if (!Batches) fetch_o.more = '0;  // A constant does not pass through a RAM.
  end

  mrc_credit_fifo #(.data_t(fetch_t), .Depth(InFlight), .Slack(4)) u_fetches (
    .clk_i, .rst_i, .in_i(s3_q), .push_i(valid_q[3]), .room_o(fetch_room),
    .out_o(fetch), .out_valid_o(fetch_valid_o), .out_ready_i(fetch_ready_i), .empty_o(no_fetches)
  );

  assign idle_o = settled && queued == '0 && valid_q == '0 && no_fetches;

  logic unused;
  assign unused = ^{
      settings.health, settings.loss, settings.segment, settings.container, settings.peer_address,
      settings.usid_groups, settings.entropy, settings.paths, settings.terms, settings.peer_qp,
      settings.local_qp, settings.feedback, settings.stash, settings.receive_owner,
      settings.receive_window, settings.retry, settings.send_owner, settings.congestion,
      settings.send_limits, init_i.receive, init_i.cq, init_i.step, init_i.send_psn,
      init_i.receive_psn, init_i.receive_numbers, init_i.receive_window, queue_q.reserved21,
      queue_q.timestamps, queue_q.reserved15, released, s2_q.epoch, s2_q.more
  };
endmodule
