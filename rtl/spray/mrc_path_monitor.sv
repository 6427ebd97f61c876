`include "mrc_assert.svh"

// Turns what the NIC learns of its paths into jobs for the health table: SACKs' verdicts, the
// recovery engine's loss reports and firmware's orders.
//
// One SACK in four eases the throttle of the EV that was used last. So throttles fall as EVs are
// used and rise as they are trimmed, and a slow path settles at the share that it has room for.
//
// Nothing tells a responder that its replies are lost. So unless they mirror the requests, one
// write in 64, and one resend in four, has a random EV of its plane probed.
//
// It takes one item at a time. The first job comes five cycles later, unless an EV must be searched
// for, and further jobs come one in two cycles. SACKs can come faster. Marks are then dropped, but
// a probe's answer that was dropped would count against a good path. So most of the queue is kept
// for those, and no round of probes is sent while they pile up.
module mrc_path_monitor
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_path_pkg::*;
#(
  parameter int unsigned Lanes   = 8,
  parameter int unsigned Qps     = 1024,
  parameter int unsigned PoolEvs = 2048,
  parameter int unsigned Depth   = 512,  // Of the queue of feedback.
  parameter int unsigned TimeUnitLog = 6  // Of a QP's silence, as a power of two ticks.
) (
  input  logic                clk_i,
  input  logic                rst_i,
  input  settings_write_t     qp_write_i,
  input  settings_write_t     pool_write_i,
  input  path_summary_write_t summary_i,
  input  timestamp_t          time_i,
  input  logic                swap_entropy_i,
  input  plane_mask_t         mirror_planes_i,
  input  logic                probe_room_i,

  input  path_feedback_t      feedback_i,
  input  logic                feedback_valid_i,

  input  loss_report_t        loss_report_i,
  input  logic                loss_report_valid_i,
  output logic                loss_report_room_o,  // For two more.

  input  path_operation_t     operation_i,
  input  logic                operation_valid_i,
  output logic                operation_ready_o,

  output path_job_t          job_o,
  output logic                job_valid_o,
  input  logic                job_ready_i,

  output logic                idle_o
);
  // Items in the queue from which only answers enter it, and from which probes wait.
  localparam int unsigned MostMarks = Depth > 16 ? 16 : Depth / 2;
  localparam int unsigned Backlog = MostMarks + MostMarks / 2;

  typedef struct packed {
    qp_t qp; plane_t plane; logic [15:0] high, low; logic [1:0] mark; logic probe, eases, audits;
  } feedback_t;

  logic [14:0] rng_q;  // A fixed stride could lock on to the rotation.
  logic eases, audits, answers, advises;
  feedback_t feedback, new_feedback;
  loss_report_t loss_report;
  logic feedback_valid, loss_report_valid, no_loss_reports, unused_feedback_room;
  logic free, takes_loss_report, takes_feedback, start;
  logic [$clog2(Depth):0] queued;

  assign eases = rng_q[0] && rng_q[7] && !feedback_i.probe;
  // These bits cannot match again as they shift, so audits do not come in runs.
  assign audits = rng_q[1:0] == 2'b01 && (feedback_i.rtx || rng_q[5:2] == '0);
  assign answers = !feedback_i.write && feedback_i.probe;
  assign advises = feedback_i.write ? audits : feedback_i.mark != MarkNone || eases;
  assign new_feedback = '{
      qp: feedback_i.qp,
      plane: feedback_i.plane,
      high: feedback_i.entropy[31:16],
      low: feedback_i.entropy[15:0],
      mark: feedback_i.mark,
      probe: feedback_i.probe,
      eases: eases,
      audits: feedback_i.write
  };

  mrc_fifo #(.data_t(feedback_t), .Depth(Depth)) u_feedback (
    .clk_i, .rst_i,
    .in_i(new_feedback),
    .in_valid_i(feedback_valid_i && (answers || (advises && 32'(queued) < MostMarks))),
    .in_ready_o(unused_feedback_room),
    .out_o(feedback), .out_valid_o(feedback_valid), .out_ready_i(takes_feedback),
    .count_o(queued)
  );

  mrc_credit_fifo #(.data_t(loss_report_t), .Depth(16), .Slack(2)) u_loss_reports (
    .clk_i, .rst_i, .in_i(loss_report_i), .push_i(loss_report_valid_i), .room_o(loss_report_room_o),
    .out_o(loss_report), .out_valid_o(loss_report_valid), .out_ready_i(takes_loss_report),
    .empty_o(no_loss_reports)
  );

  // What is still to be said of the item in hand.
  typedef struct packed {
    logic        echo, marked, trimmed, peer_failed, loss, audit, relax, probe, order;
    plane_mask_t reprobe;
  } todo_t;

  todo_t todo_q;
  logic among_queues_q;
  logic [3:1] cycle_q;
  logic by_tag_q, feedback_first_q, spare_q;
  qp_t qp, qp_q;
  plane_t plane_q;
  logic [11:0] k_q;
  logic [15:0] high_q, low_q;
  logic [31:0] entropy;
  logic searches, search_idle, found;
  logic [1:0] action_q;
  qp_settings_t settings;

  typedef struct packed {plane_mask_t throttled, degraded, healthy;} summary_t;
  summary_t summary, new_summary;

  assign free = cycle_q == '0 && todo_q == '0 && search_idle;
  assign operation_ready_o = free;
  assign takes_loss_report = free && !operation_valid_i && loss_report_valid &&
                             !(feedback_valid && feedback_first_q);
  assign takes_feedback = free && !operation_valid_i && feedback_valid && !takes_loss_report;
  assign start = free && (operation_valid_i || loss_report_valid || feedback_valid);
  assign qp = operation_valid_i ? operation_i.qp : takes_loss_report ? loss_report.qp : feedback.qp;

  mrc_settings_table #(
    .entry_t(qp_settings_t), .Depth(Qps),
    .Words(qp_words(QpsPeerQpAddr, 1) | qp_words(QpsPathsAddr, 1) | qp_words(QpsHealthAddr, 1)),
    .Enables(PoolEvs != 0 ? qp_words(QpsReceiveWindowAddr, 1) : '0)
  ) u_settings (
    .clk_i, .write_i(qp_write_i), .read_i(cycle_q[1]), .read_index_i(qp_q), .entry_o(settings)
  );

  assign new_summary = '{throttled: summary_i.summary.throttled,
                         degraded: summary_i.summary.degraded, healthy: summary_i.summary.healthy};

  health_entry_t entry;

  mrc_table #(.data_t(health_entry_t), .index_t(qp_t), .Depth(Qps), .Forward(1'b0)) u_entries (
    .clk_i, .write_i(summary_i.joins), .write_index_i(summary_i.qp), .write_data_i(summary_i.entry),
    .read_i(start), .read_index_i(qp), .data_o(entry)
  );

  mrc_table #(.data_t(summary_t), .index_t(health_entry_t), .Depth(Qps)) u_summaries (
    .clk_i, .write_i(summary_i.valid), .write_index_i(summary_i.entry),
    .write_data_i(new_summary),
    .read_i(cycle_q[1]), .read_index_i(entry), .data_o(summary)
  );

  // Only a structured EV is swapped before it is sent, and so comes back as it was made.
  assign entropy = swap_entropy_i && settings.peer_qp.routing != RoutingStructured
                       ? {low_q, high_q} : {high_q, low_q};

  // Its low bits name the plane and the uplink, unless a profile owns them. The verdict then waits
  // for a search, and is given for each EV found.
  todo_t verdict_q;
  plane_t found_plane;
  logic [7:0] found_ev;

  if (PoolEvs != 0) begin : gen_finder
    assign searches = cycle_q[2] && by_tag_q && settings.peer_qp.untagged;

    mrc_ev_finder #(.Lanes(Lanes), .PoolEvs(PoolEvs)) u_finder (
      .clk_i, .rst_i, .pool_write_i,
      .start_i(searches), .entropy_i(entropy), .plane_i(plane_q), .paths_i(settings.paths),
      .plane_o(found_plane), .ev_o(found_ev), .valid_o(found), .ready_i(todo_q == '0),
      .idle_o(search_idle)
    );
  end else begin : gen_no_finder
    assign searches = 1'b0;
    assign search_idle = 1'b1;
    assign found = 1'b0;
    assign found_plane = '0;
    assign found_ev = '0;
  end

  path_settings_t paths_q;
  health_settings_t health_q;
  plane_mask_t throttled_q;
  group_t group, probed_group;
  logic ours, replies_rotate, ignores_loss, carries_no_probes;

  mrc_qp_silence #(.Qps(Qps), .UnitLog(TimeUnitLog)) u_silence (
    .clk_i, .time_i, .joins_i(summary_i.joins), .fresh_i(summary_i.valid),
    .joining_qp_i(summary_i.qp), .joined_entry_i(summary_i.entry),
    .cycle_i(cycle_q), .qp_i(qp_q), .entry_i(entry), .probe_ticks_i(health_q.probe_ticks),
    .sack_i(by_tag_q), .loss_i(todo_q.loss),
    .ignores_loss_o(ignores_loss), .carries_no_probes_o(carries_no_probes)
  );

  assign group = group_of(plane_q, k_q[2:0], health_q.group_log);
  assign replies_rotate = !(settings.health.mirror && mirror_planes_i[plane_q] &&
                            summary.healthy[plane_q]) &&
                          (settings.receive_window.planes == '0 ||
                           settings.receive_window.planes[plane_q]);
  assign probed_group = plane_from(todo_q.reprobe, '0);
  assign ours = k_q <= 12'(paths_q.last_ev) && plane_q == plane_of(plane_q, health_q.group_log);

  always_ff @(posedge clk_i) begin
    if (feedback_valid_i) rng_q <= {rng_q[13:0], rng_q[14] ^ rng_q[13]};
    cycle_q <= {cycle_q[2:1], start};

    if (start) begin
      qp_q <= qp;
      by_tag_q <= takes_feedback && !feedback.audits;
      feedback_first_q <= takes_loss_report;
      high_q <= feedback.high;
      low_q <= feedback.low;
      action_q <= operation_i.action;
      todo_q <= '0;
      if (operation_valid_i) begin
        plane_q <= operation_i.plane;
        spare_q <= 1'b0;
        k_q <= 12'(operation_i.ev);
        todo_q.order <= 1'b1;
      end else if (takes_loss_report) begin
        plane_q <= loss_report.plane;
        spare_q <= loss_report.ev[8];
        k_q <= 12'(loss_report.ev[7:0]);
        todo_q.trimmed <= loss_report.trimmed;
        todo_q.loss <= loss_report.suspect;
        among_queues_q <= loss_report.among_queues;
        todo_q.probe <= loss_report.wants_probe;
        todo_q.reprobe <= loss_report.reprobe;
      end else if (feedback.audits) begin
        plane_q <= feedback.plane;
        k_q <= 12'(rng_q[14:7]);
        todo_q.audit <= 1'b1;
      end else begin
        plane_q <= feedback.plane;
        spare_q <= 1'b0;
        todo_q.echo    <= feedback.probe && feedback.mark != MarkBadPath;
        todo_q.marked  <= feedback.mark == MarkCongested;
        todo_q.peer_failed <= feedback.mark == MarkBadPath;
        todo_q.relax   <= feedback.eases;
      end
    end

    // k = (uplink - first_uplink) mod uplinks, and the spares follow the EVs.
    if (cycle_q[2]) begin
      paths_q <= settings.paths;
      health_q <= settings.health;
      throttled_q <= summary.throttled;
      if (by_tag_q) begin
        plane_q <= entropy[$bits(uplink_t)+:$bits(plane_t)];
        k_q <= 12'(uplink_t'(entropy)) - 12'(settings.paths.first_uplink);
      end
      if (todo_q.audit) begin
        for (int i = 0; i < 8; i++) k_q[i] <= k_q[i] && settings.paths.last_ev >> i != '0;
        todo_q.audit <= replies_rotate;
        todo_q.reprobe  <= replies_rotate ? summary.degraded : '0;
      end
      if (!probe_room_i || 32'(queued) >= Backlog) begin
        todo_q.audit <= '0;
        todo_q.reprobe <= '0;
      end
    end
    if (cycle_q[3] && ignores_loss) todo_q.loss <= 1'b0;
    if (cycle_q[3] && carries_no_probes) todo_q.reprobe <= '0;
    if (cycle_q[3] && by_tag_q) begin : unwrap
      logic [11:0] k;
      k = k_q[11] ? k_q + paths_q.uplinks : k_q;
      spare_q <= health_q.spares && k > 12'(paths_q.last_ev);
      k_q <= health_q.spares && k > 12'(paths_q.last_ev) ? k + ~12'(paths_q.last_ev) : k;
    end

    if (searches) begin
      verdict_q <= todo_q;
      todo_q <= '0;
    end
    if (found && todo_q == '0) begin
      todo_q <= verdict_q;
      plane_q <= found_plane;
      k_q <= 12'(found_ev);
    end

    if (job_ready_i) job_valid_o <= 1'b0;
    if (cycle_q == '0 && todo_q != '0 && !job_valid_o) begin
      // An entropy that is none of ours is no verdict on any path.
      job_valid_o <= ours;
      job_o <= '{kind: PathProbeRound, qp: qp_q, plane: plane_q, group: group,
                  member: member_t'(k_q[7:0] >> health_q.group_log), spare: spare_q};
      if (todo_q.order) begin
        todo_q.order <= 1'b0;
        job_valid_o <= 1'b1;
        job_o.kind <= !ours ? PathQuery : action_q == PathActionDeny ? PathDeny
                             : action_q == PathActionAllow ? PathAllow : PathQuery;
      end else if (todo_q.echo) begin
        todo_q.echo <= 1'b0;
        job_o.kind <= PathEcho;
      end else if (todo_q.marked || todo_q.trimmed) begin
        todo_q.marked <= '0;
        todo_q.trimmed <= '0;
        job_o.kind <= todo_q.trimmed ? PathTrimmed : PathMarked;
      end else if (todo_q.peer_failed || todo_q.loss) begin
        todo_q.peer_failed <= '0;
        todo_q.loss <= '0;
        job_o.kind <= !todo_q.loss ? PathPeerFailed : among_queues_q ? PathLate : PathLoss;
      end else if (todo_q.audit) begin
        todo_q.audit <= 1'b0;
        job_o.kind <= PathAudit;
      end else if (todo_q.relax) begin
        todo_q.relax <= 1'b0;
        job_o.kind <= PathRelax;
        job_valid_o <= ours && throttled_q[group];
      end else if (todo_q.probe) begin
        todo_q.probe <= 1'b0;
        job_o.kind <= PathPickProbe;
        job_o.group <= plane_q;
        job_valid_o <= 1'b1;
      end else begin
        todo_q.reprobe[probed_group] <= 1'b0;
        job_o.group <= probed_group;
        job_o.plane <= plane_of(probed_group, health_q.group_log);
        job_valid_o <= 1'b1;
      end
    end
    if (rst_i) begin
      rng_q <= 15'd1;
      cycle_q <= '0;
      todo_q <= '0;
      job_valid_o <= 1'b0;
      feedback_first_q <= 1'b0;
    end
  end

  assign idle_o = free && queued == '0 && no_loss_reports && !job_valid_o;

  logic unused;
  assign unused = ^{
      settings.loss, settings.segment, settings.container, settings.peer_address,
      settings.usid_groups, settings.entropy, settings.terms, settings.local_qp, settings.feedback,
      settings.stash, settings.receive_owner, settings.retry, settings.send_owner,
      settings.send_ring_high, settings.send_ring_low, settings.send_queue, settings.congestion,
      settings.send_limits, settings.send_window, entropy, pool_write_i, operation_i.reserved23,
      paths_q.reserved31, paths_q.first_uplink, health_q.events, health_q.blame, health_q.mirror,
      health_q.min_active, health_q.step
  };

  `MRC_ASSERT(OneItemAtATime, (cycle_q & (cycle_q - 1'b1)) == '0)
endmodule
