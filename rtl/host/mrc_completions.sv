// The completion queues: gathers both halves' outcomes, writes them, and reports when they have landed.
module mrc_completions import mrc_regs_pkg::*, mrc_core_pkg::*; #(
  parameter int unsigned Qps          = 1024,
  parameter int unsigned Cqs          = 1024,
  parameter int unsigned RingBytes    = 32,
  parameter int unsigned DmaAddrWidth = 48,
  parameter int unsigned InFlight     = 128
) (
  input  logic                    clk_i,
  input  logic                    rst_i,
  input  settings_write_t         cq_write_i,
  input  init_t                   init_i,
  input  logic                    epoch_i,

  input  cq_doorbell_t            doorbell_i,
  input  logic                    consumer_valid_i,
  input  logic                    arm_valid_i,
  output logic                    doorbell_room_o,

  // A half may push seven more after its room falls.
  input  outcome_t                send_i,
  input  logic                    send_valid_i,
  output logic                    send_room_o,
  input  outcome_t                receive_i,
  input  logic                    receive_valid_i,
  output logic                    receive_room_o,

  output logic [DmaAddrWidth-1:0] awaddr_o,
  output logic [7:0]              awlen_o,
  output logic                    awvalid_o,
  input  logic                    awready_i,
  output logic [8*RingBytes-1:0]  wdata_o,
  output logic [RingBytes-1:0]    wstrb_o,
  output logic                    wlast_o,
  output logic                    wvalid_o,
  input  logic                    wready_i,
  input  logic [1:0]              bresp_i,
  input  logic                    bvalid_i,
  output logic                    bready_o,

  output completion_event_t       fired_o,
  input  logic                    fired_taken_i,
  output hardware_event_t         event_o,
  input  logic                    event_taken_i,

  output logic                    completed_o,
  output logic                    dropped_o,
  output logic                    drained_o,
  output logic                    idle_o
);
  outcome_t queued[2], outcome;
  logic [1:0] queued_valid, queued_ready, unused_empty;
  logic outcome_valid, outcome_ready, unused_source;

  // A send completion has no immediate and no length, so its queue is narrower.
  localparam int unsigned SendBits = $bits(outcome_t) - 64;
  logic [SendBits-1:0] send;
  assign queued[0] = {send, 64'b0};

  mrc_credit_fifo #(.data_t(logic [SendBits-1:0]), .Depth(16), .Slack(7)) u_sends (
    .clk_i, .rst_i, .in_i(send_i[64+:SendBits]), .push_i(send_valid_i), .room_o(send_room_o),
    .out_o(send), .out_valid_o(queued_valid[0]), .out_ready_i(queued_ready[0]),
    .empty_o(unused_empty[0])
  );

  mrc_credit_fifo #(.data_t(outcome_t), .Depth(16), .Slack(7)) u_receives (
    .clk_i, .rst_i, .in_i(receive_i), .push_i(receive_valid_i), .room_o(receive_room_o),
    .out_o(queued[1]), .out_valid_o(queued_valid[1]), .out_ready_i(queued_ready[1]),
    .empty_o(unused_empty[1])
  );

  mrc_merge #(.data_t(outcome_t), .Inputs(2)) u_merge (
    .clk_i, .rst_i, .in_i(queued), .in_valid_i(queued_valid), .in_ready_o(queued_ready),
    .out_o(outcome), .out_source_o(unused_source), .out_valid_o(outcome_valid),
    .out_ready_i(outcome_ready)
  );

  written_t written;
  logic written_valid, written_room, ended, ended_epoch, notifier_idle, none_left;

  mrc_completion_writer #(.Cqs(Cqs), .RingBytes(RingBytes), .DmaAddrWidth(DmaAddrWidth)) u_writer (
    .clk_i, .rst_i, .cq_write_i, .init_i, .consumer_i(doorbell_i), .consumer_valid_i,
    .outcome_i(outcome), .outcome_valid_i(outcome_valid), .outcome_ready_o(outcome_ready),
    .awaddr_o, .awlen_o, .awvalid_o, .awready_i, .wdata_o, .wstrb_o, .wlast_o, .wvalid_o, .wready_i,
    .written_o(written), .written_valid_o(written_valid), .written_room_i(written_room),
    .completed_o, .dropped_o
  );

  mrc_notifier #(.Qps(Qps), .Cqs(Cqs), .InFlight(InFlight)) u_notifier (
    .clk_i, .rst_i, .clear_i(cq_write_i), .init_i,
    .written_i(written), .written_valid_i(written_valid), .written_room_o(written_room),
    .bresp_i, .bvalid_i, .bready_o,
    .arm_i(doorbell_i), .arm_valid_i, .arm_room_o(doorbell_room_o),
    .fired_o, .fired_taken_i, .event_o, .event_taken_i,
    .ended_o(ended), .ended_epoch_o(ended_epoch), .idle_o(notifier_idle)
  );

  mrc_epoch_counter #(.Width($clog2(InFlight + 40) + 1)) u_in_flight (
    .clk_i, .rst_i, .epoch_i, .begun_i(2'(send_valid_i) + 2'(receive_valid_i)),
    .ended_i(ended), .ended_epoch_i(ended_epoch), .drained_o, .empty_o(none_left)
  );

  assign idle_o = none_left && notifier_idle;

  logic unused;
  assign unused = ^send_i[63:0];
endmodule
