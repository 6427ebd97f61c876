// Keeps every EV's health, and picks the EV for each frame.
//
// A QP walks each group in exact rotation, passing over EVs that are not good. A throttled EV sits
// out some rounds in sixteen, evenly spaced, so a slow path can carry just the share that it has room
// for. One job a cycle; those of one QP and plane must be six cycles apart.
module mrc_path_health
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_path_pkg::*;
#(
  parameter int unsigned Qps       = 1024,
  parameter bit          ExtraStage = 1'b0  // One more cycle, in which to find the group.
) (
  input  logic                clk_i,
  input  logic                rst_i,
  input  settings_write_t     qp_write_i,
  input  init_t               init_i,
  input  timestamp_t          time_i,
  input  plane_mask_t         mirror_planes_i,

  // For a pick, `news_i` has only the kind, QP and plane, and the hint is the route request's.
  input  path_news_t          news_i,
  input  logic                strict_i,
  input  uplink_t             hint_i,
  input  logic                valid_i,

  // Seven cycles later.
  output path_job_e           kind_o,
  output qp_t                 qp_o,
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
  typedef struct packed {ev_record_t [31:0] evs; group_record_t group;} word_t;
  typedef logic [$bits(qp_t)+$bits(group_t)-1:0] group_index_t;

  typedef struct packed {
    path_news_t       news;
    logic             strict;
    uplink_t          hint;
    path_settings_t   paths;
    health_settings_t health;
  } job_t;

  job_t s2, grouped, s3_q, s4_q, s5_q, s6_q, s7_q;
  logic [7:2] valid_q;
  logic grouped_valid;
  word_t word, word4_q, word5_q, word6_q, word7_q, written;

  // ---- Stages 1 and 2: find the group ----

  qp_settings_t settings;
  path_news_t news_q;
  logic strict_q;
  uplink_t hint_q;
  members_t present_q, avoided_q;
  plane_mask_t usable_groups, sound_planes;
  logic [6:0] rng_q;

  mrc_settings_table #(
    .entry_t(qp_settings_t), .Depth(Qps),
    .Words(qp_words(QpsPathsAddr, 1) | qp_words(QpsHealthAddr, 1))
  ) u_settings (
    .clk_i, .write_i(qp_write_i), .read_i(valid_i), .read_index_i(news_i.qp), .entry_o(settings)
  );

  mrc_table #(.data_t(logic [15:0]), .Depth(Qps)) u_usable (
    .clk_i, .write_i(summary_o.valid), .write_index_i(summary_o.qp),
    .write_data_i({summary_o.summary.usable, summary_o.summary.sound}),
    .read_i(valid_i), .read_index_i(news_i.qp), .data_o({usable_groups, sound_planes})
  );

  // A new packet's hint is its PSN, whose bits above the plane's walk the plane's groups. A resend goes
  // on to the group after its last. Anything else takes any, as does a packet whose own is not usable.
  always_comb begin
    group_t in_turn, from;
    logic is_data;
    is_data = news_q.kind == PathPickData;
    in_turn = news_q.plane | (hint_q[2:0] & ~(3'd7 >> settings.health.group_log));
    from = group_of(3'd7 >> settings.health.group_log, hint_q[2:0], settings.health.group_log) + 1'b1;
    if (!(is_data && strict_q)) from = rng_q[2:0];
    s2 = '{news: news_q, strict: strict_q, hint: hint_q, paths: settings.paths, health: settings.health};
    s2.health.mirror = settings.health.mirror && mirror_planes_i[news_q.plane] && sound_planes[news_q.plane];
    if (is_data && !strict_q && usable_groups[in_turn]) begin
      s2.news.group = in_turn;
    end else if (news_q.kind inside {PathPickData, PathPickReply, PathPickProbe}) begin
      s2.news.group = plane_from(usable_groups & groups_of(news_q.plane, settings.health.group_log), from);
    end
  end

  if (ExtraStage) begin : gen_register
    always_ff @(posedge clk_i) begin
      grouped_valid <= valid_q[2] && !rst_i;
      if (valid_q[2]) grouped <= s2;
    end
  end else begin : gen_direct
    assign {grouped_valid, grouped} = {valid_q[2], s2};
  end

  mrc_table #(.data_t(word_t), .index_t(group_index_t), .Depth(8 * Qps), .Forward(1'b0)) u_groups (
    .clk_i, .write_i(init_i.receive || valid_q[7]),
    .write_index_i(init_i.receive ? {init_i.index, init_i.step[2:0]} : {s7_q.news.qp, s7_q.news.group}),
    .write_data_i(written),
    .read_i(grouped_valid), .read_index_i({grouped.news.qp, grouped.news.group}), .data_o(word)
  );

  // ---- Stages 3 to 5: choose the EV ----

  members_t good_q, allowed_q, degraded_q, this_round_q, next_round_q, later_q, chosen_q;
  logic any_good_q, tend_due_q, idle_tend_q, rests_q, wraps5_q, wraps6_q;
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
  logic forgets_q;

  mrc_ev_rules u_rules (
    .kind_i(acts_q ? s7_q.news.kind : PathQuery), .spare_i(s7_q.news.spare), .settings_i(s7_q.health),
    .may_demote_i(may_demote_q), .few_i(s7_q.paths.last_ev[7:1] == '0),
    .ev_i(record_q), .group_i(word7_q.group), .ev_o(next_record), .group_o(next_group),
    .probes_o(probes), .fails_o(fails), .revives_o(revives)
  );

  always_comb begin
    written.group = next_group;
    for (int i = 0; i < 32; i++) begin
      written.evs[i] = select_q[i] ? next_record : word7_q.evs[i];
      if (passed_q[i]) written.evs[i].misses[0] = 1'b0;
      if (passed_q[i] && forgets_q) written.evs[i].misses[1] = 1'b0;
    end
    if (init_i.receive) begin
      written = '0;
      // A resend moves on by one plane. Were the planes in step, it would meet the same spine again.
      written.group.last_data = member_t'(init_i.step[1:0]);
    end
  end

  assign uplink = record_q.spare ? spare_uplink_q : uplink_q;

  always_ff @(posedge clk_i) begin
    valid_q <= {valid_q[6:3], grouped_valid, valid_i};
    if (valid_i) {news_q, strict_q, hint_q} <= {news_i, strict_i, hint_i};

    if (grouped_valid) begin
      s3_q <= grouped;
      for (int i = 0; i < 3; i++) rng_q[i] <= rng_q[i+4] ^ rng_q[i+3];
      rng_q[6:3] <= rng_q[3:0];
      present_q <= ~(bits_from(member_t'(grouped.paths.last_ev >> grouped.health.group_log)) << 1);
      avoided_q <= members_t'(grouped.news.kind == PathPickData && grouped.strict)
                       << member_t'(grouped.hint[7:0] >> grouped.health.group_log);
    end

    if (valid_q[3]) begin : classify
      members_t good, denied;
      logic [3:0] round, next_round;
      // Counting with the bits reversed spaces the rounds that an EV sits out.
      round = {<<{word.group.round}};
      next_round = {<<{4'(word.group.round + 1'b1)}};
      for (int i = 0; i < 32; i++) begin
        good[i] = word.evs[i].state == EvStateGood;
        denied[i] = word.evs[i].state == EvStateDenied;
        this_round_q[i] <= word.evs[i].throttle <= round && !word.evs[i].misses[0];
        next_round_q[i] <= word.evs[i].throttle <= next_round && !word.evs[i].misses[0];
      end
      {s4_q, word4_q} <= {s3_q, word};
      good_q        <= good & present_q & ~avoided_q;
      any_good_q    <= (good & present_q & ~avoided_q) != '0;
      allowed_q     <= ~denied & present_q;
      degraded_q      <= ~good & ~denied;
      tend_due_q    <= word.group.probing || time_i - word.group.probed_at >= s3_q.health.probe_ticks;
      unique case (s3_q.news.kind)
        PathPickReply, PathPickProbe: later_q <= bits_from(word.group.last_reply) << 1;
        PathTend: later_q <= word.group.probing ? bits_from(word.group.last_probed) << 1 : '1;
        default: later_q <= bits_from(word.group.last_data) << 1;
      endcase
    end

    if (valid_q[4]) begin : narrow
      members_t usable, now, next;
      usable = s4_q.news.kind == PathTend ? degraded_q : any_good_q ? good_q : allowed_q;
      now = usable & later_q & (s4_q.news.kind == PathPickData && any_good_q ? this_round_q : '1);
      next = usable & next_round_q;
      {s5_q, word5_q, later5_q} <= {s4_q, word4_q, later_q};
      wraps5_q <= now == '0;
      if (now != '0 || s4_q.news.kind == PathTend) chosen_q <= now;
      else if (next != '0 && any_good_q) chosen_q <= next;
      else chosen_q <= (usable & later_q) != '0 ? usable & later_q : usable;
      mirrors5_q <= s4_q.news.kind == PathPickReply &&
                    (s4_q.strict || (s4_q.health.mirror && 12'(s4_q.hint) < s4_q.paths.uplinks));
      for (int i = 0; i < 4; i++) good_in_byte_q[i] <= 4'($countones(good_q[8*i+:8]));
      idle_tend_q <= !tend_due_q;
      rests_q <= !word4_q.group.probing && word4_q.group.unanswered[6] && word4_q.group.probe_round != '0;
    end

    if (valid_q[5]) begin
      {s6_q, word6_q, wraps6_q, mirrors6_q} <= {s5_q, word5_q, wraps5_q, mirrors5_q};
      later6_q <= later5_q;
      found_q <= !(s5_q.news.kind == PathTend && (wraps5_q || idle_tend_q || rests_q));
      unique case (s5_q.news.kind)
        PathPickData, PathPickReply, PathPickProbe, PathTend: member_q <= member_t'(lowest_set_bit(chosen_q));
        PathRelax: member_q <= word5_q.group.last_data;
        default: member_q <= s5_q.news.member;
      endcase
      if (s5_q.news.kind == PathTend && !idle_tend_q) begin
        word6_q.group.probing <= !wraps5_q && !rests_q;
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
      for (int i = 0; i < 32; i++) begin
        passed_q[i] <= s6_q.news.kind == PathPickData && passed[i] && word6_q.evs[i].state == EvStateGood;
      end
      k = (8'(member_q) << s6_q.health.group_log) |
          8'(3'(s6_q.news.group >> (2'd3 - s6_q.health.group_log)));
      {s7_q, word7_q, mirrors_q, acts_q, may_demote_q} <= {s6_q, word6_q, mirrors6_q, found_q, may_demote6_q};
      record_q <= word6_q.evs[member_q];
      select_q <= members_t'(1) << member_q;
      k_q <= k;
      forgets_q <= word6_q.group.round[2:0] == '0;
      uplink_q <= 12'(s6_q.paths.first_uplink) + 12'(k);
      spare_uplink_q <= 12'(s6_q.paths.first_uplink) + 12'(s6_q.paths.last_ev) + 12'(k) + 1'b1;

      if (s6_q.news.kind == PathPickData) begin
        word7_q.group.last_data <= member_q;
        if (wraps6_q) word7_q.group.round <= word6_q.group.round + 1'b1;
        if (wraps6_q && word6_q.group.clean_rounds != '1) begin
          word7_q.group.clean_rounds <= word6_q.group.clean_rounds + 1'b1;
        end
      end
      // In exact rotation, SACKs and ACKs that alternate would each keep to half of the EVs.
      if (s6_q.news.kind == PathPickReply && rng_q[6:5] != '0) word7_q.group.last_reply <= member_q;
      if (s6_q.news.kind == PathTend && found_q) word7_q.group.last_probed <= member_q;
    end

    valid_o <= valid_q[7];
    {probes_o, fails_o, revives_o} <= valid_q[7] ? {probes, fails, revives} : '0;
    if (valid_q[7]) begin
      {kind_o, qp_o, plane_o} <= {s7_q.news.kind, s7_q.news.qp, s7_q.news.plane};
      {ev_o, record_o, reports_o} <= {record_q.spare, k_q, record_q, s7_q.health.events};
      uplink_o <= mirrors_q ? s7_q.hint
                            : uplink_t'(uplink >= s7_q.paths.uplinks ? uplink - s7_q.paths.uplinks : uplink);
    end
    if (rst_i) {valid_q, valid_o, probes_o, fails_o, revives_o} <= '0;
    if (rst_i) rng_q <= 7'd1;
  end

  mrc_path_summary #(.Qps(Qps)) u_summary (
    .clk_i, .rst_i, .init_i,
    .valid_i(valid_q[7] && !(s7_q.news.kind inside {PathPickData, PathPickReply})),
    .qp_i(s7_q.news.qp), .group_i(s7_q.news.group), .group_log_i(s7_q.health.group_log),
    .last_member_i(member_t'(s7_q.paths.last_ev >> s7_q.health.group_log)), .evs_i(written.evs),
    .summary_o, .idle_o(summary_idle)
  );

  assign idle_o = valid_q == '0 && !grouped_valid && !valid_o && summary_idle;

  logic unused;
  assign unused = ^{settings, s7_q};
endmodule
