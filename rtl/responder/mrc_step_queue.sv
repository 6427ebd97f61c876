// Feeds a reorder buffer that has a recorder before it. Data goes to the recorder, and comes back
// as the QPs that have a tally, each at most once. Those take turns with the other commits, which
// are rare and go straight through.
//
// One commit a cycle. A QP is offered four cycles after its wake, or one if no other waits.
module mrc_step_queue import mrc_lane_pkg::*, mrc_core_pkg::*, mrc_responder_pkg::*; #(
  parameter int unsigned Qps = 1024
) (
  input  logic            clk_i,
  input  logic            rst_i,
  input  settings_write_t clear_i,
  input  logic            hold_i,

  input  commit_t         commit_i,
  input  logic            commit_valid_i,
  output logic            commit_ready_o,

  output logic            record_o,  // Of commit_i.
  input  qp_t             recorded_qp_i,
  input  logic            recorded_i,

  input  qp_t             retry_qp_i,  // Its SACK had to wait.
  input  logic            retry_i,
  output logic            retry_room_o,

  input  qp_t             again_qp_i,
  input  logic            again_i,

  output commit_t         step_o,  // Of CommitData, only the QP counts.
  output logic            step_valid_o,
  input  logic            step_ready_i,

  output logic            idle_o
);
  qp_t wake_qps[2], queued_qp, lone_qp_q, woken;
  logic [$clog2(Qps):0] queued;
  logic queued_valid, lone, lone_q, woken_valid, woken_taken, record_room, settled;
  logic is_data, passes, woken_first_q;

  assign wake_qps = '{recorded_qp_i, retry_qp_i};
  assign lone = recorded_i && idle_o;

  mrc_work_queue #(.Entries(Qps), .Sources(2)) u_queue (
    .clk_i, .rst_i, .clear_i, .wake_index_i(wake_qps),
    .wake_i({retry_i, recorded_i && !lone}),
    .wake_room_o({retry_room_o, record_room}), .again_index_i(again_qp_i), .again_i,
    .index_o(queued_qp), .valid_o(queued_valid), .ready_i(woken_taken && !lone_q),
    .count_o(queued), .settled_o(settled)
  );

  assign woken = lone_q ? lone_qp_q : queued_qp;
  assign woken_valid = lone_q || queued_valid;
  assign woken_taken = step_ready_i && !passes;

  assign is_data = commit_i.kind == CommitData;
  assign passes = commit_valid_i && !is_data && !(woken_valid && woken_first_q);
  assign record_o = commit_valid_i && is_data && record_room && !hold_i;
  assign commit_ready_o = record_o || (passes && step_ready_i);
  assign step_valid_o = passes || woken_valid;

  always_comb begin
    step_o = commit_i;
    if (!passes) begin
      step_o.kind = CommitData;
      step_o.qp = woken;
    end
  end

  always_ff @(posedge clk_i) begin
    if (step_valid_o && step_ready_i) woken_first_q <= passes;
    lone_q <= lone || (lone_q && !woken_taken);
    if (lone) lone_qp_q <= recorded_qp_i;
    if (rst_i) begin
      woken_first_q <= 1'b0;
      lone_q <= 1'b0;
    end
  end

  assign idle_o = settled && queued == '0 && !lone_q;
endmodule
