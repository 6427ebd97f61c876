`include "mrc_assert.svh"

// Holds each resend while its request is read from the host again, and steers it off the plane that
// it last took. One whose packet was acknowledged meanwhile is cancelled: its request may already
// have completed and been overwritten. One resend in three cycles at best, two cycles after its
// request has come.
module mrc_resend_queue
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_core_pkg::*, mrc_requester_pkg::*;
#(
  parameter int unsigned Qps   = 1024,
  parameter int unsigned Depth = 32
) (
  input  logic         clk_i,
  input  logic         rst_i,
  input  acked_write_t acked_i,
  input  completed_write_t completed_i,

  input  job_t         resend_i,
  input  logic         wants_ack_i,
  input  logic         resend_valid_i,
  output logic         room_o,

  output fetch_t       refetch_o,
  output logic         refetch_valid_o,
  input  logic         refetch_ready_i,

  input  cache_entry_t loaded_entry_i,
  input  summary_t     summary_i,
  input  logic         loaded_valid_i,

  output job_t         job_o,
  output logic         job_valid_o,
  input  logic         job_ready_i,

  output logic         idle_o
);
  typedef struct packed {job_t job; logic wants_ack;} waiting_t;
  // Twice as many cache entries as jobs, as the builder still reads an entry after taking its job.
  typedef logic [$clog2(Depth):0] entry_t;
  typedef struct packed {
    entry_t entry; logic is_inline; logic [1:0] last_gather; tx_outcome_e outcome;
  } loaded_t;

  waiting_t waiting, new_waiting;
  loaded_t loaded, new_loaded;
  psn_t unacked_psn;
  msn_t oldest_msn;
  entry_t next_entry_q;
  logic waiting_ready, waiting_valid, loaded_ready, loaded_valid, look, looked_q, taken;
  logic [$clog2(Depth):0] count, unused_loaded_count;

  assign new_waiting = '{job: resend_i, wants_ack: wants_ack_i};
  assign new_loaded = '{entry: entry_t'(loaded_entry_i), is_inline: summary_i.is_inline,
                        last_gather: summary_i.last_gather, outcome: summary_i.outcome};
  assign room_o = waiting_ready && !refetch_valid_o;
  assign taken = job_valid_o && job_ready_i;
  assign look = waiting_valid && loaded_valid && !looked_q && !job_valid_o;

  mrc_fifo #(.data_t(waiting_t), .Depth(Depth)) u_waiting (
    .clk_i, .rst_i,
    .in_i(new_waiting), .in_valid_i(resend_valid_i), .in_ready_o(waiting_ready),
    .out_o(waiting), .out_valid_o(waiting_valid), .out_ready_i(taken), .count_o(count)
  );

  mrc_fifo #(.data_t(loaded_t), .Depth(Depth)) u_loaded (
    .clk_i, .rst_i,
    .in_i(new_loaded),
    .in_valid_i(loaded_valid_i), .in_ready_o(loaded_ready),
    .out_o(loaded), .out_valid_o(loaded_valid), .out_ready_i(taken), .count_o(unused_loaded_count)
  );

  mrc_table #(.data_t(psn_t), .index_t(qp_t), .Depth(Qps)) u_unacked (
    .clk_i, .write_i(acked_i.valid), .write_index_i(acked_i.qp),
    .write_data_i(acked_i.state.unacked_psn),
    .read_i(look), .read_index_i(waiting.job.qp), .data_o(unacked_psn)
  );

  mrc_table #(.data_t(msn_t), .index_t(qp_t), .Depth(Qps)) u_oldest (
    .clk_i, .write_i(completed_i.valid), .write_index_i(completed_i.qp),
    .write_data_i(completed_i.state.msn),
    .read_i(look), .read_index_i(waiting.job.qp), .data_o(oldest_msn)
  );

  plane_mask_t others;
  assign others = waiting.job.planes & ~(plane_mask_t'(1) << waiting.job.plane);

  always_ff @(posedge clk_i) begin
    if (refetch_ready_i) refetch_valid_o <= 1'b0;
    if (resend_valid_i) begin
      refetch_valid_o <= 1'b1;
      refetch_o <= '{qp: resend_i.qp, msn: resend_i.identity.msn,
                     entry: cache_entry_t'(next_entry_q), more: '0, resend: 1'b1, epoch: 1'b0};
      next_entry_q <= next_entry_q + 1'b1;
    end

    looked_q <= look;
    if (taken) job_valid_o <= 1'b0;
    if (looked_q) begin
      job_valid_o <= 1'b1;
      job_o <= waiting.job;
      job_o.entry <= cache_entry_t'(loaded.entry);
      job_o.is_inline <= loaded.is_inline;
      job_o.last_gather <= loaded.last_gather;
      job_o.planes <= others != '0 ? others : waiting.job.planes;
      job_o.outcome <= msn_before(waiting.job.identity.msn, oldest_msn) ||
                       (psn_before(waiting.job.psn, unacked_psn) && !waiting.wants_ack)
                           ? TxCancelled : loaded.outcome;
    end
    if (rst_i) begin
      refetch_valid_o <= '0;
      next_entry_q <= '0;
      looked_q <= '0;
      job_valid_o <= '0;
    end
  end

  assign idle_o = count == '0;

  logic unused;
  assign unused = ^{
      loaded_entry_i, summary_i.length, summary_i.immediate, summary_i.signalled, loaded_ready
  };

  `MRC_ASSERT_IF(ResendHasRoom, resend_valid_i, room_o)
  `MRC_ASSERT_IF(RequestWasAskedFor, loaded_valid_i, loaded_ready)
endmodule
