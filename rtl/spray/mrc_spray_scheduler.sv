// Gives each frame its EV as it is about to leave, and turns the EV into the fields that steer it.
//
// An SRv6 address is computed from a template, the plane and the uplink, so no path is stored. The
// source port names the plane and the uplink in every format, which tells us what a reflected entropy
// stands for, and lets a peer answer along the path that has just worked.
// A listed QP instead takes its EV from the pool, at the row that its uplink names.
// One route a cycle for all the lanes together; it follows its request in ten.
module mrc_spray_scheduler
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_path_pkg::*;
#(
  parameter int unsigned Lanes   = 8,
  parameter int unsigned Qps     = 1024,
  parameter int unsigned PoolEvs = 2048,
  parameter bit          Ipv4    = 1'b1,
  parameter bit          Srh     = 1'b1,
  parameter bit          Serial  = 1'b0  // One route in 30 cycles, for far less block RAM.
) (
  input  logic                clk_i,
  input  logic                rst_i,
  input  settings_write_t     qp_write_i,
  input  settings_write_t     option_write_i,
  input  settings_write_t     pool_write_i,
  input  init_t               init_i,
  input  timestamp_t          time_i,
  input  options_t            options_i,
  input  logic [15:0]         usid_bits_i[Lanes],

  input  route_request_t      request_i[Lanes],
  input  logic [Lanes-1:0]    request_valid_i,
  output logic [Lanes-1:0]    request_ready_o,
  output route_t              route_o,
  output logic [Lanes-1:0]    route_valid_o,

  input  path_news_t          news_i,
  input  logic                news_valid_i,
  output logic                news_ready_o,
  output path_summary_write_t summary_o,

  output probe_t              probe_o,
  output logic                probe_valid_o,
  output path_result_t        result_o,  // Of firmware's order.
  output logic                result_valid_o,
  output path_event_t         event_o,
  output logic                failed_o,

  output logic                idle_o
);
  localparam int unsigned Spacing = 6;

  typedef struct packed {path_news_t news; logic strict; uplink_t hint;} job_t;

  job_t offers[Lanes+1], job;
  logic [Lanes:0] eligible, taken;
  logic [$clog2(Lanes+1)-1:0] unused_source;
  logic job_valid, routing_q;

  // A plane rests while its latest job may still be changing a group.
  logic [7:0] rested_q;
  logic [7:0][2:0] wait_q;

  for (genvar lane = 0; lane < Lanes; lane++) begin : gen_offer
    assign offers[lane] = '{
        news: '{kind: request_i[lane].control ? PathPickReply : PathPickData, qp: request_i[lane].qp,
                plane: plane_t'(lane), default: '0},
        strict: request_i[lane].strict, hint: request_i[lane].hint
    };
    assign eligible[lane] = request_valid_i[lane] && rested_q[lane] && !init_i.hold && !routing_q;
  end

  assign offers[Lanes] = '{news: news_i, strict: 1'b0, hint: '0};
  assign eligible[Lanes] = news_valid_i && rested_q[news_i.plane] && !init_i.hold;
  assign {news_ready_o, request_ready_o} = taken;

  mrc_merge #(.data_t(job_t), .Inputs(Lanes + 1)) u_merge (
    .clk_i, .rst_i, .in_i(offers), .in_valid_i(eligible), .in_ready_o(taken),
    .out_o(job), .out_source_o(unused_source), .out_valid_o(job_valid), .out_ready_i(1'b1)
  );

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < 8; i++) begin
      if (!rested_q[i]) {wait_q[i], rested_q[i]} <= {wait_q[i] - 1'b1, wait_q[i] == 3'd1};
      if ((i < Lanes && taken[i%Lanes]) || (taken[Lanes] && news_i.plane == plane_t'(i))) begin
        {wait_q[i], rested_q[i]} <= {3'(Spacing - 1), 1'b0};
      end
    end
    if (route_valid_o != '0) routing_q <= 1'b0;
    if (Serial && request_ready_o != '0) routing_q <= 1'b1;
    if (rst_i) {rested_q, routing_q} <= {8'hFF, 1'b0};
  end

  path_job_e kind;
  qp_t qp;
  plane_t plane, plane_q;
  ev_index_t ev, ev_q;
  uplink_t uplink, uplink_q;
  ev_record_t record;
  logic done, revives, reports, routes, health_idle;

  mrc_path_health #(.Qps(Qps), .ExtraStage(Serial)) u_health (
    .clk_i, .rst_i, .qp_write_i, .init_i, .time_i, .mirror_planes_i(options_i.mirror_planes),
    .news_i(job.news), .strict_i(job.strict), .hint_i(job.hint), .valid_i(job_valid),
    .kind_o(kind), .qp_o(qp), .plane_o(plane), .ev_o(ev), .uplink_o(uplink), .record_o(record),
    .valid_o(done), .probes_o(probe_valid_o), .fails_o(failed_o), .revives_o(revives),
    .reports_o(reports), .summary_o, .idle_o(health_idle)
  );

  assign routes = done && kind inside {PathPickData, PathPickReply};
  assign probe_o = '{qp: qp, plane: plane, uplink: uplink};
  assign result_valid_o = done && kind inside {PathQuery, PathDeny, PathAllow};
  assign result_o = '{state: record.state, spare: record.spare, throttle: record.throttle, default: '0};
  assign event_o = '{valid: reports && (failed_o || revives), qp: qp, plane: plane, ev: ev[7:0],
                     spare: ev[8], good: revives, default: '0};

  qp_settings_t settings;
  pool_entry_t pooled;
  qp_options_t qp_options;
  logic control_q, settings_valid, structured, srv6, listed;
  logic [15:0] usid_bits_q;
  logic [31:0] entropy, shifted_uplink_q;
  route_t route_q;

  mrc_route_table #(.Qps(Qps), .Serial(Serial)) u_routes (
    .clk_i, .rst_i, .qp_write_i, .read_i(routes), .qp_i(qp),
    .settings_o(settings), .valid_o(settings_valid)
  );

  mrc_settings_table #(
    .entry_t(qp_options_t), .Depth(Qps), .Enables(option_word(QpOptionsMarksAddr))
  ) u_options (
    .clk_i, .write_i(option_write_i), .read_i(routes), .read_index_i(qp), .entry_o(qp_options)
  );

  if (PoolEvs != 0) begin : gen_pool
    mrc_settings_table #(
      .entry_t(pool_entry_t), .index_t(entry_index_t), .Depth(PoolEvs),
      .Words((32'd1 << (PoolKeyAddr - PoolAddr) / 4) - 1)
    ) u_pool (
      .clk_i, .write_i(pool_write_i), .read_i(routes),
      .read_index_i(uplink << $clog2(Lanes) | entry_index_t'(plane)), .entry_o(pooled)
    );
  end else begin : gen_no_pool
    assign pooled = '0;
  end

  // Some switches hash the flow label and not the ports (RFC 6438). This label adds nothing to
  // entropy_check, so it does not matter whether a peer reflects it.
  function automatic logic [15:0] ecmp_flow_label(plane_t of_plane, uplink_t of_uplink);
    logic [7:0] check = entropy_check(32'({of_plane, of_uplink}));
    return {check[1:0], check[7:2], check};
  endfunction

  assign structured = settings.peer_qp.routing == RoutingStructured;
  assign srv6 = settings.peer_qp.routing inside {RoutingSrv6, RoutingSrv6Srh};
  assign listed = PoolEvs != 0 && settings.peer_qp.listed;
  assign entropy = !settings.peer_qp.untagged
      ? settings.entropy | 32'({plane_q, uplink_q}) |
        (structured ? shifted_uplink_q : srv6 ? '0 : {ecmp_flow_label(plane_q, uplink_q), 16'b0})
      : listed ? pooled.container[0] : settings.entropy;

  always_ff @(posedge clk_i) begin
    if (routes) begin
      {plane_q, ev_q, uplink_q} <= {plane, ev, uplink};
      control_q <= kind == PathPickReply;
      shifted_uplink_q <= 32'(uplink) << options_i.uplink_shift;
      for (int lane = 0; lane < Lanes; lane++) begin
        if (Lanes == 1 || plane == plane_t'(lane)) usid_bits_q <= usid_bits_i[lane];
      end
    end

    route_valid_o <= settings_valid ? Lanes'(8'b1 << plane_q) : '0;
    if (settings_valid) begin : expand
      logic [15:0][15:0] groups;  // The container, then the segment, as they stand on the wire.
      for (int i = 0; i < 4; i++) begin
        {groups[15-2*i], groups[14-2*i]} = listed ? pooled.container[i] : settings.container[i];
        {groups[7-2*i], groups[6-2*i]} = listed ? pooled.segment[i] : settings.segment[i];
        route_q.peer[96-32*i+:32] <= settings.peer_address[i];
      end
      for (int i = 0; i < 16; i++) begin
        groups[15-i] |= (settings.usid_groups.plane[i] ? usid_bits_q : '0) |
                        (settings.usid_groups.uplink[i] ? 16'(uplink_q) : '0);
      end
      {route_q.container, route_q.segment} <= {groups[15:8], Srh ? groups[7:0] : 128'b0};
      route_q.srv6          <= srv6;
      route_q.srh           <= Srh && (listed ? pooled.envelope.srh
                                              : settings.peer_qp.routing == RoutingSrv6Srh);
      route_q.segments_left <= listed ? pooled.envelope.segments_left : settings.peer_qp.segments_left;
      route_q.ipv4          <= Ipv4 && settings.peer_qp.ipv4;
      route_q.trimmable     <= settings.peer_qp.trimmable;
      route_q.own_dscp      <= settings.local_qp.own_dscp;
      route_q.data_dscp     <= qp_options.marks.own_dscp;
      route_q.dscp          <= settings.local_qp.own_dscp ? settings.local_qp.dscp : qp_options.marks.dscp;
      route_q.hop_limit     <= qp_options.marks.hop_limit;
      route_q.swap_pdcids   <= options_i.swap_pdcids;
      route_q.flow_label    <= structured && options_i.swap_entropy ? entropy[15:0] : entropy[31:16];
      route_q.source_port   <= structured && options_i.swap_entropy ? entropy[31:16] : entropy[15:0];
      route_q.pkey          <= control_q && options_i.send_control_pkey ? options_i.control_pkey
                                                                        : settings.terms.pkey;
      route_q.peer_qpn      <= settings.peer_qp.qpn;
      route_q.local_qpn     <= 16'(settings.local_qp.qpn);
      route_q.ev            <= ev_q;
      route_q.entropy_check <= '0;
    end
    if (rst_i) route_valid_o <= '0;
  end

  // The peer reflects what it saw, and IPv4 has no flow label.
  always_comb begin
    route_o = route_q;
    route_o.entropy_check = entropy_check({route_q.ipv4 ? 16'b0 : route_q.flow_label, route_q.source_port});
  end

  assign idle_o = !job_valid && health_idle && !routing_q && !settings_valid && route_valid_o == '0;

  logic unused;
  assign unused = ^{settings, qp_options, options_i, pooled, pool_write_i, record.misses};
endmodule
