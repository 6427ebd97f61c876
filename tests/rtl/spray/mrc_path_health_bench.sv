// mrc_path_health, with its rules and its summary, and with its structs taken apart.
/* verilator lint_off WIDTH */
/* verilator lint_off UNUSEDSIGNAL */
module mrc_path_health_bench import mrc_core_pkg::*, mrc_path_pkg::*, mrc_bench_pkg::*; (
  input  logic        clk_i, rst_i, write_i,
  input  int unsigned address_i, data_i, time_i, mirror_planes_i, choice_i,
  input  logic        large_i,  // Which of the two engines answers.
  output logic        busy_o, idle_o,

  input  logic        valid_i, spare_i, strict_i, peeks_i,
  input  int unsigned kind_i, qp_i, entry_i, plane_i, group_i, member_i, hint_i,

  output logic        valid_o, probes_o, fails_o, revives_o, reports_o,
  output int unsigned kind_o, qp_o, entry_o, plane_o, ev_o, uplink_o, state_o, throttle_o,

  output logic        summary_valid_o,
  output int unsigned summary_entry_o, closed_o, dead_o, sound_o, usable_o, degraded_o, throttled_o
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

  typedef struct packed {
    path_job_e               kind;
    mrc_lane_pkg::qp_t       qp;
    health_entry_t           entry;
    mrc_lane_pkg::plane_t    plane;
    mrc_lane_pkg::ev_index_t ev;
    mrc_lane_pkg::uplink_t   uplink;
    ev_record_t              record;
    path_summary_write_t     summary;
    logic                    valid, probes, fails, revives, reports, idle;
  } outputs_t;

  outputs_t outputs[2], out;

  for (genvar i = 0; i < 2; i++) begin : gen_engine
    mrc_path_health #(.Qps(Qps), .LargeTable(i)) u_health (
      .clk_i, .rst_i, .qp_write_i(qp_write), .init_i(init), .choice_i, .time_i, .mirror_planes_i,
      .job_i(news), .entry_i, .strict_i, .peeks_i, .hint_i,
      .valid_i(valid_i && large_i == i),
      .kind_o(outputs[i].kind), .qp_o(outputs[i].qp), .entry_o(outputs[i].entry),
      .plane_o(outputs[i].plane), .ev_o(outputs[i].ev), .uplink_o(outputs[i].uplink),
      .record_o(outputs[i].record), .valid_o(outputs[i].valid), .probes_o(outputs[i].probes),
      .fails_o(outputs[i].fails), .revives_o(outputs[i].revives), .reports_o(outputs[i].reports),
      .summary_o(outputs[i].summary), .idle_o(outputs[i].idle)
    );
  end

  assign out = outputs[large_i];

  always_comb begin
    idle_o = out.idle;
    valid_o = out.valid;
    probes_o = out.probes;
    fails_o = out.fails;
    revives_o = out.revives;
    reports_o = out.reports;
    kind_o = out.kind;
    qp_o = out.qp;
    entry_o = out.entry;
    plane_o = out.plane;
    ev_o = out.ev;
    uplink_o = out.uplink;
    state_o = out.record.state;
    throttle_o = out.record.throttle;

    summary_valid_o = out.summary.valid;
    summary_entry_o = out.summary.entry;
    closed_o = out.summary.summary.closed;
    dead_o = out.summary.summary.dead;
    sound_o = out.summary.summary.healthy;
    usable_o = out.summary.summary.usable;
    degraded_o = out.summary.summary.degraded;
    throttled_o = out.summary.summary.throttled;
  end
endmodule
