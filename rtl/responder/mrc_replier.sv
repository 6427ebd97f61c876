`include "mrc_assert.svh"

// Sends the responder's replies, each back the way that its cause came, and the probes and
// endpoint packets that others hand it.
//
// Receive never waits on transmit, so a SACK that finds its lane full is dropped; a later one says
// more. A NACK waits a little for the next place, since nothing stands in for it. On wide lanes,
// those who send both see to it that there is room.
//
// A transport ACK is never dropped. It waits as a wake in a queue, where it merges with later ones,
// and takes the contents of the latest when its turn comes. Among NICs like this one, an ACK that
// finishes no message waits in a second queue, which is served slowly while the NIC's own data
// needs the wire.
//
// One reply a cycle. A SACK leaves a cycle after it comes.
module mrc_replier
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_core_pkg::*, mrc_responder_pkg::*;
#(
  parameter int unsigned Qps         = 1024,
  parameter int unsigned Nacks       = 8,
  parameter bit          Paced       = 1'b0,  // For small packets at 100 Gb/s.
  parameter int unsigned AckDelay    = 128  // Cycles for which an ACK leaves a busy lane to SACKs.
) (
  input  logic            clk_i,
  input  logic            rst_i,
  input  settings_write_t clear_i,
  input  logic            swap_entropy_i,
  input  logic            ack_first_i,
  input  plane_mask_t     link_up_i,
  input  logic            sending_i,

  input  reply_t          sack_i,
  input  logic            sack_valid_i,
  input  nack_t           nack_i,
  input  logic            nack_valid_i,
  output logic            nack_room_o,  // Its queue is less than a quarter full.
  input  progress_write_t progress_i,
  input  logic            wake_ack_i,
  input  logic            ack_can_wait_i,
  output logic            wake_room_o,
  input  reply_t          other_i,
  input  logic            other_valid_i,
  output logic            other_ready_o,

  output reply_t          reply_o,
  output logic            reply_valid_o,
  input  plane_mask_t     ready_i,
  input  plane_mask_t     quiet_i,
  input  plane_mask_t     room_i,  // The lane's backlog is short.

  output reply_events_t   events_o,
  output logic            idle_o
);
  localparam int unsigned SackLag = 5;  // Cycles by which an ACK would otherwise pass its SACK.
  localparam logic [3:0] TimestampCcType = 4'd2;
  localparam logic [5:0] NakSyndromeHigh = 6'(SyndromeInvalidRequest >> $bits(nak_e));
  localparam int unsigned NackDelayLog = $clog2(AckDelay / 4);
  // If Paced: the least cycles between ACKs of one QP in a row, and between any two while we send
  // data too; and for how long an ACK waits for a quiet lane when many others are behind it.
  localparam int unsigned QpGap = 16, DuplexGap = 5, ManyAcks = 4, ShortDelay = 8;
  localparam int unsigned DeferralLog = $clog2(256 * AckDelay);

  typedef struct packed {
    psn_t        psn;
    logic [23:0] finished_msn;
    nak_e        failure;
    plane_t      plane;
    uplink_t     uplink;
    logic        fresh;
  } state_t;

  // The low bits of the source port, where a NIC like this one names its uplink.
  function automatic uplink_t uplink_in(logic [31:0] entropy, logic swapped);
    return uplink_t'(entropy >> (swapped ? 16 : 0));
  endfunction

  nack_t nack;
  logic nack_room, nack_valid, nack_goes, repeats, repeated_q;
  logic [NackDelayLog:0] nack_waited_q;
  logic [$clog2(Nacks):0] nacks;

  mrc_fifo #(.data_t(nack_t), .Depth(Nacks)) u_nacks (
    .clk_i, .rst_i, .in_i(nack_i), .in_valid_i(nack_valid_i), .in_ready_o(nack_room),
    .out_o(nack), .out_valid_o(nack_valid), .out_ready_i(nack_goes), .count_o(nacks)
  );

  assign nack_room_o = 32'(nacks) * 4 < Nacks;
  assign nack_goes = nack_valid && !sack_valid_i && !repeats &&
                     (quiet_i[nack.plane] || (ready_i[nack.plane] && !reply_valid_o) ||
                      nack_waited_q[NackDelayLog]);

  localparam int unsigned Prompt = 0, Deferred = 1;  // The two queues of ACKs.

  qp_t owed[2], woken, wake_qps[1], ack_qp_q;
  state_t state, new_state;
  logic [1:0] owed_valid, owed_room, settled, none_owed, many_owed;
  logic look, ack_valid_q, ack_goes, delivered, is_sack_q, is_ack_q, is_nack_q, is_nak_q;
  logic deferred_due_q, takes_deferred, too_soon, hurries_q;
  logic [$clog2(QpGap)-1:0] gap_q;
  logic [$clog2(AckDelay):0] waited_q;
  logic [DeferralLog:0] deferred_q;

  assign wake_qps[0] = progress_i.qp;
  assign wake_room_o = owed_room == '1;
  assign delivered = reply_valid_o && ready_i[reply_o.plane];
  assign takes_deferred = owed_valid[Deferred] &&
                          (deferred_q[DeferralLog] || (deferred_due_q && !owed_valid[Prompt]));
  assign too_soon = Paced && (woken == ack_qp_q ? gap_q != '0
                                                : sending_i && 32'(gap_q) > QpGap - DuplexGap);
  assign look = (owed_valid[Prompt] || takes_deferred) && !ack_valid_q && !too_soon;
  assign woken = owed[takes_deferred];

  for (genvar i = 0; i < 2; i++) begin : gen_owed
    logic [$clog2(Qps):0] queued;

    mrc_work_queue #(.Entries(Qps)) u_queue (
      .clk_i, .rst_i, .clear_i, .wake_index_i(wake_qps),
      .wake_i(wake_ack_i && (ack_can_wait_i && ack_first_i) == 1'(i)),
      .wake_room_o(owed_room[i]), .again_index_i('0), .again_i(1'b0),
      .index_o(owed[i]), .valid_o(owed_valid[i]), .ready_i(look && takes_deferred == 1'(i)),
      .count_o(queued), .settled_o(settled[i])
    );
    assign none_owed[i] = queued == '0;
    assign many_owed[i] = 32'(queued) >= ManyAcks;
  end

  assign new_state = '{
      psn: progress_i.state.psn,
      finished_msn: progress_i.state.finished_msn,
      failure: progress_i.state.failure,
      plane: progress_i.plane,
      uplink: uplink_in(progress_i.entropy, swap_entropy_i),
      fresh: progress_i.fresh
  };

  mrc_table #(.data_t(state_t), .index_t(qp_t), .Depth(Qps)) u_state (
    .clk_i, .write_i(wake_ack_i || progress_i.fresh), .write_index_i(progress_i.qp),
    .write_data_i(new_state),
    .read_i(look), .read_index_i(woken), .data_o(state)
  );

  plane_t ack_plane;
  sack_body_t sack_body;

  assign sack_body = sack_i.control.body;
  assign ack_plane = plane_from(link_up_i, state.plane);
  // A lane that has room may still refuse for one cycle, when a write comes at the same time.
  assign repeats = Paced && (is_sack_q || is_nack_q) && !delivered && !repeated_q && !sack_valid_i;
  assign other_ready_o = !sack_valid_i && !nack_goes && !repeats;
  assign ack_goes = ack_valid_q && !state.fresh && !is_ack_q && other_ready_o && !other_valid_i &&
                    (ack_first_i || 32'(waited_q) >= SackLag) &&
                    (quiet_i[ack_plane] || waited_q[$clog2(AckDelay)] ||
                     (hurries_q && room_i[ack_plane]));

  nack_body_t nack_body;
  ack_body_t ack_body, nak_body;

  always_comb begin
    nack_body = '0;
    nack_body.reason = nack.reason;
    nack_body.entropy = nack.echo.entropy;
    nack_body.nack_psn = nack.psn;
    nack_body.cc_type = TimestampCcType;
    nack_body.tx_timestamp = nack.echo.timestamp;
  end

  function automatic logic [7:0] syndrome(nak_e failure);
    return failure == NakNone ? 8'(SyndromeAck) : {NakSyndromeHigh, failure};
  endfunction

  assign ack_body = '{syndrome: syndrome(state.failure), msn: state.finished_msn, beyond: '0};

  // An ACK ends after its AETH, so the rest of the body may stay as a NACK would have it.
  always_comb begin
    nak_body = nack_body;
    nak_body.syndrome = syndrome(nack.nak);
    nak_body.msn = nack.finished_msn;
  end

  always_ff @(posedge clk_i) begin
    if (ack_valid_q && !waited_q[$clog2(AckDelay)]) waited_q <= waited_q + 1'b1;
    if ((is_ack_q && delivered) || state.fresh) ack_valid_q <= 1'b0;
    if (gap_q != '0) gap_q <= gap_q - 1'b1;
    if (look) begin
      gap_q <= $bits(gap_q)'(QpGap - 1);
      ack_valid_q <= 1'b1;
      ack_qp_q <= woken;
      waited_q <= '0;
    end

    // Waiting merges nothing while the ACKs of other QPs queue behind it.
    hurries_q <= Paced && many_owed[Prompt] && !look && 32'(waited_q) >= ShortDelay;

    deferred_due_q <= !sending_i;
    if (owed_valid[Deferred] && !deferred_q[DeferralLog]) deferred_q <= deferred_q + 1'b1;
    if (look && takes_deferred) deferred_q <= '0;

    if (nack_valid && !nack_waited_q[NackDelayLog]) nack_waited_q <= nack_waited_q + 1'b1;
    if (nack_goes) nack_waited_q <= '0;

    repeated_q <= repeats;
    reply_valid_o <= sack_valid_i || nack_goes || other_valid_i || ack_goes || repeats;
    is_ack_q <= ack_goes;
    if (!repeats) begin
      is_sack_q <= sack_valid_i;
      is_nack_q <= nack_goes;
      is_nak_q <= nack_goes && nack.nak != NakNone;
    end
    if (sack_valid_i) begin
      reply_o <= sack_i;
      reply_o.control.uplink <= uplink_in(sack_body.entropy, swap_entropy_i);
    end else if (nack_goes) begin
      reply_o.plane <= nack.plane;
      reply_o.control <= '{qp: nack.qp, opcode: OpNack, rtx: nack.echo.rtx, psn: nack.psn,
                           add_time: nack.echo.add_time, trimmed_udp_length: nack.udp_length,
                           exact: 1'b0, uplink: uplink_in(nack.echo.entropy, swap_entropy_i),
                           body: nack_body};
      if (nack.nak != NakNone) begin
        reply_o.control.opcode <= OpAck;
        reply_o.control.rtx <= 1'b0;
        reply_o.control.add_time <= 1'b0;
        reply_o.control.body <= nak_body;
      end
    end else if (other_valid_i && !repeats) begin
      reply_o <= other_i;
    end else if (ack_valid_q && !repeats) begin
      // An ACK names the last PSN that is done, a NAK the first that is not.
      reply_o.plane <= ack_plane;
      reply_o.control <= '{qp: ack_qp_q, opcode: OpAck, rtx: 1'b0,
                           psn: state.psn - psn_t'(state.failure == NakNone), add_time: 1'b0,
                           trimmed_udp_length: '0, exact: 1'b0, uplink: state.uplink,
                           body: ack_body};
    end
    if (rst_i) begin
      ack_valid_q <= '0;
      reply_valid_o <= '0;
      is_sack_q <= '0;
      is_nack_q <= '0;
      is_ack_q <= '0;
      is_nak_q <= '0;
      deferred_q <= '0;
      gap_q <= '0;
      nack_waited_q <= '0;
    end
  end

  assign events_o = '{
      sack: is_sack_q && delivered, ack: (is_ack_q || is_nak_q) && delivered,
      nack: is_nack_q && !is_nak_q && delivered,
      sack_dropped: is_sack_q && !delivered && !repeats,
      nack_dropped: (is_nack_q && !delivered && !repeats) || (nack_valid_i && !nack_room)
  };

  assign idle_o = settled == '1 && none_owed == '1 && !ack_valid_q && !nack_valid &&
                  !reply_valid_o && (!Paced || gap_q == '0);

  logic unused;
  assign unused = ^{
      many_owed[Deferred], progress_i.valid, progress_i.state.rqmsn, progress_i.state.anchored,
      progress_i.state.peer_rqmsn, sack_body.reserved0, sack_body.m, sack_body.reserved1,
      sack_body.pr, sack_body.reserved2, sack_body.ack_psn_offset, sack_body.spdcid,
      sack_body.dpdcid, sack_body.reserved3, sack_body.cack_psn, sack_body.cc_type, sack_body.cc_fl,
      sack_body.mpr, sack_body.sack_offset, sack_body.bitmap, sack_body.tx_timestamp,
      sack_body.reserved4, sack_body.ooo_count, sack_body.restore_cwnd, sack_body.rcv_cwnd_pen,
      sack_body.rcvd_bytes
  };

  `MRC_ASSERT(OneReplyAtATime, 2'(is_sack_q) + 2'(is_nack_q) + 2'(is_ack_q) <= 2'(reply_valid_o))
endmodule
