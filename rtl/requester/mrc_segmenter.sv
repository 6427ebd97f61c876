`include "mrc_assert.svh"

// The QP scheduler and segmenter. It serves the QPs that can send in turn, gives each packet its
// PSN and its plane, and keeps the MPR, immediate, congestion and overload limits. A turn is up to
// four packets of one message, which is what one SACK covers however many QPs share the wire.
//
// One packet a cycle for messages of one packet, five in six cycles for longer ones, and one in six
// for a single QP. A packet's allocation comes four cycles after its QP is picked, and its job a
// cycle or more later.
//
// With BackToBack, a single QP sends in every second cycle. Its next visit follows two stages
// behind, before this one is known to send. It starts from this one's state, counts this packet in,
// and is dropped if this one fails. A turn may then be of four one-packet messages, and a QP for
// which no other waits needs no turns.
module mrc_segmenter
  import mrc_wire_pkg::*, mrc_lane_pkg::*, mrc_regs_pkg::*, mrc_core_pkg::*, mrc_requester_pkg::*;
  import mrc_congestion_pkg::*, mrc_path_pkg::*;
#(
  parameter int unsigned Qps          = 1024,
  parameter int unsigned CacheEntries = 4096,
  parameter bit          BackToBack   = 1'b1,
  parameter bit          StaggerEnds  = 1'b1  // See mrc_turn_leader.
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  settings_write_t  qp_write_i,
  input  init_t            init_i,
  input  logic             epoch_i,
  input  timestamp_t       time_i,
  input  plane_mask_t      link_up_i,

  input  fetch_t           loaded_i,
  input  summary_t         summary_i,
  input  logic             loaded_valid_i,
  output logic             loaded_room_o,

  input  acked_write_t     acked_i,
  input  logic             acked_wake_i,
  output logic             acked_room_o,
  input  completed_write_t completed_i,
  input  logic             completed_wake_i,
  output logic             completed_room_o,
  input  cwnd_write_t      cwnd_i,
  input  logic             cwnd_wake_i,
  output logic             cwnd_room_o,
  input  overload_write_t  overload_i,
  input  path_summary_write_t paths_i,

  output sent_write_t      sent_o,
  output allocation_t      allocation_o,
  input  logic             allocation_room_i,

  output job_t             job_o,
  output logic             job_valid_o,
  input  logic             job_ready_i,

  output logic             idle_o
);
  localparam payload_len_t LargestHeaders = nominal_overhead(2'd2);
  localparam payload_len_t PadMask = 3;  // A payload is padded to whole words.
  localparam logic [7:0] RoundUp = '1;  // Added to a count of bytes, before it is cut to 256s.
  // Packets between requests to a peer that SACKs few.
  localparam packet_count_t FewestUnasked = 3;

  typedef enum logic [1:0] {WakeLoaded, WakeAcked, WakeCompleted, WakeCwnd} wake_e;
  typedef struct packed {plane_mask_t closed, dead;} health_t;

  typedef struct packed {
    psn_t        psn;
    msn_t        msn;
    msn_t        rqmsn;
    offset_t     offset;
    logic [31:0] sent_bytes;  // Plus RoundUp, so that its top bits are rounded up.
    packet_count_t unasked;  // Packets since it last asked for a SACK.
    timestamp_t  asked_at;  // When it last asked for a SACK.
    plane_t      plane;
    logic        fresh;
  } state_t;

  typedef struct packed {
    psn_t        unacked_psn;
    logic [19:0] rcvd_bytes;
    logic [5:0]  mpr;
    logic        sparse;
    logic        faulted;
  } peer_t;

  typedef struct packed {
    qp_t              qp;
    state_t           state;
    window_settings_t window;
    logic             timestamps;
    cache_entry_t     entry;
  } visit_t;

  qp_t qp1_q;
  visit_t s2_q, s3_q, s4_q;
  logic [4:1] valid_q;
  logic [2:1] follower_q;  // The visit two stages ahead is of the same QP.
  logic go, again, keeps_turn, last, last_q;
  state_t next_state;

  // ---- Stage 0: pick a QP ----

  qp_t qp, waiting, wake_qps[4];
  logic look, admit, room, job_room, follow, may_have_more_q;
  logic waiting_valid, several_wait, many_wait, one_at_a_time, turns_idle;
  logic [3:0] wakes, wake_room;

  always_comb begin
    wake_qps[WakeLoaded]    = loaded_i.qp;
    wake_qps[WakeAcked]     = acked_i.qp;
    wake_qps[WakeCompleted] = completed_i.qp;
    wake_qps[WakeCwnd]      = cwnd_i.qp;
    wakes[WakeLoaded]       = loaded_valid_i && loaded_i.more == '0;
    wakes[WakeAcked]        = acked_wake_i;
    wakes[WakeCompleted]    = completed_wake_i;
    wakes[WakeCwnd]         = cwnd_wake_i;
  end

  assign loaded_room_o    = wake_room[WakeLoaded];
  assign acked_room_o     = wake_room[WakeAcked];
  assign completed_room_o = wake_room[WakeCompleted];
  assign cwnd_room_o      = wake_room[WakeCwnd];

  mrc_turns #(.Qps(Qps), .Sources(4)) u_turns (
    .clk_i, .rst_i, .clear_i(qp_write_i),
    .wake_qp_i(wake_qps), .wake_i(wakes), .wake_room_o(wake_room),
    .sender_i(s3_q.qp), .keeps_turn_i(keeps_turn), .ends_turn_i(again),
    .qp_o(waiting), .valid_o(waiting_valid), .ready_i(admit), .several_o(several_wait),
    .many_o(many_wait), .idle_o(turns_idle)
  );

  assign room = job_room && allocation_room_i && !init_i.hold;
  assign follow = BackToBack && valid_q[2] && may_have_more_q && room;
  assign look = follow || waiting_valid;
  assign qp = follow ? s2_q.qp : waiting;

  assign admit = waiting_valid && room && !follow && !(one_at_a_time && valid_q != '0) &&
                 !(valid_q[1] && qp1_q == waiting) && !(valid_q[2] && s2_q.qp == waiting) &&
                 !(valid_q[3] && s3_q.qp == waiting) && !(valid_q[4] && s4_q.qp == waiting);

  qp_settings_t settings;
  state_t stored, first_state;
  msn_t loaded;
  peer_t peer, new_peer;
  completed_t completed;
  packet_count_t overload;

  mrc_settings_table #(
    .entry_t(qp_settings_t), .Depth(Qps), .Enables(qp_words(QpsSendWindowAddr, 1)),
    .Words(qp_words(QpsSendLimitsAddr, 1) | qp_words(QpsSendQueueAddr, 1))
  ) u_settings (
    .clk_i, .write_i(qp_write_i), .read_i(look), .read_index_i(qp), .entry_o(settings)
  );

  assign first_state = '{
      psn: init_i.send_psn, msn: init_i.send_numbers.msn, rqmsn: init_i.send_numbers.rqmsn,
      offset: '0, sent_bytes: 32'(RoundUp), unasked: '0, asked_at: '0,
      plane: plane_t'(init_i.index), fresh: 1'b1
  };

  state_t written;
  assign written = init_i.send ? first_state : next_state;
  assign sent_o = '{
      valid: init_i.send || valid_q[4],
      qp: init_i.send ? init_i.index : s4_q.qp,
      state: '{next_psn: written.psn, next_msn: written.msn,
               partial: !init_i.send && !last_q, bytes: written.sent_bytes[31:8]}
  };

  mrc_table #(.data_t(state_t), .index_t(qp_t), .Depth(Qps), .Forward(1'b0)) u_state (
    .clk_i, .write_i(sent_o.valid), .write_index_i(sent_o.qp), .write_data_i(written),
    .read_i(look), .read_index_i(qp), .data_o(stored)
  );

  mrc_table #(.data_t(msn_t), .index_t(qp_t), .Depth(Qps)) u_loaded (
    .clk_i, .write_i(init_i.send || loaded_valid_i),
    .write_index_i(init_i.send ? init_i.index : loaded_i.qp),
    .write_data_i(init_i.send ? init_i.send_numbers.msn : loaded_i.msn + 1'b1),
    .read_i(look), .read_index_i(qp), .data_o(loaded)
  );

  assign new_peer = '{
      unacked_psn: acked_i.state.unacked_psn,
      rcvd_bytes: 20'(acked_i.state.rcvd_bytes),
      mpr: acked_i.state.mpr,
      sparse: acked_i.state.sparse != '0,
      faulted: acked_i.state.fault.faulted
  };

  mrc_table #(.data_t(peer_t), .index_t(qp_t), .Depth(Qps)) u_peer (
    .clk_i, .write_i(acked_i.valid), .write_index_i(acked_i.qp),
    .write_data_i(new_peer),
    .read_i(look), .read_index_i(qp), .data_o(peer)
  );

  mrc_table #(.data_t(completed_t), .index_t(qp_t), .Depth(Qps)) u_completed (
    .clk_i, .write_i(completed_i.valid), .write_index_i(completed_i.qp),
    .write_data_i(completed_i.state), .read_i(look), .read_index_i(qp), .data_o(completed)
  );

  mrc_table #(.data_t(packet_count_t), .index_t(qp_t), .Depth(Qps), .Late(1'b1)) u_overload (
    .clk_i, .write_i(overload_i.valid), .write_index_i(overload_i.qp),
    .write_data_i(overload_i.packets),
    .read_i(look), .read_index_i(qp), .data_o(overload)
  );

  // ---- Stage 1: measure what is outstanding, and look up the request ----

  state_t state;
  cache_entry_t entry;
  summary_t summary, summary3_q, summary4_q;
  logic message_ahead, immediate_ahead;  // The packet ahead ends one, and `state` lacks it.
  logic [7:0] cached;
  logic [26:0] cwnd, cwnd_q;
  logic nscc, nscc_q, window_open, window_closing;
  health_t health, new_health;

  assign state = follower_q[1] ? s3_q.state : stored;
  assign message_ahead = follower_q[1] && last;
  assign immediate_ahead = message_ahead && summary3_q.immediate;
  assign cached = 8'(loaded - state.msn);
  assign entry = cache_entry(settings.send_queue.cache_base, settings.send_queue.cache_log,
                             message_ahead ? 7'(state.msn) + 1'b1 : 7'(state.msn));

  mrc_table #(
    .data_t(summary_t), .index_t(cache_entry_t), .Depth(CacheEntries), .Forward(1'b0)
  ) u_summaries (
    .clk_i, .write_i(loaded_valid_i), .write_index_i(loaded_i.entry), .write_data_i(summary_i),
    .read_i(valid_q[1]), .read_index_i(entry), .data_o(summary)
  );

  mrc_congestion_window #(.Qps(Qps)) u_congestion (
    .clk_i, .qp_write_i, .init_i, .cwnd_i, .read_i(look), .qp_i(qp), .bytes_o(cwnd), .nscc_o(nscc)
  );

  assign new_health = '{closed: paths_i.summary.closed, dead: paths_i.summary.dead};

  health_entry_t health_entry;

  mrc_table #(
    .data_t(health_entry_t), .index_t(qp_t), .Depth(Qps), .Forward(1'b0)
  ) u_health_entries (
    .clk_i, .write_i(paths_i.joins), .write_index_i(paths_i.qp), .write_data_i(paths_i.entry),
    .read_i(look), .read_index_i(qp), .data_o(health_entry)
  );

  mrc_table #(.data_t(health_t), .index_t(health_entry_t), .Depth(Qps)) u_health (
    .clk_i, .write_i(paths_i.valid), .write_index_i(paths_i.entry),
    .write_data_i(new_health),
    .read_i(valid_q[1]), .read_index_i(health_entry), .data_o(health)
  );

  // Bytes in flight are those sent for the first time, less those that the peer reports received. A
  // resend stands in for the packet that it replaces, so neither loss nor a false alarm shifts the
  // count, and new data goes only when the window has room for every resend as well.
  logic signed [27:0] in_flight_q, in_flight;
  logic signed [28:0] spare_q;
  logic [13:0] least_q, ample_q;
  logic asks_at_close_q;

  logic runs_q, sparse_q;
  packet_count_t overload_q;
  logic [7:0] cached_q;
  packet_count_t packets_out_q, messages_out_q, immediates_out_q;
  send_limits_t limits_q;
  timestamp_t since_asked_q;

  // ---- Stage 2: apply the limits ----

  state_t state2;
  logic allowed_q, ends_turn_q, joins_next_q, alone_q, more_cached_q, must_ask_q, ar_q;
  logic unrivalled_q;
  logic [31:0] remaining_q;
  plane_mask_t usable_q;
  logic starts_immediate, ends_turn, asked_lately;
  packet_count_t window;
  payload_len_t nominal_q;

  assign state2 = follower_q[2] ? next_state : s2_q.state;
  assign in_flight = in_flight_q + (follower_q[2] ? 28'(nominal_q) : '0);
  assign asked_lately = follower_q[2] && ar_q ? limits_q.ack_request_ticks != '0
                                              : since_asked_q < limits_q.ack_request_ticks;
  assign window = {s2_q.window.mpr, unit_index_t'(0)};
  // Counted within the message, so that senders that start together take their turns in step.
  assign ends_turn = 2'(state2.offset >> s2_q.window.mtu_log) == '1;
  assign starts_immediate = summary.immediate && state2.offset == '0;

  // ---- Stage 3: decide ----

  payload_len_t mtu;
  payload_len_t padded_q;
  plane_t plane_q;
  offset_t next_offset_q;
  logic more, in_turn, followed, leads;

  assign mtu = mtu_bytes(s3_q.window.mtu_log);
  assign last = remaining_q[31:13] == '0 && remaining_q[12:0] <= mtu;
  // With nothing outstanding no SACK is due, so a window left shut by a lost one must not block.
  assign go = valid_q[3] && allowed_q && (window_open || alone_q);
  assign more = !last || more_cached_q;
  assign in_turn = last ? joins_next_q : !ends_turn_q;
  assign followed = go && more && valid_q[1] && follower_q[1] && (in_turn || unrivalled_q);
  assign keeps_turn = go && more && !followed && in_turn;
  assign again = go && more && !followed && !in_turn;
  assign window_open = !spare_q[28] && (spare_q[27:14] != '0 || spare_q[13:0] > least_q);
  assign window_closing = spare_q[28] || (spare_q[27:14] == '0 && spare_q[13:0] <= ample_q);

  if (StaggerEnds) begin : gen_leader
    logic [4:0] backed_up_q;

    mrc_turn_leader u_leader (
      .clk_i, .rst_i, .visit_i(valid_q[3]), .visit_qp_i(s3_q.qp), .remaining_i(remaining_q[31:8]),
      .sends_i(go && !more_cached_q), .last_i(last), .first_i(s3_q.state.offset == '0),
      .ends_turn_i(ends_turn_q), .many_i(many_wait), .qp_i(s2_q.qp), .leads_o(leads)
    );

    // Turns that overlap in the pipeline would share each free place, whatever their lengths, and
    // senders that started together would fall out of step.
    always_ff @(posedge clk_i) backed_up_q <= {backed_up_q[3:0], !job_room};
    assign one_at_a_time = backed_up_q != '0;
  end else begin : gen_no_leader
    assign leads = 1'b0;
    assign one_at_a_time = 1'b0;

    logic unused_many;
    assign unused_many = many_wait;
  end

  always_ff @(posedge clk_i) begin
    valid_q <= {go, valid_q[2], follower_q[1] ? followed : valid_q[1], admit || follow};
    follower_q <= BackToBack ? {follower_q[1], follow} : '0;
    if (look) qp1_q <= qp;

    if (valid_q[1]) begin
      s2_q <= '{qp: qp1_q, state: state, window: settings.send_window,
                timestamps: settings.send_queue.timestamps, entry: entry};
      if (peer.mpr != '0) s2_q.window.mpr <= peer.mpr;
      cwnd_q <= cwnd;
      nscc_q <= nscc;
      in_flight_q      <= 28'(state.sent_bytes) - {peer.rcvd_bytes, RoundUp};
      overload_q <= overload;
      sparse_q <= peer.sparse;
      runs_q           <= settings.send_window.enable && !peer.faulted;
      cached_q         <= cached - 8'(message_ahead);
      // A follower takes a cycle from other QPs even if it is dropped.
      may_have_more_q  <= follower_q[1] || cached[7:1] != '0 || state.offset != '0;
      packets_out_q    <= packet_count_t'(state.psn - peer.unacked_psn) + 13'(follower_q[1]);
      messages_out_q   <= packet_count_t'(state.msn - completed.msn) + 13'(message_ahead);
      immediates_out_q <= packet_count_t'(state.rqmsn - completed.rqmsn) + 13'(immediate_ahead);
      limits_q         <= settings.send_limits;
      since_asked_q    <= time_i - state.asked_at;
    end

    if (valid_q[2]) begin
      s3_q <= s2_q;
      s3_q.state <= state2;
      summary3_q <= summary;
      if (summary.immediate && limits_q.max_wimm == '0) summary3_q.outcome <= TxBadRequest;
      remaining_q <= summary.length - {1'b0, state2.offset, 8'b0};
      allowed_q <= runs_q && cached_q != '0 && packets_out_q < window && messages_out_q < window &&
                   (overload_q == '0 || packets_out_q < overload_q) &&
                   !(starts_immediate && 16'(immediates_out_q) >= limits_q.max_wimm &&
                     immediates_out_q != '0);
      ends_turn_q <= ends_turn && !(leads && 3'(state2.offset >> s2_q.window.mtu_log) != '1);
      joins_next_q <= BackToBack && state2.offset == '0 && state2.msn[1:0] != '1;
      unrivalled_q <= !several_wait && !(waiting_valid && waiting != s2_q.qp);
      alone_q <= packets_out_q == '0;
      more_cached_q <= cached_q != 8'd1;
      // A QP that is served slowly would time out waiting for enough bytes to earn a SACK. From
      // a peer that sends few, it takes four in each round trip to keep the window moving.
      must_ask_q <= packets_out_q + 1'b1 == window || packets_out_q + 1'b1 == overload_q ||
                    (ends_turn && !asked_lately) ||
                    (sparse_q && state2.unasked >= FewestUnasked &&
                     state2.unasked >= packets_out_q >> 2);
      usable_q <= usable_planes(s2_q.window.planes, link_up_i, health.closed, health.dead);
      // NSCC wants room for a whole packet; a fixed window, for any of it (section 8.3.1).
      spare_q <= signed'(29'(cwnd_q)) - 29'(in_flight);
      // With much in flight and an answer already due, asking again would draw a SACK for every
      // packet.
      asks_at_close_q <= in_flight[27] || in_flight[26:15] == '0 ||
                         state2.unasked >= packets_out_q;
      least_q <= nscc_q ? 14'(mtu_bytes(s2_q.window.mtu_log)) : '0;
      ample_q <= (14'(mtu_bytes(s2_q.window.mtu_log)) << nscc_q) | 14'(LargestHeaders);
    end

    if (valid_q[3]) begin
      s4_q <= s3_q;
      s4_q.window.planes <= usable_q;
      summary4_q <= summary3_q;
      last_q <= last;
      ar_q <= last || must_ask_q || (window_closing && asks_at_close_q);
      plane_q <= plane_from(usable_q, s3_q.state.plane);
      padded_q <= last ? (payload_len_t'(remaining_q) + PadMask) & ~PadMask : mtu;
      nominal_q <=
          last ? (payload_len_t'(remaining_q) +
                  (nominal_overhead(2'(s3_q.timestamps) + 2'(summary3_q.immediate)) | PadMask)) &
                 ~PadMask
               : mtu | nominal_overhead(2'(s3_q.timestamps));
      next_offset_q <= last ? '0 : s3_q.state.offset + (offset_t'(1) << s3_q.window.mtu_log);
    end
    if (rst_i) begin
      valid_q <= '0;
      follower_q <= '0;
    end
  end

  // ---- Stage 4: commit ----

  span_t span;
  job_t job;
  identity_t identity;
  logic no_jobs;

  assign span = '{base: s4_q.window.base, size_log: s4_q.window.size_log};

  always_comb begin
    next_state = s4_q.state;
    next_state.psn = s4_q.state.psn + 1'b1;
    next_state.msn = s4_q.state.msn + msn_t'(last_q);
    next_state.rqmsn = s4_q.state.rqmsn + msn_t'(last_q && summary4_q.immediate);
    next_state.offset = next_offset_q;
    next_state.sent_bytes = s4_q.state.sent_bytes + 32'(nominal_q);
    next_state.unasked = ar_q ? '0 : s4_q.state.unasked + 1'b1;
    if (ar_q) next_state.asked_at = time_i;
    next_state.plane = plane_q + 1'b1;
    next_state.fresh = 1'b0;
  end

  assign identity = '{msn: s4_q.state.msn, rqmsn: s4_q.state.rqmsn, offset: s4_q.state.offset,
                      size: padded_q[12:8] + 5'(padded_q[12:8] == '0 || padded_q[7:6] != '0)};

  assign allocation_o = '{
      valid: valid_q[4], qp: s4_q.qp, span: span, psn: s4_q.state.psn, identity: identity,
      first_of_qp: s4_q.state.fresh, full: padded_q == mtu_bytes(s4_q.window.mtu_log),
      immediate: summary4_q.immediate,
      signalled: summary4_q.signalled
  };

  assign job = '{
      qp: s4_q.qp, psn: s4_q.state.psn, identity: identity, releases: last_q, ar: ar_q,
      rtx: 1'b0, mtu_log: s4_q.window.mtu_log, entry: s4_q.entry, is_inline: summary4_q.is_inline,
      last_gather: summary4_q.last_gather, outcome: summary4_q.outcome,
      planes: s4_q.window.planes, plane: plane_q, ev_hint: 8'(s4_q.state.psn),
      cookie: '{slot: span_slot(span, window_index_t'(s4_q.state.psn)),
                lap: span_lap(span.size_log, s4_q.state.psn), tries: '0, epoch: epoch_i}
  };

  // What it holds when it asks for more must last until that comes.
  mrc_credit_fifo #(
    .data_t(job_t), .Depth(BackToBack ? 16 : 8), .Slack(BackToBack ? 10 : 5)
  ) u_jobs (
    .clk_i, .rst_i, .in_i(job), .push_i(valid_q[4]), .room_o(job_room),
    .out_o(job_o), .out_valid_o(job_valid_o), .out_ready_i(job_ready_i), .empty_o(no_jobs)
  );

  assign idle_o = turns_idle && valid_q == '0 && no_jobs;

  logic unused;
  assign unused = ^{
      settings.health, settings.loss, settings.segment, settings.container, settings.peer_address,
      settings.usid_groups, settings.entropy, settings.paths, settings.terms, settings.peer_qp,
      settings.local_qp, settings.feedback, settings.stash, settings.receive_owner,
      settings.receive_window, settings.retry, settings.send_owner, settings.send_ring_high,
      settings.send_ring_low, settings.congestion, loaded_i.resend, loaded_i.epoch, loaded,
      s4_q.window, s4_q.timestamps, summary4_q.length
  };

  `MRC_ASSERT_IF(InitFindsItEmpty, init_i.send, valid_q == '0 && !loaded_valid_i)
  `MRC_ASSERT_IF(StateIsWrittenBeforeItIsRead, valid_q[4],
                 !(valid_q[1] && qp1_q == s4_q.qp) && !(valid_q[3] && s3_q.qp == s4_q.qp) &&
                 (valid_q[2] && s2_q.qp == s4_q.qp) == (valid_q[2] && follower_q[2]))
  `MRC_ASSERT_IF(OnlyALastPacketIsShort, valid_q[4] && !last_q, allocation_o.full)
  `MRC_ASSERT_IF(PayloadFitsTheMtu, valid_q[4], padded_q <= mtu_bytes(job.mtu_log))
  `MRC_ASSERT_IF(TakesAUsablePlane, valid_q[4] && job.planes != '0, job.planes[job.plane])
endmodule
