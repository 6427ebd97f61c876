// mrc_replier with its structs taken apart.
/* verilator lint_off WIDTH */
/* verilator lint_off UNUSEDSIGNAL */
module mrc_replier_bench
  import mrc_wire_pkg::*, mrc_core_pkg::*, mrc_responder_pkg::*, mrc_bench_pkg::*;
(
  input  logic        clk_i, rst_i, write_i,
  input  int unsigned address_i, data_i,
  output logic        busy_o, idle_o,

  input  logic        swap_entropy_i, ack_first_i, sending_i,
  input  int unsigned link_up_i, ready_i, quiet_i,

  // The fields serve whichever of these is offered.
  input  logic        sack_valid_i, nack_valid_i, wake_ack_i, fresh_i, other_valid_i,
  input  logic        ack_can_wait_i, rtx_i,
  input  int unsigned qp_i, plane_i, psn_i, entropy_i, nak_i, finished_msn_i, reason_i,
  input  int unsigned timestamp_i, udp_length_i,
  output logic        wake_room_o, other_ready_o, nack_room_o,

  output logic        reply_valid_o, rtx_o,
  output int unsigned qp_o, plane_o, opcode_o, psn_o, uplink_o, syndrome_o, msn_o,
  output int unsigned reason_o, nack_psn_o, entropy_o, timestamp_o, udp_length_o,
  output logic        sacks_o, acks_o, nacks_o, dropped_sacks_o, dropped_nacks_o
);
  settings_write_t qp_write, option_write;
  init_t init;
  logic epoch;

  mrc_bench_firmware u_firmware (
    .qp_write_o(qp_write), .option_write_o(option_write), .init_o(init), .epoch_o(epoch), .*
  );

  sack_body_t sack_body;
  reply_t sack, other, reply;
  nack_t nack;
  progress_write_t progress;
  reply_events_t events;

  always_comb begin
    {sack_body, sack, other, nack, progress} = '0;

    sack_body.entropy = entropy_i;
    sack.plane = plane_i;
    sack.control.qp = qp_i;
    sack.control.opcode = OpSack;
    sack.control.psn = psn_i;
    sack.control.body = sack_body;

    other.control.opcode = OpProbe;

    nack.qp = qp_i;
    nack.plane = plane_i;
    nack.psn = psn_i;
    nack.nak = nak_e'(nak_i);
    nack.finished_msn = finished_msn_i;
    nack.reason = reason_i;
    nack.udp_length = udp_length_i;
    nack.echo.rtx = rtx_i;
    nack.echo.entropy = entropy_i;
    nack.echo.timestamp = timestamp_i;

    progress.valid = wake_ack_i || fresh_i;
    progress.fresh = fresh_i;
    progress.qp = qp_i;
    progress.plane = plane_i;
    progress.entropy = entropy_i;
    progress.state.psn = psn_i;
    progress.state.finished_msn = finished_msn_i;
    progress.state.failure = nak_e'(nak_i);
  end

  mrc_replier #(.Qps(Qps), .Nacks(4), .AckDelay(32)) u_replier (
    .clk_i, .rst_i, .clear_i(qp_write), .swap_entropy_i, .ack_first_i, .link_up_i, .sending_i,
    .sack_i(sack), .sack_valid_i, .nack_i(nack), .nack_valid_i, .nack_room_o,
    .progress_i(progress), .wake_ack_i, .ack_can_wait_i, .wake_room_o,
    .other_i(other), .other_valid_i, .other_ready_o,
    .reply_o(reply), .reply_valid_o, .ready_i, .quiet_i, .room_i('0), .events_o(events),
    .idle_o
  );

  ack_body_t aeth;
  nack_body_t neth;

  always_comb begin
    aeth = reply.control.body;
    neth = reply.control.body;
    qp_o = reply.control.qp;
    plane_o = reply.plane;
    opcode_o = reply.control.opcode;
    psn_o = reply.control.psn;
    rtx_o = reply.control.rtx;
    uplink_o = reply.control.uplink;
    udp_length_o = reply.control.trimmed_udp_length;
    syndrome_o = aeth.syndrome;
    msn_o = aeth.msn;
    reason_o = neth.reason;
    nack_psn_o = neth.nack_psn;
    entropy_o = neth.entropy;
    timestamp_o = neth.tx_timestamp;

    sacks_o = events.sack;
    acks_o = events.ack;
    nacks_o = events.nack;
    dropped_sacks_o = events.sack_dropped;
    dropped_nacks_o = events.nack_dropped;
  end
endmodule
