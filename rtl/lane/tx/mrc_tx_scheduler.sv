`include "mrc_assert.svh"

// Chooses the next frame and asks for its route, as late as still keeps the wire full: so a control
// frame finds little ahead of it, and a write takes a path that was good moments ago.
module mrc_tx_scheduler import mrc_lane_pkg::*; import mrc_tx_pkg::*; #(
  parameter int unsigned Packets  = 128,
  parameter int unsigned InFlight = 64,
  parameter int unsigned Controls = 64,
  parameter int unsigned Ahead    = 4  // Jobs chosen but not started.
) (
  input  logic           clk_i,
  input  logic           rst_i,

  // These three cannot be refused. Payloads come in the order of their packets.
  input  route_request_t packet_i,
  input  logic           packet_valid_i,
  input  payload_t       payload_i,
  input  logic           payload_valid_i,
  input  route_request_t control_i,
  input  logic           control_valid_i,

  output logic           control_room_o,  // For one more in the next cycle.
  output logic           control_quiet_o,
  output control_count_t control_backlog_o,
  output logic           packet_chosen_o,
  output logic           starved_o,  // It is time to choose, and there is nothing to send.
  output logic [$clog2(InFlight):0] payloads_o,  // Those that wait to be chosen.

  output job_t           job_o,
  output logic           job_valid_o,
  input  logic           job_ready_i,

  output route_request_t request_o,
  output logic           request_valid_o,
  input  logic           request_ready_i,

  input  logic           job_started_i,
  input  logic           beat_freed_i,
  output logic           idle_o
);
  localparam int unsigned ControlRun = 8;  // Control frames in a row before a waiting write goes.
  // With the queue of finished beats, this much payload covers the time from a choice to its frame.
  localparam int unsigned LeadBeats = Ahead > 2 ? 16 : 8;

  typedef logic [$clog2(Controls):0] controls_t;

  route_request_t packet;
  payload_t payload;
  route_request_t control;
  logic packet_valid, payload_valid, control_valid, choose_write, choose_control;
  logic packet_ready, payload_ready, control_ready;
  logic [$clog2(Packets):0] packets;
  controls_t controls;

  mrc_fifo #(.data_t(route_request_t), .Depth(Packets)) u_packets (
    .clk_i, .rst_i,
    .in_i(packet_i), .in_valid_i(packet_valid_i), .in_ready_o(packet_ready),
    .out_o(packet), .out_valid_o(packet_valid), .out_ready_i(choose_write),
    .count_o(packets)
  );

  mrc_fifo #(.data_t(payload_t), .Depth(2 ** $clog2(InFlight)), .BlockRam(1'b0)) u_payloads (
    .clk_i, .rst_i,
    .in_i(payload_i), .in_valid_i(payload_valid_i), .in_ready_o(payload_ready),
    .out_o(payload), .out_valid_o(payload_valid), .out_ready_i(choose_write),
    .count_o(payloads_o)
  );

  mrc_fifo #(.data_t(route_request_t), .Depth(Controls), .BlockRam(1'b0)) u_controls (
    .clk_i, .rst_i,
    .in_i(control_i), .in_valid_i(control_valid_i), .in_ready_o(control_ready),
    .out_o(control), .out_valid_o(control_valid), .out_ready_i(choose_control),
    .count_o(controls)
  );

  assign control_room_o = control_ready &&
                          !(control_valid_i && controls == controls_t'(Controls - 1));
  assign control_backlog_o = control_count_t'(controls);

  logic [$clog2(Ahead):0] ahead_q;
  logic [$clog2(ControlRun):0] run_q;
  count_t committed_q;  // Payload beats of the jobs chosen, not yet taken from the buffer.
  logic may_choose, write_due;

  assign may_choose = !job_valid_o && !request_valid_o && !ahead_q[$clog2(Ahead)] &&
                      committed_q >> $clog2(LeadBeats) == '0;
  assign write_due = payload_valid && (!control_valid || run_q[$clog2(ControlRun)]);
  assign choose_write = may_choose && write_due;
  assign choose_control = may_choose && control_valid && !write_due;

  assign starved_o = may_choose && !payload_valid && !control_valid;

  logic job_taken;
  assign job_taken = job_valid_o && job_ready_i;
  assign idle_o = packets == '0 && !control_valid && !job_valid_o && ahead_q == '0;

  always_ff @(posedge clk_i) begin
    control_quiet_o <= controls >> 1 == '0 && !(control_valid_i && control_valid);
    packet_chosen_o <= choose_write;

    if (job_ready_i) job_valid_o <= 1'b0;
    if (request_ready_i) request_valid_o <= 1'b0;
    if (choose_write) begin
      job_o           <= '{control: 1'b0, payload: payload};
      job_valid_o     <= 1'b1;
      request_o       <= packet;
      request_valid_o <= payload.outcome == TxSent;
      run_q           <= '0;
    end
    if (choose_control) begin
      job_o           <= '{control: 1'b1, payload: '{outcome: TxSent, beats: '0}};
      job_valid_o     <= 1'b1;
      request_o       <= control;
      request_valid_o <= 1'b1;
      if (payload_valid) run_q <= run_q + 1'b1;
    end

    if (job_taken != job_started_i) ahead_q <= ahead_q + (job_started_i ? '1 : 1);
    if (packet_chosen_o || beat_freed_i) begin
      committed_q <= committed_q + (packet_chosen_o ? job_o.payload.beats : '0) -
                     count_t'(beat_freed_i);
    end

    if (rst_i) begin
      job_valid_o <= '0;
      request_valid_o <= '0;
      packet_chosen_o <= '0;
      ahead_q <= '0;
      run_q <= '0;
      committed_q <= '0;
    end
  end

  logic unused_in_synthesis;
  assign unused_in_synthesis = ^{packet_ready, payload_ready, packet_valid};

  `MRC_ASSERT_IF(PacketsFit, packet_valid_i, packet_ready)
  `MRC_ASSERT_IF(PayloadsFit, payload_valid_i, payload_ready)
  `MRC_ASSERT_IF(ControlsFit, control_valid_i, control_ready)
  `MRC_ASSERT_IF(FragmentsFollowTheirPacket, payload_valid, packet_valid)
  `MRC_ASSERT_HELD(RequestHeld, request_valid_o, request_ready_i, request_o)
endmodule
