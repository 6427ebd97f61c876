// mrc_path_monitor, with its EV finder, and with its structs taken apart.
/* verilator lint_off WIDTH */
/* verilator lint_off UNUSEDSIGNAL */
module mrc_path_monitor_bench
  import mrc_regs_pkg::*, mrc_core_pkg::*, mrc_path_pkg::*, mrc_bench_pkg::*;
(
  input  logic        clk_i, rst_i, write_i, swap_entropy_i, probe_room_i,
  input  int unsigned address_i, data_i, mirror_planes_i,
  input  logic [15:0] time_i,
  output logic        busy_o, idle_o,

  input  logic        pool_write_i, summary_valid_i,  // A pool's word is address_i and data_i.
  input  logic        fresh_i,
  input  int unsigned entry_i, summary_qp_i, throttled_i, degraded_i, healthy_i,

  input  logic        feedback_valid_i, probe_i, is_write_i, rtx_i,
  input  int unsigned feedback_qp_i, feedback_plane_i, entropy_i, mark_i,

  input  logic        loss_report_valid_i, trimmed_i, suspect_i, among_queues_i, wants_probe_i,
  input  int unsigned loss_qp_i, loss_plane_i, loss_ev_i, reprobe_i,
  output logic        loss_report_room_o,

  input  logic        operation_valid_i,
  input  int unsigned operation_i,
  output logic        operation_ready_o,

  input  logic        job_ready_i,
  output logic        job_valid_o, spare_o,
  output int unsigned kind_o, qp_o, plane_o, group_o, member_o
);
  settings_write_t qp_write, option_write, pool_write;
  init_t init;
  logic epoch;

  mrc_bench_firmware u_firmware (
    .qp_write_o(qp_write), .option_write_o(option_write), .init_o(init), .epoch_o(epoch), .*
  );

  path_summary_write_t summary;
  path_feedback_t feedback;
  loss_report_t loss_report;
  path_job_t job;

  always_comb begin
    pool_write = '0;
    pool_write.valid = pool_write_i;
    pool_write.index = (address_i - PoolAddr) / PoolStride;
    pool_write.word = address_i % PoolStride / 4;
    pool_write.data = data_i;

    summary = '0;
    summary.entry = entry_i;
    summary.valid = summary_valid_i && fresh_i;
    summary.joins = summary_valid_i;
    summary.qp = summary_qp_i;
    summary.summary.throttled = throttled_i;
    summary.summary.degraded = degraded_i;
    summary.summary.healthy = healthy_i;

    feedback = '0;
    feedback.qp = feedback_qp_i;
    feedback.plane = feedback_plane_i;
    feedback.entropy = entropy_i;
    feedback.mark = mark_i;
    feedback.probe = probe_i;
    feedback.write = is_write_i;
    feedback.rtx = rtx_i;

    loss_report = '0;
    loss_report.qp = loss_qp_i;
    loss_report.plane = loss_plane_i;
    loss_report.ev = loss_ev_i;
    loss_report.trimmed = trimmed_i;
    loss_report.suspect = suspect_i;
    loss_report.among_queues = among_queues_i;
    loss_report.wants_probe = wants_probe_i;
    loss_report.reprobe = reprobe_i;
  end

  mrc_path_monitor #(.Qps(Qps), .Depth(64)) u_monitor (
    .qp_write_i(qp_write), .pool_write_i(pool_write), .summary_i(summary),
    .mirror_planes_i(plane_mask_t'(mirror_planes_i)), .feedback_i(feedback),
    .loss_report_i(loss_report), .operation_i(path_operation_t'(operation_i)), .job_o(job), .*
  );

  always_comb begin
    kind_o = job.kind;
    qp_o = job.qp;
    plane_o = job.plane;
    group_o = job.group;
    member_o = job.member;
    spare_o = job.spare;
  end
endmodule
