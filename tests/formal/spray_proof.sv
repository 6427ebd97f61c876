`include "proof.svh"

// Watches two EVs of one group. While one is denied and the other is not, no packet takes the
// first.
module spray_proof
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_path_pkg::*;
(
  input logic       clk_i,
  input timestamp_t time_i,
  input path_job_e  kind_i,
  input group_t     group_i,
  input member_t    member_i,
  input uplink_t    hint_i,
  input logic       spare_i, strict_i, valid_i
);
  localparam int unsigned Spacing = 6;
  localparam group_t Group = '0;

  `RESET_FIRST
  `ANY_CONSTANT(member_t, watched)
  `ANY_CONSTANT(member_t, other)
  `ANY_CONSTANT(logic [7:0], last_ev)
  `ANY_CONSTANT(logic [1:0], group_log)

  path_job_e kind;
  ev_index_t ev;
  logic [2:0] wait_q;
  logic done, is_watched, is_other, denied, denied_q, other_denied, other_denied_q;

  // Reset loads the group; the table of settings keeps whatever it starts with.
  mrc_path_health #(.Qps(32)) dut (
    .clk_i, .rst_i, .qp_write_i('0),
    .init_i('{receive: rst_i, step: 7'(Group), default: '0}), .time_i,
    .choice_i('{joins: 1'b1, fresh: 1'b1, default: '0}), .entry_i('0), .entry_o(),
    .job_i('{kind: kind_i, qp: '0, plane: '0, group: group_i, member: member_i, spare: spare_i}),
    .strict_i, .peeks_i(1'b0), .hint_i, .valid_i,
    .kind_o(kind), .qp_o(), .plane_o(), .ev_o(ev), .uplink_o(), .record_o(), .valid_o(done),
    .probes_o(), .fails_o(), .revives_o(), .reports_o(), .summary_o(), .idle_o()
  );

  ev_record_t [31:0] stored;

  assign stored = dut.gen_small.u_groups.gen_deep.u_ram.memory[Group].evs;
  assign is_watched = done && ev[7:0] == 8'(watched) << group_log;
  assign is_other = done && ev[7:0] == 8'(other) << group_log;
  assign denied = is_watched && kind inside {PathDeny, PathAllow} ? kind == PathDeny : denied_q;
  assign other_denied =
      is_other && kind inside {PathDeny, PathAllow} ? kind == PathDeny : other_denied_q;

  always_ff @(posedge clk_i) begin
    wait_q <= valid_i ? 3'(Spacing - 1) : wait_q - (wait_q != '0);
    {denied_q, other_denied_q} <= {denied, other_denied};
    if (rst_i) {wait_q, denied_q, other_denied_q} <= '0;
  end

  `ASSUME(!valid_i || (!rst_i && wait_q == '0 && plane_of(group_i, group_log) == '0))
  `ASSUME(dut.settings.paths.last_ev == last_ev && dut.settings.health.group_log == group_log)
  `ASSUME(last_ev >> group_log < 32 && other <= last_ev >> group_log)

  `CLAIM(NeverADeniedEv, is_watched && kind inside {PathPickData, PathPickProbe},
         !denied_q || other_denied_q)
  `LEMMA(JobsAreSpaced, 1'b1, wait_q < Spacing && dut.valid_q[6:2] == 5'(6'b100000 >> wait_q))
  `LEMMA(NoJobPeeks, 1'b1, (dut.valid_q & {dut.s7_q.peeks, dut.s6_q.peeks, dut.s5_q.peeks,
                                          dut.s4_q.peeks, dut.s3_q.peeks, dut.peeks_q}) == '0)
  `LEMMA(TableHoldsDenials, 1'b1,
         (stored[watched].state == EvStateDenied) == denied &&
         (stored[other].state == EvStateDenied) == other_denied)

  `COVER(PicksTheOther, is_other && kind == PathPickData && denied_q && !other_denied_q)
endmodule
