// The completion queues and the event rings: gathers both halves' outcomes, writes them, and
// reports when they have landed.
module mrc_completions import mrc_regs_pkg::*, mrc_core_pkg::*; #(
  parameter int unsigned Qps          = 1024,
  parameter int unsigned Cqs          = 1024,
  parameter int unsigned RingBytes    = 64,
  parameter int unsigned DmaAddrWidth = 48,
  parameter int unsigned InFlight     = 128,
  parameter bit          BackToBack   = 1'b1,
  parameter type         write_request_t  = logic,
  parameter type         write_response_t = logic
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

  output write_request_t          ring_request_o,
  input  write_response_t         ring_response_i,

  input  access_t                 access_i,
  input  logic                    write_i,
  input  logic                    resetting_i,
  output event_status_t           event_status_o,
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
  // They are the last two fields of an outcome_t.
  localparam int unsigned AbsentBits = $bits(send_i.immediate) + $bits(send_i.length);
  localparam int unsigned SendBits = $bits(outcome_t) - AbsentBits;
  localparam int unsigned Send = 0, Receive = 1;
  logic [SendBits-1:0] send;
  assign queued[Send] = {send, AbsentBits'(0)};

  mrc_credit_fifo #(.data_t(logic [SendBits-1:0]), .Depth(16), .Slack(7)) u_sends (
    .clk_i, .rst_i, .in_i(send_i[AbsentBits+:SendBits]), .push_i(send_valid_i),
    .room_o(send_room_o),
    .out_o(send), .out_valid_o(queued_valid[Send]), .out_ready_i(queued_ready[Send]),
    .empty_o(unused_empty[Send])
  );

  mrc_credit_fifo #(.data_t(outcome_t), .Depth(16), .Slack(7)) u_receives (
    .clk_i, .rst_i, .in_i(receive_i), .push_i(receive_valid_i), .room_o(receive_room_o),
    .out_o(queued[Receive]), .out_valid_o(queued_valid[Receive]),
    .out_ready_i(queued_ready[Receive]),
    .empty_o(unused_empty[Receive])
  );

  mrc_merge #(.data_t(outcome_t), .Inputs(2)) u_merge (
    .clk_i, .rst_i, .in_i(queued), .in_valid_i(queued_valid), .in_ready_o(queued_ready),
    .out_o(outcome), .out_source_o(unused_source), .out_valid_o(outcome_valid),
    .out_ready_i(outcome_ready)
  );

  written_t written;
  logic written_valid, written_room, ended, ended_epoch, notifier_idle, none_left;
  event_write_t ring_event;
  event_rings_mask_t landed;
  cq_t fired;
  logic fired_valid, fired_taken, ring_event_valid, ring_event_ready, event_begun, rings_idle;

  mrc_event_rings #(.DmaAddrWidth(DmaAddrWidth)) u_event_rings (
    .clk_i, .rst_i, .epoch_i, .access_i, .write_i, .resetting_i, .status_o(event_status_o),
    .fired_i(fired), .fired_valid_i(fired_valid), .fired_ready_o(fired_taken),
    .event_o(ring_event), .event_valid_o(ring_event_valid), .event_ready_i(ring_event_ready),
    .begun_o(event_begun), .landed_i(landed), .idle_o(rings_idle)
  );

  mrc_completion_writer #(
    .Cqs(Cqs), .RingBytes(RingBytes), .DmaAddrWidth(DmaAddrWidth), .BackToBack(BackToBack)
  ) u_writer (
    .clk_i, .rst_i, .cq_write_i, .init_i, .consumer_i(doorbell_i), .consumer_valid_i,
    .outcome_i(outcome), .outcome_valid_i(outcome_valid), .outcome_ready_o(outcome_ready),
    .event_i(ring_event), .event_valid_i(ring_event_valid), .event_ready_o(ring_event_ready),
    .awaddr_o(ring_request_o.aw.addr), .awlen_o(ring_request_o.aw.len),
    .awvalid_o(ring_request_o.aw_valid), .awready_i(ring_response_i.aw_ready),
    .wdata_o(ring_request_o.w.data), .wstrb_o(ring_request_o.w.strb),
    .wlast_o(ring_request_o.w.last), .wvalid_o(ring_request_o.w_valid),
    .wready_i(ring_response_i.w_ready),
    .written_o(written), .written_valid_o(written_valid), .written_room_i(written_room),
    .completed_o, .dropped_o
  );

  mrc_notifier #(.Qps(Qps), .Cqs(Cqs), .InFlight(InFlight), .BackToBack(BackToBack)) u_notifier (
    .clk_i, .rst_i, .clear_i(cq_write_i), .init_i,
    .written_i(written), .written_valid_i(written_valid), .written_room_o(written_room),
    .bresp_i(ring_response_i.b_resp), .bvalid_i(ring_response_i.b_valid),
    .bready_o(ring_request_o.b_ready),
    .arm_i(doorbell_i), .arm_valid_i, .arm_room_o(doorbell_room_o),
    .fired_o(fired), .fired_valid_o(fired_valid), .fired_taken_i(fired_taken), .landed_o(landed),
    .event_o, .event_taken_i,
    .ended_o(ended), .ended_epoch_o(ended_epoch), .idle_o(notifier_idle)
  );

  mrc_epoch_counter #(.Width($clog2(InFlight + 40) + 1)) u_in_flight (
    .clk_i, .rst_i, .epoch_i,
    .begun_i(2'(send_valid_i) + 2'(receive_valid_i) + 2'(event_begun)),
    .ended_i(ended), .ended_epoch_i(ended_epoch), .drained_o, .empty_o(none_left)
  );

  assign idle_o = none_left && notifier_idle && rings_idle;

  logic unused;
  assign unused = ^{send_i.immediate, send_i.length};
endmodule
