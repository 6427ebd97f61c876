// Two of mrc_slot_table on the same inputs: a small one, and one that abridges its identities.
/* verilator lint_off WIDTH */
/* verilator lint_off UNUSEDSIGNAL */
module mrc_slot_table_bench import mrc_core_pkg::*, mrc_requester_pkg::*, mrc_bench_pkg::*; (
  input  logic        clk_i, rst_i,
  input  logic        abridged_i,  // Whose outputs these are.

  input  logic        allocation_i,
  input  int unsigned qp_i, base_i, size_log_i, psn_i, msn_i, rqmsn_i, offset_i, size_i,

  // 0 is recovery's retry, and 1 a lane's report.
  input  logic        valid_i[2], queued_i[2], lap_i[2],
  input  int unsigned slot_i[2], verdicts_i[2], resends_i[2], timeouts_i[2], sent_at_i[2],
  input  int unsigned path_i[2],
  output logic        ready_o[2],

  input  logic        read_i,
  input  int unsigned read_qp_i, read_slot_i,
  output logic        queued_o, lap_o,
  output int unsigned msn_o, rqmsn_o, offset_o, size_o,
  output int unsigned verdicts_o, resends_o, timeouts_o, sent_at_o, path_o
);
  allocation_t allocation;
  attempt_t written[2], attempts[2], attempt;
  identity_t identities[2], identity;
  logic retry_ready[2], report_ready[2];

  always_comb begin
    allocation = '0;
    allocation.valid = allocation_i;
    allocation.qp = qp_i;
    allocation.span.base = base_i;
    allocation.span.size_log = size_log_i;
    allocation.psn = psn_i;
    allocation.identity.msn = msn_i;
    allocation.identity.rqmsn = rqmsn_i;
    allocation.identity.offset = offset_i;
    allocation.identity.size = size_i;

    for (int i = 0; i < 2; i++) begin
      written[i] = '0;
      written[i].queued = queued_i[i];
      written[i].lap = lap_i[i];
      {written[i].lost, written[i].suspect, written[i].probed} = verdicts_i[i];
      written[i].tries.resends = resends_i[i];
      written[i].tries.timeouts = timeouts_i[i];
      written[i].sent_at = sent_at_i[i];
      {written[i].plane, written[i].ev, written[i].entropy_check} = path_i[i];
    end
  end

  for (genvar i = 0; i < 2; i++) begin : gen_table
    mrc_slot_table #(
      .Qps(Qps), .WindowSlots(i == 0 ? 4096 : WindowSlots), .Latency(i == 0 ? 1 : 4)
    ) u_table (
      .clk_i, .allocation_i(allocation),
      .retry_slot_i(slot_i[0]), .retry_i(written[0]), .retry_valid_i(valid_i[0]),
      .retry_ready_o(retry_ready[i]),
      .report_slot_i(slot_i[1]), .report_i(written[1]), .report_valid_i(valid_i[1]),
      .report_ready_o(report_ready[i]),
      .read_i, .read_qp_i, .read_slot_i, .identity_o(identities[i]), .attempt_o(attempts[i])
    );
  end

  assign ready_o[0] = retry_ready[abridged_i];
  assign ready_o[1] = report_ready[abridged_i];
  assign identity = identities[abridged_i];
  assign attempt = attempts[abridged_i];

  always_comb begin
    msn_o = identity.msn;
    rqmsn_o = identity.rqmsn;
    offset_o = identity.offset;
    size_o = identity.size;
    queued_o = attempt.queued;
    lap_o = attempt.lap;
    verdicts_o = {attempt.lost, attempt.suspect, attempt.probed};
    resends_o = attempt.tries.resends;
    timeouts_o = attempt.tries.timeouts;
    sent_at_o = attempt.sent_at;
    path_o = {attempt.plane, attempt.ev, attempt.entropy_check};
  end
endmodule
