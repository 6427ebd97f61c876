// mrc_path_health, with its rules and its summary, and with its structs taken apart.
/* verilator lint_off WIDTH */
/* verilator lint_off UNUSEDSIGNAL */
module mrc_path_health_bench import mrc_core_pkg::*, mrc_path_pkg::*, mrc_bench_pkg::*; (
  input  logic        clk_i, rst_i, write_i,
  input  int unsigned address_i, data_i, time_i, mirror_planes_i,
  output logic        busy_o, idle_o,

  input  logic        valid_i, spare_i, strict_i,
  input  int unsigned kind_i, qp_i, plane_i, group_i, member_i, hint_i,

  output logic        valid_o, probes_o, fails_o, revives_o, reports_o,
  output int unsigned kind_o, qp_o, plane_o, ev_o, uplink_o, state_o, throttle_o,

  output logic        summary_valid_o,
  output int unsigned summary_qp_o, closed_o, dead_o, sound_o, usable_o, degraded_o, throttled_o
);
  settings_write_t qp_write, option_write;
  init_t init;
  logic epoch;

  mrc_bench_firmware u_firmware (
    .qp_write_o(qp_write), .option_write_o(option_write), .init_o(init), .epoch_o(epoch), .*
  );

  path_job_t news;

  always_comb begin
    news.kind = path_job_e'(kind_i);
    news.qp = qp_i;
    news.plane = plane_i;
    news.group = group_i;
    news.member = member_i;
    news.spare = spare_i;
  end

  path_job_e kind;
  mrc_lane_pkg::qp_t qp;
  mrc_lane_pkg::plane_t plane;
  mrc_lane_pkg::ev_index_t ev;
  mrc_lane_pkg::uplink_t uplink;
  ev_record_t record;
  path_summary_write_t summary;

  mrc_path_health #(.Qps(Qps)) u_health (
    .clk_i, .rst_i, .qp_write_i(qp_write), .init_i(init), .time_i, .mirror_planes_i,
    .job_i(news), .strict_i, .hint_i, .valid_i,
    .kind_o(kind), .qp_o(qp), .plane_o(plane), .ev_o(ev), .uplink_o(uplink), .record_o(record),
    .valid_o, .probes_o, .fails_o, .revives_o, .reports_o, .summary_o(summary), .idle_o
  );

  always_comb begin
    kind_o = kind;
    qp_o = qp;
    plane_o = plane;
    ev_o = ev;
    uplink_o = uplink;
    state_o = record.state;
    throttle_o = record.throttle;

    summary_valid_o = summary.valid;
    summary_qp_o = summary.qp;
    closed_o = summary.summary.closed;
    dead_o = summary.summary.dead;
    sound_o = summary.summary.healthy;
    usable_o = summary.summary.usable;
    degraded_o = summary.summary.degraded;
    throttled_o = summary.summary.throttled;
  end
endmodule
