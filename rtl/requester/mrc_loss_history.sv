`include "mrc_assert.svh"

// Remembers, for 16,384 to 32,768 packets, that a QP has lost one in a calm fabric. Only such a QP
// takes a late packet at a message's tail for lost, so one that loses nothing resends nothing.
//
// It keeps pace with the steps of mrc_recovery, and writes its state in each one's seventh cycle.
module mrc_loss_history import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_core_pkg::*; #(
  parameter int unsigned Qps = 1024
) (
  input  logic       clk_i,
  input  logic       rst_i,
  input  init_t      init_i,

  input  logic [6:1] cycle_i,
  input  qp_t        qp_i,           // From cycle 1.
  input  psn_t       unacked_psn_i,  // From cycle 2.
  output logic       lossy_o,        // From cycle 3.
  input  logic       lost_i          // In cycle 6.
);
  localparam int unsigned EraLog = 14;

  typedef logic [3:0] era_t;
  typedef struct packed {logic lossy; era_t era;} state_t;

  state_t stored, state_q, written;
  era_t era;
  logic writes_q;

  assign era = unacked_psn_i[EraLog+:$bits(era_t)];
  assign written = '{lossy: state_q.lossy && !init_i.send, era: state_q.era};
  assign lossy_o = state_q.lossy;

  mrc_table #(.data_t(state_t), .index_t(qp_t), .Depth(Qps), .Forward(1'b0)) u_state (
    .clk_i, .write_i(writes_q || init_i.send), .write_index_i(init_i.send ? init_i.index : qp_i),
    .write_data_i(written), .read_i(cycle_i[1]), .read_index_i(qp_i), .data_o(stored)
  );

  always_ff @(posedge clk_i) begin
    writes_q <= cycle_i[6] && !rst_i;
    if (cycle_i[2]) begin
      state_q <= '{lossy: stored.lossy && era_t'(era - stored.era) < 2, era: stored.era};
    end
    if (cycle_i[6] && lost_i) state_q <= '{lossy: 1'b1, era: era};
  end

  logic unused;
  assign unused = ^{
      init_i.hold, init_i.receive, init_i.cq, init_i.step, init_i.send_psn, init_i.send_numbers,
      init_i.receive_psn, init_i.receive_numbers, init_i.receive_window, cycle_i[5:3],
      unacked_psn_i[23:EraLog+$bits(era_t)], unacked_psn_i[EraLog-1:0]
  };

  `MRC_ASSERT_IF(InitFindsItEmpty, init_i.send, !writes_q)
endmodule
