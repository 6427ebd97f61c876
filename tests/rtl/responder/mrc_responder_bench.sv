// The whole of mrc_responder as a wide NIC has it, with its structs taken apart. A queue stands in
// for each lane, and one key opens all of memory.
/* verilator lint_off WIDTH */
/* verilator lint_off UNUSEDSIGNAL */
/* verilator lint_off PINCONNECTEMPTY */
module mrc_responder_bench
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_responder_pkg::*;
  import mrc_bench_pkg::*;
(
  input  logic        clk_i, rst_i, write_i,
  input  int unsigned address_i, data_i,
  output logic        busy_o, idle_o, hold_o,

  input  logic        doorbell_i,
  input  int unsigned doorbell_qp_i, posted_i,

  input  logic        valid_i, ar_i, congested_i,
  input  int unsigned qp_i, plane_i, opcode_i, psn_i, rqmsn_i, key_i, payload_i, dmalen_i,
  output logic        placed_o,
  output int unsigned most_held_o,  // In any one lane.

  input  logic        outcome_room_i, reply_ready_i, quiet_i,
  input  int unsigned commits_i, sack_room_i,  // A bit for each lane.

  output logic        reply_valid_o, probe_o, marked_o,
  output int unsigned qp_o, plane_o, opcode_o, psn_o, syndrome_o, msn_o,
  output int unsigned cause_o, entropy_o, base_o, ooo_count_o, rcvd_bytes_o,
  output logic [63:0] bitmap_o,

  output logic        completed_o,
  output int unsigned completed_qp_o, immediate_o
);
  localparam int unsigned Lanes = 4, Places = 1024;

  settings_write_t qp_write, option_write, key_write;
  init_t init;
  logic epoch;

  mrc_bench_firmware u_firmware (
    .qp_write_o(qp_write), .option_write_o(option_write), .init_o(init), .epoch_o(epoch), .*
  );

  key_settings_t key;
  doorbell_t doorbell;
  rx_packet_t packet;
  write_body_t write_body;
  probe_body_t probe_body;

  always_comb begin
    {key, key_write, doorbell, packet, write_body, probe_body} = '0;

    key.rights.enable = 1'b1;
    key.rights.remote_write = 1'b1;
    key.length_low = '1;
    key_write.valid = qp_write.clear;
    key_write.word = qp_write.index[2:0];
    key_write.data = key[32*qp_write.index[2:0]+:32];

    doorbell.valid = doorbell_i;
    doorbell.write = 1'b1;
    doorbell.qp = doorbell_qp_i;
    doorbell.posted = posted_i;

    write_body.rqmsn = rqmsn_i;
    write_body.rkey = key_i << 8;
    write_body.dmalen = dmalen_i;
    write_body.immediate = psn_t'(psn_i);
    probe_body.probe_id = psn_i;
    packet.bth.opcode = opcode_i;
    packet.bth.ar = ar_i;
    packet.bth.psn = psn_i;
    packet.body = opcode_i == OpProbe ? body_t'(probe_body) : body_t'(write_body);
    packet.congested = congested_i;
    packet.payload_length = payload_i;
    packet.held = 1'b1;
  end

  rx_verdict_t verdict;
  commit_t cookie, commits[Lanes];
  plane_t verdict_plane;
  logic verdict_valid, outcome_valid;
  logic [Lanes-1:0] held, commit_ready;
  logic [$clog2(Places):0] counts[Lanes];
  reply_t reply;
  outcome_t outcome;

  for (genvar lane = 0; lane < Lanes; lane++) begin : gen_lane
    mrc_fifo #(.data_t(commit_t), .Depth(Places), .BlockRam(1'b0)) u_lane (
      .clk_i, .rst_i, .in_i(cookie), .in_valid_i(verdict_valid && verdict_plane == lane),
      .in_ready_o(), .out_o(commits[lane]), .out_valid_o(held[lane]),
      .out_ready_i(commit_ready[lane]), .count_o(counts[lane])
    );
  end

  mrc_responder #(
    .Lanes(Lanes), .InFlight(Places), .Qps(Qps), .Keys(32), .WindowSlots(WindowSlots),
    .StashEntries(256 * Qps)
  ) u_responder (
    .clk_i, .rst_i, .qp_write_i(qp_write), .key_write_i(key_write), .init_i(init), .epoch_i(epoch),
    .nack_beyond_window_i(1'b1), .swap_entropy_i(1'b0), .ack_first_i(1'b0), .link_up_i('1),
    .sending_i(1'b0), .doorbell_i(doorbell), .doorbell_room_o(),
    .packet_i(packet), .qp_i, .plane_i, .entropy_i(psn_i), .known_i(1'b1), .may_write_i(1'b1),
    .valid_i,
    .verdict_o(verdict), .verdict_cookie_o(cookie), .verdict_plane_o(verdict_plane),
    .verdict_valid_o(verdict_valid),
    .commit_i(commits), .commit_error_i('0), .commit_valid_i(held & commits_i),
    .commit_ready_o(commit_ready),
    .other_i('0), .other_valid_i(1'b0), .other_ready_o(),
    .reply_o(reply), .reply_valid_o, .reply_ready_i({8{reply_ready_i}}),
    .reply_quiet_i({8{quiet_i}}), .sack_room_i,
    .nack_room_o(), .outcome_o(outcome), .outcome_valid_o(outcome_valid), .outcome_room_i,
    .acceptor_events_o(), .reply_events_o(), .bus_error_o(), .drained_o(), .idle_o
  );

  sack_body_t seth;
  ack_body_t aeth;

  always_comb begin
    hold_o = init.hold;
    placed_o = verdict_valid && verdict.place;
    most_held_o = 0;
    for (int lane = 0; lane < Lanes; lane++) begin
      if (counts[lane] > most_held_o) most_held_o = counts[lane];
    end

    seth = reply.control.body;
    aeth = reply.control.body;
    qp_o = reply.control.qp;
    plane_o = reply.plane;
    opcode_o = reply.control.opcode;
    psn_o = reply.control.opcode == OpSack ? seth.cack_psn : reply.control.psn;
    syndrome_o = aeth.syndrome;
    msn_o = aeth.msn;
    probe_o = seth.pr;
    marked_o = seth.m == MarkCongested;
    cause_o = seth.pr ? seth.ack_psn_offset : seth.cack_psn + psn_t'(signed'(seth.ack_psn_offset));
    entropy_o = seth.entropy;
    base_o = seth.cack_psn + seth.sack_offset;
    bitmap_o = seth.bitmap;
    ooo_count_o = seth.ooo_count;
    rcvd_bytes_o = seth.rcvd_bytes;

    completed_o = outcome_valid && outcome.write;
    completed_qp_o = outcome.qp;
    immediate_o = outcome.immediate;
  end
endmodule
