`include "mrc_assert.svh"

// Gives each frame its EV as it is about to leave, and turns the EV into the fields that steer it.
//
// An SRv6 address is computed from a template, the plane and the uplink, so no path is stored. The
// source port names the plane and the uplink in every format, which tells us what a reflected
// entropy stands for, and lets a peer answer along the path that has just worked. A listed QP
// instead takes its EV from the pool, at the row that its uplink names. One route a cycle for all
// the lanes together; it follows its request in ten, and one more for each of GroupStage and
// LargeTable.
module mrc_spray_scheduler
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_path_pkg::*;
#(
  parameter int unsigned Lanes   = 8,
  parameter int unsigned Qps     = 1024,
  parameter int unsigned PoolEvs = 2048,
  parameter bit          Ipv4    = 1'b1,
  parameter bit          Srh     = 1'b1,
  parameter bit          Serial  = 1'b0,  // One route in 30 cycles, for far less block RAM.
  parameter bit          GroupStage = 1'b0,  // One more cycle, in which to find an EV's group.
  parameter bit          LargeTable = 1'b0   // And one in which to read it.
) (
  input  logic                clk_i,
  input  logic                rst_i,
  input  settings_write_t     qp_write_i,
  input  settings_write_t     option_write_i,
  input  settings_write_t     pool_write_i,
  input  init_t               init_i,
  input  health_choice_t      health_choice_i,
  input  timestamp_t          time_i,
  input  options_t            options_i,
  input  logic [15:0]         usid_bits_i[Lanes],

  input  route_request_t      request_i[Lanes],
  input  logic [Lanes-1:0]    request_valid_i,
  output logic [Lanes-1:0]    request_ready_o,
  output route_t              route_o,
  output logic [Lanes-1:0]    route_valid_o,

  input  path_job_t          job_i,
  input  logic                job_valid_i,
  output logic                job_ready_o,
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

  typedef struct packed {path_job_t job; logic strict, peeks; uplink_t hint;} offer_t;

  offer_t offers[Lanes+1], offer;
  logic [Lanes:0] eligible, taken;
  logic [$clog2(Lanes+1)-1:0] unused_source;
  logic offer_valid, routing_q;

  // A plane rests while its latest job may still be changing a group. Replies are short, and a
  // flood of trims draws them faster than that allows, so meanwhile one may peek at the group.
  plane_mask_t rested_q;
  logic [$bits(plane_mask_t)-1:0][2:0] wait_q;

  for (genvar lane = 0; lane < Lanes; lane++) begin : gen_offer
    assign offers[lane] = '{
        job: '{kind: request_i[lane].control ? PathPickReply : PathPickData,
                qp: request_i[lane].qp, plane: plane_t'(lane), default: '0},
        strict: request_i[lane].strict, peeks: !Serial && !rested_q[lane],
        hint: request_i[lane].hint
    };
    assign eligible[lane] = request_valid_i[lane] && !init_i.hold && !routing_q &&
                            (rested_q[lane] ||
                             (!Serial && request_i[lane].control && wait_q[lane] > 3'd1));
  end

  assign offers[Lanes] = '{job: job_i, strict: 1'b0, peeks: 1'b0, hint: '0};
  assign eligible[Lanes] = job_valid_i && rested_q[job_i.plane] && !init_i.hold;
  assign job_ready_o = taken[Lanes];
  assign request_ready_o = taken[Lanes-1:0];

  mrc_merge #(.data_t(offer_t), .Inputs(Lanes + 1)) u_merge (
    .clk_i, .rst_i, .in_i(offers), .in_valid_i(eligible), .in_ready_o(taken),
    .out_o(offer), .out_source_o(unused_source), .out_valid_o(offer_valid), .out_ready_i(1'b1)
  );

  // The entry is read beside the merge's register, so that it costs a route no cycle.
  qp_t taken_qp;
  health_entry_t offer_entry, entry;

  always_comb begin
    taken_qp = '0;
    for (int i = 0; i <= Lanes; i++) if (taken[i]) taken_qp |= offers[i].job.qp;
  end

  mrc_table #(.data_t(health_entry_t), .index_t(qp_t), .Depth(Qps), .Forward(1'b0)) u_entries (
    .clk_i, .write_i(summary_o.joins), .write_index_i(summary_o.qp), .write_data_i(summary_o.entry),
    .read_i(eligible != '0), .read_index_i(taken_qp), .data_o(offer_entry)
  );

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < $bits(plane_mask_t); i++) begin
      if (!rested_q[i]) begin
        wait_q[i] <= wait_q[i] - 1'b1;
        rested_q[i] <= wait_q[i] == 3'd1;
      end
      if ((i < Lanes && taken[i%Lanes] && !offers[i%Lanes].peeks) ||
          (taken[Lanes] && job_i.plane == plane_t'(i))) begin
        wait_q[i] <= 3'(Spacing - 1);
        rested_q[i] <= 1'b0;
      end
    end
    if (route_valid_o != '0) routing_q <= 1'b0;
    if (Serial && request_ready_o != '0) routing_q <= 1'b1;
    if (rst_i) begin
      rested_q <= '1;
      routing_q <= 1'b0;
    end
  end

  path_job_e kind;
  qp_t qp;
  plane_t plane, plane_q;
  ev_index_t ev, ev_q;
  uplink_t uplink, uplink_q;
  ev_record_t record;
  logic done, revives, reports, routes, health_idle;

  mrc_path_health #(.Qps(Qps), .ExtraStage(GroupStage), .LargeTable(LargeTable)) u_health (
    .clk_i, .rst_i, .qp_write_i, .init_i, .time_i, .mirror_planes_i(options_i.mirror_planes),
    .choice_i(health_choice_i), .entry_i(offer_entry), .entry_o(entry),
    .job_i(offer.job), .strict_i(offer.strict), .peeks_i(offer.peeks),
    .hint_i(offer.hint), .valid_i(offer_valid),
    .kind_o(kind), .qp_o(qp), .plane_o(plane), .ev_o(ev), .uplink_o(uplink), .record_o(record),
    .valid_o(done), .probes_o(probe_valid_o), .fails_o(failed_o), .revives_o(revives),
    .reports_o(reports), .summary_o, .idle_o(health_idle)
  );

  assign routes = done && kind inside {PathPickData, PathPickReply};
  assign probe_o = '{qp: qp, plane: plane, uplink: uplink};
  assign result_valid_o = done && kind inside {PathQuery, PathDeny, PathAllow};
  assign result_o = '{state: record.state, spare: record.spare, throttle: record.throttle,
                      default: '0};
  assign event_o = '{valid: reports && (failed_o || revives), entry: entry, plane: plane,
                     ev: ev[7:0], spare: ev[8], good: revives, default: '0};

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
      plane_q <= plane;
      ev_q <= ev;
      uplink_q <= uplink;
      control_q <= kind == PathPickReply;
      shifted_uplink_q <= 32'(uplink) << options_i.uplink_shift;
      for (int lane = 0; lane < Lanes; lane++) begin
        if (Lanes == 1 || plane == plane_t'(lane)) usid_bits_q <= usid_bits_i[lane];
      end
    end

    route_valid_o <= settings_valid ? Lanes'(plane_mask_t'(1) << plane_q) : '0;
    if (settings_valid) begin : expand
      logic [15:0][15:0] groups;  // The container, then the segment, as they stand on the wire.
      for (int i = 0; i < 4; i++) begin
        groups[14-2*i+:2] = listed ? pooled.container[i] : settings.container[i];
        groups[6-2*i+:2] = listed ? pooled.segment[i] : settings.segment[i];
        route_q.peer[96-32*i+:32] <= settings.peer_address[i];
      end
      for (int i = 0; i < 16; i++) begin
        groups[15-i] |= (settings.usid_groups.plane[i] ? usid_bits_q : '0) |
                        (settings.usid_groups.uplink[i] ? 16'(uplink_q) : '0);
      end
      route_q.container <= groups[15:8];
      route_q.segment <= Srh ? groups[7:0] : 128'b0;
      route_q.srv6          <= srv6;
      route_q.srh           <= Srh && (listed ? pooled.envelope.srh
                                              : settings.peer_qp.routing == RoutingSrv6Srh);
      route_q.segments_left <= listed ? pooled.envelope.segments_left
                                      : settings.peer_qp.segments_left;
      route_q.ipv4          <= Ipv4 && settings.peer_qp.ipv4;
      route_q.trimmable     <= settings.peer_qp.trimmable;
      route_q.own_dscp      <= settings.local_qp.own_dscp;
      route_q.data_dscp     <= qp_options.marks.own_dscp;
      route_q.dscp          <= settings.local_qp.own_dscp ? settings.local_qp.dscp
                                                          : qp_options.marks.dscp;
      route_q.hop_limit     <= qp_options.marks.hop_limit;
      route_q.swap_pdcids   <= options_i.swap_pdcids;
      route_q.flow_label    <= structured && options_i.swap_entropy ? entropy[15:0]
                                                                    : entropy[31:16];
      route_q.source_port   <= structured && options_i.swap_entropy ? entropy[31:16]
                                                                    : entropy[15:0];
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
    route_o.entropy_check = entropy_check({route_q.ipv4 ? 16'b0 : route_q.flow_label,
                                           route_q.source_port});
  end

  assign idle_o = !offer_valid && health_idle && !routing_q && !settings_valid &&
                  route_valid_o == '0;

  logic unused;
  assign unused = ^{
      settings.health, settings.loss, settings.paths, settings.feedback, settings.stash,
      settings.receive_owner, settings.receive_window, settings.retry, settings.send_owner,
      settings.send_ring_high, settings.send_ring_low, settings.send_queue, settings.congestion,
      settings.send_limits, settings.send_window, qp_options.give_up, options_i.nack_beyond_window,
      options_i.ack_first, options_i.scan_ticks, pooled.owner, pooled.key, pool_write_i,
      record.misses
  };

  `MRC_ASSERT_IF(RoutesOnlyForALane, routes, 32'(plane) < Lanes)
endmodule
