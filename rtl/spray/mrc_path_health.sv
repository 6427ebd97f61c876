`include "mrc_assert.svh"

// Keeps every EV's health, and picks the EV for each frame.
//
// The QPs of an entry together walk each group in exact rotation, passing over EVs that are not
// good. A throttled EV sits out some rounds in sixteen, evenly spaced, so a slow path can carry
// just the share that it has room for. One job a cycle; those of one entry and plane must be six
// cycles apart, unless the later only peeks. A job's result follows in seven cycles, and one more
// for each of ExtraStage and LargeTable, and its summary two later.
module mrc_path_health
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_path_pkg::*;
#(
  parameter int unsigned Qps        = 1024,
  parameter bit          ExtraStage = 1'b0,  // One more cycle, in which to find the group.
  parameter bit          LargeTable = 1'b0   // And one in which to read it.
) (
  input  logic                clk_i,
  input  logic                rst_i,
  input  settings_write_t     qp_write_i,
  input  init_t               init_i,
  input  health_choice_t      choice_i,  // For init_i.receive.
  input  timestamp_t          time_i,
  input  plane_mask_t         mirror_planes_i,

  // For a pick, `job_i` has only the kind, QP and plane, and the hint is the route request's.
  input  path_job_t          job_i,
  input  health_entry_t       entry_i,  // The QP's.
  input  logic                strict_i,
  // A reply's pick that leaves the rotation where it is. It may come up to four cycles after a job.
  input  logic                peeks_i,
  input  uplink_t             hint_i,
  input  logic                valid_i,

  // Seven cycles later.
  output path_job_e           kind_o,
  output qp_t                 qp_o,
  output health_entry_t       entry_o,
  output plane_t              plane_o,
  output ev_index_t           ev_o,
  output uplink_t             uplink_o,
  output ev_record_t          record_o,  // As it was.
  output logic                valid_o,
  output logic                probes_o,
  output logic                fails_o,
  output logic                revives_o,
  output logic                reports_o,  // The QP asks for events.

  output path_summary_write_t summary_o,
  output logic                idle_o
);
  // QPs that take turns could each keep to a few EVs, so a rotation that they share gives one EV
  // twice in every so many picks. It moves on by a prime above 32 in between, and so the extra
  // picks go round the EVs too.
  localparam logic [5:0] StepsBetweenSlips = 6'd37;

  typedef struct packed {ev_record_t [31:0] evs; group_record_t group;} word_t;
  typedef struct packed {health_entry_t entry; group_t group;} group_index_t;
  typedef struct packed {plane_mask_t groups, healthy_planes;} usable_t;

  typedef struct packed {
    path_job_t       job;
    health_entry_t    entry;
    logic             strict;
    logic             peeks;
    uplink_t          hint;
    path_settings_t   paths;
    health_settings_t health;
  } stage_t;

  stage_t s2, grouped, reading, s3_q, s4_q, s5_q, s6_q, s7_q;
  logic [7:2] valid_q;
  logic grouped_valid, reading_valid;
  word_t word, word4_q, word5_q, word6_q, word7_q, written;

  // ---- Stages 1 and 2: find the group ----

  qp_settings_t settings;
  path_job_t job_q;
  health_entry_t entry_q;
  logic strict_q, peeks_q;
  uplink_t hint_q;
  members_t present_q, avoided_q;
  usable_t usable_paths, new_usable_paths;
  logic [6:0] rng_q;

  mrc_settings_table #(
    .entry_t(qp_settings_t), .Depth(Qps),
    .Words(qp_words(QpsPathsAddr, 1) | qp_words(QpsHealthAddr, 1))
  ) u_settings (
    .clk_i, .write_i(qp_write_i), .read_i(valid_i), .read_index_i(job_i.qp), .entry_o(settings)
  );

  assign new_usable_paths = '{groups: summary_o.summary.usable,
                              healthy_planes: summary_o.summary.healthy};

  mrc_table #(.data_t(usable_t), .index_t(health_entry_t), .Depth(Qps)) u_usable (
    .clk_i, .write_i(summary_o.valid), .write_index_i(summary_o.entry),
    .write_data_i(new_usable_paths),
    .read_i(valid_i), .read_index_i(entry_i), .data_o(usable_paths)
  );

  // Tells the QPs of an entry apart. It is 0 for the QP that the entry is numbered after.
  function automatic qp_t sender_of(qp_t qp, health_entry_t entry);
    return (qp ^ entry) & qp_t'(Qps - 1);
  endfunction

  // A new packet's hint is its PSN, whose bits above the plane's walk the plane's groups, in an
  // order of the QP's own. A resend goes on to the group after its last. Anything else takes any,
  // as does a packet whose own is not usable.
  always_comb begin
    group_t in_turn, from;
    logic is_data;
    is_data = job_q.kind == PathPickData;
    in_turn = job_q.plane | ((hint_q[2:0] ^ group_t'(sender_of(job_q.qp, entry_q))) &
                             ~(3'd7 >> settings.health.group_log));
    from = group_of(3'd7 >> settings.health.group_log, hint_q[2:0], settings.health.group_log) +
           1'b1;
    if (!(is_data && strict_q)) from = rng_q[2:0];
    s2 = '{job: job_q, entry: entry_q, strict: strict_q, peeks: peeks_q, hint: hint_q,
           paths: settings.paths, health: settings.health};
    s2.health.mirror = settings.health.mirror && mirror_planes_i[job_q.plane] &&
                       usable_paths.healthy_planes[job_q.plane];
    if (is_data && !strict_q && usable_paths.groups[in_turn]) begin
      s2.job.group = in_turn;
    end else if (job_q.kind inside {PathPickData, PathPickReply, PathPickProbe}) begin
      s2.job.group = plane_from(usable_paths.groups &
                                 groups_of(job_q.plane, settings.health.group_log), from);
    end
  end

  if (ExtraStage) begin : gen_register
    always_ff @(posedge clk_i) begin
      grouped_valid <= valid_q[2] && !rst_i;
      if (valid_q[2]) grouped <= s2;
    end
  end else begin : gen_direct
    assign grouped_valid = valid_q[2];
    assign grouped = s2;
  end

  group_index_t read_index, write_index;
  logic joins, clears, write;

  assign joins = init_i.receive && choice_i.joins;
  assign clears = joins && choice_i.fresh;
  assign read_index = '{entry: grouped.entry, group: grouped.job.group};
  assign write_index = '{entry: init_i.receive ? choice_i.entry : s7_q.entry,
                         group: init_i.receive ? group_t'(init_i.step) : s7_q.job.group};
  // A reply that names its uplink changes nothing. Its route may be one that firmware has borrowed
  // from an unconnected QP, which has no entry.
  assign write = clears ||
                 (valid_q[7] && !s7_q.peeks && !(s7_q.job.kind == PathPickReply && s7_q.strict));

  if (LargeTable) begin : gen_large
    // A plane's next job reads its group in the very cycle in which this one writes it.
    mrc_large_table #(
      .data_t(word_t), .index_t(group_index_t), .Depth(8 * Qps), .Latency(2), .Forward(1'b1)
    ) u_groups (
      .clk_i, .write_i(write), .write_index_i(write_index), .write_data_i(written),
      .read_i(grouped_valid), .read_index_i(read_index), .data_o(word)
    );

    always_ff @(posedge clk_i) begin
      reading_valid <= grouped_valid && !rst_i;
      if (grouped_valid) reading <= grouped;
    end
  end else begin : gen_small
    mrc_table #(
      .data_t(word_t), .index_t(group_index_t), .Depth(8 * Qps), .Forward(1'b0)
    ) u_groups (
      .clk_i, .write_i(write), .write_index_i(write_index), .write_data_i(written),
      .read_i(grouped_valid), .read_index_i(read_index), .data_o(word)
    );

    assign reading_valid = grouped_valid;
    assign reading = grouped;
  end

  // ---- Stages 3 to 5: choose the EV ----

  members_t good_q, allowed_q, degraded_q, this_round_q, next_round_q, later_q, chosen_q;
  logic any_good_q, any_hope_q, probes_due_q, probes_early_q, skips_round_q, wraps5_q, wraps6_q;
  logic mirrors5_q, mirrors6_q, mirrors_q, found_q, acts_q, may_demote6_q, may_demote_q;
  logic [3:0][3:0] good_in_byte_q;
  member_t member_q;

  // ---- Stages 6 and 7: change its record ----

  ev_record_t record_q, next_record;
  group_record_t next_group;
  logic [7:0] k_q;
  logic [11:0] uplink_q, spare_uplink_q, uplink;
  logic probes, fails, revives, summary_idle;
  members_t select_q, later5_q, later6_q, passed_q;
  logic forgets_q, counted_q;

  mrc_ev_rules u_rules (
    .kind_i(acts_q ? s7_q.job.kind : PathQuery), .spare_i(s7_q.job.spare),
    .settings_i(s7_q.health),
    .may_demote_i(may_demote_q), .few_i(s7_q.paths.last_ev[7:1] == '0),
    .ev_i(record_q), .group_i(word7_q.group), .ev_o(next_record), .group_o(next_group),
    .probes_o(probes), .fails_o(fails), .revives_o(revives)
  );

  always_comb begin
    written.group = next_group;
    for (int i = 0; i < $bits(members_t); i++) begin
      written.evs[i] = select_q[i] ? next_record : word7_q.evs[i];
      if (passed_q[i]) written.evs[i].misses[0] = 1'b0;
      if (passed_q[i] && forgets_q) written.evs[i].misses[1] = 1'b0;
    end
    if (init_i.receive) begin
      written = '0;
      // A resend moves on by one plane. Were the planes in step, it would meet the same spine
      // again.
      written.group.last_data = member_t'(init_i.step[1:0]);
    end
  end

  assign uplink = record_q.spare ? spare_uplink_q : uplink_q;

  always_ff @(posedge clk_i) begin
    valid_q <= {valid_q[6:3], reading_valid, valid_i};
    if (valid_i) begin
      job_q <= job_i;
      entry_q <= entry_i;
      strict_q <= strict_i;
      peeks_q <= peeks_i;
      hint_q <= hint_i;
    end

    if (reading_valid) begin
      s3_q <= reading;
      for (int i = 0; i < 3; i++) rng_q[i] <= rng_q[i+4] ^ rng_q[i+3];
      rng_q[6:3] <= rng_q[3:0];
      present_q <= ~(bits_from(member_t'(reading.paths.last_ev >> reading.health.group_log)) << 1);
      avoided_q <= members_t'(reading.job.kind == PathPickData && reading.strict)
                       << member_t'(reading.hint[7:0] >> reading.health.group_log);
    end

    if (valid_q[3]) begin : classify
      members_t good, suspect, denied;
      logic [3:0] round, next_round;
      // Counting with the bits reversed spaces the rounds that an EV sits out.
      round = {<<{word.group.round}};
      next_round = {<<{4'(word.group.round + 1'b1)}};
      for (int i = 0; i < $bits(members_t); i++) begin
        good[i] = word.evs[i].state == EvStateGood;
        suspect[i] = word.evs[i].state == EvStateSuspect;
        denied[i] = word.evs[i].state == EvStateDenied;
        this_round_q[i] <= word.evs[i].throttle <= round && !word.evs[i].misses[0];
        next_round_q[i] <= word.evs[i].throttle <= next_round && !word.evs[i].misses[0];
      end
      s4_q <= s3_q;
      word4_q <= word;
      good_q        <= good & present_q & ~avoided_q;
      any_good_q    <= (good & present_q & ~avoided_q) != '0;
      any_hope_q    <= ((good | suspect) & present_q) != '0;
      allowed_q     <= ~denied & present_q;
      degraded_q    <= ~good & ~denied;
      probes_due_q  <= word.group.probing ||
                       time_i - word.group.probed_at >= s3_q.health.probe_ticks;
      unique case (s3_q.job.kind)
        PathPickReply, PathPickProbe: later_q <= bits_from(word.group.last_reply) << 1;
        PathProbeRound: later_q <= word.group.probing ? bits_from(word.group.last_probed) << 1 : '1;
        default: later_q <= bits_from(word.group.last_data) << 1;
      endcase
    end

    if (valid_q[4]) begin : narrow
      members_t fallback, usable, now, next;
      // A suspect EV, or the one that a resend would avoid, is better than one that is assumed bad.
      for (int i = 0; i < $bits(members_t); i++) begin
        fallback[i] = allowed_q[i] && !(any_hope_q && word4_q.evs[i].state == EvStateAssumedBad);
      end
      usable = s4_q.job.kind == PathProbeRound ? degraded_q : any_good_q ? good_q : fallback;
      now = usable & later_q & (s4_q.job.kind == PathPickData && any_good_q ? this_round_q : '1);
      next = usable & next_round_q;
      s5_q <= s4_q;
      word5_q <= word4_q;
      later5_q <= later_q;
      wraps5_q <= now == '0;
      if (now != '0 || s4_q.job.kind == PathProbeRound) chosen_q <= now;
      else if (next != '0 && any_good_q) chosen_q <= next;
      else chosen_q <= (usable & later_q) != '0 ? usable & later_q : usable;
      mirrors5_q <= s4_q.job.kind == PathPickReply &&
                    (s4_q.strict || (s4_q.health.mirror && 12'(s4_q.hint) < s4_q.paths.uplinks));
      for (int i = 0; i < 4; i++) good_in_byte_q[i] <= 4'($countones(good_q[8*i+:8]));
      probes_early_q <= !probes_due_q;
      skips_round_q <= !word4_q.group.probing && word4_q.group.unanswered[6] &&
                       word4_q.group.probe_round != '0;
    end

    if (valid_q[5]) begin
      s6_q <= s5_q;
      word6_q <= word5_q;
      wraps6_q <= wraps5_q;
      mirrors6_q <= mirrors5_q;
      later6_q <= later5_q;
      counted_q <= word5_q.group.data_picks == StepsBetweenSlips;
      found_q <= !(s5_q.job.kind == PathProbeRound &&
                   (wraps5_q || probes_early_q || skips_round_q));
      unique case (s5_q.job.kind)
        PathPickData, PathPickReply, PathPickProbe, PathProbeRound:
          member_q <= member_t'(lowest_set_bit(chosen_q));
        PathRelax: member_q <= word5_q.group.last_data;
        default: member_q <= s5_q.job.member;
      endcase
      if (s5_q.job.kind == PathProbeRound && !probes_early_q) begin
        word6_q.group.probing <= !wraps5_q && !skips_round_q;
        if (!word5_q.group.probing) begin
          word6_q.group.probed_at   <= time_i;
          word6_q.group.probe_round <= word5_q.group.probe_round + 1'b1;
          word6_q.group.unanswered  <= word5_q.group.unanswered + 7'(!word5_q.group.unanswered[6]);
        end
      end
      may_demote6_q <= 6'(good_in_byte_q[0]) + 6'(good_in_byte_q[1]) + 6'(good_in_byte_q[2]) +
                       6'(good_in_byte_q[3]) > s5_q.health.min_active;
    end

    if (valid_q[6]) begin : extract
      logic [7:0] k;
      members_t reached, passed;
      // The EVs that a pick comes to or passes over have had their turn, and leave SKIP.
      reached = ~(bits_from(member_q) << 1);
      passed = wraps6_q ? later6_q | reached : later6_q & reached;
      for (int i = 0; i < $bits(members_t); i++) begin
        passed_q[i] <= s6_q.job.kind == PathPickData && passed[i] &&
                       word6_q.evs[i].state == EvStateGood;
      end
      k = (8'(member_q) << s6_q.health.group_log) |
          8'(3'(s6_q.job.group >> (2'd3 - s6_q.health.group_log)));
      s7_q <= s6_q;
      word7_q <= word6_q;
      mirrors_q <= mirrors6_q;
      acts_q <= found_q;
      may_demote_q <= may_demote6_q;
      record_q <= word6_q.evs[member_q];
      select_q <= members_t'(1) << member_q;
      k_q <= k;
      forgets_q <= word6_q.group.round[2:0] == '0;
      uplink_q <= 12'(s6_q.paths.first_uplink) + 12'(k);
      spare_uplink_q <= 12'(s6_q.paths.first_uplink) + 12'(s6_q.paths.last_ev) + 12'(k) + 1'b1;

      if (s6_q.job.kind == PathPickData) begin
        word7_q.group.data_picks <= counted_q ? '0 : word6_q.group.data_picks + 1'b1;
        word7_q.group.last_sender <= sender_of(s6_q.job.qp, s6_q.entry);
        word7_q.group.mixed <= (word6_q.group.mixed && !counted_q) ||
                               sender_of(s6_q.job.qp, s6_q.entry) !=
                                   (word6_q.group.last_sender & qp_t'(Qps - 1));
      end
      if (s6_q.job.kind == PathPickData && !(counted_q && word6_q.group.mixed)) begin
        word7_q.group.last_data <= member_q;
        if (wraps6_q) word7_q.group.round <= word6_q.group.round + 1'b1;
        if (wraps6_q && word6_q.group.clean_rounds != '1) begin
          word7_q.group.clean_rounds <= word6_q.group.clean_rounds + 1'b1;
        end
      end
      // In exact rotation, SACKs and ACKs that alternate would each keep to half of the EVs.
      if (s6_q.job.kind inside {PathPickReply, PathPickProbe} && rng_q[6:5] != '0) begin
        word7_q.group.last_reply <= member_q;
      end
      if (s6_q.job.kind == PathProbeRound && found_q) word7_q.group.last_probed <= member_q;
    end

    valid_o <= valid_q[7];
    probes_o <= valid_q[7] ? probes : '0;
    fails_o <= valid_q[7] ? fails : '0;
    revives_o <= valid_q[7] ? revives : '0;
    if (valid_q[7]) begin
      kind_o <= s7_q.job.kind;
      qp_o <= s7_q.job.qp;
      entry_o <= s7_q.entry;
      plane_o <= s7_q.job.plane;
      ev_o <= {record_q.spare, k_q};
      record_o <= record_q;
      reports_o <= s7_q.health.events;
      uplink_o <= mirrors_q ? s7_q.hint
                            : uplink_t'(uplink >= s7_q.paths.uplinks ? uplink - s7_q.paths.uplinks
                                                                     : uplink);
    end
    if (rst_i) begin
      valid_q <= '0;
      valid_o <= '0;
      probes_o <= '0;
      fails_o <= '0;
      revives_o <= '0;
      rng_q <= 7'd1;
    end
  end

  mrc_path_summary #(.Qps(Qps)) u_summary (
    .clk_i, .rst_i, .joins_i(joins), .clears_i(clears), .joining_qp_i(init_i.index),
    .joined_entry_i(choice_i.entry),
    .valid_i(valid_q[7] && !(s7_q.job.kind inside {PathPickData, PathPickReply})),
    .entry_i(s7_q.entry), .group_i(s7_q.job.group), .group_log_i(s7_q.health.group_log),
    .last_member_i(member_t'(s7_q.paths.last_ev >> s7_q.health.group_log)), .evs_i(written.evs),
    .summary_o, .idle_o(summary_idle)
  );

  assign idle_o = valid_q == '0 && !grouped_valid && !reading_valid && !valid_o && summary_idle;

  logic unused;
  assign unused = ^{
      settings.loss, settings.segment, settings.container, settings.peer_address,
      settings.usid_groups, settings.entropy, settings.terms, settings.peer_qp, settings.local_qp,
      settings.feedback, settings.stash, settings.receive_owner, settings.receive_window,
      settings.retry, settings.send_owner, settings.send_ring_high, settings.send_ring_low,
      settings.send_queue, settings.congestion, settings.send_limits, settings.send_window,
      choice_i.reserved10, choice_i.reserved18, init_i.hold, init_i.send, init_i.cq, init_i.step,
      init_i.send_psn, init_i.send_numbers, init_i.receive_psn, init_i.receive_numbers,
      init_i.receive_window
  };

  `define MRC_CHANGES_ITS_PLANE(valid, stage) \
      (valid && !stage.peeks && stage.entry == grouped.entry && \
       stage.job.plane == grouped.job.plane)

  `MRC_ASSERT_IF(JobsOfAPlaneAreSixCyclesApart, grouped_valid && !grouped.peeks,
      !`MRC_CHANGES_ITS_PLANE(LargeTable && reading_valid, reading) &&
      !`MRC_CHANGES_ITS_PLANE(valid_q[3], s3_q) && !`MRC_CHANGES_ITS_PLANE(valid_q[4], s4_q) &&
      !`MRC_CHANGES_ITS_PLANE(valid_q[5], s5_q) && !`MRC_CHANGES_ITS_PLANE(valid_q[6], s6_q) &&
      !`MRC_CHANGES_ITS_PLANE(!LargeTable && valid_q[7], s7_q))
  `MRC_ASSERT_IF(PeekMeetsNoWrite, grouped_valid && grouped.peeks,
                 grouped.job.kind == PathPickReply &&
                 !`MRC_CHANGES_ITS_PLANE(!LargeTable && valid_q[7], s7_q))

  `undef MRC_CHANGES_ITS_PLANE

  `MRC_ASSERT_IF(InitFindsItEmpty, init_i.receive, !valid_q[7])
  // The summary is not told of picks.
  `MRC_ASSERT_IF(PickChangesNoState,
                 valid_q[7] && s7_q.job.kind inside {PathPickData, PathPickReply},
                 next_record.state == record_q.state && next_record.throttle == record_q.throttle)
  `MRC_ASSERT_IF(OnlyFirmwareLiftsADenial, valid_q[7] && record_q.state == EvStateDenied,
                 next_record.state == EvStateDenied || s7_q.job.kind == PathAllow)
  `MRC_ASSERT_IF(NeverFailsAndRevives, valid_q[7], !(fails && revives))
endmodule
