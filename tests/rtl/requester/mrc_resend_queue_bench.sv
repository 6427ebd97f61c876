// mrc_resend_queue, with its structs taken apart.
/* verilator lint_off WIDTH */
/* verilator lint_off UNUSEDSIGNAL */
module mrc_resend_queue_bench import mrc_requester_pkg::*, mrc_bench_pkg::*; (
  input  logic        clk_i, rst_i,
  output logic        idle_o,

  input  logic        progress_i,
  input  int unsigned progress_qp_i, unacked_psn_i, oldest_msn_i,

  input  logic        resend_valid_i, wants_ack_i,
  input  int unsigned qp_i, psn_i, msn_i, planes_i, plane_i,
  output logic        room_o,

  input  logic        refetch_ready_i,
  output logic        refetch_valid_o, refetch_is_resend_o,
  output int unsigned refetch_qp_o, refetch_msn_o, refetch_entry_o,

  input  logic        loaded_valid_i,
  input  int unsigned entry_i, last_gather_i, outcome_i,

  input  logic        job_ready_i,
  output logic        job_valid_o,
  output int unsigned qp_o, psn_o, msn_o, planes_o, entry_o, last_gather_o, outcome_o
);
  acked_write_t acked;
  completed_write_t completed;
  job_t resend, job;
  summary_t summary;
  fetch_t refetch;

  always_comb begin
    acked = '0;
    acked.valid = progress_i;
    acked.qp = progress_qp_i;
    acked.state.unacked_psn = unacked_psn_i;

    completed = '0;
    completed.valid = progress_i;
    completed.qp = progress_qp_i;
    completed.state.msn = oldest_msn_i;

    resend = '0;
    resend.qp = qp_i;
    resend.psn = psn_i;
    resend.identity.msn = msn_i;
    resend.planes = planes_i;
    resend.plane = plane_i;

    summary = '0;
    summary.last_gather = last_gather_i;
    summary.outcome = mrc_lane_pkg::tx_outcome_e'(outcome_i);
  end

  mrc_resend_queue #(.Qps(Qps), .Depth(8)) u_queue (
    .acked_i(acked), .completed_i(completed), .resend_i(resend), .refetch_o(refetch),
    .loaded_entry_i(entry_i), .summary_i(summary), .job_o(job), .*
  );

  always_comb begin
    refetch_is_resend_o = refetch.resend;
    refetch_qp_o = refetch.qp;
    refetch_msn_o = refetch.msn;
    refetch_entry_o = refetch.entry;

    qp_o = job.qp;
    psn_o = job.psn;
    msn_o = job.identity.msn;
    planes_o = job.planes;
    entry_o = job.entry;
    last_gather_o = job.last_gather;
    outcome_o = job.outcome;
  end
endmodule
