// Gives each frame its EV as it is about to leave, and turns the EV into the fields that steer it.
//
// Every QP walks each plane's EVs in exact rotation, once for its data and once for its replies. An
// SRv6 address is computed from a template, the plane and the uplink, so no path is stored.
// One route a cycle for all the lanes together; it follows its request in five.
module mrc_spray_scheduler
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*;
#(
  parameter int unsigned Lanes = 8,
  parameter int unsigned Qps   = 1024
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  settings_write_t  qp_write_i,
  input  init_t            init_i,
  input  logic             swap_entropy_i,
  input  logic [4:0]       uplink_shift_i,
  input  logic [15:0]      usid_bits_i[Lanes],

  input  route_request_t   request_i[Lanes],
  input  logic [Lanes-1:0] request_valid_i,
  output logic [Lanes-1:0] request_ready_o,

  output route_t           route_o,
  output logic [Lanes-1:0] route_valid_o,

  output logic             idle_o
);
  localparam int unsigned LaneWidth = Lanes > 1 ? $clog2(Lanes) : 1;

  typedef logic [LaneWidth-1:0] lane_t;
  typedef logic [$bits(qp_t)+LaneWidth-1:0] rotation_index_t;
  typedef struct packed {ev_index_t data, control;} rotation_t;
  typedef struct packed {route_request_t request; lane_t lane;} step_t;

  step_t s1, s2_q, s3_q, s4_q;
  logic valid1;
  logic [4:2] valid_q;
  logic [Lanes-1:0] eligible;

  // A rotation is written back two cycles after it is read.
  for (genvar lane = 0; lane < Lanes; lane++) begin : gen_eligible
    assign eligible[lane] = request_valid_i[lane] && !init_i.hold &&
        !(valid1 && s1.lane == lane_t'(lane) && s1.request.qp == request_i[lane].qp) &&
        !(valid_q[2] && s2_q.lane == lane_t'(lane) && s2_q.request.qp == request_i[lane].qp);
  end

  mrc_merge #(.data_t(route_request_t), .Inputs(Lanes)) u_merge (
    .clk_i, .rst_i, .in_i(request_i), .in_valid_i(eligible), .in_ready_o(request_ready_o),
    .out_o(s1.request), .out_source_o(s1.lane), .out_valid_o(valid1), .out_ready_i(1'b1)
  );

  // ---- Stages 1 to 3: the next EV ----

  qp_settings_t path_settings, settings;
  rotation_t rotation, rotation_q, turned;
  path_settings_t paths_q;
  ev_index_t due, ev_q, ev4_q;
  logic [11:0] uplink_sum;
  logic [10:0] uplink_q;
  logic [15:0] usid_bits_q;

  function automatic ev_index_t following(ev_index_t ev, ev_index_t last);
    return ev >= last ? '0 : ev + 1'b1;
  endfunction

  mrc_settings_table #(.entry_t(qp_settings_t), .Depth(Qps), .Words(qp_words(QpsPathsAddr, 1))) u_paths (
    .clk_i, .write_i(qp_write_i), .read_i(valid1), .read_index_i(s1.request.qp), .entry_o(path_settings)
  );

  mrc_table #(
    .data_t(rotation_t), .index_t(rotation_index_t), .Depth(Qps << LaneWidth), .Forward(1'b0)
  ) u_rotations (
    .clk_i, .write_i(init_i.receive || valid_q[3]),
    .write_index_i(init_i.receive ? {init_i.index, lane_t'(init_i.step)} : {s3_q.request.qp, s3_q.lane}),
    .write_data_i(init_i.receive ? '0 : turned),
    .read_i(valid1), .read_index_i({s1.request.qp, s1.lane}), .data_o(rotation)
  );

  assign due = s2_q.request.control ? rotation.control : rotation.data;
  assign uplink_sum = 12'(paths_q.first_uplink) + 12'(ev_q);

  always_comb begin
    turned = rotation_q;
    if (s3_q.request.control) turned.control = following(ev_q, paths_q.last_ev);
    else turned.data = following(ev_q, paths_q.last_ev);
  end

  // ---- Stage 4: its fields ----

  mrc_settings_table #(
    .entry_t(qp_settings_t), .Depth(Qps),
    .Words(qp_words(QpsLocalQpAddr, 3) | qp_words(QpsEntropyAddr, 14))
  ) u_routes (
    .clk_i, .write_i(qp_write_i), .read_i(valid_q[3]), .read_index_i(s3_q.request.qp), .entry_o(settings)
  );

  function automatic ip_t joined(logic [3:0][31:0] words);
    return {words[0], words[1], words[2], words[3]};
  endfunction

  function automatic ip_t with_path(ip_t blank, logic [7:0] plane_groups, logic [7:0] uplink_groups,
                                    logic [15:0] plane, logic [10:0] uplink);
    ip_t address = blank;
    for (int group = 0; group < 8; group++) begin
      address[112-16*group+:16] |= (plane_groups[group] ? plane : '0) |
                                   (uplink_groups[group] ? 16'(uplink) : '0);
    end
    return address;
  endfunction

  logic structured;
  logic [31:0] entropy;

  assign structured = settings.peer_qp.routing == RoutingStructured;
  assign entropy = settings.entropy ^ 32'({plane_t'(s4_q.lane), ev4_q}) ^
                   (structured ? 32'(uplink_q) << uplink_shift_i : '0);

  route_t route_q;

  always_ff @(posedge clk_i) begin
    valid_q <= {valid_q[3:2], valid1};
    if (valid1) s2_q <= s1;

    if (valid_q[2]) begin
      {s3_q, rotation_q, paths_q} <= {s2_q, rotation, path_settings.paths};
      ev_q <= s2_q.request.avoid && due == s2_q.request.avoid_ev
                  ? following(due, path_settings.paths.last_ev) : due;
    end

    if (valid_q[3]) begin
      {s4_q, ev4_q} <= {s3_q, ev_q};
      uplink_q <= 11'(uplink_sum >= paths_q.uplinks ? uplink_sum - paths_q.uplinks : uplink_sum);
      usid_bits_q <= usid_bits_i[Lanes > 1 ? s3_q.lane : '0];
    end

    route_valid_o <= Lanes'(valid_q[4]) << s4_q.lane;
    if (valid_q[4]) begin
      route_q <= '{
          srv6: settings.peer_qp.routing inside {RoutingSrv6, RoutingSrv6Srh},
          srh: settings.peer_qp.routing == RoutingSrv6Srh,
          segments_left: settings.peer_qp.segments_left, ipv4: settings.peer_qp.ipv4,
          trimmable: settings.peer_qp.trimmable,
          container: with_path(joined(settings.container), settings.usid_groups.plane[7:0],
                               settings.usid_groups.uplink[7:0], usid_bits_q, uplink_q),
          segment: with_path(joined(settings.segment), settings.usid_groups.plane[15:8],
                             settings.usid_groups.uplink[15:8], usid_bits_q, uplink_q),
          peer: joined(settings.peer_address),
          flow_label: structured && swap_entropy_i ? entropy[15:0] : entropy[31:16],
          source_port: structured && swap_entropy_i ? entropy[31:16] : entropy[15:0],
          pkey: settings.partition.pkey, peer_qpn: settings.peer_qp.qpn,
          local_qpn: 16'(settings.local_qp.qpn), ev: ev4_q, entropy_check: '0
      };
    end
    if (rst_i) {valid_q, route_valid_o} <= '0;
  end

  // The peer reflects what it saw, and IPv4 has no flow label.
  always_comb begin
    route_o = route_q;
    route_o.entropy_check = entropy_check({route_q.ipv4 ? 16'b0 : route_q.flow_label, route_q.source_port});
  end

  assign idle_o = !valid1 && valid_q == '0 && route_valid_o == '0;

  logic unused;
  assign unused = ^{path_settings, settings, init_i, paths_q, s4_q};
endmodule
